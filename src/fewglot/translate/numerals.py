"""Positions at which numbers in digits can be inserted into training text, from bigram counts.

Most corpora spell numbers out, so their few numbers in digits cannot teach a network where a number
placeholder belongs. They do identify the numerals (number words), whose positions supply examples.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import EOS
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, NUMBER_PLACEHOLDER

type Scores = NDArray[np.float64]
type Mask = NDArray[np.bool_]

MAX_SAMPLE_SIZE = 100_000
"""The number of sentences from which bigrams are counted."""
_SUFFICIENT_NUMBER_RATE = 0.1
"""Numbers per sentence from which a corpus needs no generated ones. Most are then not counts."""
_MIN_WORD_COUNT = 20
_MAX_CANDIDATES = 100
_SMOOTHING = 5
_EM_ITERATIONS = 20
_MIN_EVIDENCE = 1.0
"""A score of `compute_numeral_evidence`. About 12 numbers in one language reach it."""
_PROTOTYPE_SIZE = 3
"""The number of words whose pooled contexts represent the numerals in the similarities below."""
_NUMERAL_SIMILARITY = 0.3
_DETERMINER_SIMILARITY = 0.05
_FULL_RATE_SIMILARITY = 0.17
_MIN_INITIAL_FRACTION, _FULL_RATE_INITIAL_FRACTION = 0.08, 0.5
"""The fraction of a word's occurrences that are at the start of a sentence."""
_FUNCTION_WORD_COUNT = 30
_LABEL_RATE = 0.05


@dataclass(frozen=True)
class NumberPositions:
    """Where a language can have a number. Every field has the shape (ids,)."""

    replacement_rates: Scores
    """Above 0 for numerals, and for other words that occur in their contexts."""
    is_numeral: Mask
    is_content_word: Mask
    """The words that a number can count, or label as in `room 12`."""

    @classmethod
    def create_empty(cls, id_count: int) -> Self:
        """Return positions for `id_count` ids, under which no number is generated."""
        rates, mask = np.zeros(id_count), np.zeros(id_count, dtype=bool)
        return cls(rates, mask, mask)

    def compute_replacement_rates(self, sentences: RaggedIds) -> Scores:
        """Return (tokens,): the probability that a number replaces each token of `sentences`.

        Only one token of a phrase is eligible: `two` in `the two men`, `a` in `a young man`.
        """
        previous, current, following = _find_neighbours(sentences)
        is_blocked = np.where(
            self.is_numeral[current],
            self.is_numeral[previous],
            (self.replacement_rates[previous] > 0) | self.is_numeral[following],
        )
        return np.asarray(np.where(is_blocked, 0, self.replacement_rates[current]))

    def compute_label_rates(self, sentences: RaggedIds) -> Scores:
        """Return (tokens,): the probability that a number is inserted after each token."""
        is_eligible = self.is_content_word[sentences.ids] & find_final_words(sentences)
        return np.where(is_eligible, _LABEL_RATE, 0.0)


@dataclass(frozen=True)
class BigramCounts:
    """The bigram counts of one language, from which its numerals are identified."""

    counts: csr_array
    """(ids, ids): how often the column's id follows the row's. EOS separates sentences."""
    is_word: Mask
    """(ids,): False for placeholders, links and punctuation."""

    @classmethod
    def count_sentences(cls, sentences: RaggedIds, is_word: Mask) -> Self:
        """Count the bigrams of `sentences`, in which every number has the id NUMBER_PLACEHOLDER."""
        ids = np.insert(sentences.ids, [*sentences.offsets.tolist(), len(sentences.ids)], EOS)
        shape = len(is_word), len(is_word)
        return cls(coo_array((np.ones(len(ids) - 1), (ids[:-1], ids[1:])), shape).tocsr(), is_word)

    def compute_numeral_evidence(self) -> Scores:
        """Return (ids,): the count of numbers that each word explains, times its similarity.

        The contexts of numbers are modelled as a mixture of those of words, so that numbers
        which are not counts are attributed to other words and do not obscure the numerals.
        """
        evidence = np.zeros(len(self.is_word))
        similarity = self._compute_similarity([NUMBER_PLACEHOLDER]) * self._is_frequent
        candidates = np.argsort(-similarity)[: min(_MAX_CANDIDATES, np.count_nonzero(similarity))]
        if len(candidates) and not self._has_sufficient_numbers:
            weights = sum(self._fit_mixture(counts, candidates) for counts in self._contexts) / 2
            evidence[candidates] = (
                self._frequencies[NUMBER_PLACEHOLDER] * weights * similarity[candidates]
            )
        return evidence

    def find_number_positions(self, evidence: Scores) -> NumberPositions:
        """Return the positions of the word class with the most `evidence`, of shape (ids,).

        Without evidence, sentence-initial words are used. Many of them are determiners.
        """
        if self._has_sufficient_numbers:
            return NumberPositions.create_empty(len(self.is_word))
        initial_fractions = self.counts[[EOS]].toarray()[0] / self._frequencies.clip(min=1)
        is_initial = self._is_frequent & (initial_fractions >= _MIN_INITIAL_FRACTION)
        evidence = evidence * self._is_frequent
        if evidence.max() >= _MIN_EVIDENCE:
            similarity = self._compute_similarity([int(evidence.argmax())]) * self._is_frequent
            prototype = np.argsort(-similarity)[:_PROTOTYPE_SIZE].tolist()
            similarity = self._compute_similarity(prototype) * self._is_frequent
            rates = similarity / _FULL_RATE_SIMILARITY * (similarity >= _DETERMINER_SIMILARITY)
            is_numeral = similarity >= _NUMERAL_SIMILARITY
        else:
            # An adverb such as `today` opens a sentence too, but a determiner follows it.
            is_initial &= 2 * (self.counts @ is_initial) < self._frequencies
            rates = initial_fractions / _FULL_RATE_INITIAL_FRACTION * is_initial
            is_numeral = np.zeros_like(is_initial)
        is_function_word = np.zeros_like(is_initial)
        ranking = FIRST_WORD_ID + np.argsort(-self._frequencies[FIRST_WORD_ID:], kind="stable")
        is_function_word[ranking[:_FUNCTION_WORD_COUNT]] = True
        return NumberPositions(
            rates.clip(max=1),
            is_numeral,
            is_content_word=self.is_word & ~is_function_word & (rates == 0),
        )

    @cached_property
    def _frequencies(self) -> Scores:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def _is_frequent(self) -> Mask:
        return self.is_word & (self._frequencies >= _MIN_WORD_COUNT)

    @cached_property
    def _contexts(self) -> tuple[csr_array, csr_array]:
        """Two (ids, ids) matrices: the counts of each row's right and left neighbours."""
        return self.counts, self.counts.T.tocsr()

    @property
    def _has_sufficient_numbers(self) -> bool:
        sentence_count = self._frequencies[EOS]
        return bool(
            self._frequencies[NUMBER_PLACEHOLDER] >= _SUFFICIENT_NUMBER_RATE * sentence_count
        )

    def _compute_similarity(self, ids: list[int]) -> Scores:
        """Return (ids,): the product of left and right Bhattacharyya coefficients with `ids`."""
        similarity = 1 / self._frequencies.clip(min=1) / max(1, self._frequencies[ids].sum())
        for counts in self._contexts:
            pooled = counts[ids].sum(axis=0)
            pooled[EOS + 1 : FIRST_WORD_ID] = 0  # a placeholder can be any word
            similarity *= counts.sqrt() @ np.sqrt(pooled)
        return np.asarray(similarity)

    def _fit_mixture(self, counts: csr_array, candidates: IntArray) -> Scores:
        """Return (candidates,): the EM weights of their `counts` rows in the numbers' contexts."""
        observed = counts[[NUMBER_PLACEHOLDER]]
        prior = _SMOOTHING * self._frequencies[observed.indices] / self._frequencies.sum()
        likelihoods = counts[candidates][:, observed.indices].toarray() + prior
        likelihoods /= self._frequencies[candidates, None] + _SMOOTHING
        weights = np.ones(len(candidates))
        for _ in range(_EM_ITERATIONS):
            joint = weights[:, None] * likelihoods
            weights = (joint / joint.sum(axis=0)) @ observed.data / observed.data.sum()
        return weights


def find_final_words(sentences: RaggedIds) -> Mask:
    """Return (tokens,): whether each token precedes the last one, usually a full stop.

    Only there do numbers get examples that are not counts. Inside a sentence such examples
    teach a network to separate a count from its noun.
    """
    lengths = sentences.lengths[sentences.compute_row_indices()]
    return np.asarray(sentences.compute_positions() == lengths - 2)


def _find_neighbours(sentences: RaggedIds) -> IntArray:
    """Return (3, tokens): the previous, current and following id, with EOS as padding."""
    return sentences.gather_windows(np.arange(len(sentences.ids)), 1, EOS).T
