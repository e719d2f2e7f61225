"""Agglomerative hierarchical clustering."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust._base.parameters import check_choice, check_memory
from fastclust._base.run import UNLIMITED, start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Floats, Indices, Memory, Progress
from fastclust._base.warnings import warn
from fastclust._hierarchy.cut import cut
from fastclust._inputs.points import read_weights
from fastclust._native.linkage import METHODS, link
from fastclust._spaces.metrics import (
    METRICS,
    Metric,
    facts_of,
    lists_metrics,
)
from fastclust._spaces.space import Space, read_space

_ON_CENTROIDS = ("centroid", "ward")
_ON_A_MATRIX = ("complete", "average")


def _cuts(X: Any, counts: list[int], **options: Any) -> Iterator[Indices]:
    merges = linkage(X, **options)
    return (cut(merges, k) for k in counts)


@Scan(fits=_cuts, title=lambda options: f"{options.get('method', 'ward')} linkage")
@lists_metrics()
def linkage(
    X: Any,
    method: str = "ward",
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    sample_weight: Any = None,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Floats:
    """Merge the two closest clusters until one is left, and return SciPy's linkage matrix.

    Parameters
    ----------
    X : array-like, data frame or Sets
        Points, sets for ``metric="jaccard"``, or a square or condensed matrix of distances for
        ``metric="precomputed"``.
    method : {"ward", "single", "complete", "average", "centroid"}
        The distance between clusters, as in SciPy. Ward and centroid need Euclidean points.
    metric : str
        {metrics}
    p : float, optional
        The power for ``metric="minkowski"``.
    sample_weight : array-like, optional
        A positive weight for each row, which acts as that many copies of it.
    memory : int or str, optional
        The budget for complete and average linkage, which keep 8 bytes for each pair of rows. By
        default half of what the process may use. The other methods need only linear memory.
    n_threads : int, optional
        By default every processor that the process may use. It does not change the result.
    progress : bool or callable
        True for a bar, or a callable that takes (stage, done, total).

    Returns
    -------
    ndarray of shape (n - 1, 4)
        Row i joins two clusters into cluster n + i, and holds their numbers, the height of the
        merge and the count of rows in the new cluster. Clusters below n are the rows of X.

    See Also
    --------
    cut : Flat clusters from the matrix.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.linkage([[0], [1], [5], [7]], "average")
    array([[0. , 1. , 1. , 2. ],
           [2. , 3. , 2. , 2. ],
           [4. , 5. , 5.5, 4. ]])
    """
    method = check_choice(method, "method", METHODS)
    budget = check_memory(memory)
    facts = facts_of(metric)
    if method in _ON_CENTROIDS and not facts.takes_power:
        _check_euclidean(method, metric)
    if facts.reads in ("points", "angles") and getattr(X, "ndim", None) == 1:
        raise ValueError(
            "X must be 2-D, not 1-D: use .reshape(-1, 1) for one column of points, or "
            "metric='precomputed' for a condensed matrix of distances"
        )
    space = read_space(X, metric, p)
    if _looks_like_distances(space):
        warn(
            "X is symmetric with zeros on its diagonal, but is read as points. If it holds "
            "distances, pass metric='precomputed'."
        )
    if method in _ON_CENTROIDS:
        _check_euclidean(method, space.metric)
    weights = read_weights(sample_weight, len(space))
    if weights is not None and not weights.all():
        raise ValueError(
            f"sample_weight is 0 in row {weights.argmin()}, and every row of a hierarchy needs a "
            "positive weight: drop the row"
        )
    with start_run(n_threads, progress, budget if method in _ON_A_MATRIX else UNLIMITED) as run:
        run.advice = (
            f"{method.capitalize()} linkage keeps the distance of every pair of rows. Use "
            "fc.birch or fc.cure, or method='ward' or 'single', which need only linear memory, "
            "or raise `memory`."
        )
        return link(run, space, method, weights)


def _check_euclidean(method: str, metric: Metric) -> None:
    if not METRICS[metric].has_means:
        raise ValueError(
            f"method={method!r} works on centroids, so it needs points with metric='euclidean', "
            f"not {metric!r}: use method='average', 'complete' or 'single'"
        )


def _looks_like_distances(space: Space) -> bool:
    if (
        space.values is None
        or space.metric == "precomputed"
        or not 2 < len(space) == space.n_columns
    ):
        return False
    corner = space.values[:256, :256]
    symmetric = corner.min() >= 0 and np.allclose(corner, corner.T, atol=0)
    return bool(symmetric and corner.any() and not corner.diagonal().any())
