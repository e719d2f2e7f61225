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

from fastclust._inputs.points import read_weights
from fastclust._inputs.space import KeptRows, Space
from fastclust._native import neighbors as native
from fastclust._native.run import Run
from fastclust._types import Counts, Flags, Indices
from fastclust.dask._regions import Box, Regions
from fastclust.dask._shuffle import Parcel

NO_ROW = np.iinfo(np.int64).max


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
class Solved(_Arrays):
    """A region's own rows, in its own numbering of clusters."""

    rows: Counts
    labels: Indices
    is_core: Flags
    n_clusters: int
    cores: Cores
    shared: Shared


def parcel_types(like: KeptRows, weighted: bool) -> list[Any]:
    """The columns that `send_out` sends."""
    assert like.values is not None
    n_more = (like.lengths is not None) + weighted
    return [like.values.dtype] * like.values.shape[1] + [np.float64] * n_more


def send_out(
    run: Run, part: Any, *own: Any, like: KeptRows, regions: Regions, halos: bool, name: str
) -> Parcel:
    """`own` is the partition's weights, if there are any, and the number of its first row."""
    *weights, start = own
    space = like.read_new(part, name)
    rows, targets = regions.route(space, halos=halos)
    assert space.values is not None
    more = [space.lengths, *(read_weights(w, len(space), all_zero=True) for w in weights)]
    columns = [*space.values.T, *(column for column in more if column is not None)]
    return Parcel(rows + start, [column[rows] for column in columns], targets)


def _unpack(parcel: Parcel, like: KeptRows) -> tuple[Space, Any]:
    """The rows, and their weights or None."""
    assert like.values is not None
    width = like.values.shape[1]
    values, more = np.column_stack(parcel.columns[:width]), parcel.columns[width:]
    lengths = None if like.lengths is None else more.pop(0)
    space = replace(like.space, n_rows=len(values), values=values, lengths=lengths)
    return space, more[0] if more else None


def solve(
    run: Run,
    parcel: Parcel,
    region: tuple[int, Box],
    like: KeptRows,
    reach: float,
    eps: float,
    min_samples: int,
) -> Solved:
    space, weights = _unpack(parcel, like)
    labels, is_core, n_clusters, _ = native.dbscan(run, space, eps, min_samples, weights)
    inside, near, deep = region[1].place(space, reach)
    kept, shared = np.flatnonzero(is_core & near), np.flatnonzero(is_core & near & ~deep)
    cores = space.take(kept)
    assert cores.values is not None
    own_cores = np.where(inside[kept], parcel.rows[kept], -1)
    return Solved(
        parcel.rows[inside],
        labels[inside],
        is_core[inside],
        n_clusters,
        Cores(cores.values, cores.lengths, labels[kept], own_cores),
        Shared(region[0], parcel.rows[shared], labels[shared]),
    )


def summarise(run: Run, solved: Solved) -> Counts:
    """Of the region's own rows in each cluster: how many, how many are core, and the first core."""
    k, labels = solved.n_clusters, solved.labels[solved.is_core]
    firsts = np.full(k, NO_ROW)
    np.minimum.at(firsts, labels, solved.rows[solved.is_core])
    sizes = np.bincount(solved.labels + 1, minlength=k + 1)[1:]
    return np.array([sizes, np.bincount(labels, minlength=k), firsts], np.int64)


def shared_rows(run: Run, solved: Solved) -> Shared:
    return solved.shared


def join(run: Run, regions: list[Shared]) -> Counts:
    """(region, cluster, region, cluster) for what the first region shares with each other one."""
    first, links = regions[0], [np.empty((0, 4), np.int64)]
    for other in regions[1:]:
        _, here, there = np.intersect1d(first.rows, other.rows, True, return_indices=True)
        pairs = np.unique(first.labels[here].astype(np.int64) << 32 | other.labels[there])
        columns = np.broadcast_arrays(first.region, pairs >> 32, other.region, pairs & 0xFFFFFFFF)
        links.append(np.column_stack(columns))
    return np.concatenate(links)


def final_cores(run: Run, solved: Solved, numbers: Indices) -> Cores:
    return replace(solved.cores, labels=numbers[solved.cores.labels])


def send_back(run: Run, solved: Solved, numbers: Indices, starts: Counts) -> Parcel:
    """Each row's mark goes to its partition. `numbers` are the final ones, and then -1."""
    labels = numbers[solved.labels]
    return _homeward(solved.rows, np.where(solved.is_core, -2 - labels, labels), starts)


def answer(run: Run, parcel: Parcel, cores: Cores | None, like: KeptRows, eps: float) -> Parcel:
    """The cluster of the nearest core row, for new rows of this region."""
    labels = np.full(len(parcel.rows), -1, np.int32)
    if cores is not None and len(cores.labels):
        nearest = native.nearest_cores(run, _unpack(parcel, like)[0], cores.space(like), eps)
        labels = np.append(cores.labels, np.int32(-1))[nearest]
    return Parcel(parcel.rows, [labels])


def send_answers(run: Run, answers: Parcel, starts: Counts) -> Parcel:
    return _homeward(answers.rows, answers.columns[0], starts)


def _homeward(rows: Counts, marks: Indices, starts: Counts) -> Parcel:
    counts = np.diff(rows.searchsorted(starts))
    return Parcel(rows, [marks], np.repeat(np.arange(len(counts), dtype=np.int32), counts))


def marks_of(run: Run, parcel: Parcel) -> Indices:
    """A mark is the row's label, or for a core row -2 less that."""
    return parcel.columns[0]


def labels_of(run: Run, marks: Indices) -> Indices:
    return np.where(marks < -1, -2 - marks, marks)


def own_cores(run: Run, cores: Cores) -> Cores:
    own = cores.rows >= 0
    lengths = None if cores.lengths is None else cores.lengths[own]
    return Cores(cores.values[own], lengths, cores.labels[own], cores.rows[own])
