"""Orthographic similarity: cognates across languages, stems within one, and transliteration."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise, product, takewhile
from operator import eq
from typing import Self

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.dictionary.cooccurrence.links import LinkMatrix, find_row_top_k
from fewglot.text.tokenization import fold_case, has_letter

_CHANCE_SIMILARITY = 0.25
_ROW_BATCH_SIZE = 1_000
_PAIR_BATCH_SIZE = 200_000
_MAX_POSTINGS_PER_WORD = 400
"""Limits the cost of the cognate search: the inverted-index entries read for one word."""
_COGNATES_PER_WORD = 3
_MIN_STEM_LENGTH = 3
_STEM_FRACTION_RANGE = (0.66, 0.76)
"""Between these fractions of letters in the common prefix, stem similarity rises from 0 to 1."""
_ALPHABETICAL_WINDOW = 20

_MIN_WORD_LENGTH = 4
_MAX_WORD_LENGTH = 30
_MIN_LINK_WEIGHT = 1.0
_MAX_FOREIGN_LETTER_RATIO = 0.05
"""A letter is foreign if its count in the anchor is below this fraction of the other's count."""
_MIN_Z_SCORE = 3.0


@dataclass(frozen=True)
class SpellingSimilarity:
    """The cosine similarity of character bigrams and trigrams, minus the chance level."""

    sources: sparse.csr_array
    """(words, n-grams), with rows of unit length."""
    targets: sparse.csr_array

    @classmethod
    def from_words(cls, sources: Sequence[str], targets: Sequence[str]) -> Self:
        """Index the n-grams of `sources` and `targets`, as returned by `strip_diacritics`."""
        ngram_ids: defaultdict[str, int] = defaultdict(count().__next__)
        words = (*sources, *targets)
        rows = [[ngram_ids[ngram] for ngram in _extract_ngrams(word)] for word in words]
        sizes = np.array([len(row) for row in rows])
        values = np.repeat(sizes**-0.5, sizes).astype(np.float32)
        matrix = sparse.csr_array((values, np.concatenate(rows), np.append(0, sizes.cumsum())))
        matrix.sort_indices()
        return cls(matrix[: len(sources)], matrix[len(sources) :])

    @property
    def shape(self) -> tuple[int, int]:
        """(source count, target count)"""
        return self.sources.shape[0], self.targets.shape[0]

    def swap_sides(self) -> Self:
        """Return the similarity from the targets to the sources."""
        return type(self)(self.targets, self.sources)

    def compute_matrix(self) -> sparse.csr_array:
        """Return all similarities, (sources, targets). Feasible for a few thousand words."""
        similarity = sparse.csr_array(self.sources @ self.targets.T)
        similarity.data = (similarity.data - _CHANCE_SIMILARITY).clip(min=0)
        similarity.eliminate_zeros()
        return similarity.copy()  # copying frees the memory of the eliminated cells

    def score_pairs(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return the similarity of the source `rows` to the target `columns`. All are (pairs,)."""
        batches = (slice(i, i + _PAIR_BATCH_SIZE) for i in range(0, len(rows), _PAIR_BATCH_SIZE))
        cosines: list[FloatArray] = [
            (self.sources[rows[batch]] * self.targets[columns[batch]]).sum(axis=1)
            for batch in batches
        ]
        similarity: FloatArray = (np.concatenate(cosines) - _CHANCE_SIMILARITY).clip(min=0)
        return similarity

    def find_similar_pairs(self, k: int = _COGNATES_PER_WORD) -> tuple[IntArray, IntArray]:
        """Return the indices of sources and of their `k` best targets, matched by rare n-grams."""
        inverted_index = sparse.csr_array(self.targets.T)
        posting_counts = np.diff(inverted_index.indptr)
        ngrams = self.sources.tocoo()
        order = np.lexsort((posting_counts[ngrams.col], ngrams.row))
        costs = posting_counts[ngrams.col[order]]
        prefix_sums = costs.cumsum() - costs
        row_prefix_sums = prefix_sums - prefix_sums[self.sources.indptr[ngrams.row]]
        selected = order[row_prefix_sums < _MAX_POSTINGS_PER_WORD]
        rare_ngrams = sparse.csr_array(
            (ngrams.data[selected], (ngrams.row[selected], ngrams.col[selected])), ngrams.shape
        )
        pairs = []
        for start in range(0, rare_ngrams.shape[0], _ROW_BATCH_SIZE):
            overlap = sparse.csr_array(
                rare_ngrams[start : start + _ROW_BATCH_SIZE] @ inverted_index
            )
            ids = find_row_top_k(overlap, k).ids
            pairs.append((start + np.nonzero(ids >= 0)[0], ids[ids >= 0]))
        rows, columns = map(np.concatenate, zip(*pairs, strict=True))
        return rows, columns


def compute_stem_similarity(words: Sequence[str]) -> sparse.csr_array:
    """Return (words, words): from 0 to 1, whether two of `words` differ only in their suffix."""
    keys = [fold_case(word) if has_letter(word) else "" for word in words]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    lengths = np.array([len(key) for key in keys])
    # The longest-common-prefix (LCP) array: its minimum over a range is the endpoints' LCP.
    lcp_array = np.array([_count_common_prefix(keys[i], keys[j]) for i, j in pairwise(order)])
    cells, stem_lengths = [], lcp_array
    for distance in range(1, min(_ALPHABETICAL_WINDOW, len(keys))):
        stem_lengths = np.minimum(stem_lengths[: len(keys) - distance], lcp_array[distance - 1 :])
        starts = np.flatnonzero(stem_lengths >= _MIN_STEM_LENGTH)
        left, right = order[starts], order[starts + distance]
        stem_fractions = 2 * stem_lengths[starts] / (lengths[left] + lengths[right])
        values = np.interp(stem_fractions, _STEM_FRACTION_RANGE, (0, 1))
        cells += [(values, left, right), (values, right, left)]
    values, rows, columns = map(np.concatenate, zip(*cells, strict=True))
    matrix = sparse.csr_array((values.astype(np.float32), (rows, columns)), shape=(len(keys),) * 2)
    matrix.eliminate_zeros()
    return matrix


def _count_common_prefix(left: str, right: str) -> int:
    return sum(takewhile(bool, map(eq, left, right, strict=False)))


def _extract_ngrams(word: str) -> Iterable[str]:
    padded = f" {word} "
    return dict.fromkeys([padded[i : i + n] for n in (2, 3) for i in range(len(padded) - n + 1)])


def learn_transliteration(
    anchor_words: Sequence[str], other_words: Sequence[str], links: LinkMatrix
) -> dict[int, int]:
    """Return a `str.translate` table from foreign letters of `other_words` to `anchor_words`.

    Names and loanwords among the `links` have corresponding letters at similar positions. Without
    such words no letter pair is significant, and the table is empty.
    """
    linked_indices = np.transpose((links > _MIN_LINK_WEIGHT).nonzero())
    pairs = ((other_words[j], anchor_words[i]) for i, j in linked_indices)
    cells = [
        (ord(other_letter), ord(anchor_letter), abs(i - j))
        for pair in pairs
        if all(_MIN_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH for word in pair)
        for (i, other_letter), (j, anchor_letter) in product(*map(enumerate, pair))
    ]
    if not cells:
        return {}
    *code_points, distances = np.array(cells).T
    letters, (rows, columns) = np.unique(code_points, return_inverse=True)
    shape = len(letters), len(letters)
    observed = sparse.coo_array((np.exp(-2.0 * distances), (rows, columns)), shape).toarray()
    other_counts, anchor_counts = observed.sum(axis=1), observed.sum(axis=0)
    expected = np.outer(other_counts, anchor_counts) / observed.sum()
    z_scores = (observed - expected) / np.sqrt(expected + 1)
    is_foreign = anchor_counts < _MAX_FOREIGN_LETTER_RATIO * other_counts
    is_mapped = is_foreign & (z_scores.max(axis=1) > _MIN_Z_SCORE)
    counterparts = letters[z_scores.argmax(axis=1)]
    return dict(zip(letters[is_mapped].tolist(), counterparts[is_mapped].tolist(), strict=True))
