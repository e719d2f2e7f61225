"""Numbers that stand for categories, and so are only equal or not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.kept import keep
from fastclust._inputs.points import SparsePoints, Values


def as_fitted(new: Values, fitted: Values, keeper: object) -> Values:
    """0.1 is one code in float32 and in float64, so a new cell takes the fitted cells' form of it.

    Whole numbers stay, since large ones that differ can be equal in float32.
    """
    cells, known = (v.data if isinstance(v, SparsePoints) else v for v in (new, fitted))
    if {cells.dtype.type, known.dtype.type} != {np.float32, np.float64}:
        return new
    codes = keep(keeper, "_fractions", lambda: np.unique(known[known != np.rint(known)]))
    if not len(codes):
        return new
    with np.errstate(over="ignore"):
        rounded, wanted = codes.astype(np.float32), cells.astype(np.float32)
    at = rounded.searchsorted(wanted).clip(max=len(codes) - 1)
    cells = np.where((rounded[at] == wanted) & (cells != np.rint(cells)), codes[at], cells)
    return replace(new, data=cells) if isinstance(new, SparsePoints) else cells
