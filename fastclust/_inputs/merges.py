"""Reads a linkage matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._inputs.parameters import MAX_ROWS
from fastclust._types import Floats

_NOT_WHOLE = ". A result of cure gives a whole tree by .to_linkage(), and one of rock has .cut()"


def read_linkage(Z: Any, name: str = "Z") -> Floats:
    """A whole hierarchy in SciPy's layout, whose cluster numbers C may trust."""
    given = np.asarray(Z)
    if given.ndim != 2 or given.shape[1] != 4 or given.dtype.kind not in "fiu":
        raise ValueError(
            f"{name} must be a linkage matrix of numbers with 4 columns, as from fc.linkage, not "
            f"{given.dtype} of shape {given.shape}" + _NOT_WHOLE * hasattr(Z, "merges")
        )
    if np.ma.is_masked(Z):
        raise ValueError(f"{name} has a masked cell")
    if len(given) >= MAX_ROWS:
        raise ValueError(f"{name} has {len(given):,} rows, and the most is {MAX_ROWS - 1:,}")
    matrix: Floats = np.require(given, np.float64, ["C", "A", "E"])
    check_merges(matrix, len(matrix) + 1, name, _NOT_WHOLE)
    return matrix


def check_merges(matrix: Floats, n_rows: int, name: str, advice: str = "") -> None:
    """Each merge must have a height, and join two clusters that exist and are still unmerged."""
    joined = matrix[:, :2]
    next_number = np.arange(n_rows, n_rows + len(matrix))[:, None]
    exists = (joined >= 0) & (joined < next_number) & (joined == np.floor(joined))
    if not exists.all():
        row, side = np.argwhere(~exists)[0]
        raise ValueError(
            f"row {row} of {name} joins cluster {joined[row, side]:.15g}, which does not exist by "
            f"then: {len(matrix):,} merges must make one whole tree over {n_rows:,} rows{advice}"
        )
    uses = np.bincount(joined.astype(np.intp).ravel(), minlength=1)
    if uses.max() > 1:
        raise ValueError(f"{name} joins cluster {uses.argmax()} more than once")
    for row in np.flatnonzero(~(matrix[:, 2] >= 0))[:1]:
        raise ValueError(f"row {row} of {name} has the height {matrix[row, 2]:g}, not a distance")
