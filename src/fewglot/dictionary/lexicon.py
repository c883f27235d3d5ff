"""The explicit entries of an alignment, from sentence pairs and word lists, and their files.

A term is a word or a phrase. Unlike the entries that vectors imply, these have link counts.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.contexts import ContextCounts
from fewglot.dictionary.result import Direction, build_direction_keys
from fewglot.storage.directory import (
    ALIGNERS_FILE,
    CONTEXTS_FILE,
    ENTRIES_FILE,
    TERMS_FILE,
    ModelDirectory,
    NamedArrays,
)
from fewglot.text.orthography import OrthographyProfile


@dataclass(frozen=True)
class Terms:
    """The words and phrases of one language's sentence pairs."""

    vocabulary: Vocabulary
    stem_ids: list[int]
    """For each term, the index of the citation form of its stem group."""


class EntryTable(NamedTuple):
    """The entries of one direction as (entries,) arrays, by source and descending confidence."""

    source_ids: IntArray
    target_ids: IntArray
    confidences: FloatArray
    link_counts: IntArray

    @classmethod
    def from_tables(cls, tables: Iterable[Self]) -> Self:
        """Concatenate and sort `tables`, of which there is at least one."""
        table = cls(*map(np.concatenate, zip(*tables, strict=True)))
        return table.select_rows(np.lexsort((-table.confidences, table.source_ids)))

    def select_rows(self, rows: IntArray) -> Self:
        """Return the entries at the indices `rows`."""
        return type(self)(*(column[rows] for column in self))  # type: ignore[arg-type]

    def compute_ranks(self) -> IntArray:
        """Return (entries,): each entry's index among those of its source."""
        return np.arange(len(self.source_ids)) - np.searchsorted(self.source_ids, self.source_ids)

    def compute_top_confidences(self, source_count: int) -> FloatArray:
        """Return (source_count,): the confidence of each source's first entry, or 0."""
        first_entries, confidences = self.take_top_k(1), np.zeros(source_count, np.float32)
        confidences[first_entries.source_ids] = first_entries.confidences
        return confidences

    def take_top_k(self, k: int) -> Self:
        """Return the first `k` entries of each source."""
        return self.select_rows(np.flatnonzero(self.compute_ranks() < k))


@dataclass
class Lexicon:
    """What an alignment has learned from sentence pairs. It is empty without them."""

    terms: dict[str, Terms] = field(default_factory=dict)
    tables: dict[Direction, EntryTable] = field(default_factory=dict)
    aligner_arrays: dict[Direction, NamedArrays] = field(default_factory=dict)
    """The serialized word aligner of each language pair, in one of its two directions."""
    contexts: dict[Direction, ContextCounts] = field(default_factory=dict)

    def save_to_directory(self, directory: ModelDirectory, languages: Iterable[str]) -> None:
        """Write the lexicon to `directory`. `languages` are the model's, in their saved order."""
        keys = build_direction_keys(languages)
        directory.write_json(TERMS_FILE, self.terms)
        tables = {direction: table._asdict() for direction, table in self.tables.items()}
        contexts = {direction: counts._asdict() for direction, counts in self.contexts.items()}
        files = {ENTRIES_FILE: tables, ALIGNERS_FILE: self.aligner_arrays, CONTEXTS_FILE: contexts}
        for file, groups in files.items():
            arrays = {
                f"{keys[direction]}/{name}": array
                for direction, group in groups.items()
                for name, array in group.items()
            }
            directory.write_arrays(file, arrays)

    @classmethod
    def from_directory(
        cls, directory: ModelDirectory, profiles: Mapping[str, OrthographyProfile]
    ) -> Self:
        """Load the lexicon in `directory`. `profiles` has its languages, in the saved order."""
        directions = {key: pair for pair, key in build_direction_keys(profiles).items()}

        def read_groups(file: str) -> dict[Direction, NamedArrays]:
            groups: dict[Direction, NamedArrays] = {}
            with directory.guard_reading(file):
                for name, array in directory.read_arrays(file)[0].items():
                    key, _, array_name = name.partition("/")
                    groups.setdefault(directions[key], {})[array_name] = array
            return groups

        tables = {pair: EntryTable(**group) for pair, group in read_groups(ENTRIES_FILE).items()}
        with directory.guard_reading(TERMS_FILE):
            terms = {
                name: Terms(saved.vocabulary.with_orthography(profiles[name]), saved.stem_ids)
                for name, saved in directory.read_json(TERMS_FILE, dict[str, Terms]).items()
            }
            for (source, _), table in tables.items():
                if table.source_ids.max(initial=-1) >= len(terms[source].stem_ids):
                    raise ValueError(f"it has fewer terms than {ENTRIES_FILE}")
        groups = read_groups(CONTEXTS_FILE) if directory.has_file(CONTEXTS_FILE) else {}
        contexts = {pair: ContextCounts(**group) for pair, group in groups.items()}
        return cls(terms, tables, read_groups(ALIGNERS_FILE), contexts)
