"""The choice of DBSCAN's eps, from the k-distances."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._base.parameters import check_random_state
from fastclust._base.run import start_run
from fastclust._base.types import Flags, Floats, Indices, Progress, RandomState
from fastclust._density.refits import Fit, Refits
from fastclust._native import neighbors as native
from fastclust._neighbors.graph import check_rank
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import read_space

_CURVE_ROWS = 10_000
_WIDENINGS = 1.25 ** np.arange(1, 6)
_NARROWINGS = 1.1 ** -np.arange(1.0, 9)
_LEAST_CORE_SHARE, _LEAST_DENSE_SHARE = 0.4, 0.05
_LEAST_GAIN = 0.15  # nats a row
_LONGEST_STRIDE = 3


def suggest_eps(
    X: Any,
    min_samples: int = 5,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """An `eps` for `dbscan`: the knee of the sorted k-distance curve, with k = `min_samples`.

    If peaks of density run together there, it is narrowed to part them. Otherwise, if it leaves
    fragments around the main clusters, it is widened to take them in, for as long as those stay
    apart. This takes from 1 to 14 DBSCAN fits.

    Parameters
    ----------
    X, min_samples, metric, p, n_threads, progress
        As for `dbscan`.
    random_state : int or Generator
        Above 10,000 rows, the curve is that of 10,000 random rows, each measured against all.

    Returns
    -------
    float
        0 only if every row has `min_samples` copies.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.suggest_eps([[0], [1], [2], [3], [4], [5], [6], [7], [40], [90]], 2)
    1.0
    """
    return k_distance_curve(
        X,
        min_samples,
        metric=metric,
        p=p,
        random_state=random_state,
        n_threads=n_threads,
        progress=progress,
    )[2]


def k_distance_curve(
    X: Any,
    min_samples: int,
    *,
    metric: Metric,
    p: float | None,
    random_state: RandomState,
    n_threads: int | None,
    progress: Progress,
) -> tuple[Floats, int, float]:
    """The unsorted k-distances that `suggest_eps` judges, their k, and its answer."""
    generator = check_random_state(random_state)
    with start_run(n_threads, progress) as run:
        space = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        # The curve for 1 is all zeros, so that for 2 stands in.
        k = min(max(check_rank(min_samples, "min_samples", space), 2), len(space))
        refits, rows = Refits(run, space, k), None
        if len(space) > _CURVE_ROWS:
            rows = np.sort(generator.choice(len(space), _CURVE_ROWS, replace=False))
            distances = native.k_distances(run, space, k, rows.astype(np.int32))
        if rows is None or not distances.any():
            distances, rows = refits.k_distances(), None
        eps = knee(distances)
        if steps := _narrowings(eps, distances, k):
            on_curve = slice(None) if rows is None else rows
            fit, labels_at = refits.narrowing(eps, on_curve)
            if narrower := _part_peaks(labels_at, k, steps, distances, fit.labels[on_curve]):
                return distances, k, narrower
        else:
            fit = refits.at(eps)
        widest = np.max(distances, where=np.isfinite(distances), initial=0)
        return distances, k, _take_in_fragments(refits, eps, widest, fit)


def _is_dense(distances: Floats, k: int, eps: float) -> Flags:
    """Whether the k-distances are below eps by more than their noise."""
    return distances * (1 + 1.5 / math.sqrt(k)) <= eps


def _narrowings(knee: float, distances: Floats, k: int) -> list[float]:
    return [
        eps
        for eps in (knee * _NARROWINGS).tolist()
        if np.mean(distances <= eps) >= _LEAST_CORE_SHARE
        and _is_dense(distances, k, eps).mean() >= _LEAST_DENSE_SHARE
    ]


def _part_peaks(
    labels_at: Callable[[float], Indices],
    k: int,
    steps: list[float],
    distances: Floats,
    labels: Indices,
) -> float | None:
    """One of these narrower eps, if that parts peaks of density which run together at the knee.

    Any cluster falls to pieces under a narrow eps, but an even one's are barely dense enough.
    In a peak, a quarter of the rows are dense. While narrowing only loses information it takes
    longer strides, and it goes back over one that ends in a rise.
    """

    def information_at(eps: float) -> float:
        return _information(labels_at(eps), _is_dense(distances, k, eps), k)

    most = last = _information(labels, np.ones(len(distances), bool), k)
    best, stride = None, 1
    while steps:
        (*passed, end), steps = steps[:stride], steps[stride:]
        before, last = last, information_at(end)
        if last < before:
            stride = min(stride + 1, _LONGEST_STRIDE)
            continue
        stride = 1
        for eps, information in [*((eps, information_at(eps)) for eps in passed), (end, last)]:
            if information > most + _LEAST_GAIN:
                best, most = eps, information
    return best


def _information(labels: Indices, is_dense: Flags, k: int) -> float:
    """What the clusters that are peaks tell of a row: their entropy, times their share of rows."""
    sizes, dense = np.bincount(labels + 1)[1:], np.bincount(labels + 1, is_dense)[1:]
    peaks = sizes[(sizes >= 3 * k) & (4 * dense > sizes)]
    return float((peaks * np.log(peaks.sum() / peaks)).sum() / len(labels))


def _take_in_fragments(refits: Refits, eps: float, widest: float, fit: Fit) -> float:
    """The first of eps and its widenings that gives the fewest clusters, with the main ones apart.

    The curve can't tell the thin edge of a cluster, which the knee breaks up, from noise between
    clusters, which a wider eps would bridge.
    """
    labels, is_core, fewest = fit
    if fewest < 2:
        return eps
    cores = np.flatnonzero(is_core)
    of_cores = labels[cores].astype(np.intp)
    sizes = np.bincount(of_cores)
    # The main clusters have at least a twentieth of the core rows of the median row's cluster.
    rising, middle = np.sort(sizes), [(len(cores) - 1) // 2, len(cores) // 2]
    is_main = 20 * sizes >= rising[rising.cumsum().searchsorted(middle, "right")].mean()
    a_row = np.empty(fewest, np.intp)
    a_row[of_cores] = cores
    main_rows = a_row[is_main]
    for wider in (eps * _WIDENINGS).tolist():
        if fewest == len(main_rows) or not eps < wider <= widest:
            break
        labels, _, n_clusters = refits.at(wider)
        if len(np.unique(labels[main_rows])) < len(main_rows):
            break
        if n_clusters < fewest:
            eps, fewest = wider, n_clusters
    return eps


def knee(distances: Floats) -> float:
    """Where the sorted k-distances turn upwards."""
    if np.isinf(distances).all():
        raise ValueError("X stores fewer than min_samples distances in every row: store more")
    curve = np.sort(distances[(distances > 0) & np.isfinite(distances)])
    if not len(curve):
        return 0.0
    # Near-copies at the bottom and a few wild rows at the top would tilt the chord. The logarithm
    # keeps a heavy tail from hiding the bend.
    curve = curve[len(curve) // 4 : len(curve) - len(curve) // 500]
    heights = np.log(curve / curve[0])
    below_chord = np.linspace(0, heights[-1], len(heights)) - heights
    return float(curve[below_chord.argmax()])
