"""Reads a matrix of similarities, for ROCK, as the pairs that reach theta."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust._base.types import Counts, Flags, Floats, Indices
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import Points, read_points
from fastclust._inputs.points.precomputed import SparseRows
from fastclust._inputs.points.symmetry import check_symmetric
from fastclust._inputs.shapes import check_shape
from fastclust._spaces.space import KeptRows, Space

_CELLS_PER_CHUNK = 1 << 20


def read_similarity(matrix: Any, theta: float, name: str, fitted: KeptRows | None = None) -> Space:
    """A sparse space that holds those pairs at distance 0. `fitted` makes them new rows."""
    if is_sparse(matrix):
        check_shape(matrix.shape[0], matrix.shape[-1], name)
        values, columns = matrix.tocsr().astype(np.float64), None
        if not np.isfinite(values.data).all():
            raise ValueError(f"{name} has NaN or infinity among its similarities")
    else:
        points = _in_fitted_order(matrix, name, fitted)
        values, columns = points.values, points.columns
    n_rows, width = values.shape
    if width != (fitted.n_columns if fitted is not None else n_rows):
        wanted = "a square matrix" if fitted is None else f"{fitted.n_columns:,} columns wide"
        raise ValueError(
            f"with metric='similarity', {name} must be {wanted}, with a column for each fitted "
            f"row, not {n_rows:,} by {width:,}"
        )
    if fitted is None:
        check_symmetric(values, name)
    # At theta 0 the pairs that a sparse matrix leaves out are neighbours too.
    find = _stored_pairs if is_sparse(values) and theta > 0 else _all_pairs
    indptr, indices = find(values, theta, square=fitted is None)
    graph = SparseRows(indptr, indices, np.zeros(len(indices)))
    return Space(
        metric="precomputed",
        n_rows=n_rows,
        n_columns=width,
        columns=columns,
        layout="sparse",
        graph=graph,
    )


def _in_fitted_order(matrix: Any, name: str, fitted: KeptRows | None) -> Points:
    points = read_points(matrix, name)
    if fitted is None or not fitted.columns or set(points.columns or ()) != set(fitted.columns):
        return points
    place = {column: at for at, column in enumerate(points.columns or ())}
    return read_points(points.values[:, [place[column] for column in fitted.columns]], name)


def _stored_pairs(values: Any, theta: float, square: bool) -> tuple[Counts, Indices]:
    near = (values >= theta).tocoo()
    if square:
        near.data &= near.row <= near.col
        near = near + near.T
    near = near.tocsr()
    near.eliminate_zeros()
    near.sort_indices()
    return near.indptr.astype(np.int64), near.indices.astype(np.int32)


def _all_pairs(values: Any, theta: float, square: bool) -> tuple[Counts, Indices]:
    counts, others = [np.zeros(1, np.int64)], []
    for near in _near_rows(values, theta, square):
        counts.append(np.count_nonzero(near, axis=1))
        others.append(np.broadcast_to(np.arange(near.shape[1], dtype=np.int32), near.shape)[near])
    return np.cumsum(np.concatenate(counts)), np.concatenate(others)


def _near_rows(values: Any, theta: float, square: bool) -> Iterator[Flags]:
    """Blocks of rows. In a square matrix the upper triangle decides for both."""

    def dense(block: Any) -> Floats:
        return np.asarray(block.toarray() if is_sparse(block) else block, np.float64)

    n_rows, width = values.shape
    mirror = values.T.tocsr() if square and is_sparse(values) else values.T
    step = _CELLS_PER_CHUNK // width + 1
    for top in range(0, n_rows, step):
        block = dense(values[top : top + step])
        if square:
            other = dense(mirror[top : top + step])
            block = np.where(np.tri(len(block), width, top, dtype=bool), other, block)
        yield block >= theta
