"""Measures from the centres of clusters, in time linear in the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices
from fastclust._centers.columns import UsedColumns, narrowed
from fastclust._centers.reading import read_rows
from fastclust._centers.steps import (
    Centers,
    Rows,
    cluster_errors,
    cluster_means,
    cluster_medians,
    row_errors,
)
from fastclust._inputs.labels import Groups
from fastclust._inputs.points import SparsePoints, Values
from fastclust._native.run import Run
from fastclust._native.space import distances
from fastclust._spaces.space import Space
from fastclust.metrics._reading import Noise, read_clusters

_CELLS_PER_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Scatter:
    """By cluster: its mean, its weight, and its rows' distances from the mean."""

    means: Centers
    weights: Floats
    squares: Floats  # the sum of squared distances
    distances: Floats  # the sum of distances

    @property
    def places(self) -> Floats:
        """The vectors from the heaviest cluster's mean to each."""
        anchors, offsets, heaviest = self.means.anchors, self.means.offsets, self.weights.argmax()
        places: Floats = (anchors - anchors[heaviest]) + (offsets - offsets[heaviest])
        return places

    @property
    def shifts(self) -> Floats:
        """The vectors from the mean of all clustered rows to each cluster's mean."""
        shifts = self.places
        middle: Floats = (shifts * (self.weights / self.weights.sum())[:, None]).sum(axis=0)
        return shifts - middle

    def sse(self) -> float:
        return float(self.squares.sum())

    def ssb(self) -> float:
        return float((self.weights * (self.shifts**2).sum(axis=1)).sum())

    def calinski_harabasz(self) -> float:
        n, k = float(self.weights.sum()), len(self.weights)
        return self.ssb() / self.sse() * (n - k) / (k - 1) if self.sse() else math.inf

    def davies_bouldin(self, run: Run) -> float:
        k, spreads = len(self.weights), self.distances / self.weights
        places = self.places
        space = Space(metric="euclidean", n_rows=k, n_columns=places.shape[1], values=places)
        # Two near means far from the heaviest have lost digits, and are measured again.
        doubts = 1e-4 * np.linalg.norm(places, axis=1)
        worst = np.zeros(k)
        step = _CELLS_PER_BLOCK // k + 1
        for start in range(0, k, step):
            block = np.arange(start, min(start + step, k))
            apart = distances(run, space.take(block), space.take(np.arange(start, k)))
            apart[block - start, block - start] = np.inf
            for row in np.flatnonzero(apart.min(axis=1) < doubts[block]):
                near = np.flatnonzero(apart[row] < doubts[start + row])
                vectors = self.means.take(start + near).minus(self.means.take([start + row]))
                apart[row, near] = np.linalg.norm(vectors, axis=1)
            if not apart.all():
                return math.inf
            ratios = (spreads[block, None] + spreads[start:]) / apart
            worst[block] = np.maximum(worst[block], ratios.max(axis=1))
            worst[start:] = np.maximum(worst[start:], ratios.max(axis=0))
        return float(worst.mean())


def rows_of(values: Values, weights: Floats | None = None) -> Rows:
    """Columns that no sparse row stores change no measure, and are left out of the means."""
    return Rows(narrowed(values, UsedColumns.of(values)), weights)


def measure_scatter(
    run: Run, rows: Rows, groups: Groups, *, with_squares: bool = True, with_distances: bool = True
) -> Scatter:
    """What isn't asked for is NaN."""
    means, weights = cluster_means(run, rows, groups.codes, len(groups))
    squares = sums = np.full(len(groups), np.nan)
    if with_squares:
        squares = cluster_errors(run, rows, groups.codes, means)
    if with_distances:
        apart = np.sqrt(row_errors(run, rows, groups.codes, means))
        sums = groups.totals(apart if rows.weights is None else apart * rows.weights)
    filled = weights > 0
    return Scatter(
        means if filled.all() else means.take(filled),
        weights[filled],
        squares[filled],
        sums[filled],
    )


def _absolute_error(run: Run, rows: Rows, labels: Indices, k: int) -> float:
    return float(cluster_errors(run, rows, labels, cluster_medians(run, rows, labels, k)).sum())


def _sparse_absolute_error(
    run: Run, values: SparsePoints, groups: Groups, weights: Floats | None
) -> float:
    """Where most of a cluster's weight stores nothing, the median is 0. Few columns are left."""
    total = 0.0
    for code in np.flatnonzero(groups.sizes > 1):
        rows = groups.members[groups.starts[code] : groups.starts[code + 1]]
        part, own = values.take(rows), np.ones(len(rows)) if weights is None else weights[rows]
        stored = own[part.row_of_each]
        is_full = 2 * np.bincount(part.indices, stored, part.n_columns) > own.sum()
        total += float((np.abs(part.data) * stored)[~is_full[part.indices]].sum())
        if is_full.any():
            full = UsedColumns(
                n_columns=part.n_columns, used=np.flatnonzero(is_full).astype(np.int32)
            )
            cells = Rows(full.narrow(part)).take(np.arange(len(rows)))
            total += _absolute_error(run, Rows(cells, own), np.zeros(len(rows), np.int32), 1)
    return total


def _read(X: Any, labels: Any, sample_weight: Any, noise: Noise, least: int) -> tuple[Rows, Groups]:
    space = read_rows(X)
    groups = read_clusters(labels, space, noise, least)
    weights = space.read_weights(sample_weight)
    if weights is not None and np.count_nonzero(groups.totals(weights)) < least:
        raise ValueError(f"sample_weight must be positive in at least {least} of the clusters")
    return rows_of(space.points, weights), groups


def _scatter(
    X: Any,
    labels: Any,
    sample_weight: Any,
    noise: Noise,
    n_threads: int | None,
    least: int = 1,
    **wanted: bool,
) -> Scatter:
    rows, groups = _read(X, labels, sample_weight, noise, least)
    with start_run(n_threads) as run:
        return measure_scatter(run, rows, groups, **wanted)


def sse(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
) -> float:
    """The sum of squared Euclidean distances from the rows to their cluster's mean.

    Parameters
    ----------
    X : array-like or data frame
        Points.
    labels : array-like or Clustering
        The cluster of each row, of any type. -1 and missing values are noise.
    sample_weight : array-like, optional
        A row counts as that many copies of it would.
    noise : {"omit", "singletons"}
        Leave noise out, or score each noise row as a cluster of its own.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.sse([[1], [2], [4], [5]], [0, 0, 1, 1])
    1.0
    """
    return _scatter(X, labels, sample_weight, noise, n_threads, with_distances=False).sse()


def ssb(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
) -> float:
    """The sum of squares between clusters: size times squared distance from the overall mean.

    With `sse`, whose parameters it shares, it adds up to the total sum of squares.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.ssb([[1], [2], [4], [5]], [0, 0, 1, 1])
    9.0
    """
    return _scatter(
        X, labels, sample_weight, noise, n_threads, with_squares=False, with_distances=False
    ).ssb()


def sae(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
) -> float:
    """The sum of Manhattan distances from the rows to their cluster's median, column by column.

    The parameters are those of `sse`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.sae([[1], [2], [9], [20]], [0, 0, 0, 1])
    8.0
    """
    rows, groups = _read(X, labels, sample_weight, noise, 1)
    with start_run(n_threads) as run:
        if isinstance(rows.values, SparsePoints):
            return _sparse_absolute_error(run, rows.values, groups, rows.weights)
        return _absolute_error(run, rows, groups.codes, len(groups))


def calinski_harabasz(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
) -> float:
    """The variance between clusters over that within them. Higher is better.

    It is infinite when no cluster has any spread. The parameters are those of `sse`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.calinski_harabasz([[1], [2], [4], [5]], [0, 0, 1, 1])
    18.0
    """
    scatter = _scatter(X, labels, sample_weight, noise, n_threads, 2, with_distances=False)
    if scatter.weights.sum() <= len(scatter.weights):
        raise ValueError("this measure needs more rows, or a greater total weight, than clusters")
    return scatter.calinski_harabasz()


def davies_bouldin(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
) -> float:
    """The mean, over clusters, of the worst ratio of spread to distance from another. 0 is best.

    It is infinite when two clusters have the same mean. The parameters are those of `sse`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.davies_bouldin([[0], [2], [8], [10]], [0, 0, 1, 1])
    0.25
    """
    scatter = _scatter(X, labels, sample_weight, noise, n_threads, 2, with_squares=False)
    with start_run(n_threads) as run:
        return scatter.davies_bouldin(run)
