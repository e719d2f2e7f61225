"""CURE as an estimator."""

from __future__ import annotations

from typing import Any, Self

from fastclust._base.types import Memory, RandomState, SampleSize
from fastclust._cure.api import cure
from fastclust.estimators._base import ResultClusterer


class CURE(ResultClusterer):
    """`fastclust.cure` as an estimator, with that function's parameters.

    Attributes
    ----------
    labels_ : ndarray
    representatives_, representative_labels_ : ndarray
        The representatives of all clusters, and the cluster of each.
    result_ : CureResult

    Examples
    --------
    >>> from fastclust.estimators import CURE
    >>> CURE(2).fit_predict([[0, 0], [1, 0], [2, 0], [3, 0], [0, 4], [1, 4]]).tolist()
    [0, 0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_representatives: int = 10,
        shrink: float = 0.3,
        sample_size: SampleSize = "auto",
        n_partitions: int = 1,
        drop_outliers: bool = True,
        random_state: RandomState = 0,
        memory: Memory = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_representatives = n_representatives
        self.shrink = shrink
        self.sample_size = sample_size
        self.n_partitions = n_partitions
        self.drop_outliers = drop_outliers
        self.random_state = random_state
        self.memory = memory
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        result = self._fit_with(cure, self._read(X, reset=True))
        self.representatives_ = result.representatives.copy()
        self.representative_labels_ = result.representative_labels.copy()
        return self
