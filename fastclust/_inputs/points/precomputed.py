"""Reads matrices of distances: square, condensed or sparse, and from new rows to fitted ones.

With `partial`, the caller needs only the near pairs, and so a far one may be infinite or absent.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.graph import Graph, Neighbors
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.libraries import in_memory, is_a, is_frame, is_masked
from fastclust._inputs.points.floats import LARGEST_VALUE, name_cell, to_floats
from fastclust._inputs.points.rows import Points, read_matrix
from fastclust._inputs.points.symmetry import (
    Rounding,
    Survey,
    arrays_of,
    both_ways,
    check_symmetric,
    survey,
)
from fastclust._inputs.shapes import check_own_lists, compressed_rows


@dataclass(frozen=True, eq=False)
class SparseRows:
    """The stored distances of each row, by rising column."""

    indptr: Counts
    indices: Indices
    data: Floats


def read_pairs(X: Any, name: str, fitted: Any = None) -> tuple[Reals, tuple[str, ...] | None]:
    """A matrix with a column for each row: its own, or those of the `fitted` record.

    Columns go by name where they have the names of those rows, and else by position.
    """
    X = in_memory(X, name)
    if fitted is not None:
        width, names = fitted.n_columns, fitted.columns
    else:
        width = len(X) if is_frame(X) else None
        names = tuple(map(str, X.index)) if is_a(X, "pandas.DataFrame") else None
    if isinstance(X, Points):
        values, columns = X.values, X.columns
    else:
        values, columns = read_matrix(X, name, width, names if is_a(X, "pandas.Series") else None)
    if columns and names and names != columns and sorted(names) == sorted(columns):
        place = {column: at for at, column in enumerate(columns)}
        values, columns = values.take([place[column] for column in names], axis=1), names
    check_width(values.shape, None if fitted is None else width, name)
    return values, columns


def read_dense(
    X: Any, name: str, partial: bool, n_threads: int | None
) -> tuple[Reals, str, int, tuple[str, ...] | None]:
    """The values as a 2-D array, their layout, the number of rows, and their names."""
    X = in_memory(X, name)
    if _is_flat(X):
        values, n_rows = _read_condensed(X, name)
        _check_values(values, name, partial, "at position {}".format, survey(values, n_threads))
        return values, "condensed", n_rows, None
    matrix, columns = read_pairs(X, name)
    found = survey(matrix, n_threads, mirrored=True)
    check_distances(matrix, columns, name, partial, found)
    _check_diagonal(np.diagonal(matrix), matrix, name)
    check_symmetric(matrix, name, found)
    is_exact = found.gap == 0 and not np.diagonal(matrix).any()
    return matrix, "full" if is_exact else "upper", len(matrix), columns


def _is_flat(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and np.isscalar(X[0])
    return not (isinstance(X, Points) or is_frame(X)) and np.ndim(X) == 1


def _read_condensed(X: Any, name: str) -> tuple[Reals, int]:
    flat = np.asanyarray(X)
    n_rows = (1 + math.isqrt(1 + 8 * len(flat))) // 2
    if n_rows * (n_rows - 1) // 2 != len(flat) or not len(flat):
        raise ValueError(
            f"{name} has {len(flat):,} distances, but a condensed matrix of n rows has n(n-1)/2"
        )
    if is_masked(flat):
        raise ValueError(f"{name} has a masked distance: fill it")
    return to_floats(np.asarray(flat)[:, None], name, None).reshape(1, -1), n_rows


def read_sparse(X: Any, name: str, n_fitted: int | None = None) -> SparseRows:
    """A square matrix, or with `n_fitted` one from new rows. A stored 0 is a distance of 0."""
    if isinstance(X, Neighbors) and n_fitted is None:
        check_own_lists(X, name)
    if isinstance(X, Graph | Neighbors):
        X = X.to_scipy()
    if X.format in ("bsr", "dia"):
        raise ValueError(
            f"the {X.format} format of {name} can't tell a distance of 0 from padding: use CSR"
        )
    matrix = compressed_rows(X, name).copy()
    check_width(X.shape, n_fitted, name)
    matrix.sum_duplicates()
    if X.format in ("coo", "csr", "csc") and matrix.nnz < X.nnz:
        raise ValueError(f"{name} stores some pairs more than once: keep one distance for each")
    data = to_floats(matrix.data[:, None], name, None)[:, 0] if matrix.nnz else np.zeros(0)

    def cell(at: int) -> str:
        row = matrix.indptr.searchsorted(at, "right") - 1
        return f"in {name_cell(row, matrix.indices[at], None)}"

    if matrix.nnz:
        _check_values(data, name, True, cell, survey(data[None], 1))
    matrix.data = np.maximum(data, 0)
    if n_fitted is None:
        _check_diagonal(matrix.diagonal(), data, name)
        return SparseRows(*both_ways(matrix, name))
    return SparseRows(*arrays_of(matrix))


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


def check_distances(
    values: Reals,
    columns: tuple[str, ...] | None,
    name: str,
    partial: bool,
    found: Survey | None = None,
) -> None:
    def cell(at: int) -> str:
        row, column = divmod(at, values.shape[1])
        return f"in {name_cell(row, column, columns)}"

    _check_values(values, name, partial, cell, found or survey(values, 1))


def _check_values(
    values: Reals, name: str, partial: bool, cell: Callable[[int], str], found: Survey
) -> None:
    if math.isnan(found.high):
        where = cell(int(values.argmax()))
        raise ValueError(
            f"{name} has NaN or a missing value {where}: drop the row or fill the cell"
        )
    if found.low < 0 and found.low < -Rounding.of(values).slack:
        where = cell(int(values.argmin()))
        raise ValueError(f"{name} has a negative distance {where}: {values.min():g}")
    if found.high > LARGEST_VALUE and not partial:
        raise ValueError(
            f"{name} has {found.high:g} {cell(int(values.argmax()))}, and this adds up or ranks "
            f"all distances: cap them at a finite one, as numpy.minimum({name}, cap) does"
        )


def _check_diagonal(diagonal: Reals, values: Reals, name: str) -> None:
    row = int(diagonal.argmax())
    if diagonal[row] > 0 and Rounding.of(values).differ(diagonal[row], 0.0):
        raise ValueError(
            f"{name} has {diagonal[row]:g} on its diagonal in row {row}, but a row's distance to "
            "itself is 0: if these are similarities, turn them into distances"
        )
