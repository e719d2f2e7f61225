"""The settings by which csrc/rock/chances.h turns counts of items by cluster into chances.

A table's clusters weigh in by the square roots of their sizes; for baskets that would let the
largest swallow all the short ones.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding
from fastclust._mixture.evidence import choose_strengths
from fastclust._mixture.repeats import MOST_COLUMNS, MOST_ROWS, find_repeats
from fastclust._native import rock as core
from fastclust._native.run import Run

_DENSE = 0.15  # of a 0/1 matrix's cells: one-hot baskets fill far fewer, and yes/no answers more
_PULL_OF_SIZE = 0.5  # at 1, the largest cluster swallows the rest where they overlap much
_WEAKEST = 0.01  # the strength under which a cluster holds on to its rows


class Tally(NamedTuple):
    """An entry for each item and group that has it. The groups are k clusters, then the rest."""

    items: Indices  # rising
    groups: Indices
    counts: Floats
    sizes: Floats  # by group

    @classmethod
    def of(
        cls, run: Run, rows: ItemRows, labels: Indices, k: int, weights: Floats | None = None
    ) -> Tally:
        return cls(*core.count_items(run, rows, labels, k, weights))


@dataclass(frozen=True, eq=False)
class Recipe:
    kind: Literal["table", "baskets", "yes or no"]
    column_of: Indices
    weights: Floats  # by item
    strengths: Floats  # by column
    pull: float
    has_background: bool = False

    @classmethod
    def of(cls, rows: ItemRows, encoding: Encoding) -> Recipe:
        """With the weakest prior. `rows` are a sample."""
        n_items, columns = rows.n_items, encoding.item_columns
        weights = np.ones(n_items)
        if rows.weights is not None and rows.weights[rows.indices].any():
            listed = rows.weights[rows.indices]  # their unit must not tip the balance with sizes
            weights = rows.weights / listed[listed > 0].mean()
        n_filled = np.count_nonzero(np.diff(rows.indptr))
        if encoding.kind == "presence" and len(rows.indices) >= _DENSE * n_filled * n_items > 0:
            column_of = np.arange(n_items, dtype=np.int32)
            return cls("yes or no", column_of, weights, np.ones(n_items), _PULL_OF_SIZE)
        if columns is None:
            return cls("baskets", np.zeros(n_items, np.int32), weights, np.ones(1), 0.0)
        if rows.weights is None and not rows.items_per_step:
            weights[np.isin(columns, _repeated_columns(rows, columns))] = 0
        strengths = np.ones(columns.max(initial=0) + 1)
        return cls("table", columns.copy(), weights, strengths, _PULL_OF_SIZE)

    def cautious(self) -> Recipe:
        """Under this, a cluster is hardly ever emptied."""
        return replace(self, strengths=np.full(len(self.strengths), _WEAKEST), pull=0.0)

    def with_background(self, has_background: bool = True) -> Recipe:
        return replace(self, has_background=has_background)

    def with_evidence(self, run: Run, tally: Tally) -> Recipe:
        """With the strengths that these counts support."""
        k, chances, sizes = len(tally.sizes) - 1, core.Chances(run, self, tally), tally.sizes
        kept = np.flatnonzero(tally.groups < k)
        items, groups, counts = tally.items[kept], tally.groups[kept], tally.counts[kept]
        if self.kind == "yes or no":
            frequencies, n_items = chances.frequencies, len(self.weights)
            totals = np.tile(sizes[:k], (n_items, 1))
            absent = totals.copy()
            absent[items, groups] -= counts
            counts = np.append(counts, absent.ravel().clip(0))
            columns = np.append(items, np.repeat(np.arange(n_items), k))
            shares = np.append(frequencies[items], np.repeat(1 - frequencies, k))
        else:
            base = chances.even if self.kind == "baskets" else chances.frequencies
            columns, shares = self.column_of.take(items).astype(np.int64), base.take(items)
            totals = np.bincount(columns * k + groups, counts, len(self.strengths) * k).astype(
                float
            )
        totals = totals.reshape(len(self.strengths), k)
        return replace(self, strengths=choose_strengths(run, counts, shares, columns, totals))


def _repeated_columns(rows: ItemRows, column_of: Indices) -> list[int]:
    n_columns = int(column_of.max(initial=0)) + 1
    if not 1 < n_columns <= MOST_COLUMNS:
        return []
    rows = rows.take(np.arange(0, len(rows), len(rows) // MOST_ROWS + 1))
    table = np.full((n_columns, len(rows)), np.nan)
    table[column_of[rows.indices], rows.row_of_each] = rows.indices
    if np.count_nonzero(table == table) < len(rows.indices):  # a row has two items of one column
        return []
    return list(find_repeats(table, np.zeros(n_columns, bool)))
