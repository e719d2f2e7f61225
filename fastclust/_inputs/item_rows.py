"""Rows of numbered items: the form in which sets reach the C core."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.parameters import MAX_ROWS
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Flags, Floats, Indices
from fastclust._native.encode import gather_rows


@record
class ItemRows(Record):
    """Compressed sparse rows, as `fc_sets` in csrc/spaces/sets.h describes them."""

    indptr: Counts
    indices: Indices  # strictly rising within a row
    n_items: int
    weights: Floats | None = None
    items_per_step: int = 0

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def row_of_each(self) -> Counts:
        """By listed item."""
        return np.repeat(np.arange(len(self)), np.diff(self.indptr))

    def take(self, rows: Indices | Counts) -> ItemRows:
        """A copy of these rows."""
        starts = self.indptr[:-1][rows]
        indptr = np.append(0, np.cumsum(self.indptr[1:][rows] - starts, dtype=np.int64))
        return replace(self, indptr=indptr, indices=gather_rows(self.indices, starts, indptr))

    def with_items(self, is_kept: Flags) -> ItemRows:
        """Only these items, numbered afresh and without weights."""
        kept = is_kept[self.indices]
        return ItemRows(
            indptr=np.append(0, kept.cumsum())[self.indptr],
            indices=(is_kept.cumsum(dtype=np.int32) - 1)[self.indices[kept]],
            n_items=int(is_kept.sum()),
        )

    def _validate(self) -> None:
        for count in (self.n_items, self.items_per_step):
            expect(type(count) is int and 0 <= count <= MAX_ROWS, "item count")
        expect_array(self.indices, "items", np.int32, (None,), 0, self.n_items - 1)
        expect_array(self.indptr, "row starts", np.int64, (None,), 0, len(self.indices))
        expect(len(self.indptr) and self.indptr[0] == 0, "row starts")
        expect(self.indptr[-1] == len(self.indices), "row starts")
        expect((np.diff(self.indptr) >= 0).all(), "row starts")
        falls = np.flatnonzero(np.diff(self.indices // max(self.items_per_step, 1)) <= 0) + 1
        expect(np.isin(falls, self.indptr).all(), "order of items")
        if self.weights is not None:
            expect_array(self.weights, "item weights", np.float64, (self.n_items,), low=0)
