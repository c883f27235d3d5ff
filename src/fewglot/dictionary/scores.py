"""Evaluation of an induced dictionary against a gold word list: precision at k and coverage."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.csls import NearestNeighbours
from fewglot.formats.word_lists import LanguageColumn

_RANK_CUTOFFS = (1, 5, 10)


def compute_precision_at_k(
    pairs: Iterable[tuple[str, str]],
    source: LanguageColumn,
    target: LanguageColumn,
    find_candidates: Callable[[IntArray, int], NearestNeighbours],
) -> dict[str, float | None]:
    """Return precision at k and coverage on the gold `pairs`, in percent, or None for no words.

    As in MUSE, a word is covered if `source` contains it and `target` one of its translations.
    `find_candidates(rows, k)` returns the top k target ids of the source `rows`.
    """
    fold_case, gold = target.vocabulary.fold_case, defaultdict(set)
    for word, translation in pairs:
        gold[word].add(fold_case(translation))
    covered_words = [
        word
        for word in gold
        if source.compute_coverage([word]) and target.compute_coverage([*gold[word]])
    ]
    rows = np.array([source.vocabulary.find_index(word) for word in covered_words], np.int64)
    predicted_ids = find_candidates(rows, max(_RANK_CUTOFFS)).ids.tolist() if covered_words else []
    hits = {
        word: [i >= 0 and fold_case(target.vocabulary.words[i]) in gold[word] for i in ids]
        for word, ids in zip(covered_words, predicted_ids, strict=True)
    }
    scores: dict[str, float | None] = {}
    non_identical_words = [word for word in gold if word not in gold[word]]
    for suffix, words in (("", list(gold)), ("_without_identical", non_identical_words)):
        hit_rows = [hits[word] for word in words if word in hits]
        for k in _RANK_CUTOFFS:
            correct_count = sum(any(row[:k]) for row in hit_rows)
            scores[f"p@{k}{suffix}"] = _compute_percentage(correct_count, len(hit_rows))
        scores[f"coverage{suffix}"] = _compute_percentage(len(hit_rows), len(words))
        scores[f"words{suffix}"] = len(words)
    return scores


def _compute_percentage(count: int, total: int) -> float | None:
    return round(100 * count / total, 2) if total else None
