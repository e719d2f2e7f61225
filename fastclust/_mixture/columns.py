"""A sample of a column of numbers, and how the column enters the mixture."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastclust._base.types import Floats
from fastclust._native.columns import merge_ties

_FEW_VALUES = 5


class Scale(NamedTuple):
    """As `fc_scale` in csrc/mixture/scaling.h."""

    usual: float
    knee: float
    origin: float
    unit: float
    limit: float


class Tally(NamedTuple):
    """A column's distinct values, rising, and the weight of the rows that have each."""

    values: Floats
    masses: Floats

    @classmethod
    def of(cls, cells: Any, weights: Floats | None) -> Tally:
        if weights is not None:
            present = (cells == cells) & (weights > 0)
            values, places = np.unique(cells[present], return_inverse=True)
            return cls(values.astype(float), np.bincount(places, weights[present]).astype(float))
        values, masses = np.sort(cells).astype(float, copy=False), np.empty(len(cells))
        count = merge_ties(values, masses)
        return cls(values[:count].copy(), masses[:count].copy())

    @property
    def median(self) -> float:
        ranks = self.masses.cumsum()
        return float(self.values[ranks.searchsorted(ranks[-1] / 2)])

    @property
    def has_few_values(self) -> bool:
        """As codes and short scales have. A few rows that hardly repeat are no sign of it."""
        return len(self.values) <= _FEW_VALUES and len(self.values) <= self.masses.sum() / 2
