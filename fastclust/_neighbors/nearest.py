"""Each row's nearest rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.graph import Neighbors
from fastclust._base.run import start_run
from fastclust._base.types import Memory, Progress
from fastclust._native import neighbors as native
from fastclust._neighbors.graph import check_rank
from fastclust._spaces.metrics import Metric, lists_metrics
from fastclust._spaces.space import read_space


@lists_metrics()
def nearest(
    X: Any,
    k: int,
    *,
    queries: Any = None,
    metric: Metric = "euclidean",
    p: float | None = None,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Neighbors:
    """The k nearest rows to each row, or to each of some new rows.

    Neighbours are ordered by distance, and equally near ones by row number. Without `queries`, a
    row is the first of its own neighbours, even among copies.

    Parameters
    ----------
    X : array-like, data frame or Sets
        The rows, or their distances with ``metric="precomputed"``.
    k : int
        From 1 to the number of rows.
    queries : array-like, data frame or Sets, optional
        New rows, read as `X` is. With ``metric="precomputed"``, their distances to all rows.
    metric : str
        {metrics}
    p, n_threads, progress
        As for `dbscan`.
    memory : int or str, optional
        The budget, in bytes or such as "500MB". A neighbour takes 12 bytes. By default, half of
        what the process may use.

    Returns
    -------
    Neighbors

    Examples
    --------
    >>> import fastclust as fc
    >>> found = fc.nearest([[0], [1], [3], [10]], 2)
    >>> found.indices.tolist()
    [[0, 1], [1, 0], [2, 1], [3, 2]]
    >>> fc.nearest([[0], [1], [3], [10]], 2, queries=[[8]]).distances.tolist()
    [[2.0, 5.0]]
    """
    with start_run(n_threads, progress, memory) as run:
        space = asking = read_space(X, metric, p, allow_sparse=True, n_threads=n_threads)
        k = check_rank(k, "k", space)
        if queries is not None:
            reader = space.keep(np.arange(0))
            asking = reader.read_new(queries, "queries", allow_sparse=True, n_threads=n_threads)
        run.advice = "Lower `k` or raise `memory`. fastclust.k_distances keeps only the k-th."
        indices, distances = native.nearest(run, asking, space, k)
    return Neighbors(
        indices=indices,
        distances=distances,
        n_rows=len(space),
        of_queries=queries is not None,
        params={"k": k, **space.params},
    )
