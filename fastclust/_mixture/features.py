"""Turns typed columns into the scaled numbers and items that the mixture is over."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.table.typed import TypedColumn
from fastclust._mixture.columns import Scale
from fastclust._mixture.components import Cells
from fastclust._mixture.subspace import Subspace
from fastclust._native import mixture as core
from fastclust._native.columns import scale
from fastclust._native.encode import rows_of_columns
from fastclust._native.run import Run

MEASURES = ("number", "time")


@record
class Category(Record):
    """A column's cells as items: its own codes, its few numbers, or whether it is `usual`."""

    column: int
    n_items: int
    levels: Floats | None = None  # rising; another number counts as the nearest
    usual: float | None = None

    def codes(self, cells: Any) -> Indices:
        if self.levels is None and self.usual is None:
            return np.asarray(np.maximum(cells, -1))
        codes: Indices
        if self.levels is None:
            codes = (cells != np.float64(self.usual)).astype(np.int32)
        else:
            codes = np.zeros(len(cells), np.int32)
            for border in self.levels[:-1] + np.diff(self.levels) / 2:
                codes += cells > border
        codes[cells != cells] = -1
        return codes

    def _validate(self) -> None:
        expect(self.n_items >= 0 and (self.usual is None or self.n_items == 2), "items")
        if self.levels is not None:
            expect_array(self.levels, "levels", np.float64, (self.n_items,))
            expect(self.n_items, "levels")


@record
class Features(Record):
    """Columns are numbered by their places among the used ones."""

    numbers: tuple[int, ...]
    scales: Floats  # a `Scale` for each of those
    rounding: Floats  # by number of the mixture: the variance that its cells were rounded by
    categories: tuple[Category, ...]
    repeats: tuple[tuple[int, int], ...] = ()  # left out, and the column that determines it
    subspace: Subspace | None = None

    @kept
    def column_of(self) -> Indices:
        """The place in `categories` of each item."""
        sizes = [category.n_items for category in self.categories]
        places = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        places.flags.writeable = False
        return places

    def encode(
        self, run: Run, columns: Sequence[TypedColumn], rows: Any, weights: Floats | None = None
    ) -> tuple[Cells, Floats]:
        """These rows, and what turns each one's log-density into that of the columns as given."""
        n_rows = len(columns[0].cells[rows])
        cells = [columns[c].cells[rows] for c in self.numbers]
        cells = [own if own.flags.aligned else own.copy() for own in cells]
        numbers, log_slopes = scale(run, cells, self.scales, n_rows)
        if self.subspace is not None:
            numbers, log_rest = self.subspace.project(run, numbers)
            log_slopes += log_rest
        items = None
        if self.categories:
            codes = [own.codes(columns[own.column].cells[rows]) for own in self.categories]
            indptr, indices = rows_of_columns(run, codes, self._lookups, n_rows)
            items = ItemRows(indptr=indptr, indices=indices, n_items=len(self.column_of))
        return Cells(numbers, items, None if weights is None else weights[rows]), log_slopes

    @kept
    def _lookups(self) -> list[Indices]:
        ends = np.cumsum([category.n_items for category in self.categories])
        spans = zip(ends, self.categories, strict=True)
        return [np.array([*range(end - own.n_items, end), -1], np.int32) for end, own in spans]

    @property
    def logged(self) -> list[int]:
        return [c for c, own in zip(self.numbers, self.scales, strict=True) if Scale(*own).knee]

    def unscaled_means(self, run: Run, means: Floats) -> Floats:
        """The cells that scale to these."""
        if self.subspace is not None:
            means = core.multiply(run, means * self.subspace.unit, self.subspace.axes.T)
            means += self.subspace.center
        _, knee, origin, unit, limit = self.scales.T
        beyond = np.maximum(np.abs(means) - limit, 0)
        means = origin + unit * (means + np.copysign(core.exp(run, beyond) - 1 - beyond, means))
        sizes = core.exp(run, np.abs(means) * (knee > 0)) - 1
        return np.asarray(np.where(knee > 0, np.copysign(knee * sizes, means), means))

    def unscaled_covariances(self, run: Run, covariances: Floats) -> Floats:
        unit, is_diagonal = self.scales[:, Scale._fields.index("unit")], covariances.ndim == 2
        if self.subspace is not None:
            covariances = self.subspace.widen(run, covariances)
        unscaled: Floats = covariances * unit * (unit if is_diagonal else unit[:, None])
        return unscaled

    def check(self, roles: Sequence[str], n_values: Sequence[int]) -> None:
        """For `_validate`: that these are features of columns with such roles and categories."""
        n_columns = len(roles)
        used = [*self.numbers, *(own.column for own in self.categories)]
        expect(all(0 <= c < n_columns for c in [*used, *sum(self.repeats, ())]), "columns")
        expect(all(roles[c] in MEASURES for c in self.numbers), "numbers")
        for own in self.categories:
            is_coded = own.levels is None and own.usual is None
            expect(is_coded == (roles[own.column] not in MEASURES), "categories")
            expect(not is_coded or own.n_items == n_values[own.column], "categories")

    def _validate(self) -> None:
        shape = len(self.numbers), len(Scale._fields)
        expect(self.scales.dtype == float and self.scales.shape == shape, "scales")
        expect_array(self.scales[:, 1:4].copy(), "scales", np.float64, (None, 3))
        expect(self.scales.flags.c_contiguous and (self.scales[:, 3:] > 0).all(), "scales")
        n_numbers = len(self.numbers)
        if self.subspace is not None:
            expect(len(self.subspace.axes) == n_numbers, "axes")
            n_numbers = self.subspace.axes.shape[1]
        expect_array(self.rounding, "rounding", np.float64, (n_numbers,), low=0)
