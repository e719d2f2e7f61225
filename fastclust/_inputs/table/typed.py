"""A table as typed columns, without bins: numbers and times as floats, categories as codes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import row_blocks
from fastclust._base.kept import kept
from fastclust._base.parameters import check_choice
from fastclust._base.record import Record, expect, record
from fastclust._base.types import Reals
from fastclust._inputs.shapes import one_or_many
from fastclust._inputs.table.cells import Cells
from fastclust._inputs.table.columns import Column, read_column, refuse_infinity
from fastclust._inputs.table.names import stem_of
from fastclust._inputs.table.roles import ROLES, Role, choose_columns, role_of
from fastclust._inputs.table.source import Layout, Table, open_table
from fastclust._inputs.table.text import (
    FEW_VALUES,
    as_measures,
    clean_cells,
    read_markers,
    warn_of_twins,
)
from fastclust._inputs.table.values import (
    Stored,
    as_list,
    count_distinct,
    expect_plain,
    expect_values,
    family,
    store,
)
from fastclust._inputs.table.vectors import spread_vectors
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run

UNSEEN = -2  # the code of a category that the fitted rows lack; a missing cell is -1
_HEAD = 256  # rows


class TypedColumn(NamedTuple):
    """`cells` is floats with NaN for a number or time, and else int32 places in `values`.

    The floats are float64, or a view of the caller's own float32 or float64 array.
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

    @kept
    def _vocabularies(self) -> list[Vocabulary]:
        return list(map(Vocabulary, self.values))

    def read(self, run: Run, new: Any, name: str = "new") -> list[TypedColumn]:
        if isinstance(new, TypedTable):
            return new.columns
        table = self.layout.open(new, name)
        if self.layout.is_named and table.is_named:
            lacking = set(self.layout.used_names) - set(table.names)
            table = spread_vectors(table, map(stem_of, lacking))
        elif not (isinstance(new, np.ndarray) and new.dtype.kind in "biuf"):
            table = spread_vectors(table, table.names)
        positions = self.layout.positions_in(table)
        numbers = [at for at, role in zip(positions, self.roles, strict=True) if role == "number"]
        views = _float_views(table, numbers) if numbers and not self.markers else {}
        recalled = table.recall(dict(zip(positions, self._vocabularies, strict=True)))
        others = table.columns(run, [at for at in positions if not (at in views or at in recalled)])

        def typed_at(c: int, at: int) -> TypedColumn:
            title, known = self.layout.used_names[c], self._vocabularies[c]
            if at in views:
                return TypedColumn(title, "number", views[at], ())
            if at in recalled:
                return TypedColumn(
                    title, self.roles[c], np.array(recalled[at], np.int32), known.plain_values
                )
            return self._typed(run, c, clean_cells(others[at], self.markers), table.where(at))

        return [typed_at(c, at) for c, at in enumerate(positions)]

    def _typed(self, run: Run, c: int, column: Column | Reals, where: str) -> TypedColumn:
        name = self.layout.names[self.layout.used[c]]
        role, known = self.roles[c], self._vocabularies[c]
        if isinstance(column, np.ndarray):
            return TypedColumn(name, role, refuse_infinity(column, where), ())
        if role in ("number", "time"):
            measures = as_measures(column.values, family(known.values), where, "read as")
            return TypedColumn(name, role, column.with_values(measures).floats(where), ())
        column = column.distinct(run)
        places = known.find(column.values, where)
        codes = column.items_by_code(np.where(places < 0, UNSEEN, places))[column.codes]
        return TypedColumn(name, role, codes, known.plain_values)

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
    if isinstance(data, TypedTable):
        return data
    table, markers, roles = open_table(data, name), read_markers(missing), roles or {}
    wanted = table.names if columns is None else list(map(str, one_or_many(columns)))
    table = spread_vectors(table, wanted)
    if columns is not None:
        parts = {
            own: [part for part in table.names if part != own == stem_of(part)]
            for own in set(wanted) - set(table.names)
        }
        columns = [part for own in wanted for part in parts.get(own) or [own]]
    given = dict(zip(table.find(roles, "`roles` names"), roles.values(), strict=True))
    free = () if markers else (at for at in range(len(table.names)) if at not in given)
    floats = {at: own for at in free if _are_floats(own := table.fetch(at))}
    views = {at: cells for at, cells in floats.items() if _shows_a_measure(cells[:_HEAD])}
    # The head of such a column settles its role, so the rest is neither copied nor numbered.
    heads = {
        at: Cells(cells[:_HEAD], np.arange(len(cells[:_HEAD]), dtype=np.int32))
        for at, cells in views.items()
    }
    short = replace(table, fetch=lambda at: heads[at] if at in heads else table.fetch(at))
    chosen, ids = choose_columns(run, short, columns, markers, given)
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
    typed = [
        schema._typed(run, c, views.get(at, chosen[at]), table.where(at))
        for c, at in enumerate(chosen)
    ]
    return TypedTable(schema, typed, ids)


def read_categories(run: Run, data: Any, name: str) -> TypedTable:
    """Every column as categories, but for identifiers."""
    table = open_table(data, name)
    table = spread_vectors(table, table.names)
    columns = [table.names[at] for at in choose_columns(run, table)[0]]
    return read_typed(run, table, name, columns=columns, roles=dict.fromkeys(columns, "category"))


def _are_floats(cells: Any) -> bool:
    return type(cells) is np.ndarray and cells.ndim == 1 and cells.dtype in ("f4", "f8")


def _float_views(table: Table, positions: list[int]) -> dict[int, Reals]:
    """Those of these columns that need no reading cell by cell."""
    matrix = table.floats(positions)
    if matrix is None or any(np.isinf(matrix[rows]).any() for rows in row_blocks(*matrix.shape)):
        found = {at: own for at in positions if _are_floats(own := table.fetch(at))}
        return {at: refuse_infinity(own, table.where(at)) for at, own in found.items()}
    return dict(zip(positions, matrix.T, strict=True))


def _shows_a_measure(head: Reals) -> bool:
    finite = head[np.isfinite(head)]
    return bool((finite % 1).any()) and count_distinct(finite) > FEW_VALUES


def _known(run: Run, column: Column, role: Role, markers: tuple[Any, ...], where: str) -> Stored:
    if role in ("number", "time"):
        return as_measures(column.values, None, where, "read as")[:0].copy()
    if role == "ordered" and column.levels is not None:
        levels = clean_cells(read_column(run, column.levels, where), markers).present()
        return tuple(dict.fromkeys(as_list(levels)))
    values = column.distinct(run).values
    warn_of_twins(values, where)
    return store(values)
