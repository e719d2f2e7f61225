"""Scores partitions on the graph of each distinct row's nearest neighbours."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices
from fastclust._native.mixture import log
from fastclust._native.run import Run
from fastclust._native.space import first_copies
from fastclust._neighbors.nearest import find_nearest
from fastclust._spaces.space import Space

NEIGHBORS = 15
_FEWEST_SMOOTHED, _MOST_SMOOTHED = 7, 40  # neighbours, for a density
_BALLS = {1: 2, 2: math.pi, 3: 4 * math.pi / 3}  # their volumes, by dimension
_PEAK = 0.75  # the quantile of a cluster's densities


class Judge:
    """Labels are given for all rows of the space. Copies are one node, with their total weight."""

    def __init__(self, run: Run, space: Space, weights: Floats | None) -> None:
        masses = np.bincount(first_copies(run, space), weights)
        self._nodes = np.flatnonzero(masses)
        self._masses, self._width = masses[self._nodes].astype(float), space.n_columns
        self._smoothed = min(max(int(0.7 * math.sqrt(len(self))), _FEWEST_SMOOTHED), _MOST_SMOOTHED)
        count = min(max(self._smoothed, NEIGHBORS) + 1, len(self))
        lists, distances, _ = find_nearest(run, space.take(self._nodes), count)
        self._lists, self._distances = lists[:, 1:], distances[:, 1:]
        self._nearest = self._lists[:, :NEIGHBORS].T.astype(np.intp, order="C")  # by rank

    def __len__(self) -> int:
        return len(self._nodes)

    def reach(self) -> float:
        """How far the median row must go for its neighbours, if copies count."""
        masses = self._masses / min(self._masses.min(), 1)
        ranks = (masses + masses[self._nearest[:-1]].cumsum(axis=0) <= NEIGHBORS).sum(axis=0)
        return float(np.median(self._distances[np.arange(len(self)), ranks]))

    def leak(self, labels: Indices, n_neighbors: int = NEIGHBORS) -> float:
        """The share of a cluster's neighbours that lie outside it, on average: the normalised cut.

        Weights that fell with distance would let far outliers pass for a sealed cluster.
        """
        own = self._own(labels)
        if not own.any():
            return 0.0
        outside = (own[self._nearest[:n_neighbors]] != own).mean(axis=0) * self._masses
        return float((np.bincount(own, outside) / np.bincount(own, self._masses)).mean())

    def count_apart(self, labels: Indices, n_neighbors: int, depth: float) -> int:
        """The clusters that are left, once all that no valley of density divides are joined.

        Clusters meet through so many neighbours, and a valley is so many standard errors deep.
        """
        own, heights = self._own(labels), self._heights
        passes, sizes = self._passes(own, n_neighbors), np.bincount(own)
        places = sizes.cumsum() - sizes + (_PEAK * (sizes - 1)).astype(int)
        peaks, groups = heights[np.lexsort((heights, own))[places]], np.arange(len(sizes))
        pairs = np.argwhere(np.triu(passes > -np.inf)).tolist()
        for a, b in sorted(pairs, key=lambda pair: -passes[*pair]):
            lower, higher = sorted((groups[a], groups[b]), key=peaks.__getitem__)
            if peaks[lower] - passes[a, b] < depth:
                groups[groups == lower] = higher
        return len(set(groups.tolist()))

    def is_chain(self, labels: Indices) -> bool:
        """Whether the clusters lie end to end."""
        touch = self._passes(self._own(labels), NEIGHBORS) > -np.inf
        return touch.sum(axis=1).max() <= 2 and self.count_apart(labels, NEIGHBORS, np.inf) == 1

    def log_density(self, unit: float) -> float:
        """The mean, by the balls that hold the neighbours. `unit` is the volume of a unit cube."""
        ball = _BALLS[self._width] * unit * len(self) / NEIGHBORS
        with start_run(1) as run:
            radii = log(run, self._distances[:, NEIGHBORS - 1].copy())
            return float(-log(run, ball) - self._width * radii.mean())

    def _own(self, labels: Indices) -> Indices:
        """The nodes' labels, from 0 and without gaps."""
        own = labels[self._nodes] + 1
        numbers: Indices = np.cumsum(np.bincount(own) > 0, dtype=np.int32) - 1
        return numbers[own]

    def _passes(self, own: Indices, n_neighbors: int) -> Floats:
        """For each two clusters, the greatest height at which they meet."""
        ranks, nodes = np.nonzero(own[self._nearest[:n_neighbors]] != own)
        across, passes = self._nearest[ranks, nodes], np.full((own.max() + 1,) * 2, -np.inf)
        heights = np.minimum(self._heights[nodes], self._heights[across])
        np.maximum.at(passes, (own[nodes], own[across]), heights)
        return np.maximum(passes, passes.T)

    @cached_property
    def _heights(self) -> Floats:
        """The log of each node's density, in as many dimensions as the rows are seen to fill."""
        m, longest = self._smoothed, self._distances[:, -1].max()
        lengths = self._distances[:, :m] / longest
        few = self._distances[:: len(self) // 1000 + 1, :NEIGHBORS] / longest
        with start_run(1) as run:
            logs = log(run, np.maximum(few, 1e-100))
            radii = log(run, np.maximum(np.square(lengths, lengths).mean(axis=1), 1e-200)) / 2
            is_even = self._masses.min() == self._masses.max()
            masses = 0 if is_even else log(run, self._masses[self._lists[:, :m]].mean(axis=1))
        dimensions = max(1 / max((logs[:, -1:] - logs[:, :-1]).mean(), 1 / self._width), 1)
        heights: Floats = (masses - dimensions * radii) * math.sqrt(m)
        return heights
