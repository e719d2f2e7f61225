"""Sends rows to other blocks with Dask's own shuffle, which streams through disk.

All that one block sends to another is a single binary cell, so Dask sorts cells and not rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fastclust._base.types import Counts
from fastclust._native.run import Run
from fastclust.dask._blocks import Blocks


@dataclass(frozen=True, eq=False)
class Parcels:
    """Block `targets[i]` is sent the records from `bounds[i]` up to `bounds[i + 1]`."""

    records: NDArray[np.void]
    targets: Counts
    bounds: Counts

    @classmethod
    def of(cls, records: NDArray[np.void], counts: Counts) -> Parcels:
        """From records in the order of their targets, and how many each target gets."""
        targets = np.flatnonzero(counts)
        return cls(records, targets, np.append(0, counts[targets].cumsum()))


def shuffle(parcels: Blocks, dtype: np.dtype[np.void], n_targets: int) -> Blocks:
    """The records of each target, in the order of their senders."""
    meta = _to_frame(None, Parcels.of(np.empty(0, dtype), np.empty(0, np.int64)), 0)
    frames = parcels.map(_to_frame, each=range(len(parcels))).fill(meta)
    unsorted = dd.from_delayed(frames.holder.to_delayed().tolist(), meta)
    placed = unsorted.set_index("target", divisions=list(range(n_targets + 1)))
    return Blocks.of_delayed(placed.optimize().to_delayed(), parcels.n_threads).map(
        _from_frame, dtype=dtype
    )


def _to_frame(run: Run | None, parcels: Parcels, sender: int) -> Any:
    offsets = parcels.bounds.astype(np.int64) * parcels.records.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(parcels.records.view(np.uint8))]
    cells = pa.Array.from_buffers(pa.large_binary(), len(parcels.targets), buffers)
    senders = np.full(len(cells), sender)
    columns = {"target": parcels.targets, "sender": senders}
    return pd.DataFrame(columns | {"records": pd.arrays.ArrowExtensionArray(cells)})


def _from_frame(run: Run, frame: Any, dtype: np.dtype[np.void]) -> NDArray[np.void]:
    # Cells come in the order of their arrival, and a task must give the same when it runs again.
    cells = pa.array(frame["records"].array)
    order = np.argsort(frame["sender"].to_numpy()).tolist()
    joined = np.concatenate([np.frombuffer(cells[at].as_buffer(), np.uint8) for at in order])
    return joined.view(dtype)
