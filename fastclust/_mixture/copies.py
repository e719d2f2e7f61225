"""Copies of a row, and weights, are weaker evidence of clusters than as many distinct rows."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._mixture.components import Cells

_MOSTLY_DISTINCT = 0.75
_HANDFUL = 15  # distinct rows: if that is all there is, they may well be the clusters
_ROOM = 10  # combinations of values for each distinct row, among which chance makes few copies
_LEAST_UNIT = 1.25


def damped(cells: Cells) -> Cells:
    """Where most rows are distinct, the many copies of a few would pass for a tight cluster.

    The search counts them by the root of their number. The last steps count them in full.
    """
    if not cells.numbers.shape[1]:
        return cells
    places = np.unique(_keys(cells), return_inverse=True)[1]
    copies = np.bincount(places, cells.weights)
    kept = np.sqrt(2 / np.maximum(copies, 2))
    if kept.min() == 1 or np.minimum(copies, 2).sum() < _MOSTLY_DISTINCT * cells.total:
        return cells
    return _reweighted(cells, kept[places])


def as_observed(cells: Cells, column_of: Indices) -> Cells:
    """For the choice of k, with the usual distinct row counted once.

    A survey's weights, or a join that repeats each row, would else make a cluster of every row.
    Rows that repeat because their columns have few values are real observations, and stay.
    """
    of_items: Floats = np.zeros(len(cells))
    if cells.items is not None:
        rows = cells.items.row_of_each
        marks = np.random.default_rng(0).random(cells.items.n_items)
        of_items = np.bincount(rows, marks[cells.items.indices], len(cells)).astype(float)
    places = np.unique(_keys(cells) + of_items, return_inverse=True)[1]
    copies = np.sort(np.bincount(places, cells.weights))
    unit = np.minimum(copies, copies[-1 - len(copies) // 20]).mean()  # a few crowds don't set it
    if unit < _LEAST_UNIT or len(copies) <= _HANDFUL:
        return cells
    varieties = [len(np.unique(column)) for column in cells.numbers.T]
    if varieties:
        varieties.append(len(np.unique(of_items)))
    elif copies[len(copies) // 10] >= 2:  # copies by chance leave many rows without one
        varieties = np.bincount(column_of).tolist()
    if math.prod(varieties) < _ROOM * len(copies) and not _is_finely_measured(cells.numbers):
        return cells
    return _reweighted(cells, np.full(len(cells), 1 / unit))


def _is_finely_measured(numbers: Floats) -> bool:
    """Whether a column leaves most of its scale unused, as ages and counts don't."""
    for column in numbers.T:
        steps = np.diff(np.unique(column[column == column]))
        if len(steps) > _HANDFUL and np.median(steps) > _ROOM * steps.min():
            return True
    return False


def _keys(cells: Cells) -> Floats:
    factors = np.sqrt(np.arange(cells.numbers.shape[1]) + 2)
    keys: Floats = (np.nan_to_num(cells.numbers) * factors).sum(axis=1)
    return keys


def _reweighted(cells: Cells, factors: Floats) -> Cells:
    return replace(cells, weights=factors if cells.weights is None else factors * cells.weights)
