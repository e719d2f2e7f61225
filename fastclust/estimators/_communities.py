"""`communities` as an estimator."""

from __future__ import annotations

from typing import Any, Literal, Self

from fastclust._base.types import Memory, RandomState
from fastclust._communities.api import communities
from fastclust._spaces.metrics import Metric
from fastclust.estimators._base import MetricClusterer


class Communities(MetricClusterer):
    """`fastclust.communities` as an estimator, with that function's parameters.

    Attributes
    ----------
    labels_ : ndarray
    n_clusters_ : int
    exemplars_ : ndarray, clusters by 5
        Row numbers, and then -1.
    result_ : CommunitiesResult
        It has `cut` and `describe`.

    Examples
    --------
    >>> import fastclust as fc
    >>> from fastclust.estimators import Communities
    >>> X, _ = fc.datasets.make_blobs(600, 3, n_columns=20)
    >>> Communities().fit(X).n_clusters_
    3
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: Metric | Literal["similarity"] = "cosine",
        p: float | None = None,
        n_neighbors: int = 15,
        memory: Memory = None,
        random_state: RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.p = p
        self.n_neighbors = n_neighbors
        self.memory = memory
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        result = self._fit_with(communities, self._read(X, reset=True))
        self.n_clusters_, self.exemplars_ = result.n_clusters, result.exemplars.copy()
        return self
