"""Scores partitions on the graph of each distinct row's nearest neighbours."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._native.mixture import log
from fastclust._native.run import Run
from fastclust._neighbors.nearest import find_nearest
from fastclust._spaces.space import Space

NEIGHBORS = 15
_TOUCHING = 10  # neighbours, through which two clusters meet
_FEWEST_SMOOTHED, _MOST_SMOOTHED = 7, 60
_PEAK = 0.75  # the quantile of a cluster's densities


class Judge:
    """Labels are given for all rows of the space. Copies are one node, with their total weight."""

    def __init__(self, run: Run, space: Space, weights: Floats | None) -> None:
        assert space.values is not None
        _, self.nodes, places = np.unique(
            space.values + 0.0, axis=0, return_index=True, return_inverse=True
        )
        self.masses = np.bincount(places.ravel(), weights).astype(float)
        self._width, n_nodes = space.n_columns, len(self.nodes)
        self._smoothed = min(max(int(0.7 * math.sqrt(n_nodes)), _FEWEST_SMOOTHED), _MOST_SMOOTHED)
        count = min(max(self._smoothed, NEIGHBORS) + 1, n_nodes)
        lists, distances, _ = find_nearest(run, space.take(self.nodes), count)
        self._lists, self._distances = lists[:, 1:], distances[:, 1:]

    def __len__(self) -> int:
        return len(self.nodes)

    def reach(self) -> float:
        """How far the median row must go for its neighbours, if copies count."""
        masses = self.masses / min(self.masses.min(), 1)
        held = masses[:, None] + masses[self._lists[:, : NEIGHBORS - 1]].cumsum(axis=1)
        ranks = (held <= NEIGHBORS).sum(axis=1)
        return float(np.median(self._distances[np.arange(len(self)), ranks]))

    def leak(self, labels: Indices) -> float:
        """The share of a cluster's neighbours that lie outside it, on average: the normalised cut.

        Weights that fell with distance would let far outliers pass for a sealed cluster.
        """
        own = np.unique(labels[self.nodes], return_inverse=True)[1]
        if not own.any():
            return 0.0
        outside = (own[self._lists[:, :NEIGHBORS]] != own[:, None]).mean(axis=1)
        return float(
            (np.bincount(own, outside * self.masses) / np.bincount(own, self.masses)).mean()
        )

    def valleys(self, run: Run, labels: Indices) -> Floats:
        """For each two clusters, how far the density falls from the lesser to where they meet.

        It is in standard errors, and infinite for clusters that don't touch.
        """
        own, heights = np.unique(labels[self.nodes], return_inverse=True)[1], self._heights(run)
        k, others = own.max() + 1, self._lists[:, :_TOUCHING]
        rows, ranks = np.nonzero(own[others] != own[:, None])
        across, passes = others[rows, ranks], np.full((k, k), -np.inf)
        np.maximum.at(passes, (own[rows], own[across]), np.minimum(heights[rows], heights[across]))
        peaks = np.array([np.quantile(heights[own == cluster], _PEAK) for cluster in range(k)])
        depths: Floats = np.minimum(peaks[:, None], peaks) - np.maximum(passes, passes.T)
        return depths

    def _heights(self, run: Run) -> Floats:
        """The log of each node's density, in as many dimensions as the rows are seen to fill."""
        m = self._smoothed
        lengths = np.maximum(self._distances / self._distances.max(), 1e-100)
        logs = log(run, lengths[:, :NEIGHBORS].copy())
        growth = (logs[:, -1:] - logs[:, :-1]).mean()
        dimensions = max(1 / max(growth, 1 / self._width), 1)
        radii = log(run, np.square(lengths[:, :m]).mean(axis=1)) / 2
        masses = log(run, self.masses[self._lists[:, :m]].mean(axis=1))
        heights: Floats = (masses - dimensions * radii) * math.sqrt(m)
        return heights


def count_apart(valleys: Floats, depth: float) -> int:
    """The clusters that are left, once all that no valley this deep divides are joined."""
    joined, groups = valleys < depth, np.arange(len(valleys))
    np.fill_diagonal(joined, True)
    while ((lowest := np.where(joined, groups, len(groups)).min(axis=1)) != groups).any():
        groups = lowest
    return len(np.unique(groups))
