"""Chooses the number of clusters, by splitting from one upward."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.tables import Report, Table, make_frame
from fastclust._base.types import Counts, Floats
from fastclust._mixture.em import Em, Fit
from fastclust._mixture.regroup import count_filled, grow, regroup, shrink
from fastclust._mixture.search import on_fewer_rows, search
from fastclust._native.mixture import log

MOST_CLUSTERS = 128
SCANNED_ROWS = 5_000
_COST_OF_A_PARAMETER = 3
_PATIENCE = 3  # numbers of clusters past the best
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
        lowest for one, over diagonal, tied and full covariances.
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
        why = "the lowest score" if self.best > 1 else "since the rows show no clusters"
        return [Table(f"Chose k = {self.best}, {why}", list(columns.items()))]

    def _validate(self) -> None:
        expect_array(self.candidates, "candidates", np.int64, (None,), low=1)
        expect_array(self.n_parameters, "parameters", np.int64, self.candidates.shape, low=0)
        for values in (self.log_likelihoods, self.icl):
            expect_array(values, "scores", np.float64, self.candidates.shape)
        expect(self.best in self.candidates.tolist(), "choice")


def scan_counts(pool: Em, n_starts: int, offset: float) -> tuple[MixtureScan, Fit]:
    """`offset` turns a row's log-density into that of the columns as given, on average."""
    plain = em = replace(on_fewer_rows(pool, SCANNED_ROWS), tol=_TOL)
    total, fit = em.cells.total, em.settle(np.zeros(len(em.cells), np.int32), 1)
    tried = {1: (em, fit)}

    def score(k: int) -> float:
        own, fit = tried[k]
        return -2 * total * fit.score + _COST_OF_A_PARAMETER * own.family.count_parameters(k)

    def keep(em: Em, fit: Fit, k: int) -> bool:
        em.run.progress("choosing k", len(tried), max(2 * len(tried), 10))
        is_better = k not in tried or fit.score > tried[k][1].score
        if is_better and fit.k == k == count_filled(fit.labels):
            tried[k] = em, fit
        return k in tried

    while fit.k < MOST_CLUSTERS and sum(k > min(tried, key=score) for k in tried) < _PATIENCE:
        k = min(fit.k + fit.k // 4 + 1, MOST_CLUSTERS)
        em, fit = em.with_background_if_tight(grow(em, fit, k))
        if k <= 3 and not em.has_background:  # few clusters leave few moves, so start afresh too
            em, fit = search(plain, k, max(n_starts // 3, 1), [fit.model] if fit.k == k else [])
        if not keep(em, fit := regroup(em, fit, 1), k):
            break
    refitted = set[int]()
    while True:  # come down to the best from above, and close the gaps beside it
        best = min(tried, key=score)
        above = min((k for k in tried if k > best), default=best)
        below = max((k for k in tried if k < best), default=best)
        steps = [(above, (above + best) // 2), (best, (best + below) // 2)]
        steps = [(start, k) for start, k in steps if 1 < k < start and k not in refitted]
        if not steps:
            break
        for start, k in steps:
            em, fit = tried[start]
            keep(em, regroup(em, shrink(em, fit, k), 1), k)
            refitted.add(k)

    counts = sorted(tried)
    icl = [_icl(*tried[k]) for k in counts]
    if not _has_clusters(plain, [tried[k][1] for k in counts], icl):
        best = 1
    scan = MixtureScan(
        candidates=np.array(counts, np.int64),
        log_likelihoods=np.array([total * (tried[k][1].score + offset) for k in counts]),
        n_parameters=np.array([tried[k][0].family.count_parameters(k) for k in counts], np.int64),
        icl=np.array(icl) - 2 * total * offset,
        best=best,
    )
    return scan, tried[best][1]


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
    others = [replace(em, family=replace(em.family, covariance=kind)) for kind in kinds]
    ones = [*others, *(other.with_background() for other in others[-1:])]  # for heavy tails
    of_one = min([icl[0], *(_icl(one, one.settle(fits[0].labels, 1)) for one in ones)])
    if min(icl[1:], default=of_one) < of_one:
        return True
    return any(
        _icl(other, other.settle(fit.labels, fit.k)) < of_one
        for other in others
        if other.family.covariance != em.family.covariance
        for fit in fits[1:8]
    )
