"""Cohesion and separation, by prototype and by graph."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, Literal, TypeAlias, Unpack, overload

import numpy as np

from fastclust._base.parameters import check_choice, check_flag
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Progress
from fastclust._inputs.labels import Groups
from fastclust._native.run import Run
from fastclust._native.space import distances
from fastclust._native.validity import sum_pairs
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._centroids import measure_scatter, rows_of
from fastclust.metrics._pairs import PairSums, measure_pairs
from fastclust.metrics._reading import MeasureOptions, Noise, read_clusters, read_judged_space

View: TypeAlias = Literal["prototype", "graph"]

_BATCH_ROWS, _BATCH_CELLS = 256, 1 << 15
_TIE = 1 + 1e-12  # equal sums may differ by this much from the order of addition


class _Options(MeasureOptions, total=False):
    by: View
    noise: Noise


def _medoid_places(sums: Floats, rows: Indices, starts: Counts) -> Counts:
    """For each range of places, that of the first row with the least sum."""
    least = np.repeat(np.minimum.reduceat(sums, starts[:-1]), np.diff(starts))
    ranks = np.where(sums <= least * _TIE, rows, np.iinfo(np.int32).max)
    return np.flatnonzero(np.isin(rows, np.minimum.reduceat(ranks, starts[:-1])))


def _by_medoids(run: Run, space: Space, sums: PairSums) -> tuple[Floats, Floats]:
    rows, starts = sums.groups.members, sums.groups.starts
    places = _medoid_places(sums.own, rows, starts)
    middle = rows[_medoid_places(sums.own + sums.others, rows, starts[[0, -1]])]
    apart = distances(run, space.take(rows[places]), space.take(middle))[:, 0]
    return sums.own[places], np.where(rows[places] == middle, 0, apart) * sums.groups.sizes


def _sum_within(run: Run, space: Space, groups: Groups) -> Floats:
    """As `PairSums.own`. Only clusters that begin in one batch of rows meet each other."""
    starts, is_dense = groups.starts, space.facts.reads == "points" and space.sparse is None
    size = min(1 + _BATCH_CELLS // space.n_columns, _BATCH_ROWS) if is_dense else _BATCH_ROWS
    firsts = np.unique(starts[:-1] // size, return_index=True)[1]
    sums = []
    for first, last in pairwise([*firsts, len(groups)]):
        rows, bounds = groups.members[starts[first] : starts[last]], starts[first : last + 1]
        sums.append(sum_pairs(run, space, rows, bounds - bounds[0], False, False)[0][0])
    return np.concatenate(sums)


def _measure(
    X: Any,
    labels: Any,
    by: View,
    metric: Metric | None,
    p: float | None,
    noise: Noise,
    n_threads: int | None,
    progress: Progress,
    apart: bool = True,
) -> tuple[Floats, Floats]:
    """Each cluster's cohesion, and its separation if `apart`."""
    check_choice(by, "by", ("prototype", "graph"))
    space = read_judged_space(X, [labels], metric, p, n_threads)
    groups = read_clusters(labels, space, noise)
    with start_run(n_threads, progress) as run:
        if by == "prototype" and space.facts.has_means:
            scatter = measure_scatter(run, rows_of(space.points), groups, with_squares=False)
            return scatter.distances, scatter.weights * np.linalg.norm(scatter.shifts, axis=1)
        if not apart:
            own, starts = _sum_within(run, space, groups), groups.starts[:-1]
            if by == "prototype":
                return np.minimum.reduceat(own, starts), np.empty(0)
            return np.add.reduceat(own, starts) / 2, np.empty(0)
        sums = measure_pairs(run, space, groups, others=True)
        if by == "prototype":
            return _by_medoids(run, space, sums)
    return sums.by_cluster(sums.own) / 2, sums.by_cluster(sums.others)


@overload
def cohesion(
    X: Any, labels: Any, *, per_cluster: Literal[True], **options: Unpack[_Options]
) -> Floats: ...
@overload
def cohesion(
    X: Any, labels: Any, *, per_cluster: Literal[False] = ..., **options: Unpack[_Options]
) -> float: ...
def cohesion(
    X: Any,
    labels: Any,
    *,
    by: View = "prototype",
    per_cluster: bool = False,
    metric: Metric | None = None,
    p: float | None = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
    progress: Progress = False,
) -> float | Floats:
    """The sum of distances within clusters. Lower is tighter.

    Parameters
    ----------
    by : {"prototype", "graph"}
        Add the distances from each row to its cluster's prototype, or between all pairs in a
        cluster. A prototype is the mean under "euclidean", and the medoid under other metrics.
    per_cluster : bool
        Return one value for each cluster, in the order of the sorted labels.

    The other parameters are those of `silhouette`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.cohesion([[1], [2], [4], [7]], [0, 0, 1, 1], per_cluster=True)
    array([1., 3.])
    """
    per_cluster = check_flag(per_cluster, "per_cluster")
    within, _ = _measure(X, labels, by, metric, p, noise, n_threads, progress, apart=False)
    return within if per_cluster else float(within.sum())


@overload
def separation(
    X: Any, labels: Any, *, per_cluster: Literal[True], **options: Unpack[_Options]
) -> Floats: ...
@overload
def separation(
    X: Any, labels: Any, *, per_cluster: Literal[False] = ..., **options: Unpack[_Options]
) -> float: ...
def separation(
    X: Any,
    labels: Any,
    *,
    by: View = "prototype",
    per_cluster: bool = False,
    metric: Metric | None = None,
    p: float | None = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
    progress: Progress = False,
) -> float | Floats:
    """The sum of distances between clusters. Higher is farther apart.

    By prototype, a cluster's value is its size times the distance from its prototype to that of
    all clustered rows. By graph, it is the sum over pairs with one row in the cluster, and the
    overall value counts each such pair once. The parameters are those of `cohesion`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.separation([[1], [2], [4], [5]], [0, 0, 1, 1], by="graph")
    12.0
    """
    per_cluster = check_flag(per_cluster, "per_cluster")
    _, between = _measure(X, labels, by, metric, p, noise, n_threads, progress)
    return between if per_cluster else float(between.sum()) / (2 if by == "graph" else 1)


def validity(
    X: Any,
    labels: Any,
    *,
    by: View = "prototype",
    metric: Metric | None = None,
    p: float | None = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """The sum over clusters of separation divided by cohesion. Higher is better.

    It grows with the number of clusters, and one with separation but no spread makes it
    infinite. The parameters are those of `cohesion`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.validity([[1], [2], [4], [5]], [0, 0, 1, 1])
    6.0
    """
    within, between = _measure(X, labels, by, metric, p, noise, n_threads, progress)
    apart = between > 0
    return float((between[apart] / within[apart]).sum()) if within[apart].all() else math.inf
