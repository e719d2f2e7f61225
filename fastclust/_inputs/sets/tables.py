"""Tables: each (column, value) is an item, and measures are first cut into bins."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastclust._base.kept import kept
from fastclust._base.parameters import check_integer
from fastclust._base.record import expect, record
from fastclust._base.text import plural
from fastclust._base.types import Indices
from fastclust._inputs.sets.bins import bin_edges, bins_of, sole_values_of
from fastclust._inputs.sets.items import Coded, Items, Learned
from fastclust._inputs.table import roles
from fastclust._inputs.table.cells import Cells, running_places
from fastclust._inputs.table.columns import Column, make_column, rows_of
from fastclust._inputs.table.source import Layout, Table
from fastclust._inputs.table.text import (
    as_measures,
    clean_cells,
    read_markers,
    warn_of_twins,
)
from fastclust._inputs.table.values import (
    Stored,
    expect_plain,
    expect_values,
    family,
    show,
    store,
    value_at,
)
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.encode import group_by_row, rows_of_baskets
from fastclust._native.run import Run

DEFAULT_BINS = 4


@record
class TableItems(Items):
    """Items are numbered by column, then by rising value. Keys are (column name, value or bin)."""

    kind: ClassVar[str] = "table"

    layout: Layout
    values: tuple[Stored, ...]  # by used column: its categories, or the edges between its bins
    is_binned: tuple[bool, ...]
    markers: tuple[Any, ...] = ()
    sole_values: tuple[tuple[int, Any], ...] = ()  # (item, value) of bins that hold just one

    @kept
    def _starts(self) -> list[int]:
        counts = (len(own) + cut for own, cut in zip(self.values, self.is_binned, strict=True))
        return [0, *accumulate(counts)]

    @kept
    def _vocabularies(self) -> list[Vocabulary]:
        return list(map(Vocabulary, self.values))

    @kept
    def _positions(self) -> dict[str, int]:
        return {column: c for c, column in enumerate(self.layout.used_names)}

    @kept
    def _sole_values(self) -> dict[Any, Any]:
        return {self.key(item): value for item, value in self.sole_values}

    @property
    def count(self) -> int:
        return self._starts[-1]

    @property
    def reading(self) -> str:
        n_binned, n_unused = sum(self.is_binned), len(self.layout.names) - len(self.values)
        counts = {"cut into bins": n_binned, "more left out": n_unused}
        remarks = [f"{count:,} {what}" for what, count in counts.items() if count]
        table = f"a table of {plural(len(self.values), 'column')}"
        return f"{table} ({', '.join(remarks)})" if remarks else table

    @property
    def columns(self) -> Indices:
        return np.repeat(np.arange(len(self.values), dtype=np.int32), np.diff(self._starts))

    def key(self, item: int) -> tuple[str, Any]:
        c = bisect_right(self._starts, item) - 1
        column, place = self.layout.names[self.layout.used[c]], item - self._starts[c]
        if not self.is_binned[c]:
            return column, value_at(self.values[c], place)
        edges = self.values[c]
        low = show(value_at(edges, place - 1)) if place else None
        high = show(value_at(edges, place)) if place < len(edges) else None
        if low and high:
            return column, f"[{low}, {high})"
        return column, f">= {low}" if low else f"< {high}" if high else "any"

    def name(self, key: Any) -> str:
        if key in self._sole_values:
            return f"{self._title(key[0])} = {show(self._sole_values[key])}"
        return self._full_name(key)

    def _title(self, column: str) -> str:
        return column if self.layout.is_named else f"column {column}"

    def _full_name(self, key: Any) -> str:
        column, value = key
        title = self._title(column)
        if self.is_binned[self._positions[column]] and str(value)[:1] in ("<", ">", "["):
            return f"{title} in {value}" if value[0] == "[" else f"{title} {value}"
        return f"{title}={show(value)}"

    def _spellings(self, key: Any) -> list[Any]:
        """The ways in which a user may name an item, and then its column."""
        column, value = key
        columns = [column, int(column)] if column.isdecimal() else [column]
        return [*((own, value) for own in columns), self.name(key), self._full_name(key), *columns]

    def weight_of(self, key: Any, weights: Mapping[Any, float]) -> float | None:
        names = self._spellings(key) + ([key[1]] if isinstance(key[1], str) else [])
        return next((weights[name] for name in names if name in weights), None)

    def parents_of(self, key: Any, taxonomy: Mapping[Any, tuple[Any, ...]]) -> tuple[Any, ...]:
        column, value = key
        names = [name for name in self._spellings(key) if str(name) != column]
        parents = next((taxonomy[name] for name in [*names, value] if name in taxonomy), ())
        return tuple((column, parent) for parent in parents)

    def read(self, run: Run, new: Any, name: str) -> Coded:
        table = self.layout.open(new, name)
        columns, items = [], []
        unseen: list[Any] = []
        positions = self.layout.positions_in(table)
        recalled = table.recall(dict(zip(positions, self._vocabularies, strict=True)))
        others = table.columns(run, [at for at in positions if at not in recalled])
        rows = np.arange(table.n_rows if recalled else 0, dtype=np.int32)
        by_row = make_column(rows, rows, name)
        for c, at in enumerate(positions):
            if at in recalled:
                columns.append(by_row)
                items.append(np.add(recalled[at], self._starts[c]))
                continue
            column, known = clean_cells(others[at], self.markers), self._vocabularies[c]
            if self.is_binned[c]:
                measures = as_measures(column.values, family(known.values), table.where(at))
                own: NDArray[Any] = self._starts[c] + bins_of(measures, known.values)
            else:
                column = column.distinct(run)
                own, strange = known.number(
                    column.values, self._starts[c], self.count + len(unseen), table.where(at)
                )
                unseen += [(self.layout.names[self.layout.used[c]], value) for value in strange]
            columns.append(column)
            items.append(own)
        coded = rows_of(run, columns, items)
        return Coded(*(rows_of_baskets(run, *coded) if unseen else coded), tuple(unseen))

    def reopen(self, run: Run, own: Learned, name: str) -> Table:
        indptr, indices, _ = own.rows
        n_rows, column_of_cell = len(indptr) - 1, self.columns[indices]
        row_of_cell = np.repeat(np.arange(n_rows, dtype=np.int32), np.diff(indptr))
        starts, rows = group_by_row(run, column_of_cell, row_of_cell, len(self.values))
        _, items = group_by_row(run, column_of_cell, indices, len(self.values))

        def fetch(position: int) -> Cells:
            column = self.layout.names[position]
            if column not in self._positions:
                raise ValueError(
                    f"{name} was built without column {column!r}: pass the table itself instead"
                )
            c = self._positions[column]
            codes = np.full(n_rows, -1, np.int32)
            cells = slice(starts[c], starts[c + 1])
            codes[rows[cells]] = items[cells] - self._starts[c]
            if own.measures and self.is_binned[c]:
                return Cells(own.measures[column][codes >= 0], running_places(codes >= 0))
            return Cells(self._vocabularies[c].values, codes)

        return Table(name, self.layout.names, self.layout.is_named, n_rows, fetch)

    def _validate(self) -> None:
        self.layout._validate()
        expect(len(self.values) == len(self.is_binned) == len(self.layout.used), "columns")
        for values, is_binned in zip(self.values, self.is_binned, strict=True):
            expect_values(values, "values of a column")
            expect(is_binned is False or (is_binned is True and type(values) is not tuple), "bins")
        expect_plain(self.sole_values, "bins")
        expect(all(0 <= item < self.count for item, _ in self.sole_values), "bins")
        expect_plain(self.markers, "missing markers")


def learn_table(run: Run, table: Table, chosen: Any, bins: Any, missing: Any) -> Learned:
    markers = read_markers(missing)
    rules = {}
    if isinstance(bins, Mapping):
        rules = dict(zip(table.find(bins, "`bins` names"), bins.values(), strict=True))
        bins = DEFAULT_BINS
    elif bins is not None:
        bins = check_integer(bins, "bins", 2)
    columns, ids = roles.choose_columns(run, table, chosen, markers, rules)
    return number_items(run, table, columns, bins, rules, markers)._replace(ids=ids)


def number_items(
    run: Run,
    table: Table,
    columns: dict[int, Column],
    n_bins: int | None,
    rules: Mapping[int, Any],
    markers: tuple[Any, ...] = (),
) -> Learned:
    """`n_bins` is for measures, and `rules` has the user's own choices by position."""
    values, is_binned, coded, items, measures = [], [], [], [], {}
    count, sole_values = 0, []
    for at, column in columns.items():
        is_measure = at not in rules and roles.is_measure(column, table.names[at])
        rule = rules.get(at, n_bins if is_measure else None) if len(column.values) else None
        if rule is None:
            column = column.distinct(run)
            known, n_items = column.values, len(column.values)
            items.append(np.arange(count, count + n_items))
            if known.dtype == object:
                warn_of_twins(known, table.where(at))
        else:
            column = column.with_values(as_measures(column.values, None, table.where(at)))
            known = bin_edges(run, column, rule, table.where(at))
            n_items = len(known) + 1
            bins = bins_of(column.values, known)
            items.append(count + bins)
            if not isinstance(rule, Iterable):
                sole = sole_values_of(column.values, bins)
                sole_values += [(count + place, value) for place, value in sole]
            measures[table.names[at]] = column.values[column.places()]
        values.append(store(known))
        is_binned.append(rule is not None)
        coded.append(column)
        count += n_items
    learned = TableItems(
        layout=Layout.of(table, columns),
        values=tuple(values),
        is_binned=tuple(is_binned),
        markers=markers,
        sole_values=tuple(sole_values),
    )
    return Learned(learned, Coded(*rows_of(run, coded, items)), measures=measures)
