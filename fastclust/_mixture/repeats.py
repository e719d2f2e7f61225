"""Finds columns that another determines. Counted twice, they would fake clusters."""

from __future__ import annotations

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Flags, Floats
from fastclust._native import columns as core

MOST_ROWS = 2_000
MOST_COLUMNS = 300  # among more, one that counts twice hardly matters


def find_repeats(table: Floats, is_number: Flags) -> dict[int, int]:
    """For each column to leave out, the one that determines it. `table` is columns by rows."""
    order = np.fmin(table, np.inf).argsort(axis=1)  # NumPy sorts far quicker without NaN
    with start_run(1) as run:
        sources = core.find_repeats(run, table, order, is_number.view(np.uint8))
    return {column: source for column, source in enumerate(sources.tolist()) if source >= 0}
