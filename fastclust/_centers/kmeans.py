"""k-means, and the result and driver that k-medians shares with it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.parameters import (
    check_integer,
    check_n_clusters,
    check_random_state,
    check_real,
    seed_of,
)
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.text import plural
from fastclust._base.types import Floats, Indices, Progress, RandomState
from fastclust._base.warnings import warn
from fastclust._centers.columns import UsedColumns, narrowed, share_of, widened
from fastclust._centers.lloyd import (
    Fit,
    best_of_starts,
    check_n_init,
    choose_start,
    lloyd,
    mean_variance,
    read_init,
)
from fastclust._centers.reading import read_new_rows, read_rows
from fastclust._centers.search import search_start
from fastclust._centers.steps import Centers, Rows
from fastclust._centers.transform import center_distances
from fastclust._native.run import number_by_size
from fastclust._spaces.metrics import Metric, facts_of
from fastclust._spaces.space import Space

KMEANS_METRICS = ("euclidean", "cosine")
_TINY = 5_000  # values by clusters: so few are fitted in about the time a thread takes to start
_ERRORS = {
    "euclidean": "squared errors",
    "manhattan": "absolute errors",
    "cosine": "cosine distances",
}


@record
class LloydResult(Clustering):
    """A clustering in which each row belongs to its nearest centre.

    Attributes
    ----------
    columns : tuple of str or None
        The names of the fitted columns, by which `predict` matches those of a frame.

    Internal
    --------
    model, model_labels, used
    """

    _manhattan: ClassVar[bool]

    cost: float
    n_iter: int
    columns: tuple[str, ...] | None
    model: Centers  # in the order of the start, which is what breaks ties
    model_labels: Indices  # the cluster number of each of those
    used: UsedColumns | None = None  # those of the model, if it lacks some

    @kept
    def centers(self) -> Floats:
        centers = widened(self.model.positions[np.argsort(self.model_labels)], self.used)
        centers.flags.writeable = False
        return centers

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster whose centre is nearest to each new row."""
        space = self._read_new(new)
        if not len(space):
            return np.full(space.n_given, -1, np.int32)
        with start_run(n_threads, progress) as run:
            nearest = self.model.label(run, Rows(narrowed(space.points, self.used)))
        return space.spread(self.model_labels.take(nearest))

    def transform(self, new: Any, *, n_threads: int | None = None) -> Floats:
        """The distance from each new row to each cluster's centre, in the metric of the fit."""
        space, centers = self._read_new(new), self.model.take(np.argsort(self.model_labels))
        with start_run(n_threads) as run:
            matrix = center_distances(run, space.points, centers, self.used)
        return space.spread(matrix**2 / 2 if self._metric == "cosine" else matrix, np.inf)

    @property
    def _metric(self) -> Metric:
        metric: Metric = self.params.get("metric", "manhattan" if self._manhattan else "euclidean")
        return metric

    def _read_new(self, new: Any) -> Space:
        n_columns = self.model.anchors.shape[1] if self.used is None else self.used.n_columns
        return read_new_rows(new, n_columns, self.columns, self._metric)

    def _details(self) -> list[str]:
        errors = _ERRORS[self._metric]
        steps = plural(self.n_iter, "step")
        return [f"cost: {self.cost:.6g} (sum of {errors}), after {steps}"]

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        check_model(self.model, k, self.columns, self._manhattan, self.used)
        allowed = ("manhattan",) if self._manhattan else KMEANS_METRICS
        expect(self._metric in allowed, "metric")
        check_numbering(self.model_labels, k)
        expect(isinstance(self.cost, float) and isinstance(self.n_iter, int), "cost or n_iter")


@record
class KMeansResult(LloydResult):
    """The result of `kmeans`.

    Attributes
    ----------
    centers : ndarray of float64, shape (n_clusters, n_columns)
    cost : float
        The weighted sum of squared distances, or cosine distances, from rows to their centres.
    n_iter : int
        The number of steps that the best start took on all rows.
    """

    _title = "k-means"
    _manhattan = False


@Scan(metrics=KMEANS_METRICS)
def kmeans(
    X: Any,
    n_clusters: int,
    *,
    metric: Literal["euclidean", "cosine"] = "euclidean",
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> KMeansResult:
    """Group rows around means, by a local search and Lloyd's algorithm.

    Parameters
    ----------
    X : array, data frame or sparse matrix, shape (n_rows, n_columns)
    n_clusters : int
        With fewer distinct rows than this, fewer clusters come back, with a warning.
    metric : "euclidean" or "cosine"
        Under "cosine" this is spherical k-means: rows count as unit vectors, and centres have
        length 1. A row of all zeros gets the label -1.
    init : "k-means++", "random" or array of shape (n_clusters, n_columns)
        Greedy k-means++, rows drawn by weight, or given centres, which keep their order.
    n_init : int or "auto"
        "auto" is one start, improved by a local search that moves whole centres. A number asks for
        that many plain starts, of which the lowest cost is kept. Given centres are one plain start.
    max_iter : int
        The most steps that a start may take.
    tol : float
        Stop once the centres' squared moves in a step add up to at most `tol` times the mean
        variance of the columns, and average at most `tol` times that within the clusters. 0 runs
        until no label changes.
    sample_weight : array of shape (n_rows,), optional
        A row counts as this many copies.
    random_state : int, Generator or None
    n_threads : int, optional
        By default, every processor that the process may use. The result is the same for any.
    progress : bool or callable
        True draws a bar. A callable is given (stage, done, total).

    Returns
    -------
    KMeansResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.kmeans([[0.0], [1.0], [2.0], [10.0], [11.0]], 2)
    >>> result.labels.tolist(), result.centers.tolist(), result.cost
    ([0, 0, 0, 1, 1], [[1.0], [10.5]], 2.5)
    """
    if (name := facts_of(metric).name) not in KMEANS_METRICS:
        raise ValueError(
            f"kmeans takes metric='euclidean' or 'cosine', not {metric!r}: use fc.kmedians for "
            "'manhattan', and fc.kmedoids for any other"
        )
    return fit_centers(
        KMeansResult, name, X, n_clusters, init, n_init, max_iter, tol, sample_weight,
        random_state, n_threads, progress,
    )  # fmt: skip


_Result = TypeVar("_Result", bound=LloydResult)


def fit_centers(
    kind: type[_Result],
    metric: Metric,
    X: Any,
    n_clusters: int,
    init: Any,
    n_init: int | str,
    max_iter: int,
    tol: float,
    sample_weight: Any,
    random_state: RandomState,
    n_threads: int | None,
    progress: Progress,
) -> _Result:
    space = read_rows(X, metric)
    k = check_n_clusters(n_clusters, len(space))
    start = read_init(init, space.n_columns, space.columns, k, metric)
    used = UsedColumns.of(space.points, *([] if isinstance(start, str) else [start]))
    weights = space.read_weights(sample_weight)
    rows = Rows(narrowed(space.points, used), weights, spherical=metric == "cosine")
    n_starts = check_n_init(n_init)
    max_iter, tol = check_integer(max_iter, "max_iter"), check_real(tol, "tol")
    rng = check_random_state(random_state)

    if n_threads is None and not kind._manhattan and len(space) * space.n_columns * k <= _TINY:
        n_threads = 1
    with start_run(n_threads, progress) as run:
        own_tol = tol * share_of(used)
        least_shift = tol and own_tol * mean_variance(run, rows)
        if not isinstance(start, str):
            init, n_starts = "given", 1
            given = Centers.at(narrowed(start, used), manhattan=kind._manhattan)
            fit = lloyd(run, rows, given, max_iter, least_shift, cluster_tol=own_tol, reports=True)
            order = np.arange(len(fit.sizes), dtype=np.int32)
        else:
            fit = best_of_starts(
                run, rows, k, start, n_starts or 1, max_iter, least_shift, rng,
                cluster_tol=own_tol, manhattan=kind._manhattan, reports=True,
                choose=choose_start if n_starts else search_start,
            )  # fmt: skip
            order, _ = number_by_size(run, fit.labels, len(fit.sizes))

    params = lloyd_params(k, init, n_starts, max_iter, tol, random_state)
    if rows.spherical:  # half a squared chord is a cosine distance
        params["metric"] = metric
        fit = replace(fit, labels=space.spread(fit.labels), cost=fit.cost / 2)
    return build_result(kind, fit, order, params, space.columns, used)


def lloyd_params(
    k: int, init: str, n_starts: int | None, max_iter: int, tol: float, random_state: RandomState
) -> dict[str, Any]:
    """No number of starts stands for one start and the local search."""
    return {
        "n_clusters": k,
        "init": str(init),
        "n_init": n_starts or 1,
        "local_search": n_starts is None,
        "max_iter": max_iter,
        "tol": tol,
        "random_state": seed_of(random_state),
    }


def build_result(
    kind: type[_Result],
    fit: Fit,
    order: Indices,
    params: dict[str, Any],
    columns: tuple[str, ...] | None,
    used: UsedColumns | None = None,
) -> _Result:
    """The fit's cluster order[i] gets the number i. Its labels, if any, are already those."""
    if fit.n_iter < params["max_iter"]:
        notes = warn_if_fewer(len(order), params["n_clusters"])
    else:
        other_cause = ", or max_iter is too low to fill them"
        notes = warn_if_fewer(len(order), params["n_clusters"], other_cause)
        notes += ("The fit took all max_iter steps, and may not have settled.",)
    return kind(
        labels=fit.labels,
        sizes=fit.sizes[order],
        params=params,
        notes=notes,
        cost=fit.cost,
        n_iter=fit.n_iter,
        columns=columns,
        model=fit.centers,
        model_labels=np.argsort(order).astype(np.int32),
        used=used,
    )


def warn_if_fewer(found: int, wanted: int, other_cause: str = "") -> tuple[str, ...]:
    """Warns of missing clusters, and returns the same as notes for the result."""
    if found == wanted:
        return ()
    message = (
        f"Only {found} of the {wanted} clusters asked for could be formed: there are too few "
        f"distinct rows with any weight{other_cause}. Lower n_clusters."
    )
    warn(message)
    return (message,)


def check_model(
    model: Any, count: int, columns: Any, manhattan: bool = False, used: UsedColumns | None = None
) -> None:
    """For `_validate`: `count` centres that match the column names."""
    expect(isinstance(model, Centers), "model")
    model._validate()
    expect(len(model) == count and model.manhattan == manhattan, "model")
    expect(used is None or len(used.used) == model.anchors.shape[1], "used columns")
    if columns is not None:
        expect(isinstance(columns, tuple) and len(columns) == model.anchors.shape[1], "columns")


def check_numbering(model_labels: Any, k: int) -> None:
    """For `_validate`: each cluster number once."""
    expect_array(model_labels, "model_labels", np.int32, (k,), 0, k - 1)
    expect(len(np.unique(model_labels)) == k, "model_labels")
