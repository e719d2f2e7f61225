"""A user's own graph: a matrix of weights, dense or sparse."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.graph import Graph
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.points import SparsePoints, Values, are_sparse, read_sparse_points
from fastclust._inputs.points.precomputed import check_width, read_pairs
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_CROWDED = 4  # times n_neighbors, and the share of all pairs is one in so many
_SURVEYED = 32  # rows

Pairs = tuple[Counts, Counts | Indices, Reals]  # rising rows, their columns, and positive weights


def read_similarities(X: Any, name: str, n_fitted: int | None = None) -> Values:
    """A square matrix of weights, or with `n_fitted` those from new rows."""
    X = X.to_scipy() if isinstance(X, Graph) else X
    if are_sparse(X):
        matrix = read_sparse_points(X, name)
        check_width(matrix.shape, n_fitted, name)
        return matrix
    if n_fitted is None:
        return read_pairs(X, name)[0]
    fitted = Space(metric="precomputed", n_rows=0, n_columns=n_fitted)
    return read_pairs(np.atleast_2d(X) if np.ndim(X) == 1 else X, name, fitted)[0]


def is_graded(matrix: Values, n_neighbors: int) -> bool:
    """Whether it is full of unequal weights, such as cosines, whose weak ties drown the strong."""
    n_rows = len(matrix)
    surveyed = slice(0, n_rows, 1 + n_rows // _SURVEYED)
    if isinstance(matrix, SparsePoints):
        per_row = len(matrix.data) / max(n_rows, 1)
    else:
        per_row = float(np.count_nonzero(matrix[surveyed], axis=1).mean())
    if per_row < max(n_rows / _CROWDED, _CROWDED * n_neighbors):
        return False
    firsts = np.sort(_dense(matrix, surveyed), axis=1)
    last, beyond = firsts[:, -n_neighbors - 1], firsts[:, -n_neighbors - 2]
    return bool((last > np.maximum(beyond, 0)).mean() >= 0.5)


def as_sparse(run: Run, matrix: Values, name: str) -> SparsePoints:
    """All of its weights, checked."""
    if not isinstance(matrix, SparsePoints):
        run.require(12 * int(np.count_nonzero(matrix)))
        matrix = SparsePoints.of_dense(matrix)
    for span in row_blocks(len(matrix.data)):
        weights = matrix.data[span]
        for at in span.start + np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
            row = matrix.indptr.searchsorted(at, "right") - 1
            _refuse(name, row, matrix.indices[at], matrix.data[at])
    return matrix


def strongest_pairs(run: Run, matrix: Values, count: int, name: str, *, is_own: bool) -> Pairs:
    """So many for each row at most, the strongest first. If `is_own`, the transpose is added."""
    if is_own and isinstance(matrix, SparsePoints):
        run.require(len(matrix) ** 2 * matrix.dtype.itemsize + 8 * len(matrix.data))
        matrix = matrix.to_dense()  # a quarter or more is filled

    def of_block(rows: slice) -> Pairs:
        block = _dense(matrix, rows)
        for row, column in np.argwhere(~np.isfinite(block))[:1]:
            _refuse(name, rows.start + row, column, block[row, column])
        if is_own:
            block = block / 2 + np.nan_to_num(np.asarray(matrix)[:, rows].T.astype(float)) / 2
            np.fill_diagonal(block[:, rows], 0)
        least = np.partition(block, -count, axis=1)[:, -count, None]
        own, columns, weights = _stored(np.where(block >= least, block.clip(0), 0), rows.start)
        order = np.lexsort((-weights, own))
        order = order[_ranks_within(own) < count]
        return own[order], columns[order], weights[order]

    return _joined(map(of_block, row_blocks(*matrix.shape)))


def as_lists(pairs: Pairs, n_rows: int, count: int) -> Indices:
    lists = np.full((n_rows, count), -1, np.int32)
    lists[pairs[0], _ranks_within(pairs[0])] = pairs[1]
    return lists


def _ranks_within(rows: Counts) -> Counts:
    return np.arange(len(rows)) - rows.searchsorted(rows)


def _dense(matrix: Values, rows: slice) -> Floats:
    part = matrix.take(rows).to_dense() if isinstance(matrix, SparsePoints) else matrix[rows]
    return part.astype(float)


def _stored(block: Any, first_row: int) -> Pairs:
    rows, columns = np.nonzero(block)
    return rows + first_row, columns, block[rows, columns]


def _refuse(name: str, row: Any, column: Any, weight: Any) -> NoReturn:
    raise ValueError(
        f"{name} has {weight:g} in row {row}, column {column}, and a similarity must be finite and "
        "at least 0: use 0 for none"
    )


def _joined(parts: Iterator[Pairs]) -> Pairs:
    empty = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    rows, columns, weights = map(np.concatenate, zip(empty, *parts, strict=True))
    return rows, columns, weights
