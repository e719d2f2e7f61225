"""Columns as small codes and the values that they stand for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import row_blocks, take_rows
from fastclust._base.types import Counts, Flags, Floats, Indices
from fastclust._inputs.table.cells import Cells, cells_of, running_places
from fastclust._inputs.table.values import Values, sort_distinct, tidy_values, unboxed
from fastclust._native import encode
from fastclust._native.run import Run


@dataclass(frozen=True, eq=False)
class Column:
    """Cell i holds `values[slots[codes[i]]]`, and is missing where that slot is -1.

    Values may repeat. Changing them changes only `slots`, so the cells are never rewritten.
    """

    codes: NDArray[Any]  # uint8, or int32 that may be -1
    slots: Indices  # ends with -1, for code -1
    values: Values
    is_categorical: bool = False
    levels: NDArray[Any] | None = None  # as in `Cells`

    def items_by_code(self, items: NDArray[Any]) -> Indices:
        """From an item for each value."""
        return np.concatenate([items, [-1]], dtype=np.int32, casting="unsafe")[self.slots]

    def moved(self, values: Values, places: NDArray[Any]) -> Column:
        """With other values, given the place of each old value among them, or -1."""
        return replace(self, slots=self.items_by_code(places), values=values)

    def distinct(self, run: Run) -> Column:
        """With sorted values that don't repeat."""
        return self.moved(*sort_distinct(run, self.values))

    def only(self, kept: Flags) -> Column:
        return self.moved(self.values[kept], running_places(kept))

    def with_values(self, values: Values) -> Column:
        return replace(self, values=values)

    def places(self) -> Indices:
        """The place in `values` of each cell, or -1."""
        return take_rows(self.slots, self.codes)

    def floats(self, where: str) -> Floats:
        """Each cell as a finite number or NaN. Times are in seconds."""
        values = self.values
        if values.dtype.kind in "mM":
            values = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
        by_place = np.empty(len(values) + 1)
        by_place[-1] = np.nan
        for rows in row_blocks(len(values)):
            by_place[rows] = values[rows]
        return refuse_infinity(take_rows(by_place, self.places()), where)

    def present(self) -> Values:
        """The cells that aren't missing."""
        places = self.places()
        return self.values[places[places >= 0]]


def refuse_infinity(cells: NDArray[Any], where: str) -> NDArray[Any]:
    if (is_infinite := np.isinf(cells)).any():
        raise ValueError(f"{where} has infinity in row {is_infinite.argmax()}: use NaN for a gap")
    return cells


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
        return replace(column, is_categorical=cells.is_categorical, levels=cells.levels)
    if few and kind == "O":  # told apart by address so far
        column = make_column(*code_objects([raw[few[1]]], len(few[1]), where), where)
        return Column(few[0], np.append(column.places(), np.int32(-1)), column.values)
    if few:
        return make_column(few[0], raw[few[1]], where)
    if kind == "O" and (numbers := unboxed(raw)) is not None:
        return read_column(run, numbers, where)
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


def read_column(run: Run, data: Any, where: str) -> Column:
    return code_columns(run, [cells_of(data, where)], [where])[0]


def rows_of(run: Run, columns: list[Column], items: list[NDArray[Any]]) -> tuple[Counts, Indices]:
    """Compressed rows, given each column's item for each of its values."""
    lookups = [column.items_by_code(own) for column, own in zip(columns, items, strict=True)]
    codes = [column.codes for column in columns]
    return encode.rows_of_columns(run, codes, lookups, len(codes[0]))
