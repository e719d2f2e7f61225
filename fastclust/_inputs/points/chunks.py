"""Reads data that may come in chunks, and may be read more than once."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any

import numpy as np

from fastclust._base.types import Floats
from fastclust._inputs.libraries import (
    fields_of,
    is_a,
    is_array,
    is_frame,
    is_series,
    is_sparse,
    own_row,
)
from fastclust._inputs.points.rows import Points, read_new_points, read_points, read_weights
from fastclust._inputs.table.source import is_column

_CELLS_PER_SLICE = 1 << 22
_ROWS_PER_CHUNK = 4096


def has_no_rows(chunk: Any) -> bool:
    """Whether this is a chunk without rows, as a filter leaves in a stream."""
    if isinstance(chunk, list) or is_series(chunk):
        return len(chunk) == 0
    shape: tuple[Any, ...] = getattr(chunk, "shape", ())
    return len(shape) == 2 and isinstance(shape[0], int) and shape[0] == 0


class Chunks:
    """Each loop over this is one pass, and yields checked rows with their weights.

    The source is a matrix or frame, a memory map, an iterable of chunks, or a function that returns
    such an iterable. All chunks are matched to `n_columns` and `columns`, by default the first's.
    """

    def __init__(
        self,
        source: Any,
        sample_weight: Any = None,
        name: str = "X",
        n_columns: int | None = None,
        columns: tuple[str, ...] | None = None,
    ) -> None:
        self.name, self.n_columns, self.columns = name, n_columns, columns
        self.is_one_shot = isinstance(source, Iterator)
        self.n_rows: int | None = None  # known after the first pass, if not before
        if isinstance(source, np.memmap) and source.ndim == 2 and source.size:
            self.n_rows = len(source)
        elif not (callable(source) or holds_chunks(source)):
            source = self._read(source, name)
            self.n_rows = len(source)
        self._source = source
        if sample_weight is not None and len(np.shape(sample_weight)) != 1:
            raise ValueError("sample_weight must be 1-D, with one number for each row")
        n_weights = 0 if sample_weight is None else len(sample_weight)
        self._weights = read_weights(sample_weight, self.n_rows or n_weights)

    def __iter__(self) -> Iterator[tuple[Points, Floats | None]]:
        end = 0
        for name, chunk in self._named_chunks():
            if has_no_rows(chunk):
                continue
            points = self._read(chunk, name)
            start, end = end, end + len(points)
            if self.n_rows is not None and end > self.n_rows:
                raise self._changed("more")
            if self._weights is not None and end > len(self._weights):
                raise self._miscounted("more")
            yield points, None if self._weights is None else self._weights[start:end]
        if self.n_rows not in (None, end):
            raise self._changed(f"{end:,}")
        if end == 0:
            raise ValueError(f"{self.name} has no rows")
        if self._weights is not None and end < len(self._weights):
            raise self._miscounted(f"{end:,}")
        self.n_rows = end

    def _named_chunks(self) -> Iterator[tuple[str, Any]]:
        source = self._source() if callable(self._source) else self._source
        if isinstance(source, np.memmap) and source.ndim == 2 and source.size:
            # By slices, so that a map of another type or order is never converted whole.
            step = max(1, _CELLS_PER_SLICE // source.shape[1])
            for start in range(0, len(source), step):
                name = f"{self.name}[{start}:]" if start else self.name
                yield name, source[start : start + step]
        elif holds_chunks(source):
            for number, chunk in enumerate(_in_chunks(source)):
                yield f"chunk {number} of {self.name}", chunk
        else:
            yield self.name, source

    def _read(self, chunk: Any, name: str) -> Points:
        if self.n_columns is not None:
            return read_new_points(chunk, self.n_columns, self.columns, name, packed=True)
        points = read_points(chunk, name, packed=True)
        self.n_columns, self.columns = points.n_columns, points.columns
        return points

    def _changed(self, count: str) -> ValueError:
        return ValueError(
            f"{self.name} gave {self.n_rows:,} rows on the first pass and {count} on a later one: "
            "pass a function that opens the same data afresh each time, or iter(...) for one pass"
        )

    def _miscounted(self, count: str) -> ValueError:
        assert self._weights is not None
        return ValueError(
            f"sample_weight has {len(self._weights):,} values, but {self.name} has {count} rows"
        )


def holds_chunks(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and is_chunk(source[0])
    if isinstance(source, Iterator):
        return True
    is_single = is_array(source) or is_frame(source) or is_sparse(source)
    is_other = isinstance(source, str | bytes | os.PathLike | dict | memoryview)
    return isinstance(source, Iterable) and not (is_single or is_other)


def _in_chunks(stream: Iterable[Any]) -> Iterator[Any]:
    """Chunks as they come, and single rows or numbers gathered into lists."""
    for are_rows, items in groupby(stream, _is_row):
        if not are_rows:
            yield from items
        while rows := list(map(own_row, islice(items, _ROWS_PER_CHUNK))):
            yield rows if is_column(rows[0]) or fields_of(rows[0]) else [[cell] for cell in rows]


def is_chunk(item: Any) -> bool:
    """Whether an item of a list is a chunk of several columns, and not a row."""
    if is_frame(item) or is_sparse(item):
        return True
    if isinstance(item, Mapping):
        return all(map(is_column, item.values()))
    if isinstance(item, Iterator) or not is_column(item) or fields_of(item) is not None:
        return False
    first = next(iter(item), None)
    is_empty = first is None and np.size(item) == 0
    return is_empty or is_column(first) or fields_of(first) is not None


def _is_row(item: Any) -> bool:
    """In a stream, a series with a name is part of a column, unless its index names fields."""
    if is_a(item, "pandas.Series") and item.index.dtype.kind == "O":
        return True
    title = getattr(item, "name", None) if is_series(item) else None
    return not (is_chunk(item) or (isinstance(title, str) and title))
