"""Leader clustering (Hartigan, 1975): one row stands for all that are near it."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.parameters import check_choice, check_real
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Flags, Indices, Progress
from fastclust._native import neighbors as native
from fastclust._native.run import Run, number_by_size
from fastclust._spaces.metrics import Metric, lists_metrics
from fastclust._spaces.space import KeptRows, Space, read_space

_MOST_NEIGHBORS = 24  # for each row, on average, in a graph that is stored
_FEW_ROWS = 256


@record
class LeaderResult(Clustering):
    """The result of `leader`.

    Attributes
    ----------
    leader_indices : ndarray of int32
        The row that leads each cluster. No two are within `radius` of each other.

    Internal
    --------
    leader_rows
    """

    _title: ClassVar[str] = "Leader"

    leader_indices: Indices
    leader_rows: KeptRows  # by rising row

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster of each new row's nearest leader within `radius`, or -1.

        With ``metric="precomputed"``, `new` holds the distances from the new rows to all fitted
        rows, dense or sparse.
        """
        queries, _ = self.leader_rows.meet(new, allow_sparse=True, n_threads=n_threads)
        with start_run(n_threads, progress) as run:
            if not len(queries):
                return np.full(queries.n_given, -1, np.int32)
            nearest = self.leader_rows.nearest_within(run, queries, self.params["radius"])
        return queries.spread(self._leader_labels.take(nearest))

    @kept
    def _leader_labels(self) -> Indices:
        """With a last entry for row -1."""
        return np.append(np.argsort(self.leader_indices), -1).astype(np.int32)

    def _details(self) -> list[str]:
        n_rows = int(self.sizes.sum())
        n_led = n_rows - self.n_clusters
        return [f"rows that follow a leader: {n_led:,} ({n_led / n_rows:.1%})"]

    def _validate(self) -> None:
        super()._validate()
        expect(self.labels is not None and self.sizes.any(), "labels")
        shape, last = (self.n_clusters,), len(self.labels) - 1
        expect_array(self.leader_indices, "leader_indices", np.int32, shape, 0, last)
        expect(isinstance(self.leader_rows, KeptRows), "leaders")
        self.leader_rows._validate()
        expect(len(self.leader_rows) == self.n_clusters, "leaders")
        radius = self.params.get("radius")
        expect(isinstance(radius, float) and 0 <= radius < np.inf, "radius")


@Scan(refusal="leader takes a radius, and no number of clusters")
@lists_metrics()
def leader(
    X: Any,
    radius: float,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    order: Literal["given", "density"] = "given",
    n_threads: int | None = None,
    progress: Progress = False,
) -> LeaderResult:
    """Group near-duplicates: every row is within `radius` of its leader, and no two leaders are.

    Rows are taken in order, and one with no leader within `radius` becomes a leader. Every other
    row then joins its nearest leader. The result is exact, and memory is linear at any `radius`.

    Parameters
    ----------
    X : array-like, data frame or Sets
        The rows, or their distances with ``metric="precomputed"``.
    radius : float
        The greatest distance from a row to its leader.
    metric : str
        {metrics}
    order : {"given", "density"}
        "density" takes the rows with the most others within `radius` first (Butina, 1999), and
        those with equally many in the given order.
    p, n_threads, progress
        As for `dbscan`.

    Returns
    -------
    LeaderResult

    Notes
    -----
    Of equally near leaders, a row chooses as a border row of `dbscan` does.

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.leader([[0], [1], [2], [3], [4]], radius=1)
    >>> result.leader_indices.tolist(), result.labels.tolist()
    ([0, 2, 4], [0, 0, 1, 1, 2])
    >>> result.predict([[3.5], [9]]).tolist()
    [2, -1]
    """
    radius = check_real(radius, "radius")
    check_choice(order, "order", ("given", "density"))
    with start_run(n_threads, progress) as run:
        space = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        queue = np.arange(len(space), dtype=np.int32)
        if order == "density":
            queue = queue[np.argsort(-native.count_within(run, space, radius), kind="stable")]
        leads = _choose_leaders(run, space, radius, queue)
        leaders, others = np.flatnonzero(leads).astype(np.int32), np.flatnonzero(~leads)
        kept = space.keep(leaders)
        labels = np.cumsum(leads, dtype=np.int32) - 1
        labels[others] = _nearest_leaders(run, space.take(others), kept.space, radius)
        _, sizes = number_by_size(run, labels, len(leaders))
    return LeaderResult(
        labels=space.spread(labels),
        sizes=sizes,
        leader_indices=space.given_rows(leaders[np.argsort(labels[leaders])]),
        leader_rows=kept,
        params={"radius": radius, "order": order, **space.params},
    )


def _nearest_leaders(run: Run, rows: Space, leaders: Space, radius: float) -> Indices:
    if not len(rows):
        return np.empty(0, np.int32)
    return native.KeptCores(run, rows, leaders, radius).nearest(run, rows)


def _choose_leaders(run: Run, space: Space, radius: float, queue: Indices) -> Flags:
    """A stretch of the queue is settled by its graph if that is small, and else half by half.

    The first half's leaders strike their followers off the second, which thins it out.
    """
    leads = np.zeros(len(space), bool)
    pending = [(queue, queue[:0])]  # rows to settle, and those whose leaders they haven't met yet
    while pending:
        rows, earlier = pending.pop()
        if len(earlier):
            leaders = space.take(earlier[leads[earlier]])
            rows = rows[_nearest_leaders(run, space.take(rows), leaders, radius) < 0]
        if len(rows) > _FEW_ROWS and native.is_crowded(run, space, rows, radius, _MOST_NEIGHBORS):
            first, second = np.array_split(rows, 2)
            pending += [(second, first), (first, first[:0])]
        elif len(rows) == len(space):
            return native.choose_leaders(run, space, radius, rows)
        elif len(rows):
            in_turn = np.arange(len(rows), dtype=np.int32)
            leads[rows] = native.choose_leaders(run, space.take(rows), radius, in_turn)
    return leads
