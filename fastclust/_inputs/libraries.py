"""The one place where other libraries' objects are recognised. None of them is imported."""

import sys
from typing import Any

_FRAMES = (
    "pandas.DataFrame",
    "polars.DataFrame",
    "pyarrow.Table",
    "pyarrow.RecordBatch",
    "narwhals.DataFrame",
    "modin.pandas.DataFrame",
    "cudf.DataFrame",
)
_LAZY_FRAMES = (
    "polars.LazyFrame",
    "dask.dataframe.DataFrame",
    "narwhals.LazyFrame",
    "duckdb.DuckDBPyRelation",
    "ibis.Table",
    "pyspark.sql.DataFrame",
)


def is_a(value: Any, *classes: str) -> bool:
    """`isinstance` by dotted names. A library that isn't imported yet can have made no value."""
    for path in classes:
        module, _, name = path.rpartition(".")
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return True
    return False


def is_frame(data: Any) -> bool:
    return is_a(data, *_FRAMES, *_LAZY_FRAMES)


def is_pandas_column(data: Any) -> bool:
    return is_a(data, "pandas.Series", "pandas.Index", "pandas.api.extensions.ExtensionArray")


def is_arrow_column(data: Any) -> bool:
    return is_a(data, "pyarrow.Array", "pyarrow.ChunkedArray")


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
