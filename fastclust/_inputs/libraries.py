"""The one place where other libraries' objects are recognised. None of them is imported."""

import dataclasses
import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, ValuesView
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

_FRAMES = (
    "pandas.DataFrame",
    "polars.DataFrame",
    "pyarrow.Table",
    "pyarrow.RecordBatch",
    "narwhals.DataFrame",
    "modin.pandas.DataFrame",
    "cudf.DataFrame",
)
_ON_DASK = "call its .compute(), or use the function of the same name in fastclust.dask"
_LAZY = {
    "polars.LazyFrame": "collect it first, with .collect()",
    "narwhals.LazyFrame": "collect it first, with .collect()",
    "dask.dataframe.DataFrame": _ON_DASK,
    "dask.dataframe.Series": _ON_DASK,
    "duckdb.DuckDBPyRelation": "call its .df()",
    "ibis.Table": "call its .to_pandas()",
    "pyspark.sql.DataFrame": "call its .toPandas()",
}


def is_a(value: Any, *classes: str) -> bool:
    """`isinstance` by dotted names. A library that isn't imported yet can have made no value."""
    kind: type = type(value)
    return _is_kind(kind, classes)


@lru_cache(maxsize=1024)
def _is_kind(kind: type, classes: tuple[str, ...]) -> bool:
    paths = (path.rpartition(".") for path in classes)
    return any(issubclass(kind, getattr(sys.modules.get(own), name, ())) for own, _, name in paths)


def is_frame(data: Any) -> bool:
    return is_a(data, *_FRAMES, *_LAZY)


def is_pandas_column(data: Any) -> bool:
    return is_a(data, "pandas.Series", "pandas.Index", "pandas.api.extensions.ExtensionArray")


def is_arrow_column(data: Any) -> bool:
    return is_a(data, "pyarrow.Array", "pyarrow.ChunkedArray")


def plain_cell(cell: Any) -> Any:
    """Looping over an Arrow column gives Arrow's own scalars."""
    return cell.as_py() if is_a(cell, "pyarrow.Scalar") else cell


def is_series(data: Any) -> bool:
    """Whether this is one column of a frame library."""
    return is_pandas_column(data) or is_arrow_column(data) or is_a(data, "polars.Series")


def is_sparse(data: Any) -> bool:
    return is_a(data, "scipy.sparse.sparray", "scipy.sparse.spmatrix")


def is_array(data: Any) -> bool:
    """Whether this offers NumPy's array protocol."""
    return hasattr(data, "__array__")


def is_masked(data: Any) -> bool:
    """Whether this is a masked array with a masked cell."""
    return is_a(data, "numpy.ma.MaskedArray") and bool(sys.modules["numpy.ma"].is_masked(data))


def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    """float16, or a type that ml_dtypes adds to NumPy, such as bfloat16."""
    return dtype.kind in "fV" and dtype.itemsize < 4 and np.can_cast(dtype, np.float32)


def in_memory(data: Any, name: str) -> Any:
    """The same data in a form that the readers know, and that can be read twice."""
    if type(data) in (np.ndarray, list) or is_a(data, "pandas.DataFrame", "polars.DataFrame"):
        return data
    if isinstance(data, str | bytes | os.PathLike):
        raise TypeError(
            f"{name} must be data, not {type(data).__name__}: read the file with pandas first"
        )
    for kind, advice in _LAZY.items():
        if is_a(data, kind):
            raise TypeError(f"{name} is a {kind}, whose rows are not in memory: {advice}")
    if is_a(data, "narwhals.DataFrame", "narwhals.Series"):
        return in_memory(data.to_native(), name)
    if is_a(data, "modin.pandas.DataFrame", "cudf.DataFrame"):
        return import_module("narwhals").from_native(data).to_pandas()
    if is_a(data, "pyarrow.RecordBatchReader"):
        return data.read_all()
    if is_a(data, "xarray.DataArray") and data.ndim in (1, 2) and data.dims[-1] in data.coords:
        return data.to_pandas()
    if is_a(data, "torch.Tensor"):
        is_narrow = data.is_floating_point() and data.element_size() < 4
        return (data.float() if is_narrow else data).numpy(force=True)
    if isinstance(data, Iterator | ValuesView | deque):
        return list(map(own_row, data))
    return data


def own_row(row: Any) -> Any:
    """A generator may fill the same container again for its next row."""
    return row.copy() if isinstance(row, list | dict | set | np.ndarray) else row


def fields_of(row: Any) -> list[tuple[Any, Any]] | None:
    """The names and values of a record, or None if the row has no names."""
    if isinstance(row, Mapping):
        return list(row.items())
    if is_a(row, "pandas.Series"):
        return None if is_a(row.index, "pandas.RangeIndex") else list(row.items())
    if is_a(row, "xarray.DataArray"):
        return fields_of(row.to_series()) if row.ndim == 1 else None
    if dataclasses.is_dataclass(row):
        return [(field.name, getattr(row, field.name)) for field in dataclasses.fields(row)]
    if is_a(row, "sqlite3.Row"):
        return list(zip(row.keys(), row, strict=True))
    # Named tuples and the rows of SQLAlchemy share this attribute, and no base class.
    names = row.dtype.names if isinstance(row, np.void) else getattr(row, "_fields", None)
    return None if names is None else list(zip(names, row, strict=True))
