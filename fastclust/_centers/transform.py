"""How far rows lie from centres."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Floats
from fastclust._centers.columns import UsedColumns, narrowed
from fastclust._centers.steps import Centers, Rows
from fastclust._inputs.points import SparsePoints, Values
from fastclust._native.centers import distance_matrix
from fastclust._native.run import Run
from fastclust._native.space import distances
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space

_WIDE = 128  # columns, from which centres have a kernel of their own


def center_distances(
    run: Run,
    values: Values,
    centers: Centers,
    used: UsedColumns | None = None,
    rounded: bool = False,
) -> Floats:
    """A line for each row, and a column for each centre: Euclidean, or Manhattan if they are.

    `rounded` says that the caller keeps only float32.
    """
    rows = narrowed(values, used)
    is_wide = rows.shape[1] >= _WIDE and not centers.manhattan and len(rows) > 0
    if isinstance(rows, SparsePoints) or is_wide:
        matrix = distance_matrix(run, Rows(rows), centers, rounded and used is None)
    else:
        metric: Metric = "manhattan" if centers.manhattan else "euclidean"
        a, b = (Space(metric=metric, n_rows=len(v), values=v) for v in (rows, centers.positions))
        matrix = distances(run, a, b)
    if used is not None:
        np.hypot(matrix, np.sqrt(used.squares_outside(values))[:, None], out=matrix)
    return matrix
