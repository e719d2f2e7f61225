"""Reads a linkage matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.blocks import as_contiguous
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Floats
from fastclust._native.linkage import first_fault

_NOT_WHOLE = ". A result of cure gives a whole tree by .to_linkage(), and one of rock has .cut()"


def read_linkage(Z: Any, name: str = "Z") -> Floats:
    """A whole hierarchy in SciPy's layout, whose cluster numbers C may trust."""
    given = np.asarray(Z)
    if given.ndim != 2 or given.shape[1] != 4 or given.dtype.kind not in "fiu":
        advice = _NOT_WHOLE if isinstance(Z, Clustering) else ""
        raise ValueError(
            f"{name} must be a linkage matrix of numbers with 4 columns, as from fc.linkage, not "
            f"{given.dtype} of shape {given.shape}{advice}"
        )
    if np.ma.is_masked(Z):
        raise ValueError(f"{name} has a masked cell")
    if len(given) >= MAX_ROWS:
        raise ValueError(f"{name} has {len(given):,} rows, and the most is {MAX_ROWS - 1:,}")
    matrix: Floats = as_contiguous(given, np.float64)
    check_merges(matrix, len(matrix) + 1, name, _NOT_WHOLE)
    return matrix


def check_merges(matrix: Floats, n_rows: int, name: str, advice: str = "") -> None:
    """Each merge must have a height, and join two clusters that exist and are still unmerged."""
    with start_run(1) as run:
        fault, row, column = first_fault(run, as_contiguous(matrix, np.float64), n_rows)
    if fault == "unknown":
        raise ValueError(
            f"row {row} of {name} joins cluster {matrix[row, column]:.15g}, which does not exist "
            f"by then: {len(matrix):,} merges must make one whole tree over {n_rows:,} rows{advice}"
        )
    if fault == "twice":
        raise ValueError(f"{name} joins cluster {int(matrix[row, column])} more than once")
    if fault == "height":
        raise ValueError(f"row {row} of {name} has the height {matrix[row, 2]:g}, not a distance")
