"""Estimation of a phrase table from aligned spans."""

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray, IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.tokenization import is_sentence_terminator
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.phrases.hashing import hash_spans
from fewglot.translate.phrases.occurrences import EncodedSide, PhraseOccurrences
from fewglot.translate.phrases.table import (
    MAX_SOURCE_LENGTH,
    MAX_TARGET_LENGTH,
    ORIENTATION_COUNT,
    PhraseTable,
    group_pairs,
)


def build_phrase_table(
    occurrences: PhraseOccurrences, source: EncodedSide, target: EncodedSide
) -> PhraseTable:
    """Return the table of `occurrences` in `source` and `target`.

    It would contain the text if it kept every pair. So a source phrase of several words needs the
    same translation in two sentences, and whole sentences do not count.
    """
    starts, stops = occurrences.spans[0]
    orientations = _classify_orientations(occurrences.spans, source.sentences, target.sentences)
    word_starts = source.find_word_starts()
    is_one_word = np.searchsorted(word_starts, starts, "right") == np.searchsorted(
        word_starts, stops
    )
    rows = source.sentences.compute_row_indices()[starts]
    is_usable, terminator_counts = stops - starts <= MAX_SOURCE_LENGTH, []
    for side, spans in zip((source, target), occurrences.spans, strict=True):
        is_usable &= _count_in_spans(side.sentences.ids < FIRST_WORD_ID, spans) == 0
        # One token less, for the final punctuation mark.
        is_usable &= is_one_word | (spans[1] - spans[0] < side.sentences.lengths[rows] - 1)
        is_terminator = np.array([any(map(is_sentence_terminator, t)) for t in side.token_texts])
        terminator_counts.append(_count_in_spans(is_terminator[side.sentences.ids], spans))
    # Where the translator happened to split a sentence, a phrase would end any other midway.
    is_usable &= terminator_counts[1] <= terminator_counts[0]
    indices = np.flatnonzero(is_usable)
    spans, weights = occurrences.spans[..., indices], occurrences.weights[indices]
    hashes = [
        hash_spans(side.sentences.ids, a, b - a)
        for side, (a, b) in zip((source, target), spans, strict=True)
    ]
    firsts, pair_ids = group_pairs(*hashes)
    is_recurrent = np.bincount(pair_ids, rows[indices] != rows[indices][firsts][pair_ids]) > 0
    kept = np.flatnonzero(is_recurrent | is_one_word[indices][firsts])

    def sum_by_pair(values: FloatArray) -> FloatArray:
        return np.bincount(pair_ids, weights * values)[kept].astype(np.float32)

    counts, totals = np.bincount(pair_ids, weights), []
    for side_hashes in hashes:
        phrase_ids = np.unique(side_hashes[firsts], return_inverse=True)[1]
        totals.append(np.bincount(phrase_ids, counts)[phrase_ids[kept]])
    return PhraseTable(
        _gather_phrases(source, spans[0][:, firsts[kept]], MAX_SOURCE_LENGTH),
        _gather_phrases(target, spans[1][:, firsts[kept]], MAX_TARGET_LENGTH),
        counts[kept].astype(np.float32),
        np.stack(totals, axis=1, dtype=np.float32),
        np.stack([sum_by_pair(s[indices]) for s in occurrences.lexical_scores[::-1]], axis=1),
        np.stack(
            [
                sum_by_pair(classes[indices] == orientation)
                for classes in orientations
                for orientation in range(ORIENTATION_COUNT)
            ],
            axis=1,
        ).reshape(-1, 2, ORIENTATION_COUNT),
    )


def _count_in_spans(mask: NDArray[np.bool_], spans: IntArray) -> IntArray:
    """Return (spans,): the true entries of `mask` from each start to each stop in `spans`."""
    totals = np.pad(np.cumsum(mask), (1, 0))
    counts: IntArray = totals[spans[1]] - totals[spans[0]]
    return counts


def _gather_phrases(side: EncodedSide, spans: IntArray, width: int) -> IntArray:
    """Return (phrases, `width`): the ids in the (2, phrases) `spans` of `side`, padded with 0."""
    indices = spans[0][:, None] + np.arange(width)
    ids = np.where(indices < spans[1][:, None], side.sentences.ids.take(indices, mode="clip"), 0)
    phrases: IntArray = ids.astype(np.min_scalar_type(len(side.token_texts)))
    return phrases


def _classify_orientations(spans: IntArray, source: RaggedIds, target: RaggedIds) -> IntArray:
    """Return (2, occurrences): each one's orientation to the previous and the next phrase.

    A neighbour is any other of `spans`, (2, 2, occurrences), or the end of the sentence.
    """
    (starts, stops), (target_starts, target_stops) = spans.astype(np.int64)
    width = len(target.ids) + 1
    boundaries = np.append(
        source.offsets * width + target.offsets, len(source.ids) * width + width - 1
    )
    first, last = starts * width + target_starts, stops * width + target_stops
    swapped_first, swapped_last = stops * width + target_starts, starts * width + target_stops
    return np.array(
        [
            np.select([np.isin(a, np.append(b, boundaries)), np.isin(c, d)], [0, 1], 2)
            for a, b, c, d in (
                (first, last, swapped_first, swapped_last),
                (last, first, swapped_last, swapped_first),
            )
        ]
    )
