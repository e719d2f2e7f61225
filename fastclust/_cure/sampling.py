"""CURE's default samples, which hold rows of every cluster that BIRCH finds.

BIRCH surveys a uniform pool of rows. A cluster too small to show in the pool is among the strays:
the rows far from all that the survey found. Those join the pool, at a weight that makes up for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.draws import draw_distinct
from fastclust._base.types import Counts, Flags, Floats, Indices, Reals
from fastclust._birch.entries import (
    ENTRIES_PER_CLUSTER,
    Plan,
    all_entries,
    best_clusters,
    sparseness_of,
)
from fastclust._birch.features import Features
from fastclust._birch.options import DEFAULT_ENTRIES
from fastclust._birch.outliers import FEWEST_WITNESSES
from fastclust._birch.refine import label_rows
from fastclust._birch.sketch import SKETCHED_COLUMNS, rough_median, sketch
from fastclust._birch.tree import FeatureTree
from fastclust._centers.steps import Centers, Rows, nearest_centers
from fastclust._inputs.points import read_points
from fastclust._native.run import Run

_POOL_ROWS, _POOL_CELLS = 100_000, 2**23
_FEWEST_ENTRIES, _ENTRY_CELLS = 500, 2**18
_OWN_RADII, _STRAY_RADII = 3.0, 5.0  # beyond these from its part's centre: scatter, and a stray
_ROWS_PER_PART = 40  # in a sample, which is enough for a cluster to stand apart
_LEAST_SHARE = 1 / 2_000  # of all rows, for a group that only its isolation speaks for
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, whatever the period of the rows


@dataclass(frozen=True, eq=False)
class Pool:
    """Rising row numbers, their values, and how many rows each stands for, if that differs."""

    rows: Indices | Counts
    values: Reals
    weights: Floats | None = None

    def take(self, positions: Counts) -> Pool:
        """A sample: rising positions, whose rows then count alike."""
        if len(positions) == len(self.rows):
            return Pool(self.rows, self.values)
        return Pool(self.rows[positions], self.values.take(positions, 0))


@dataclass(frozen=True, eq=False)
class Net:
    """Catches this share of the rows that are beyond the squared reach of their nearest centre."""

    centers: Centers
    reach: Floats
    share: float
    origin: Floats  # of the sketch, among whose columns the centres are

    def cast(self, run: Run, values: Reals, first_row: int = 0) -> Pool:
        caught = []
        for block in row_blocks(len(values), 32 if values.shape[1] >= SKETCHED_COLUMNS else 1):
            surveyed = Rows(sketch(run, values[block], self.origin))
            labels = label_rows(run, surveyed, self.centers, self.reach)
            rows = block.start + np.flatnonzero(labels < 0)
            caught.append(rows[(first_row + rows) * _GOLDEN % 1 < self.share])
        rows = np.concatenate(caught)
        return Pool(first_row + rows, values[rows])


def pool_size(sample_size: int, n_columns: int) -> int:
    return max(min(_POOL_ROWS, _POOL_CELLS // n_columns), 4 * sample_size)


def survey(
    run: Run, pool: Pool, n_rows: int, n_clusters: int, cast: Callable[[Net], Pool]
) -> Survey:
    """Of the pool, with the strays that `cast` catches among all rows."""
    found = Survey(run, pool, n_clusters)
    if len(pool.rows) == n_rows:
        return found
    centers, reach = found.parts._means(), (_STRAY_RADII * found.parts.radii) ** 2
    reach[found.parts.sizes < _ROWS_PER_PART] = -1  # the pool has too few of these rows
    stays = label_rows(run, Rows(found.values), centers, reach) >= 0
    weight = n_rows / len(stays)
    share = min(len(stays) / 4 / (weight * (np.count_nonzero(~stays) + 1)), 1)
    if share * weight <= 1:
        return found
    strays = cast(Net(centers, reach, share, found.origin))
    if len(strays.rows) < FEWEST_WITNESSES:
        return found
    rows = np.append(pool.rows[stays], strays.rows.astype(pool.rows.dtype))
    values = np.vstack([pool.values[stays], strays.values])
    weights = np.repeat([weight, 1 / share], [stays.sum(), len(strays.rows)])
    order = rows.argsort(kind="stable")
    return Survey(run, Pool(rows[order], values[order], weights[order]), n_clusters)


class Survey:
    """A pool's parts: BIRCH's clusters, and the small groups that stand apart."""

    def __init__(self, run: Run, pool: Pool, n_clusters: int) -> None:
        limit = min(max(_ENTRY_CELLS // pool.values.shape[1], _FEWEST_ENTRIES), DEFAULT_ENTRIES)
        tree = FeatureTree(max_entries=max(limit, ENTRIES_PER_CLUSTER * n_clusters))
        self.origin = rough_median(pool.values)
        self.values = sketch(run, pool.values, self.origin)
        tree._insert(run, read_points(self.values), pool.weights, len(pool.rows))
        self.pool, self._run, self._entries = pool, run, all_entries(run, tree)
        self._entries_are_rows = tree._backlog.n_rows == len(self._entries)
        self._plan = Plan.check(n_clusters, "ward", None, True)
        self._sparseness = sparseness_of(run, self._entries, self._plan)

    @cached_property
    def parts(self) -> Features:
        clusters, _ = best_clusters(self._run, self._entries, self._sparseness, self._plan)
        islands = self._sparseness.islands(_LEAST_SHARE, 1 / (4 * self._plan.n_clusters))
        return Features.of(np.vstack([clusters.table, islands.table]))

    @cached_property
    def _labels(self) -> Indices:
        reach = (_OWN_RADII * self.parts.radii) ** 2
        return label_rows(self._run, Rows(self.values), self.parts._means(), reach)

    @cached_property
    def _sparse(self) -> Flags:
        none = np.zeros(len(self._entries), bool)
        return next(self._sparseness.scattered(FEWEST_WITNESSES), none)

    def is_scatter(self, positions: Counts) -> Flags:
        """Far from its part, and in a sparse entry: parts are round, and clusters may not be."""
        found: Flags = self._labels[positions] < 0
        found[found] = self._is_sparse(positions[found])
        return found

    def _is_sparse(self, positions: Counts) -> Flags:
        if not (len(positions) and self._sparse.any()):
            return np.zeros(len(positions), bool)
        if self._entries_are_rows:
            return self._sparse[positions]
        rows = Rows(self.values[positions])
        return self._sparse[nearest_centers(self._run, rows, self._entries._means())]

    def has_cluster_of_scatter(self, positions: Counts, labels: Indices) -> bool:
        """Whether scatter is most of some cluster."""

        def fills_a_cluster(flags: Flags) -> bool:
            return bool(np.bincount(labels + 1, flags - 0.5)[1:].max() > 0)

        # Scatter is sparse. A fit of all rows has needed no parts so far, and that may spare them.
        if len(positions) == len(self.values) and not fills_a_cluster(self._is_sparse(positions)):
            return False
        return fills_a_cluster(self.is_scatter(positions))

    def samples(self, size: int, rng: np.random.Generator, *, clean: bool) -> Iterator[Counts]:
        """Rising positions: uniform but for small parts, and if `clean` without scatter."""
        bins, weights = self._labels + 1, self.pool.weights
        weights = np.ones(len(bins)) if weights is None else weights
        if clean:
            weights = weights * ~self.is_scatter(np.arange(len(bins)))
        expected = np.bincount(bins, weights) * (size / weights.sum())
        quota = min(_ROWS_PER_PART, size / (2 * len(expected)))
        boosts = np.append(1, quota / np.clip(expected[1:], 1e-100, quota))
        chances = weights * boosts[bins]
        while True:
            yield np.sort(draw_distinct(chances, size, rng))
