"""Takes a column out of its container. Each library numbers its own text, in compiled code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust._base.types import Counts, Flags, Indices
from fastclust._inputs.libraries import (
    is_a,
    is_arrow_column,
    is_frame,
    is_masked,
    is_series,
)
from fastclust._inputs.table.values import objects
from fastclust._native import encode


class Cells(NamedTuple):
    """A column as its source holds it: `values[codes]`, or without codes just `values`."""

    values: NDArray[Any]
    codes: Indices | None = None  # -1 is a missing cell
    is_categorical: bool = False
    levels: NDArray[Any] | None = None  # all categories in order, if their type has one


def running_places(kept: Flags) -> Indices:
    """0, 1, 2... where kept, and -1 elsewhere."""
    return np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1)


def cells_of(data: Any, where: str) -> Cells:
    """One column, from an array, a frame library's series or a Python sequence."""
    if not isinstance(data, np.ndarray):
        if is_series(data):
            return _series_cells(data, where)
        is_ordered = isinstance(data, Iterable) and not isinstance(data, Set | Mapping)
        if not is_ordered or isinstance(data, str | bytes) or is_frame(data):
            raise TypeError(f"{where} must be a list, array or series, not {type(data).__name__}")
        cells = list(data)
        whole = encode.flatten_integers([cells], len(cells))
        return Cells(objects(cells) if whole is None else whole)
    if data.ndim != 1:
        raise ValueError(f"{where} must be 1-D, not {data.ndim}-D")
    if is_masked(data):
        present = ~np.ma.getmaskarray(data)
        return Cells(np.asarray(data)[present], running_places(present))
    return Cells(np.asarray(data))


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
    if (
        is_a(series.dtype, "pandas.ArrowDtype", "pandas.StringDtype")
        and series.dtype.storage == "pyarrow"
    ):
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
    codes, distinct = getattr(series, "array", series).factorize()
    is_categorical = is_a(series.dtype, "pandas.CategoricalDtype")
    levels = (
        np.asarray(series.dtype.categories) if is_categorical and series.dtype.ordered else None
    )
    return Cells(np.asarray(distinct), codes.astype(np.int32), is_categorical, levels)


def _arrow_cells(array: Any, where: str) -> Cells:
    import pyarrow as pa

    kind = array.type
    is_categorical = pa.types.is_dictionary(kind)
    levels = None
    if is_categorical and kind.ordered:
        whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        levels = whole.dictionary.to_numpy(zero_copy_only=False)
    if is_categorical:  # its dictionary may hold values that no cell has
        array, kind = array.cast(kind.value_type), kind.value_type
    if pa.types.is_nested(kind):
        raise _nested(where)
    if pa.types.is_null(kind) or not len(array):
        return Cells(np.full(len(array), np.nan))
    if pa.types.is_primitive(kind) and not (is_categorical or pa.types.is_time(kind)):
        values = array.drop_null().to_numpy(zero_copy_only=False)
        return _with_gaps(values, np.asarray(array.is_valid()) if array.null_count else None)
    coded = array.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return Cells(
        coded.dictionary.to_numpy(zero_copy_only=False), codes.to_numpy(), is_categorical, levels
    )


def _polars_cells(series: Any, where: str) -> Cells:
    import polars as pl

    if series.dtype.is_nested():
        raise _nested(where)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = series.cast(pl.String)
        distinct = text.unique().drop_nulls()
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
        levels = series.dtype.categories.to_numpy() if series.dtype == pl.Enum else None
        return Cells(distinct.to_numpy(), codes.to_numpy(), series.dtype != pl.String, levels)
    if str(series.dtype).endswith("Int128"):  # which NumPy lacks
        return Cells(objects(series.to_list()))
    present = series.is_not_null().to_numpy() if series.null_count() else None
    return _with_gaps(series.drop_nulls().to_numpy(), present)


def _with_gaps(values: NDArray[Any], present: NDArray[Any] | None) -> Cells:
    return Cells(values, None if present is None else running_places(present))


def _nested(where: str) -> TypeError:
    return TypeError(
        f"{where} holds lists or records, which can't be items. A column of lists goes to "
        "Sets.from_baskets by itself"
    )


def flatten_lists(series: Any) -> tuple[Counts, Any] | None:
    """The length of each list and a series of all their members, if this is a typed list column."""
    if (arrow := _as_arrow(series)) is not None:
        import pyarrow.compute as pc

        if "list" not in type(arrow.type).__name__.lower():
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
