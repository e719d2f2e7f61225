"""How a mixture reads columns, on the cells themselves: a weight is so many copies."""

from itertools import pairwise

import numpy as np
from scipy import stats


def _quantile(cells, share):
    return np.quantile(cells, share, method="inverted_cdf")


def usual_value(cells):
    values, counts = np.unique(cells, return_counts=True)
    second, first = np.sort(counts)[-2:] / len(cells)
    return values[counts.argmax()] if first >= min(0.7, max(0.3, 4 * second)) else np.nan


def scale(cells):
    """The usual value, knee, origin and unit; and the variance of the rounding."""
    usual, knee = usual_value(cells), 0
    cells = cells[cells != usual]
    if cells.min() >= 0 and stats.skew(cells) > 1:
        low = _quantile(cells[cells > 0], 0.05)
        bend = cells.min() / 1024 if cells.min() > 1e-5 * low else low
        if abs(stats.skew(logs := np.log1p(cells / bend))) < stats.skew(cells):
            cells, knee = logs, bend
    origin, unit = _quantile(cells, 0.5), cells.std()
    for _ in range(8):
        unit = (cells - origin).clip(-4 * unit, 4 * unit).std()
    values, counts = np.unique(cells, return_counts=True)
    steps = np.diff(values)
    widths = np.array([*map(min, pairwise([2 * steps[1], *steps, 2 * steps[-2]]))])
    is_common = (counts >= 0.05 * len(cells)) & (counts > counts.min())
    width = widths[is_common].max() if is_common.any() else widths.min()
    return (usual, knee, origin, unit), min(width / unit, 2) ** 2 / 12


def valleys(rising, count):
    rounding = np.diff(np.unique(rising)).min()
    spans = rising[count:] - rising[:-count] + rounding
    stray = (np.sqrt(1.4 * (len(rising) // count).bit_length()) + 0.5) / np.sqrt(9 * count)
    banks = np.array([max(spans[: i + 1].min(), spans[i:].min()) for i in range(len(spans))])
    return spans * (1 - stray) ** 3 > (banks + rounding) * (1 + stray) ** 3


def determines(table, a, b, are_numbers):
    """Whether column a of the table, which is columns by rows, determines column b."""
    is_filled = ~np.isnan(table)
    if (is_filled[a] & is_filled[b]).sum() < 0.8 * is_filled[b].sum():
        return False
    rows = table[:, is_filled[a]].T[np.argsort(table[a, is_filled[a]], kind="stable")]
    steps = np.diff(rows[~np.isnan(rows[:, b]), b])
    if are_numbers and np.count_nonzero(steps) >= 20 and not steps.min() < 0 < steps.max():
        return True
    tied = [own for own in np.abs(np.diff(rows, axis=0)) if own[a] == 0 and (own > 0).any()]
    shares = np.unique(table[b, is_filled[b]], return_counts=True)[1] / is_filled[b].sum()
    surprise = sum(own[b] == 0 for own in tied) * (1 - (shares**2).sum())
    return surprise >= 20 and not any(own[b] > 0 for own in tied)


def repeats(table, is_number):
    turns = sorted(range(len(table)), key=lambda c: -len(set(table[c, ~np.isnan(table[c])])))
    found = {}
    for turn, a in enumerate(turns):
        for b in turns[turn + 1 :]:
            are_free = a not in found and b not in found
            if are_free and determines(table, a, b, is_number[a] and is_number[b]):
                found[b] = a
    return found
