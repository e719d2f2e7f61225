"""EM on rows in memory, as a `Learner` for splitting and merging."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._mixture.columns import Tally
from fastclust._mixture.components import Cells, Components, Sums, variances_of
from fastclust._mixture.family import Family, Prior
from fastclust._mixture.regroup import seed_halves
from fastclust._native import mixture as core
from fastclust._native.mixture import MOST_BACKGROUND, exp, log
from fastclust._native.run import Run

_NEWBORN_STEPS = 3
_NEWBORNS = 23  # rows of the background, each tried as a cluster
_DIFFUSE = 0.5  # a small cluster with more than this of the table's variance may be mere scatter
_TIGHT = -1.2  # the mean log of the variances within clusters, where the table has 1
_FAR = 4.0  # standard deviations of the table, in a row's mean column


class Climb(NamedTuple):
    model: Components
    prior: Prior
    score: float  # the mean log-likelihood of a row, under the prior's blur
    n_steps: int
    has_settled: bool


def climb(
    run: Run,
    family: Family,
    rows: Cells | Callable[[Components, Floats], Sums],
    model: Components,
    prior: Prior,
    tol: float,
    max_steps: int,
) -> Climb:
    """Take steps of EM until one gains under `tol` nats a row. The last pass is of the result.

    `rows` are cells, or a function that makes a pass.
    """
    if isinstance(rows, Cells):
        fit = core.Fitting(family, len(model), None, model.arrays, prior)
        core.climb_fits(run, rows, [fit], tol, max_steps, -np.inf)
        return Climb(Components.of(fit.model), Prior(*fit.prior), *fit.outcome)

    def sum_up(arrays: list[Floats], blur: Floats) -> Sums:
        return rows(Components.of(arrays), blur)

    found = core.climb_by_passes(run, family, sum_up, model.arrays, prior, tol, max_steps)
    return Climb(Components.of(found[0]), Prior(*found[1]), *found[2:])


class Fit(NamedTuple):
    model: Components
    prior: Prior
    score: float
    labels: Indices  # -1 in the background
    k: int


@dataclass(frozen=True, eq=False)
class Em:
    run: Run
    family: Family
    cells: Cells
    rng: np.random.Generator
    tol: float = 1e-4
    max_steps: int = 100

    @property
    def least_gain(self) -> float:
        return 10 * self.tol

    @property
    def has_background(self) -> bool:
        return self.family.has_background

    def start(
        self, labels: Indices, k: int, prior: Prior | None = None
    ) -> tuple[Components, Prior]:
        """The components of a partition."""
        fit = core.Fitting(self.family, k + self.has_background, labels, None, prior)
        core.start_fit(self.run, self.cells, fit, prior is not None)
        return Components.of(fit.model), Prior(*fit.prior)

    def resume(self, model: Components, prior: Prior, rival: float = -np.inf) -> Fit:
        fit = core.Fitting(self.family, len(model), None, model.arrays, prior)
        return self._climb([fit], rival, self.max_steps)[0]

    def settle(self, labels: Indices, k: int, rival: Fit | None = None) -> Fit:
        return self.settle_each([(labels, k)], rival.score if rival else -np.inf, self.max_steps)[0]

    def settle_moves(self, starts: list[Indices], rival: Fit) -> list[Fit]:
        return self.settle_each([(own, rival.k) for own in starts], rival.score, self.max_steps)

    def settle_each(
        self, partitions: Iterable[tuple[Indices, int]], rival: float, max_steps: int
    ) -> list[Fit]:
        """Side by side, each on one thread, unless there is only one or memory is short."""
        extra = self.has_background
        fits = [core.Fitting(self.family, k + extra, own, None, None) for own, k in partitions]
        return self._climb(fits, rival, max_steps)

    def _climb(self, fits: list[core.Fitting], rival: float, max_steps: int) -> list[Fit]:
        core.climb_fits(self.run, self.cells, fits, self.tol, max_steps, rival)
        return [
            Fit(
                Components.of(fit.model),
                Prior(*fit.prior),
                fit.outcome[0],
                fit.labels,
                len(fit.model[0]) - self.has_background,
            )
            for fit in fits
        ]

    def with_background(self) -> Em:
        return replace(self, family=replace(self.family, has_background=True))

    def needs_background(self, model: Components, prior: Prior, labels: Indices) -> bool:
        """Rows can be said to lie scattered between tight clusters, or very far from their own."""
        if self.has_background or not self.family.has_prior or not len(self.family.rounding):
            return False
        offsets = np.square(self.cells.numbers - model.means.take(labels, axis=0))
        n_seen = np.maximum((offsets == offsets).sum(axis=1), 1)
        squares = Tally.of(np.fmax(offsets, 0).sum(axis=1) / n_seen, self.cells.weights)
        typical = log(self.run, variances_of(prior.covariance[None])).mean()
        # Scattered rows swell every variance that they are in, so the median row has a say too.
        is_tight = min(typical, log(self.run, squares.median) + 1) <= _TIGHT
        return bool(is_tight or squares.values[-1] > _FAR**2)

    def with_background_if_needed(self, fit: Fit, *rivals: Fit) -> tuple[Em, Fit]:
        """It takes over the rows of small, diffuse clusters, unless all are such.

        A fit that spends a cluster on scatter has joined two others, so only a rival looks tight.
        """
        fits = fit, *rivals
        if not any(self.needs_background(own.model, own.prior, own.labels) for own in fits):
            return self, fit
        em = self.with_background()
        is_diffuse = variances_of(fit.model.covariances).mean(axis=1) > _DIFFUSE
        is_diffuse &= exp(self.run, fit.model.log_shares) < MOST_BACKGROUND
        labels = np.where(is_diffuse[fit.labels], np.int32(-1), fit.labels)
        return (em, em.settle(labels, fit.k)) if labels.max() >= 0 else (self, fit)

    def worth(self, labels: Indices, k: int, like: Fit) -> Floats:
        model, prior = self.start(labels, k, like.prior)
        densities = model.score(self.run, self.cells, prior.blur, labels).log_densities
        if self.has_background:
            densities -= model.take([k]).score(self.run, self.cells, prior.blur).log_densities
        return self._by_cluster(densities, labels, k)

    def runners_up(self, fit: Fit) -> Indices:
        chances = (
            fit.model.take(np.arange(fit.k))
            .score(self.run, self.cells, probabilities=True)
            .probabilities
        )
        chances[np.arange(len(chances)), fit.labels] = 0
        second = np.where(chances.any(axis=1), chances.argmax(axis=1), -1).astype(np.int32)
        sizes, n_torn = (
            np.bincount(own + 1, minlength=fit.k + 1)[1:]
            for own in (fit.labels, fit.labels[second >= 0])
        )
        for cluster in np.flatnonzero((sizes > 0) & (n_torn == 0)):  # one far from all others
            rows = np.flatnonzero(fit.labels == cluster)[:16]
            others = np.delete(np.arange(fit.k), cluster)
            second[rows] = others[fit.model.take(others).score(self.run, self.cells.take(rows))[0]]
        return second

    def halve(self, labels: Indices, k: int) -> tuple[Indices, Floats]:
        """Each half starts near a row of its own. The first steps are like those of k-means."""
        if not k:  # the background has every row
            return labels, np.array([-np.inf])
        run, cells, (whole, prior) = self.run, self.cells, self.start(labels, k)
        family = replace(self.family, has_background=False)
        before = whole.score(run, cells, prior.blur, labels).log_densities
        sides, weights = seed_halves(self.rng, labels, k, self._weights, before)
        fit = core.Fitting(family, 2 * k, sides, whole.take(np.arange(2 * k) >> 1).arrays, prior)
        after, halves = core.halve(run, cells, labels, weights, fit), fit.labels
        halves[labels < 0] = -1
        gains = np.append(self._by_cluster(after - before, labels, k), -np.inf)
        if self.has_background and len(outside := np.flatnonzero(labels < 0)) > 1:
            members, gains[k] = self._densest(outside, prior)
            halves[members] = 2 * k
        return halves, gains

    def _densest(self, outside: Counts, prior: Prior) -> tuple[Counts, float]:
        """Of the background's rows, those that would make the best cluster; and what they gain."""
        run, em = self.run, replace(self, cells=self.cells.take(outside))
        seeds = self.rng.permutation(len(outside))[: min(_NEWBORNS, len(outside) // 2)]
        labels = np.full(len(outside), -1, np.int32)
        labels[seeds] = np.arange(len(seeds))
        model = em.start(labels, len(seeds), prior)[0]
        background = model.take([-1]).score(run, em.cells, prior.blur).log_densities
        background -= model.log_shares[-1]
        for _ in range(_NEWBORN_STEPS):
            model = self.family.maximize(run, model, model.sum_up(run, em.cells, prior.blur), prior)
        labels, densities, _ = model.score(run, em.cells, prior.blur)
        gains = np.bincount(labels, (densities - background) * em._weights, len(model))[:-1]
        return outside[labels == gains.argmax()], float(gains.max() / self.cells.total)

    @cached_property
    def _weights(self) -> Floats:
        return np.ones(len(self.cells)) if self.cells.weights is None else self.cells.weights

    def _by_cluster(self, values: Floats, labels: Indices, k: int) -> Floats:
        totals = np.bincount(labels + 1, values * self._weights, k + 1)[1:]
        return totals / self.cells.total
