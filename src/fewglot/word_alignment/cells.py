"""Sentence pairs as padded batches of cells. A cell is a pair of a source and a target token."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.indexing import combine_ids, factorize_keys

_MAX_SAMPLE_CELL_COUNT = 30_000_000
"""Limits the memory of EM. A whole Bible fits."""
_CHUNK_CELL_COUNT = 10_000_000
_BATCH_CELL_COUNT = 250_000
"""Large enough to amortise NumPy's call overhead, and small enough for the processor's cache."""
_MAX_SEGMENT_LENGTH = 400
"""The HMM's time is cubic in the length, so longer pairs are divided along the diagonal."""


class CellBatch(NamedTuple):
    """Sentence pairs of similar lengths. The batch is the last axis, which NumPy vectorises."""

    source_lengths: IntArray
    target_lengths: IntArray
    source_offsets: IntArray
    """(batch,): the index of each sentence's first token in the text."""
    target_offsets: IntArray
    pair_indices: IntArray
    """(source length, target length, batch): indices of word pairs, or their count if padding."""


def partition_rows(sources: RaggedIds, targets: RaggedIds) -> list[IntArray]:
    """Return the row indices of consecutive chunks, each of about `_CHUNK_CELL_COUNT` cells."""
    chunk_indices = np.cumsum(sources.lengths * targets.lengths) // _CHUNK_CELL_COUNT
    return np.split(np.arange(len(sources)), np.flatnonzero(np.diff(chunk_indices)) + 1)


def sample_training_rows(sources: RaggedIds, targets: RaggedIds) -> IntArray:
    """Return the sorted indices of as many random rows as EM can hold in memory."""
    rows = np.random.default_rng(0).permutation(len(sources))
    cell_counts = (sources.lengths * targets.lengths)[rows]
    sample: IntArray = rows[np.cumsum(cell_counts) - cell_counts < _MAX_SAMPLE_CELL_COUNT]
    return np.sort(sample)


class CellChunk:
    """The batches of some sentence pairs, and the distinct word pairs of their cells.

    `source_ids` and `target_ids` are (word pairs,), sorted by source id and then by target id.
    """

    def __init__(self, sources: RaggedIds, targets: RaggedIds) -> None:
        sources, targets = _split_long_pairs(sources, targets)
        rows = np.flatnonzero(sources.lengths * targets.lengths)
        groups = list(_group_rows(rows, sources.lengths, targets.lengths))
        source_id_count, target_id_count = (
            int(s.ids.max(initial=0)) + 1 for s in (sources, targets)
        )
        padding_key = source_id_count * target_id_count
        shapes = [(sources.lengths[g].max(), targets.lengths[g].max(), len(g)) for g in groups]
        bounds = list(pairwise(np.cumsum([0, *(i * j * size for i, j, size in shapes)]).tolist()))
        keys = np.empty(bounds[-1][1] if bounds else 0, np.int64)
        for group, (start, stop) in zip(groups, bounds, strict=True):
            source_ids = _pad_rows(sources, group, source_id_count)[:, None]
            target_ids = _pad_rows(targets, group, padding_key)
            batch_keys = combine_ids(source_ids, target_ids, target_id_count)
            keys[start:stop] = batch_keys.ravel().clip(max=padding_key)
        keys, pair_indices = factorize_keys(keys)
        self.source_ids, self.target_ids = np.divmod(keys[keys < padding_key], target_id_count)
        self.batches = [
            CellBatch(
                sources.lengths[group],
                targets.lengths[group],
                sources.offsets[group],
                targets.offsets[group],
                pair_indices[start:stop].reshape(shape),
            )
            for group, shape, (start, stop) in zip(groups, shapes, bounds, strict=True)
        ]


def _split_long_pairs(sources: RaggedIds, targets: RaggedIds) -> tuple[RaggedIds, RaggedIds]:
    """Return the same tokens, with each overlong pair divided into equal segments."""
    counts = -(-np.maximum(sources.lengths, targets.lengths) // _MAX_SEGMENT_LENGTH)
    rows = np.repeat(np.arange(len(counts)), counts)
    indices = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    source_segments, target_segments = (
        RaggedIds(side.ids, (side.lengths[rows] + indices) // counts[rows])
        for side in (sources, targets)
    )
    return source_segments, target_segments


def _group_rows(
    rows: IntArray, source_lengths: IntArray, target_lengths: IntArray
) -> Iterator[IntArray]:
    """Bisect `rows` by the length that pads more, until each group fits in a batch."""
    if not len(rows):
        return
    sides = source_lengths[rows], target_lengths[rows]
    if len(rows) == 1 or sides[0].max() * sides[1].max() * len(rows) <= _BATCH_CELL_COUNT:
        yield rows
        return
    lengths = max(sides, key=lambda side: side.max() / side.mean())
    order = np.argsort(lengths, kind="stable")
    totals = np.cumsum((sides[0] * sides[1])[order])
    middle = np.clip(np.searchsorted(totals, totals[-1] / 2), 1, len(rows) - 1)
    for half in np.split(rows[order], [middle]):
        yield from _group_rows(half, source_lengths, target_lengths)


def _pad_rows(sentences: RaggedIds, rows: IntArray, fill_value: int) -> IntArray:
    """Return (max length, rows): the ids of the sentences at `rows`."""
    positions = np.arange(sentences.lengths[rows].max())[:, None]
    ids = sentences.ids.take(sentences.offsets[rows] + positions, mode="clip")
    return np.where(positions < sentences.lengths[rows], ids.astype(np.int64), fill_value)
