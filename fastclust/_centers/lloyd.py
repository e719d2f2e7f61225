"""Starts, restarts and Lloyd's iteration: what k-means, k-medians and divisive clustering share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.blocks import tally
from fastclust._base.draws import draw_distinct
from fastclust._base.parameters import check_choice, check_integer
from fastclust._base.types import Counts, Floats, Indices
from fastclust._centers.reading import read_new_rows
from fastclust._centers.steps import Centers, Rows, as_one_cluster, nearest_centers
from fastclust._inputs.points import Values
from fastclust._native import centers as native
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import read_space

_SMALL_ROWS = 20_000
_SMALL_CENTERS = 1 << 14  # cells, which each thread may hold
_STARTS_ABREAST = 5  # so many repay fitting the best of them again


@dataclass(frozen=True, eq=False)
class Fit:
    """One run of Lloyd's iteration. Clusters keep the order of the start, less any empty ones."""

    centers: Centers
    labels: Indices | Any  # None on Dask
    sizes: Counts
    cost: float
    n_iter: int


def read_init(
    init: Any, n_columns: int, columns: tuple[str, ...] | None, k: int, metric: Metric = "euclidean"
) -> str | Values:
    if isinstance(init, str):
        return check_choice(init, "init", ("k-means++", "random"))
    given = read_space(read_new_rows(init, n_columns, columns, metric, "init"), name="init")
    if len(given) != k:
        raise ValueError(f"init has {len(given)} rows, but n_clusters is {k}")
    return given.points


def check_n_init(n_init: Any) -> int | None:
    """None stands for "auto"."""
    if not isinstance(n_init, str):
        return check_integer(n_init, "n_init")
    if n_init != "auto":
        raise ValueError(f"n_init must be 'auto' or an integer, not {n_init!r}")
    return None


def mean_variance(run: Run, rows: Rows) -> float:
    """The mean of the columns' weighted variances, which `tol` is relative to."""
    whole = as_one_cluster(run, rows)
    return whole.error / whole.weight / float(rows.values.shape[1])


def choose_start(
    run: Run,
    rows: Rows,
    k: int,
    init: str,
    rng: np.random.Generator,
    *,
    manhattan: bool = False,
    reports: bool = False,
    greedy: bool = True,
) -> Centers:
    """k rows by "k-means++" or at "random"; fewer if there aren't that many to choose from."""
    if init == "k-means++":
        n_trials = count_trials(k) if greedy else 1
        return _seed(run, rows, k, n_trials, int(rng.integers(2**63)), manhattan, reports)
    if rows.weights is None:
        seeds: Any = rng.choice(len(rows), k, replace=False)
    else:
        seeds = draw_distinct(rows.weights, k, rng)
    return Centers.at(rows.take(seeds), manhattan=manhattan)


def count_trials(k: int) -> int:
    return 2 + int(math.log(k))


def _seed(
    run: Run, rows: Rows, k: int, n_trials: int, random_seed: int, manhattan: bool, reports: bool
) -> Centers:
    choices = native.choose_seeds(run, rows, k, n_trials, random_seed, manhattan, reports)
    return Centers.at(rows.take(choices[:, 0]), manhattan=manhattan)


def lloyd(
    run: Run,
    rows: Rows,
    start: Centers,
    max_iter: int,
    least_shift: float,
    *,
    cluster_tol: float = 0.0,
    reports: bool = False,
) -> Fit:
    """Iterate until the centres' squared moves in a step add up to at most `least_shift`.

    With `cluster_tol`, their mean must also be at most that times the variance within clusters,
    which far rows don't inflate once they have centres of their own.
    """
    centers = Centers(
        anchors=start.anchors.copy(), offsets=start.offsets.copy(), manhattan=start.manhattan
    )
    labels, sizes, errors, n_iter = native.lloyd(
        run, rows, centers, max_iter, least_shift, cluster_tol, reports
    )
    if not sizes.all():
        centers = centers.take(sizes > 0)
        labels = nearest_centers(run, rows, centers, reports=False)
        sizes = tally(labels, len(centers))
    return Fit(centers, labels, sizes, math.fsum(errors.tolist()), n_iter)


def best_of_starts(
    run: Run,
    rows: Rows,
    k: int,
    init: str,
    n_init: int,
    max_iter: int,
    least_shift: float,
    rng: np.random.Generator,
    *,
    cluster_tol: float = 0.0,
    manhattan: bool = False,
    reports: bool = False,
    choose: Callable[..., Centers] = choose_start,
) -> Fit:
    """The fit with the lowest cost, and the first of equals."""
    is_small = len(rows) <= _SMALL_ROWS and k * rows.values.shape[1] <= _SMALL_CENTERS
    if is_small and n_init >= _STARTS_ABREAST and init == "k-means++" and choose is choose_start:
        seeds, n_trials = rng.integers(2**63, size=n_init).astype(np.uint64), count_trials(k)
        errors = native.try_starts(
            run, rows, k, n_trials, seeds, manhattan, max_iter, least_shift, cluster_tol, reports
        )
        best = int(seeds[np.argmin([math.fsum(line) for line in errors.tolist()])])
        start = _seed(run, rows, k, n_trials, best, manhattan, False)
        return lloyd(run, rows, start, max_iter, least_shift, cluster_tol=cluster_tol)

    def fit_once(number: int) -> Fit:
        if reports and n_init > 1:
            run.progress("starts", number, n_init)
        in_detail = reports and n_init == 1
        start = choose(run, rows, k, init, rng, manhattan=manhattan, reports=in_detail)
        return lloyd(
            run, rows, start, max_iter, least_shift, cluster_tol=cluster_tol, reports=in_detail
        )

    return min(map(fit_once, range(n_init)), key=lambda fit: fit.cost)


def cluster_each(run: Run, sets: Floats, counts: list[int], n_init: int) -> Indices:
    """The labels of a rough, plain k-means, by set of points, number of clusters and row."""
    ks, n_trials = np.array(counts, np.int32), count_trials(max(counts))
    seeds = np.arange(n_init, dtype=np.uint64)
    return native.cluster_each(run, sets, ks, n_trials, seeds, 300, 1e-3)
