"""Scans numbers of clusters with any method."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.parameters import check_integer, check_random_state, seed_of
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Progress, RandomState, SampleSize
from fastclust._centers.kmeans import kmeans
from fastclust._inputs.labels import Groups, read_labels
from fastclust._judging.chance import Chance, rows_by_weight, stand_apart
from fastclust._judging.fitting import Fitter
from fastclust._judging.k_scan import KScan, rank_candidates
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._centroids import measure_scatter, rows_of
from fastclust.metrics._pairs import choose_sample_size, measure_pairs, sample_groups
from fastclust.metrics._reading import read_groups

__all__ = ["KScan", "choose_k"]


def choose_k(
    X: Any,
    candidates: Iterable[int],
    *,
    method: Callable[..., Any] | str = kmeans,
    metric: Metric | None = None,
    p: float | None = None,
    sample_weight: Any = None,
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> KScan:
    """Cluster the data for each candidate number of clusters, and score every result.

    The best has the silhouette that is farthest above that of structureless data of the same shape.
    If none stands out from chance, and 1 is a candidate, the best is 1.

    Parameters
    ----------
    X : array-like, data frame or Sets
    candidates : iterable of int
        Such as ``range(2, 21)``.
    method : callable or str
        Any function of this package that takes `n_clusters`; `linkage`, or the name of one of its
        methods; or your own ``method(X, k)``, which returns labels or a result. A hierarchy is
        built once and cut.
    metric : str, optional
        For the silhouette, and for a method that takes one. By default, the method's own.
    sample_weight : array of shape (n_rows,), optional
        A row counts as this many copies, for the method and for the scores.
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
    if sample_weight is not None:
        options["sample_weight"] = sample_weight
    fitter = Fitter.read(X, method, metric, p, n_threads, options)
    space = fitter.space
    counts = _check_candidates(candidates, len(space))
    size, rng = choose_sample_size(sample_size, space), check_random_state(random_state)
    sample_seed = int(rng.integers(2**63))
    given_seed = seed_of(random_state)
    seed = sample_seed if given_seed is None else given_seed

    found, are_apart = np.zeros(len(counts), np.int64), np.zeros(len(counts), bool)
    coverage, errors, silhouettes = np.full((3, len(counts)), np.nan)
    n_sampled, best_labels, has_clusters = 0, None, None
    with start_run(1, progress) as steps, start_run(n_threads) as run:
        steps.progress("scanning", 0, len(counts))
        judged = _Judged.of(space, fitter.weights, size, sample_seed)
        chance = Chance(run, space, fitter.weights, counts, sample_seed) if counts[-1] > 1 else None
        baselines = chance.baselines if chance else None
        for i, fit in enumerate(fitter.fit_each(counts, seed, n_threads)):
            groups = read_groups(fit, space, "what method returned")
            found[i], coverage[i] = len(groups), groups.coverage
            if len(groups):
                scores = judged.score(run, groups, fitter, fit)
                silhouettes[i], are_apart[i], errors[i], n_used = scores
                n_sampled = max(n_sampled, n_used)
            if i == 0:
                first_labels = groups.codes
            if i in rank_candidates(np.array(counts), found, silhouettes, baselines)[:1].tolist():
                best_labels = groups.codes
            steps.progress("scanning", i + 1, len(counts))
        if chance:
            has_clusters = chance.is_beaten(silhouettes * coverage, are_apart)
    if has_clusters is False and counts[0] == 1:
        best_labels = first_labels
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
        baselines=baselines,
        has_clusters=has_clusters,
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


@dataclass(frozen=True, eq=False)
class _Judged:
    """The rows that silhouettes are taken over. Weights become repeated rows."""

    space: Space
    repeated: Counts | None
    is_exact: bool
    size: int | None
    seed: int

    @classmethod
    def of(cls, space: Space, weights: Floats | None, size: int | None, seed: int) -> _Judged:
        if weights is None:
            return cls(space, None, True, size, seed)
        rows, is_exact = rows_by_weight(weights, size, np.random.default_rng(seed))
        return cls(space.take(rows), rows, is_exact, None, seed)

    def score(
        self, run: Run, groups: Groups, fitter: Fitter, fit: Any
    ) -> tuple[float, bool, float, int]:
        """The silhouette, `stand_apart`, the error, and the rows behind an estimate, or 0."""
        own = groups if self.repeated is None else read_labels(groups.codes[self.repeated])
        if not len(own):
            return np.nan, False, np.nan, 0
        sample = sample_groups(own, self.size, np.random.default_rng(self.seed))
        sums, silhouette, are_apart = measure_pairs(run, self.space, sample), np.nan, False
        if len(own) > 1:
            by_cluster = sums.cluster_silhouettes()
            silhouette = float(np.average(by_cluster, weights=own.sizes))
            are_apart = stand_apart(by_cluster, own.sizes)
        if fitter.error == "cost":
            error = fit.cost
        elif fitter.error == "sse":
            rows = rows_of(fitter.space.points, fitter.weights)
            error = measure_scatter(run, rows, groups, with_distances=False).sse()
        else:
            scale = 1 if fitter.weights is None else fitter.weights.sum() / len(self.space)
            error = float((sums.spreads() * (own.sizes - 1)).sum() * scale)
        n_used = 0 if self.is_exact and sample is own else sample.n_covered
        return silhouette, are_apart, error, n_used
