"""Turns arrays and frames into floats, refusing whatever that would misread."""

from __future__ import annotations

import numbers
import reprlib
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_contiguous
from fastclust._base.types import Reals
from fastclust._inputs.frames import frame_columns
from fastclust._inputs.shapes import check_shape

LARGEST_VALUE = 1e130  # up to here, weighted sums of squared differences stay finite
_COLUMNS_PER_PASS = 16
_ROWS_PER_BLOCK = 4096


def to_floats(array: NDArray[Any], name: str, columns: tuple[str, ...] | None) -> Reals:
    """A 2-D array as native float32 or float64, refusing whatever that would misread."""
    kind = array.dtype.kind
    where = f"column {columns[0]!r} of {name}" if columns else name
    if kind in "mM":
        missing = "holds NaT" if np.isnat(array).any() else "holds dates or durations"
        raise ValueError(f"{where} {missing}: convert times to numbers in the unit you mean")
    if kind not in "fiubO":
        what = "complex numbers" if kind == "c" else "text" if kind in "UST" else array.dtype
        raise ValueError(f"{where} holds {what}, and points must be real numbers")
    if kind == "O":
        check_objects(array, name, columns)
    narrow = kind == "f" and array.dtype.itemsize <= 4
    with np.errstate(over="ignore", invalid="ignore"):
        values: Reals = as_contiguous(array, np.float32 if narrow else np.float64)
        if kind in "iu" and max(-int(array.min()), int(array.max())) > 2**53:
            lost = (values.astype(array.dtype) != array) | (values >= np.iinfo(array.dtype).max)
            if lost.any():
                row, column = np.argwhere(lost)[0]
                raise _inexact(array[row, column], name, name_cell(row, column, columns))
    return values


def check_objects(array: NDArray[Any], name: str, columns: tuple[str, ...] | None) -> None:
    for (row, column), value in np.ndenumerate(array):
        is_duration = isinstance(value, np.timedelta64)  # which passes for an integer
        if is_duration or not isinstance(value, numbers.Real | Decimal | np.bool_):
            what = "text" if isinstance(value, str | bytes) else "a missing or non-real value"
            cell = name_cell(row, column, columns)
            raise ValueError(f"{name} has {what} in {cell}: {reprlib.repr(value)}")
        # Databases hand over wide integer columns as decimals.
        is_whole_decimal = isinstance(value, Decimal) and value.as_tuple().exponent == 0
        if is_whole_decimal or isinstance(value, numbers.Integral):
            whole = int(value)  # type: ignore[arg-type]
            if abs(whole) > LARGEST_VALUE or float(whole) != whole:
                raise _inexact(whole, name, name_cell(row, column, columns))


def _inexact(value: int, name: str, cell: str) -> ValueError:
    return ValueError(
        f"{name} has an integer that float64 can't hold in {cell}: {value}. "
        "Subtract an offset or use a coarser unit"
    )


def name_cell(row: int, column: int, columns: tuple[str, ...] | None) -> str:
    return f"row {row}, column {columns[column]!r}" if columns else f"row {row}, column {column}"


def frame_to_array(
    data: Any, name: str, wanted: tuple[str, ...] | None
) -> tuple[Reals, tuple[str, ...]]:
    """The frame's numbers, as float32 only if every column is, and the column names."""
    import narwhals as nw

    n_rows, columns = frame_columns(data, name, wanted)
    check_shape(n_rows, len(columns), name)
    narrow = all(series.dtype == nw.Float32 for series in columns.values())
    array = np.empty((n_rows, len(columns)), np.float32 if narrow else np.float64)
    names = tuple(columns)
    # Writing one column at a time would pass through the whole array for each.
    for start in range(0, len(names), _COLUMNS_PER_PASS):
        group = names[start : start + _COLUMNS_PER_PASS]
        parts = [_numbers(columns[column], name, column) for column in group]
        for first in range(0, len(array), _ROWS_PER_BLOCK):
            rows = slice(first, first + _ROWS_PER_BLOCK)
            for position, part in enumerate(parts, start):
                array[rows, position] = part[rows]
    return array, names


def _numbers(series: Any, name: str, column: str) -> Reals:
    import narwhals as nw

    n_missing = series.null_count()
    if series.dtype in (nw.String, nw.Categorical, nw.Enum) and n_missing < len(series):
        raise ValueError(
            f"column {column!r} of {name} is text or categorical: drop it, or cluster the "
            "table with fastclust.rock"
        )
    if series.dtype.is_nested():
        raise ValueError(
            f"column {column!r} of {name} holds several values in a cell: give each a column of "
            "its own, or stack them into a 2-D array"
        )
    if n_missing:
        row = int(np.argmax(series.is_null().to_numpy()))
        what = "NaT" if series.dtype.is_temporal() else "NaN or a missing value"
        raise ValueError(
            f"{name} has {what} in row {row}, column {column!r}: drop the row or fill the cell"
        )
    return to_floats(series.to_numpy()[:, None], name, (column,))[:, 0]
