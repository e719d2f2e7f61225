"""Searching few, wide rows by the distances of their pairs, which reads the columns only once."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastclust._base.types import Indices
from fastclust._centers.steps import Rows, Whole
from fastclust._native import centers as native
from fastclust._native.run import Run

_MOST_ROWS, _LEAST_COLUMNS, _MOST_CLUSTERS = 3_000, 128, 1_000
_ROWS_FOR_ONE_CLUSTER = 850
_CELL_IN_COLUMNS = 400  # searching a cell takes as long as filling it from so many
_PATIENCE = 16
_WIDEST_WEIGHTS = 1e6  # a ratio; beyond it, the search's running sums would lose light rows
_LEAST_SHARE = 1e-3  # of the rows' squares. A cost that is less may be mostly rounding


def suits_table(rows: Rows, k: int) -> bool:
    """Whether the table is the quicker way to k clusters, and fits in little memory."""
    if rows.is_thin:
        return False
    if rows.weights is not None and rows.weights.max() >= _WIDEST_WEIGHTS * rows.weights.min():
        return False
    n, d = len(rows), rows.values.shape[1]
    # For each value, the table costs as much as there are rows, and the rows' own search about as
    # much as the root of k.
    is_quicker = n * (1 + _CELL_IN_COLUMNS / d) <= _ROWS_FOR_ONE_CLUSTER * math.sqrt(k)
    return is_quicker and n <= _MOST_ROWS and d >= _LEAST_COLUMNS and k <= min(d, _MOST_CLUSTERS)


@dataclass(frozen=True, eq=False)
class PairTable:
    """Squared distances in float32, scaled alike."""

    of_pairs: NDArray[np.float32]
    from_mean: NDArray[np.float32]

    @classmethod
    def of(cls, run: Run, rows: Rows, whole: Whole) -> PairTable:
        scale = math.ldexp(1, -(math.frexp(whole.error / whole.weight)[1] // 2))
        return cls(*native.pair_table(run, rows, whole.mean, scale))

    def search(
        self, run: Run, rows: Rows, k: int, rng: np.random.Generator, reports: bool = False
    ) -> Indices | None:
        """Labels for its rows. None if it is too coarse to tell them apart."""
        weights = None if rows.weights is None else rows.weights / rows.weights.max()
        seed = int(rng.integers(2**63))
        labels, cost = native.search_table(
            run, self.of_pairs, len(rows), weights, k, seed, _PATIENCE, reports
        )
        squares = self.from_mean if weights is None else self.from_mean * weights
        total = math.fsum(squares.tolist())
        return labels if cost > _LEAST_SHARE * total else None
