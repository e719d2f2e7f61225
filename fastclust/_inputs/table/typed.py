"""A table as typed columns, without bins: numbers and times as floats, categories as codes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust._base.parameters import check_choice
from fastclust._base.record import Record, expect, record
from fastclust._inputs.table.columns import Column, read_column
from fastclust._inputs.table.roles import ROLES, Role, choose_columns, role_of
from fastclust._inputs.table.source import Layout, open_table
from fastclust._inputs.table.text import as_measures, clean_cells, read_markers, warn_of_twins
from fastclust._inputs.table.values import (
    Stored,
    as_list,
    expect_plain,
    expect_values,
    family,
    store,
)
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run

UNSEEN = -2  # the code of a category that the fitted rows lack; a missing cell is -1


class TypedColumn(NamedTuple):
    """`cells` is float64 with NaN for a number or time, and else int32 places in `values`.

    Times are in seconds, from 1970 in UTC for dates. Ordered values come in their own order.
    """

    name: str
    role: Role
    cells: NDArray[Any]
    values: tuple[Any, ...]


class TypedTable(NamedTuple):
    schema: Schema
    columns: list[TypedColumn]
    ids: NDArray[Any] | None


@record
class Schema(Record):
    """What a fitted table's columns were, so that new rows are read in the same way."""

    layout: Layout
    roles: tuple[Role, ...]  # by used column
    values: tuple[Stored, ...]  # its categories, or an empty array of its type
    markers: tuple[Any, ...] = ()

    @cached_property
    def _vocabularies(self) -> list[Vocabulary]:
        return list(map(Vocabulary, self.values))

    def read(self, run: Run, new: Any, name: str = "new") -> list[TypedColumn]:
        table = self.layout.open(new, name)
        return [
            self._typed(run, c, clean_cells(column, self.markers), table.where(at))
            for c, (at, column) in enumerate(self.layout.columns_in(run, table).items())
        ]

    def _typed(self, run: Run, c: int, column: Column, where: str) -> TypedColumn:
        name, role, known = (
            self.layout.names[self.layout.used[c]],
            self.roles[c],
            self._vocabularies[c],
        )
        if role in ("number", "time"):
            measures = as_measures(column.values, family(known.values), where, "read as")
            return TypedColumn(name, role, column.with_values(measures).floats(where), ())
        column = column.distinct(run)
        places = known.find(column.values, where)
        codes = column.items_by_code(np.where(places < 0, UNSEEN, places))[column.codes]
        return TypedColumn(name, role, codes, tuple(as_list(known.values)))

    def _validate(self) -> None:
        expect(len(self.roles) == len(self.values) == len(self.layout.used), "columns")
        for role, values in zip(self.roles, self.values, strict=True):
            expect_values(values, "values of a column")
            expect(role in ("category", "ordered") or not isinstance(values, tuple), "measures")
        expect_plain(self.markers, "missing markers")


def read_typed(
    run: Run,
    data: Any,
    name: str = "data",
    *,
    columns: Any = None,
    missing: Any = (),
    roles: Mapping[Any, Role] | None = None,
    few_are_categories: bool = False,
) -> TypedTable:
    """Read rows to fit on. `columns` and `missing` are as in `Sets.from_table`.

    `roles` overrides single columns. With `few_are_categories`, numbers and times that take few
    values are categories, as they are for ROCK.
    """
    table, markers, roles = open_table(data, name), read_markers(missing), roles or {}
    given = dict(zip(table.find(roles, "`roles` names"), roles.values(), strict=True))
    chosen, ids = choose_columns(run, table, columns, markers, given)
    found: dict[int, Role] = {}
    for at, column in chosen.items():
        found[at] = given.get(at) or role_of(column, table.names[at], few_are_categories)
        check_choice(found[at], f"the role of {table.where(at)}", ROLES)
    schema = Schema(
        layout=Layout.of(table, chosen),
        roles=tuple(found.values()),
        values=tuple(_known(run, chosen[at], found[at], markers, table.where(at)) for at in chosen),
        markers=markers,
    )
    typed = [schema._typed(run, c, chosen[at], table.where(at)) for c, at in enumerate(chosen)]
    return TypedTable(schema, typed, ids)


def read_categories(run: Run, data: Any, name: str) -> TypedTable:
    """Every column as categories, but for identifiers."""
    table = open_table(data, name)
    columns = [table.names[at] for at in choose_columns(run, table)[0]]
    return read_typed(run, table, name, columns=columns, roles=dict.fromkeys(columns, "category"))


def _known(run: Run, column: Column, role: Role, markers: tuple[Any, ...], where: str) -> Stored:
    if role in ("number", "time"):
        return as_measures(column.values, None, where, "read as")[:0].copy()
    if role == "ordered" and column.levels is not None:
        levels = clean_cells(read_column(run, column.levels, where), markers).present()
        return tuple(dict.fromkeys(as_list(levels)))
    values = column.distinct(run).values
    warn_of_twins(values, where)
    return store(values)
