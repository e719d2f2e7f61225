"""k-medoids as an estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from fastclust._base.types import Floats, Memory, RandomState, Reals, SampleSize
from fastclust._centers.kmedoids import kmedoids
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import Points
from fastclust._inputs.points.floats import float_type
from fastclust._spaces.metrics import (
    Metric,
    facts_of,
)
from fastclust._spaces.space import read_space
from fastclust.estimators._base import DistanceTransformer, MetricClusterer
from fastclust.estimators._metrics import values_of
from fastclust.estimators._reading import read_sample_weight


class KMedoids(DistanceTransformer, MetricClusterer):
    """`fastclust.kmedoids` as an estimator, with that function's parameters.

    Attributes
    ----------
    medoid_indices_ : ndarray
        The row of X at the centre of each cluster.
    cluster_centers_ : ndarray or None
        Those rows. None for "jaccard" and "precomputed".
    labels_ : ndarray
    inertia_ : float
        The weighted sum of distances from the rows to their medoids.
    result_ : KMedoidsResult

    Examples
    --------
    >>> from fastclust.estimators import KMedoids
    >>> model = KMedoids(2).fit([[0], [1], [2], [3], [9], [50], [51], [53]])
    >>> model.medoid_indices_.tolist(), model.transform([[4]]).tolist()
    ([2, 6], [[2.0, 47.0]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Metric = "euclidean",
        p: float | None = None,
        n_init: int | str = "auto",
        sample_size: SampleSize = "auto",
        memory: Memory = None,
        random_state: RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.p = p
        self.n_init = n_init
        self.sample_size = sample_size
        self.memory = memory
        self.random_state = random_state
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not tags.input_tags.pairwise
        if self.metric == "jaccard":
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the medoids of X, each row counting as `sample_weight` copies. `y` is ignored."""
        rows = self._read(X, reset=True)
        space = read_space(rows, self.metric, self.p, skips_blank=True, n_threads=self.n_threads)
        weights = read_sample_weight(sample_weight, space.n_given)
        result = self._fit_with(kmedoids, space, sample_weight=weights)
        self.medoid_indices_, self.inertia_ = result.medoid_indices.copy(), result.cost
        has_points = facts_of(self.metric).reads in ("points", "angles")
        if has_points and is_sparse(rows):
            self.cluster_centers_ = rows.tocsr()[self.medoid_indices_].toarray()
        elif has_points:
            medoids = rows.values[self.medoid_indices_]
            self.cluster_centers_ = medoids.astype(float_type(medoids.dtype))
        else:
            self.cluster_centers_ = None
        self._n_features_out = result.n_clusters
        return self

    def transform(self, X: Any) -> Reals:
        """The distance from each row to each medoid."""
        rows = self._read_new(X)
        are_points = isinstance(rows, Points) or (is_sparse(rows) and self.metric != "jaccard")
        dtype = float_type(values_of(rows).dtype) if are_points else np.float64
        return self._distances(rows).astype(dtype, copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of distances from the rows to their nearest medoids."""
        apart = self._distances(self._read_new(X)).min(axis=1)
        apart[np.isinf(apart)] = 0  # blank rows, which the cost leaves out too
        weights = read_sample_weight(sample_weight, len(apart))
        return -float((apart if weights is None else apart * weights).sum())

    def _distances(self, rows: Any) -> Floats:
        matrix: Floats = self.result_.transform(rows, n_threads=self.n_threads)
        return matrix
