"""How counts of items by cluster become chances. This is not the paper's.

A cluster gives an item the chance (count + s f) / (the column's total + s), where f is the item's
frequency in all rows and s the column's strength. Baskets are one column with an even f, and a
dense 0/1 matrix is a table of yes and no. A table's clusters also weigh in by the square roots of
their sizes; for baskets that would let the largest swallow all the short ones.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding
from fastclust._mixture.evidence import choose_strengths, item_frequencies
from fastclust._mixture.repeats import MOST_COLUMNS, MOST_ROWS, find_repeats
from fastclust._native import rock as core
from fastclust._native.mixture import log
from fastclust._native.run import Run

_DENSE = 0.15  # of a 0/1 matrix's cells: one-hot baskets fill far fewer, and yes/no answers more
_PULL_OF_SIZE = 0.5  # at 1, the largest cluster swallows the rest where they overlap much
_WEAKEST = 0.01  # the strength under which a cluster holds on to its rows
_EVEN = 0.75
_TINY = 1e-12


class Tally(NamedTuple):
    """An entry for each item and group that has it. The groups are k clusters, then the rest."""

    starts: Counts  # by item
    items: Counts
    groups: Indices
    counts: Floats
    sizes: Floats  # by group

    @classmethod
    def of(
        cls, run: Run, rows: ItemRows, labels: Indices, k: int, weights: Floats | None = None
    ) -> Tally:
        groups = np.where(labels < 0, np.int32(k), labels)
        starts, found, counts = core.count_items(run, rows, groups, k + 1, weights)
        items = np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])
        return cls(starts, items, found, counts, np.bincount(groups, weights, k + 1).astype(float))

    def only(self, kept: np.ndarray) -> Tally:
        if kept.all():
            return self
        entries = self.items[kept], self.groups[kept], self.counts[kept]
        return Tally(self.starts_among(kept), *entries, self.sizes)

    def starts_among(self, kept: np.ndarray) -> Counts:
        before = np.zeros(len(kept) + 1, np.int64)
        kept.cumsum(out=before[1:])
        return before[self.starts]


class Terms(NamedTuple):
    """Log-chances, less a term for each item that is the same in every cluster."""

    gains: Floats  # by entry
    costs: Floats  # by column, then group
    offsets: Floats  # by group
    common: Floats  # by item: that term
    left_out: Callable[[], Floats]  # by entry: a chance without the row, over that with it
    overall: Floats  # by item: the log-chance in all rows, or the log-odds of a yes
    overall_offset: float


class Overall:
    """By item: what a recipe takes from all rows together, and so from any tally of them."""

    def __init__(self, run: Run, recipe: Recipe, tally: Tally) -> None:
        self._run, self._recipe = run, recipe
        counts = np.bincount(tally.items, tally.counts, len(recipe.weights)).astype(float)
        if recipe.kind == "yes or no":
            self.frequencies: Floats = (counts + 0.5) / (tally.sizes.sum() + 1)
        else:
            self.frequencies = np.maximum(item_frequencies(counts, recipe.column_of), _TINY)

    @cached_property
    def even(self) -> Floats:
        is_seen = (self.frequencies > _TINY).astype(float)
        return item_frequencies(is_seen, self._recipe.column_of) + _TINY

    @property
    def base(self) -> Floats:
        """Drawn toward the best sellers, small clusters of baskets would mimic the largest."""
        return self.even if self._recipe.kind == "baskets" else self.frequencies

    @cached_property
    def by_column(self) -> tuple[Floats, Floats, Floats]:
        """The prior's counts, their logarithms and those of the frequencies."""
        pseudo = self._recipe.strengths[self._recipe.column_of] * self.base
        return pseudo, log(self._run, pseudo), log(self._run, self.frequencies)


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
        k, overall = len(tally.sizes) - 1, Overall(run, self, tally)
        _, items, groups, counts, sizes = tally.only(tally.groups < k)
        if self.kind == "yes or no":
            frequencies, n_items = overall.frequencies, len(self.weights)
            totals = np.tile(sizes[:k], (n_items, 1))
            absent = totals.copy()
            absent[items, groups] -= counts
            counts = np.append(counts, absent.ravel().clip(0))
            columns = np.append(items, np.repeat(np.arange(n_items), k))
            shares = np.append(frequencies[items], np.repeat(1 - frequencies, k))
        else:
            columns, shares = self.column_of[items].astype(np.int64), overall.base[items]
            totals = np.bincount(columns * k + groups, counts, len(self.strengths) * k).astype(
                float
            )
        totals = totals.reshape(len(self.strengths), k)
        return replace(self, strengths=choose_strengths(run, counts, shares, columns, totals))

    def _cells(self, tally: Tally) -> Counts:
        """Each entry's place among the totals."""
        return self.column_of[tally.items].astype(np.int64) * len(tally.sizes) + tally.groups

    def _totals(self, tally: Tally, cells: Counts) -> Floats:
        """By column, then group."""
        totals = np.bincount(cells, tally.counts, len(self.strengths) * len(tally.sizes))
        return totals.astype(float, copy=False).reshape(len(self.strengths), -1)

    def terms_by_column(self, run: Run, tally: Tally, overall: Overall) -> Terms:
        _, items, _, counts, sizes = tally
        pseudo, common, in_all = overall.by_column
        cells = self._cells(tally)
        room = self._totals(tally, cells) + self.strengths[:, None]
        own = pseudo[items]

        def left_out() -> Floats:
            left, whole = np.minimum(counts, 1), room.take(cells)
            return np.asarray((counts - left + own) / (counts + own) * whole / (whole - left))

        return Terms(
            gains=log(run, 1 + counts / own),
            costs=log(run, room),
            offsets=np.zeros(len(sizes)),
            common=common,
            left_out=left_out,
            overall=in_all,
            overall_offset=0.0,
        )

    def terms_of_answers(self, run: Run, tally: Tally, overall: Overall) -> Terms:
        """A cluster's offset is the chance of a row with no item, and an item adds its log-odds."""
        (starts, items, groups, counts, sizes), frequencies = tally, overall.frequencies
        yes, no = self.strengths * frequencies, self.strengths * (1 - frequencies)
        room = sizes + no[:, None]
        absent = room.copy()
        absent[items, groups] = np.maximum(absent[items, groups] - counts, no[items])
        used, own = self.weights * (np.diff(starts) > 0), yes[items]
        of_none = log(run, absent / (room + yes[:, None]))
        return Terms(
            gains=log(run, (1 + counts / own) * room[items, groups] / absent[items, groups]),
            costs=log(run, room),
            offsets=(used[:, None] * of_none).sum(axis=0),
            common=log(run, yes),
            left_out=lambda: (np.maximum(counts - 1, 0) + own) / (counts + own),
            overall=log(run, frequencies / (1 - frequencies)),
            overall_offset=float((used * log(run, 1 - frequencies)).sum()),
        )

    def background_in(self, run: Run, tally: Tally, overall: Overall) -> Floats:
        """Log-chances: mostly even, and partly those outside the cluster that has an item most."""
        _, items, groups, counts, sizes = tally
        totals = self._totals(tally, cells := self._cells(tally))
        rates = np.where(groups < len(sizes) - 1, counts / (totals.take(cells) + 10), 0)
        highest = np.zeros(len(self.weights))
        np.maximum.at(highest, items, rates)
        top = np.flatnonzero((rates == highest[items]) & (rates > 0))
        top = top[np.diff(items[top], prepend=-1) > 0]
        room = totals.sum(axis=1)[self.column_of]
        others = overall.frequencies * room
        others[items[top]] -= counts[top]
        room[items[top]] -= totals.take(cells[top])
        unowned = item_frequencies(np.maximum(others, 0) / (room + 1), self.column_of)
        return log(run, _EVEN * overall.even + (1 - _EVEN) * unowned)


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
