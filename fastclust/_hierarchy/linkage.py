"""Agglomerative hierarchical clustering."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust._base.parameters import check_choice, check_memory, check_real
from fastclust._base.run import UNLIMITED, start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Floats, Indices, Memory, Progress
from fastclust._base.warnings import warn
from fastclust._hierarchy.cut import cut
from fastclust._inputs.connectivity import read_connectivity
from fastclust._inputs.points import are_sparse
from fastclust._native.linkage import METHODS, link, link_by_genie
from fastclust._spaces.metrics import (
    Metric,
    facts_of,
    lists_metrics,
)
from fastclust._spaces.space import Space, read_space

_ON_CENTROIDS = ("centroid", "median", "ward")
_ON_A_MATRIX = ("complete", "average", "weighted")
_GINI_THRESHOLD = 0.3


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
    gini_threshold: float | None = None,
    connectivity: Any = None,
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
    method : {"ward", "single", "complete", "average", "weighted", "centroid", "median", "genie"}
        The distance between clusters, as in SciPy. Ward, centroid and median need Euclidean points
        or their distances. Genie is single linkage that keeps the clusters' sizes in balance.
    metric : str
        {metrics}
    p : float, optional
        The power for ``metric="minkowski"``.
    gini_threshold : float, optional
        For Genie, from 0 to 1, and by default 0.3. While the Gini index of the sizes is above it,
        a smallest cluster must merge next.
    connectivity : sparse matrix, array-like, Graph or Neighbors, optional
        Only clusters that share an edge may merge. An edge is a cell that isn't 0, in either
        triangle. Pieces that no edge joins merge last. Not for Genie.
    sample_weight : array-like, optional
        A positive weight for each row, which acts as that many copies of it.
    memory : int or str, optional
        The budget for the methods that keep 8 bytes for each pair of rows: complete, average and
        weighted, and Ward, centroid and median on distances. By default half of what the process
        may use. The others need only linear memory.
    n_threads : int, optional
        By default every processor that the process may use. It does not change the result.
    progress : bool or callable
        True for a bar, or a callable that takes (stage, done, total).

    Returns
    -------
    ndarray of shape (n - 1, 4)
        Row i joins two clusters into cluster n + i, and holds their numbers, the height of the
        merge and the count of rows in the new cluster. Clusters below n are the rows of X.
        Rows without neighbours, such as all zeros under "cosine", join last at an infinite height.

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
    return build_tree(
        X,
        method,
        metric,
        p,
        gini_threshold,
        connectivity,
        sample_weight,
        memory,
        n_threads,
        progress,
        skips_blank=connectivity is None,
    )[0]


def build_tree(
    X: Any,
    method: str,
    metric: Metric,
    p: float | None = None,
    gini_threshold: float | None = None,
    connectivity: Any = None,
    sample_weight: Any = None,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
    *,
    along_edges: bool = False,
    skips_blank: bool = False,
) -> tuple[Floats, int]:
    """`linkage`, and the number of pieces in `connectivity`. With `along_edges`, single, complete
    and average linkage measure only the pairs that are edges, as scikit-learn's do.
    """
    method = check_choice(method, "method", [*METHODS, "genie"])
    if gini_threshold is None:
        gini_threshold = _GINI_THRESHOLD
    elif method != "genie":
        raise ValueError(f"gini_threshold goes with method='genie', not with {method!r}")
    gini_threshold = check_real(gini_threshold, "gini_threshold", high=1)
    budget = check_memory(memory)
    facts = facts_of(metric)
    if method in _ON_CENTROIDS and not facts.takes_power:
        _check_euclidean(method, metric)
    if connectivity is not None and method == "genie":
        raise ValueError("method='genie' takes no connectivity: use 'ward' or 'single'")
    if connectivity is not None and method in _ON_CENTROIDS and are_sparse(X):
        raise TypeError(
            f"with connectivity, method={method!r} keeps a dense centre for each row, so X can't "
            "be sparse: use .toarray(), or method='average', 'complete' or 'single'"
        )
    is_flat = isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.kind in "fiu"
    if is_flat and facts.reads in ("points", "angles"):
        raise ValueError(
            "X must be 2-D, not 1-D: use .reshape(-1, 1) for one column of points, or "
            "metric='precomputed' for a condensed matrix of distances"
        )
    space = read_space(X, metric, p, skips_blank=skips_blank, n_threads=n_threads)
    if _looks_like_distances(space):
        warn(
            "X is symmetric with zeros on its diagonal, but is read as points. If it holds "
            "distances, pass metric='precomputed'."
        )
    if method in _ON_CENTROIDS:
        _check_euclidean(method, space.metric)
    weights = space.read_weights(sample_weight)
    if weights is not None and not weights.all():
        raise ValueError(
            f"sample_weight is 0 in row {weights.argmin()}, and every row of a hierarchy needs a "
            "positive weight: drop the row"
        )
    if connectivity is not None and method in _ON_CENTROIDS and facts.reads == "distances":
        raise ValueError(
            f"with connectivity, method={method!r} needs points, not distances: use "
            "method='average', 'complete' or 'single'"
        )
    edges = None if connectivity is None else read_connectivity(connectivity, len(space))
    is_quadratic = method in _ON_A_MATRIX or (
        method in _ON_CENTROIDS and (space.metric == "precomputed" or space.sparse is not None)
    )
    with start_run(n_threads, progress, budget if is_quadratic else UNLIMITED) as run:
        if method == "genie":
            merges = link_by_genie(run, space, np.array([gini_threshold]), weights)[0]
            return _with_blank_rows(merges, space), 1
        run.advice = (
            f"{method.capitalize()} linkage keeps the distance of every pair of rows. Use "
            "fc.birch or fc.cure, or method='single', or 'ward' on points, which need only "
            "linear memory, or raise `memory`."
        )
        merges, n_pieces = link(run, space, method, weights, edges, along_edges)
    return _with_blank_rows(merges, space), n_pieces


def _with_blank_rows(merges: Floats, space: Space) -> Floats:
    """They join last, one by one and at an infinite height, by which `cut` knows them."""
    if space.present is None:
        return merges
    n, blank = space.n_given, np.flatnonzero(~space.present)
    numbers = np.append(np.flatnonzero(space.present), np.arange(n, 2 * n - 2))  # by old number
    merges[:, :2] = numbers[merges[:, :2].astype(np.intp)]
    tops, sizes = numbers[2 * len(space) - 2 :], np.arange(len(space), n) + 1
    return np.vstack([merges, np.column_stack([blank, tops, np.full(len(blank), np.inf), sizes])])


def _check_euclidean(method: str, metric: Metric) -> None:
    if not facts_of(metric).has_means and metric != "precomputed":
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
