"""Opens pandas, polars and Arrow frames through narwhals, which is imported when one arrives."""

from typing import Any

from fastclust._inputs.libraries import is_a


def frame_columns(
    data: Any, name: str, wanted: tuple[str, ...] | None = None
) -> tuple[int, dict[str, Any]]:
    """The number of rows, and the wanted columns or all as narwhals series, by name as text."""
    import narwhals as nw

    if is_a(data, "pyarrow.RecordBatch"):
        import pyarrow

        data = pyarrow.Table.from_batches([data])
    same_names = ValueError(f"{name} has columns with the same name: rename them")
    try:
        frame = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise same_names from error
    except TypeError as error:
        raise TypeError(
            f"{name} must be a frame in memory, not {type(data).__name__}: collect it first"
        ) from error
    keys = {str(key): key for key in frame.columns}
    if len(keys) < len(frame.columns):
        raise same_names
    if missing := [column for column in wanted or () if column not in keys]:
        raise ValueError(f"{name} lacks the columns {missing}; it has {list(keys)}")
    return len(frame), {column: frame.get_column(keys[column]) for column in wanted or keys}
