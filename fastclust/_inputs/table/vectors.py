"""Columns as plain arrays of numbers. A column of equally long lists is that many columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._inputs.libraries import is_pandas_column
from fastclust._inputs.table.cells import Cells, cells_of, flatten_lists
from fastclust._inputs.table.source import Table
from fastclust._inputs.table.values import is_missing, objects


class NotNumbersError(ValueError):
    """The cells can't be points, but may be the categories of a table."""


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def spelled_out(cells: Cells, where: str) -> NDArray[Any]:
    if cells.is_categorical and len(cells.values):
        raise NotNumbersError(
            f"{where} is categorical: drop it, convert it to numbers, or cluster the table with "
            "fastclust.rock"
        )
    if cells.codes is None:
        return cells.values
    if cells.codes.min(initial=0) >= 0:
        return cells.values[cells.codes]
    kind = cells.values.dtype.kind
    dtype = cells.values.dtype if kind in "fmM" else float if kind in "biu" else object
    gap = np.array("NaT" if kind in "mM" else np.nan, dtype)
    return np.append(cells.values.astype(dtype, copy=False), gap)[cells.codes]


def vectors_in(table: Table, at: int) -> NDArray[Any] | None:
    """A column of lists as a matrix, or None for any other column."""
    source, where = table.fetch(at), table.where(at)
    lists = flatten_lists(source) or _flatten_objects(source)
    if lists is None:
        return None
    lengths, members = lists
    for row in np.flatnonzero(lengths != lengths.max())[:1]:
        raise ValueError(
            f"{where} has a list of {lengths[row]} values in row {row}, and others of "
            f"{lengths.max()}: drop that row, or use metric='jaccard' if the column holds baskets"
        )
    return spelled_out(cells_of(members, where), where).reshape(len(lengths), lengths[0])


def _flatten_objects(cells: Any) -> tuple[NDArray[Any], Any] | None:
    """As `flatten_lists`, for Python's lists and NumPy's arrays as cells."""
    has_dtype = isinstance(cells, np.ndarray) or is_pandas_column(cells)
    if not (cells.dtype == object if has_dtype else type(cells) in (list, tuple)):
        return None
    if not is_list(next((cell for cell in cells if not is_missing(cell)), None)):
        return None
    lists = [cell if is_list(cell) else () for cell in cells]
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    if all(isinstance(cell, np.ndarray) for cell in lists):
        return lengths, np.concatenate(lists)
    return lengths, objects(value for cell in lists for value in cell)


def names_of_parts(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}[{place}]" for place in range(count))


def spread_vectors(table: Table, wanted: Iterable[str]) -> Table:
    """With each of these columns that holds lists replaced by its parts."""
    if not (wanted := set(wanted)):
        return table
    sources: dict[str, Any] = {}  # a position in the table, or a part
    for at, name in enumerate(table.names):
        vectors = vectors_in(table, at) if name in wanted else None
        if vectors is None:
            sources[name] = at
        else:
            sources.update(zip(names_of_parts(name, vectors.shape[1]), vectors.T, strict=True))
    names, found = tuple(sources), list(sources.values())
    if names == table.names:
        return table
    return replace(
        table,
        names=names,
        fetch=lambda at: table.fetch(found[at]) if isinstance(found[at], int) else found[at],
        stored_index=tuple(names.index(table.names[at]) for at in table.stored_index),
        floats=lambda _: None,
        objects=None,
    )
