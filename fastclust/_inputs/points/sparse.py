"""Reads SciPy's sparse matrices as points, without changing them or making them dense."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fastclust._base.blocks import as_vector, row_blocks
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Indices, Reals
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points.floats import (
    LARGEST_VALUE,
    bad_value,
    check_spread,
    float_type,
    to_floats,
)
from fastclust._inputs.shapes import compressed_rows
from fastclust._native.encode import gather_rows, order_columns


@record
class SparsePoints(Record):
    """Finite rows, as `fc_sparse` in csrc/base/sparse.h. The arrays may view the caller's."""

    indptr: Counts
    indices: Indices  # strictly rising within a row
    data: Reals
    n_columns: int

    @classmethod
    def of_dense(cls, values: Reals) -> SparsePoints:
        blocks = list(row_blocks(*values.shape))
        counts = [np.count_nonzero(values[rows], axis=1) for rows in blocks]
        indptr = np.concatenate([[0], *counts]).astype(np.int64).cumsum()
        indices, data = (
            np.empty(indptr[-1], np.int32),
            np.empty(indptr[-1], float_type(values.dtype)),
        )
        for rows in blocks:
            span, stored = slice(indptr[rows.start], indptr[rows.stop]), np.nonzero(values[rows])
            indices[span], data[span] = stored[1], values[rows][stored]
        return cls(indptr=indptr, indices=indices, data=data, n_columns=values.shape[1])

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_columns

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def row_of_each(self) -> Counts:
        """By stored value."""
        return np.repeat(np.arange(len(self)), np.diff(self.indptr))

    def take(self, rows: Any) -> SparsePoints:
        """A copy of these rows."""
        starts, words = np.ascontiguousarray(self.indptr[:-1][rows]), self.dtype.itemsize // 4
        indptr = np.append(0, np.cumsum(self.indptr[1:][rows] - starts, dtype=np.int64))
        indices = gather_rows(self.indices, starts, indptr)
        data = gather_rows(self.data.view(np.int32), starts * words, indptr * words)
        return replace(self, indptr=indptr, indices=indices, data=data.view(self.dtype))

    def to_dense(self) -> Reals:
        """Only for a few rows or columns."""
        values = np.zeros(self.shape, self.dtype)
        values[self.row_of_each, self.indices] = self.data
        return values

    def to_scipy(self) -> Any:
        """A copy."""
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), self.shape, copy=True)

    def _validate(self) -> None:
        ItemRows(indptr=self.indptr, indices=self.indices, n_items=self.n_columns)._validate()
        floats, shape = (np.float32, np.float64), self.indices.shape
        expect_array(self.data, "sparse values", floats, shape, -LARGEST_VALUE, LARGEST_VALUE)
        expect(self.n_columns, "column count")


Values: TypeAlias = Reals | SparsePoints


def are_sparse(X: Any) -> bool:
    return isinstance(X, SparsePoints) or is_sparse(X)


def read_sparse_points(
    X: Any, name: str, n_fitted: int | None = None, *, n_threads: int | None = 1
) -> SparsePoints:
    """Rows to fit on, or new rows for a model of `n_fitted` columns."""
    points = X if isinstance(X, SparsePoints) else _read(X, name, n_fitted is None, n_threads)
    if n_fitted not in (None, points.n_columns):
        raise ValueError(f"{name} has {points.n_columns} columns, but the model has {n_fitted}")
    return points


def _read(X: Any, name: str, to_fit: bool, n_threads: int | None) -> SparsePoints:
    points = _in_order(compressed_rows(X, name), name, n_threads)
    largest = float(max(-points.data.min(initial=0), points.data.max(initial=0)))
    if not largest <= LARGEST_VALUE:
        at = int(np.argmin(np.abs(points.data, dtype=np.float64) <= LARGEST_VALUE))
        raise bad_value(points.data[at], name, points.row_of_each[at], points.indices[at], None)
    if to_fit:
        check_spread(largest, name)
    return points


def _as_stored(matrix: Any, name: str) -> SparsePoints:
    count = int(matrix.indptr[-1])
    return SparsePoints(
        indptr=matrix.indptr.astype(np.int64),
        indices=as_vector(matrix.indices[:count], np.int32).view(),
        data=_floats(matrix, count, name),
        n_columns=int(matrix.shape[1]),
    )


def _in_order(matrix: Any, name: str, n_threads: int | None) -> SparsePoints:
    """With rising columns. SciPy's own flag for that may be out of date."""
    points = _as_stored(matrix, name)
    falls = np.zeros(len(points.indices) + 1, bool)
    np.less_equal(points.indices[1:], points.indices[:-1], out=falls[1:-1])
    falls[points.indptr] = False
    if not falls.any():
        return points
    if points.n_columns <= len(points.indices):  # this needs room for every column
        with start_run(n_threads) as run:
            if ordered := order_columns(run, points):
                return replace(points, indices=ordered[0], data=ordered[1])
    matrix = matrix.copy()
    matrix.sum_duplicates()
    return _as_stored(matrix, name)


def _floats(matrix: Any, count: int, name: str) -> Reals:
    try:
        return to_floats(matrix.data[:count, None], name, None)[:, 0] if count else np.zeros(0)
    except ValueError:
        if matrix.dtype.kind == "c":
            raise
        raise ValueError(f"{name} has integers that float64 can't hold: rescale them") from None
