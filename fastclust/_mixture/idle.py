"""Finds columns that hold no clusters, but would mislead the choice of their number.

Gaussians tile a number that is spread evenly up to a hard edge, such as a date, and a category of
many values costs each cluster more parameters than a real one gains. Either is idle if it says
nothing of any other column.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.types import Counts, Floats
from fastclust._mixture.em import Em
from fastclust._native.columns import find_valleys
from fastclust._native.run import Run

_LEAST_ROWS = 300  # fewer show neither valleys nor relations
_MANY_VALUES = 12
_BINS, _STRETCHES = 6, 20
_EDGE, _TAIL = 2, 8  # the most that a stretch of rows spans there, over the median one
_RELATED = 4  # standard errors
_LIKE_WEIGHTS = 0.5  # their deviation over their mean: past it the clusters may lie in the weights


def without_idle_columns(em: Em) -> Em:
    """`em` itself if no column is idle, or all are."""
    cells, family, d = em.cells, em.family, len(em.family.rounding)
    weights, n_values = cells.weights, np.bincount(family.column_of)
    if len(cells) < _LEAST_ROWS or (
        weights is not None and weights.std() > _LIKE_WEIGHTS * weights.mean()
    ):
        return em
    are_even = (_is_spread_evenly(em.run, column) for column in cells.numbers.T)
    is_idle = np.array([*are_even, *(n_values > _MANY_VALUES)], bool)
    if not is_idle.any():
        return em
    codes = _as_codes(em)
    for at in np.flatnonzero(is_idle):  # an earlier column that is still idle has met this one
        others = (own for c, own in enumerate(codes) if c > at or not is_idle[c])
        is_idle[at] = not any(_are_related(codes[at], own) for own in others)
    if is_idle.all() or not is_idle.any():
        return em
    is_kept = ~is_idle[d:][family.column_of]
    items = cells.items.with_items(is_kept) if cells.items and is_kept.any() else None
    column_of = np.unique(family.column_of[is_kept], return_inverse=True)[1].astype(np.int32)
    return replace(
        em,
        family=replace(family, rounding=family.rounding[~is_idle[:d]], column_of=column_of),
        cells=replace(cells, numbers=cells.numbers.compress(~is_idle[:d], axis=1), items=items),
    )


def _is_spread_evenly(run: Run, column: Floats) -> bool:
    """With a hard edge, no long tail, and no valley of any width."""
    rising = np.sort(column[column == column])
    if len(rising) < _LEAST_ROWS:
        return False
    spans = np.diff(rising[np.arange(_STRETCHES + 1) * (len(rising) - 1) // _STRETCHES])
    usual = np.median(spans)
    if not (min(spans[0], spans[-1]) < _EDGE * usual and spans.max() < _TAIL * usual):
        return False
    counts = (1 << power for power in range(3, (len(rising) // 3).bit_length()))
    return not any(find_valleys(run, rising, count).any() for count in counts)


def _as_codes(em: Em) -> list[Counts]:
    """Each column's values, or bins of equal share, from 0. A gap is one more."""
    cells, column_of = em.cells, em.family.column_of
    codes = np.full((column_of.max(initial=-1) + 1, len(cells)), -1)
    if (items := cells.items) is not None:
        codes[column_of[items.indices], items.row_of_each] = items.indices
    below = (np.arange(1, _BINS) * len(cells) - 1) // _BINS  # the last rank before each bin
    bins = [np.sort(own)[below].searchsorted(own) for own in cells.numbers.T]
    bins = [np.where(own == own, at, -1) for own, at in zip(cells.numbers.T, bins, strict=True)]
    return [np.unique(own, return_inverse=True)[1] for own in (*bins, *codes)]


def _are_related(first: Counts, second: Counts) -> bool:
    """By Pearson's test, from the filled cells alone."""
    rows, columns = np.bincount(first), np.bincount(second)
    pairs = first * len(columns) + second
    if len(rows) * len(columns) <= len(pairs):
        filled = np.flatnonzero(counts := np.bincount(pairs))
        counts = counts[filled]
    else:
        filled, counts = np.unique(pairs, return_counts=True)
    row, column = np.divmod(filled, len(columns))
    statistic = len(first) * ((counts * counts / (rows[row] * columns[column])).sum() - 1)
    freedom = (len(rows) - 1) * (len(columns) - 1)
    return bool(freedom and statistic > freedom + _RELATED * np.sqrt(2 * freedom))
