"""Stem groups: words with similar spellings and similar translations.

Spelling alone would join `prince` and `principle`. Character n-grams find a stem wherever it is in
the word, so languages with prefixes and with suffixes are treated alike.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.text.tokenization import has_letter
from fewglot.word_alignment.letters import encode_code_points

_NGRAM_LENGTH = 3
_MIN_SPELLING_SIMILARITY, _MIN_TRANSLATION_SIMILARITY = 0.35, 0.4
_SORTED_WINDOW, _HEADS_PER_TRANSLATION = 4, 5
_MAX_PREFIX_LENGTH, _MAX_SUFFIX_LENGTH = 6, 4
_PATTERN_SMOOTHING, _MIN_PATTERN_RATE = 10, 0.2
_MIN_CITATION_FRACTION = 0.2
_MIN_LINK_FRACTION = 0.3
_MAX_COMPARED_LENGTH = 24
_PAIR_BATCH_SIZE = 100_000


def build_spelling_matrix(keys: Sequence[str]) -> sparse.csr_array:
    """Return (keys, n-grams): unit rows of character n-grams, in which affixes have low weights."""
    ngram_ids: defaultdict[str, int] = defaultdict(count().__next__)
    rows = [
        {ngram_ids[word[i : i + _NGRAM_LENGTH]] for i in range(len(word) - _NGRAM_LENGTH + 1)}
        for word in (f" {key} " for key in keys)
    ]
    columns = np.array([column for row in rows for column in sorted(row)])
    inverse_frequencies = np.log(1 + len(keys) / np.bincount(columns), dtype=np.float32)
    offsets = np.cumsum([0, *map(len, rows)])
    return normalize_sparse_rows(sparse.csr_array((inverse_frequencies[columns], columns, offsets)))


def find_contained_words(keys: Sequence[str]) -> sparse.csr_array:
    """Return (keys, keys): 1 where removing a short prefix or suffix from a key gives another."""
    ids = {key: index for index, key in enumerate(keys)}
    cells = {
        (row, ids[part])
        for row, key in enumerate(keys)
        if " " not in key
        for stop in range(max(2, len(key) - _MAX_SUFFIX_LENGTH), len(key) + 1)
        for start in range(min(_MAX_PREFIX_LENGTH + 1, stop - 1))
        if (part := key[start:stop]) in ids and part != key
    }
    rows, columns = np.array(list(cells), np.int64).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(keys),) * 2)


def normalize_sparse_rows(matrix: sparse.csr_array, order: int = 2) -> sparse.csr_array:
    """Return the non-negative `matrix` with rows of unit length in the L`order` norm."""
    norms = matrix.power(order).sum(axis=1) ** (1 / order)
    return sparse.csr_array(sparse.diags_array(1 / norms.clip(min=1e-9)) @ matrix)


def compute_row_products(
    left: sparse.csr_array, right: sparse.csr_array, rows: IntArray, columns: IntArray
) -> FloatArray:
    """Return (pairs,): the dot product of each of the `rows` of `left` and `columns` of `right`."""
    batches = (slice(i, i + _PAIR_BATCH_SIZE) for i in range(0, len(rows) + 1, _PAIR_BATCH_SIZE))
    products: list[FloatArray] = []
    for batch in batches:
        left_rows: sparse.csr_array = left[rows[batch]]
        products.append(left_rows.multiply(right[columns[batch]]).sum(axis=1))
    return np.concatenate(products)


def group_forms(
    keys: Sequence[str],
    spellings: sparse.csr_array,
    link_counts: sparse.csr_array,
    translation_spellings: sparse.csr_array,
) -> IntArray:
    """Return (words,): the index of the most frequent word of each word's stem group.

    `keys` are the folded words, by descending frequency. `link_counts` is (words, translations).
    `spellings` and `translation_spellings` are from `build_spelling_matrix`.
    """
    probabilities = normalize_sparse_rows(link_counts, order=1)
    neighbours = map(_pair_sorted_neighbours, (keys, [key[::-1] for key in keys]))
    words, heads = np.hstack([*neighbours, _pair_synonyms(probabilities)])
    is_word = np.array([has_letter(key) for key in keys])
    is_candidate = (heads < words) & is_word[words] & is_word[heads]
    words, heads = np.divmod(np.unique((words * len(keys) + heads)[is_candidate]), len(keys))
    similarities = compute_row_products(spellings, spellings, words, heads)
    is_similar = similarities >= _MIN_SPELLING_SIMILARITY
    words, heads, similarities = words[is_similar], heads[is_similar], similarities[is_similar]
    profiles = normalize_sparse_rows(_drop_small_cells(probabilities, 0.05) @ translation_spellings)
    agreements = compute_row_products(profiles, profiles, words, heads)
    is_related = agreements >= _MIN_TRANSLATION_SIMILARITY
    # A rare form has no reliable translation, but its affixes may relate many other words.
    pattern_ids = _index_affix_patterns(keys, words, heads)
    rates = np.bincount(pattern_ids, is_related) / (np.bincount(pattern_ids) + _PATTERN_SMOOTHING)
    is_related |= rates[pattern_ids] >= _MIN_PATTERN_RATE
    order = np.argsort(similarities * (agreements + rates[pattern_ids]), kind="stable")
    order = order[is_related[order]]
    parents = np.arange(len(keys))
    parents[words[order]] = heads[order]  # the best head is assigned last
    while (parents != parents[parents]).any():
        parents = parents[parents]
    return parents


def select_citation_forms(group_ids: IntArray, keys: Sequence[str], counts: IntArray) -> IntArray:
    """Return (words,): the index of each group's shortest well-attested form.

    `group_ids` is from `group_forms`. `keys` and `counts` are the words and their frequencies.
    """
    head_counts: IntArray = counts[group_ids]
    is_attested = (counts >= head_counts) | (counts >= 2 + _MIN_CITATION_FRACTION * head_counts)
    order = np.lexsort((-counts, [len(key) for key in keys], ~is_attested))[::-1]
    citation_ids = np.arange(len(keys))
    citation_ids[group_ids[order]] = order  # the best form is assigned last
    return citation_ids[group_ids]


def _index_affix_patterns(keys: Sequence[str], rows: IntArray, columns: IntArray) -> IntArray:
    """Return (pairs,): one id for all pairs of `keys` that differ in the same prefix or suffix."""
    common_lengths = []
    for spellings in keys, [key[::-1] for key in keys]:
        letters = encode_code_points(spellings, _MAX_COMPARED_LENGTH)
        is_equal = letters[rows] == letters[columns]
        common_lengths.append(is_equal.argmin(axis=1).tolist())
    pattern_ids: defaultdict[tuple[bool, frozenset[str]], int] = defaultdict(count().__next__)
    pairs = zip(rows.tolist(), columns.tolist(), *common_lengths, strict=True)
    patterns = (
        (True, frozenset((keys[i][prefix:], keys[j][prefix:])))
        if prefix >= suffix
        else (False, frozenset((keys[i][:-suffix], keys[j][:-suffix])))
        for i, j, prefix, suffix in pairs
    )
    return np.fromiter(map(pattern_ids.__getitem__, patterns), np.int64)


def _drop_small_cells(matrix: sparse.csr_array, minimum: float) -> sparse.csr_array:
    return sparse.csr_array(matrix * (matrix >= minimum))


def _pair_sorted_neighbours(keys: Sequence[str]) -> IntArray:
    """Return (2, pairs): words that are close in alphabetical order, the rarer one first."""
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    pairs = np.hstack([[order[i:], order[:-i]] for i in range(1, _SORTED_WINDOW + 1)])
    return np.sort(pairs, axis=0)[::-1]


def _pair_synonyms(probabilities: sparse.csr_array) -> IntArray:
    """Return (2, pairs): each word with the most frequent words that share a translation."""
    by_translation = _drop_small_cells(probabilities, _MIN_LINK_FRACTION).tocsc().sorted_indices()
    words, sizes = by_translation.indices.astype(np.int64), np.diff(by_translation.indptr)
    starts = np.repeat(by_translation.indptr[:-1], sizes)
    head_indices = (
        np.minimum(starts + i, np.arange(len(words))) for i in range(_HEADS_PER_TRANSLATION)
    )
    return np.hstack([[words, words[indices]] for indices in head_indices])
