"""Monolingual statistics of units: words, or sets of words that share a stem."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray
from fewglot.data.ragged import RaggedIds
from fewglot.data.vectors import normalize_rows
from fewglot.dictionary.cooccurrence.refinement.matrices import build_matrix, scale_rows
from fewglot.dictionary.cooccurrence.refinement.text import RunningText
from fewglot.text.tokenization import fold_case

_WINDOW_FRACTION = 0.75
"""The co-occurrence window, relative to the mean sentence length."""
_MAX_WINDOW = 16
_ADJACENT_CONTEXT_COUNT, _WINDOW_CONTEXT_COUNT, _AFFIX_COUNT = 300, 1_000, 150
_AFFIX_WEIGHT = 0.55
_BURST_SENTENCE_COUNTS = (3, 25)
PROPERTY_NAMES = ("burstiness", "topicality", "position", "sentence_length", "capitals", "length")


@dataclass(frozen=True)
class UnitStatistics:
    """What one language's text says about its units. No field depends on the other language."""

    membership: sparse.csr_array
    """(units, words)"""
    counts: FloatArray
    preceding: FloatArray
    """(units, units): how often the column precedes the row in a sentence, weighted by distance."""
    passages: FloatArray
    """(passages, units): counts in passages that overlap by half."""
    syntactic_profiles: FloatArray
    """(units, features): adjacent tokens and affixes, as unit vectors."""
    semantic_profiles: FloatArray
    """(units, features): the frequent words in the window, as unit vectors."""
    properties: FloatArray
    """(PROPERTY_NAMES, units): scalars that a word shares with its translation."""

    @classmethod
    def from_text(cls, text: RunningText, membership: sparse.csr_array, stride: float) -> Self:
        """Count the units of `membership` in `text`. A passage starts every `stride` words."""
        sentences, word_count = text.sentences, len(text.words)
        window = int(np.clip(_WINDOW_FRACTION * sentences.lengths.mean(), 2, _MAX_WINDOW))
        weights = [1 / distance for distance in range(1, window + 1)]
        preceding = _count_preceding(sentences, weights, word_count)
        unit_preceding = membership @ preceding
        frequent = slice(_WINDOW_CONTEXT_COUNT)
        window_counts = unit_preceding[:, frequent] + membership @ preceding[frequent].T

        one_sentence = RaggedIds(text.tokens.ids, np.array([len(text.tokens.ids)]))
        adjacent = _count_preceding(one_sentence, [1, 0.3], word_count)
        frequent = slice(_ADJACENT_CONTEXT_COUNT)
        left, right, affixes = (
            compute_profiles((membership @ counts).toarray())
            for counts in (adjacent[:, frequent], adjacent[frequent].T, _count_affixes(text))
        )
        halves = (text.count_in_passages(stride) @ membership.T).toarray()
        return cls(
            membership,
            membership @ text.counts,
            (unit_preceding @ membership.T).toarray(),
            halves + np.roll(halves, 1, axis=0),
            normalize_rows(np.hstack([left, right, 2**0.5 * _AFFIX_WEIGHT * affixes])),
            compute_profiles(window_counts.toarray()),
            _compute_properties(text, membership),
        )


def compute_profiles(
    counts: FloatArray, is_masked: np.ndarray | None = None, smoothing: float = 0.3
) -> FloatArray:
    """Return the centred unit vectors of the log ratios of `counts` to their expected values.

    The arrays are (units, contexts). The cells of `is_masked` are 0, so they carry no evidence.
    """
    if is_masked is not None:
        counts = np.where(is_masked, 0, counts)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / (counts.sum() + 1e-6) / 2)
    expected += smoothing
    ratios = counts + expected
    expected *= 3
    expected -= 2 * smoothing
    ratios /= expected
    np.log(ratios, out=ratios)
    for is_centred in (False, True):
        if is_centred:
            ratios -= ratios.mean(axis=0)
        if is_masked is not None:
            ratios[is_masked] = 0
        ratios /= np.sqrt(np.vecdot(ratios, ratios) + 1e-9)[:, None]
    return ratios


def _count_preceding(text: RaggedIds, weights: list[float], word_count: int) -> sparse.csr_array:
    """Return (words, words): the counts of the column before the row, by distance `weights`."""
    positions, cells = text.compute_positions(), []
    for distance, weight in enumerate(weights, 1):
        indices = np.flatnonzero(positions >= distance)
        indices = indices[text.ids[indices] != text.ids[indices - distance]]
        values = np.full(len(indices), weight, np.float32)
        cells.append((values, text.ids[indices], text.ids[indices - distance]))
    values, rows, columns = map(np.concatenate, zip(*cells, strict=True))
    return build_matrix(values, rows, columns, (word_count, word_count))


def _count_affixes(text: RunningText) -> sparse.csr_array:
    """Return (words, affixes): each word's count at its common prefixes and suffixes."""
    affix_ids: defaultdict[str, int] = defaultdict(count(1).__next__)
    affixes = RaggedIds.from_lists(
        [
            [
                affix_ids[affix]
                for length in range(1, min(4, len(word) - 1))
                for affix in (f"{word[:length]} ", f" {word[-length:]}")
            ]
            for word in map(fold_case, text.words)
        ]
    )
    shape = len(text.words), len(affix_ids) + 1
    matrix = build_matrix(1, affixes.compute_row_indices(), affixes.ids, shape)
    return scale_rows(matrix[:, np.argsort(-matrix.sum(axis=0))[:_AFFIX_COUNT]], text.counts)


def _compute_properties(text: RunningText, membership: sparse.csr_array) -> FloatArray:
    sentences, counts = text.sentences, membership @ text.counts + 1e-6
    properties = []
    for sentence_count in _BURST_SENTENCE_COUNTS:
        passages = text.count_in_passages(sentence_count * sentences.lengths.mean()) @ membership.T
        expected = passages.shape[0] * -np.expm1(-counts / passages.shape[0])
        observed = sparse.csr_array(passages).minimum(1).sum(axis=0)
        properties.append(np.log((expected + 1) / (observed + 1)))
    lengths = sentences.lengths[sentences.compute_row_indices()]
    for values in ((sentences.compute_positions() + 0.5) / lengths, np.log(lengths)):
        sums = np.bincount(sentences.ids, values - values.mean(), len(text.words))
        properties.append(3 * (membership @ sums) / (counts + 3))
    log_lengths = np.log(text.word_lengths)
    has_capital = np.array([word != word.lower() for word in text.words])
    for values in (has_capital, log_lengths - log_lengths[:1_500].mean()):
        properties.append(membership @ (text.counts * values) / counts)
    return np.array(properties, np.float32)
