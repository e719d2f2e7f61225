"""The graph that communities are found in: from lists of neighbours, or from a user's weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.blocks import as_contiguous, row_blocks
from fastclust._base.graph import Graph
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Flags, Floats, Indices, Reals
from fastclust._inputs.points import SparsePoints, are_sparse, read_sparse_points
from fastclust._inputs.points.precomputed import check_width, read_pairs
from fastclust._native import communities as native
from fastclust._native.rock import components
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_LEAST_WEIGHT = 1e-30  # of the greatest: the core holds weights as float32
_FLAT = 0.75  # the share of neighbours that list each other in about three dimensions
_UNKNOWN = _FLAT - 2.0**-40  # no lists give it. The pace is the usual one, and chance has much room
_CROWDED = 4  # times n_neighbors, and the share of all pairs is one in so many
_SLOWEST_PACE = 16


@record
class Ties(Record):
    """As `fc_ties` in csrc/communities/ranks.h. Its rows are called nodes."""

    indptr: Counts
    others: Indices
    weights: Reals
    degrees: Floats
    mutual: float  # the share of the listed neighbours that list the row too

    def __len__(self) -> int:
        return len(self.degrees)

    @property
    def pace(self) -> int:
        """Multiplies the steps of a walk. In few dimensions, crossing a cluster takes many."""
        return min(1 + len(self) // 128, _SLOWEST_PACE) if self.mutual > _FLAT else 1

    @property
    def is_given(self) -> bool:
        """Whether these are a user's weights, and not made from lists of neighbours."""
        return self.mutual == _UNKNOWN

    def components(self, run: Run) -> Indices:
        return components(run, (self.indptr, self.others))

    @staticmethod
    def shares_and_leaks(between: Floats) -> tuple[Floats, Floats]:
        """Each cluster's share of the weight, and how much of that leaves it, with chance as 1."""
        volumes = between.sum(axis=1)
        shares = volumes / volumes.sum()
        return shares, (1 - between.diagonal() / volumes) / np.maximum(1 - shares, 1e-12)

    def weights_inside(self, labels: Indices) -> Floats:
        """The weight of each node's ties within its own cluster."""
        inside = np.empty(len(self))
        for block in row_blocks(len(self), len(self.others) // len(self)):
            starts = self.indptr[block.start : block.stop + 1]
            span = slice(starts[0], starts[-1])
            same = labels[self.others[span]] == np.repeat(labels[block], np.diff(starts))
            nodes = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            inside[block] = np.bincount(nodes, self.weights[span] * same)
        return inside

    def _validate(self) -> None:
        expect_array(self.degrees, "degrees", np.float64, (None,), _LEAST_WEIGHT / 2, 2.0**40)
        expect_array(self.others, "ties", np.int32, (None,), 0, len(self) - 1)
        expect_array(self.weights, "weights", np.float32, self.others.shape, 0, 2)
        expect_array(self.indptr, "ties", np.int64, (len(self) + 1,))
        expect(type(self.mutual) is float and 0 <= self.mutual <= 1, "ties")
        spans_all = self.indptr[0] == 0 and self.indptr[-1] == len(self.others)
        expect(len(self) and spans_all and (np.diff(self.indptr) > 0).all(), "ties")


def tie_by_rank(run: Run, lists: Indices, least: int) -> tuple[Ties, Indices]:
    """The graph, and each row's node or -1. A row without ties is a node only to reach `least`."""
    is_node = lists[:, 0] >= 0
    if not is_node.all():
        is_node[lists[lists >= 0]] = True
        lone = _lone_rows(is_node, least)
        lists = lists.copy()
        lists[lone, 0], is_node[lone] = lone, True
    nodes = _number(is_node)
    if not is_node.all():
        lists = np.append(nodes, np.int32(-1))[lists[is_node]]
    indptr, others, weights, degrees = native.tie_by_rank(run, as_contiguous(lists, np.int32))
    n_listed = sum(int(np.count_nonzero(lists[rows] >= 0)) for rows in row_blocks(*lists.shape))
    mutual = 2 - len(others) / n_listed
    ties = Ties(indptr=indptr, others=others, weights=weights, degrees=degrees, mutual=mutual)
    return ties, nodes


def read_similarities(X: Any, name: str, n_fitted: int | None = None) -> SparsePoints:
    """A square matrix of weights, or with `n_fitted` those from new rows."""
    X = X.to_scipy() if isinstance(X, Graph) else X
    if not are_sparse(X):
        X = np.atleast_2d(X) if n_fitted and np.ndim(X) == 1 else X
        from_new = (
            None if n_fitted is None else Space(metric="precomputed", n_rows=0, n_columns=n_fitted)
        )
        X = SparsePoints.of_dense(read_pairs(X, name, from_new)[0])
    matrix = read_sparse_points(X, name)
    check_width(matrix.shape, n_fitted, name)
    for at in np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= 0)))[:1]:
        raise ValueError(
            f"{name} has {matrix.data[at]:g} in row {matrix.row_of_each[at]}, column "
            f"{matrix.indices[at]}, and a similarity must be finite and at least 0: use 0 for none"
        )
    return matrix


def as_distances(matrix: SparsePoints, n_neighbors: int) -> Floats | None:
    """For a full and graded matrix, such as of cosines, whose many weak ties drown the strong."""
    n_rows = len(matrix)
    if len(matrix.data) < n_rows * max(n_rows / _CROWDED, _CROWDED * n_neighbors):
        return None
    firsts = np.sort(matrix.take(np.arange(0, n_rows, 1 + n_rows // 32)).to_dense(), axis=1)
    if (firsts[:, -n_neighbors - 1] > firsts[:, -n_neighbors - 2]).mean() < 0.5:
        return None  # equal weights have no order
    weights = matrix.to_dense().astype(float)
    np.fill_diagonal(weights, 0)
    weights /= weights.max()
    weights += weights.T
    distances = np.where(weights > 0, 1 / np.maximum(weights, 1e-100), np.inf)
    np.fill_diagonal(distances, 0)
    return distances


def tie_by_weight(matrix: SparsePoints, least: int) -> tuple[Ties, Indices]:
    """As `tie_by_rank`, for the matrix plus its transpose, without the diagonal."""
    rows = matrix.row_of_each
    real = (rows != matrix.indices) & (matrix.data > 0)
    rows, others, weights = rows[real], matrix.indices[real], matrix.data[real].astype(float)
    weights = np.maximum(weights / weights.max(initial=0), _LEAST_WEIGHT).astype(np.float32)
    is_node = np.zeros(len(matrix), bool)
    is_node[rows] = is_node[others] = True
    lone = _lone_rows(is_node, least)
    is_node[lone] = True
    nodes = _number(is_node)
    starts = nodes[np.concatenate([rows, others, lone])]
    order = np.argsort(starts, kind="stable")
    weights = np.concatenate([weights, weights, np.ones(len(lone), np.float32)])
    ties = Ties(
        indptr=np.append(0, np.bincount(starts).cumsum()),
        others=nodes[np.concatenate([others, rows, lone])[order]],
        weights=weights[order],
        degrees=np.bincount(starts, weights).astype(float),
        mutual=_UNKNOWN,
    )
    return ties, nodes


def _lone_rows(is_node: Flags, least: int) -> Counts:
    return np.flatnonzero(~is_node)[: max(least - int(is_node.sum()), 0)]


def _number(is_node: Flags) -> Indices:
    return np.where(is_node, np.cumsum(is_node, dtype=np.int32) - 1, np.int32(-1))
