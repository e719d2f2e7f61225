"""DBSCAN on the same rows at several eps, which measures them as seldom as it can."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.types import Flags, Floats, Indices
from fastclust._inputs.points.precomputed import SparseRows
from fastclust._native import neighbors as native
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_NARROW, _WIDE = 3, 64  # columns
_LONGEST_LIST, _MOST_NEIGHBORS = 32, 100
_MOST_SEARCHED = 0.25  # of the rows


class Fit(NamedTuple):
    labels: Indices
    is_core: Flags
    n_clusters: int


class Refits:
    def __init__(self, run: Run, space: Space, k: int) -> None:
        self._run, self._space, self._k = run, space, k
        self._lists: tuple[Indices, Floats] | None = None
        self._floor = -np.inf  # an eps at which the lists left too much open

    def k_distances(self) -> Floats:
        """Of all rows. Where no grid makes fits cheap, the lists behind them are kept."""
        run, space, k = self._run, self._space, self._k
        is_points = space.metric != "precomputed" and space.sets is None
        if not is_points or space.n_columns <= _NARROW or k > _LONGEST_LIST:
            return native.k_distances(run, space, k)
        self._lists = native.nearest(run, space, space, k)
        return self._lists[1][:, -1].copy()

    def at(self, eps: float) -> Fit:
        return self._by_lists(eps) or self._fit(self._space, eps)

    def narrowing(self, eps: float, rows: Any) -> tuple[Fit, Callable[[float], Indices]]:
        """`at`, and a function that labels these rows at any narrower eps."""
        near = cache(lambda: _measured_once(self._run, self._space, eps))
        fit = self._by_lists(eps) or self._fit(near(), eps)
        # Noise stays noise under a narrower eps, and makes no other row core.
        clustered = np.flatnonzero(fit.labels >= 0)
        part, places = cache(lambda: near().take(clustered)), np.full_like(fit.labels, -1)
        places[clustered] = np.arange(len(clustered))
        places = places[rows]

        def labels_at(narrower: float) -> Indices:
            if found := self._by_lists(narrower):
                return np.asarray(found.labels[rows])
            return np.where(places < 0, -1, self._fit(part(), narrower).labels[places])

        return fit, labels_at

    def _fit(self, space: Space, eps: float) -> Fit:
        return Fit(*native.dbscan(self._run, space, eps, self._k, None)[:3])

    def _by_lists(self, eps: float) -> Fit | None:
        """A link that the lists miss has an end outside the largest of their clusters. If such
        core rows are few, they search for themselves."""
        if self._lists is None or eps <= self._floor:
            return None
        run, space = self._run, self._space
        fit = Fit(*native.dbscan_by_lists(run, space, eps, *self._lists))
        if fit.n_clusters < 2:
            return fit
        largest = np.bincount(fit.labels[fit.is_core]).argmax()
        rows = np.flatnonzero(fit.is_core & (fit.labels != largest)).astype(np.int32)
        if len(rows) > _MOST_SEARCHED * len(space) or native.is_crowded(
            run, space, rows, eps, _MOST_NEIGHBORS
        ):
            self._floor = eps
            return None
        indptr, indices, _ = native.radius_graph(run, space.take(rows), space, eps, False)
        return Fit(*native.dbscan_by_lists(run, space, eps, *self._lists, (rows, indptr, indices)))


def _measured_once(run: Run, space: Space, eps: float) -> Space:
    """A space for fits up to eps: the graph of wide rows, if that is small, or else the rows."""
    n_rows = len(space)
    if space.n_columns < _WIDE or space.metric == "precomputed":
        return space
    if native.is_crowded(run, space, np.arange(n_rows, dtype=np.int32), eps, _MOST_NEIGHBORS):
        return space
    indptr, indices, distances = native.radius_graph(run, space, space, eps, True)
    assert distances is not None
    graph = SparseRows(indptr, indices, distances)
    return Space(
        metric="precomputed", n_rows=n_rows, n_columns=n_rows, layout="sparse", graph=graph
    )
