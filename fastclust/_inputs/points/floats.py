"""Turns arrays into floats, refusing whatever that would misread."""

from __future__ import annotations

import datetime
import numbers
import reprlib
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_contiguous
from fastclust._base.types import Reals
from fastclust._inputs.libraries import is_narrow_float
from fastclust._inputs.table.values import is_missing
from fastclust._inputs.table.vectors import NotNumbersError
from fastclust._native.encode import floats_of_objects

LARGEST_VALUE = 1e130  # up to here, weighted sums of squared differences stay finite
SMALLEST_SPREAD = 1e-130  # below this, squared differences underflow

_PACKED_TYPES = ("float16", "bfloat16", "int8", "uint8")
_DATES = 'numpy.array(cells, "datetime64[s]").astype(float)'
_DURATIONS = 'numpy.array(cells, "timedelta64[s]").astype(float)'


def float_type(dtype: np.dtype[Any]) -> type[np.floating[Any]]:
    return np.float32 if dtype.type is np.float32 or is_narrow_float(dtype) else np.float64


def to_floats(
    array: NDArray[Any], name: str, columns: tuple[str, ...] | None, packed: bool = False
) -> Reals:
    """A 2-D array as native float32 or float64. A missing cell becomes NaN.

    With `packed`, the narrower types that the C core reads stay as they are.
    """
    if array.dtype.char in "fd" or (packed and array.dtype.type.__name__ in _PACKED_TYPES):
        return as_contiguous(array, array.dtype.type)
    kind = array.dtype.kind
    if kind == "O":
        return floats_of_objects(array, partial(_as_float, name, columns))
    if kind not in "fiub" and not is_narrow_float(array.dtype):
        row, column = divmod(int(np.isnat(array).argmax()) if kind in "mM" else 0, array.shape[1])
        raise _not_a_number(array[row, column], name, row, column, columns)
    with np.errstate(over="ignore", invalid="ignore"):
        values: Reals = as_contiguous(array, float_type(array.dtype))
        if kind in "iu" and max(-int(array.min()), int(array.max())) > 2**53:
            lost = (values.astype(array.dtype) != array) | (values >= np.iinfo(array.dtype).max)
            for row, column in np.argwhere(lost)[:1]:
                raise _inexact(array[row, column], name, name_cell(row, column, columns))
    return values


def _as_float(
    name: str, columns: tuple[str, ...] | None, value: Any, row: int, column: int
) -> float:
    is_duration = isinstance(value, np.timedelta64)  # which passes for an integer
    if is_duration or not isinstance(value, int | float | Decimal | np.bool_ | numbers.Real):
        if is_missing(value):
            return np.nan
        raise _not_a_number(value, name, row, column, columns)
    # Databases hand over wide integer columns as decimals.
    is_whole_decimal = isinstance(value, Decimal) and value.as_tuple().exponent == 0
    if is_whole_decimal or isinstance(value, int | np.integer):
        whole = int(value)  # type: ignore[arg-type]
        if abs(whole) > LARGEST_VALUE or float(whole) != whole:
            raise _inexact(whole, name, name_cell(row, column, columns))
    return float(value)


def _not_a_number(
    value: Any, name: str, row: int, column: int, columns: tuple[str, ...] | None
) -> ValueError:
    where = f"column {columns[column]!r} of {name}" if columns else name
    cell = name_cell(row, column, columns)
    if isinstance(value, complex | np.complexfloating):
        return ValueError(f"{where} holds complex numbers: give each part a column of its own")
    if isinstance(value, datetime.date | np.datetime64 | datetime.timedelta | np.timedelta64):
        seconds = _DATES if isinstance(value, datetime.date | np.datetime64) else _DURATIONS
        return ValueError(
            f"{name} holds dates or durations, such as {value} in {cell}: convert them to numbers "
            f"in the unit that you mean. {seconds} gives seconds"
        )
    shown = reprlib.repr(value.item() if isinstance(value, np.generic) else value)
    what = "text" if isinstance(value, str | bytes) else f"a value of type {type(value).__name__}"
    found = f"{where} is {what} in row {row}" if columns else f"{name} holds {what} in {cell}"
    return NotNumbersError(
        f"{found}: {shown}. Drop the column, convert it to numbers, or cluster the table with "
        "fastclust.rock"
    )


def _inexact(value: int, name: str, cell: str) -> ValueError:
    return ValueError(
        f"{name} has an integer that float64 can't hold in {cell}: {value}. "
        "Subtract an offset or use a coarser unit"
    )


def bad_value(
    value: float, name: str, row: int, column: int, columns: tuple[str, ...] | None
) -> ValueError:
    """For a value that is not within LARGEST_VALUE of 0."""
    cell = name_cell(row, column, columns)
    if np.isfinite(value):
        return ValueError(
            f"{name} has {value:.3g} in {cell}, too large to square: divide the data by a constant"
        )
    what = "NaN or a missing value" if np.isnan(value) else "infinity"
    return ValueError(f"{name} has {what} in {cell}: drop the row or fill the cell")


def check_spread(spread: float, name: str) -> None:
    if 0 < spread < SMALLEST_SPREAD:
        raise ValueError(
            f"the values of {name} differ by at most {spread:.3g}, so their squares underflow: "
            "multiply the data by a constant"
        )


def name_cell(row: int, column: int, columns: tuple[str, ...] | None) -> str:
    return f"row {row}, column {columns[column]!r}" if columns else f"row {row}, column {column}"
