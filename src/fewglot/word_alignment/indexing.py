"""Indexing of integer keys, such as the pairs of words that occur together."""

import numpy as np

from fewglot.data.arrays import FloatArray, IntArray


def factorize_keys(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return the sorted distinct values of the non-negative `keys`, and each key's index."""
    index_bits = len(keys).bit_length()
    if not len(keys) or int(keys.max()).bit_length() + index_bits > 63:
        return np.unique(keys, return_inverse=True)
    if (keys[1:] > keys[:-1]).all():
        return keys, np.arange(len(keys), dtype=np.int32)
    # Sorting keys packed with their indices is several times faster than `argsort`.
    packed = np.left_shift(keys, index_bits, dtype=np.int64)
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    order = np.bitwise_and(packed, (1 << index_bits) - 1, dtype=np.uint32, casting="unsafe")
    packed >>= index_bits
    starts = np.flatnonzero(np.concatenate(([True], packed[1:] != packed[:-1])))
    packed = packed[starts]
    inverse = np.empty(len(keys), np.int32)
    inverse[order] = np.arange(len(starts), dtype=np.int32).repeat(
        np.diff(starts, append=len(keys))
    )
    return packed, inverse


def combine_ids(rows: IntArray, columns: IntArray, column_count: int) -> IntArray:
    """Return the row-major int64 keys of the elements at `rows` and `columns` of a matrix."""
    keys: IntArray = rows.astype(np.int64) * column_count + columns
    return keys


def gather_values(keys: IntArray, values: FloatArray, queries: IntArray) -> FloatArray:
    """Return the value of each of `queries`, or 0. `keys` and `queries` are sorted and distinct."""
    result = np.zeros(len(queries), np.float32)
    if len(keys) < len(queries):
        indices = np.minimum(np.searchsorted(queries, keys), len(queries) - 1)
        is_found = queries[indices] == keys
        result[indices[is_found]] = values[is_found]
    elif len(queries):
        indices = np.minimum(np.searchsorted(keys, queries), len(keys) - 1)
        np.copyto(result, values[indices], where=keys[indices] == queries)
    return result


def find_group_maxima(group_ids: IntArray, scores: FloatArray) -> IntArray:
    """Return the index of the first maximum of `scores` in each group, ordered by group id."""
    maxima = np.full(int(group_ids.max(initial=0)) + 1, -np.inf, scores.dtype)
    np.maximum.at(maxima, group_ids, scores)
    indices = np.flatnonzero(scores == maxima[group_ids])
    return indices[np.unique(group_ids[indices], return_index=True)[1]]
