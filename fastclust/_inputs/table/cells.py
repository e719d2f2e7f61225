"""Takes a column out of its container. Text is numbered in compiled code, where it lies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import row_blocks
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Flags, Indices, Reals
from fastclust._inputs.libraries import (
    in_memory,
    is_a,
    is_array,
    is_arrow_column,
    is_frame,
    is_masked,
    is_pandas_column,
    is_series,
)
from fastclust._inputs.table.values import objects
from fastclust._native import encode

_PLAIN_NUMBER = re.compile(r"float(32|64)?|double|u?int(8|16|32|64)|bool")


class Cells(NamedTuple):
    """A column as its source holds it: `values[codes]`, or without codes just `values`."""

    values: NDArray[Any]
    codes: Indices | None = None  # -1 is a missing cell
    is_categorical: bool = False
    levels: NDArray[Any] | None = None  # all categories in order, if their type has one

    def present(self) -> NDArray[Any]:
        """The cells, but for those that `codes` marks as missing."""
        return self.values if self.codes is None else self.values[self.codes[self.codes >= 0]]


def running_places(kept: Flags) -> Indices:
    """0, 1, 2... where kept, and -1 elsewhere."""
    return np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1)


def cells_of(data: Any, where: str) -> Cells:
    """One column, from an array, a frame library's series or a Python sequence."""
    if isinstance(data, Cells):
        return data
    if not isinstance(data, np.ndarray):
        if is_series(data):
            return _series_cells(data, where)
        if is_frame(data):
            in_memory(data, where)  # a lazy series has its own advice
        is_ordered = isinstance(data, Iterable) and not isinstance(data, Set | Mapping)
        if not is_ordered or isinstance(data, str | bytes) or is_frame(data):
            raise TypeError(f"{where} must be a list, array or series, not {type(data).__name__}")
        if is_array(data):
            return cells_of(np.asarray(in_memory(data, where)), where)
        cells = list(data)
        whole = encode.flatten_integers([cells], len(cells))
        return Cells(objects(cells) if whole is None else whole)
    if data.ndim != 1:
        raise ValueError(f"{where} must be 1-D, not {data.ndim}-D")
    if is_masked(data):
        present = ~np.ma.getmaskarray(data)
        return Cells(np.asarray(data)[present], running_places(present))
    return Cells(np.asarray(data))


def floats_of_frame(frame: Any, positions: list[int]) -> Reals | None:
    """These columns as a matrix, by the frame's own library, if they surely fit into floats."""
    is_pandas, is_polars = is_a(frame, "pandas.DataFrame"), is_a(frame, "polars.DataFrame")
    if positions != list(range(frame.shape[1])):
        pick = frame.iloc if is_pandas else frame
        frame = pick[:, positions] if is_pandas or is_polars else frame.select(positions)
    types = frame.dtypes if is_pandas or is_polars else frame.schema.types
    names = {str(own).lower().removesuffix("ean") if is_polars else str(own) for own in set(types)}
    if not all(map(_PLAIN_NUMBER.fullmatch, names)):
        return None
    matrix: Reals = np.empty(frame.shape, np.float32 if names <= {"float32", "float"} else float)
    for rows in row_blocks(len(matrix), len(positions) // 8 + 16):
        is_whole = rows == slice(0, len(matrix))
        part = frame if is_whole else (frame.iloc if is_pandas else frame)[rows]
        matrix[rows] = part.to_numpy(matrix.dtype) if is_pandas else np.asarray(part)
        if names & {"int64", "uint64"} and (np.abs(matrix[rows]) >= 2**53).any():
            return None
    return matrix


def objects_of_frame(frame: Any, positions: list[int]) -> list[Any]:
    """These columns as lists of Python values, by the frame's own library."""
    if is_a(frame, "pandas.DataFrame"):
        return list(frame.take(positions, axis=1).to_numpy(object).T.tolist())
    if is_a(frame, "polars.DataFrame"):
        return list(zip(*frame[:, positions].rows(), strict=True))
    return list(frame.select(positions).to_pydict().values())


def row_labels(data: Any) -> NDArray[Any] | None:
    """A pandas index, unless it only counts the rows."""
    if not is_a(data, "pandas.DataFrame", "pandas.Series"):
        return None
    index = data.index
    if is_a(index, "pandas.RangeIndex") and (index.start, index.step) == (0, 1):
        return None
    return np.array(index.to_numpy())


def _as_arrow(series: Any) -> Any:
    """The Arrow array that holds a series, if one does."""
    if is_arrow_column(series):
        return series
    dtype = series.dtype if is_pandas_column(series) else None
    if is_a(dtype, "pandas.ArrowDtype", "pandas.StringDtype") and series.dtype.storage == "pyarrow":
        return getattr(series, "array", series).__arrow_array__()
    return None


def _series_cells(series: Any, where: str) -> Cells:
    if (arrow := _as_arrow(series)) is not None:
        return _arrow_cells(arrow, where)
    if is_a(series, "polars.Series"):
        return _polars_cells(series, where)
    if is_a(series.dtype, "pandas.DatetimeTZDtype"):
        return Cells(series.to_numpy(f"M8[{series.dtype.unit}]"))
    if is_a(series.dtype, "pandas.PeriodDtype"):
        return Cells(getattr(series, "array", series).to_timestamp().to_numpy())
    if isinstance(series.dtype, np.dtype):
        return Cells(series.to_numpy())
    if is_a(series.dtype, "pandas.SparseDtype"):
        return Cells(np.asarray(series))
    if series.dtype.kind in "biuf":  # nullable
        present = ~np.asarray(series.isna())
        return _with_gaps(series[present].to_numpy(series.dtype.type), present)
    codes, distinct = getattr(series, "array", series).factorize()
    is_categorical = is_a(series.dtype, "pandas.CategoricalDtype")
    levels = (
        np.asarray(series.dtype.categories) if is_categorical and series.dtype.ordered else None
    )
    return Cells(np.asarray(distinct), codes.astype(np.int32), is_categorical, levels)


def _arrow_cells(array: Any, where: str) -> Cells:
    import pyarrow as pa

    kind = array.type
    if pa.types.is_null(kind) or not len(array):
        return Cells(np.full(len(array), np.nan))
    if pa.types.is_dictionary(kind):
        return _dictionary_cells(
            array.chunks if isinstance(array, pa.ChunkedArray) else [array], where
        )
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas."):
        return _series_cells(array.to_pandas(), where)
    if pa.types.is_nested(kind) and not pa.types.is_run_end_encoded(kind):
        raise _nested(where)
    if pa.types.is_primitive(kind) and not (pa.types.is_time(kind) or pa.types.is_interval(kind)):
        values = (array.drop_null() if array.null_count else array).to_numpy(zero_copy_only=False)
        return _with_gaps(values, np.asarray(array.is_valid()) if array.null_count else None)
    if kind in (pa.string_view(), pa.binary_view()):
        array = array.cast(pa.large_string() if kind == pa.string_view() else pa.large_binary())
    if array.type not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return Cells(objects(array.to_pylist()))
    coded = array.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return Cells(coded.dictionary.to_numpy(zero_copy_only=False), codes.to_numpy())


def _dictionary_cells(chunks: list[Any], where: str) -> Cells:
    """Each chunk has its own dictionary, which may hold values that no cell has."""
    import pyarrow as pa

    entries = _arrow_cells(pa.chunked_array([chunk.dictionary for chunk in chunks]), where)
    places = np.arange(len(entries.values)) if entries.codes is None else entries.codes
    ends = np.cumsum([len(chunk.dictionary) for chunk in chunks])
    codes = np.concatenate(
        [
            np.append(own, np.int64(-1))[chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
            for chunk, own in zip(chunks, np.split(places, ends[:-1]), strict=True)
        ]
    )
    is_used = np.bincount(codes + 1, minlength=len(entries.values) + 1)[1:] > 0
    codes = np.append(running_places(is_used), np.int32(-1))[codes]
    levels = entries.present() if chunks[0].type.ordered else None
    return Cells(entries.values[is_used], codes, True, levels)


def _polars_cells(series: Any, where: str) -> Cells:
    import polars as pl

    if series.dtype.is_nested():
        raise _nested(where)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = series if series.dtype == pl.String else series.cast(pl.String)
        with start_run(1) as run:
            codes, distinct = encode.factorize_texts(run, text.rechunk())
        levels = series.dtype.categories.to_numpy() if series.dtype == pl.Enum else None
        return Cells(distinct, codes, series.dtype != pl.String, levels)
    if str(series.dtype).endswith("Int128"):  # which NumPy lacks
        return Cells(objects(series.to_list()))
    if not series.null_count():
        return Cells(series.to_numpy())
    return _with_gaps(series.drop_nulls().to_numpy(), series.is_not_null().to_numpy())


def _with_gaps(values: NDArray[Any], present: NDArray[Any] | None) -> Cells:
    return Cells(values, None if present is None or present.all() else running_places(present))


def _nested(where: str) -> TypeError:
    return TypeError(
        f"{where} holds lists or records. Give each field of a record a column of its own, and "
        "pass a column of lists to Sets.from_baskets by itself"
    )


def flatten_lists(series: Any) -> tuple[Counts, Any] | None:
    """The length of each list and a series of all their members, if this is a typed list column."""
    if (arrow := _as_arrow(series)) is not None:
        import pyarrow as pa
        import pyarrow.compute as pc

        if isinstance(arrow.type, pa.FixedShapeTensorType):
            arrow = arrow.cast(arrow.type.storage_type)
        lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
        if not isinstance(arrow.type, lists | pa.ListViewType | pa.LargeListViewType):
            return None
        return pc.list_value_length(arrow).fill_null(0).to_numpy(), pc.list_flatten(arrow)
    if is_a(series, "polars.Series"):
        import polars as pl

        if series.dtype not in (pl.List, pl.Array):
            return None
        lists = series.cast(pl.List(series.dtype.inner))
        lengths = lists.list.len().fill_null(0)
        return lengths.to_numpy(), lists.filter(lengths > 0).explode()
    return None
