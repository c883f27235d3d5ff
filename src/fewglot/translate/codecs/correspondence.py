"""Word correspondence between a sentence and its translation, from the network's embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from fewglot.data.arrays import FloatArray
from fewglot.data.vectors import normalize_rows
from fewglot.text.tokenization import is_punctuation
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID

type Link = tuple[int, int, float]
"""(source index, target index, score)"""

_DISTORTION_PENALTY = 0.5
"""Subtracted from a cosine for each sentence length between the relative word positions."""
_MIN_LINK_SCORE = 0.15
MAX_SHORT_WORD_LENGTH = 5
_MAX_RARE_COUNT, _MAX_RARE_FREQUENCY = 60, 3e-4
"""A word is rare if it is within either limit."""
_MAX_UNRELIABLE_SIMILARITY = 0.62
"""A word whose nearest target word has a higher cosine has a reliable translation."""
_MIN_RELATIVE_SIMILARITY = 0.8
"""An output word covers a source word if its cosine is this fraction of the best word's."""
_MIN_COVERAGE = 0.9
"""The same fraction, for the words beside a number."""


class SimilarityModel(Protocol):
    """Scores words of two languages as translations of each other."""

    def compute_similarities(self, sources: Sequence[str], targets: Sequence[str]) -> FloatArray:
        """Return (sources, targets): at most 1, and about 0 for unrelated tokens."""


@dataclass(frozen=True)
class WordMatcher:
    """Compares words of two languages by cosine. The embeddings are (token ids, width)."""

    source_codec: TextCodec
    target_codec: TextCodec
    source_embeddings: FloatArray
    target_embeddings: FloatArray

    def compute_similarities(self, sources: Sequence[str], targets: Sequence[str]) -> FloatArray:
        """Return the cosines, (sources, targets), of the tokens. An unknown word has 0."""
        source_vectors = _embed_words(sources, self.source_codec, self.source_embeddings)
        target_vectors = _embed_words(targets, self.target_codec, self.target_embeddings)
        cosines: FloatArray = source_vectors @ target_vectors.T
        return cosines

    def find_dropped_words(self, sources: Sequence[str], targets: Sequence[str]) -> list[str]:
        """Return the short, rare words of `sources` that have no counterpart among `targets`.

        Short words are grammatical words in most languages. One that the corpus seldom has, as a
        negator in descriptive text, is poorly learned, and a fluent output hides its omission.
        """
        words = list(filter(self._get_coverage_threshold, dict.fromkeys(sources)))
        if not words:
            return words
        cosines = self.compute_similarities(words, targets).max(axis=1, initial=-1)
        return [
            word
            for word, cosine in zip(words, cosines.tolist(), strict=True)
            if cosine < self._get_coverage_threshold(word) and word not in targets
        ]

    def compute_coverage_deficit(self, source_ids: list[int], target_ids: list[int]) -> float:
        """Return the total cosine that `source_ids` lack to have counterparts in `target_ids`."""
        sources, targets = self._unit_vectors
        for word in set(source_ids) - self._best_cosines.keys():
            self._best_cosines[word] = (targets[FIRST_WORD_ID:] @ sources[word]).max()
        thresholds = _MIN_COVERAGE * np.array([self._best_cosines[word] for word in source_ids])
        cosines = (sources[source_ids] @ targets[target_ids].T).max(axis=1, initial=0)
        return float((thresholds - cosines).clip(min=0).sum())

    def swap_languages(self) -> WordMatcher:
        """Return the matcher of the reverse direction."""
        embeddings = self.target_embeddings, self.source_embeddings
        return WordMatcher(self.target_codec, self.source_codec, *embeddings)

    def _get_coverage_threshold(self, word: str) -> float:
        """Return the cosine that a translation of `word` must reach, or 0 if it is not checked."""
        if len(word) > MAX_SHORT_WORD_LENGTH:
            return 0
        if (threshold := self._coverage_thresholds.get(word)) is None:
            if (index := self.source_codec.vocabulary.find_index(word)) is None:
                return 0
            threshold = self._coverage_thresholds[word] = self._compute_coverage_threshold(index)
        return threshold

    def _compute_coverage_threshold(self, index: int) -> float:
        vocabulary = self.source_codec.vocabulary
        word = vocabulary.words[index]
        is_rare = vocabulary.counts[index] <= _MAX_RARE_COUNT
        is_rare |= vocabulary.get_frequency(word) <= _MAX_RARE_FREQUENCY
        if is_punctuation(word) or not is_rare:
            return 0
        (vector,) = _embed_words([word], self.source_codec, self.source_embeddings)
        best_cosine = float((self._unit_vectors[1][FIRST_WORD_ID:] @ vector).max())
        is_reliable = best_cosine > _MAX_UNRELIABLE_SIMILARITY
        return 0 if is_reliable else max(0, _MIN_RELATIVE_SIMILARITY * best_cosine)

    @cached_property
    def _coverage_thresholds(self) -> dict[str, float]:
        return {}

    @cached_property
    def _best_cosines(self) -> dict[int, float]:
        """By source id, the cosine of its nearest target word."""
        return {}

    @cached_property
    def _unit_vectors(self) -> tuple[FloatArray, FloatArray]:
        return normalize_rows(self.source_embeddings), normalize_rows(self.target_embeddings)


def link_words(
    sources: Sequence[str], targets: Sequence[str], matcher: SimilarityModel | None
) -> list[Link]:
    """Return one-to-one links between the tokens `sources` and `targets`, best first.

    Competitive linking, on the scores of `matcher` less a distortion penalty. Equal tokens have
    score 1, and are the only evidence without a `matcher`.
    """
    scores = np.equal.outer(np.array(sources, object), np.array(targets, object)).astype(float)
    if matcher:
        scores = np.maximum(scores, matcher.compute_similarities(sources, targets))
    source_positions, target_positions = ((np.arange(n) + 0.5) / max(1, n) for n in scores.shape)
    scores -= _DISTORTION_PENALTY * np.abs(source_positions[:, None] - target_positions)
    rows, columns = np.nonzero(scores > _MIN_LINK_SCORE)
    order = np.argsort(-scores[rows, columns], kind="stable")
    links, linked_rows, linked_columns = [], set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in linked_rows and column not in linked_columns:
            links.append((row, column, float(scores[row, column])))
            linked_rows.add(row)
            linked_columns.add(column)
    return links


def _embed_words(words: Sequence[str], codec: TextCodec, embeddings: FloatArray) -> FloatArray:
    """Return unit vectors, (words, width): the sum of each word's token embeddings, or zeros."""
    vectors = np.zeros((len(words), embeddings.shape[1]), np.float32)
    for row, word in enumerate(words):
        for token_id in codec.encode_word(word):
            if token_id >= FIRST_WORD_ID:
                vectors[row] += embeddings[token_id]
    return normalize_rows(vectors)
