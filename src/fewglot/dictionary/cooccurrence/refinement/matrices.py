"""Operations on sparse matrices that SciPy lacks."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fewglot.data.arrays import FloatArray, IntArray


def build_matrix(
    values: ArrayLike, rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a float32 matrix of `shape` with the summed `values` at `rows` and `columns`."""
    data = np.broadcast_to(np.asarray(values, np.float32), len(rows))
    return sparse.csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape)


def get_row_indices(matrix: sparse.csr_array) -> IntArray:
    """Return the row index of each stored cell of `matrix`."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def replace_values(matrix: sparse.csr_array, values: ArrayLike) -> sparse.csr_array:
    """Return `matrix` with `values` in its stored cells. Zeros are removed."""
    data = np.array(values, np.float32)
    result = sparse.csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    result.eliminate_zeros()
    return result


def scale_rows(matrix: sparse.csr_array, scales: FloatArray) -> sparse.csr_array:
    """Return `matrix` with each row multiplied by its entry in `scales`."""
    return replace_values(matrix, matrix.data * scales[get_row_indices(matrix)])


def prune_values(matrix: sparse.csr_array, min_value: float) -> sparse.csr_array:
    """Return `matrix` without the cells below `min_value`."""
    return replace_values(matrix, matrix.data * (matrix.data >= min_value))
