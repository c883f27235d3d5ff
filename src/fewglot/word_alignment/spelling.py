"""Spelling similarity across languages and scripts, through a learned letter map."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.word_alignment.edit_model import train_edit_model
from fewglot.word_alignment.letters import index_letters

type LetterMap = Sequence[tuple[str, str]]
"""The (source letter, target letter) pairs that match. A letter also matches itself."""

COMPARED_LENGTH = 16
"""The number of letters of a word that are compared: the bits of a `uint16`."""
_MIN_SUBSTITUTION_COUNT = 3.0
_MIN_SUBSTITUTION_SHARE = 0.25
_MIN_SUBSTITUTION_RATIO = 2.0
_MAX_MASK_COUNT = 1 << 24
_MATCH_SCORE, _MISMATCH_SCORE, _SCORE_BIAS, _MAX_SCORE = 2.0, -0.6, -0.4, 10.6
"""The log-odds of a link, for each matched letter pair and each unmatched letter."""


def learn_letter_map(pairs: Sequence[tuple[str, str]]) -> LetterMap:
    """Return the regular letter correspondences of those of `pairs` that are spelt alike."""
    if not pairs:
        return []
    model = train_edit_model(pairs)
    counts = model.counts
    totals = np.minimum(counts.sum(axis=0), counts.sum(axis=1, keepdims=True))
    is_regular = counts >= np.maximum(_MIN_SUBSTITUTION_SHARE * totals, _MIN_SUBSTITUTION_COUNT)
    indices = np.argwhere(is_regular & (model.ratios >= _MIN_SUBSTITUTION_RATIO)).tolist()
    return [(model.source_alphabet[i], model.target_alphabet[j]) for i, j in indices if i and j]


def score_spellings(
    letter_map: LetterMap,
    source_letters: IntArray,
    target_letters: IntArray,
    source_ids: IntArray,
    target_ids: IntArray,
) -> FloatArray:
    """Return (pairs,): the odds of a link, from the longest common subsequence of two words.

    `source_letters` and `target_letters` are (words, `COMPARED_LENGTH`) code points, and the
    (pairs,) ids index them. `source_ids` is sorted.
    """
    (source_alphabet, sources), (target_alphabet, targets) = map(
        index_letters, (source_letters, target_letters)
    )
    matches = np.equal.outer(np.array(source_alphabet), np.array(target_alphabet))
    matches[0, 0] = False
    for first, second in letter_map:
        if first in source_alphabet and second in target_alphabet:
            matches[source_alphabet.index(first), target_alphabet.index(second)] = True
    target_columns = targets.T.astype(np.int32, order="C")
    match_counts = np.zeros(len(source_ids), np.float32)
    block_size = max(_MAX_MASK_COUNT // len(target_alphabet), 1)
    for start in range(0, len(sources), block_size):
        block = slice(*np.searchsorted(source_ids, (start, start + block_size)))
        match_counts[block] = _count_matches(
            matches,
            sources[start : start + block_size],
            target_columns,
            source_ids[block] - start,
            target_ids[block],
        )
    lengths = np.count_nonzero(sources, axis=1)[source_ids]
    lengths += np.count_nonzero(targets, axis=1)[target_ids]
    mismatch_counts = lengths.astype(np.float32) - 2 * match_counts
    scores = _MATCH_SCORE * match_counts + _MISMATCH_SCORE * mismatch_counts + _SCORE_BIAS
    odds: FloatArray = np.exp(np.minimum(scores, _MAX_SCORE))
    return odds


def _count_matches(
    matches: NDArray[np.bool_],
    sources: IntArray,
    target_columns: IntArray,
    source_ids: IntArray,
    target_ids: IntArray,
) -> IntArray:
    """Return (pairs,): the lengths of the longest common subsequences, computed bit-parallel."""
    masks = np.zeros((len(sources), matches.shape[1]), np.uint16)
    for position, letters in enumerate(sources.T):
        masks |= matches[letters].astype(np.uint16) << position
    offsets, target_ids = source_ids.astype(np.intp) * masks.shape[1], target_ids.astype(np.intp)
    unmatched = np.full(len(source_ids), 0xFFFF, np.uint16)
    for letters in target_columns:
        matched = unmatched & masks.take(offsets + letters.take(target_ids))
        unmatched = (unmatched + matched) | (unmatched - matched)
    return np.bitwise_count(~unmatched)
