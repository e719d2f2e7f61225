"""Each row's nearest rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.blocks import as_contiguous
from fastclust._base.graph import Neighbors
from fastclust._base.parameters import check_flag, check_random_state, check_seed
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices, Memory, Progress, RandomState
from fastclust._native import neighbors as native
from fastclust._native.run import Run
from fastclust._neighbors.graph import check_rank
from fastclust._spaces.metrics import Metric, lists_metrics
from fastclust._spaces.space import Space, read_space

_RECALL = 0.95
_SHORTEST_LIST = 10  # shorter ones lead to too few neighbours of neighbours
_ALL_THE_SAME = (
    "exact all the same: exact=False only speeds up the search among many wide, dense rows "
    "themselves, by Euclidean, cosine or correlation distance, and not in crowds of near copies"
)


@lists_metrics()
def nearest(
    X: Any,
    k: int,
    *,
    queries: Any = None,
    metric: Metric = "euclidean",
    p: float | None = None,
    exact: bool = True,
    random_state: RandomState = 0,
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
    exact : bool
        False allows a faster search among many wide rows, which finds at least 95% of the true
        neighbours, as checked on a sample. The distances that it gives are still exact.
    random_state : int, Generator or None
        For ``exact=False``.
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
    exact = check_flag(exact, "exact")
    random_state = check_seed(random_state)
    with start_run(n_threads, progress, memory) as run:
        given = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        k = check_rank(k, "k", given)
        run.advice = "Lower `k` or raise `memory`. fastclust.k_distances keeps only the k-th."
        asking, n_found, recall = given, min(k, len(given)), None
        if queries is None:
            indices, distances, recall = find_nearest(run, given, n_found, exact, random_state)
        else:
            reader = given.keep(np.arange(0))
            asking, _ = reader.meet(queries, "queries", allow_sparse=True, n_threads=n_threads)
            indices, distances = native.nearest(run, asking, given.stored_like(asking), n_found)
    if n_found < k:
        indices = np.pad(indices, ((0, 0), (0, k - n_found)), constant_values=-1)
        distances = np.pad(distances, ((0, 0), (0, k - n_found)), constant_values=np.inf)
    return Neighbors(
        indices=asking.spread(given.given_rows(indices)),
        distances=asking.spread(distances, np.inf),
        n_rows=given.n_given,
        of_queries=queries is not None,
        recall=1.0 if recall is None else recall,
        params={"k": k, **given.params, "exact": recall is None},
        notes=() if exact else (_ALL_THE_SAME if recall is None else note_on_recall(recall),),
    )


def find_nearest(
    run: Run,
    space: Space,
    k: int,
    exact: bool = True,
    random_state: RandomState = 0,
    goal: float = _RECALL,
) -> tuple[Indices, Floats, float | None]:
    """The rows' own lists, and their recall unless they are exact."""
    if exact or k == 1 or len(space) < _SHORTEST_LIST:
        return *native.nearest(run, space, space, k), None
    seed = int(check_random_state(random_state).integers(2**63))
    indices, distances, recall = native.nearly_nearest(
        run, space, max(k, _SHORTEST_LIST), k, goal, seed
    )
    return as_contiguous(indices[:, :k], np.int32), as_contiguous(distances[:, :k], float), recall


def note_on_recall(recall: float) -> str:
    return f"approximate: on a sample, {recall:.1%} of the true neighbours were found"
