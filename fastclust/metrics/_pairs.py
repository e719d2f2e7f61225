"""Measures over all pairs of rows: exact, in linear memory, under every metric."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.parameters import check_random_state, check_sample_size
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Progress, RandomState, SampleSize
from fastclust._inputs.labels import Groups
from fastclust._native.run import Run
from fastclust._native.validity import sum_pairs
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._reading import Noise, read_clusters, read_judged_space

_LEAST_SAMPLED = 30  # rows of each cluster, where the sample has room


@dataclass(frozen=True, eq=False)
class PairSums:
    """Sums of distances from each row, in the order of `groups.members`."""

    groups: Groups
    own: Floats
    others: Floats  # only if asked for
    nearest: Floats  # the least mean distance to another cluster
    shift: float
    squares: float  # over pairs, of distance - shift

    def by_cluster(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.groups.starts[:-1])

    def silhouettes(self) -> Floats:
        mates = np.repeat(self.groups.sizes - 1, self.groups.sizes)
        within = self.own / np.maximum(mates, 1)
        scale = np.maximum(within, self.nearest)
        scores = np.zeros_like(scale)
        np.divide(self.nearest - within, scale, out=scores, where=(mates > 0) & (scale > 0))
        return scores

    def cluster_silhouettes(self) -> Floats:
        return self.by_cluster(self.silhouettes()) / self.groups.sizes

    def spreads(self) -> Floats:
        """The mean distance between two rows of each cluster."""
        sizes = self.groups.sizes
        spreads: Floats = self.by_cluster(self.own) / np.maximum(sizes * (sizes - 1), 1)
        return spreads

    def incidence_correlation(self) -> float:
        """NaN where it is undefined."""
        sizes = self.groups.sizes
        n_pairs, n_inside = math.comb(len(self.own), 2), int((sizes * (sizes - 1) // 2).sum())
        inside, across = float(self.own.sum()) / 2, float(self.others.sum()) / 2
        if not 0 < n_inside < n_pairs:
            return math.nan
        variance = self.squares / n_pairs - ((inside + across) / n_pairs - self.shift) ** 2
        if variance <= 0 or self.squares == 0:
            return math.nan
        gap = inside / n_inside - across / (n_pairs - n_inside)
        balance = math.sqrt(n_inside * (n_pairs - n_inside)) / n_pairs
        return min(1.0, max(-1.0, gap * balance / math.sqrt(variance)))


def measure_pairs(
    run: Run, space: Space, groups: Groups, *, others: bool = False, squares: bool = False
) -> PairSums:
    """Without `others` or `squares`, far clusters need not be measured."""
    sums, shift, total = sum_pairs(run, space, groups.members, groups.starts, others, squares)
    return PairSums(groups, sums[0], sums[1], sums[2], shift, total)


def sample_groups(
    groups: Groups, size: int | None, rng: np.random.Generator, least: int = _LEAST_SAMPLED
) -> Groups:
    """About `size` clustered rows: a share of each cluster, and enough of every small one.

    With the same seed, different clusterings of one data set keep mostly the same rows.
    """
    if size is None or groups.n_covered <= size:
        return groups
    floor = min(least, max(2, size // len(groups)))
    quotas = np.maximum(np.round(groups.sizes * (size / groups.n_covered)), floor)
    # A cluster keeps its rows of lowest draw. Only those that may be among them are sorted.
    chances = np.append((quotas + 6 * np.sqrt(quotas) + 20) / np.maximum(groups.sizes, 1), 0)
    rows, draws = [], []
    for block in row_blocks(len(groups.codes)):
        drawn = rng.random(block.stop - block.start)
        low = np.flatnonzero(drawn < chances[groups.codes[block]])
        rows.append(block.start + low)
        draws.append(drawn[low])
    order = np.concatenate(rows)[np.concatenate(draws).argsort(kind="stable")]
    shuffled = Groups(groups.codes[order], groups.names)
    ends = np.repeat(shuffled.starts[:-1] + quotas, shuffled.sizes)
    kept = order[shuffled.members[np.arange(len(ends)) < ends]]
    codes = np.full_like(groups.codes, -1)
    codes[kept] = groups.codes[kept]
    return Groups(codes, groups.names)


def choose_sample_size(sample_size: Any, space: Space) -> int | None:
    """By "auto", as many rows as take a fraction of a second."""
    size = check_sample_size(sample_size, 2)
    if size == "auto" and space.sparse is not None:
        return 3_000
    if size == "auto":
        return 20_000 if space.sets is None and space.n_columns <= 64 else 10_000
    return size


def silhouette(
    X: Any,
    labels: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    noise: Noise = "omit",
    sample_size: SampleSize = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """The mean silhouette of the clustered rows, from -1 to 1. Higher is better.

    A row's silhouette is (b - a) / max(a, b), where a is its mean distance to the rest of its
    cluster and b that to the nearest other cluster. A row alone in its cluster scores 0.

    Parameters
    ----------
    X : array-like, data frame or Sets
        Whatever `metric` takes.
    labels : array-like or Clustering
        The cluster of each row, of any type. -1 and missing values are noise.
    metric : str, optional
        By default, the metric that a result was fitted with, "jaccard" for `Sets`, and
        otherwise "euclidean". `p` is the power for "minkowski".
    noise : {"omit", "singletons"}
        Leave noise out, or score each noise row as a cluster of its own.
    sample_size : int or "auto", optional
        Estimate from about this many rows, drawn from every cluster. By default it is exact.

    Examples
    --------
    >>> import fastclust as fc
    >>> X = [[0], [1], [10], [11], [60]]
    >>> round(fc.metrics.silhouette(X, [0, 0, 1, 1, -1]), 4)
    0.8997
    """
    space = read_judged_space(X, [labels], metric, p, n_threads)
    groups = read_clusters(labels, space, noise, 2)
    size, rng = choose_sample_size(sample_size, space), check_random_state(random_state)
    with start_run(n_threads, progress) as run:
        sums = measure_pairs(run, space, sample_groups(groups, size, rng))
    return float(np.average(sums.cluster_silhouettes(), weights=groups.sizes))


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
    progress: Progress = False,
) -> Floats:
    """Each row's silhouette, with NaN for noise. The parameters are those of `silhouette`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.silhouette_samples([[0], [1], [5], [60]], [0, 0, 1, -1])
    array([0.8 , 0.75, 0.  ,  nan])
    """
    space = read_judged_space(X, [labels], metric, p, n_threads)
    groups = read_clusters(labels, space, noise, 2)
    scores = np.full(len(space), np.nan)
    with start_run(n_threads, progress) as run:
        scores[groups.members] = measure_pairs(run, space, groups).silhouettes()
    return scores


def incidence_correlation(
    X: Any,
    labels: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    noise: Noise = "omit",
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """The correlation, over pairs of rows, between their distance and being in one cluster.

    Near rows should share a cluster, so -1 is best. Against similarity, the sign would turn.
    The parameters are those of `silhouette`.

    Examples
    --------
    >>> import fastclust as fc
    >>> round(fc.metrics.incidence_correlation([[0], [1], [10], [11]], [0, 0, 1, 1]), 3)
    -0.991
    """
    space = read_judged_space(X, [labels], metric, p, n_threads)
    groups = read_clusters(labels, space, noise, 2)
    if groups.sizes.max() == 1:
        raise ValueError("the correlation is undefined: no two rows share a cluster")
    with start_run(n_threads, progress) as run:
        correlation = measure_pairs(run, space, groups, squares=True).incidence_correlation()
    if math.isnan(correlation):
        raise ValueError("the correlation is undefined: all rows are equally far apart")
    return correlation
