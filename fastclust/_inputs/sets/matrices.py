"""Presence: each column is an item, which a row has where its cell isn't zero."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_vector, row_blocks
from fastclust._base.kept import kept
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.record import expect, expect_array, record
from fastclust._base.text import plural
from fastclust._base.types import Counts, Indices
from fastclust._inputs.libraries import is_masked, is_sparse
from fastclust._inputs.sets.baskets import Baskets, open_baskets
from fastclust._inputs.sets.items import Coded, Items, Learned
from fastclust._inputs.shapes import check_shape, compressed_rows
from fastclust._inputs.table import roles
from fastclust._inputs.table.columns import Column, rows_of
from fastclust._inputs.table.source import Layout, Table, numbered, open_table
from fastclust._inputs.table.values import as_number, family, objects, parse_numbers
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.encode import rows_of_baskets
from fastclust._native.run import Run

_CELLS_PER_LOOK = 1 << 16  # few, since the first of them settle most tables
_ROWS_SAMPLED = 10_000
_MOSTLY_ZEROS = 0.5
_NEARLY_ALL_ZEROS = 0.8  # where most columns are flags
_NARROW = 1 << 20  # columns; beyond both this and the cells, only filled columns get a number


@record
class MatrixItems(Items):
    """Keys are the columns' names, or without names their numbers."""

    kind: ClassVar[str] = "presence"

    width: int
    layout: Layout | None = None  # unless every column is used and none has a name
    filled: Counts | None = None  # the column of each item of a very wide sparse matrix

    @property
    def count(self) -> int:
        if self.layout:
            return len(self.layout.used)
        return self.width if self.filled is None else len(self.filled)

    @property
    def reading(self) -> str:
        return f"the presence of {plural(self.count if self.layout else self.width, 'item')}"

    @kept
    def _vocabulary(self) -> Vocabulary:
        if self.layout and self.layout.is_named:
            return Vocabulary(tuple(self.layout.used_names))
        if self.layout:
            return Vocabulary(np.array(self.layout.used))
        return Vocabulary(np.arange(self.width) if self.filled is None else self.filled)

    def key(self, item: int) -> Any:
        return self._vocabulary.values.item(item)

    def name(self, key: Any) -> str:
        return f"column {key}" if isinstance(key, int) else str(key)

    def weight_of(self, key: Any, weights: Mapping[Any, float]) -> float | None:
        return weights.get(key, weights.get(as_number(key)))

    def parents_of(self, key: Any, taxonomy: Mapping[Any, tuple[Any, ...]]) -> tuple[Any, ...]:
        return taxonomy.get(key, taxonomy.get(as_number(key), ()))

    def read(self, run: Run, new: Any, name: str) -> Coded:
        if isinstance(new, list | tuple) and new and isinstance(new[0], set | frozenset):
            new = open_baskets(run, new, name)
        elif is_sparse(new) or (not self.layout and _is_numeric_matrix(new)):
            self._check_width(new.shape[-1], name)
            rows = Coded(*nonzero_rows(run, new, name))
            if self.count == new.shape[1]:
                return rows
            if self.layout:
                raise ValueError(f"{name} must have only the {self.count} columns that were used")
            filled, indices = np.unique(rows.indices, return_inverse=True)
            new = Baskets.of(run, Coded(rows.indptr, indices.astype(np.int32)), filled)
        if isinstance(new, Baskets):
            items, unseen = self._vocabulary.number(new.members.values, 0, self.count, name)
            return Coded(*new.rows(run, items), tuple(unseen))
        if self.filled is not None:
            raise TypeError(f"{name} must be a sparse matrix, as the model's data was")
        layout = self.layout or Layout(
            names=numbered(self.width), used=tuple(range(self.width)), is_named=False
        )
        table = layout.open(new, name)
        return _present_rows(run, table, layout.columns_in(run, table))

    def _check_width(self, width: int, name: str) -> None:
        if width != self.width and not (self.layout and width == self.count):
            raise ValueError(f"{name} has {width:,} columns, but the model has {self.width:,}")

    def matches_by_position(self, other: MatrixItems, name: str) -> bool:
        """Whether the other's items are these in order, or else must be matched by their keys."""
        named = [bool(items.layout and items.layout.is_named) for items in (self, other)]
        if all(named):
            return False
        if self.count == other.count and self.filled is None and other.filled is None:
            return True
        if any(named) or self.width != other.width:
            raise ValueError(f"{name} has {other.reading}, but the model {self.reading}")
        return False

    def reopen(self, run: Run, own: Learned, name: str) -> Baskets:
        return Baskets.of(run, own.rows, self._vocabulary.values)

    def _validate(self) -> None:
        expect(type(self.width) is int and 0 < self.width <= MAX_ROWS, "number of columns")
        if self.layout is not None:
            expect(isinstance(self.layout, Layout) and self.filled is None, "columns")
            self.layout._validate()
            expect(len(self.layout.names) == self.width, "number of columns")
        if self.filled is not None:
            expect_array(self.filled, "columns", np.int64, (None,), 0, self.width - 1)
            expect((np.diff(self.filled) > 0).all(), "order of columns")


def _is_numeric_matrix(data: Any) -> bool:
    is_array = isinstance(data, np.ndarray) and not is_masked(data)
    return is_array and data.ndim == 2 and data.dtype.kind in "biuf"


def is_binary_matrix(data: Any) -> bool:
    if not _is_numeric_matrix(data) or not data.size:
        return False
    if data.dtype == bool:
        return True
    step = 1 + _CELLS_PER_LOOK // data.shape[1]
    chunks = (data[start : start + step] for start in range(0, len(data), step))
    return all(((chunk == 0) | (chunk == 1)).all() for chunk in chunks)


def is_binary(column: Column) -> bool:
    """Whether every cell is boolean or 0/1, and none is missing."""
    values = column.values
    if values.dtype.kind not in "bi" or not len(values) or values.min() < 0 or values.max() > 1:
        return False
    return bool(column.slots[:-1].min() >= 0 and column.codes.min() >= 0)


def refuse_counts(table: Table, columns: dict[int, Column]) -> None:
    """Mostly zeros and not just flags: as a table, rows would be alike for what both lack."""
    cells = columns.values()
    if len(cells) < 2 or any(
        column.is_categorical or family(column.values) != "numbers" for column in cells
    ):
        return
    if not all(column.values.min(initial=0) >= 0 for column in cells):
        return
    n_zeros = n_counts = 0
    rows = range(0, table.n_rows, table.n_rows // _ROWS_SAMPLED | 1)
    for column in cells:
        places = column.slots[column.codes[:: rows.step]]
        if places.min() < 0:
            return
        n_zeros += int(np.count_nonzero((column.values == 0)[places]))
        n_counts += not is_binary(column)
    share = n_zeros / (len(rows) * len(cells))
    if share >= (_MOSTLY_ZEROS if 2 * n_counts >= len(cells) else _NEARLY_ALL_ZEROS):
        raise ValueError(
            f"{share:.0%} of the cells of {table.name} are 0, so it could be counts of items or a "
            "table of codes: use Sets.from_matrix if 0 means that a row lacks the item, as in a "
            "sparse matrix, and Sets.from_table if 0 is a value like any other"
        )


def nonzero_rows(run: Run, matrix: Any, name: str) -> tuple[Counts, Indices]:
    """Of a sparse matrix or a numeric array. NaN gives no item."""
    if is_sparse(matrix):
        return _sparse_rows(run, compressed_rows(matrix, name))
    n_rows, width = matrix.shape
    check_shape(n_rows, width, name)
    indptr, parts = np.zeros(n_rows + 1, np.int64), []
    for rows in row_blocks(n_rows, width):
        start, chunk = rows.start, np.asarray(matrix[rows])
        cells = np.flatnonzero(_is_item(chunk))
        ends = cells.searchsorted(width * np.arange(len(chunk) + 1))
        indptr[start : start + len(ends)] = indptr[start] + ends
        parts.append((cells % width).astype(np.int32))
    return indptr, np.concatenate(parts)


def _is_item(cells: NDArray[Any]) -> NDArray[Any]:
    if cells.dtype.kind in "fc":
        return (cells != 0) & (cells == cells)  # type: ignore[no-any-return]
    return cells.astype(bool, copy=False)


def _sparse_rows(run: Run, matrix: Any) -> tuple[Counts, Indices]:
    indptr, columns = matrix.indptr, matrix.indices[: matrix.indptr[-1]]
    if len(columns) and not matrix.data.min() > 0:  # stored zeros, NaN, or entries that may cancel
        matrix = matrix.copy()
        matrix.sum_duplicates()
        indptr, columns = matrix.indptr, np.where(_is_item(matrix.data), matrix.indices, -1)
    offsets = as_vector(indptr, np.int64)
    return rows_of_baskets(run, offsets, as_vector(columns, np.int32))


def _present_rows(run: Run, table: Table, columns: dict[int, Column]) -> Coded:
    items = []
    for item, (at, column) in enumerate(columns.items()):
        flags = parse_numbers(column.values) if family(column.values) == "text" else column.values
        if flags is None or (len(flags) and family(flags) != "numbers"):
            raise ValueError(
                f"{table.where(at)} holds {family(column.values)}, but presence is read from "
                "numbers or booleans. Sets.from_table reads categories"
            )
        items.append(np.where(flags.astype(bool), item, -1))
    return Coded(*rows_of(run, list(columns.values()), items))


def learn_presence(run: Run, table: Table, columns: dict[int, Column], ids: Any) -> Learned:
    items = MatrixItems(width=len(table.names), layout=Layout.of(table, columns))
    return Learned(items, _present_rows(run, table, columns), ids)


def learn_matrix(run: Run, matrix: Any, item_names: Any, name: str) -> Learned:
    if not (is_sparse(matrix) or _is_numeric_matrix(matrix)):
        table = open_table(matrix, name)
        if item_names is not None:
            names = _check_names(item_names, len(table.names))
            table = replace(table, names=names, is_named=True)
        columns = table.columns(run)
        way_out = "Drop it from the matrix to silence this"
        return learn_presence(run, table, *roles.split_identifiers(table, columns, way_out))
    indptr, indices = nonzero_rows(run, matrix, name)
    width, layout, filled = int(matrix.shape[1]), None, None
    if item_names is not None:
        layout = Layout(
            names=_check_names(item_names, width), used=tuple(range(width)), is_named=True
        )
    elif is_sparse(matrix) and width > max(_NARROW, len(indices)):
        filled, places = np.unique(indices.astype(np.int64), return_inverse=True)
        indices = places.astype(np.int32)
    return Learned(MatrixItems(width=width, layout=layout, filled=filled), Coded(indptr, indices))


def _check_names(item_names: Any, width: int) -> tuple[str, ...]:
    if isinstance(item_names, str | set | frozenset | Mapping):
        raise TypeError("item_names must be a list of names, in the order of the columns")
    names = tuple(map(str, objects(item_names)))
    if len(names) != width or len(set(names)) < width:
        raise ValueError(f"item_names must be {width:,} different names, one for each column")
    return names
