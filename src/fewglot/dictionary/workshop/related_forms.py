"""The known forms that probably share the stem of an unseen word."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

_NGRAM_LENGTHS = (3, 4)
_MAX_FORM_COUNT = 8
_MIN_SIMILARITY = 0.45


class FormIndex:
    """Compares words by their character n-grams, weighted so that common affixes count little."""

    def __init__(self, words: Sequence[str]) -> None:
        """Index the case-folded `words`."""
        self._words = words
        rows_by_ngram: dict[str, list[int]] = defaultdict(list)
        for row, word in enumerate(words):
            for ngram in _list_ngrams(word):
                rows_by_ngram[ngram].append(row)
        self._ngram_ids = dict(zip(rows_by_ngram, count()))
        sizes = np.fromiter(map(len, rows_by_ngram.values()), np.int64)
        self._rows = np.fromiter(chain.from_iterable(rows_by_ngram.values()), np.int32)
        self._offsets = np.append(0, np.cumsum(sizes))
        self._weights = np.log1p(len(words) / sizes)
        self._norms = np.bincount(self._rows, np.repeat(self._weights, sizes), len(words))

    def find_forms(self, word: str) -> list[tuple[str, float]]:
        """Return the most similar words to the case-folded `word`, with similarities up to 1."""
        ngrams = _list_ngrams(word)
        ids = np.array([self._ngram_ids[item] for item in ngrams if item in self._ngram_ids], int)
        if not len(ids):
            return []
        weights, starts, stops = self._weights[ids], self._offsets[ids], self._offsets[ids + 1]
        postings = np.concatenate([self._rows[a:b] for a, b in zip(starts, stops, strict=True)])
        rows, inverse = np.unique(postings, return_inverse=True)
        # An n-gram that no known word has is weighted like the word's others.
        norms = np.sqrt(self._norms[rows] * weights.mean() * len(ngrams))
        similarities = np.minimum(
            1, np.bincount(inverse, np.repeat(weights, stops - starts)) / norms
        )
        best = np.flatnonzero(similarities >= _MIN_SIMILARITY)
        best = best[np.argsort(-similarities[best], kind="stable")[:_MAX_FORM_COUNT]]
        return [(self._words[rows[index]], float(similarities[index])) for index in best]


def _list_ngrams(word: str) -> list[str]:
    padded = f"<{word}>"
    ngrams = (padded[i : i + n] for n in _NGRAM_LENGTHS for i in range(len(padded) - n + 1))
    return list(dict.fromkeys(ngrams))
