"""Reads points and row weights into checked, contiguous float arrays."""

from __future__ import annotations

import numbers
import reprlib
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_contiguous, row_blocks
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Reals
from fastclust._native.run import column_bounds

# Inside these, squared differences and their weighted sums stay in float64's normal range.
LARGEST_VALUE = 1e130
SMALLEST_SPREAD = 1e-130
_WEIGHT_LIMIT = 1e30


@dataclass(frozen=True, eq=False)
class Points:
    """Finite, C-contiguous float32 or float64 rows. `values` may be the caller's own array."""

    values: Reals
    columns: tuple[str, ...] | None  # a frame's column names
    low: Floats  # by column
    high: Floats

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])


def read_points(X: Any, name: str = "X") -> Points:
    """Read rows to fit on."""
    points = _read(X, name, None)
    spread = float((points.high - points.low).max())
    if 0 < spread < SMALLEST_SPREAD:
        raise ValueError(
            f"the values of {name} differ by at most {spread:.3g}, so their squares underflow: "
            "multiply the data by a constant"
        )
    return points


def read_new_points(
    X: Any, n_columns: int, columns: tuple[str, ...] | None, name: str = "new"
) -> Points:
    """Read rows for a fitted model. A frame's columns are matched by name, and others ignored."""
    points = _read(X, name, columns)
    if points.n_columns != n_columns:
        raise ValueError(f"{name} has {points.n_columns} columns, but the model has {n_columns}")
    return points


def read_weights(sample_weight: Any, n_rows: int, *, all_zero: bool = False) -> Floats | None:
    """One finite, non-negative float64 for each row, or None. Some must be positive by default."""
    if sample_weight is None:
        return None
    shape = np.shape(sample_weight)
    if shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape ({n_rows},), one for each row, not {shape}"
        )
    column = _read(np.asanyarray(sample_weight)[:, None], "sample_weight", None)
    weights = np.ascontiguousarray(column.values[:, 0], dtype=np.float64)
    if column.low[0] < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight is negative in row {row}: {weights[row]:g}")
    if column.high[0] == 0 and not all_zero:
        raise ValueError("sample_weight is zero in every row: at least one must be positive")
    if column.high[0] > _WEIGHT_LIMIT or 0 < column.high[0] < 1 / _WEIGHT_LIMIT:
        raise ValueError(f"the largest sample_weight is {column.high[0]:.3g}: rescale the weights")
    return weights


def is_frame(data: Any) -> bool:
    """Whether this looks like a pandas, polars or Arrow table, without importing any of them."""
    return hasattr(type(data), "columns") or hasattr(type(data), "column_names")


def is_sparse(data: Any) -> bool:
    return type(data).__module__.startswith("scipy.sparse")


def _read(X: Any, name: str, wanted: tuple[str, ...] | None) -> Points:
    if isinstance(X, Points):
        return X
    columns = None
    if is_frame(X):
        from fastclust._inputs.frames import frame_to_array

        array, columns = frame_to_array(X, name, wanted)
    else:
        array = _as_matrix(X, name)
    check_shape(array.shape[0], array.shape[1], name)
    values = to_floats(array, name, columns)
    with start_run(1) as run:
        low, high = column_bounds(run, values)
    if not max(-low.min(), high.max()) <= LARGEST_VALUE or np.isnan(high).any():
        raise _bad_value(values, name, columns)
    if isinstance(X, list | tuple) and max(-low.min(), high.max()) >= 2**53:
        # Beside a float, NumPy rounds a large integer without a word.
        _check_objects(np.asarray(X, dtype=object), name, None)
    return Points(values, columns, low, high)


def check_shape(n_rows: int, n_columns: int, name: str) -> None:
    if n_rows == 0 or n_columns == 0:
        raise ValueError(f"{name} has no {'rows' if n_rows == 0 else 'columns'}")
    if n_rows > MAX_ROWS:
        raise ValueError(f"{name} has {n_rows:,} rows, and one call takes at most {MAX_ROWS:,}")


def _as_matrix(X: Any, name: str) -> NDArray[Any]:
    if is_sparse(X):
        raise TypeError(f"{name} is a sparse matrix, and points must be dense: use .toarray()")
    try:
        array = _stack(X) if isinstance(X, list | tuple) else np.asarray(X)
    except ValueError as error:
        raise ValueError(f"the rows of {name} must all have the same length") from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be a 2-D array or a data frame, not {type(X).__name__}")
    if array.dtype.names:
        raise TypeError(f"{name} is a structured array: pass a plain 2-D array or a data frame")
    if array.shape == (0,):
        raise ValueError(f"{name} has no rows")
    if array.ndim != 2:
        hint = ": use .reshape(-1, 1) for one column, or .reshape(1, -1) for one row"
        raise ValueError(f"{name} must be 2-D, not {array.ndim}-D{hint * (array.ndim == 1)}")
    if isinstance(X, list | tuple):
        if array.dtype.kind in "US":  # one word turns every cell into text, so find that one
            return np.asarray(X, dtype=object)
        if any(hasattr(row_type, "mask") for row_type in set(map(type, X))):
            X = np.ma.array(X)
    if hasattr(X, "mask") and np.ma.is_masked(X):
        row, column = np.argwhere(np.ma.getmaskarray(X))[0]
        raise ValueError(f"{name} has a masked cell in {_cell(row, column, None)}: drop or fill it")
    return array


def _stack(rows: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    """`np.asarray`, in blocks."""
    blocks = [np.asarray(rows[block]) for block in row_blocks(len(rows), np.size(rows[:1]))]
    if len(blocks) > 1 and all(block.dtype.kind in "fiub" for block in blocks):
        return np.concatenate(blocks)
    return blocks[0] if len(blocks) == 1 else np.asarray(rows)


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
        _check_objects(array, name, columns)
    narrow = kind == "f" and array.dtype.itemsize <= 4
    with np.errstate(over="ignore", invalid="ignore"):
        values: Reals = as_contiguous(array, np.float32 if narrow else np.float64)
        if kind in "iu" and max(-int(array.min()), int(array.max())) > 2**53:
            lost = (values.astype(array.dtype) != array) | (values >= np.iinfo(array.dtype).max)
            if lost.any():
                row, column = np.argwhere(lost)[0]
                raise _inexact(array[row, column], name, _cell(row, column, columns))
    return values


def _check_objects(array: NDArray[Any], name: str, columns: tuple[str, ...] | None) -> None:
    for (row, column), value in np.ndenumerate(array):
        is_duration = isinstance(value, np.timedelta64)  # which passes for an integer
        if is_duration or not isinstance(value, numbers.Real | Decimal | np.bool_):
            what = "text" if isinstance(value, str | bytes) else "a missing or non-real value"
            cell = _cell(row, column, columns)
            raise ValueError(f"{name} has {what} in {cell}: {reprlib.repr(value)}")
        # Databases hand over wide integer columns as decimals.
        is_whole_decimal = isinstance(value, Decimal) and value.as_tuple().exponent == 0
        if is_whole_decimal or isinstance(value, numbers.Integral):
            whole = int(value)  # type: ignore[arg-type]
            if abs(whole) > LARGEST_VALUE or float(whole) != whole:
                raise _inexact(whole, name, _cell(row, column, columns))


def _inexact(value: int, name: str, cell: str) -> ValueError:
    return ValueError(
        f"{name} has an integer that float64 can't hold in {cell}: {value}. "
        "Subtract an offset or use a coarser unit"
    )


def _bad_value(values: Reals, name: str, columns: tuple[str, ...] | None) -> ValueError:
    limit = min(LARGEST_VALUE, float(np.finfo(values.dtype).max))
    row, column = divmod(int(np.argmin(np.abs(values) <= limit)), values.shape[1])
    value, cell = values[row, column], _cell(row, column, columns)
    if np.isfinite(value):
        return ValueError(
            f"{name} has {value:.3g} in {cell}, too large to square: divide the data by a constant"
        )
    what = "NaN or a missing value" if np.isnan(value) else "infinity"
    return ValueError(f"{name} has {what} in {cell}: drop the row or fill the cell")


def _cell(row: int, column: int, columns: tuple[str, ...] | None) -> str:
    return f"row {row}, column {columns[column]!r}" if columns else f"row {row}, column {column}"
