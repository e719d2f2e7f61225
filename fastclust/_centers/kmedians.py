"""k-medians."""

from __future__ import annotations

from typing import Any

from fastclust._base.record import record
from fastclust._base.scanning import Scan
from fastclust._base.types import Progress, RandomState
from fastclust._centers.kmeans import LloydResult, fit_centers


@record
class KMediansResult(LloydResult):
    """The result of `kmedians`.

    Attributes
    ----------
    centers : ndarray of float64, shape (n_clusters, n_columns)
    cost : float
        The weighted sum of Manhattan distances from the rows to their centres.
    n_iter : int
        The number of steps that the best start took on all rows.
    """

    _title = "k-medians"
    _manhattan = True


@Scan(has_own_cost=True)
def kmedians(
    X: Any,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 0.0,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> KMediansResult:
    """Group rows around column-wise medians, by Manhattan distance.

    Outliers pull a median far less than they pull a mean. Where a cluster's weight splits exactly
    in half between two values, the median is their midpoint.

    Parameters
    ----------
    X, n_clusters, n_init, max_iter, sample_weight, random_state, n_threads, progress
        As for `kmeans`.
    init : "k-means++", "random" or array of shape (n_clusters, n_columns)
        As for `kmeans`, but "k-means++" draws by Manhattan distance.
    tol : float
        As for `kmeans`, with the squared mean absolute error for the variance within the clusters.
        By default the fit runs until no label changes.

    Returns
    -------
    KMediansResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.kmedians([[0.0], [1.0], [8.0], [50.0], [51.0]], 2)
    >>> result.labels.tolist(), result.centers.tolist(), result.cost
    ([0, 0, 0, 1, 1], [[1.0], [50.5]], 9.0)
    """
    return fit_centers(
        KMediansResult, "manhattan", X, n_clusters, init, n_init, max_iter, tol, sample_weight,
        random_state, n_threads, progress,
    )  # fmt: skip
