"""A few columns that stand in for wide rows, where their distances need only be about right."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Floats, Reals
from fastclust._inputs.points import LARGEST_VALUE
from fastclust._native.birch import fold_columns
from fastclust._native.run import Run

SKETCHED_COLUMNS = 256
_MEDIAN_CELLS, _MEDIAN_ROWS = 2**14, 15


def rough_median(values: Reals) -> Floats:
    """Of some of the rows. An exact shift moves it by just as much."""
    some = values[:: 1 + min(values.size // _MEDIAN_CELLS, len(values) // _MEDIAN_ROWS)]
    median: Floats = np.partition(some.astype(np.float64), len(some) // 2, axis=0)[len(some) // 2]
    return median


def sketch(run: Run, values: Reals, origin: Floats) -> Reals:
    """The rows as they are, unless they are wide. `origin` lies among them."""
    if values.shape[1] < SKETCHED_COLUMNS:
        return values
    return fold_columns(run, values, origin, LARGEST_VALUE)
