"""Time series, after the ROCK paper's study of funds: each step is down, unchanged or up."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fastclust._base.parameters import check_real
from fastclust._base.record import expect, record
from fastclust._base.text import plural
from fastclust._base.types import Indices
from fastclust._inputs.libraries import in_memory, is_a
from fastclust._inputs.sets.items import Coded, Items, Learned
from fastclust._inputs.table.columns import Column
from fastclust._inputs.table.names import may_name_rows
from fastclust._inputs.table.roles import numbers_rows
from fastclust._inputs.table.source import Layout, Table, has_names, open_table
from fastclust._inputs.table.values import Values, family, objects, parse_dates, parse_numbers
from fastclust._native.encode import rows_of_baskets, rows_of_columns
from fastclust._native.run import Run

MOVES = ("down", "unchanged", "up")
_NO_MOVE = len(MOVES)
_TRANSPOSE = "Each row must be one series and each column one time: transpose or pivot it"


@record
class SeriesItems(Items):
    """Item 3t + m is move m from column t to the next. Keys are (the later column, move)."""

    kind: ClassVar[str] = "series"
    per_step: ClassVar[int] = len(MOVES)

    layout: Layout
    tolerance: float

    @property
    def n_steps(self) -> int:
        return len(self.layout.used) - 1

    @property
    def count(self) -> int:
        return len(MOVES) * self.n_steps

    @property
    def reading(self) -> str:
        return f"series of {plural(self.n_steps, 'step')}"

    @property
    def columns(self) -> Indices:
        return np.arange(self.count, dtype=np.int32) // len(MOVES)

    def key(self, item: int) -> tuple[str, str]:
        step, move = divmod(item, len(MOVES))
        return self.layout.names[self.layout.used[step + 1]], MOVES[move]

    def name(self, key: Any) -> str:
        time, move = key
        when = time.removesuffix(" 00:00:00") if self.layout.is_named else f"time {time}"
        return f"{move} at {when}"

    def weight_of(self, key: Any, weights: Mapping[Any, float]) -> float | None:
        return next((weights[at] for at in (key, self.name(key), key[1]) if at in weights), None)

    def read(self, run: Run, new: Any, name: str) -> Coded:
        table = _open_series(new, name)
        return _moves(run, table, self.layout.columns_in(run, table), self.tolerance)

    def translate(self, run: Run, other: SeriesItems, rows: Coded, name: str) -> Coded:
        """Rows with the other's items. Steps that this doesn't have are never compared."""
        if other.tolerance != self.tolerance:
            raise ValueError(
                f"{name} was built with tolerance={other.tolerance:g}, but the model with "
                f"{self.tolerance:g}"
            )
        if not (self.layout.is_named and other.layout.is_named):
            if other.n_steps != self.n_steps:
                raise ValueError(f"{name} has {other.n_steps} steps, but the model {self.n_steps}")
            return rows
        times, other_times = self.layout.used_names, other.layout.used_names
        steps = {(times[t], times[t + 1]): t for t in range(self.n_steps)}
        found = [steps.get((other_times[t], other_times[t + 1]), -1) for t in range(other.n_steps)]
        items = (len(MOVES) * np.array(found)[:, None] + range(len(MOVES))).astype(np.int32)
        return Coded(*rows_of_baskets(run, rows.indptr, rows.indices, items.ravel()))

    def _validate(self) -> None:
        self.layout._validate()
        expect(self.n_steps > 0, "times")
        expect(isinstance(self.tolerance, float) and self.tolerance >= 0, "tolerance")


def _open_series(data: Any, name: str) -> Table:
    ids, data = None, in_memory(data, name)
    if isinstance(data, Mapping):
        ids, data = objects(data), [_by_position(row, name) for row in data.values()]
    elif isinstance(data, list | tuple):
        data = [_by_position(row, name) for row in data]
    if isinstance(data, list) and not has_names(data) and len(set(map(np.shape, data))) > 1:
        raise ValueError(
            f"the series in {name} differ in length: line them up by time, with NaN in the gaps"
        )
    table = open_table(data, name)
    if table.index is not None and _are_times(table.index[:1]):
        raise ValueError(f"{name} has times down its rows. {_TRANSPOSE}")
    return table if ids is None else replace(table, index=ids)


def _by_position(series: Any, name: str) -> Any:
    if is_a(series, "pandas.Series"):
        raise TypeError(
            f"{name} holds pandas series, whose times may differ: line them up in a frame first, "
            "with pandas.concat(series, axis=1).T"
        )
    return series


def _are_times(labels: Values) -> bool:
    if not len(labels):
        return False
    first = labels[0]
    is_time = isinstance(first, datetime.date | np.datetime64) or is_a(first, "pandas.Period")
    return is_time or parse_dates(labels) is not None


def _moves(run: Run, table: Table, columns: dict[int, Column], tolerance: float) -> Coded:
    codes: list[Any] = []
    before = None
    for at, column in columns.items():
        if len(column.values) and family(column.values) != "numbers":
            raise ValueError(
                f"{table.where(at)} holds {family(column.values)}, and series must be numbers. "
                f"{_TRANSPOSE}"
            )
        now = column.floats(table.where(at))
        if before is not None:
            with np.errstate(over="ignore"):
                change = now - before
            moves = (change >= -tolerance).astype(np.uint8) + (change > tolerance)
            moves[np.isnan(change)] = _NO_MOVE
            codes.append(moves)
        before = now
    first_items = range(0, len(MOVES) * len(codes), len(MOVES))
    items = [np.array([first, first + 1, first + 2, -1, -1], np.int32) for first in first_items]
    return Coded(*rows_of_columns(run, codes, items, table.n_rows))


def learn_series(run: Run, data: Any, tolerance: Any, name: str) -> Learned:
    tolerance = check_real(tolerance, "tolerance")
    table = _open_series(data, name)
    columns = table.columns(run)
    ids = table.index
    first = columns[0].values
    holds_names = len(first) and family(first) == "text" and parse_dates(first) is None
    holds_names = (holds_names and parse_numbers(first) is None) or may_name_rows(table.names[0])
    for at in [at for at in columns if numbers_rows(table, at) or (holds_names and at == 0)][::-1]:
        names = columns.pop(at).present()
        if _are_times(names[:1]):
            raise ValueError(f"{name} has times down its rows. {_TRANSPOSE}")
        ids = names if len(names) == table.n_rows else ids
    if len(columns) < 2:
        raise ValueError(f"{name} needs at least two times. {_TRANSPOSE}")
    items = SeriesItems(layout=Layout.of(table, columns), tolerance=tolerance)
    return Learned(items, _moves(run, table, columns, tolerance), ids)
