"""The graph of near rows, and k-distances."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.graph import Graph
from fastclust._base.parameters import check_integer, check_real
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Memory, Progress
from fastclust._native import neighbors as native
from fastclust._native.run import Run
from fastclust._spaces.metrics import (
    Metric,
)
from fastclust._spaces.space import Space, read_space


def rows_within(
    run: Run, space: Space, radius: float, queries: Space | None = None
) -> tuple[Counts, Indices]:
    """The rows of `space` within the radius of each query, as (indptr, rising indices).

    Without `queries` they are the space's own rows, and none is its own neighbour.
    """
    asking = space if queries is None else queries
    return native.radius_graph(run, asking, space, radius, False)[:2]


def neighbor_graph(
    X: Any,
    radius: float,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Graph:
    """Every pair of rows at most `radius` apart, with its distance.

    Parameters
    ----------
    X, metric, p, n_threads, progress
        As for `dbscan`.
    radius : float
        The greatest distance of a pair.
    memory : int or str, optional
        The budget, in bytes or such as "500MB". A pair takes 24 bytes, and pairs are counted
        before any is stored. By default, half of what the process may use.

    Returns
    -------
    Graph
        Symmetric, with no edge from a row to itself. ``data`` holds the distances.

    Examples
    --------
    >>> import fastclust as fc
    >>> graph = fc.neighbor_graph([[0], [1], [3], [10]], radius=2)
    >>> graph.indptr.tolist(), graph.indices.tolist(), graph.data.tolist()
    ([0, 1, 3, 4, 4], [1, 0, 2, 1], [1.0, 1.0, 2.0, 2.0])
    """
    radius = check_real(radius, "radius")
    with start_run(n_threads, progress, memory) as run:
        space = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        run.advice = "Lower `radius` or raise `memory`. fastclust.dbscan needs no stored graph."
        indptr, indices, distances = native.radius_graph(run, space, space, radius, True)
    assert distances is not None
    return Graph(
        indptr=space.spread_starts(indptr), indices=space.given_rows(indices), data=distances
    )


def k_distances(
    X: Any,
    k: int,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Floats:
    """The distance from each row to its k-th nearest row, the row itself being the first.

    A row is core in ``dbscan(X, eps, k)`` when this is at most `eps`.

    Parameters
    ----------
    X, metric, p, n_threads, progress
        As for `dbscan`.
    k : int
        From 1 to the number of rows.

    Returns
    -------
    ndarray of float64
        In the order of the rows. Infinite where a row has too few neighbours at any distance.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.k_distances([[0], [1], [3], [10]], 2).tolist()
    [1.0, 1.0, 2.0, 7.0]
    """
    with start_run(n_threads, progress) as run:
        space = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        k = check_rank(k, "k", space)
        if k > len(space):
            return np.full(space.n_given, np.inf)
        return space.spread(native.k_distances(run, space, k), np.inf)


def check_rank(k: Any, name: str, space: Space) -> int:
    rank = check_integer(k, name)
    if rank > space.n_given:
        raise ValueError(f"{name} is {rank}, but the number of rows is only {space.n_given}")
    return rank
