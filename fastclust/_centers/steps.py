"""The steps that all methods with centres share: label rows, and take means and errors.

Labels are contiguous int32 in [-1, k). Rows labelled -1 or of weight 0 count for nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastclust._base.kept import keep
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices, Reals
from fastclust._inputs.points import SparsePoints, Values
from fastclust._native import centers as native
from fastclust._native.run import Run

_THIN_COLUMNS = 512


@dataclass(frozen=True, eq=False)
class Rows:
    """Checked values with their weights. Weights and labels go by position in `subset`."""

    values: Values
    weights: Floats | None = None
    subset: Indices | None = None  # rising row numbers, or None for all
    spherical: bool = False  # they are unit vectors, and `lloyd` keeps its centres so

    def __len__(self) -> int:
        return len(self.values if self.subset is None else self.subset)

    @property
    def is_thin(self) -> bool:
        """Sparse in so many columns that the centres, which are dense, make Lloyd's steps slow."""
        return isinstance(self.values, SparsePoints) and self.values.n_columns >= _THIN_COLUMNS

    def some(self, positions: Indices, weights: Floats | None) -> Rows:
        """The rows at these rising positions, with new weights and without a copy."""
        subset = positions if self.subset is None else self.subset[positions]
        return replace(self, weights=weights, subset=subset)

    def with_weight(self) -> Rows:
        """Without the rows of weight 0."""
        if self.weights is None or self.weights.all():
            return self
        return self.some(
            np.flatnonzero(self.weights).astype(np.int32), self.weights[self.weights > 0]
        )

    def take(self, positions: Any) -> Reals:
        """A few rows, dense."""
        rows = positions if self.subset is None else self.subset[positions]
        if isinstance(self.values, SparsePoints):
            return self.values.take(rows).to_dense()
        taken: Reals = self.values[rows]
        return taken


@record
class Centers(Record):
    """Each centre is a nearby row plus an offset, and so loses no digits far from the origin.

    A row's error is its squared Euclidean distance from its centre, or its Manhattan distance.
    """

    anchors: Floats
    offsets: Floats
    manhattan: bool = False

    @classmethod
    def at(cls, positions: Any, *, manhattan: bool = False) -> Centers:
        positions = positions.to_dense() if isinstance(positions, SparsePoints) else positions
        anchors = np.array(positions, dtype=np.float64, order="C")
        return cls(anchors=anchors, offsets=np.zeros_like(anchors), manhattan=manhattan)

    @classmethod
    def zeros(cls, count: int, n_columns: int) -> Centers:
        return cls(anchors=np.zeros((count, n_columns)), offsets=np.zeros((count, n_columns)))

    @property
    def positions(self) -> Floats:
        return self.anchors + self.offsets

    def __len__(self) -> int:
        return len(self.anchors)

    def take(self, which: Any) -> Centers:
        return Centers(
            anchors=self.anchors[which], offsets=self.offsets[which], manhattan=self.manhattan
        )

    def minus(self, other: Centers) -> Floats:
        """The vectors from `other` to these, without rounding either to a position."""
        return (self.anchors - other.anchors) + (self.offsets - other.offsets)

    def label(self, run: Run, rows: Rows, *, reports: bool = True) -> Indices:
        """`nearest_centers`, for centres that will move no more: they keep their search."""
        values = rows.values
        storage = "sparse" if isinstance(values, SparsePoints) else values.itemsize == 8
        search = keep(self, f"_search {run.isa} {storage}", native.KeptCenters, run, rows, self)
        return search.nearest(run, rows, reports)

    def _validate(self) -> None:
        super()._validate()
        expect_array(self.anchors, "anchors", np.float64, (None, None), -1e131, 1e131)
        expect_array(self.offsets, "offsets", np.float64, self.anchors.shape, -1e131, 1e131)
        expect(self.anchors.size and isinstance(self.manhattan, bool), "centres")


def nearest_centers(run: Run, rows: Rows, centers: Centers, *, reports: bool = True) -> Indices:
    """The nearest centre of each row, exactly. A tie goes to the first."""
    return native.nearest(run, rows, centers, reports)


def row_errors(run: Run, rows: Rows, labels: Indices, centers: Centers) -> Floats:
    """Each row's unweighted error against its own centre, and 0 for label -1."""
    return native.errors(run, rows, labels, centers, True)


def cluster_errors(run: Run, rows: Rows, labels: Indices, centers: Centers) -> Floats:
    """The weighted sum of errors in each cluster."""
    return native.errors(run, rows, labels, centers, False)


def cluster_means(run: Run, rows: Rows, labels: Indices, k: int) -> tuple[Centers, Floats]:
    """Each cluster's weighted mean, anchored at its first row, and its weight.

    An empty cluster has weight 0 and lies at the origin.
    """
    means = Centers.zeros(k, rows.values.shape[1])
    return means, native.fill_means(run, rows, labels, means)


@dataclass(frozen=True, eq=False)
class Whole:
    """Some rows as one cluster."""

    mean: Centers
    weight: float
    error: float


def as_one_cluster(run: Run, rows: Rows) -> Whole:
    """The rows keep the answer."""

    def measure() -> Whole:
        together = np.zeros(len(rows), np.int32)
        mean, weight = cluster_means(run, rows, together, 1)
        return Whole(mean, float(weight[0]), float(cluster_errors(run, rows, together, mean)[0]))

    return keep(rows, "_whole", measure)


def cluster_medians(run: Run, rows: Rows, labels: Indices, k: int) -> Centers:
    """Each cluster's weighted median, column by column. The rows are dense."""
    medians = replace(cluster_means(run, rows, labels, k)[0], manhattan=True)  # as guesses
    native.fill_means(run, rows, labels, medians)
    return medians


def merge_means(parts: Sequence[tuple[Centers, Floats]]) -> tuple[Centers, Floats]:
    """`cluster_means` of all rows, from its results on consecutive parts of them."""
    anchors, sums = np.zeros((2, *parts[0][0].anchors.shape))
    total = np.zeros(len(anchors))
    for means, weights in parts:
        anchors[total == 0] = means.anchors[total == 0]
        sums += weights[:, None] * ((means.anchors - anchors) + means.offsets)
        total += weights
    return Centers(anchors=anchors, offsets=sums / np.where(total > 0, total, 1)[:, None]), total
