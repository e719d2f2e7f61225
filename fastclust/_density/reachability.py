"""Core distances with weights, where new rows join, and the spanning tree that rests on both."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._native import hdbscan as native
from fastclust._native.neighbors import k_distances, nearest
from fastclust._native.run import Run
from fastclust._spaces.space import KeptRows, Space

_MOST_LISTED = 1 << 21
ROUNDING = 1 - 2.0**-40  # as in fc_weighs_enough


class Hosts:
    """Fitted rows that new ones may join. `search(run, queries, k)` lists the nearest of them."""

    def __init__(
        self,
        search: Callable[[Run, Space, int], tuple[Indices, Floats]],
        count: int,
        weights: Floats | None,
        min_samples: int,
    ) -> None:
        self.search, self.count, self.weights, self.min_samples = (
            search,
            count,
            weights,
            min_samples,
        )
        typical = 1 if weights is None else np.median(weights)
        self.first_k = int(np.ceil(min(min_samples / typical, min_samples)))

    @classmethod
    def of(cls, space: Space, weights: Floats | None, min_samples: int) -> Hosts:
        return cls(partial(_search_afresh, space), len(space), weights, min_samples)

    @classmethod
    def of_kept(cls, rows: KeptRows, weights: Floats | None, min_samples: int) -> Hosts:
        most = min(min_samples * (1 if weights is None else 2), len(rows))

        def search(run: Run, queries: Space, k: int) -> tuple[Indices, Floats]:
            if k > most:  # rare, and an index for each such length would add up
                return _search_afresh(rows.stored_like(queries), run, queries, k)
            return rows.nearest(run, queries, k, most)

        return cls(search, len(rows), weights, min_samples)


def _search_afresh(fitted: Space, run: Run, queries: Space, k: int) -> tuple[Indices, Floats]:
    return nearest(run, queries, fitted, k)


def pack_edges(ends: Indices, lengths: Floats) -> Floats:
    edges = np.empty((len(lengths), 2))
    ends_of(edges)[:], edges[:, 1] = ends, lengths
    return edges


def ends_of(edges: Floats) -> Indices:
    return edges.view(np.int32)[:, :2]


def _neighborhoods(
    run: Run, queries: Space, hosts: Hosts, *, are_own: bool = False
) -> Iterator[tuple[Counts, Indices, Floats, Floats]]:
    """Some queries at a time: their rows, nearest fitted rows, distances and core distances.

    A list is made twice as long until it weighs enough, or has all the rows that it can have.
    """
    weights, min_samples = hosts.weights, hosts.min_samples
    waiting, k = np.arange(len(queries)), hosts.first_k
    while len(waiting):
        k, short = min(k, hosts.count), [waiting[:0]]
        step = _MOST_LISTED // k + 1
        for rows in (waiting[at : at + step] for at in range(0, len(waiting), step)):
            asking = queries if len(rows) == len(queries) else queries.take(rows)
            listed, distances = hosts.search(run, asking, k)
            if weights is None and k == min_samples:
                yield rows, listed, distances, distances[:, -1]
                continue
            held = np.ones(listed.shape) if weights is None else weights[listed]
            own = np.zeros((len(rows), 1))
            if are_own and weights is not None:  # a graph needn't store its diagonal
                own = weights[rows, None]
                held[listed == rows[:, None]] = 0
            enough = own + held.cumsum(axis=1) >= min_samples * ROUNDING
            cores = np.where(enough, distances, np.inf).min(axis=1)
            cores[own[:, 0] >= min_samples * ROUNDING] = 0
            done = enough[:, -1] | (listed[:, -1] < 0) | (k == hosts.count)
            short.append(rows[~done])
            yield rows[done], listed[done], distances[done], cores[done]
        waiting, k = np.concatenate(short), 2 * k


def attach(
    run: Run, new: Space, fitted: Hosts, cores: Floats, stretch: float
) -> tuple[Indices, Floats, Floats]:
    """For each new row: the fitted row that it reaches first, at what level, and its core distance.

    The candidates are the rows that make up its `min_samples`. Of equals, the nearest is taken.
    """
    hosts, levels, own = np.zeros(len(new), np.int32), np.empty(len(new)), np.empty(len(new))
    for rows, listed, distances, found in _neighborhoods(run, new, fitted):
        reach = np.maximum(np.maximum(cores[listed], stretch * found[:, None]), distances)
        reach[distances > found[:, None]] = np.inf
        best = np.arange(len(rows)), reach.argmin(axis=1)
        hosts[rows], levels[rows] = np.maximum(listed[best], 0), reach[best]
        own[rows] = stretch * found
    return hosts, levels, own


def reachability_tree(
    run: Run, space: Space, weights: Floats | None, min_samples: int, stretch: float
) -> tuple[Floats, Floats]:
    """The sorted edges and the core distances. A row of weight 0 hangs on as a new row would."""
    n_rows = len(space)
    cores = np.full(n_rows, np.inf)
    if (n_rows if weights is None else weights.sum()) < min_samples * ROUNDING:
        star = np.arange(1, n_rows, dtype=np.int32)[:, None] * np.array([0, 1], np.int32)
        return pack_edges(star, cores[1:]), cores
    if weights is None and stretch == 1:
        return native.spanning_tree(run, space, cores, min_samples), cores
    if weights is None:
        cores = stretch * k_distances(run, space, min_samples)
        return native.spanning_tree(run, space, cores), cores
    if weights.all():
        everyone = Hosts.of(space, weights, min_samples)
        for rows, _, _, found in _neighborhoods(run, space, everyone, are_own=True):
            cores[rows] = stretch * found
        return native.spanning_tree(run, space, cores), cores
    present, absent = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    fitted = space.take(present)
    edges, cores[present] = reachability_tree(run, fitted, weights[present], min_samples, stretch)
    hosts, levels, cores[absent] = attach(
        run,
        space.take(absent),
        Hosts.of(fitted, weights[present], min_samples),
        cores[present],
        stretch,
    )
    ends = np.vstack([present[ends_of(edges)], np.sort(np.c_[present[hosts], absent])])
    edges = pack_edges(ends, np.append(edges[:, 1], levels))
    return edges[edges[:, 1].argsort(kind="stable")], cores
