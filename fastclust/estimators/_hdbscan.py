"""HDBSCAN with scikit-learn's interface."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils.validation import validate_data

from fastclust._base.blocks import row_blocks
from fastclust._base.parameters import check_choice, check_flag, check_integer, check_real
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices
from fastclust._density.hdbscan import Settings, fit
from fastclust._inputs.labels import read_labels
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import Points
from fastclust._native.space import distances
from fastclust._spaces.space import Space, read_space
from fastclust.estimators._base import Clusterer, count_threads
from fastclust.estimators._metrics import as_measured, native_metric, values_of
from fastclust.estimators._reading import graph_as_matrix, read_sample_weight, require_room

_INFINITE, _MISSING = -2, -3


class HDBSCAN(Clusterer):
    """`fastclust.hdbscan` in place of `sklearn.cluster.HDBSCAN`, and as BERTopic's cluster model.

    Parameters
    ----------
    min_cluster_size : int or None
        The fewest rows of a cluster. With None, it is chosen as `fastclust.hdbscan` does.
    min_samples : int, optional
        The rows, itself included, by which a row's density is judged. By default
        `min_cluster_size`, or 5 if that is None.
    cluster_selection_epsilon : float
        Clusters that are at most this far apart stay one.
    max_cluster_size : int, optional
        The most rows of a cluster that "eom" selects.
    metric : str or callable
        Any of scikit-learn's, or "geographic". For a metric that fastclust lacks, scikit-learn
        computes the whole matrix of distances.
    metric_params : dict, optional
        Keywords for the metric.
    alpha : float
        Distances between rows, but not core distances, are divided by this.
    algorithm, leaf_size, copy
        These change nothing. The input is never modified.
    n_jobs : int, optional
        The number of threads, by default every processor that the process may use.
    cluster_selection_method : {"eom", "leaf"}
    allow_single_cluster : bool
        As in scikit-learn, such a cluster has only the rows that stay in it to its end.
    store_centers : {None, "centroid", "medoid", "both"}

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each row, numbered by falling size. -1 is noise, -2 a row with an infinite
        cell, and -3 one with a missing cell.
    probabilities_ : ndarray
        How firmly each row is in its cluster. NaN for a row with a missing cell.
    centroids_, medoids_ : ndarray
        With `store_centers`. Rows weigh in by their probabilities.
    result_ : HDBSCANResult
        The fit on the finite rows, with their outlier scores and the condensed tree.

    Examples
    --------
    >>> from fastclust.estimators import HDBSCAN
    >>> HDBSCAN(3).fit_predict([[0], [1], [2], [3], [20], [24], [28], [90]]).tolist()
    [0, 0, 0, 0, 1, 1, 1, -1]
    """

    def __init__(
        self,
        min_cluster_size: int | None = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, each counting as `sample_weight` copies. `y` is ignored."""
        settings, n_threads = self._check_settings(), count_threads(self.n_jobs)
        rows, self._marks = self._read_finite(X, reset=True)
        finite = self._marks == 0
        if not finite.any():
            raise ValueError("every row of X has a missing or infinite cell")
        weights = read_sample_weight(sample_weight, len(finite))
        weights = None if weights is None else read_sample_weight(weights[finite], finite.sum())
        total = finite.sum() if weights is None else weights.sum()
        if len(finite) == 1:
            raise ValueError("n_samples=1, and HDBSCAN needs more than one sample")
        if settings.min_samples > total:
            raise ValueError(
                f"min_samples ({settings.min_samples}) must be at most the number of samples in X "
                f"({total:g})"
            )
        native = native_metric(self.metric, self.metric_params or {})
        self._values = None if native else rows.values.copy()
        metric, p = native or ("precomputed", None)
        with start_run(n_threads) as run:
            measured = self._measure(rows, metric)
            space = read_space(
                measured, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads
            )
            self.result_ = fit(run, space, space.read_weights(weights), settings, trims_root=True)
        self.labels_ = _beside_marks(self.result_.labels, self._marks)
        self.probabilities_ = np.where(self._marks == _MISSING, np.nan, 0)
        self.probabilities_[finite] = self.result_.probabilities
        self._forget("centroids_", "medoids_")
        if self.store_centers:
            strengths = self.result_.probabilities * (1 if weights is None else weights)
            self._find_centers(space.own(rows.values), space, space.own(strengths))
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Indices:
        """`fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Indices:
        """The cluster of each new row, marked as in `labels_`. Fitted rows get their own."""
        self._check_fitted("result_")
        rows, marks = self._read_finite(X, reset=False)
        if marks.all():
            return marks
        new = self._measure(rows, self.result_.params["metric"])
        return _beside_marks(self.result_.predict(new, n_threads=count_threads(self.n_jobs)), marks)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indices:
        """DBSCAN's clusters below this distance, without their border rows and with no refit."""
        self._check_fitted("result_")
        level = check_real(cut_distance, "cut_distance") * self.result_.params.get("stretch", 1)
        labels = self.result_.cut(math.nextafter(level, 0), min_cluster_size)
        return _beside_marks(labels, self._marks)

    def _check_settings(self) -> Settings:
        check_choice(self.algorithm, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
        check_integer(self.leaf_size, "leaf_size")
        check_flag(self.copy, "copy")
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict or None, not {self.metric_params!r}")
        if self.store_centers is not None:
            check_choice(self.store_centers, "store_centers", ("centroid", "medoid", "both"))
            if self.metric == "precomputed":
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        method = self.cluster_selection_method
        alpha = check_real(self.alpha, "alpha", above=True)
        settings = Settings.checked(
            self.min_cluster_size,
            (self.min_cluster_size or 5) if self.min_samples is None else self.min_samples,
            check_choice(method, "cluster_selection_method", ("eom", "leaf")),
            check_real(self.cluster_selection_epsilon, "cluster_selection_epsilon") * alpha,
            self.allow_single_cluster,
            self.max_cluster_size if method == "eom" else None,
        )
        return replace(settings, stretch=alpha)

    def _read_finite(self, X: Any, *, reset: bool) -> tuple[Any, Indices]:
        """The finite rows, and for every row 0 or the label of its fault."""
        X = graph_as_matrix(X)
        if is_sparse(X) and self.metric == "precomputed":
            return self._read_sparse(X, reset=reset), np.zeros(X.shape[0], np.int32)
        name, _ = native_metric(self.metric, self.metric_params or {}) or (None, None)
        name = None if self.store_centers else name  # centres need dense points
        try:
            rows = self._read_measured(X, name, reset=reset)
        except ValueError:
            marks = None if self.metric == "precomputed" else _mark_faults(X)
            if marks is None or not marks.any():
                raise
            if marks.all():
                validate_data(self, X, reset=reset, skip_check_array=True)
                return None, marks
            finite = _safe_indexing(X.tocsr() if is_sparse(X) else X, np.flatnonzero(marks == 0))
            return self._read_measured(finite, name, reset=reset), marks
        return rows, np.zeros(values_of(rows).shape[0], np.int32)

    def _measure(self, rows: Points, metric: str) -> Any:
        if self._values is None:
            return as_measured(rows, metric)
        require_room(
            8 * len(rows) * len(self._values),
            f"the matrix of distances for metric={self.metric!r}",
            "Use one of fastclust's own metrics, which need no matrix.",
        )
        options = {"n_jobs": self.n_jobs, **(self.metric_params or {})}
        if self.metric == "mahalanobis" and "V" in options:  # as scikit-learn's trees take it
            options["VI"] = np.linalg.inv(options.pop("V"))
        is_fitted = np.array_equal(rows.values, self._values)
        fitted = None if is_fitted else self._values
        return pairwise_distances(rows.values, fitted, self.metric, **options)

    def _find_centers(self, values: Floats, space: Space, strengths: Floats) -> None:
        shape = (self.result_.n_clusters, values.shape[1])
        groups = read_labels(space.own(self.result_.labels))
        centroids, medoids = np.empty(shape), np.empty(shape)
        for label, rows in enumerate(np.split(groups.members, groups.starts[1:])[:-1]):
            centroids[label] = np.average(values[rows], axis=0, weights=strengths[rows])
            if self.store_centers != "centroid":
                members = space.take(rows)
                with start_run(count_threads(self.n_jobs)) as run:
                    costs = [
                        distances(run, space.take(rows[block]), members) @ strengths[rows]
                        for block in row_blocks(len(rows), len(rows))
                    ]
                medoids[label] = values[rows[np.concatenate(costs).argmin()]]
        if self.store_centers != "medoid":
            self.centroids_ = centroids
        if self.store_centers != "centroid":
            self.medoids_ = medoids


def _mark_faults(X: Any) -> Indices | None:
    """None unless X is all numbers."""
    try:
        values = check_array(X, accept_sparse="csr", ensure_all_finite=False)
    except (TypeError, ValueError):
        return None
    peaks = np.ravel(abs(values).max(axis=1).toarray() if is_sparse(X) else abs(values).max(axis=1))
    return np.select([np.isnan(peaks), np.isinf(peaks)], [_MISSING, _INFINITE]).astype(np.int32)


def _beside_marks(labels: Indices, marks: Indices) -> Indices:
    placed = marks.copy()
    placed[marks == 0] = labels
    return placed
