"""How a word's neighbours select among its translations, as counted in the training pairs.

A feature is (word, offset, neighbour at that offset, linked word). Only hashes of features that
recur are stored, so the model holds no sequence of words from a single sentence.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import FloatArray
lazy from fewglot.word_alignment.links import CorpusLinks
lazy from fewglot.word_alignment.tokenized import TokenizedText

OFFSETS = (-2, -1, 1, 2)
RADIUS = 2
BOUNDARY_HASH = 0
"""Stands for a position outside the sentence."""
_MIN_LINK_PROBABILITY = 0.3
_MIN_FEATURE_COUNT = 2
_MAX_LINK_COUNT = 2_000_000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

type Hashes = NDArray[np.uint64]


class ContextCounts(NamedTuple):
    """The expected link count of each feature of one direction."""

    keys: NDArray[np.uint32]
    """(features,): sorted hashes."""
    counts: NDArray[np.float16]
    """(features,)"""

    @classmethod
    def from_links(
        cls,
        texts: Sequence[TokenizedText],
        links: CorpusLinks,
        public_ids: Sequence[Collection[int]],
    ) -> tuple[Self, Self]:
        """Return the counts from the first of two `texts` to the second, and in reverse.

        `public_ids` has, for each text, the ids of the words that may be stored.
        """
        rows = np.flatnonzero(links.probabilities >= _MIN_LINK_PROBABILITY)
        rows = rows[:: 1 + len(rows) // _MAX_LINK_COUNT]
        windows, masks = [], []  # (links, 2 * RADIUS + 1) for each text
        token_indices = links.compute_token_indices(*texts)
        for text, indices, ids in zip(texts, token_indices, public_ids, strict=True):
            word_ids = text.sentences.gather_windows(indices[rows], RADIUS, -1)
            is_public = np.zeros(len(text.words) + 1, np.bool_)
            is_public[[*ids, -1]] = True
            windows.append(np.append(hash_words(text.words), np.uint64(BOUNDARY_HASH))[word_ids])
            masks.append(is_public[word_ids])
        is_public_link = masks[0][:, RADIUS] & masks[1][:, RADIUS]
        weights = np.repeat(links.probabilities[rows, None], len(OFFSETS), axis=1)
        tables = []
        for side in 0, 1:
            mask = masks[side][:, np.add(OFFSETS, RADIUS)] & is_public_link[:, None]
            features = _hash_features(windows[side], windows[1 - side][:, RADIUS])[mask]
            tables.append(cls._from_features(features, weights[mask]))
        return tables[0], tables[1]

    @classmethod
    def _from_features(cls, features: NDArray[np.uint32], weights: FloatArray) -> Self:
        # Sorting a packed array is several times as fast as `np.unique` with an inverse.
        packed = np.sort(features.astype(np.int64) << 8 | (weights * 255).astype(np.int64))
        starts = np.flatnonzero(np.diff(packed >> 8, prepend=-1))
        stops = np.append(starts[1:], len(packed))[: len(starts)]
        totals = np.append(0, np.cumsum(packed & 255)) / 255
        mask = stops - starts >= _MIN_FEATURE_COUNT
        counts = (totals[stops] - totals[starts])[mask].clip(max=np.finfo(np.float16).max)
        return cls((packed[starts[mask]] >> 8).astype(np.uint32), counts.astype(np.float16))

    def get_counts(self, windows: Hashes, translations: Hashes) -> FloatArray:
        """Return (rows, offsets): how often each context had its word linked to its translation.

        `windows` is (rows, 2 * RADIUS + 1), centred on the word. `translations` is (rows,).
        """
        features = _hash_features(windows, translations)
        if not len(self.keys):
            return np.zeros(features.shape, np.float32)
        indices = np.searchsorted(self.keys, features).clip(max=len(self.keys) - 1)
        return np.where(self.keys[indices] == features, self.counts[indices], 0).astype(np.float32)


def hash_words(words: Iterable[str]) -> Hashes:
    """Return (words,): a hash of each of `words`, ignoring case. Saved models depend on it."""
    return np.array([zlib.crc32(word.lower().encode()) for word in words], np.uint64)


def _hash_features(windows: Hashes, translations: Hashes) -> NDArray[np.uint32]:
    """Return (rows, offsets): the key of each feature."""
    columns = np.add(OFFSETS, RADIUS)
    pairs = _mix_bits(_mix_bits(windows[:, RADIUS]) + translations)
    keys = _mix_bits(pairs[:, None] + columns.astype(np.uint64)) + windows[:, columns]
    return (_mix_bits(keys) >> np.uint64(32)).astype(np.uint32)


def _mix_bits(values: Hashes) -> Hashes:
    product = values * _MULTIPLIER
    return product ^ (product >> np.uint64(29))
