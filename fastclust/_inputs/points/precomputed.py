"""Reads matrices of distances: square, condensed or sparse, and from new rows to fitted ones."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.graph import Graph
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.points.floats import LARGEST_VALUE, to_floats
from fastclust._inputs.points.rows import Points, read_points
from fastclust._inputs.points.symmetry import check_symmetric, rounding_slack
from fastclust._inputs.shapes import check_shape

_CELLS_PER_CHUNK = 1 << 22


@dataclass(frozen=True, eq=False)
class SparseRows:
    """The stored distances of each row, by rising column."""

    indptr: Counts
    indices: Indices
    data: Floats


def read_dense(X: Any, name: str) -> tuple[Reals, str, int]:
    """The values as a 2-D array, their layout and the number of rows."""
    if not isinstance(X, Points) and np.ndim(X) == 1:
        return _read_condensed(X, name)
    points = read_points(X, name)
    matrix, n_rows = points.values, len(points)
    _check_square(matrix.shape, name)
    least = points.low.min()
    slack = rounding_slack(matrix)
    check_not_negative(matrix, least, slack, name)
    _check_diagonal(np.diagonal(matrix), slack, name)
    exact = check_symmetric(matrix, name) and not np.diagonal(matrix).any()
    return matrix, "full" if exact else "upper", n_rows


def _read_condensed(X: Any, name: str) -> tuple[Reals, str, int]:
    flat = np.asanyarray(X)
    n_rows = (1 + math.isqrt(1 + 8 * len(flat))) // 2
    if n_rows * (n_rows - 1) // 2 != len(flat) or not len(flat):
        raise ValueError(
            f"{name} has {len(flat):,} distances, but a condensed matrix of n rows has n(n-1)/2"
        )
    if np.ma.is_masked(flat):
        raise ValueError(f"{name} has a masked distance: fill it")
    values = to_floats(np.asarray(flat)[None, :], name, None)
    _check_values(values[0], rounding_slack(values), name)
    return values, "condensed", n_rows


def read_sparse(X: Any, name: str, n_fitted: int | None = None) -> SparseRows:
    """A square matrix, or with `n_fitted` one from new rows. A stored 0 is a distance of 0."""
    if isinstance(X, Graph):
        X = X.to_scipy()
    if X.ndim != 2:
        raise ValueError(f"{name} must be 2-D, not {X.ndim}-D")
    if X.format in ("bsr", "dia"):
        raise ValueError(
            f"the {X.format} format of {name} can't tell a distance of 0 from padding: use CSR"
        )
    check_shape(X.shape[0], X.shape[1], name)
    matrix = X.tocsr(copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    if X.format in ("coo", "csr", "csc") and matrix.nnz < X.nnz:
        raise ValueError(f"{name} stores some pairs more than once: keep one distance for each")
    data = np.zeros(0)
    if matrix.nnz:
        data = to_floats(matrix.data[None, :], name, None)[0].astype(np.float64, copy=False)
    slack = rounding_slack(data)
    _check_values(data, slack, name)
    matrix.data = np.maximum(data, 0)
    if n_fitted is None:
        _check_square(matrix.shape, name)
        _check_diagonal(matrix.diagonal(), slack, name)
        _symmetrize(matrix, name)
    else:
        check_width(matrix.shape[1], n_fitted, name)
    indices = matrix.indices.astype(np.int32, copy=False)
    return SparseRows(matrix.indptr.astype(np.int64, copy=False), indices, matrix.data)


def _symmetrize(matrix: Any, name: str) -> None:
    """Copy the upper triangle over the lower, which must match it up to rounding."""
    mirror = matrix.T.tocsr()
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    if (matrix.indptr != mirror.indptr).any() or (matrix.indices != mirror.indices).any():
        n_rows = np.int64(matrix.shape[0])
        cells = np.setdiff1d(rows * n_rows + matrix.indices, matrix.indices * n_rows + rows)
        i, j = divmod(cells[0], n_rows)
        raise ValueError(
            f"{name} is not symmetric: [{i}, {j}] is stored and [{j}, {i}] is not. "
            "Give each pair in both triangles"
        )
    check_symmetric(matrix, name)
    matrix.data = np.where(rows < matrix.indices, matrix.data, mirror.data)


def check_width(n_columns: int, n_fitted: int, name: str) -> None:
    if n_columns != n_fitted:
        raise ValueError(
            f"with metric='precomputed', {name} must hold the distances to all {n_fitted:,} "
            f"fitted rows, but it has {n_columns:,} columns"
        )


def check_not_negative(matrix: Reals, least: float, slack: float, name: str) -> None:
    if least < -slack:
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        raise ValueError(f"{name} has a negative distance in row {row}, column {column}: {least:g}")


def _check_values(values: Reals, slack: float, name: str) -> None:
    for start in range(0, len(values), _CELLS_PER_CHUNK):
        chunk = values[start : start + _CELLS_PER_CHUNK]
        least, greatest = float(chunk.min()), float(chunk.max())
        if not -slack <= least <= greatest <= LARGEST_VALUE:
            at = int(chunk.argmin() if least < -slack else chunk.argmax())
            what = "NaN" if math.isnan(least) else f"{chunk[at]:g}"
            raise ValueError(
                f"{name} has {what} at position {start + at}, and a distance must be finite, "
                f"not negative and at most {LARGEST_VALUE:g}"
            )


def _check_square(shape: tuple[int, ...], name: str) -> None:
    if shape[0] != shape[1]:
        raise ValueError(
            f"with metric='precomputed', {name} must be a square matrix of distances, "
            f"not {shape[0]:,} by {shape[1]:,}"
        )


def _check_diagonal(diagonal: Reals, slack: float, name: str) -> None:
    row = int(diagonal.argmax())
    if diagonal[row] > slack:
        raise ValueError(
            f"{name} has {diagonal[row]:g} on its diagonal in row {row}, but a row's distance to "
            "itself is 0: if these are similarities, turn them into distances"
        )
