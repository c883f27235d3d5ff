"""Polynomial hashes of token sequences, and their lookup in whole arrays."""

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray

type HashArray = NDArray[np.uint64]

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""hash(tokens + [t]) = (hash(tokens) + t + 1) * MULTIPLIER modulo 2 ** 64, and hash([]) = 0."""
_BUCKETS_PER_KEY = 4


def extend_hashes(hashes: HashArray, ids: IntArray) -> HashArray:
    """Return the hashes of the sequences of `hashes`, each followed by its entry in `ids`."""
    extended: HashArray = (hashes + (ids + 1).astype(np.uint64)) * MULTIPLIER
    return extended


def hash_spans(ids: IntArray, starts: IntArray, lengths: IntArray) -> HashArray:
    """Return the hash of each span of `ids`. `starts` and `lengths` have the result's shape."""
    hashes = np.zeros(starts.shape, np.uint64)
    for offset in range(int(lengths.max(initial=0))):
        extended = extend_hashes(hashes, ids.take(starts + offset, mode="clip"))
        hashes = np.where(offset < lengths, extended, hashes)
    return hashes


class HashIndex:
    """Finds hashes among sorted, distinct `keys`, several times faster than a binary search."""

    def __init__(self, keys: HashArray) -> None:
        bit_count = (_BUCKETS_PER_KEY * len(keys) + 1).bit_length()
        self._shift = np.uint64(64 - bit_count)
        counts = np.bincount((keys >> self._shift).astype(np.int64), minlength=1 << bit_count)
        self._bucket_starts = (np.cumsum(counts) - counts).astype(np.int32)
        self._keys = np.append(keys, np.uint64(2**64 - 1))

    def find_indices(self, hashes: HashArray) -> IntArray:
        """Return the index in the keys of each of `hashes`, or -1, in the shape of `hashes`."""
        queries = hashes.ravel()
        indices = self._bucket_starts[(queries >> self._shift).view(np.int64)]
        keys = self._keys[indices]
        pending = np.flatnonzero(keys < queries)
        while len(pending):
            indices[pending] += 1
            keys[pending] = self._keys[indices[pending]]
            pending = pending[keys[pending] < queries[pending]]
        return np.where(keys == queries, indices, -1).reshape(hashes.shape)
