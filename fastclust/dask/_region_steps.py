"""DBSCAN's tasks: send rows to regions, cluster each region, and find what regions share.

A region holds all rows within two eps of it, so it knows which rows within one eps are core.
Farther out it may miss core rows, but never invents one. Its own rows thus get their nearest core
row, and two of all regions' clusters are one exactly when a chain of shared core rows joins them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.types import Counts, Flags, Indices
from fastclust._inputs.points import read_weights
from fastclust._native import neighbors as native
from fastclust._native.run import Run
from fastclust._spaces.space import KeptRows, Space
from fastclust.dask._blocks import Blocks
from fastclust.dask._regions import Box, Regions
from fastclust.dask._shuffle import Parcels, shuffle

NO_ROW = np.iinfo(np.int64).max
# On the way back. A mark is the row's label, or for a core row -2 less that.
MARKED = np.dtype([("position", np.int32), ("mark", np.int32)])
Records = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class _Arrays:
    def __sizeof__(self) -> int:
        """Dask spills and places values by their size."""
        arrays = (value for value in vars(self).values() if isinstance(value, np.ndarray))
        parts = (value for value in vars(self).values() if isinstance(value, _Arrays))
        return sum(array.nbytes for array in arrays) + sum(part.__sizeof__() for part in parts)


@dataclass(frozen=True, eq=False)
class Cores(_Arrays):
    """The core rows in a region or within reach of it."""

    values: NDArray[Any]
    lengths: NDArray[Any] | None
    labels: Indices
    rows: Counts  # -1 for those of other regions

    def space(self, like: KeptRows) -> Space:
        return replace(
            like.space, n_rows=len(self.labels), values=self.values, lengths=self.lengths
        )


@dataclass(frozen=True, eq=False)
class Shared(_Arrays):
    """The core rows that another region may have too, with this region's clusters for them."""

    region: int
    rows: Counts
    labels: Indices


@dataclass(frozen=True, eq=False)
class Own(_Arrays):
    """The rows that lie in the region."""

    rows: Counts
    labels: Indices
    is_core: Flags


@dataclass(frozen=True, eq=False)
class Solved(_Arrays):
    """A region, in its own numbering of clusters."""

    own: Own
    cores: Cores
    shared: Shared
    summary: Counts


def record_type(like: KeptRows, weighted: bool) -> np.dtype[np.void]:
    """What a region is sent of each row."""
    assert like.values is not None
    fields: list[Any] = [("row", np.int64), ("values", like.values.dtype, like.values.shape[1:])]
    if like.lengths is not None:
        fields.append(("length", np.float64))
    if weighted:
        fields.append(("weight", np.float64))
    return np.dtype(fields)


def send_out(
    run: Run, part: Any, *own: Any, like: KeptRows, regions: Regions, halos: bool, name: str
) -> Parcels | None:
    """`own` is the partition's weights, if there are any, and the number of its first row."""
    *weights, start = own
    space = part if isinstance(part, Space) else like.meet(part, name)[0]
    if space.sparse is not None:
        raise TypeError(f"{name} is sparse, and the fitted rows were dense: use .toarray()")
    if not len(space):
        return None
    rows, counts = regions.route(space, halos=halos)
    sent, records = space.take(rows), np.empty(len(rows), record_type(like, bool(weights)))
    if space.present is not None:  # blank rows go nowhere
        rows = np.flatnonzero(space.present)[rows]
    records["row"], records["values"] = rows + start, sent.values
    if sent.lengths is not None:
        records["length"] = sent.lengths
    if weights and (checked := read_weights(weights[0], space.n_given, all_zero=True)) is not None:
        records["weight"] = checked[rows]
    return Parcels.of(records, counts)


def _field(records: Records, name: str) -> Any:
    return records[name].copy() if name in (records.dtype.names or ()) else None


def _space_of(records: Records, like: KeptRows) -> Space:
    values, lengths = _field(records, "values"), _field(records, "length")
    return replace(like.space, n_rows=len(records), values=values, lengths=lengths)


def solve(
    run: Run,
    records: Records,
    region: tuple[int, Box],
    like: KeptRows,
    reach: float,
    eps: float,
    min_samples: int,
) -> Solved:
    space, weights, rows = _space_of(records, like), _field(records, "weight"), records["row"]
    labels, is_core, n_clusters, _ = native.dbscan(run, space, eps, min_samples, weights)
    inside, near, deep = region[1].place(space, reach)
    kept, shared = np.flatnonzero(is_core & near), np.flatnonzero(is_core & near & ~deep)
    cores = space.take(kept)
    assert cores.values is not None
    own_cores = np.where(inside[kept], rows[kept], -1)
    own = Own(rows[inside], labels[inside], is_core[inside])
    return Solved(
        own,
        Cores(cores.values, cores.lengths, labels[kept], own_cores),
        Shared(region[0], rows[shared], labels[shared]),
        _summarise(own, n_clusters),
    )


def _summarise(own: Own, k: int) -> Counts:
    """Of the region's own rows in each cluster: how many, how many are core, and the first core."""
    labels, firsts = own.labels[own.is_core], np.full(k, NO_ROW)
    np.minimum.at(firsts, labels, own.rows[own.is_core])
    sizes = np.bincount(own.labels + 1, minlength=k + 1)[1:]
    return np.array([sizes, np.bincount(labels, minlength=k), firsts], np.int64)


def join(run: Run, regions: list[Shared]) -> Counts:
    """(region, cluster, region, cluster) for what the first region shares with each other one."""
    first, links = regions[0], [np.empty((0, 4), np.int64)]
    for other in regions[1:]:
        _, here, there = np.intersect1d(first.rows, other.rows, True, return_indices=True)
        pairs = np.unique(first.labels[here].astype(np.int64) << 32 | other.labels[there])
        columns = np.broadcast_arrays(first.region, pairs >> 32, other.region, pairs & 0xFFFFFFFF)
        links.append(np.column_stack(columns))
    return np.concatenate(links)


def final_cores(run: Run, cores: Cores, numbers: Indices) -> Cores:
    return replace(cores, labels=numbers[cores.labels])


def send_back(run: Run, own: Own, numbers: Indices, starts: Counts) -> Parcels:
    """Each row's mark goes to its partition. `numbers` are the final ones, and then -1."""
    labels = numbers[own.labels]
    return _homeward(own.rows, np.where(own.is_core, -2 - labels, labels), starts)


def nearest_clusters(
    run: Run, cores: Cores, records: Records, like: KeptRows, eps: float
) -> Indices:
    """The cluster of the nearest core row, for new rows of this region."""
    if not len(cores.labels):
        return np.full(len(records), -1, np.int32)
    queries = _space_of(records, like)
    nearest = native.KeptCores(run, queries, cores.space(like), eps).nearest(run, queries)
    return np.append(cores.labels, np.int32(-1))[nearest]


def answer(run: Run, records: Records, cores: Cores, starts: Counts, **search: Any) -> Parcels:
    return _homeward(records["row"], nearest_clusters(run, cores, records, **search), starts)


def _homeward(rows: Counts, marks: Indices, starts: Counts) -> Parcels:
    counts, records = np.diff(rows.searchsorted(starts)), np.empty(len(rows), MARKED)
    records["position"], records["mark"] = rows - np.repeat(starts[:-1], counts), marks
    return Parcels.of(records, counts)


def marks_by_partition(homeward: Blocks, counts: Counts) -> Blocks:
    """In the order of the rows. Each comes back from one region, or is blank and so noise."""
    returned = shuffle(homeward, MARKED, len(counts)).fill(np.empty(0, MARKED))
    return returned.map(_marks_of, each=counts.tolist())


def _marks_of(run: Run, records: Records, n_rows: int) -> Indices:
    marks = np.full(n_rows, -1, np.int32)
    marks[records["position"]] = records["mark"]
    return marks


def labels_of(run: Run, marks: Indices) -> Indices:
    return np.where(marks < -1, -2 - marks, marks)


def own_cores(run: Run, cores: Cores) -> Cores:
    own = cores.rows >= 0
    lengths = None if cores.lengths is None else cores.lengths[own]
    return Cores(cores.values[own], lengths, cores.labels[own], cores.rows[own])
