"""Reads the rows that means are taken of: dense or sparse, and under cosine as unit vectors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._inputs.points import (
    are_sparse,
    read_new_points,
    read_points,
    read_sparse_points,
)
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space, point_space, refuse_all_blank


def read_rows(X: Any, metric: Metric = "euclidean") -> Space:
    """Under Manhattan, which takes medians, rows must be dense."""
    is_sparse = are_sparse(X) and metric != "manhattan"
    points = read_sparse_points(X, "X") if is_sparse else read_points(X, packed=True)
    return _as_unit_vectors(refuse_all_blank(point_space(points, metric), "X"))


def read_new_rows(
    new: Any,
    n_columns: int,
    columns: tuple[str, ...] | None,
    metric: Metric = "euclidean",
    name: str = "new",
) -> Space:
    if are_sparse(new) and metric != "manhattan":
        return _as_unit_vectors(point_space(read_sparse_points(new, name, n_columns), metric))
    points = read_new_points(new, n_columns, columns, name, packed=True)
    return _as_unit_vectors(point_space(points, metric))


def _as_unit_vectors(space: Space) -> Space:
    """A copy of the values, as precise as they were, and at least float32."""
    if space.lengths is None:
        return space
    dtype: Any = np.float64 if space.points.dtype == np.float64 else np.float32
    if (rows := space.sparse) is not None:
        data, counts = np.empty(len(rows.data), dtype), np.diff(rows.indptr)
        for block in row_blocks(len(rows), len(data) // max(len(rows), 1)):
            span = slice(rows.indptr[block.start], rows.indptr[block.stop])
            data[span] = rows.data[span] / space.lengths[block].repeat(counts[block])
        return replace(space, sparse=replace(rows, data=data), lengths=None)
    assert space.values is not None
    values = np.empty(space.values.shape, dtype)
    for block in row_blocks(len(space), space.n_columns):
        values[block] = space.values[block].astype(np.float64) / space.lengths[block, None]
    return replace(space, values=values, lengths=None)
