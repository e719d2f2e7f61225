"""Valleys in the density of a single column."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.types import Floats
from fastclust._native.columns import find_valleys
from fastclust._native.run import Run

_MOST_ROWS, _LEAST_ROWS = 2_000, 100
_MOST_STRETCH = 30


def sharpness(run: Run, column: Floats) -> float:
    """The column's spread, over that within the stretches between its valleys."""
    rising = np.sort(column[:: len(column) // _MOST_ROWS + 1])
    rising = rising[rising == rising]
    count = max(len(rising) // 100, 8)
    if len(rising) < _LEAST_ROWS or not (is_low := find_valleys(run, rising, count)).any():
        return 1.0
    edges = np.flatnonzero(np.diff(is_low, prepend=False, append=False)).reshape(-1, 2)
    cuts = {low + 1 + int(np.diff(rising[low : high + count]).argmax()) for low, high in edges}
    rising = (rising - rising[0]) / (rising[-1] - rising[0])  # or tiny squares would vanish
    within = sum(len(part) * part.var() for part in np.split(rising, sorted(cuts))) / len(rising)
    return math.sqrt(rising.var() / max(within, rising.var() / _MOST_STRETCH**2))
