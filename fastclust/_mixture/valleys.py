"""Valleys in the density of a single column."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.types import Flags, Floats

_MOST_ROWS, _LEAST_ROWS = 2_000, 100
_MOST_STRETCH = 30


def in_valleys(rising: Floats, count: int) -> Flags:
    """For each run of `count` steps: whether it spans far more than some run on either side."""
    steps = rising[1:] - rising[:-1]
    rounding = steps.min(where=steps > 0, initial=np.inf)
    spans = rising[count:] - rising[:-count] + rounding
    banks = np.maximum(np.minimum.accumulate(spans), np.minimum.accumulate(spans[::-1])[::-1])
    # By chance, the cube roots of so many spans stray this far from their mean.
    stray = (math.sqrt(1.4 * (len(rising) // count).bit_length()) + 0.5) / math.sqrt(9 * count)
    is_low: Flags = spans * (1 - stray) ** 3 > (banks + rounding) * (1 + stray) ** 3
    return is_low


def sharpness(column: Floats) -> float:
    """The column's spread, over that within the stretches between its valleys."""
    rising = np.sort(column[:: len(column) // _MOST_ROWS + 1])
    rising = rising[rising == rising]
    count = max(len(rising) // 100, 8)
    if len(rising) < _LEAST_ROWS or not (is_low := in_valleys(rising, count)).any():
        return 1.0
    edges = np.flatnonzero(np.diff(is_low, prepend=False, append=False)).reshape(-1, 2)
    cuts = {low + 1 + int(np.diff(rising[low : high + count]).argmax()) for low, high in edges}
    within = sum(len(part) * part.var() for part in np.split(rising, sorted(cuts))) / len(rising)
    return math.sqrt(rising.var() / max(within, rising.var() / _MOST_STRETCH**2))
