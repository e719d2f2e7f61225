"""Any rectangular input as a source of columns, and the columns that a model was fitted on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.record import Record, expect, record
from fastclust._inputs.frames import frame_columns
from fastclust._inputs.libraries import is_array, is_frame, is_masked, is_sparse
from fastclust._inputs.shapes import check_2d, check_shape, listed
from fastclust._inputs.table.cells import Cells, cells_of, row_labels
from fastclust._inputs.table.columns import Column, code_columns
from fastclust._native.run import Run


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

    def columns(self, run: Run, positions: Sequence[int] | None = None) -> dict[int, Column]:
        """These columns or all, by position."""
        positions = range(len(self.names)) if positions is None else positions
        places = [self.where(position) for position in positions]
        sources = [
            cells if isinstance(cells, Cells) else cells_of(cells, where)
            for cells, where in zip(map(self.fetch, positions), places, strict=True)
        ]
        return dict(zip(positions, code_columns(run, sources, places), strict=True))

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


def open_table(data: Any, name: str) -> Table:
    if isinstance(data, Table):
        return data
    if is_frame(data):
        n_rows, columns = frame_columns(data, name)
        natives = [series.to_native() for series in columns.values()]
        table = Table(name, tuple(columns), True, n_rows, natives.__getitem__, row_labels(data))
    elif isinstance(data, Mapping):
        table = _table_of_columns(data, name)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        table = _table_of_columns({field: data[field] for field in data.dtype.names}, name)
    elif isinstance(data, list | tuple):
        table = _table_of_rows(data, name)
    elif is_sparse(data):
        raise TypeError(f"{name} is a sparse matrix, and a table must be dense: use .toarray()")
    elif not is_array(data):
        raise TypeError(f"{name} must be a frame or a 2-D array, not {type(data).__name__}")
    else:
        array = data if is_masked(data) else np.asarray(data)
        check_2d(array.ndim, name)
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

    def columns_in(self, run: Run, table: Table) -> dict[int, Column]:
        """The used columns of new rows, in the fitted order, by their position there."""
        return table.columns(run, self._positions_in(table))

    def _positions_in(self, table: Table) -> Sequence[int]:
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
        expect(all(type(at) is int and 0 <= at < len(self.names) for at in self.used), "columns")
        expect(self.used and len(set(self.used_names)) == len(self.used), "columns")
