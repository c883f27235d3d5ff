"""Detection of two inputs that are in one language, from their word frequencies."""

from itertools import islice
from typing import Literal

import numpy as np
lazy from scipy.special import bdtr

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.tokenization import has_letter

type LanguageSimilarity = Literal["indistinguishable", "similar", "different"]

_COMPARED_WORD_COUNT = 200
_MAX_P_VALUE = 1e-4
_MAX_ABSENT_FRACTION = 0.005
_MAX_DISTINCTIVE_FRACTION = 0.08
"""Measured: at most 0.07 for two books in one language, at least 0.18 for Danish and Norwegian."""
_RANKED_WORD_COUNT, _MAX_RANK, _MIN_RANK_OVERLAP = 100, 1_000, 0.85


def compare_counts(first: Vocabulary, second: Vocabulary) -> LanguageSimilarity:
    """Classify `first` and `second` by the words that are frequent in only one of them.

    A single such word may indicate a dialect, so "indistinguishable" requires that there is none,
    in texts large enough to show one.
    """
    directions = (first, second), (second, first)
    if all(_is_indistinguishable(*direction) for direction in directions):
        return "indistinguishable"
    return "similar" if all(_is_similar(*direction) for direction in directions) else "different"


def compare_ranks(first: Vocabulary, second: Vocabulary) -> LanguageSimilarity:
    """Classify `first` and `second` as "similar" or "different" by their frequency ranks.

    This is for vocabularies without counts, such as those of word vectors.
    """
    overlap = min(_measure_rank_overlap(first, second), _measure_rank_overlap(second, first))
    return "similar" if overlap >= _MIN_RANK_OVERLAP else "different"


def _is_indistinguishable(source: Vocabulary, other: Vocabulary) -> bool:
    distinctive_fraction, testable_count = _measure_distinctive_fraction(source, other, ratio=2)
    # Words that are too rare to be tested individually may still indicate a dialect together.
    words = _get_frequent_words(source, _COMPARED_WORD_COUNT)
    absent_fraction = sum(
        source.get_frequency(word) for word in words if other.find_index(word) is None
    )
    return (
        distinctive_fraction == 0
        and testable_count >= 50
        and absent_fraction <= _MAX_ABSENT_FRACTION
    )


def _is_similar(source: Vocabulary, other: Vocabulary) -> bool:
    distinctive_fraction, testable_count = _measure_distinctive_fraction(source, other, ratio=10)
    return distinctive_fraction <= _MAX_DISTINCTIVE_FRACTION and testable_count >= 5


def _measure_distinctive_fraction(
    source: Vocabulary, other: Vocabulary, ratio: int
) -> tuple[float, int]:
    """Return the distinctive words' fraction of testable tokens, and the testable word count.

    A word is testable if its absence from `other` would be significant in a binomial test. It
    is distinctive if it is significantly rarer there, by a factor of more than `ratio`.
    """
    words = _get_frequent_words(source, _COMPARED_WORD_COUNT)
    counts = np.array([source.get_count(word) for word in words], int)
    other_counts = np.array([other.get_count(word) for word in words], int)
    total, other_total = sum(source.counts), sum(other.counts)
    probability = other_total / (total + other_total)
    is_testable = bdtr(0, counts, probability) < _MAX_P_VALUE
    is_distinctive = bdtr(other_counts, counts + other_counts, probability) < _MAX_P_VALUE
    is_distinctive &= ratio * other_counts / other_total < counts / total
    distinctive_fraction = counts[is_distinctive].sum() / max(1, counts[is_testable].sum())
    return float(distinctive_fraction), int(is_testable.sum())


def _measure_rank_overlap(source: Vocabulary, other: Vocabulary) -> float:
    words = _get_frequent_words(source, _RANKED_WORD_COUNT)
    frequent = other.take_most_frequent(_MAX_RANK)
    return sum(frequent.find_index(word) is not None for word in words) / max(1, len(words))


def _get_frequent_words(vocabulary: Vocabulary, count: int) -> list[str]:
    return list(islice(filter(has_letter, vocabulary.words), count))
