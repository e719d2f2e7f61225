"""Tells what kind of data a user has handed over, and reads it once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from functools import reduce
from itertools import chain, islice
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.graph import Graph, Neighbors
from fastclust._base.text import plural
from fastclust._base.types import Flags
from fastclust._inputs.libraries import (
    fields_of,
    in_memory,
    is_frame,
    is_series,
    own_row,
    plain_cell,
)
from fastclust._inputs.points import Points, are_sparse, read_points, read_sparse_points
from fastclust._inputs.points.chunks import holds_chunks, is_chunk
from fastclust._inputs.sets import Sets
from fastclust._inputs.sets.baskets import lists_beside_ids, lone_list_column
from fastclust._inputs.table.names import is_longitude_first, stem_of
from fastclust._inputs.table.source import is_column, numbered, open_table
from fastclust._inputs.table.typed import TypedTable, read_typed
from fastclust._native.run import Run

Kind = Literal[
    "table", "numbers", "places", "embeddings", "sparse", "baskets", "distances", "stream"
]

WIDE = 48  # columns
NARROW = 16
_SURVEYED_ROWS = 1_000
_FEW_LEVELS = 12  # over all cells, as answers on a scale have
_QUANTISED = 128  # columns: so many with few levels are rounded embeddings, and not answers
_UNEVEN, _FEW_AXES = 0.15, 10  # the lengths' spread over their mean, and dimensions
_UNLIKE = 8  # among wide columns: the spread of the widest tenth, over that of the median one
_THIN = 0.25  # the share of cells that aren't 0
_NEARLY_ALL = 0.9  # of the rows


class Reading(NamedTuple):
    kind: Kind
    rows: Any  # in the form that suits its method
    words: str
    table: TypedTable | None = None  # where `rows` are its points
    with_gaps: TypedTable | None = None  # all rows, where the above are only the complete ones

    @property
    def code(self) -> str:
        """The columns that were used, as an expression."""
        if self.table is None or len((layout := self.table.schema.layout).used) == len(
            layout.names
        ):
            return "data"
        if layout.is_named:
            used = list(dict.fromkeys(map(stem_of, layout.used_names)))
            others = [name for name in layout.names if stem_of(name) not in used]
            if len(used) <= NARROW:
                return f"data[{used}]"
            return f"data[[name for name in data.columns if str(name) not in {others}]]"
        return f"np.delete(data, {sorted(set(range(len(layout.names))) - set(layout.used))}, 1)"


def recognise(run: Run, data: Any) -> Reading:
    if isinstance(data, Iterator):
        head = list(map(own_row, islice(data, 1)))
        data = chain(head, data)
        if head and is_chunk(head[0]):
            return Reading("stream", data, "a stream of numbers")
    data = in_memory(data, "data")
    if isinstance(data, Graph | Neighbors):
        return Reading("distances", data, "distances")
    if isinstance(data, Sets) or _holds_baskets(lone_list_column(data, "data")):
        return Reading("baskets", data, "baskets")
    if (beside := lists_beside_ids(run, data, "data")) and _holds_baskets(beside[0]):
        return Reading("baskets", data, "baskets")
    if are_sparse(data):
        rows = read_sparse_points(data, "data")
        if ((rows.data == 1) | (rows.data == 0)).all():
            return Reading("baskets", data, "baskets, with a column for each item")
        return Reading("sparse", rows, f"sparse rows of {plural(rows.n_columns, 'column')}")
    if callable(data) or (holds_chunks(data) and not isinstance(data, Mapping)):
        return Reading("stream", data, "a stream of numbers")
    if _is_wide_matrix(data) and (found := _by_cells(data, data)) and found.kind == "embeddings":
        try:  # without a copy, or a pass for each column
            return found._replace(rows=read_points(data, "data", packed=True))
        except ValueError:
            pass  # a table may have gaps
    try:
        table = read_typed(run, data)
    except (TypeError, ValueError):
        _refuse_texts_and_baskets(data)
        raise
    return _by_columns(table, data)


def _refuse_texts_and_baskets(data: Any) -> None:
    """Of data that is no table, the kinds that another way of passing them would cure."""
    columns = {"data": data}
    if is_frame(data) or isinstance(data, Mapping):
        table = open_table(data, "data")
        columns = {f"data[{name!r}]": table.fetch(at) for at, name in enumerate(table.names)}
    for where, column in columns.items():
        if _holds_baskets(column):
            raise ValueError(
                f"{where} holds baskets: pass that column by itself, or drop it to cluster the rest"
            ) from None
        head = _first_rows(column) if len(columns) == 1 else []
        if head and all(isinstance(row, str) for row in head):
            raise ValueError(
                f"{where} has a text in each row, such as {str(head[0])[:30]!r}. For topics, pass "
                "their embeddings or TfidfVectorizer().fit_transform(texts). For baskets, split "
                "them into items: [set(text.split(',')) for text in texts]"
            ) from None


def is_flat_numbers(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(cell, Real) for cell in data[:_SURVEYED_ROWS])
    return isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "fiu"


def _first_rows(data: Any) -> list[Any]:
    """Empty, unless the data is one column or a list."""
    is_flat = isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "OUT"
    if not (isinstance(data, list | tuple | Mapping) or is_series(data) or is_flat):
        return []
    rows = islice(data.values() if isinstance(data, Mapping) else data, _SURVEYED_ROWS)
    return list(map(plain_cell, rows))


def recognise_numbers(run: Run, data: Any, metric: str = "euclidean") -> Reading:
    """Data that is known to be points, or with another metric places."""
    data = in_memory(data, "data") if not isinstance(data, Iterator) else data
    if metric == "euclidean" and (callable(data) or holds_chunks(data)):
        return Reading("stream", data, "a stream of numbers")
    points = read_points(data, "data")
    names = points.columns or numbered(points.n_columns)
    cells = dict(zip(names, points.values.T, strict=True)) if points.columns else points.values
    table = read_typed(run, cells, columns=names, roles=dict.fromkeys(names, "number"))
    if metric != "euclidean":
        return Reading("places", points, "latitude and longitude", table)
    return Reading("numbers", points, f"{plural(len(names), 'column')} of numbers", table)


def _holds_baskets(data: Any) -> bool:
    """Equally long lists are a table's rows, unless they are the cells of one column of text."""
    head = _first_rows(data)
    if any(isinstance(row, Set | Counter) for row in head):
        return True
    head = [row for row in head if is_column(row) and hasattr(row, "__len__")]
    if not head or is_frame(head[0]) or are_sparse(head[0]) or fields_of(head[0]) is not None:
        return False
    item, lengths = next(chain.from_iterable(head), None), set(map(len, head))
    if isinstance(item, float | np.floating) or is_column(item):
        return False
    if isinstance(data, Mapping):  # a few long lists are columns, whatever their lengths
        return len(lengths) > 1 and len(data) > min(lengths)
    return len(lengths) > 1 or (isinstance(item, str) and not isinstance(data, list | tuple))


def _is_wide_matrix(data: Any) -> bool:
    """Unless a column may be row numbers, which are looked for as in a frame."""
    is_plain = type(data) in (np.ndarray, np.memmap) and data.dtype.kind in "fiu"
    if not (is_plain and data.ndim == 2 and len(data) > 0 and data.shape[1] >= NARROW):
        return False
    head = data[:_SURVEYED_ROWS]
    whole = np.sort(head[:, (head == np.round(head)).all(axis=0)], axis=0)
    return not (whole[1:] != whole[:-1]).all(axis=0).any()


def _by_columns(table: TypedTable, data: Any) -> Reading:
    columns = table.columns
    as_table = Reading("table", table, f"a table of {plural(len(columns), 'column')}")
    if all(set(map(type, own.values)) == {bool} for own in columns):
        cells = [np.array(own.values)[own.cells] for own in columns]
        if len(columns) >= NARROW and np.mean([own.mean() for own in cells]) < _THIN:
            return Reading("baskets", data, "baskets, with a column for each item")
        if len(columns) < _QUANTISED or any(own.cells.min() < 0 for own in columns):
            return as_table
    elif any(own.role != "number" for own in columns):
        return as_table
    elif any(np.isnan(own.cells.min()) for own in columns):
        if (rows := complete_rows(table)).mean() < _NEARLY_ALL:
            return as_table
        part = _by_columns(take_table(table, rows), data)
        return part._replace(with_gaps=table) if part.kind in ("numbers", "places") else as_table
    else:
        cells = [own.cells for own in columns]
    names = tuple(table.schema.layout.used_names) if table.schema.layout.is_named else None
    values = np.empty((len(cells[0]), len(cells)), np.result_type(*{own.dtype for own in cells}))
    for block in row_blocks(*values.shape):
        np.stack([own[block] for own in cells], 1, values[block])
    points = replace(read_points(values, "data"), columns=names)
    if names and len(names) == 2 and _are_degrees(points, names):
        return Reading("places", points, "latitude and longitude", table)
    found = _by_cells(values, data) or Reading(
        "numbers", None, plural(len(columns), "column") + " of numbers"
    )
    if found.kind == "table":
        return as_table
    return found if found.kind == "baskets" else found._replace(rows=points, table=table)


def complete_rows(table: TypedTable) -> Flags:
    has_gap: Flags = reduce(np.logical_or, (np.isnan(own.cells) for own in table.columns))
    return ~has_gap


def take_table(table: TypedTable, rows: Any) -> TypedTable:
    columns = [own._replace(cells=own.cells[rows]) for own in table.columns]
    return table._replace(columns=columns, ids=None)


def _are_degrees(points: Points, names: tuple[str, ...]) -> bool:
    sizes = np.maximum(-points.low, points.high)
    orders = ((names, (360, 90)), (names[::-1], (90, 360)))
    return any(is_longitude_first(*own) and (sizes <= limits).all() for own, limits in orders)


def _by_cells(values: Any, data: Any) -> Reading | None:
    """What a wide matrix holds, or None for plain numbers."""
    if (width := values.shape[1]) < NARROW:
        return None
    few = values[:: len(values) // _SURVEYED_ROWS + 1].astype(float)
    if not np.isfinite(few).all():
        return Reading("table", None, "")
    levels, is_thin = np.unique(few), np.count_nonzero(few) < _THIN * few.size
    if is_thin and levels.tolist() == [0, 1]:
        return Reading("baskets", data, "baskets, with a column for each item")
    if len(levels) <= _FEW_LEVELS and not is_thin and width < _QUANTISED:
        return Reading("table", None, "")
    spreads, lengths = few.std(axis=0), np.sqrt(np.square(few).sum(axis=1))
    typical, widest = np.quantile(spreads[spreads > 0], [0.5, 0.9]) if spreads.any() else (1, 1)
    is_unit = (np.abs(lengths[lengths > 0] - 1) < 0.01).all()
    if is_unit or (width >= WIDE and widest < _UNLIKE * typical and not _lies_along_axes(few)):
        return Reading("embeddings", None, f"embeddings of {width:,} columns")
    return None


def _lies_along_axes(rows: Any) -> bool:
    """Rows of uneven lengths in few dimensions. Cosine would join the clusters along one ray."""
    rows = rows[:: len(rows) // 200 + 1]
    lengths = np.sqrt(np.square(rows).sum(axis=1))
    if not lengths.std() > _UNEVEN * lengths.mean():
        return False
    centred = (rows - rows.mean(axis=0)) / lengths.max()
    products = np.einsum("ik,jk->ij", centred, centred)
    return bool(np.square(products.trace()) < _FEW_AXES * np.square(products).sum())
