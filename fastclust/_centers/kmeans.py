"""k-means, and the result and driver that k-medians shares with it."""

from __future__ import annotations

from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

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
from fastclust._base.text import plural
from fastclust._base.types import Floats, Indices, Progress, RandomState
from fastclust._base.warnings import warn
from fastclust._centers.lloyd import (
    Fit,
    best_of_starts,
    check_n_init,
    choose_start,
    lloyd,
    mean_variance,
    read_init,
)
from fastclust._centers.search import search_start
from fastclust._centers.steps import Centers, Rows, nearest_centers
from fastclust._inputs.points import read_new_points, read_points, read_weights
from fastclust._native.run import number_by_size


@record
class LloydResult(Clustering):
    """A clustering in which each row belongs to its nearest centre.

    Attributes
    ----------
    columns : tuple of str or None
        The names of the fitted columns, by which `predict` matches those of a frame.

    Internal
    --------
    model, model_labels
    """

    _manhattan: ClassVar[bool]

    cost: float
    n_iter: int
    columns: tuple[str, ...] | None
    model: Centers  # in the order of the start, which is what breaks ties
    model_labels: Indices  # the cluster number of each of those

    @cached_property
    def centers(self) -> Floats:
        centers = self.model.positions[np.argsort(self.model_labels)]
        centers.flags.writeable = False
        return centers

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster whose centre is nearest to each new row."""
        points = read_new_points(new, self.model.anchors.shape[1], self.columns, packed=True)
        with start_run(n_threads, progress) as run:
            return self.model_labels[nearest_centers(run, Rows(points.values), self.model)]

    def _details(self) -> list[str]:
        errors = "absolute" if self._manhattan else "squared"
        steps = plural(self.n_iter, "step")
        return [f"cost: {self.cost:.6g} (sum of {errors} errors), after {steps}"]

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        check_model(self.model, k, self.columns, self._manhattan)
        check_numbering(self.model_labels, k)
        expect(isinstance(self.cost, float) and isinstance(self.n_iter, int), "cost or n_iter")


@record
class KMeansResult(LloydResult):
    """The result of `kmeans`.

    Attributes
    ----------
    centers : ndarray of float64, shape (n_clusters, n_columns)
    cost : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter : int
        The number of steps that the best start took on all rows.
    """

    _title = "k-means"
    _manhattan = False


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
) -> KMeansResult:
    """Group rows around means, by a local search and Lloyd's algorithm.

    Parameters
    ----------
    X : array or data frame, shape (n_rows, n_columns)
    n_clusters : int
        With fewer distinct rows than this, fewer clusters come back, with a warning.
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
    return fit_centers(
        KMeansResult, X, n_clusters, init, n_init, max_iter, tol, sample_weight,
        random_state, n_threads, progress,
    )  # fmt: skip


_Result = TypeVar("_Result", bound=LloydResult)


def fit_centers(
    kind: type[_Result],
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
    points = read_points(X, packed=True)
    rows = Rows(points.values, read_weights(sample_weight, len(points)))
    k = check_n_clusters(n_clusters, len(points))
    start = read_init(init, points, k, kind._manhattan)
    n_starts = check_n_init(n_init)
    max_iter, tol = check_integer(max_iter, "max_iter"), check_real(tol, "tol")
    rng = check_random_state(random_state)

    with start_run(n_threads, progress) as run:
        least_shift = tol and tol * mean_variance(run, rows)
        if isinstance(start, Centers):
            init, n_starts = "given", 1
            fit = lloyd(run, rows, start, max_iter, least_shift, cluster_tol=tol, reports=True)
            order = np.arange(len(fit.sizes), dtype=np.int32)
        else:
            fit = best_of_starts(
                run, rows, k, start, n_starts or 1, max_iter, least_shift, rng,
                cluster_tol=tol, manhattan=kind._manhattan, reports=True,
                choose=choose_start if n_starts else search_start,
            )  # fmt: skip
            order, _ = number_by_size(run, fit.labels, len(fit.sizes))

    params = lloyd_params(k, init, n_starts, max_iter, tol, random_state)
    return build_result(kind, fit, order, params, points.columns)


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


def check_model(model: Any, count: int, columns: Any, manhattan: bool = False) -> None:
    """For `_validate`: `count` centres that match the column names."""
    expect(isinstance(model, Centers), "model")
    model._validate()
    expect(len(model) == count and model.manhattan == manhattan, "model")
    if columns is not None:
        expect(isinstance(columns, tuple) and len(columns) == model.anchors.shape[1], "columns")


def check_numbering(model_labels: Any, k: int) -> None:
    """For `_validate`: each cluster number once."""
    expect_array(model_labels, "model_labels", np.int32, (k,), 0, k - 1)
    expect(len(np.unique(model_labels)) == k, "model_labels")
