"""Scans numbers of clusters with any method."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastclust._base.parameters import check_integer, check_random_state, seed_of
from fastclust._base.run import start_run
from fastclust._base.types import Progress, RandomState, SampleSize
from fastclust._centers.kmeans import kmeans
from fastclust._centers.steps import Rows
from fastclust._inputs.labels import Groups, read_labels
from fastclust._judging.fitting import Fitter
from fastclust._judging.k_scan import KScan, rank_candidates
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._centroids import measure_scatter
from fastclust.metrics._pairs import choose_sample_size, measure_pairs, sample_groups

__all__ = ["KScan", "choose_k"]


def choose_k(
    X: Any,
    candidates: Iterable[int],
    *,
    method: Callable[..., Any] | str = kmeans,
    metric: Metric | None = None,
    p: float | None = None,
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> KScan:
    """Cluster the data for each candidate number of clusters, and score every result.

    Parameters
    ----------
    X : array-like, data frame or Sets
    candidates : iterable of int
        Such as ``range(2, 21)``.
    method : callable or str
        Any function of this package that takes `n_clusters`; `linkage`, or the name of one of its
        methods; or your own ``method(X, k)``, which returns labels or a result. A hierarchy is
        built once and cut. Methods with `n_init` get 10 starts, or 3 above 50,000 rows.
    metric : str, optional
        For the silhouette, and for a method that takes one. By default, the method's own.
    sample_size : int, "auto" or None
        Above this many rows, silhouettes are estimated from a sample, as in `evaluate`.
    **options
        Passed to `method`. For those with a name that is taken here, use `functools.partial`.

    Returns
    -------
    KScan

    Examples
    --------
    >>> import fastclust as fc
    >>> X = [[0], [1], [2], [20], [21], [22], [40], [41], [42]]
    >>> scan = fc.choose_k(X, range(1, 7))
    >>> scan.best, scan.elbow
    (3, 3)
    """
    fitter = Fitter.read(X, method, metric, p, n_threads, options)
    space = fitter.space
    counts = _check_candidates(candidates, len(space))
    size, rng = choose_sample_size(sample_size, space), check_random_state(random_state)
    sample_seed = int(rng.integers(2**63))
    given_seed = seed_of(random_state)
    seed = sample_seed if given_seed is None else given_seed

    found = np.zeros(len(counts), np.int64)
    coverage, errors, silhouettes = np.full((3, len(counts)), np.nan)
    n_sampled, best_labels = 0, None
    with start_run(1, progress) as steps, start_run(n_threads) as run:
        steps.progress("scanning", 0, len(counts))
        for i, fit in enumerate(fitter.fit_each(counts, seed, n_threads)):
            groups = read_labels(fit, len(space), "what method returned")
            found[i], coverage[i] = len(groups), groups.coverage
            if len(groups):
                sample = sample_groups(groups, size, np.random.default_rng(sample_seed))
                silhouettes[i], errors[i] = _score(run, space, groups, sample, fitter.error, fit)
                n_sampled = max(n_sampled, 0 if sample is groups else sample.n_covered)
            if i in rank_candidates(np.array(counts), found, silhouettes)[:1]:
                best_labels = groups.codes
            steps.progress("scanning", i + 1, len(counts))
    return KScan(
        method=fitter.name,
        metric=space.metric,
        n_rows=len(space),
        candidates=np.array(counts, np.int64),
        n_clusters=found,
        coverage=coverage,
        errors=errors,
        error_name=fitter.error,
        silhouettes=silhouettes,
        sample_size=n_sampled or None,
        labels=best_labels,
        random_state=given_seed,
    )


def _check_candidates(candidates: Any, n_rows: int) -> list[int]:
    if not isinstance(candidates, Iterable):
        raise TypeError(f"candidates must be a list, such as range(2, 11), not {candidates!r}")
    counts = set()
    for candidate in candidates:
        counts.add(count := check_integer(candidate, "each of candidates"))
        if count > n_rows:
            raise ValueError(f"candidates has {count}, but the number of rows is only {n_rows}")
    if not counts:
        raise ValueError("candidates is empty")
    return sorted(counts)


def _score(
    run: Run, space: Space, groups: Groups, sample: Groups, error: str, fit: Any
) -> tuple[float, float]:
    sums = measure_pairs(run, space, sample)
    silhouette = np.nan
    if len(groups) > 1:
        silhouette = float(np.average(sums.cluster_silhouettes(), weights=groups.sizes))
    if error == "cost":
        return silhouette, fit.cost
    if error == "sse" and space.values is not None:
        return silhouette, measure_scatter(run, Rows(space.values), groups).sse()
    return silhouette, float((sums.spreads() * (groups.sizes - 1)).sum())
