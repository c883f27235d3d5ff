"""The phrase table: statistics of phrase pairs, from which the decoder's features follow."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.batches import unpad_sequences
from fewglot.data.ragged import RaggedIds
from fewglot.translate.phrases.hashing import MULTIPLIER, HashArray, HashIndex, hash_spans

MAX_SOURCE_LENGTH, MAX_TARGET_LENGTH = 5, 8
ORIENTATION_COUNT = 3
"""Monotone, swapped and discontinuous."""


@dataclass(frozen=True)
class PhraseTable:
    """One row per phrase pair, sorted by the source's hash. The field names are serialized.

    All statistics are sums over occurrences, so that tables can be added.
    """

    sources: IntArray
    """(pairs, MAX_SOURCE_LENGTH): ids, padded with 0."""
    targets: IntArray
    """(pairs, MAX_TARGET_LENGTH)"""
    counts: FloatArray
    """(pairs,)"""
    totals: FloatArray
    """(pairs, 2): the counts of the source and of the target phrase, pruned pairs included."""
    lexical_scores: FloatArray
    """(pairs, 2): log P(target | source) and log P(source | target) by single tokens."""
    orientations: FloatArray
    """(pairs, 2, ORIENTATION_COUNT): counts, relative to the previous and to the next phrase."""

    def __len__(self) -> int:
        return len(self.counts)

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select_rows(self, rows: IntArray) -> Self:
        """Return the table of the pairs at the indices `rows`."""
        return type(self)(**{name: array[rows] for name, array in self.get_arrays().items()})

    def add_table(self, other: Self, weight: float) -> Self:
        """Return the table of both corpora, in which an occurrence of `other` counts `weight`."""
        arrays = {
            name: np.concatenate([array, getattr(other, name)])
            for name, array in self.get_arrays().items()
        }
        is_new = np.arange(len(self) + len(other)) >= len(self)
        hashes = [hash_phrases(arrays[name]) for name in ("sources", "targets")]
        for name in ("counts", "totals", "lexical_scores", "orientations"):
            arrays[name][is_new] *= weight
        totals = np.zeros_like(arrays["totals"])
        for side, side_hashes in enumerate(hashes):
            phrase_ids = np.unique(side_hashes, return_inverse=True)[1]
            totals_by_table = np.zeros((len(phrase_ids), 2), np.float32)
            totals_by_table[phrase_ids, is_new.astype(int)] = arrays["totals"][:, side]
            totals[:, side] = totals_by_table.sum(axis=1)[phrase_ids]
        firsts, pair_ids = group_pairs(*hashes)
        merged = type(self)(**arrays | {"totals": totals}).select_rows(firsts)
        for name in ("counts", "lexical_scores", "orientations"):
            sums = getattr(merged, name)
            sums.fill(0)
            np.add.at(sums, pair_ids, arrays[name])
        return merged

    def find_rows(self, source_hashes: HashArray) -> tuple[IntArray, IntArray]:
        """Return the first row and the row count of each source phrase in `source_hashes`."""
        index, starts, counts = self._source_index
        groups = index.find_indices(source_hashes)
        return starts[groups], counts[groups]

    @cached_property
    def _source_index(self) -> tuple[HashIndex, IntArray, IntArray]:
        hashes = hash_phrases(self.sources)
        # The last group is empty, for the index -1 of a missing phrase.
        is_start = np.ones(len(hashes) + 1, bool)
        is_start[1:-1] = hashes[1:] != hashes[:-1]
        starts = np.flatnonzero(is_start)
        return HashIndex(hashes[starts[:-1]]), starts, np.diff(starts, append=len(hashes))

    @cached_property
    def orientation_priors(self) -> FloatArray:
        """(2, ORIENTATION_COUNT): the relative frequencies over all pairs."""
        counts = self.orientations.sum(axis=0) + 1
        priors: FloatArray = counts / counts.sum(axis=1, keepdims=True)
        return priors


def hash_phrases(padded: IntArray) -> HashArray:
    """Return the hash of each row of `padded`, (phrases, width), without its padding."""
    starts = np.arange(len(padded)) * padded.shape[1]
    return hash_spans(padded.ravel().astype(np.int32), starts, np.count_nonzero(padded, axis=1))


def group_pairs(source_hashes: HashArray, target_hashes: HashArray) -> tuple[IntArray, IntArray]:
    """Return the index of one instance of each distinct pair, and the pair id of each instance.

    The ids follow the order of the source hashes.
    """
    _, firsts, ids = np.unique(source_hashes * MULTIPLIER ^ target_hashes, True, True)
    order = np.argsort(source_hashes[firsts], kind="stable")
    return firsts[order], np.argsort(order)[ids]


def unpad_phrases(padded: IntArray) -> RaggedIds:
    """Return the rows of `padded`, (phrases, width), without their padding."""
    return unpad_sequences(padded.astype(np.int32))
