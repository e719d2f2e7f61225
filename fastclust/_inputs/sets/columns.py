"""Columns as small codes and the values that they stand for, and tables as sources of columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust._base.record import Record, expect, record
from fastclust._base.types import Counts, Flags, Indices
from fastclust._inputs.points import check_shape, is_frame, is_sparse
from fastclust._inputs.sets.values import Values, objects, sort_distinct, tidy_values
from fastclust._native import encode
from fastclust._native.run import Run

FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


class Cells(NamedTuple):
    """A column as its source holds it: `values[codes]`, or without codes just `values`."""

    values: NDArray[Any]
    codes: Indices | None = None  # -1 is a missing cell
    is_categorical: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    """Cell i holds `values[slots[codes[i]]]`, and is missing where that slot is -1.

    Values may repeat. Changing them changes only `slots`, so the cells are never rewritten.
    """

    codes: NDArray[Any]  # uint8, or int32 that may be -1
    slots: Indices  # ends with -1, for code -1
    values: Values
    is_categorical: bool = False

    def items_by_code(self, items: NDArray[Any]) -> Indices:
        """From an item for each value."""
        padded = np.empty(len(items) + 1, np.int32)
        padded[:-1], padded[-1] = items, -1
        return padded[self.slots]

    def moved(self, values: Values, places: NDArray[Any]) -> Column:
        """With other values, given the place of each old value among them, or -1."""
        return Column(self.codes, self.items_by_code(places), values, self.is_categorical)

    def distinct(self, run: Run) -> Column:
        """With sorted values that don't repeat."""
        return self.moved(*sort_distinct(run, self.values))

    def only(self, kept: Flags) -> Column:
        return self.moved(self.values[kept], running_places(kept))

    def with_values(self, values: Values) -> Column:
        return replace(self, values=values)

    def places(self) -> Indices:
        """The place in `values` of each cell, or -1."""
        return self.slots.take(self.codes)

    def present(self) -> Values:
        """The cells that aren't missing."""
        places = self.places()
        return self.values[places[places >= 0]]


def running_places(kept: Flags) -> Indices:
    """0, 1, 2... where kept, and -1 elsewhere."""
    return np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1)


def make_column(codes: NDArray[Any], raw: NDArray[Any], where: str) -> Column:
    """The column whose cells are `raw[codes]`."""
    values, present = tidy_values(raw, where)
    slots = np.arange(len(raw) + 1, dtype=np.int32)
    slots[-1] = -1
    if present is not None:
        slots[:-1] = running_places(present)
    return Column(codes, slots, values)


def code_columns(run: Run, sources: list[Cells], places: list[str]) -> list[Column]:
    """Columns of equal length. `places` names each in errors."""
    in_c = [
        position
        for position, cells in enumerate(sources)
        if cells.codes is None and cells.values.itemsize in (1, 2, 4, 8)
    ]
    arrays = [sources[position].values for position in in_c]
    n_rows = len(arrays[0]) if arrays else 0
    few = dict(zip(in_c, encode.factorize_few(run, arrays, n_rows), strict=True))
    return [
        _code_column(run, cells, few.get(position), where)
        for position, (cells, where) in enumerate(zip(sources, places, strict=True))
    ]


def _code_column(
    run: Run, cells: Cells, few: tuple[NDArray[Any], Indices] | None, where: str
) -> Column:
    raw, kind = cells.values, cells.values.dtype.kind
    if cells.codes is not None:
        column = make_column(cells.codes, raw, where)
        return replace(column, is_categorical=True) if cells.is_categorical else column
    if few and kind == "O":  # told apart by address so far
        column = make_column(*code_objects([raw[few[1]]], len(few[1]), where), where)
        return Column(few[0], np.append(column.places(), np.int32(-1)), column.values)
    if few:
        return make_column(few[0], raw[few[1]], where)
    if kind in "OT":
        return make_column(*code_objects([raw.tolist()], len(raw), where), where)
    if kind in "US":
        codes, first_rows = encode.factorize(run, raw)
        return make_column(codes, raw[first_rows], where)
    return make_column(np.arange(len(raw), dtype=np.int32), raw, where)


def code_objects(groups: list[Any], total: int, where: str) -> tuple[Indices, Values]:
    try:
        return encode.factorize_objects(groups, total)
    except TypeError as error:
        raise TypeError(
            f"{where} holds a value that can't be an item ({error}). A column of lists or sets "
            "goes to Sets.from_baskets by itself"
        ) from error


def is_series(data: Any) -> bool:
    """Whether this is one column of a frame library."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return not is_frame(data) and not libraries.isdisjoint(FRAME_LIBRARIES)


def cells_of(data: Any, where: str) -> Cells:
    """One column, from an array, a frame library's series or a Python sequence."""
    if not isinstance(data, np.ndarray):
        if is_series(data):
            from fastclust._inputs.sets.frame_columns import series_cells

            return series_cells(data, where)
        is_ordered = isinstance(data, Iterable) and not isinstance(data, Set | Mapping)
        if not is_ordered or isinstance(data, str | bytes) or is_frame(data):
            raise TypeError(f"{where} must be a list, array or series, not {type(data).__name__}")
        cells = list(data)
        whole = encode.flatten_integers([cells], len(cells))
        return Cells(objects(cells) if whole is None else whole)
    if data.ndim != 1:
        raise ValueError(f"{where} must be 1-D, not {data.ndim}-D")
    if type(data) is not np.ndarray and np.ma.is_masked(data):
        present = ~np.ma.getmaskarray(data)
        return Cells(np.asarray(data)[present], running_places(present))
    return Cells(np.asarray(data))


def read_column(run: Run, data: Any, where: str) -> Column:
    return code_columns(run, [cells_of(data, where)], [where])[0]


def rows_of(run: Run, columns: list[Column], items: list[NDArray[Any]]) -> tuple[Counts, Indices]:
    """Compressed rows, given each column's item for each of its values."""
    lookups = [column.items_by_code(own) for column, own in zip(columns, items, strict=True)]
    codes = [column.codes for column in columns]
    return encode.rows_of_columns(run, codes, lookups, len(codes[0]))


@dataclass(frozen=True, eq=False)
class Table:
    """Any rectangular input. A column is converted only when it is asked for."""

    name: str  # of the argument
    names: tuple[str, ...]  # an array's columns are "0", "1"...
    is_named: bool
    n_rows: int
    fetch: Callable[[int], Any]  # by position: Cells, or what `cells_of` takes
    index: NDArray[Any] | None = None  # pandas' row labels, if they are more than a count

    def where(self, position: int) -> str:
        column = self.names[position]
        return f"column {repr(column) if self.is_named else column} of {self.name}"

    def columns(self, run: Run, positions: Sequence[int]) -> list[Column]:
        places = [self.where(position) for position in positions]
        sources = [
            cells if isinstance(cells, Cells) else cells_of(cells, where)
            for cells, where in zip(map(self.fetch, positions), places, strict=True)
        ]
        return code_columns(run, sources, places)

    def find(self, columns: Iterable[Any], asked_by: str) -> list[int]:
        """The positions of columns."""
        positions = {column: position for position, column in enumerate(self.names)}
        wanted = [str(column) for column in columns]
        if lacking := [column for column in wanted if column not in positions]:
            raise ValueError(
                f"{self.name} lacks the columns {listed(lacking)}, which {asked_by}; "
                f"it has {listed(self.names)}"
            )
        return [positions[column] for column in wanted]


def listed(values: Sequence[Any], limit: int = 12) -> str:
    return ", ".join(map(repr, values[:limit])) + ", ..." * (len(values) > limit)


def open_table(data: Any, name: str) -> Table:
    if isinstance(data, Table):
        return data
    if is_frame(data):
        from fastclust._inputs.sets.frame_columns import frame_table

        table = frame_table(data, name)
    elif isinstance(data, Mapping):
        table = _table_of_columns(data, name)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        table = _table_of_columns({field: data[field] for field in data.dtype.names}, name)
    elif isinstance(data, list | tuple):
        table = _table_of_rows(data, name)
    elif is_sparse(data):
        raise TypeError(f"{name} is a sparse matrix, and a table must be dense: use .toarray()")
    elif not hasattr(data, "__array__"):
        raise TypeError(f"{name} must be a frame or a 2-D array, not {type(data).__name__}")
    else:
        array = data if np.ma.isMaskedArray(data) and data.ndim == 2 else np.asarray(data)
        if array.ndim != 2:
            hint = ": use .reshape(-1, 1) for one column, or .reshape(1, -1) for one row"
            raise ValueError(f"{name} must be 2-D, not {array.ndim}-D{hint * (array.ndim == 1)}")
        table = Table(name, numbered(array.shape[1]), False, len(array), lambda c: array[:, c])
    check_shape(table.n_rows, len(table.names), name)
    return table


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _table_of_columns(data: Mapping[Any, Any], name: str) -> Table:
    names = tuple(map(str, data))
    columns = [cells_of(data[key], f"column {key!r} of {name}") for key in data]
    lengths = {len(cells.values if cells.codes is None else cells.codes) for cells in columns}
    if len(lengths) > 1:
        raise ValueError(f"the columns of {name} must all have the same length")
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has columns with the same name: rename them")
    return Table(name, names, True, max(lengths, default=0), columns.__getitem__)


def _table_of_rows(rows: Sequence[Any], name: str) -> Table:
    for kind in set(map(type, rows)):
        if issubclass(kind, str | bytes) or not issubclass(kind, Sequence | np.ndarray):
            raise TypeError(
                f"each row of {name} must be a list or tuple of cells, not a {kind.__name__}"
            )
    if len(set(map(len, rows))) > 1:
        raise ValueError(f"the rows of {name} must all have the same length")
    columns = list(zip(*rows, strict=True))
    return Table(name, numbered(len(columns)), False, len(rows), columns.__getitem__)


@record
class Layout(Record):
    """The columns of a fitted table, so that new rows can be read in the same way."""

    names: tuple[str, ...]
    used: tuple[int, ...]  # positions
    is_named: bool

    @classmethod
    def of(cls, table: Table, used: Iterable[int]) -> Layout:
        return cls(names=table.names, used=tuple(used), is_named=table.is_named)

    @property
    def used_names(self) -> list[str]:
        return [self.names[position] for position in self.used]

    def positions_in(self, table: Table) -> Sequence[int]:
        """By name where both have names, and else by position."""
        if self.is_named and table.is_named:
            return table.find(self.used_names, "the model was fitted on")
        if len(table.names) == len(self.names):
            return self.used
        if len(table.names) == len(self.used):
            return range(len(self.used))
        raise ValueError(
            f"{table.name} has {len(table.names)} columns, but the model has {len(self.names)}"
        )

    def _validate(self) -> None:
        expect(isinstance(self.names, tuple) and isinstance(self.used, tuple), "columns")
        expect(all(isinstance(name, str) for name in self.names), "column names")
        expect(all(type(at) is int and 0 <= at < len(self.names) for at in self.used), "columns")
        expect(self.used and len(set(self.used_names)) == len(self.used), "columns")
