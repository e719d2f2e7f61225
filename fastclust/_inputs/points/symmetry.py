"""The one check that a matrix of distances or similarities is symmetric, up to rounding."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.types import Reals
from fastclust._inputs.libraries import is_sparse

_ROUNDING = 1e-4  # other libraries' matrices are symmetric, and zero on the diagonal, only this far
_BLOCK = 256


def check_symmetric(matrix: Any, name: str) -> bool:
    """Of a square array or CSR matrix. Returns whether the two triangles are exactly equal."""
    if is_sparse(matrix):
        gaps = (matrix - matrix.T).tocoo()
        if gaps.nnz:
            cells = np.ravel(matrix[gaps.row, gaps.col])
            for at in np.flatnonzero(_differ(cells, gaps.data, rounding_slack(matrix.data)))[:1]:
                raise _lopsided(matrix, name, gaps.row[at], gaps.col[at])
        return not gaps.nnz
    is_exact, slack = True, rounding_slack(matrix)
    for top in range(0, len(matrix), _BLOCK):
        for left in range(top, len(matrix), _BLOCK):
            upper = matrix[top : top + _BLOCK, left : left + _BLOCK]
            lower = matrix[left : left + _BLOCK, top : top + _BLOCK].T
            if not np.array_equal(upper, lower):
                is_exact = False
                for i, j in np.argwhere(_differ(upper, upper - lower, slack))[:1]:
                    raise _lopsided(matrix, name, top + i, left + j)
    return is_exact


def _differ(cells: Reals, gaps: Reals, slack: float) -> Any:
    return np.abs(gaps) > slack + 1e-6 * np.abs(cells)


def _lopsided(matrix: Any, name: str, i: Any, j: Any) -> ValueError:
    return ValueError(
        f"{name} is not symmetric: [{i}, {j}] is {matrix[i, j]:g} and [{j}, {i}] is "
        f"{matrix[j, i]:g}. Give each pair in both triangles"
    )


def rounding_slack(values: Reals) -> float:
    """How far rounding may have moved a distance, judging by a typical one."""
    sample = values.reshape(-1)[:: values.size // 1000 | 1]
    sample = np.sort(sample[(sample > 0) & np.isfinite(sample)])
    if not len(sample):
        return 0.0
    # The lower quartile, since a huge value may stand for "unreachable" in most cells.
    return max(_ROUNDING * float(sample[len(sample) // 4]), 1e-15 * float(sample[-1]))
