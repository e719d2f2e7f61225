"""Centres are dense, so those of very wide sparse rows leave out the columns that no row stores."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.parameters import MAX_ROWS
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices
from fastclust._inputs.points import SparsePoints, Values

_NARROW = 4096
_STORED_PER_COLUMN = 64  # with this many, the centres cost little beside the rows
_LOOKUP_PER_STORED = 16
_MOST_USED = 0.75  # of the columns; with more, renumbering costs more than it saves


@record
class UsedColumns(Record):
    n_columns: int
    used: Indices  # rising

    @classmethod
    def of(cls, values: Values, *starts: Values) -> UsedColumns | None:
        """Those of the rows and of any given centres. None where all columns may as well stay."""
        if not isinstance(values, SparsePoints):
            return None
        if values.n_columns <= max(_NARROW, len(values.indices) // _STORED_PER_COLUMN):
            return None
        stored: list[NDArray[Any]] = [values.indices, np.zeros(1, np.int32)]  # never none at all
        for start in starts:
            stored.append(start.indices if isinstance(start, SparsePoints) else start.nonzero()[1])
        if values.n_columns > _LOOKUP_PER_STORED * len(values.indices):
            used = np.unique(np.concatenate(stored))
        else:
            is_used = np.zeros(values.n_columns, bool)
            for columns in stored:
                is_used[columns] = True
            used = np.flatnonzero(is_used)
        if len(used) > _MOST_USED * values.n_columns:
            return None
        return cls(n_columns=values.n_columns, used=used.astype(np.int32))

    def _places(self, columns: Indices) -> Indices:
        """-1 for a column that is not used."""
        if self.n_columns > _LOOKUP_PER_STORED * len(columns):
            places = self.used.searchsorted(columns).clip(max=len(self.used) - 1).astype(np.int32)
            return np.where(self.used[places] == columns, places, np.int32(-1))
        lookup = np.full(self.n_columns, -1, np.int32)
        lookup[self.used] = np.arange(len(self.used))
        return lookup.take(columns)

    def narrow(self, values: Values) -> Values:
        """The rows in the used columns alone."""
        if not isinstance(values, SparsePoints):
            return values.take(self.used, axis=1)
        places = self._places(values.indices)
        narrowed = replace(values, indices=places, n_columns=len(self.used))
        if places.min(initial=0) >= 0:
            return narrowed
        kept = np.flatnonzero(places >= 0)
        indptr = kept.searchsorted(values.indptr).astype(np.int64)
        return replace(narrowed, indptr=indptr, indices=places[kept], data=values.data[kept])

    def squares_outside(self, values: Values) -> Floats:
        """By row: what the other columns add to its squared distance from any centre."""
        rows = values if isinstance(values, SparsePoints) else SparsePoints.of_dense(values)
        outside = np.where(self._places(rows.indices) < 0, rows.data, 0).astype(np.float64)
        return np.bincount(rows.row_of_each, outside**2, len(rows)).astype(np.float64)

    def widen(self, centers: Floats) -> Floats:
        wide = np.zeros((len(centers), self.n_columns))
        wide[:, self.used] = centers
        return wide

    def _validate(self) -> None:
        expect(type(self.n_columns) is int and 0 < self.n_columns <= MAX_ROWS, "column count")
        expect_array(self.used, "used columns", np.int32, (None,), 0, self.n_columns - 1)
        expect(len(self.used) and (np.diff(self.used) > 0).all(), "used columns")


def narrowed(values: Values, used: UsedColumns | None) -> Values:
    return values if used is None else used.narrow(values)


def widened(centers: Floats, used: UsedColumns | None) -> Floats:
    return centers if used is None else used.widen(centers)


def share_of(used: UsedColumns | None) -> float:
    """The factor for a tolerance that is relative to a mean over all columns."""
    return 1.0 if used is None else len(used.used) / used.n_columns
