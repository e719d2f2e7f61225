"""Tables: each (column, value) is an item, and measures are first cut into bins."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastclust._base.parameters import check_integer
from fastclust._base.record import expect, record
from fastclust._base.types import Indices
from fastclust._inputs.sets.items import Coded, Items, Learned, counted
from fastclust._inputs.table import roles
from fastclust._inputs.table.cells import Cells, running_places
from fastclust._inputs.table.columns import Column, read_column, rows_of
from fastclust._inputs.table.source import Layout, Table, open_table
from fastclust._inputs.table.text import clean_cells, warn_of_disguises, warn_of_twins
from fastclust._inputs.table.values import (
    Stored,
    Values,
    Vocabulary,
    expect_plain,
    expect_values,
    family,
    plain,
    show,
    store,
    value_at,
)
from fastclust._native.encode import group_by_row, rows_of_baskets
from fastclust._native.run import Run

DEFAULT_BINS = 4
CHOOSE_COLUMNS = "To choose the columns yourself, use Sets.from_table(..., columns=[...])"


@record
class TableItems(Items):
    """Items are numbered by column, then by rising value. Keys are (column name, value or bin)."""

    kind: ClassVar[str] = "table"

    layout: Layout
    values: tuple[Stored, ...]  # by used column: its categories, or the edges between its bins
    is_binned: tuple[bool, ...]
    markers: tuple[Any, ...] = ()

    @cached_property
    def _starts(self) -> list[int]:
        counts = (len(own) + cut for own, cut in zip(self.values, self.is_binned, strict=True))
        return [0, *accumulate(counts)]

    @cached_property
    def _vocabularies(self) -> list[Vocabulary]:
        return list(map(Vocabulary, self.values))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column: c for c, column in enumerate(self.layout.used_names)}

    @property
    def count(self) -> int:
        return self._starts[-1]

    @property
    def reading(self) -> str:
        n_binned, n_unused = sum(self.is_binned), len(self.layout.names) - len(self.values)
        remarks = [f"{n_binned:,} cut into bins"] * (n_binned > 0)
        remarks += [f"{n_unused:,} more left out"] * (n_unused > 0)
        table = f"a table of {counted(len(self.values), 'column')}"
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
        column, value = key
        title = column if self.layout.is_named else f"column {column}"
        if self.is_binned[self._positions[column]] and str(value)[:1] in ("<", ">", "["):
            return f"{title} in {value}" if value[0] == "[" else f"{title} {value}"
        return f"{title}={show(value)}"

    def _spellings(self, key: Any) -> list[Any]:
        """The ways in which a user may name an item, and then its column."""
        column, value = key
        columns = [column, int(column)] if column.isdecimal() else [column]
        return [*((own, value) for own in columns), self.name(key), *columns]

    def weight_of(self, key: Any, weights: Mapping[Any, float]) -> float | None:
        names = self._spellings(key) + ([key[1]] if isinstance(key[1], str) else [])
        return next((weights[name] for name in names if name in weights), None)

    def parents_of(self, key: Any, taxonomy: Mapping[Any, tuple[Any, ...]]) -> tuple[Any, ...]:
        column, value = key
        names = [name for name in self._spellings(key) if str(name) != column]
        parents = next((taxonomy[name] for name in [*names, value] if name in taxonomy), ())
        return tuple((column, parent) for parent in parents)

    def read(self, run: Run, new: Any, name: str) -> Coded:
        table = open_table(new, name)
        positions = self.layout.positions_in(table)
        columns, items = table.columns(run, positions), []
        unseen: list[Any] = []
        for c, column_name in enumerate(self.layout.used_names):
            column, known = clean_cells(columns[c], self.markers), self._vocabularies[c]
            if self.is_binned[c]:
                own = self._starts[c] + _bins_of(column, known.values, table.where(positions[c]))
            else:
                column = column.distinct(run)
                own, strange = known.number(
                    column.values, self._starts[c], self.count + len(unseen)
                )
                unseen += [(column_name, value) for value in strange]
            columns[c] = column
            items.append(own)
        rows = rows_of(run, columns, items)
        return Coded(*(rows_of_baskets(run, *rows) if unseen else rows), tuple(unseen))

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
        expect(isinstance(self.layout, Layout), "columns")
        self.layout._validate()
        expect(isinstance(self.values, tuple) and isinstance(self.is_binned, tuple), "columns")
        expect(len(self.values) == len(self.is_binned) == len(self.layout.used), "columns")
        for values, is_binned in zip(self.values, self.is_binned, strict=True):
            expect_values(values, "values of a column")
            expect(is_binned is False or (is_binned is True and type(values) is not tuple), "bins")
        expect_plain(self.markers, "missing markers")


def _bins_of(column: Column, edges: Values, where: str) -> NDArray[Any]:
    """The bin of each of the column's values."""
    if not len(column.values):
        return np.empty(0, np.int32)
    return edges.searchsorted(roles.as_measures(column.values, family(edges), where), "right")


def read_usable_columns(
    run: Run, table: Table, chosen: Any = None, markers: tuple[Any, ...] = (), kept: Any = ()
) -> tuple[dict[int, Column], NDArray[Any] | None]:
    """The chosen columns by position, or all but identifiers that aren't `kept`; and row ids."""
    positions = list(range(len(table.names)))
    if chosen is not None:
        positions = table.find(_one_or_many(chosen), "`columns` names")
        if not positions or len(set(positions)) < len(positions):
            raise ValueError("columns must name at least one column, and each only once")
    columns = {
        at: roles.with_dates_parsed(clean_cells(column, markers))
        for at, column in zip(positions, table.columns(run, positions), strict=True)
    }
    for at, column in columns.items():
        if at not in kept and column.values.dtype == object:
            warn_of_disguises(column, table.where(at))
    if chosen is not None:
        return columns, table.index
    return roles.split_identifiers(table, columns, CHOOSE_COLUMNS, kept)


def learn_table(run: Run, table: Table, chosen: Any, bins: Any, missing: Any) -> Learned:
    markers = tuple(m for m in map(plain, _one_or_many(missing)) if m is not None)
    rules = {}
    if isinstance(bins, Mapping):
        rules = dict(zip(table.find(bins, "`bins` names"), bins.values(), strict=True))
        bins = DEFAULT_BINS
    elif bins is not None:
        bins = check_integer(bins, "bins", 2)
    columns, ids = read_usable_columns(run, table, chosen, markers, rules)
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
    count = 0
    for at, column in columns.items():
        automatic = (
            n_bins if at not in rules and roles.is_measure(column, table.names[at]) else None
        )
        rule = rules.get(at, automatic) if len(column.values) else None
        if rule is None:
            column = column.distinct(run)
            known, n_items = column.values, len(column.values)
            items.append(np.arange(count, count + n_items))
            if known.dtype == object:
                warn_of_twins(known, table.where(at))
        else:
            column = column.with_values(roles.as_measures(column.values, None, table.where(at)))
            known = _edges(run, column, rule, table.where(at))
            n_items = len(known) + 1
            items.append(count + known.searchsorted(column.values, "right"))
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
    )
    return Learned(learned, Coded(*rows_of(run, coded, items)), measures=measures)


def _edges(run: Run, column: Column, rule: Any, where: str) -> Values:
    name = f"bins for {where}"
    if not isinstance(rule, Iterable):
        return roles.quantile_edges(column.present(), check_integer(rule, name, 2))
    given = read_column(run, rule, name)
    edges = roles.as_measures(given.present(), family(column.values), name)
    if not len(edges) or len(edges) < len(given.codes) or not (edges[1:] > edges[:-1]).all():
        raise ValueError(f"{name} must be a count, None, or edges in rising order")
    return edges


def _one_or_many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
