"""Checks of shape that every reader makes, and lists of names for messages."""

from collections.abc import Iterable, Sequence
from typing import Any

from fastclust._base.parameters import MAX_ROWS
from fastclust._base.text import first_few


def check_shape(n_rows: int, n_columns: int, name: str) -> None:
    if n_rows == 0 or n_columns == 0:
        raise ValueError(f"{name} has no {'rows' if n_rows == 0 else 'columns'}")
    if n_rows > MAX_ROWS:
        raise ValueError(f"{name} has {n_rows:,} rows, and one call takes at most {MAX_ROWS:,}")


def listed(values: Sequence[Any], limit: int = 12) -> str:
    return first_few(list(map(repr, values[: limit + 1])), limit)


def one_or_many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def check_2d(n_axes: int, name: str) -> None:
    if n_axes == 1:
        shown = name if name.isidentifier() else "..."
        raise ValueError(
            f"{name} must be 2-D, not 1-D: use numpy.array({shown}).reshape(-1, 1) for one column, "
            "or .reshape(1, -1) for one row"
        )
    if n_axes != 2:
        raise ValueError(f"{name} must be 2-D, not {n_axes}-D")
