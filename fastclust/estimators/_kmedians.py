"""k-medians as an estimator."""

from __future__ import annotations

from typing import Any, Self

from fastclust._base.types import RandomState, Reals
from fastclust._centers.kmedians import kmedians
from fastclust._inputs.points.floats import float_type
from fastclust.estimators._base import DistanceTransformer, ResultClusterer, distances_to
from fastclust.estimators._kmeans import cost_of
from fastclust.estimators._reading import read_sample_weight


class KMedians(DistanceTransformer, ResultClusterer):
    """`fastclust.kmedians` as an estimator, with that function's parameters.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_columns)
    labels_ : ndarray
    inertia_ : float
        The weighted sum of Manhattan distances from the rows to their centres.
    n_iter_ : int
    result_ : KMediansResult

    Examples
    --------
    >>> from fastclust.estimators import KMedians
    >>> model = KMedians(2).fit([[0], [1], [8], [50], [51]])
    >>> model.cluster_centers_.tolist(), model.inertia_
    ([[1.0], [50.5]], 9.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        random_state: RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the medians of X, each row counting as `sample_weight` copies. `y` is ignored."""
        points = self._read(X, reset=True)
        weights = read_sample_weight(sample_weight, len(points))
        result = self._fit_with(kmedians, points, sample_weight=weights)
        self.cluster_centers_ = result.centers.astype(float_type(points.values.dtype))
        self.inertia_, self.n_iter_ = result.cost, result.n_iter
        self._n_features_out = result.n_clusters
        return self

    def transform(self, X: Any) -> Reals:
        """The Manhattan distance from each row to each centre."""
        return distances_to(self._read_new(X), self.result_.centers, "manhattan", self.n_threads)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of Manhattan distances from the rows to their nearest centres."""
        return -cost_of(self._read_new(X).values, self.result_.model, sample_weight, self.n_threads)
