"""pandas, polars and Arrow frames, through narwhals. Imported only when a frame arrives."""

from typing import Any

import narwhals as nw
import numpy as np

from fastclust._base.types import Reals
from fastclust._inputs.points import check_shape, to_floats

_COLUMNS_PER_PASS = 16
_ROWS_PER_BLOCK = 4096


def open_frame(data: Any, name: str) -> nw.DataFrame[Any]:
    if type(data).__name__ == "RecordBatch":
        import pyarrow

        data = pyarrow.Table.from_batches([data])
    try:
        frame: nw.DataFrame[Any] = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"{name} has columns with the same name: rename them") from error
    except TypeError as error:
        raise TypeError(
            f"{name} must be a frame in memory, not {type(data).__name__}: collect it first"
        ) from error
    return frame


def pick_columns(
    frame: nw.DataFrame[Any], name: str, wanted: tuple[str, ...] | None
) -> dict[str, nw.Series[Any]]:
    """The wanted columns in that order, or all, under their names as text."""
    keys = {str(key): key for key in frame.columns}
    if len(keys) < len(frame.columns):
        raise ValueError(f"{name} has columns with the same name: rename them")
    missing = [column for column in wanted or () if column not in keys]
    if missing:
        raise ValueError(f"{name} lacks the columns {missing}; it has {list(keys)}")
    return {column: frame.get_column(keys[column]) for column in wanted or keys}


def frame_to_array(
    data: Any, name: str, wanted: tuple[str, ...] | None
) -> tuple[Reals, tuple[str, ...]]:
    """The frame's numbers, as float32 only if every column is, and the column names."""
    frame = open_frame(data, name)
    columns = pick_columns(frame, name, wanted)
    check_shape(len(frame), len(columns), name)
    narrow = all(series.dtype == nw.Float32 for series in columns.values())
    array = np.empty((len(frame), len(columns)), np.float32 if narrow else np.float64)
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


def _numbers(series: nw.Series[Any], name: str, column: str) -> Reals:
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
