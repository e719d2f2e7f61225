"""ROCK as an estimator."""

from __future__ import annotations

from typing import Any, Self

from fastclust._base.types import Memory, RandomState, SampleSize
from fastclust._rock import rock
from fastclust._rock.nearness import RockMetric
from fastclust.estimators._base import MetricClusterer
from fastclust.estimators._reading import read_sample_weight


class ROCK(MetricClusterer):
    """`fastclust.rock` as an estimator, with that function's parameters.

    X is a table of categories, baskets or a sparse matrix, and needs no encoder in front.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each row, or -1.
    n_clusters_ : int
        The number that was found.
    theta_ : float or None
        The threshold, given or chosen.
    result_ : RockResult
        It has `describe()`, the merges and the scan of thetas.

    Examples
    --------
    >>> from fastclust.estimators import ROCK
    >>> baskets = [{"tea", "milk"}, {"tea", "milk", "jam"}, {"tea", "jam"}] * 2
    >>> baskets += [{"beer", "nuts"}, {"beer", "nuts", "dip"}] * 2
    >>> ROCK(2).fit(baskets).predict([{"nuts", "dip"}, {"soap"}]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        theta: float | None = None,
        f: float | None = None,
        metric: RockMetric = "jaccard",
        radius: float | None = None,
        p: float | None = None,
        min_cluster_size: int | None = None,
        min_neighbors: int = 1,
        weed_at: int | None = None,
        weed_below: int = 3,
        sample_size: SampleSize = "auto",
        refine: bool | None = None,
        item_weights: Any = None,
        taxonomy: Any = None,
        memory: Memory = None,
        random_state: RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.theta = theta
        self.f = f
        self.metric = metric
        self.radius = radius
        self.p = p
        self.min_cluster_size = min_cluster_size
        self.min_neighbors = min_neighbors
        self.weed_at = weed_at
        self.weed_below = weed_below
        self.sample_size = sample_size
        self.refine = refine
        self.item_weights = item_weights
        self.taxonomy = taxonomy
        self.memory = memory
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        rows = self._read(X, reset=True)
        if sample_weight is not None:
            n_rows = rows.shape[0] if hasattr(rows, "shape") else len(rows)
            sample_weight = read_sample_weight(sample_weight, n_rows)
        result = self._fit_with(rock, rows, sample_weight=sample_weight)
        self.n_clusters_, self.theta_ = result.n_clusters, result.theta
        return self
