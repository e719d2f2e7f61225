"""The whole state of a CF tree as a record, for pickling and saving."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices
from fastclust._birch.features import ANCHOR, ROWS, SCATTER, WEIGHT
from fastclust._birch.options import NAMES, check_options, native_options
from fastclust._inputs.points import LARGEST_VALUE
from fastclust._native.birch import least_memory, outlier_capacity

_MOST_ROWS = 2**53
_MOST_WEIGHT = 1e46  # that many rows of the largest sample_weight


@record
class TreeSnapshot(Record):
    """The arrays are None until the tree has seen a row."""

    options: dict[str, Any]
    threshold: float
    guards: tuple[float, float] | None = None  # as in csrc/birch/absorb.h
    n_rows: int = 0
    n_rebuilds: int = 0
    height: int = 1
    n_outliers: int = 0
    columns: tuple[str, ...] | None = None
    bounds: Floats | None = None  # the least and the greatest of each column
    counts: Indices | None = None  # the entries in each node, level by level from the root
    table: Floats | None = None  # the features of those entries, and then of the outliers

    def _validate(self) -> None:
        super()._validate()
        expect(isinstance(self.options, dict) and set(self.options) == set(NAMES), "tree options")
        try:
            expect(check_options(self.options) == self.options, "tree options")
        except TypeError as error:
            raise ValueError(f"invalid tree options: {error}") from error
        expect(type(self.options["memory"]) in (int, type(None)), "tree options")
        expect(isinstance(self.threshold, float), "threshold")
        expect(self.options["threshold"] <= self.threshold < np.inf, "threshold")
        if self.guards is not None:
            expect(isinstance(self.guards, tuple) and len(self.guards) == 2, "guards")
            expect(all(type(weight) is float and weight > 0 for weight in self.guards), "guards")
        for name in ("n_rows", "n_rebuilds", "height", "n_outliers"):
            value = getattr(self, name)
            expect(type(value) is int and 0 <= value <= _MOST_ROWS, name)
        if self.bounds is None or self.counts is None or self.table is None:
            parts = (self.bounds, self.counts, self.table, self.columns)
            expect(all(part is None for part in parts) and self.n_rows == 0, "empty tree")
            return

        expect_array(self.bounds, "bounds", np.float64, (2, None), -LARGEST_VALUE, LARGEST_VALUE)
        n_columns = self.bounds.shape[1]
        expect(n_columns > 0, "bounds")
        if self.columns is not None:
            expect(isinstance(self.columns, tuple) and len(self.columns) == n_columns, "columns")
            expect(all(isinstance(column, str) for column in self.columns), "columns")
        expect_array(self.counts, "node sizes", np.int32, (None,), low=0)
        expect_array(self.table, "features", np.float64, (None, ANCHOR + 2 * n_columns))
        self._validate_shape(self.counts, len(self.table), native_options(self.options, n_columns))
        weights, rows = self.table[:, WEIGHT], self.table[:, ROWS]
        expect(((weights > 0) & (weights <= _MOST_WEIGHT)).all(), "weights of features")
        expect(((rows >= 1) & (rows <= self.n_rows)).all(), "row counts of features")
        expect((self.table[:, SCATTER] >= 0).all(), "scatters of features")
        means = self.table[:, ANCHOR:]
        expect(max(-means.min(initial=0), means.max(initial=0)) <= 4 * LARGEST_VALUE, "means")

    def _validate_shape(self, counts: Indices, n_features: int, native: dict[str, int]) -> None:
        expect(least_memory(native) <= native["memory"], "memory")
        expect(1 <= self.height <= len(counts), "height")
        start, n_nodes = 0, 1
        for depth in range(1, self.height + 1):
            level = counts[start : start + n_nodes]
            capacity = native["leaf_size" if depth == self.height else "branching"]
            expect(len(level) == n_nodes and level.max() <= capacity, "node sizes")
            expect(level.min() > 0 or self.height == 1, "node sizes")
            start, n_nodes = start + n_nodes, int(level.sum())
        expect(start == len(counts) and n_nodes <= native["max_entries"], "node sizes")
        expect(self.n_outliers <= (outlier_capacity(native) if n_nodes else 0), "n_outliers")
        expect(n_features == int(counts.sum()) + self.n_outliers, "number of features")
