"""The result of every alignment method, and its serialization in a model directory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.csls import NearestNeighbours
from fewglot.data.privacy import find_public_indices
from fewglot.data.vectors import AlignedVectors, WordVectors, normalize_rows
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.checks import (
    TEXT_AGREEMENT_THRESHOLD,
    build_verdict,
    compute_vector_agreement_threshold,
)
from fewglot.errors import UserError
from fewglot.formats.inputs import LanguageInput
from fewglot.storage.directory import VOCABULARIES_FILE, WEIGHTS_FILE, ModelDirectory, NamedArrays
from fewglot.text.orthography import OrthographyProfile
from fewglot.verdict import Verdict

type Direction = tuple[str, str]
"""(source language, target language)"""

_BATCH_SIZE = 20_000


@dataclass
class AlignmentResult:
    """Aligned vectors with the data that ranks translations. The first language is the anchor."""

    vectors: AlignedVectors
    agreement: dict[str, float]
    """The agreement of independent restarts, for each language except the anchor.

    It is empty if the vectors are derived from sentence pairs alone.
    """
    shortlists: dict[Direction, NearestNeighbours] = field(default_factory=dict)
    """Co-occurrence method only: each word's top candidates and their confidences."""
    mappings: dict[str, LinearMap] = field(default_factory=dict)
    """Mapping methods only: the map from each language's input vectors to the shared space."""
    hubness: dict[Direction, FloatArray] = field(default_factory=dict)
    """(source words,): the precomputed CSLS term. Missing directions are computed on demand."""

    @property
    def agreement_threshold(self) -> float:
        """The minimum agreement with which a language passes its check."""
        if not self.mappings:
            return TEXT_AGREEMENT_THRESHOLD
        return compute_vector_agreement_threshold(next(iter(self.vectors.values())).dimensions)

    def get_min_agreement(self, languages: Iterable[str]) -> float:
        """Return the lowest agreement of `languages`, which limits their dictionary's quality."""
        return min(self.agreement.get(language, 1.0) for language in languages)

    def build_verdict(self) -> Verdict:
        """Return a verdict with one agreement check for each language except the anchor."""
        anchor, verdict, threshold = next(iter(self.vectors)), Verdict(), self.agreement_threshold
        for language, agreement in self.agreement.items():
            shortlist = self.shortlists.get((anchor, language))
            confidences = shortlist.scores[:, 0] if shortlist else None
            verdict &= build_verdict(anchor, language, agreement, threshold, confidences)
        return verdict

    def save_to_directory(
        self, directory: ModelDirectory, inputs: Mapping[str, LanguageInput] | None = None
    ) -> None:
        """Write the vocabularies and arrays to `directory`, without private words.

        The corpora in `inputs` identify the private strings that span several tokens.
        """
        self.remove_private_words(inputs or {})._write_files(directory)

    def remove_private_words(self, inputs: Mapping[str, LanguageInput]) -> Self:
        """Return the result as it is saved. See `save_to_directory` for `inputs`."""
        indices, vectors = {}, dict(self.vectors)
        for language, original in self.vectors.items():
            corpus = source if isinstance(source := inputs.get(language), Corpus) else None
            indices[language] = find_public_indices(original.vocabulary.words, corpus)
            if not indices[language]:
                raise UserError(
                    f"{language}: every word is an address or a long number, and a model stores "
                    "neither. Give text or vectors with words in their usual spelling.",
                    code="only_private_words",
                )
            if len(indices[language]) < len(original.vocabulary):
                vectors[language] = original.select_rows(indices[language])
        shortlists = {
            (source, target): _reindex_shortlist(
                shortlist, indices[source], indices[target], len(self.vectors[target].matrix)
            )
            for (source, target), shortlist in self.shortlists.items()
        }
        hubness = {pair: terms[indices[pair[0]]] for pair, terms in self.hubness.items()}
        return replace(self, vectors=vectors, shortlists=shortlists, hubness=hubness)

    def _write_files(self, directory: ModelDirectory) -> None:
        vocabularies = {language: vectors.vocabulary for language, vectors in self.vectors.items()}
        fields = TypeAdapter(dict[str, Vocabulary]).dump_python(vocabularies)  # omits the profiles
        directory.write_json(VOCABULARIES_FILE, fields)
        arrays: NamedArrays = {}
        for i, (language, vectors) in enumerate(self.vectors.items()):
            arrays[f"vectors.{i}"] = vectors.matrix
            if language in self.mappings:
                arrays[f"centre.{i}"], arrays[f"mapping.{i}"] = self.mappings[language]
        for direction, key in build_direction_keys(self.vectors).items():
            if shortlist := self.shortlists.get(direction):
                arrays[f"shortlists.{key}"], arrays[f"confidences.{key}"] = shortlist
            if direction in self.hubness:
                arrays[f"hubness.{key}"] = self.hubness[direction]
        directory.write_arrays(WEIGHTS_FILE, arrays)

    @classmethod
    def from_directory(
        cls,
        directory: ModelDirectory,
        profiles: Mapping[str, OrthographyProfile],
        agreement: dict[str, float],
    ) -> Self:
        """Load the result in `directory`. `profiles` has its languages, in the saved order."""
        vocabularies = directory.read_json(VOCABULARIES_FILE, dict[str, Vocabulary])
        arrays, _ = directory.read_arrays(WEIGHTS_FILE)
        result = cls({}, agreement)
        with directory.guard_reading(VOCABULARIES_FILE):
            for i, name in enumerate(profiles):
                vocabulary = vocabularies[name].with_orthography(profiles[name])
                result.vectors[name] = WordVectors(vocabulary, arrays[f"vectors.{i}"])
                if f"mapping.{i}" in arrays:
                    result.mappings[name] = LinearMap(arrays[f"centre.{i}"], arrays[f"mapping.{i}"])
        for direction, key in build_direction_keys(profiles).items():
            if (ids := arrays.get(f"shortlists.{key}")) is not None:
                result.shortlists[direction] = NearestNeighbours(ids, arrays[f"confidences.{key}"])
            if f"hubness.{key}" in arrays:
                result.hubness[direction] = arrays[f"hubness.{key}"]
        return result


def sort_padding_last(ids: IntArray, scores: FloatArray) -> NearestNeighbours:
    """Return `ids` and `scores`, both (words, k), with the id -1 at the end of each row."""
    order = np.argsort(ids < 0, axis=1, kind="stable")
    return NearestNeighbours(
        np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)
    )


def _reindex_shortlist(
    shortlist: NearestNeighbours,
    source_indices: list[int],
    target_indices: list[int],
    target_count: int,
) -> NearestNeighbours:
    """Restrict `shortlist` to `source_indices` and `target_indices`, padding with the id -1."""
    new_ids = np.full(target_count + 1, -1, shortlist.ids.dtype)  # the last entry maps -1 to -1
    new_ids[target_indices] = np.arange(len(target_indices))
    ids = new_ids[shortlist.ids[source_indices]]
    return sort_padding_last(ids, np.where(ids < 0, 0, shortlist.scores[source_indices]))


def build_direction_keys(languages: Iterable[str]) -> dict[Direction, str]:
    """Return the suffix of each direction's array names, such as "0.1"."""
    directions = permutations(enumerate(languages), 2)
    return {(source, target): f"{i}.{j}" for (i, source), (j, target) in directions}


class LinearMap(NamedTuple):
    """The map from one language's input vectors to the shared space."""

    centre: FloatArray
    """(dimensions,): subtracted from each length-normalized vector."""
    matrix: FloatArray
    """(dimensions, dimensions)"""

    def map_vectors(self, vectors: FloatArray) -> FloatArray:
        """Return `vectors`, (words, dimensions), as unit vectors in the shared space."""
        mapped = np.empty(vectors.shape, np.float32)
        for start in range(0, len(vectors), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            centred = normalize_rows(vectors[rows]) - self.centre
            mapped[rows] = normalize_rows(centred @ self.matrix)
        return mapped
