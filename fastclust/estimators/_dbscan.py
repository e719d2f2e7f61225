"""DBSCAN with scikit-learn's interface."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from fastclust._base.kept import keep
from fastclust._base.parameters import check_choice, check_integer, check_real
from fastclust._base.types import Counts, Indices
from fastclust._density.dbscan import dbscan
from fastclust._inputs.libraries import is_sparse
from fastclust.estimators._base import Clusterer, count_threads
from fastclust.estimators._metrics import as_measured, native_metric, values_of
from fastclust.estimators._reading import graph_as_matrix, read_sample_weight

_ON_SPARSE = ("precomputed", "jaccard")
_WIDE = 1_000  # columns, from which scikit-learn's metrics get sparse rows, not a dense copy


class DBSCAN(Clusterer):
    """`fastclust.dbscan` in place of `sklearn.cluster.DBSCAN`.

    Parameters
    ----------
    eps : float
        The greatest distance at which two rows are neighbours.
    min_samples : int
        How many rows within `eps`, or how much weight, make a row core. It counts itself.
    metric : str or callable
        Any of scikit-learn's, or "geographic". For a metric that fastclust lacks, scikit-learn
        finds the neighbours.
    metric_params : dict, optional
        Keywords for the metric.
    algorithm, leaf_size
        For scikit-learn's search, where that is used. They never change the result.
    p : float, optional
        The power of "minkowski", by default 2.
    n_jobs : int, optional
        The number of threads, by default every processor that the process may use.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each row, or -1. Clusters are numbered by their first core row.
    core_sample_indices_ : ndarray
        The numbers of the core rows.
    components_ : ndarray or sparse matrix
        A copy of those rows.

    Examples
    --------
    >>> from fastclust.estimators import DBSCAN
    >>> DBSCAN(eps=1.5, min_samples=2).fit_predict([[0], [1], [10], [11], [12], [50]]).tolist()
    [0, 0, 1, 1, 1, -1]
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, each counting as `sample_weight` copies. `y` is ignored."""
        eps = check_real(self.eps, "eps", above=True)
        min_samples = check_integer(self.min_samples, "min_samples")
        check_choice(self.algorithm, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
        check_integer(self.leaf_size, "leaf_size")
        n_threads = count_threads(self.n_jobs)
        options = self._metric_options()
        native = native_metric(self.metric, options)

        self._native = native[0] if native else None
        X = graph_as_matrix(X)
        rows = self._read(X, reset=True)
        values = values_of(rows)
        weights = read_sample_weight(sample_weight, values.shape[0])
        if not self._native:
            rows, native = self._near_pairs(values, options), ("precomputed", None)
        assert native is not None
        metric, p = native
        result = dbscan(
            as_measured(rows, metric),
            eps,
            min_samples,
            metric=metric,
            p=p,
            sample_weight=weights,
            n_threads=n_threads,
        )

        cores = np.flatnonzero(result.is_core)
        self.core_sample_indices_ = cores
        self._result, self._numbers = result, _number_by_first_core(result.labels, cores)
        self.labels_ = self._numbers[result.labels]
        if not len(cores):
            self.components_: Any = np.empty((0, values.shape[1]))
        elif is_sparse(X):
            self.components_ = X.tocsr()[cores]
        else:
            is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
            self.components_ = np.asarray(X if is_numeric else values)[cores]
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Counts:
        """`fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Counts:
        """The cluster of each new row's nearest core row within `eps`, or -1."""
        self._check_fitted("labels_")
        rows, eps = self._read(graph_as_matrix(X), reset=False), self._result.params["eps"]
        if self._native:
            new = as_measured(rows, self._result.params["metric"])
            return self._numbers[self._result.predict(new, n_threads=count_threads(self.n_jobs))]
        values = values_of(rows)
        if not len(self.core_sample_indices_):
            return np.full(values.shape[0], -1, self.labels_.dtype)
        apart, nearest = keep(self._result, "_core_search", self._search_cores).kneighbors(
            values, 1
        )
        labels = self.labels_[self.core_sample_indices_[nearest[:, 0]]]
        return np.where(apart[:, 0] <= eps, labels, -1)

    def _read(self, X: Any, *, reset: bool) -> Any:
        is_wide = is_sparse(X) and X.shape[-1] >= _WIDE and not self._native
        if not (is_wide or (is_sparse(X) and self.metric in _ON_SPARSE)):
            return self._read_measured(X, self._native, reset=reset)
        return self._read_sparse(X, reset=reset)

    def _metric_options(self) -> dict[str, Any]:
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict or None, not {self.metric_params!r}")
        if self.p not in (None, np.inf):
            check_real(self.p, "p", above=True)
        options = self.metric_params or {}
        if self.p is not None and "p" in options:
            message = "p is also in metric_params, and that one is used: give only one"
            warnings.warn(message, SyntaxWarning, stacklevel=3)
        return {"p": self.p} | options

    def _search(self, values: Any, options: dict[str, Any]) -> Any:
        search = NearestNeighbors(
            radius=self.eps,
            algorithm=self.algorithm,
            leaf_size=self.leaf_size,
            metric=self.metric,
            metric_params={key: options[key] for key in options.keys() - {"p"}} or None,
            p=2 if options["p"] is None else options["p"],
            n_jobs=self.n_jobs,
        )
        return search.fit(values)

    def _search_cores(self) -> Any:
        cores = self.components_
        cores = cores.toarray() if is_sparse(cores) and cores.shape[1] < _WIDE else cores
        return self._search(cores, self._metric_options())

    def _near_pairs(self, values: Any, options: dict[str, Any]) -> Any:
        """The distances of all pairs within eps, by scikit-learn's search."""
        graph = self._search(values, options).radius_neighbors_graph(mode="distance").tocoo()
        # Rounding can put a pair within eps in one direction only, so one triangle decides.
        upper = graph.row < graph.col
        apart = graph.data[upper].clip(0, self.eps)
        return sparse.coo_array((apart, (graph.row[upper], graph.col[upper])), graph.shape)


def _number_by_first_core(labels: Indices, cores: Counts) -> Counts:
    """scikit-learn's number for each cluster, and then -1 for noise."""
    first = np.unique(labels[cores], return_index=True)[1]
    return np.append(first.argsort().argsort(), -1)
