"""Looks for the likeliest mixture of k clusters: many starts on few rows, then moves on more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastclust._mixture.components import Components
from fastclust._mixture.em import Em, Fit
from fastclust._mixture.regroup import count_filled, grow, regroup
from fastclust._mixture.starts import Starts

STARTS = 10
_FIRST_STEPS = 20
_MOST_ABREAST = 20_000  # rows by clusters: passes over so few can't keep several threads busy
_FINALISTS = 3
_QUORUM = 0.4  # of the starts: once so many have found the best optimum, the rest are left out
_LEEWAY = 0.05  # nats a row: a start that will stay further behind the best gives up
_LEEWAY_CLUSTERS = 8  # among more, each has less of the score, and the leeway shrinks
_NEAR_MISS = 4  # standard errors
_LEAST_SPREAD = 0.4  # nats: fits whose rows' log-densities differ by less are one optimum
_MOVES_TRIED, _MOVES_TRIED_ON_POOL = 8, 2


def search_size(k: int) -> int:
    return max(4_000, 100 * k)


def pool_size(k: int) -> int:
    return 10 * search_size(k)


def on_fewer_rows(em: Em, size: int) -> Em:
    """The rows of a pool are in a random order."""
    if len(em.cells) <= 1.5 * size:
        return em
    return replace(em, cells=em.cells.take(np.arange(size)).grouped_by_gaps())


def search(pool: Em, k: int, n_starts: int, known: Sequence[Components] = ()) -> tuple[Em, Fit]:
    """The best fit to the pool, and how it was fitted. `known` are further starts."""
    em = on_fewer_rows(pool, search_size(k))
    seen, lead = _try_starts(em, k, n_starts if k > 1 else 1)
    fits = list[Fit]()
    for fit in _best_few(em, seen):
        fits.append(em.resume(fit.model, fit.prior, lead))
        lead = max(lead, fits[-1].score)
    fits += [em.settle(own.take(np.arange(k)).score(em.run, em.cells)[0], k) for own in known]
    em.run.progress("regrouping", 0, 2)
    plain, fits = em, _best_few(em, [_grown(em, fit, k) for fit in fits])
    em, best = em.with_background_if_needed(*fits)
    seen = seen + fits if em is plain else [em.settle(fit.labels, fit.k, best) for fit in fits[1:]]
    together = em.settle_moves if _is_small(em, k) else None
    best = regroup(em, _grown(em, best, k), _MOVES_TRIED, seen=seen, settle_together=together)
    best = _best_few(em, [best, *seen])[0]
    if len(em.cells) == len(pool.cells):
        return em, best

    em.run.progress("regrouping", 1, 2)
    rivals = _near_misses(em, best, seen)
    em = replace(em, cells=pool.cells.grouped_by_gaps())
    best = em.resume(best.model, best.prior)
    for fit in rivals:
        best = _best_few(em, [best, em.resume(fit.model, fit.prior, best.score)])[0]
    return em, regroup(em, _grown(em, best, k), _MOVES_TRIED_ON_POOL)


def _is_small(em: Em, k: int) -> bool:
    return len(em.cells) * k <= _MOST_ABREAST


def _try_starts(em: Em, k: int, n_starts: int) -> tuple[list[Fit], float]:
    """Their fits after a few steps, and the score that one must reach to stay in the running."""
    starts, seen, lead = Starts(em.run, em.cells, k, em.rng), list[Fit](), -np.inf
    while len(seen) < n_starts:
        em.run.progress("starts", len(seen), n_starts)
        count = min(max(len(seen), 2) if _is_small(em, k) else 1, n_starts - len(seen))
        seen += em.settle_each(starts.take(count), lead, _FIRST_STEPS)
        highest = max(fit.score for fit in seen)
        lead = highest - _LEEWAY * min(_LEEWAY_CLUSTERS / k, 1)
        n_agreeing = sum(fit.score >= highest - em.least_gain for fit in seen)
        if n_agreeing >= max(_QUORUM * n_starts, 4):
            break
    return seen, lead


def _near_misses(em: Em, best: Fit, seen: list[Fit]) -> list[Fit]:
    """Other optima that more rows might prefer, the best first.

    A sample ranks two fits no more surely than their log-densities agree from row to row.
    """
    taken, misses = [best.model.score(em.run, em.cells).log_densities], list[Fit]()
    for fit in sorted(seen, key=lambda fit: -fit.score):
        if fit.k < best.k or fit.score < best.score - 2 * _LEEWAY or len(misses) == _FINALISTS:
            continue
        own = fit.model.score(em.run, em.cells).log_densities
        spreads = [(own - other).std() for other in taken]
        doubt = _NEAR_MISS * spreads[0] / np.sqrt(len(own))
        if min(spreads) > _LEAST_SPREAD and fit.score > best.score - doubt:
            taken.append(own)
            misses.append(fit)
    return misses


def _grown(em: Em, fit: Fit, k: int) -> Fit:
    """Growing drops the clusters without rows. If it can't replace them, they are filled later."""
    return max(grow(em, fit, k), fit, key=lambda found: found.k)


def _best_few(em: Em, fits: list[Fit]) -> list[Fit]:
    """Without those that score as another does, which are taken for the same optimum."""
    if len(fits) == 1:
        return fits
    few: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: (-fit.k, -count_filled(fit.labels), -fit.score)):
        if all(abs(fit.score - other.score) > em.least_gain for other in few):
            few.append(fit)
    return few[:_FINALISTS]
