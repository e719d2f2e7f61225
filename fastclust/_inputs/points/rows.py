"""Reads points and row weights into checked, contiguous float arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import row_blocks
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Reals
from fastclust._inputs.libraries import is_a, is_frame, is_masked, is_sparse
from fastclust._inputs.points.floats import (
    LARGEST_VALUE,
    check_objects,
    frame_to_array,
    name_cell,
    to_floats,
)
from fastclust._inputs.shapes import check_2d, check_shape
from fastclust._native.run import column_bounds

SMALLEST_SPREAD = 1e-130  # below this, squared differences underflow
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


def _read(X: Any, name: str, wanted: tuple[str, ...] | None) -> Points:
    if isinstance(X, Points):
        return X
    columns = None
    if is_frame(X):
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
        check_objects(np.asarray(X, dtype=object), name, None)
    return Points(values, columns, low, high)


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
    check_2d(array.ndim, name)
    if isinstance(X, list | tuple):
        if array.dtype.kind in "US":  # one word turns every cell into text, so find that one
            return np.asarray(X, dtype=object)
        if any(is_a(row, "numpy.ma.MaskedArray") for row in {type(row): row for row in X}.values()):
            X = np.ma.array(X)
    if is_masked(X):
        row, column = np.argwhere(np.ma.getmaskarray(X))[0]
        raise ValueError(
            f"{name} has a masked cell in {name_cell(row, column, None)}: drop or fill it"
        )
    return array


def _stack(rows: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    """`np.asarray`, in blocks."""
    blocks = [np.asarray(rows[block]) for block in row_blocks(len(rows), np.size(rows[:1]))]
    if len(blocks) > 1 and all(block.dtype.kind in "fiub" for block in blocks):
        return np.concatenate(blocks)
    return blocks[0] if len(blocks) == 1 else np.asarray(rows)


def _bad_value(values: Reals, name: str, columns: tuple[str, ...] | None) -> ValueError:
    limit = min(LARGEST_VALUE, float(np.finfo(values.dtype).max))
    row, column = divmod(int(np.argmin(np.abs(values) <= limit)), values.shape[1])
    value, cell = values[row, column], name_cell(row, column, columns)
    if np.isfinite(value):
        return ValueError(
            f"{name} has {value:.3g} in {cell}, too large to square: divide the data by a constant"
        )
    what = "NaN or a missing value" if np.isnan(value) else "infinity"
    return ValueError(f"{name} has {what} in {cell}: drop the row or fill the cell")
