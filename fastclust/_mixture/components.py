"""A mixture's parameters, and the E step: what they say of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.kept import keep
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._native import mixture as core
from fastclust._native.run import Run


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows as the core takes them: scaled numbers with NaN for a gap, and items."""

    numbers: Floats
    items: ItemRows | None
    weights: Floats | None = None
    is_complete: bool = False  # known to have no gaps, which spares the core a look

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def total(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def take(self, rows: Any) -> Cells:
        items = None if self.items is None else self.items.take(rows)
        return Cells(
            self.numbers[rows], items, None if self.weights is None else self.weights[rows]
        )

    def grouped_by_gaps(self) -> Cells:
        """Rows with the same gaps share work in the core if they follow each other."""
        gaps = np.packbits(self.numbers != self.numbers, axis=1)
        return self.take(np.lexsort(gaps.T)) if gaps.any() else self


class Sums(NamedTuple):
    """As `fc_expectation` in csrc/mixture/expect.h. They add up over blocks of rows."""

    sizes: Floats
    gaps: Floats
    deviations: Floats
    scatters: Floats
    counts: Floats
    log_likelihood: float

    def __add__(self, other: Sums) -> Sums:  # type: ignore[override]
        return Sums(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


class Scores(NamedTuple):
    """By row."""

    labels: Indices
    log_densities: Floats
    probabilities: Floats | Any  # None unless asked for


@record
class Components(Record):
    """The arrays of `fc_mixture` in csrc/mixture/expect.h."""

    log_shares: Floats
    means: Floats
    covariances: Floats  # a matrix for each cluster, or only its diagonal
    log_chances: Floats

    @classmethod
    def blank(cls, k: int, n_numbers: int, n_items: int, is_diagonal: bool) -> Components:
        """Standard normals that say nothing of items."""
        unit = np.ones(n_numbers) if is_diagonal else np.eye(n_numbers)
        return cls(
            log_shares=np.zeros(k),
            means=np.zeros((k, n_numbers)),
            covariances=np.repeat(unit[None], k, axis=0),
            log_chances=np.zeros((n_items, k)),
        )

    @classmethod
    def of(cls, arrays: Sequence[Floats]) -> Components:
        shares, means, covariances, chances = arrays
        return cls(log_shares=shares, means=means, covariances=covariances, log_chances=chances)

    @property
    def arrays(self) -> tuple[Floats, ...]:
        return self.log_shares, self.means, self.covariances, self.log_chances

    def __len__(self) -> int:
        return len(self.log_shares)

    def take(self, clusters: Any) -> Components:
        return Components(
            log_shares=self.log_shares[clusters],
            means=self.means[clusters],
            covariances=self.covariances[clusters],
            log_chances=self.log_chances.take(clusters, axis=1),
        )

    def sum_up(
        self,
        run: Run,
        cells: Cells,
        blur: Floats,
        groups: Indices | None = None,
        span: int = 1,
    ) -> Sums:
        """With `groups`, a row is confined to `span` clusters from group * span."""
        shapes = self.log_shares, self.means, self.means, self.covariances, self.log_chances
        sizes, gaps, deviations, scatters, counts = sums = tuple(map(np.empty_like, shapes))
        log_likelihood = core.expect(run, self, blur, cells, groups, span, sums)
        return Sums(sizes, gaps, deviations, scatters, counts, log_likelihood)

    def score(
        self,
        run: Run,
        cells: Cells,
        blur: Floats | None = None,
        groups: Indices | None = None,
        span: int = 1,
        *,
        probabilities: bool = False,
        keeps: bool = False,
    ) -> Scores:
        """With `keeps`, which takes no blur, the covariances are factorised only once."""
        n_rows = len(cells)
        chances = np.empty((n_rows, len(self))) if probabilities else None
        found = Scores(np.empty(n_rows, np.int32), np.empty(n_rows), chances)
        blur = np.zeros(self.means.shape[1]) if blur is None else blur
        model = keep(self, f"_factors {run.isa}", core.KeptMixture, run, self) if keeps else self
        core.expect(run, model, blur, cells, groups, span, None, *found)
        return found

    def _validate(self) -> None:
        expect_array(self.log_shares, "shares", np.float64, (None,), -1e4, 1)
        expect(len(self), "shares")
        expect_array(self.means, "means", np.float64, (len(self), None), -1e70, 1e70)
        expect_array(self.log_chances, "chances", np.float64, (None, len(self)), -1e4, 1)
        shape = self.means.shape + self.means.shape[1:] * (self.covariances.ndim != 2)
        expect_array(self.covariances, "covariances", np.float64, shape, -1e140, 1e140)
        expect((variances_of(self.covariances) > 1e-140).all(), "variances")


def variances_of(covariances: Floats) -> Floats:
    """The clusters' diagonals, as a view that can be written to if the covariances can."""
    return covariances if covariances.ndim == 2 else np.einsum("cii->ci", covariances)
