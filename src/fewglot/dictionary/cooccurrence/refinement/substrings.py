"""Candidate stems: the substrings that several words share, at any position in the word."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.dictionary.cooccurrence.refinement.matrices import build_matrix
from fewglot.text.tokenization import fold_case, has_letter

_MIN_LENGTH, _MAX_LENGTH = 3, 10
_MAX_EXTENSION_FRACTION = 0.8
"""A substring is redundant if a word or a longer substring has this fraction of its count."""


def find_shared_substrings(
    words: Sequence[str], counts: FloatArray, min_count: int
) -> tuple[sparse.csr_array, IntArray]:
    """Return which of `words` contain each substring, (substrings, words), and its letter count.

    A substring may include a word boundary, and has at least `min_count` occurrences by `counts`.
    """
    padded = [f" {fold_case(word)} " if has_letter(word) else "" for word in words]
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    word_indices = np.repeat(np.arange(len(words)), [len(word) for word in padded])
    letter_offsets = np.append(0, np.cumsum(characters != ord(" ")))
    # ids[i] identifies the substring of the current length at character i, or is -1 if it is rare.
    ids = np.unique(characters, return_inverse=True)[1]
    levels = []
    extension_counts: list[NDArray[np.float64]] = []
    for length in range(2, _MAX_LENGTH + 1):
        is_inside_word = word_indices[: len(ids) - 1] == word_indices[length - 1 :]
        starts = np.flatnonzero((ids[:-1] >= 0) & (ids[1:] >= 0) & is_inside_word)
        if not len(starts):
            break
        radix = ids.max() + 1
        keys, first, new_ids = np.unique(
            ids[starts] * radix + ids[starts + 1], return_index=True, return_inverse=True
        )
        word_counts = counts[word_indices[starts]]
        totals, max_counts = np.bincount(new_ids, word_counts), np.zeros(len(keys))
        np.maximum.at(max_counts, new_ids, word_counts.astype(float))
        if extension_counts:
            for parent_ids in np.divmod(keys, radix):
                np.maximum.at(extension_counts[-1], parent_ids, totals)
        extension_counts.append(max_counts)
        letter_counts = letter_offsets[starts[first] + length] - letter_offsets[starts[first]]
        membership = build_matrix(1, new_ids, word_indices[starts], (len(keys), len(words)))
        levels.append((membership, totals, letter_counts))
        ids = np.full(len(ids) - 1, -1)
        ids[starts] = np.where(totals[new_ids] >= min_count, new_ids, -1)
    memberships, all_totals, all_letter_counts = zip(*levels, strict=True)
    totals, letter_counts = np.concatenate(all_totals), np.concatenate(all_letter_counts)
    is_selected = (
        (totals >= min_count)
        & (letter_counts >= _MIN_LENGTH)
        & (np.concatenate(extension_counts) < _MAX_EXTENSION_FRACTION * totals)
    )
    membership = sparse.vstack(memberships, format="csr")[np.flatnonzero(is_selected)]
    return membership.sign(), letter_counts[is_selected]
