"""Puts lazy labels beside the rows of a frame."""

from __future__ import annotations

from functools import partial
from typing import Any

import dask.array as da
import dask.config
import dask.dataframe as dd
import numpy as np

from fastclust.dask._blocks import Blocks
from fastclust.dask._partitions import delayed_partitions, refuse_shuffled


def assign(frame: Any, /, **columns: Any) -> Any:
    """The frame with more columns, matched by partition and position whatever its index.

    `frame.assign` takes the same arrays, but can fail later on, when Dask's optimizer joins the
    frame's Parquet files into fewer partitions than the arrays have. This keeps the partitions.

    Parameters
    ----------
    frame : Dask frame
        All its columns will be read, so select those that you need first.
    **columns : 1-D Dask arrays
        With a block for each partition, as `.labels`, `.is_core` and lazy predictions have.

    Returns
    -------
    Dask frame

    Examples
    --------
    >>> import dask.dataframe as dd, fastclust as fc
    >>> frame = dd.from_dict({"id": [7, 8, 9], "x": [0.0, 1.0, 10.0]}, npartitions=2)
    >>> result = fc.dask.birch(frame[["x"]], 2)
    >>> fc.dask.assign(frame, cluster=result.labels).compute().to_dict("list")
    {'id': [7, 8, 9], 'x': [0.0, 1.0, 10.0], 'cluster': [0, 0, 1]}
    """
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(f"frame must be a Dask frame, not {type(frame).__name__}")
    parts = delayed_partitions(frame)
    refuse_shuffled(parts[0].dask, "frame")
    for name, column in columns.items():
        if not isinstance(column, da.Array) or column.numblocks != (len(parts),):
            raise ValueError(
                f"{name} must be a 1-D Dask array with a block for each of the frame's "
                f"{len(parts):,} partitions: pass the frame that was clustered"
            )
    attach = partial(_attach, list(columns))
    tasks = [
        (attach, part.key, *((column.name, number) for column in columns.values()))
        for number, part in enumerate(parts)
    ]
    joined = Blocks.of_tasks("assign", tasks, [parts[0], *columns.values()], 1)
    meta = attach(frame._meta, *(np.empty(0, column.dtype) for column in columns.values()))
    with dask.config.set({"dataframe.convert-string": False}):  # or lists would become text
        # Some of Dask's readers give other types than they announce, and that must stay harmless.
        return dd.from_delayed(
            joined.holder.to_delayed().tolist(), meta, frame.divisions, verify_meta=False
        )


def _attach(names: list[str], part: Any, *columns: Any) -> Any:
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(part):
            raise ValueError(
                f"{name} has {len(column):,} values for a partition of {len(part):,} rows: pass "
                "the frame that was clustered, and filter it afterwards"
            )
    return part.assign(**dict(zip(names, columns, strict=True)))
