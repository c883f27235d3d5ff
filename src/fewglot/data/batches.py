"""Batching by token count, padding and seeded shuffling."""

import math
from collections.abc import Iterable, Iterator, Sized

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import PAD


def iterate_chunks[T: Sized](items: Iterable[T], chunk_size: int) -> Iterator[list[T]]:
    """Yield lists of consecutive `items` whose lengths sum to about `chunk_size`."""
    chunk: list[T] = []
    total_length = 0
    for item in items:
        chunk.append(item)
        total_length += len(item) + 1
        if total_length >= chunk_size:
            yield chunk
            chunk, total_length = [], 0
    if chunk:
        yield chunk


def batch_by_tokens(
    lengths: IntArray, max_tokens: int, max_padding: float = math.inf
) -> list[IntArray]:
    """Return batches of row indices, sorted by the (rows,) `lengths`, shortest first.

    A padded batch has at most `max_tokens` tokens, of which at most `max_padding` are padding. A
    sentence longer than `max_tokens` forms a batch of its own.
    """
    order = np.argsort(lengths, kind="stable")
    boundaries, start, token_count = [], 0, 0
    for position, length in enumerate(lengths[order].tolist()):
        padded_size, token_count = (position - start + 1) * length, token_count + length
        is_full = padded_size > max_tokens or padded_size - token_count > max_padding
        if position > start and is_full:
            boundaries.append(start := position)
            token_count = length
    return np.split(order, boundaries) if len(order) else []


def batch_evenly(lengths: IntArray, batch_count: int) -> list[IntArray]:
    """Return `batch_count` batches of row indices, of about equal size, sorted by `lengths`."""
    return list(np.array_split(np.argsort(lengths, kind="stable"), batch_count))


def pad_sequences(sentences: RaggedIds, end_id: int) -> IntArray:
    """Return (sentences, max length + 1): each of `sentences`, then `end_id`, then PAD."""
    padded = np.full((len(sentences), sentences.lengths.max() + 1), PAD)
    padded[sentences.compute_row_indices(), sentences.compute_positions()] = sentences.ids
    padded[np.arange(len(sentences)), sentences.lengths] = end_id
    return padded


def unpad_sequences(padded: IntArray) -> RaggedIds:
    """Return the rows of the (sentences, length) array `padded` without their PAD ids."""
    return RaggedIds(padded[padded != PAD], (padded != PAD).sum(axis=1))


def get_shuffled_rows(row_count: int, start: int, stop: int, seed: int) -> IntArray:
    """Return elements `start` to `stop` of an infinite sequence of row indices.

    The sequence has one permutation of `range(row_count)` per epoch, determined by `seed`.
    """
    epochs = range(start // row_count, (stop - 1) // row_count + 1)
    generators = (np.random.default_rng([seed, epoch]) for epoch in epochs)
    rows = np.concatenate([generator.permutation(row_count) for generator in generators])
    return rows[start % row_count :][: stop - start]
