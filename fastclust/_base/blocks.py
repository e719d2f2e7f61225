"""NumPy work on long arrays, in steps short enough for Ctrl-C to land between them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CELLS_PER_BLOCK = 1 << 19


def row_blocks(n_rows: int, n_columns: int = 1) -> Iterator[slice]:
    """Slices that cover the rows in order."""
    step = _CELLS_PER_BLOCK // max(n_columns, 1) + 1
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def copy_as(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`array.astype(dtype, "C")`, for a vector or a matrix."""
    converted = np.empty(array.shape, dtype)
    for rows in row_blocks(*array.shape):
        converted[rows] = array[rows]
    return converted


def as_contiguous(matrix: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Aligned rows of this type, one after another. The matrix itself if it is that already."""
    if matrix.dtype == dtype and matrix.flags.c_contiguous and matrix.flags.aligned:
        return matrix
    return copy_as(matrix, dtype)


def as_vector(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The same for one dimension. `np.ascontiguousarray` would leave it misaligned."""
    vector = np.ascontiguousarray(values, dtype)
    return vector if vector.flags.aligned else vector.copy()


def take_rows(matrix: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """A copy of `matrix[rows]`. A vector will do."""
    taken = np.empty((len(rows), *matrix.shape[1:]), matrix.dtype)
    for block in row_blocks(*taken.shape):
        taken[block] = matrix.take(rows[block], axis=0)
    return taken


def tally(codes: NDArray[Any], n_codes: int, weights: NDArray[Any] | None = None) -> NDArray[Any]:
    """How often each code below `n_codes` comes, or what it weighs. -1 counts for nothing."""
    counts = np.zeros(n_codes + 1, np.int64 if weights is None else np.float64)
    step = max(_CELLS_PER_BLOCK, n_codes)
    for rows in (slice(start, start + step) for start in range(0, len(codes), step)):
        own = None if weights is None else weights[rows]
        counts += np.bincount(codes[rows] + 1, own, len(counts))
    return counts[1:]


def renumber(labels: NDArray[Any]) -> NDArray[np.int32]:
    """Labels from 0 up, in the same order, without the numbers that aren't used."""
    numbers: NDArray[np.int32] = (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]
    return numbers
