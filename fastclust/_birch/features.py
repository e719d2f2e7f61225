"""Clustering features as arrays."""

from __future__ import annotations

import numpy as np

from fastclust._base.kept import keep
from fastclust._base.record import Record, record
from fastclust._base.types import Counts, Flags, Floats, Indices
from fastclust._birch.sketch import SKETCHED_COLUMNS, rough_median, sketch
from fastclust._centers.steps import Centers, Rows, nearest_centers
from fastclust._native.birch import centers_about, gaps, sum_by
from fastclust._native.run import Run

WEIGHT, SCATTER, ROWS, ANCHOR = range(4)  # the columns of a table, as in csrc/birch/feature.h


@record
class Features(Record):
    """Read-only summaries of groups of rows, one for each entry of a CF tree.

    Attributes
    ----------
    weights : ndarray
        The total weight of each entry, which is its number of rows if they have no weights.
    sizes : ndarray of int64
        Its number of rows of positive weight.
    centers : ndarray
        Its mean.
    scatters : ndarray
        Its weighted sum of squared distances from the mean.
    radii, diameters : ndarray
        The root mean squared distance of its rows from the mean, and from each other.
    parents : ndarray of int32
        The entry one level up that holds it, or -1.
    """

    table: Floats
    parents: Indices

    @classmethod
    def of(cls, table: Floats) -> Features:
        return cls(table=table, parents=np.full(len(table), -1, np.int32))

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Features: {len(self):,} entries of total weight {self.weights.sum():,.10g}"

    @property
    def weights(self) -> Floats:
        return self.table[:, WEIGHT].copy()

    @property
    def sizes(self) -> Counts:
        return self.table[:, ROWS].astype(np.int64)

    @property
    def scatters(self) -> Floats:
        return self.table[:, SCATTER].copy()

    @property
    def centers(self) -> Floats:
        anchors, offsets = self._halves()
        return anchors + offsets

    @property
    def radii(self) -> Floats:
        return np.sqrt(self.scatters / self.weights)

    @property
    def diameters(self) -> Floats:
        weights = self.weights
        others = weights - np.minimum(weights / self.sizes, 1)
        return np.sqrt(2 * self.scatters / np.where(others > 0, others, np.inf))

    def classic(self) -> tuple[Floats, Floats, Floats]:
        """The paper's (N, LS, SS): weight, linear sum and sum of squares."""
        weights, centers = self.weights, self.centers
        squares = self.scatters + weights * (centers * centers).sum(axis=1)
        return weights, weights[:, None] * centers, squares

    def _halves(self) -> tuple[Floats, Floats]:
        middle = (self.table.shape[1] + ANCHOR) // 2
        return self.table[:, ANCHOR:middle], self.table[:, middle:]

    def _take(self, which: Flags) -> Features:
        return self if which.all() else Features.of(self.table[which])

    def _means(self) -> Centers:
        anchors, offsets = self._halves()
        return Centers(anchors=anchors.copy(), offsets=offsets.copy())

    def _errors(self, run: Run, clusters: Features, own: Indices | int = 0) -> Floats:
        """The mean squared distance of each entry's rows from the mean of its own cluster."""
        squares = gaps(run, self.table, clusters.table, np.full(len(self), own, np.int64))
        return squares + self.scatters / self.weights

    def _nearest(self, run: Run, clusters: Features) -> tuple[Indices, Floats]:
        """The cluster that is nearest to each entry's mean, and the entry's error there."""
        origin = clusters._sum(run)._halves()[0][0]
        places, centers = (centers_about(run, each.table, origin)[0] for each in (self, clusters))
        nearest = nearest_centers(run, Rows(places), Centers.at(centers))
        return nearest, self._errors(run, clusters, nearest)

    def _relative_centers(self, run: Run) -> tuple[Floats, float]:
        """The means less a median of the rows, which an exact shift of the data doesn't change,
        and the greatest size among them."""
        return keep(
            self,
            "_centers",
            lambda: centers_about(run, self.table, rough_median(self._halves()[0])),
        )

    def _sketched(self, run: Run) -> Features:
        """The same entries, whose means are a sketch if they are wide."""
        d = self._halves()[0].shape[1]
        if d < SKETCHED_COLUMNS:
            return self
        means = sketch(run, self._relative_centers(run)[0], np.zeros(d))
        return Features.of(np.hstack([self.table[:, :ANCHOR], means, np.zeros_like(means)]))

    def _sum(self, run: Run) -> Features:
        return keep(self, "_whole", lambda: self._sum_by(run, np.zeros(len(self), np.int32)))

    def _sum_by(self, run: Run, labels: Indices) -> Features:
        """One feature for each label from 0 up, of which none is skipped. -1 is left out."""
        return Features.of(sum_by(run, self.table, labels, int(labels.max()) + 1))


def split_levels(
    height: int, counts: Indices, table: Floats, n_outliers: int
) -> tuple[tuple[Features, ...], Features]:
    """A flattened tree's levels from the root down, and its outliers."""
    table.flags.writeable = False
    levels = [Features.of(table[: counts[0]])]
    start = 0  # node i + 1 hangs from entry i
    for _ in range(height - 1):
        end = start + len(levels[-1])
        parents = np.repeat(np.arange(end - start, dtype=np.int32), counts[start + 1 : end + 1])
        levels.append(Features(table=table[end : end + len(parents)], parents=parents))
        start = end
    return tuple(levels), Features.of(table[len(table) - n_outliers :])
