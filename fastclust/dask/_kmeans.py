"""k-means: the steps of csrc/centers/lloyd.c, with each step's sums taken by partition."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastclust._base.parameters import (
    check_integer,
    check_n_clusters,
    check_random_state,
    check_real,
)
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Progress, RandomState
from fastclust._birch.refine import moved_centers
from fastclust._centers.kmeans import KMeansResult, build_result, lloyd_params
from fastclust._centers.lloyd import Fit, check_n_init, read_init
from fastclust._centers.steps import (
    Centers,
    Rows,
    cluster_errors,
    cluster_means,
    merge_means,
    nearest_centers,
    row_errors,
)
from fastclust._native.run import Run
from fastclust.dask._partitions import PointPartitions
from fastclust.dask._passes import fold_means, means, order_by_size, tally
from fastclust.dask._result import OnDask
from fastclust.dask._starts import choose_start


@record
class DaskKMeansResult(OnDask, KMeansResult):
    """A `KMeansResult` with lazy labels."""

    _local = KMeansResult


def kmeans(
    X: Any,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> DaskKMeansResult:
    """`fastclust.kmeans` for a Dask array or frame. Each step reads it once, so persist what fits.

    From given centres the result is the local one, up to the rounding of sums. "k-means++" starts
    from the clusters of a weighted summary of all partitions, found by the local search.

    Examples
    --------
    >>> import dask.array as da, fastclust as fc
    >>> X = da.asarray([[0.0], [1.0], [2.0], [10.0], [11.0]]).rechunk(2)
    >>> result = fc.dask.kmeans(X, 2)
    >>> result.labels.compute().tolist(), result.centers.tolist(), result.cost
    ([0, 0, 0, 1, 1], [[1.0], [10.5]], 2.5)
    """
    k, n_starts = check_integer(n_clusters, "n_clusters"), check_n_init(n_init)
    max_iter, tol = check_integer(max_iter, "max_iter"), check_real(tol, "tol")
    rng = check_random_state(random_state)
    with start_run(n_threads, progress) as run:
        parts = PointPartitions(X, sample_weight, n_threads)
        origin = np.zeros(parts.n_columns)
        given = read_init(init, len(origin), parts.columns, k)
        start = given if isinstance(given, str) else Centers.at(given)
        run.progress("reading", 0, 1)
        parts.survey()
        check_n_clusters(k, parts.n_rows)
        least_shift = tol and tol * _mean_variance(parts)
        if isinstance(start, Centers):
            init, n_starts = "given", 1
            fit = _lloyd(run, parts, start, max_iter, least_shift, tol)
            order = np.arange(len(fit.sizes), dtype=np.int32)
        else:
            starts = (
                choose_start(run, parts.rows, k, start, rng, searches=n_starts is None)
                for _ in range(n_starts or 1)
            )
            fits = (_lloyd(run, parts, own, max_iter, least_shift, tol) for own in starts)
            fit = min(fits, key=lambda fit: fit.cost)
            order = order_by_size(fit.sizes)

    params = lloyd_params(k, init, n_starts, max_iter, tol, random_state)
    model = build_result(KMeansResult, fit, order, params, parts.columns)
    return DaskKMeansResult.of(model, parts, parts.n_rows)


def _mean_variance(parts: PointPartitions) -> float:
    """In one pass: the scatter within the partitions, plus that between their means."""
    found = list(filter(None, parts.rows.map(_mean_and_scatter).gather()))
    whole, total = merge_means([(mean, weight) for mean, weight, _ in found])
    scatter = sum(own + weight * np.square(mean.minus(whole)).sum() for mean, weight, own in found)
    return float(np.sum(scatter) / total[0] / parts.n_columns)


def _mean_and_scatter(run: Run, rows: Rows) -> tuple[Centers, Floats, Floats]:
    together = np.zeros(len(rows), np.int32)
    mean, weight = cluster_means(run, rows, together, 1)
    return mean, weight, cluster_errors(run, rows, together, mean)


def _lloyd(
    run: Run,
    parts: PointPartitions,
    centers: Centers,
    max_iter: int,
    least_shift: float,
    tol: float,
) -> Fit:
    settled, shift, n_iter = False, 0.0, 0
    while True:
        run.progress("iterating", n_iter, max_iter)
        if settled or n_iter == max_iter:
            drawn = tally(parts.rows, centers)
            within = float(drawn.errors.sum() / drawn.weights.sum() / parts.n_columns)
            least_shift = min(least_shift, tol * len(centers) * within)
            settled = shift <= least_shift
            # Small moves don't end the fit while a cluster is empty and could be filled.
            if n_iter == max_iter or (settled and drawn.weights.all()):
                break
        moved, relocated = _step(parts, centers)
        if settled and not relocated:
            break
        shift = float(np.square(moved.minus(centers)).sum())
        settled, centers, n_iter = shift <= least_shift, moved, n_iter + 1
    if not drawn.weights.all():
        centers = centers.take(drawn.weights > 0)
        drawn = tally(parts.rows, centers)
    return Fit(centers, None, drawn.sizes, math.fsum(drawn.errors.tolist()), n_iter)


def _step(parts: PointPartitions, centers: Centers) -> tuple[Centers, bool]:
    """The next centres, and whether clusters without weight were given the farthest rows."""
    found, weights = means(parts.rows, centers)
    moved, empty = moved_centers(centers, found, weights), np.flatnonzero(weights == 0)
    if not len(empty):
        return moved, False
    starts = parts.starts.tolist()
    by_part = parts.rows.map(_farthest, each=starts, centers=centers, count=len(empty))
    rows = by_part.fold(_merge_farthest, count=len(empty))[1]
    if not len(rows):
        return moved, False
    moves = {"moved_rows": rows, "targets": empty[: len(rows)]}
    sums = parts.rows.map(_means_after_moves, each=starts, centers=centers, **moves)
    return moved_centers(moved, *fold_means(sums)), True


def _farthest(
    run: Run, rows: Rows, start: int, centers: Centers, count: int
) -> tuple[Floats, Counts]:
    errors = row_errors(run, rows, nearest_centers(run, rows, centers), centers)
    if rows.weights is not None:
        errors[rows.weights == 0] = 0
    return _largest(errors, start + np.arange(len(rows)), count)


def _merge_farthest(
    run: Run, parts: list[tuple[Floats, Counts]], count: int
) -> tuple[Floats, Counts]:
    errors, rows = map(np.concatenate, zip(*parts, strict=True))
    return _largest(errors, rows, count)


def _largest(errors: Floats, rows: Counts, count: int) -> tuple[Floats, Counts]:
    """The largest positive errors with their rows: largest first, and the first of equals."""
    cutoff = np.partition(errors, -count)[-count] if len(errors) > count else 0
    kept = np.flatnonzero((errors >= cutoff) & (errors > 0))
    kept = kept[np.argsort(-errors[kept], kind="stable")[:count]]
    return errors[kept], rows[kept]


def _means_after_moves(
    run: Run, rows: Rows, start: int, centers: Centers, moved_rows: Counts, targets: Indices
) -> tuple[Centers, Floats]:
    labels = nearest_centers(run, rows, centers)
    here = (start <= moved_rows) & (moved_rows < start + len(rows))
    labels[moved_rows[here] - start] = targets[here]
    return cluster_means(run, rows, labels, len(centers))
