"""Any rectangular input as a source of columns, and the columns that a model was fitted on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.graph import Graph, Neighbors
from fastclust._base.kept import kept
from fastclust._base.record import Record, expect, record
from fastclust._base.types import Reals
from fastclust._inputs.libraries import (
    fields_of,
    in_memory,
    is_a,
    is_array,
    is_frame,
    is_masked,
    is_series,
    is_sparse,
)
from fastclust._inputs.shapes import check_2d, check_shape, listed
from fastclust._inputs.table.cells import (
    Cells,
    cells_of,
    floats_of_frame,
    objects_of_frame,
    row_labels,
)
from fastclust._inputs.table.columns import Column, code_columns
from fastclust._inputs.table.names import is_stored_index, stem_of
from fastclust._inputs.table.values import family
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run

_FEW_ROWS = 100  # up to which a look-up for each cell costs less than coding its column


@dataclass(frozen=True, eq=False)
class Table:
    """Any rectangular input. A column is converted only when it is asked for."""

    name: str  # of the argument
    names: tuple[str, ...]  # an array's columns are "0", "1"...
    is_named: bool
    n_rows: int
    fetch: Callable[[int], Any]  # by position: Cells, or what `cells_of` takes
    index: NDArray[Any] | None = None  # pandas' row labels, if they are more than a count
    stored_index: tuple[int, ...] = ()  # the columns that were a pandas index
    floats: Callable[[list[int]], Reals | None] = lambda _: None  # as `floats_of_frame`
    objects: Callable[[list[int]], Iterable[Any]] | None = None  # as `objects_of_frame`

    def where(self, position: int) -> str:
        column = self.names[position]
        return f"column {repr(column) if self.is_named else column} of {self.name}"

    def cells(self, position: int) -> Cells:
        return cells_of(self.fetch(position), self.where(position))

    def columns(self, run: Run, positions: Sequence[int] | None = None) -> dict[int, Column]:
        """These columns or all, by position."""
        positions = range(len(self.names)) if positions is None else positions
        coded = code_columns(
            run, list(map(self.cells, positions)), list(map(self.where, positions))
        )
        return dict(zip(positions, coded, strict=True))

    def recall(self, fitted: Mapping[int, Vocabulary]) -> dict[int, list[int]]:
        """Of a few rows, the columns with only fitted texts: by position, each cell's place."""
        positions = [at for at, known in fitted.items() if family(known.values) == "text"]
        if self.n_rows > _FEW_ROWS or not positions:
            return {}
        columns = self.objects(positions) if self.objects else map(self.fetch, positions)
        return {
            at: places
            for at, cells in zip(positions, columns, strict=True)
            if type(cells) in (list, tuple) and (places := fitted[at].recall(cells))
        }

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


def has_names(data: Any) -> bool:
    """Whether this is a frame, a series or records, as opposed to a bare matrix."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, list | tuple) and len(data) and fields_of(data[0]) is not None:
        return True
    return is_frame(data) or is_series(data) or isinstance(data, Mapping) or bool(fields_of(data))


def open_table(data: Any, name: str, fitted: Collection[str] = ()) -> Table:
    """A pandas series is one column, or one row if its index has the `fitted` names."""
    if isinstance(data, Table):
        return data
    data = in_memory(data, name)
    if isinstance(data, Graph | Neighbors):
        raise TypeError(
            f"{name} holds distances, not rows: fit on it with metric='precomputed'. New rows then "
            "need their own distances, as fastclust.nearest gives them with `queries`"
        )
    if isinstance(data, Record):
        raise TypeError(f"{name} must be a frame or a 2-D array, not {type(data).__name__}")
    if is_frame(data):
        table = _table_of_frame(data, name)
    elif _is_one_record(data, fitted):
        table = _table_of_records([data], name)
    elif is_series(data):
        title = getattr(data, "name", None)
        is_named = title not in (None, "")
        names = (str(title) if is_named else "0",)
        table = Table(name, names, is_named, len(data), lambda _: data, row_labels(data))
    elif isinstance(data, Mapping):
        table = _table_of_columns(data, name)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        table = _table_of_columns({field: data[field] for field in data.dtype.names}, name)
    elif isinstance(data, list | tuple):
        table = (_table_of_records if has_names(data) else _table_of_rows)(data, name)
    elif is_sparse(data):
        raise TypeError(f"{name} is a sparse matrix, and a table must be dense: use .toarray()")
    elif not is_array(data):
        raise TypeError(f"{name} must be a frame or a 2-D array, not {type(data).__name__}")
    else:
        array = data if is_masked(data) else np.asarray(data)
        if array.ndim == 1 and array.dtype == object and any(map(is_column, array[:1])):
            array = array[:, None]  # as `to_numpy` leaves a column of lists
        check_2d(array.ndim, name)
        table = Table(name, numbered(array.shape[1]), False, len(array), lambda c: array[:, c])
        if type(array) is np.ndarray and array.dtype in ("f4", "f8"):
            every = list(range(array.shape[1]))
            table = replace(table, floats=lambda at: array if at == every else None)
    check_shape(table.n_rows, len(table.names), name)
    return table


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _is_one_record(data: Any, fitted: Collection[str]) -> bool:
    if is_a(data, "pandas.Series"):
        stems = set(map(stem_of, fitted))
        if not stems or (len(stems) == 1 and data.index.dtype.kind in "iu"):
            return False
        return stems <= {stem_of(str(label)) for label in data.index}
    if isinstance(data, Mapping):
        return not all(map(is_column, data.values()))
    return fields_of(data) is not None


def is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def distinct_names(keys: Iterable[Any], name: str) -> tuple[str, ...]:
    names = tuple(map(str, keys))
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has columns with the same name: rename them")
    return names


def _table_of_frame(data: Any, name: str) -> Table:
    was_index: list[Any] = []
    if is_a(data, "pyarrow.Table", "pyarrow.RecordBatch"):
        names, fetch = distinct_names(data.column_names, name), data.column
        was_index = (data.schema.pandas_metadata or {}).get("index_columns", [])
    elif is_a(data, "polars.DataFrame"):
        names, fetch = tuple(data.columns), data.to_series
    else:
        keys = data.columns.tolist()
        names, fetch = distinct_names(keys, name), cache(lambda position: data[keys[position]])
    stored = tuple(at for at, key in enumerate(names) if key in was_index or is_stored_index(key))
    at_once = partial(floats_of_frame, data), partial(objects_of_frame, data)
    return Table(name, names, True, len(data), fetch, row_labels(data), stored, *at_once)


def _table_of_columns(data: Mapping[Any, Any], name: str) -> Table:
    indexes = [column.index for column in data.values() if is_a(column, "pandas.Series")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(
            f"the series in {name} have different indexes: line them up, as "
            f"pandas.DataFrame({name}) does"
        )
    columns = [own if isinstance(own, Collection) else list(own) for own in data.values()]
    lengths = set(map(len, columns))
    if len(lengths) > 1:
        raise ValueError(f"the columns of {name} must all have the same length")
    return Table(
        name, distinct_names(data, name), True, max(lengths, default=0), columns.__getitem__
    )


def _table_of_records(rows: Sequence[Any], name: str) -> Table:
    """A field that a record lacks is a missing cell."""
    records = [row if type(row) is dict else _as_dict(row, at, name) for at, row in enumerate(rows)]
    keys = dict.fromkeys(chain.from_iterable(records))
    return _table_of_columns({key: list(map(dict.get, records, repeat(key))) for key in keys}, name)


def _as_dict(row: Any, number: int, name: str) -> dict[Any, Any]:
    fields = list(row.items()) if is_a(row, "pandas.Series") else fields_of(row)
    if fields is None:
        raise TypeError(f"row {number} of {name} has no field names, but the first row has")
    if len(named := dict(fields)) < len(fields):
        raise ValueError(f"row {number} of {name} has fields with the same name: rename them")
    return named


def _table_of_rows(rows: Sequence[Any], name: str) -> Table:
    for row in {type(row): row for row in rows}.values():
        if not (is_column(row) and (isinstance(row, Sequence) or is_array(row))):
            raise TypeError(
                f"each row of {name} must be a list or tuple of cells, not a {type(row).__name__}"
            )
    if len(widths := set(map(len, rows))) > 1:
        raise ValueError(f"the rows of {name} must all have the same length")
    cells, width = list(chain.from_iterable(rows)), max(widths, default=0)
    columns = [cells[at::width] for at in range(width)]
    return Table(name, numbered(width), False, len(rows), columns.__getitem__)


@record
class Layout(Record):
    """The columns of a fitted table, so that new rows can be read in the same way."""

    names: tuple[str, ...]
    used: tuple[int, ...]  # positions
    is_named: bool

    @classmethod
    def of(cls, table: Table, used: Iterable[int]) -> Layout:
        return cls(names=table.names, used=tuple(used), is_named=table.is_named)

    @kept
    def used_names(self) -> list[str]:
        return [self.names[position] for position in self.used]

    def open(self, new: Any, name: str) -> Table:
        return open_table(new, name, self.used_names if self.is_named else ())

    def columns_in(self, run: Run, table: Table) -> dict[int, Column]:
        """The used columns of new rows, in the fitted order, by their position there."""
        return table.columns(run, self.positions_in(table))

    def positions_in(self, table: Table) -> Sequence[int]:
        """By name where both have names, and else by position."""
        if self.is_named and table.is_named:
            return table.find(self.used_names, "the model was fitted on")
        given = [at for at in range(len(table.names)) if at not in table.stored_index]
        if len(given) == len(self.names):
            return [given[at] for at in self.used]
        if len(given) == len(self.used):
            return given
        raise ValueError(
            f"{table.name} has {len(given)} columns, but the model has {len(self.names)}"
        )

    def _validate(self) -> None:
        expect(all(type(at) is int and 0 <= at < len(self.names) for at in self.used), "columns")
        expect(self.used and len(set(self.used_names)) == len(self.used), "columns")
