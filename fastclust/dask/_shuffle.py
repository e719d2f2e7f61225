"""Sends rows to other blocks with Dask's own shuffle, which streams through disk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastclust._native.run import Run
from fastclust._types import Counts, Indices
from fastclust.dask._blocks import Blocks


@dataclass(frozen=True, eq=False)
class Parcel:
    """Rows on their way: their numbers in the whole data, and columns of equal length."""

    rows: Counts
    columns: list[NDArray[Any]]
    targets: Indices | None = None  # the block that each goes to


def shuffle(parcels: Blocks, dtypes: list[Any], n_targets: int) -> Blocks:
    """A parcel for each target, in rising order of rows. `dtypes` are those of the columns."""
    empty: Any = np.empty(0, np.int64)
    meta = _to_frame(None, Parcel(empty, [empty] * len(dtypes), empty), dtypes)
    frames = parcels.map(_to_frame, dtypes=dtypes).fill(meta).holder.to_delayed().tolist()
    unsorted = dd.from_delayed(frames, meta)
    placed = unsorted.set_index("target", divisions=[*range(n_targets), n_targets])
    return Blocks.of_frame(placed, parcels.n_threads).map(_from_frame)


def _to_frame(run: Run | None, parcel: Parcel, dtypes: list[Any]) -> Any:
    columns = {"target": np.asarray(parcel.targets, np.int32), "row": parcel.rows}
    for number, (column, dtype) in enumerate(zip(parcel.columns, dtypes, strict=True)):
        columns[f"column {number}"] = column.astype(dtype, copy=False)
    return pd.DataFrame(columns, copy=False)


def _from_frame(run: Run, frame: Any) -> Parcel:
    # Rows come in the order of their arrival, and a task must give the same when it runs again.
    order = np.argsort(frame["row"].to_numpy(), kind="stable")
    rows, *columns = (column.to_numpy()[order] for _, column in frame.items())
    return Parcel(rows, columns)
