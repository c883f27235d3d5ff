"""A ragged array of token ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray


@dataclass(frozen=True)
class RaggedIds:
    """Sentences of different lengths, stored without padding in two flat arrays."""

    ids: IntArray
    """(tokens,): all sentences, concatenated."""
    lengths: IntArray
    """(sentences,)"""

    @classmethod
    def from_lists(cls, sentences: Sequence[Sequence[int]]) -> Self:
        """Build the array from one sequence of ids for each of `sentences`."""
        ids = np.fromiter(chain.from_iterable(sentences), np.int32)
        return cls(ids, np.fromiter(map(len, sentences), np.int64))

    @classmethod
    def from_chunks(cls, chunks: Iterable[Self]) -> Self:
        """Concatenate `chunks`, of which there is at least one."""
        ids, lengths = zip(*((chunk.ids, chunk.lengths) for chunk in chunks), strict=True)
        return cls(np.concatenate(ids), np.concatenate(lengths))

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.tolist())

    @cached_property
    def offsets(self) -> IntArray:
        """(sentences,): the index in `ids` of each sentence's first token."""
        starts: IntArray = np.cumsum(self.lengths) - self.lengths
        return starts

    def compute_row_indices(self) -> IntArray:
        """Return (tokens,): the index of each token's sentence."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def compute_positions(self) -> IntArray:
        """Return (tokens,): the position of each token in its sentence."""
        return np.arange(len(self.ids)) - np.repeat(self.offsets, self.lengths)

    def select_rows(self, rows: IntArray) -> Self:
        """Return the sentences at the indices `rows`, in that order."""
        lengths = self.lengths[rows]
        shifts = self.offsets[rows] - (np.cumsum(lengths) - lengths)
        return type(self)(self.ids[np.repeat(shifts, lengths) + np.arange(lengths.sum())], lengths)

    def gather_windows(self, indices: IntArray, radius: int, fill_value: int) -> IntArray:
        """Return (indices, 2 * radius + 1): the context window of each token index in `indices`.

        Positions outside the token's sentence contain `fill_value`.
        """
        rows = np.searchsorted(self.offsets, indices, side="right") - 1
        window_indices = indices[:, None] + np.arange(-radius, radius + 1)
        starts = self.offsets[rows, None]
        stops = starts + self.lengths[rows, None]
        is_inside = (window_indices >= starts) & (window_indices < stops)
        return np.where(is_inside, self.ids.take(window_indices, mode="clip"), fill_value)

    def replace_ids(self, ids: IntArray) -> Self:
        """Return sentences of the same lengths that contain the (tokens,) `ids`."""
        return type(self)(ids, self.lengths)

    def repeat_tokens(self, repeats: IntArray | NDArray[np.bool_]) -> Self:
        """Repeat each token by its entry in the (tokens,) `repeats`. Zero or False deletes it."""
        lengths = np.bincount(np.repeat(self.compute_row_indices(), repeats), minlength=len(self))
        return type(self)(np.repeat(self.ids, repeats), lengths)

    def replace_tokens(self, replacements: Self) -> Self:
        """Replace each id by the sequence of ids in its row of `replacements`."""
        expansions = replacements.select_rows(self.ids)
        return type(self)(expansions.ids, self.repeat_tokens(expansions.lengths).lengths)

    def tolist(self) -> list[list[int]]:
        """Return one list of ids per sentence."""
        ids, starts, lengths = self.ids.tolist(), self.offsets.tolist(), self.lengths.tolist()
        return [ids[start : start + length] for start, length in zip(starts, lengths, strict=True)]
