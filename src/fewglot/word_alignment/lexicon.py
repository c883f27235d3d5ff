"""The lexical model: how much more often two words are linked than independent words would be.

The ratio is the same in both directions. It is smoothed by a hierarchy of sparse Dirichlet
priors: a word backs off to its stem, then to its prefixes, and then to spelling and frequency.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.word_alignment.cells import CellChunk
from fewglot.word_alignment.indexing import combine_ids, factorize_keys, gather_values
from fewglot.word_alignment.spelling import LetterMap, score_spellings
from fewglot.word_alignment.vocabulary import (
    FREQUENCY_BIN_COUNT,
    LEVEL_COUNT,
    PUNCTUATION_BIN,
    AlignerVocabulary,
    WordFeatures,
)

_CONCENTRATIONS = 10.0, 5.0, 5.0, 5.0
"""The weight of each level's prior, in links."""
_COUNT_SMOOTHING = 1.0
_BIN_SMOOTHING = 3.0
_PUNCTUATION_PENALTY = 0.1


@dataclass(frozen=True)
class Lexicon:
    """Link counts, from which the tables of all back-off levels are derived."""

    source: AlignerVocabulary
    target: AlignerVocabulary
    link_counts: sparse.csr_array[np.float32]
    """(source words, target words)"""
    letter_map: LetterMap
    rejected_pairs: IntArray
    """(2, pairs): the source and target ids of words that must not be linked."""

    def swap_languages(self) -> Lexicon:
        """Return the lexicon with source and target exchanged."""
        letter_map = [(second, first) for first, second in self.letter_map]
        counts, rejected_pairs = self.link_counts.T.tocsr(), self.rejected_pairs[::-1]
        return Lexicon(self.target, self.source, counts, letter_map, rejected_pairs)

    def select_words(self, source_ids: IntArray, target_ids: IntArray) -> Lexicon:
        """Return the lexicon of the words at the sorted `source_ids` and `target_ids`."""
        rows, columns = self.rejected_pairs
        mask = np.isin(rows, source_ids) & np.isin(columns, target_ids)
        return Lexicon(
            self.source.select_words(source_ids),
            self.target.select_words(target_ids),
            self.link_counts[source_ids][:, target_ids],
            self.letter_map,
            np.stack([source_ids.searchsorted(rows[mask]), target_ids.searchsorted(columns[mask])]),
        )

    def find_rejected(self, source_ids: IntArray, target_ids: IntArray) -> IntArray:
        """Return the indices of the rejected pairs among `source_ids` and `target_ids`."""
        rejected = combine_ids(self.rejected_pairs[0], self.rejected_pairs[1], len(self.target) + 1)
        keys = combine_ids(source_ids, target_ids, len(self.target) + 1)
        return np.flatnonzero(np.isin(keys, rejected))

    @cached_property
    def level_tables(self) -> list[_LevelTable]:
        """The counts of each back-off level."""
        counts, tables = self.link_counts.tocoo(), []
        for level in range(LEVEL_COUNT):
            token_counts, link_counts, class_ids = [], [], []
            for vocabulary, word_ids in zip((self.source, self.target), counts.coords, strict=True):
                classes, size = vocabulary.features.class_ids[level], vocabulary.class_counts[level]
                class_ids.append(classes[word_ids])
                token_counts.append(np.bincount(classes, vocabulary.counts, size))
                link_counts.append(np.bincount(class_ids[-1], counts.data, size))
            keys, inverse = factorize_keys(combine_ids(class_ids[0], class_ids[1], size))
            values = np.bincount(inverse, counts.data).astype(np.float32)
            tables.append(_LevelTable(keys, values, token_counts, link_counts))
        return tables

    @cached_property
    def bin_ratios(self) -> FloatArray:
        """(bins, bins): the ratio of observed to expected links, by the words' frequency bins."""
        source_bins, target_bins = (
            np.eye(FREQUENCY_BIN_COUNT, dtype=np.float32)[vocabulary.features.frequency_bins]
            for vocabulary in (self.source, self.target)
        )
        observed = source_bins.T @ (self.link_counts @ target_bins)
        expected = np.outer(self.source.counts @ source_bins, self.target.counts @ target_bins)
        expected *= observed.sum() / max(expected.sum(), 1)
        is_punctuation = np.arange(FREQUENCY_BIN_COUNT) == PUNCTUATION_BIN
        ratios: FloatArray = (observed + _BIN_SMOOTHING) / (expected + _BIN_SMOOTHING)
        ratios[is_punctuation[:, None] != is_punctuation] *= _PUNCTUATION_PENALTY
        return ratios


class _LevelTable(NamedTuple):
    keys: IntArray
    """(class pairs,), sorted"""
    values: FloatArray
    token_counts: list[NDArray[np.float64]]
    """(classes,) for the source and for the target"""
    link_counts: list[NDArray[np.float64]]


class PairScorer:
    """Scores the word pairs of a chunk, and caches what successive lexicons have in common."""

    def __init__(self, chunk: CellChunk) -> None:
        self.chunk = chunk
        self._class_indices: dict[int, tuple[bytes, IntArray, IntArray]] = {}
        self._spelling_scores: tuple[LetterMap, FloatArray] | None = None

    def compute_scores(
        self, lexicon: Lexicon, source: WordFeatures, target: WordFeatures, *, leave_one_out: bool
    ) -> tuple[FloatArray, FloatArray]:
        """Return two (pairs,) arrays: the scores, and their derivatives by the pair's link count.

        The ids index `source` and `target`. With `leave_one_out`, each word's count excludes one
        occurrence, and the caller subtracts that occurrence's link by means of the derivative.
        """
        rows, columns = self.chunk.source_ids, self.chunk.target_ids
        scores, derivatives = np.zeros((2, len(rows)), np.float32)
        token_count = np.sqrt(
            float(lexicon.source.counts.sum()) * float(lexicon.target.counts.sum())
        )
        residuals = [np.ones(len(features.counts), np.float32) for features in (source, target)]
        for level, table in reversed(list(enumerate(lexicon.level_tables))):
            class_ids = source.class_ids[level], target.class_ids[level]
            word_weights = []
            for side, residual in enumerate(residuals):
                counts = table.token_counts[side][class_ids[side]]
                link_rates = table.link_counts[side][class_ids[side]] / np.maximum(counts, 1)
                counts = np.maximum(counts - leave_one_out, 0)
                totals = counts * link_rates + _CONCENTRATIONS[level]
                weights = np.sqrt(token_count / (totals * (counts + _COUNT_SMOOTHING)))
                word_weights.append((residual * weights).astype(np.float32))
                residual *= np.sqrt(_CONCENTRATIONS[level] / totals)
            if not len(table.keys):
                continue
            pair_weights = word_weights[0].take(rows) * word_weights[1].take(columns)
            derivatives += pair_weights
            keys, inverse = self._index_classes(level, *class_ids, len(table.token_counts[1]))
            pair_weights *= gather_values(table.keys, table.values, keys).take(inverse)
            scores += pair_weights
        priors = (residuals[0][:, None] * lexicon.bin_ratios[source.frequency_bins]).take(
            rows * FREQUENCY_BIN_COUNT + target.frequency_bins.take(columns)
        )
        priors *= residuals[1].take(columns)
        priors *= self._score_spellings(lexicon.letter_map, source, target)
        scores += priors
        if lexicon.rejected_pairs.size:
            word_ids = source.word_ids[rows], target.word_ids[columns]
            scores[lexicon.find_rejected(*word_ids)] = 0
        return scores, derivatives

    def _index_classes(
        self, level: int, source_classes: IntArray, target_classes: IntArray, class_count: int
    ) -> tuple[IntArray, IntArray]:
        signature = source_classes.tobytes() + target_classes.tobytes()
        if level not in self._class_indices or self._class_indices[level][0] != signature:
            class_ids = (
                source_classes.take(self.chunk.source_ids),
                target_classes.take(self.chunk.target_ids),
            )
            self._class_indices[level] = (
                signature,
                *factorize_keys(combine_ids(*class_ids, class_count)),
            )
        return self._class_indices[level][1:]

    def _score_spellings(
        self, letter_map: LetterMap, source: WordFeatures, target: WordFeatures
    ) -> FloatArray:
        if self._spelling_scores is None or self._spelling_scores[0] != letter_map:
            rows, columns = self.chunk.source_ids, self.chunk.target_ids
            scores = 1 + score_spellings(letter_map, source.letters, target.letters, rows, columns)
            self._spelling_scores = letter_map, scores
        return self._spelling_scores[1]
