"""The M step: the likeliest components for given sums, under a prior or none."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._mixture.components import Components, Sums, variances_of
from fastclust._mixture.evidence import choose_strengths, item_frequencies
from fastclust._native.mixture import exp, log
from fastclust._native.run import Run

Covariance: TypeAlias = Literal["full", "tied", "diagonal", "spherical"]
COVARIANCES = get_args(Covariance)

_PRIOR_ROWS = 20.0
_BLUR = 0.01  # of a column's variance
_MOST_BLUR = 0.05  # of the variance within clusters, so that many tight ones stay apart
_SHARPEST = 16  # how many times less than the usual a column's own blur may be
_MOST_POOLED = 3  # times the median cluster's variance, so that a diffuse one doesn't set the prior
_BACKGROUND_VARIANCE = 2.0  # at least
MOST_BACKGROUND = 0.1  # of the clustered rows
_LEAST_VARIANCE = 1e-12  # of a scaled number, so that copies of one value have a finite density
_NEGLIGIBLE_COUNT = 1e-6
_TINY = 1e-300


class Prior(NamedTuple):
    """What the clusters are drawn toward. While it stays the same, no step of EM loses."""

    rows: float  # each covariance starts with this many rows of the typical one
    covariance: Floats
    blur: Floats  # by number: the variance of the noise that each cell is taken to have
    pseudo_counts: Floats  # by item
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
        d, n_chances = len(self.rounding), len(self.column_of) - len(np.unique(self.column_of))
        full = d * (d + 1) // 2
        spreads = {"full": k * full, "tied": full, "diagonal": k * d, "spherical": k * min(d, 1)}
        return k - 1 + 2 * self.has_background + k * (d + n_chances) + spreads[self.covariance]

    @cached_property
    def flat(self) -> Prior:
        zeros = np.zeros(len(self.rounding))
        return Prior(0, np.zeros(()), zeros, np.zeros(len(self.column_of)), 0)

    def choose_prior(self, run: Run, sums: Sums) -> Prior:
        if not self.has_prior:
            return self.flat
        own = slice(len(sums.sizes) - self.has_background)
        covariance, blur = np.zeros(()), self.rounding
        if len(self.rounding):
            pooled = _typical_covariance(_scatters(sums)[1][own], sums.sizes[own])
            variances = variances_of(pooled).copy()
            usual = min(_BLUR, _MOST_BLUR * variances.mean())
            own_blurs = (_MOST_BLUR * variances[0]).clip(usual / _SHARPEST, usual)
            blur = np.maximum(blur, own_blurs + _LEAST_VARIANCE)
            pooled /= 2  # correlations are halved
            variances_of(pooled)[:] = variances + blur
            covariance = pooled[0]
        pseudo_counts = item_frequencies(sums.counts.sum(axis=1), self.column_of)
        if len(self.column_of):
            counts = sums.counts[:, own]
            items, clusters = np.nonzero(counts > _NEGLIGIBLE_COUNT)
            entries = counts[items, clusters], pseudo_counts[items], self.column_of[items]
            strengths = choose_strengths(run, *entries, self._by_column(counts))
            pseudo_counts = strengths[self.column_of] * pseudo_counts + _NEGLIGIBLE_COUNT
        return Prior(_PRIOR_ROWS, covariance, blur, pseudo_counts, 1)

    def maximize(self, run: Run, old: Components, sums: Sums, prior: Prior) -> Components:
        """`old` is the model that the sums were taken under."""
        shifts, covariances = _scatters(sums)
        variances, rows = variances_of(covariances), np.maximum(sums.sizes + prior.rows, _TINY)
        variances += prior.blur * (sums.sizes[:, None] - sums.gaps)
        covariances += prior.rows * prior.covariance
        if self.covariance == "tied":
            own = slice(len(rows) - self.has_background)
            covariances[:], rows[:] = covariances[own].sum(axis=0), rows[own].sum()
        elif self.covariance == "spherical" and covariances.size:
            covariances[:] = covariances.mean(axis=1, keepdims=True)
        covariances /= rows[:, None] if self.is_diagonal else rows[:, None, None]
        np.maximum(variances, _LEAST_VARIANCE, out=variances)
        means, sizes = old.means + shifts, sums.sizes + prior.pseudo_size
        counts = sums.counts + prior.pseudo_counts[:, None]
        if self.has_background:  # wide and round, with the frequencies of all rows
            squares = variances_of(sums.scatters)[-1].sum() / max(len(self.rounding), 1)
            means[-1], covariances[-1], counts[:, -1] = 0, 0, prior.pseudo_counts
            variances[-1] = max(squares / sizes[-1], _BACKGROUND_VARIANCE)
            sizes[-1] = min(sizes[-1], MOST_BACKGROUND * sizes[:-1].sum())
        return self._normalised(run, sizes, means, covariances, counts)

    def carry_on(self, run: Run, old: Components, new: Components, share: float) -> Components:
        """Past `new`, by this share of the way from `old`. Its correlations stay."""
        spreads = log(run, variances_of(new.covariances) / variances_of(old.covariances))
        factors = exp(run, share / 2 * spreads.clip(-1, 1))
        squares = factors**2 if self.is_diagonal else factors[:, :, None] * factors[:, None]
        then, now = (np.vstack([own.log_shares, own.log_chances]) for own in (old, new))
        odds = exp(run, now + share * (now - then).clip(-1, 1))
        means = new.means + share * (new.means - old.means)
        return self._normalised(run, odds[0], means, new.covariances * squares, odds[1:])

    def _normalised(
        self, run: Run, sizes: Floats, means: Floats, covariances: Floats, counts: Floats
    ) -> Components:
        chances = counts / np.maximum(self._by_column(counts), _TINY)[self.column_of]
        logs = log(run, np.concatenate([sizes[None] / sizes.sum(), chances]))
        return Components(
            log_shares=logs[0], means=means, covariances=covariances, log_chances=logs[1:]
        )

    @cached_property
    def _column_starts(self) -> Indices:
        return np.flatnonzero(np.diff(self.column_of, prepend=-1)).astype(np.int32)

    def _by_column(self, counts: Floats) -> Floats:
        return np.add.reduceat(counts, self._column_starts) if len(counts) else counts


def _scatters(sums: Sums) -> tuple[Floats, Floats]:
    """How far each mean moves, and the scatter around the new one."""
    shifts = sums.deviations / np.maximum(sums.sizes, _TINY)[:, None]
    if sums.scatters.ndim == 2:
        return shifts, sums.scatters - shifts * sums.deviations
    products = shifts[:, :, None] * shifts[:, None, :]
    return shifts, sums.scatters - sums.sizes[:, None, None] * products


def _typical_covariance(scatters: Floats, sizes: Floats) -> Floats:
    """The pooled one, as a stack of one."""
    pooled: Floats = scatters.sum(axis=0)[None] / max(sizes.sum(), _TINY)
    variances = variances_of(scatters) / np.maximum(sizes, _TINY)[:, None]
    order, columns = np.argsort(variances, axis=0, kind="stable"), np.arange(variances.shape[1])
    middle = (2 * sizes[order].cumsum(axis=0) >= sizes.sum()).argmax(axis=0)
    most = _MOST_POOLED * np.maximum(variances[order[middle, columns], columns], 0)
    kept = np.minimum(most, abs(variances_of(pooled)[0]))
    kept /= np.maximum(abs(variances_of(pooled)[0]), _TINY)
    pooled *= kept if pooled.ndim == 2 else np.sqrt(kept[:, None] * kept)
    return pooled
