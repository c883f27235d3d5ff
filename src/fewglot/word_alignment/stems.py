"""Stems learned from translations: a substring shared by words that are translated alike.

A stem may be anywhere in the word, so prefixes and suffixes are treated alike. It may contain
`WORD_START` or `WORD_END`.
"""

from collections.abc import Container, Sequence

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.word_alignment.indexing import combine_ids, factorize_keys, find_group_maxima
from fewglot.word_alignment.letters import WORD_END, WORD_START, encode_code_points

_MIN_LENGTH, _MAX_LENGTH = 4, 7
"""The length of a stem, including the boundary markers."""
_SEARCHED_LENGTH = 24
_MAX_WORD_COUNT = 200_000
"""Limits memory. The words with the least reliable translations get no stem."""
_GROUP_SIZE_SMOOTHING = 4.0
_MIN_AGREEMENT = 0.02
_OWN_WEIGHT = 0.5


def mark_boundaries(spelling: str) -> str:
    """Return `spelling` between boundary markers: the stem of a word that shares none."""
    return f"{WORD_START}{spelling}{WORD_END}"


def learn_stems(
    spellings: Sequence[str], translation_ids: IntArray, translation_weights: FloatArray
) -> list[str]:
    """Return, for each of `spellings`, the substring whose words agree best on a translation.

    `translation_ids` and `translation_weights` are (words,): each word's best translation, and its
    reliability between 0 and 1.
    """
    stems = list(map(mark_boundaries, spellings))
    candidates = np.argsort(-translation_weights, kind="stable")[:_MAX_WORD_COUNT]
    indices, starts, lengths, substring_ids = _index_substrings([stems[i] for i in candidates])
    word_ids = candidates[indices]
    if not len(word_ids):
        return stems
    weights = translation_weights[word_ids]
    _, group_ids = factorize_keys(
        combine_ids(substring_ids, translation_ids[word_ids], int(translation_ids.max()) + 1)
    )
    agreements = weights * (np.bincount(group_ids, weights)[group_ids] - weights)
    sizes = np.bincount(substring_ids)[substring_ids]
    # A rare word's own translation is unreliable, so the mean over the substring counts too.
    mean_agreements = np.bincount(substring_ids, agreements)[substring_ids] / sizes
    agreements = _OWN_WEIGHT * agreements + (1 - _OWN_WEIGHT) * mean_agreements
    scores = (agreements / (sizes - 1 + _GROUP_SIZE_SMOOTHING)).astype(np.float32)
    best = find_group_maxima(word_ids, scores)
    best = best[scores[best] >= _MIN_AGREEMENT]
    for index, start, length in np.stack(
        [a[best] for a in (word_ids, starts, lengths)], 1
    ).tolist():
        stems[index] = stems[index][start : start + length]
    return stems


def match_stem(spelling: str, stems: Container[str]) -> str:
    """Return the longest of `stems` in an unknown word's `spelling`, or else the whole word."""
    marked = mark_boundaries(spelling)
    substrings = (
        marked[start : start + length]
        for length in range(_MAX_LENGTH, _MIN_LENGTH - 1, -1)
        for start in range(min(len(marked), _SEARCHED_LENGTH) - length + 1)
    )
    return next((substring for substring in substrings if substring in stems), marked)


def _index_substrings(words: Sequence[str]) -> tuple[IntArray, ...]:
    """Return the word index, start, length and id of each substring that several `words` have.

    Longer substrings come first.
    """
    letters = encode_code_points(words, _SEARCHED_LENGTH)
    word_ids, starts = np.nonzero(letters)
    ids: IntArray = np.zeros(len(starts), np.int64)
    chunks, id_count, letter_count = [], 0, int(letters.max(initial=0)) + 1
    letters = np.pad(letters, ((0, 0), (0, 1)))
    for length in range(1, _MAX_LENGTH + 1):
        last_letters = letters[word_ids, starts + length - 1]
        keys, ids = factorize_keys(combine_ids(ids, last_letters, letter_count))
        mask = (last_letters > 0) & (np.bincount(ids)[ids] > 1)
        word_ids, starts, ids = word_ids[mask], starts[mask], ids[mask]
        if length >= _MIN_LENGTH:
            # A word that repeats a substring must not agree with itself.
            first = np.unique(combine_ids(word_ids, ids, len(keys)), return_index=True)[1]
            chunks.append(
                (word_ids[first], starts[first], np.full(len(first), length), ids[first] + id_count)
            )
            id_count += len(keys)
    return tuple(map(np.concatenate, zip(*reversed(chunks), strict=True)))
