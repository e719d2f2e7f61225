"""Weights beside the partitions of a table, scaled as the local functions scale them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.points import read_weights
from fastclust._mixture.fit import weight_of_a_copy
from fastclust._native.run import Run
from fastclust.dask._blocks import Blocks
from fastclust.dask._partitions import Partitions


@dataclass(frozen=True, eq=False)
class RowWeights:
    beside: list[Blocks]  # the checked weights over `unit`, or nothing
    unit: float
    total: float

    @classmethod
    def of(cls, parts: Partitions, sample_weight: Any) -> RowWeights:
        if sample_weight is None:
            return cls([], 1.0, float(parts.n_rows))
        given = parts.align(sample_weight)
        total, n_weighted = given.map(_survey).sum()
        read_weights([total], 1)
        unit = weight_of_a_copy(total, n_weighted)
        return cls([given.map(_scaled, unit=unit)], unit, float(total))

    def take(self, parts: Partitions, rows: Indices | Counts) -> Floats | None:
        """Those of these rising rows, in this process."""
        if not self.beside:
            return None
        taken = np.concatenate(self.beside[0].map(_take, each=parts.split(rows)).gather())
        if not taken.any():
            raise ValueError("sample_weight is zero in nearly every row: leave those rows out")
        return taken


def _survey(run: Run, weights: Any) -> Floats:
    checked = _scaled(run, weights, 1.0)
    return np.array([checked.sum(), np.count_nonzero(checked)], float)


def _scaled(run: Run, weights: Any, unit: float) -> Floats:
    checked = read_weights(weights, len(weights), all_zero=True) if len(weights) else None
    return np.empty(0) if checked is None else checked / unit


def _take(run: Run, weights: Floats, positions: Counts) -> Floats:
    return weights[positions]
