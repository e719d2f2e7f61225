"""The kinds of mixture, with their priors and M steps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._mixture.components import Components, Sums
from fastclust._native import mixture as core
from fastclust._native.run import Run

Covariance: TypeAlias = Literal["full", "tied", "diagonal", "spherical"]
COVARIANCES = get_args(Covariance)


class Prior(NamedTuple):
    """As `fc_prior` in csrc/mixture/maximize.h."""

    rows: float
    covariance: Floats
    blur: Floats
    pseudo_counts: Floats
    pseudo_size: float


@dataclass(frozen=True, eq=False)
class Family:
    """The kind of mixture, and the columns that it has."""

    covariance: str
    has_prior: bool
    rounding: Floats  # by number: the variance that its cells were rounded by
    column_of: Indices  # by item
    has_background: bool = False  # one more component, the last, for rows that fit no cluster

    @property
    def is_diagonal(self) -> bool:
        return self.covariance in ("diagonal", "spherical")

    def blank(self, k: int) -> Components:
        return Components.blank(k, len(self.rounding), len(self.column_of), self.is_diagonal)

    def count_parameters(self, k: int) -> int:
        d, n_chances = len(self.rounding), len(self.column_of) - len(set(self.column_of.tolist()))
        full = d * (d + 1) // 2
        spreads = {"full": k * full, "tied": full, "diagonal": k * d, "spherical": k * min(d, 1)}
        return k - 1 + 2 * self.has_background + k * (d + n_chances) + spreads[self.covariance]

    @cached_property
    def flat(self) -> Prior:
        zeros = np.zeros(len(self.rounding))
        return Prior(0, np.zeros(()), zeros, np.zeros(len(self.column_of)), 0)

    def maximize(self, run: Run, old: Components, sums: Sums, prior: Prior) -> Components:
        """`old` is the model that the sums were taken under."""
        return Components.of(core.maximize(run, self, old.arrays, sums, prior))
