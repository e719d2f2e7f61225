"""Reads points and row weights into checked, contiguous float arrays."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_vector, row_blocks
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Reals
from fastclust._inputs.libraries import in_memory, is_a, is_frame, is_masked, is_series, is_sparse
from fastclust._inputs.points.columns import find_fitted, stack_columns, warn_of_identifiers
from fastclust._inputs.points.floats import (
    LARGEST_VALUE,
    bad_value,
    check_spread,
    name_cell,
    to_floats,
)
from fastclust._inputs.shapes import check_2d, check_shape
from fastclust._inputs.table.roles import find_identifiers
from fastclust._inputs.table.source import has_names, is_column, open_table
from fastclust._inputs.table.typed import Schema, TypedColumn, read_categories
from fastclust._inputs.table.vectors import NotNumbersError, is_list
from fastclust._native.run import column_bounds

_WEIGHT_LIMIT = 1e30


@dataclass(frozen=True, eq=False)
class Points:
    """Finite, C-contiguous rows (see `to_floats`). `values` may be the caller's own array."""

    values: Reals
    columns: tuple[str, ...] | None  # a frame's column names
    low: Floats  # by column
    high: Floats
    size: float  # the greatest of any cell, or NaN
    schema: Schema | None = None  # if the values are codes of categories

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])


def read_points(
    X: Any,
    name: str = "X",
    *,
    categories: bool = False,
    packed: bool = False,
    n_threads: int | None = 1,
) -> Points:
    """Read rows to fit on. With `categories`, a table that isn't all numbers is read as codes.

    `packed` leaves an array of 8 or 16 bits as it is, for callers that do no arithmetic in NumPy.
    """
    if isinstance(X, Points):
        return X
    X = in_memory(X, name)
    try:
        points = _checked(bounded(*read_matrix(X, name, packed=packed), n_threads), name)
    except NotNumbersError:
        if not categories:
            raise
        with start_run(1) as run:
            schema, columns, _ = read_categories(run, X, name)
        return _coded(schema, columns, name)
    check_spread(float((points.high - points.low).max()), name)
    return points


def read_new_points(
    X: Any,
    n_columns: int,
    columns: tuple[str, ...] | None,
    name: str = "new",
    schema: Schema | None = None,
    *,
    packed: bool = False,
) -> Points:
    """Read rows for a fitted model. Named columns are matched by name, and others ignored."""
    if isinstance(X, Points):
        points = X
    elif schema is not None:
        with start_run(1) as run:
            return _coded(schema, schema.read(run, X, name), name)
    else:
        points = _checked(bounded(*read_matrix(X, name, n_columns, columns, packed)), name)
    if points.n_columns != n_columns:
        raise ValueError(f"{name} has {points.n_columns} columns, but the model has {n_columns}")
    return points


def _coded(schema: Schema, columns: list[TypedColumn], name: str) -> Points:
    codes = np.column_stack([column.cells for column in columns])
    names = tuple(schema.layout.used_names) if schema.layout.is_named else None
    points = bounded(np.where(codes == -1, np.nan, codes), names)
    return replace(_checked(points, name), schema=schema)


def read_weights(sample_weight: Any, n_rows: int, *, all_zero: bool = False) -> Floats | None:
    """One finite, non-negative float64 for each row, or None. Some must be positive by default."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        raise TypeError(
            f"sample_weight must hold the weights, not a name such as {sample_weight!r}"
        )
    sample_weight = in_memory(sample_weight, "sample_weight")
    shape = np.shape(sample_weight)
    if shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape ({n_rows},), one for each row, not {shape}"
        )
    given = sample_weight if is_series(sample_weight) else np.asanyarray(sample_weight)[:, None]
    column = read_new_points(given, 1, None, "sample_weight")
    weights = as_vector(column.values[:, 0], np.float64)
    if column.low[0] < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight is negative in row {row}: {weights[row]:g}")
    if column.high[0] == 0 and not all_zero:
        raise ValueError("sample_weight is zero in every row: at least one must be positive")
    if column.high[0] > _WEIGHT_LIMIT or 0 < column.high[0] < 1 / _WEIGHT_LIMIT:
        raise ValueError(f"the largest sample_weight is {column.high[0]:.3g}: rescale the weights")
    return weights


def read_matrix(
    X: Any,
    name: str,
    n_columns: int | None = None,
    columns: tuple[str, ...] | None = None,
    packed: bool = False,
) -> tuple[Reals, tuple[str, ...] | None]:
    """Cells that may yet be NaN or infinite, and their names. The options are a fitted model's."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f":
        check_shape(len(X), X.shape[1], name)
        return to_floats(X, name, None, packed), None
    X = in_memory(X, name)
    are_objects = isinstance(X, np.ndarray) and X.dtype == object and X.ndim in (1, 2)
    # `to_numpy` leaves a column of lists as objects.
    if has_names(X) or (are_objects and any(map(is_list, X[:1].flat))):
        return _read_named(X, name, n_columns, columns)
    values = to_floats(_as_matrix(X, name), name, None, packed and not isinstance(X, list | tuple))
    if isinstance(X, list | tuple) and max(-values.min(), values.max()) >= 2**53:
        # Beside a float, NumPy rounds a large integer without a word.
        to_floats(np.asarray(X, dtype=object), name, None)
    return values, None


def _read_named(
    X: Any, name: str, n_columns: int | None, columns: tuple[str, ...] | None
) -> tuple[Reals, tuple[str, ...] | None]:
    if isinstance(X, Mapping) and not columns and all(map(is_column, X.values())):
        raise TypeError(
            f"{name} is a dict, whose values could be columns or rows: pass "
            f"pandas.DataFrame({name}) for columns, or list({name}.values()) for rows"
        )
    table = open_table(X, name, columns or ())
    if columns and table.is_named:
        values, found = stack_columns(table, find_fitted(table, columns))
        if found != columns and len(found or ()) == len(columns):
            raise ValueError(f"the lists in {name} don't have the lengths that were fitted")
        return values, found
    fits = len(table.names) == n_columns and not table.stored_index
    left_out = [] if fits else find_identifiers(table)
    read = stack_columns(table, [at for at in range(len(table.names)) if at not in left_out])
    warn_of_identifiers([table.names[at] for at in left_out], name)
    return read


def bounded(values: Reals, columns: tuple[str, ...] | None, n_threads: int | None = 1) -> Points:
    with start_run(n_threads) as run:
        return Points(values, columns, *column_bounds(run, values))


def _checked(points: Points, name: str) -> Points:
    if not points.size <= LARGEST_VALUE:
        values = points.values
        is_fine = np.abs(values) <= LARGEST_VALUE if values.itemsize == 8 else np.isfinite(values)
        row, column = divmod(int(np.argmin(is_fine)), values.shape[1])
        raise bad_value(values[row, column], name, row, column, points.columns)
    return points


def _as_matrix(X: Any, name: str) -> NDArray[Any]:
    if is_sparse(X):
        raise TypeError(f"{name} is a sparse matrix, and this needs dense points: use .toarray()")
    are_rows = isinstance(X, list | tuple)
    if are_rows and X and isinstance(X[0], Set):
        raise ValueError(f"{name} holds sets, which need metric='jaccard' or fastclust.rock")
    if are_rows and X and is_frame(X[0]):
        raise TypeError(f"{name} holds several frames: join them into one, or use fastclust.birch")
    if are_rows and X and is_sparse(X[0]):
        raise TypeError(f"{name} holds sparse rows: join them with scipy.sparse.vstack({name})")
    try:
        array = _stack(X) if are_rows else np.asarray(X)
    except ValueError as error:
        raise ValueError(
            f"the rows of {name} must all have the same length. Baskets need metric='jaccard' or "
            "fastclust.rock"
        ) from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be a 2-D array or a data frame, not {type(X).__name__}")
    if array.shape == (0,):
        raise ValueError(f"{name} has no rows")
    if array.ndim == 1 and isinstance(array[0], str):
        raise ValueError(
            f"{name} must be 2-D, but each row is one text. To compare texts letter by letter, "
            f"pass [list(text) for text in {name}] with metric='hamming'"
        )
    check_2d(array.ndim, name)
    check_shape(array.shape[0], array.shape[1], name)
    if are_rows:
        if array.dtype.kind in "US":  # one word turns every cell into text, so find that one
            return np.asarray(X, dtype=object)
        if any(is_a(row, "numpy.ma.MaskedArray") for row in {type(row): row for row in X}.values()):
            X = np.ma.array(X)
    if is_masked(X):
        row, column = np.argwhere(np.ma.getmaskarray(X))[0]
        cell = name_cell(row, column, None)
        raise ValueError(f"{name} has a masked cell in {cell}: drop the row or fill the cell")
    return array


def _stack(rows: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    """`np.asarray`, in blocks."""
    blocks = [np.asarray(rows[block]) for block in row_blocks(len(rows), np.size(rows[:1]))]
    if len(blocks) > 1 and all(block.dtype.kind in "fiub" for block in blocks):
        return np.concatenate(blocks)
    return blocks[0] if len(blocks) == 1 else np.asarray(rows)
