"""The graph that communities are found in: from lists of neighbours, or from a user's weights."""

from __future__ import annotations

import numpy as np

from fastclust._base.blocks import as_contiguous, renumber, row_blocks
from fastclust._base.kept import keep
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.points import SparsePoints
from fastclust._native import communities as native
from fastclust._native.rock import components
from fastclust._native.run import Run

_FLAT = 0.75  # the share of neighbours that list each other in about three dimensions
_UNKNOWN = _FLAT - 2.0**-40  # no lists give it. The pace is the usual one, and chance has much room
_SLOWEST_PACE = 16
LEAST_NODES = 12  # of a cluster that the graph alone shows: chance makes smaller clumps
_MUCH = 0.25  # of the nodes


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
        return keep(self, "_components", components, run, (self.indptr, self.others)).copy()

    def parts(self, run: Run) -> Indices:
        """The components. Tiny ones join the largest, unless they hold many of the nodes."""
        labels = self.components(run)
        sizes = np.bincount(labels)
        is_tiny = sizes < LEAST_NODES
        if sizes[is_tiny].sum() >= _MUCH * len(self):
            return labels
        return renumber(np.where(is_tiny, sizes.argmax(), np.arange(len(sizes))))[labels]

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
        expect_array(self.degrees, "degrees", np.float64, (None,), native.LEAST_WEIGHT / 2, 2.0**40)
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
        lone = np.flatnonzero(~is_node)[: max(least - int(is_node.sum()), 0)]
        lists = lists.copy()
        lists[lone, 0], is_node[lone] = lone, True
    nodes = np.where(is_node, np.cumsum(is_node, dtype=np.int32) - 1, np.int32(-1))
    if not is_node.all():
        lists = np.append(nodes, np.int32(-1))[lists[is_node]]
    indptr, others, weights, degrees = native.tie_by_rank(run, as_contiguous(lists, np.int32))
    n_listed = sum(int(np.count_nonzero(lists[rows] >= 0)) for rows in row_blocks(*lists.shape))
    mutual = 2 - len(others) / n_listed
    ties = Ties(indptr=indptr, others=others, weights=weights, degrees=degrees, mutual=mutual)
    return ties, nodes


def tie_by_weight(run: Run, matrix: SparsePoints, least: int) -> tuple[Ties, Indices]:
    """As `tie_by_rank`, for the matrix plus its transpose, without the diagonal."""
    (indptr, others, weights, degrees), nodes = native.tie_by_weight(run, matrix, least)
    ties = Ties(indptr=indptr, others=others, weights=weights, degrees=degrees, mutual=_UNKNOWN)
    return ties, nodes
