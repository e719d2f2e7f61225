"""Reads a matrix of similarities, for ROCK, as the pairs that reach theta."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust._base.graph import to_csr
from fastclust._base.types import Counts, Flags, Indices
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points.floats import to_floats
from fastclust._inputs.points.precomputed import SparseRows, check_width, read_pairs
from fastclust._inputs.points.symmetry import both_ways, check_symmetric, survey
from fastclust._inputs.shapes import compressed_rows
from fastclust._spaces.space import KeptRows, Space

_CELLS_PER_CHUNK = 1 << 20


def read_similarity(matrix: Any, theta: float, name: str, fitted: KeptRows | None = None) -> Space:
    """A sparse space that holds those pairs at distance 0. `fitted` makes them new rows."""
    if is_sparse(matrix):
        values, columns = compressed_rows(matrix, name).copy(), None
        check_width(matrix.shape, None if fitted is None else fitted.n_columns, name)
        if values.nnz:
            values.data = to_floats(values.data[:, None], name, None)[:, 0]
        values = values.astype(np.float64, copy=False)
        values.sum_duplicates()
        _check_finite(values.data, name)
        if fitted is None:
            starts, others, data = both_ways(values, name)
            values = to_csr(data, others, starts, values.shape[1])
    else:
        values, columns = read_pairs(matrix, name, fitted)
        _check_finite(found := survey(values, 1, mirrored=fitted is None), name)
        check_symmetric(values, name, found)
    n_rows, width = values.shape
    # At theta 0 the pairs that a sparse matrix leaves out are neighbours too.
    if is_sparse(values) and theta > 0:
        near = values >= theta
        indptr, indices = near.indptr.astype(np.int64), near.indices.astype(np.int32)
    else:
        indptr, indices = _all_pairs(values, theta, fitted is None and not is_sparse(values))
    graph = SparseRows(indptr, indices, np.zeros(len(indices)))
    return Space(
        metric="precomputed",
        n_rows=n_rows,
        n_columns=width,
        columns=columns,
        layout="sparse",
        graph=graph,
    )


def _check_finite(values: Any, name: str) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} has NaN or infinity among its similarities")


def _all_pairs(values: Any, theta: float, square: bool) -> tuple[Counts, Indices]:
    counts, others = [np.zeros(1, np.int64)], []
    for near in _near_rows(values, theta, square):
        counts.append(np.count_nonzero(near, axis=1))
        others.append(np.broadcast_to(np.arange(near.shape[1], dtype=np.int32), near.shape)[near])
    return np.cumsum(np.concatenate(counts)), np.concatenate(others)


def _near_rows(values: Any, theta: float, square: bool) -> Iterator[Flags]:
    """Blocks of rows. In a square matrix the upper triangle decides for both."""

    n_rows, width = values.shape
    step = _CELLS_PER_CHUNK // width + 1
    for top in range(0, n_rows, step):
        block = values[top : top + step]
        block = np.asarray(block.toarray() if is_sparse(block) else block, np.float64)
        if square:
            mirror = values.T[top : top + step]
            block = np.where(np.tri(len(block), width, top, dtype=bool), mirror, block)
        yield block >= theta
