"""The distinct rows, and the neighbours of each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.types import Counts, Floats, Indices
from fastclust._native.run import Run
from fastclust._native.space import first_copies
from fastclust._neighbors.nearest import find_nearest
from fastclust._spaces.space import Space

_ROUNDING = 1e-12  # of the distance between a row and its multiple
# Among many rows the last neighbours cost most of the search, and are those of the noisiest rows.
_RECALL, _MANY_ROWS, _RECALL_OF_MANY = 0.95, 150_000, 0.8
_CROWD = 4  # fewer copies of a row do no harm that is worth a second search
_FEW_TIED, _MOSTLY = 15, 0.75  # distinct rows, and a share of all rows


class Lists(NamedTuple):
    space: Space
    own_rows: Indices  # the row of `space` that stands for each given one
    others: Indices  # nearest first, and then -1
    recall: float | None


def list_distinct(run: Run, given: Space, n_neighbors: int, rng: np.random.Generator) -> Lists:
    """Copies would fill each other's lists, and become a cluster."""
    space, own_rows = _without_copies(given, first_copies(run, given))
    others, distances, recall = _search(run, space, n_neighbors, rng)
    # Multiples of a row under cosine, and copies behind precomputed distances, show only now.
    reach, crowd = _ROUNDING if space.facts.by_direction else 0, min(_CROWD, others.shape[1]) - 1
    if (others[distances[:, crowd] <= reach, crowd] >= 0).any():
        firsts = np.arange(len(space), dtype=np.int32)
        for rows in row_blocks(*others.shape):
            is_copy = (distances[rows] <= reach) & (others[rows] >= 0)
            own = firsts[rows]
            firsts[rows] = np.where(is_copy, others[rows], own[:, None]).min(axis=1).clip(max=own)
        while (firsts[firsts] != firsts).any():
            firsts = firsts[firsts]
        space, again = _without_copies(space, firsts)
        own_rows = again[own_rows]
        others, distances, recall = _search(run, space, n_neighbors, rng)
    return Lists(space, own_rows, without_strangers(space, others, distances), recall)


def find_crowds(own_rows: Indices, lists: Indices) -> Counts:
    """The rows that the data mostly repeats, if too few distinct ones are tied to show clusters."""
    if np.count_nonzero(lists[:, 0] >= 0) > _FEW_TIED:
        return np.empty(0, np.int64)
    copies = np.bincount(own_rows)
    crowds = np.flatnonzero(copies >= _CROWD)
    return crowds if copies[crowds].sum() >= _MOSTLY * len(own_rows) else crowds[:0]


def without_strangers(space: Space, lists: Indices, distances: Floats) -> Indices:
    """-1 for the rows that have nothing in common with theirs, and are listed only by number."""
    if not (space.facts.by_direction or space.facts.reads == "sets"):
        return lists
    kept = np.empty(lists.shape, np.int32)
    for rows in row_blocks(*lists.shape):
        kept[rows] = np.where(distances[rows] < 1, lists[rows], np.int32(-1))
    return kept


def _without_copies(space: Space, firsts: Indices) -> tuple[Space, Indices]:
    is_first = firsts == np.arange(len(space))
    distinct = space if is_first.all() else space.take(np.flatnonzero(is_first))
    return distinct, np.cumsum(is_first, dtype=np.int32)[firsts] - 1


def _search(
    run: Run, space: Space, n_neighbors: int, rng: np.random.Generator
) -> tuple[Indices, Floats, float | None]:
    if len(space) == 1:
        return np.full((1, 1), -1, np.int32), np.full((1, 1), np.inf), None
    k = min(n_neighbors, max(len(space) // 3, 1)) + 1
    goal = _RECALL if len(space) <= _MANY_ROWS else _RECALL_OF_MANY
    lists, distances, recall = find_nearest(run, space, k, False, rng, goal)
    return lists[:, 1:], distances[:, 1:], recall
