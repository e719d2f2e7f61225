"""Reads matrices of distances: square, condensed or sparse, and from new rows to fitted ones.

With `partial`, the caller needs only the near pairs, and so a far one may be infinite or absent.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.graph import Graph
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.libraries import in_memory, is_a, is_frame, is_masked
from fastclust._inputs.points.floats import LARGEST_VALUE, name_cell, to_floats
from fastclust._inputs.points.rows import Points, read_matrix
from fastclust._inputs.points.symmetry import Rounding, both_ways, check_symmetric
from fastclust._inputs.shapes import check_2d, check_shape


@dataclass(frozen=True, eq=False)
class SparseRows:
    """The stored distances of each row, by rising column."""

    indptr: Counts
    indices: Indices
    data: Floats


def read_pairs(X: Any, name: str, fitted: Any = None) -> Points:
    """A matrix with a column for each row: its own, or those of the `fitted` record.

    Columns go by name where they have the names of those rows, and else by position.
    """
    X = in_memory(X, name)
    if fitted is not None:
        width, names = fitted.n_columns, fitted.columns
    else:
        width = len(X) if is_frame(X) else None
        names = tuple(map(str, X.index)) if is_a(X, "pandas.DataFrame") else None
    is_record = is_a(X, "pandas.Series") and names
    points = (
        X if isinstance(X, Points) else read_matrix(X, name, width, names if is_record else None)
    )
    if (
        points.columns
        and names
        and sorted(names) == sorted(points.columns)
        and names != points.columns
    ):
        place = {column: at for at, column in enumerate(points.columns)}
        order = [place[column] for column in names]
        points = Points(points.values.take(order, 1), names, points.low[order], points.high[order])
    check_width(points.values.shape, None if fitted is None else width, name)
    return points


def read_dense(X: Any, name: str, partial: bool) -> tuple[Reals, str, int, tuple[str, ...] | None]:
    """The values as a 2-D array, their layout, the number of rows, and their names."""
    X = in_memory(X, name)
    if _is_flat(X):
        return *_read_condensed(X, name, partial), None
    points = read_pairs(X, name)
    check_distances(points, name, partial)
    matrix = points.values
    _check_diagonal(np.diagonal(matrix), matrix, name)
    is_exact = check_symmetric(matrix, name) and not np.diagonal(matrix).any()
    return matrix, "full" if is_exact else "upper", len(matrix), points.columns


def _is_flat(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and np.isscalar(X[0])
    return not (isinstance(X, Points) or is_frame(X)) and np.ndim(X) == 1


def _read_condensed(X: Any, name: str, partial: bool) -> tuple[Reals, str, int]:
    flat = np.asanyarray(X)
    n_rows = (1 + math.isqrt(1 + 8 * len(flat))) // 2
    if n_rows * (n_rows - 1) // 2 != len(flat) or not len(flat):
        raise ValueError(
            f"{name} has {len(flat):,} distances, but a condensed matrix of n rows has n(n-1)/2"
        )
    if is_masked(flat):
        raise ValueError(f"{name} has a masked distance: fill it")
    values = to_floats(np.asarray(flat)[:, None], name, None).reshape(1, -1)
    _check_values(values[0], name, partial, "at position {}".format)
    return values, "condensed", n_rows


def read_sparse(X: Any, name: str, n_fitted: int | None = None) -> SparseRows:
    """A square matrix, or with `n_fitted` one from new rows. A stored 0 is a distance of 0."""
    if isinstance(X, Graph):
        X = X.to_scipy()
    check_2d(X.ndim, name)
    if X.format in ("bsr", "dia"):
        raise ValueError(
            f"the {X.format} format of {name} can't tell a distance of 0 from padding: use CSR"
        )
    check_shape(X.shape[0], X.shape[1], name)
    check_width(X.shape, n_fitted, name)
    matrix = X.tocsr(copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    if X.format in ("coo", "csr", "csc") and matrix.nnz < X.nnz:
        raise ValueError(f"{name} stores some pairs more than once: keep one distance for each")
    data = to_floats(matrix.data[:, None], name, None)[:, 0] if matrix.nnz else np.zeros(0)

    def cell(at: int) -> str:
        row = matrix.indptr.searchsorted(at, "right") - 1
        return f"in {name_cell(row, matrix.indices[at], None)}"

    _check_values(data, name, True, cell)
    matrix.data = np.maximum(data, 0)
    if n_fitted is None:
        _check_diagonal(matrix.diagonal(), data, name)
        matrix = both_ways(matrix, name)
    return SparseRows(
        matrix.indptr.astype(np.int64, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float64, copy=False),
    )


def check_width(shape: tuple[int, ...], n_fitted: int | None, name: str) -> None:
    if n_fitted is None and shape[0] != shape[1]:
        raise ValueError(
            f"{name} must be a square matrix, with a value for each pair of rows, not "
            f"{shape[0]:,} by {shape[1]:,}"
        )
    if n_fitted not in (None, shape[1]):
        raise ValueError(
            f"{name} must have a column for each of the {n_fitted:,} fitted rows, but it has "
            f"{shape[1]:,} columns"
        )


def check_distances(points: Points, name: str, partial: bool) -> None:
    def cell(at: int) -> str:
        return f"in {name_cell(*divmod(at, points.n_columns), points.columns)}"

    if not 0 <= points.low.min() <= points.high.max() <= (math.inf if partial else LARGEST_VALUE):
        _check_values(points.values.reshape(-1), name, partial, cell)


def _check_values(values: Reals, name: str, partial: bool, cell: Callable[[int], str]) -> None:
    slack = None
    for rows in row_blocks(len(values)):
        low, high = (rows.start + int(at) for at in (values[rows].argmin(), values[rows].argmax()))
        if math.isnan(values[high]):
            raise ValueError(
                f"{name} has NaN or a missing value {cell(high)}: drop the row or fill the cell"
            )
        if values[low] < 0:
            slack = Rounding.of(values).slack if slack is None else slack
            if values[low] < -slack:
                raise ValueError(f"{name} has a negative distance {cell(low)}: {values[low]:g}")
        if float(values[high]) > LARGEST_VALUE and not partial:
            raise ValueError(
                f"{name} has {values[high]:g} {cell(high)}, and this adds up or ranks all "
                f"distances: cap them at a finite one, as numpy.minimum({name}, cap) does"
            )


def _check_diagonal(diagonal: Reals, values: Reals, name: str) -> None:
    row = int(diagonal.argmax())
    if diagonal[row] > 0 and Rounding.of(values).differ(diagonal[row], 0.0):
        raise ValueError(
            f"{name} has {diagonal[row]:g} on its diagonal in row {row}, but a row's distance to "
            "itself is 0: if these are similarities, turn them into distances"
        )
