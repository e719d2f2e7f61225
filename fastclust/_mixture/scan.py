"""Chooses the number of clusters, by splitting from one upward."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.tables import Report, Table, make_frame
from fastclust._base.types import Counts, Floats
from fastclust._mixture.components import Cells, variances_of
from fastclust._mixture.copies import as_observed
from fastclust._mixture.em import Em, Fit
from fastclust._mixture.idle import without_idle_columns
from fastclust._mixture.regroup import count_filled, grow, regroup, shrink
from fastclust._mixture.search import on_fewer_rows, search
from fastclust._mixture.starts import Starts
from fastclust._native.mixture import log

MOST_CLUSTERS = 128
SCANNED_ROWS = 5_000
_COST_OF_A_PARAMETER = 3
_PATIENCE = 3  # numbers of clusters past the best
_ROWS_PER_PAIR = 4  # of numbers, in the mean cluster: with fewer, diagonal covariances are tried
_ROWS_PER_CLUSTER = 3  # with fewer no spread is left, and a cluster for each row is the likeliest
_FAR_TIGHTER = 9  # in variance
_TOL = 5e-4


@record
class MixtureScan(Report):
    """Each number of clusters that was tried, rising, and what it gave on up to 7,500 rows.

    Attributes
    ----------
    candidates : ndarray of int64
    log_likelihoods, n_parameters : ndarray
    scores : ndarray
        -2 log-likelihood + 3 parameters. The lowest wins, unless the rows have no clusters.
    icl : ndarray
        BIC plus twice the entropy of the rows' probabilities. The rows have no clusters if it is
        lowest for one, over diagonal, tied and full covariances. Where rows are too few for full
        covariances to show every cluster, the curve is that of diagonal ones, and ICL chooses.
    best : int
        The chosen number.
    """

    candidates: Counts
    log_likelihoods: Floats
    n_parameters: Counts
    icl: Floats
    best: int

    @property
    def scores(self) -> Floats:
        return -2 * self.log_likelihoods + _COST_OF_A_PARAMETER * self.n_parameters

    @property
    def is_by_icl(self) -> bool:
        """Whether ICL overruled the lowest score."""
        return bool(self.best != self.candidates[self.scores.argmin()])

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row for each number of clusters."""
        return make_frame(dict(self._tables()[0].columns), library)

    def _tables(self) -> list[Table]:
        columns = {
            "k": self.candidates,
            "log_likelihood": self.log_likelihoods,
            "parameters": self.n_parameters,
            "score": self.scores,
            "icl": self.icl,
        }
        judge = "ICL" if self.is_by_icl else "score"
        why = f"the lowest {judge}" if self.best > 1 else "since the rows show no clusters"
        return [Table(f"Chose k = {self.best}, {why}", list(columns.items()))]

    def _validate(self) -> None:
        expect_array(self.candidates, "candidates", np.int64, (None,), low=1)
        expect_array(self.n_parameters, "parameters", np.int64, self.candidates.shape, low=0)
        for values in (self.log_likelihoods, self.icl):
            expect_array(values, "scores", np.float64, self.candidates.shape)
        expect(self.best in self.candidates.tolist(), "choice")


class _Point(NamedTuple):
    em: Em
    fit: Fit
    score: float  # the lower the better


class _Curve:
    """The best fit for each number of clusters that was tried."""

    def __init__(
        self, plain: Em, score: Callable[[Em, Fit], float], n_starts: int, most: int
    ) -> None:
        self.plain, self.score, self.points = plain, score, dict[int, _Point]()
        self._keep(plain, plain.settle(np.zeros(len(plain.cells), np.int32), 1), 1)
        enough = -(-round(plain.cells.total) // _ROWS_PER_CLUSTER)
        self._ascend(n_starts, min(most, len(plain.cells), enough))

    @property
    def best(self) -> _Point:
        return min(self.points.values(), key=lambda point: point.score)

    def _keep(self, em: Em, fit: Fit, k: int) -> None:
        points = self.points
        em.run.progress("choosing k", len(points), max(2 * len(points), 10))
        if fit.k == k == count_filled(fit.labels):
            point = _Point(em, fit, self.score(em, fit))
            if k not in points or point.score < points[k].score:
                points[k] = point

    def _ascend(self, n_starts: int, most: int) -> None:
        """Split until several numbers of clusters in a row are no better."""
        k, n_worse = 1, 0
        while k < most and n_worse < _PATIENCE:
            k = min(k + k // 4 + 1, most)
            em, fit, _ = self.points[max(self.points)]
            em, fit = em.with_background_if_needed(grow(em, fit, k))
            self._keep(em, fit, k)
            # Few clusters leave few moves, so start afresh.
            if k <= 3 and (not em.has_background or self.best.fit.k == 1):
                known = [fit.model] if fit.k == k else []
                self._keep(*search(self.plain, k, max(n_starts // 3, 1), known), k)
            elif self.best.fit.k != k:  # splitting may have stalled, where k-means does not
                starts = Starts(em.run, _in_units_of(fit, em.cells), k, em.rng)
                self._keep(em, em.settle(*starts.take(1)[0], fit), k)
            n_worse = 0 if self.best.fit.k == k else n_worse + 1

    def descend(self) -> None:
        """Come down to the best from above, and close the gaps beside it."""
        refitted = set[int]()
        while True:
            best = self.best.fit.k
            above = min((k for k in self.points if k > best), default=best)
            below = max((k for k in self.points if k < best), default=best)
            steps = [(above, (above + best) // 2), (best, (best + below) // 2)]
            steps = [(start, k) for start, k in steps if 1 < k < start and k not in refitted]
            if not steps:
                return
            for start, k in steps:
                em, fit, _ = self.points[start]
                self._keep(em, regroup(em, shrink(em, fit, k), 1), k)
                refitted.add(k)


def scan_counts(pool: Em, n_starts: int, most: int, offset: float) -> tuple[MixtureScan, Fit]:
    """`offset` turns a row's log-density into that of the columns as given, on average."""
    em = on_fewer_rows(pool, SCANNED_ROWS)
    em = replace(em, cells=as_observed(em.cells, em.family.column_of), tol=_TOL)
    whole, em = em, without_idle_columns(em)
    if em is not whole:  # those columns are alike in every cluster
        with_them, without = (
            own.settle(np.zeros(len(em.cells), np.int32), 1) for own in (whole, em)
        )
        offset += with_them.score - without.score
    curve, total, d = _Curve(em, _score, n_starts, most), em.cells.total, len(em.family.rounding)
    # Among many numbers, a full covariance costs more than even a clear cluster of few rows gains.
    # Diagonal ones tile a tilted cluster with pieces that overlap, so ICL is their judge.
    if (
        em.family.covariance == "full"
        and total / curve.best.fit.k < _ROWS_PER_PAIR * d * (d - 1) / 2
    ):
        simple = _Curve(_with_covariance(em, "diagonal"), _icl, n_starts, most)
        simple.descend()
        if simple.best.fit.k > curve.best.fit.k and simple.best.score < _icl(*curve.best[:2]):
            curve = simple
    if curve.score is _score:
        curve.descend()
    counts = sorted(curve.points)
    tried = [curve.points[k][:2] for k in counts]
    icl = [_icl(em, fit) for em, fit in tried]
    has_clusters = _has_clusters(curve.plain, [fit for _, fit in tried], icl)
    scan = MixtureScan(
        candidates=np.array(counts, np.int64),
        log_likelihoods=np.array([total * (fit.score + offset) for _, fit in tried]),
        n_parameters=np.array([em.family.count_parameters(fit.k) for em, fit in tried], np.int64),
        icl=np.array(icl) - 2 * total * offset,
        best=curve.best.fit.k if has_clusters else 1,
    )
    fit = curve.points[scan.best].fit
    if em is not whole:
        fit = (whole.with_background() if fit.labels.min() < 0 else whole).settle(fit.labels, fit.k)
    return scan, fit


def _in_units_of(fit: Fit, cells: Cells) -> Cells:
    """Where clusters are far tighter in some columns, k-means would split the noise of the rest."""
    variances = variances_of(fit.prior.covariance[None])[0]
    if not len(variances) or variances.max() <= _FAR_TIGHTER * variances.min():
        return cells
    return replace(cells, numbers=cells.numbers * np.sqrt(variances.max() / variances))


def _score(em: Em, fit: Fit) -> float:
    return _COST_OF_A_PARAMETER * em.family.count_parameters(fit.k) - 2 * em.cells.total * fit.score


def _with_covariance(em: Em, kind: str) -> Em:
    return replace(em, family=replace(em.family, covariance=kind))


def _icl(em: Em, fit: Fit) -> float:
    clusters = fit.model.take(np.arange(fit.k))
    chances = clusters.score(em.run, em.cells, probabilities=True).probabilities
    entropies = -(chances * log(em.run, chances)).sum(axis=1)
    entropy = (entropies if em.cells.weights is None else entropies * em.cells.weights).sum()
    cost = em.family.count_parameters(fit.k) * log(em.run, em.cells.total)
    return float(2 * (entropy - em.cells.total * fit.score) + cost)


def _has_clusters(em: Em, fits: list[Fit], icl: list[float]) -> bool:
    """`fits` are for rising numbers of clusters, with their ICL under the covariance asked for."""
    kinds = ("diagonal", "tied", "full") if len(em.family.rounding) else ()
    others = [_with_covariance(em, kind) for kind in kinds]
    ones = [*others, *(other.with_background() for other in others[::2])]  # for heavy tails
    of_one = min([icl[0], *(_icl(one, one.settle(fits[0].labels, 1)) for one in ones)])
    if min(icl[1:], default=of_one) < of_one:
        return True
    return any(
        _icl(other, other.settle(fit.labels, fit.k)) < of_one
        for other in others
        if other.family.covariance != em.family.covariance
        for fit in fits[1:8]
    )
