"""From ROCK's clusters to the likeliest k, and a background for the rows that none explains."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.types import Indices
from fastclust._mixture.components import Cells
from fastclust._mixture.em import Em
from fastclust._mixture.family import Family
from fastclust._mixture.regroup import count_filled, grow, regroup
from fastclust._mixture.search import search
from fastclust._rock.refinement import Refined, Refiner

_ANNEALING = np.linspace(1, 0.25, 30)
_SHORT_ROW = 8  # items; a table's longer rows gain next to nothing from annealing
_MOVES_TRIED = 2
_MOST_ROUNDS = 6
_MOST_CHANCES = 20_000  # items by clusters, up to which a table is searched as a mixture
_MOST_OUTLIERS = 0.25  # of the rows
_MOST_STRUCTURE = 0.25  # what outliers would gain as a cluster, over what they lose in the others
_VAGUE = 3.0  # nats a row over the background: a cluster with less may be made of outliers
_LEAST_LOSS = 2.0  # nats that the mean outlier would lose in a cluster


def improve(
    refiner: Refiner, labels: Indices, k: int, wanted: int, n_starts: int | None
) -> Refined:
    """The refiner's rows are in a random order. Unless `n_starts` is None, a table is searched as a
    mixture, from `labels` and from that many other starts."""
    run, rows = refiner.run, refiner.rows
    refiner = refiner.with_evidence(labels, k)
    found = grow(refiner, refiner.refine(labels, k, in_full=False), wanted)
    if not count_filled(found.labels):
        return found
    soft = None if n_starts is None or found.k < 2 else _as_mixture(refiner, found, n_starts)
    if soft is not None:
        refiner = refiner.with_evidence(soft, found.k)
        found = grow(refiner, refiner.refine(soft, found.k, in_full=False), wanted)
    else:
        if refiner.recipe.kind != "table" or len(rows.indices) <= _SHORT_ROW * len(rows):
            run.progress("annealing", 0, 1)
            # A short row props up whichever cluster it is in, so plain refinement stops early.
            shaken = refiner.drawn(found.labels, found.k, _ANNEALING)
            refiner = refiner.with_evidence(shaken, found.k)
            fits = (refiner.refine(own, found.k, in_full=False) for own in (found.labels, shaken))
            found = max(fits, key=lambda fit: (count_filled(fit.labels), fit.score))
        run.progress("regrouping", 0, 1)
        found = regroup(refiner, found, _MOVES_TRIED, _MOST_ROUNDS)
    return _with_background(refiner, found) or found


def _as_mixture(refiner: Refiner, found: Refined, n_starts: int) -> Indices | None:
    """Rows that belong to clusters in part leave far fewer poor optima than whole ones."""
    recipe, rows, run = refiner.recipe, refiner.rows, refiner.run
    is_plain = recipe.kind == "table" and rows.weights is None
    if (
        not is_plain
        or rows.n_items * found.k > _MOST_CHANCES
        or (np.diff(recipe.column_of) < 0).any()
    ):
        return None
    is_used = recipe.weights > 0
    column_of = np.unique(recipe.column_of[is_used], return_inverse=True)[1].astype(np.int32)
    cells = Cells(np.empty((len(rows), 0)), rows.with_items(is_used))
    pool = Em(run, Family("full", True, np.zeros(0), column_of), cells, refiner.rng)
    model = pool.start(found.labels, found.k)[0]
    fit = search(pool, found.k, n_starts, [model])[1]
    return fit.model.score(run, cells).labels


def _with_background(plain: Refiner, found: Refined) -> Refined | None:
    """Outliers may lie spread over the clusters, or have taken one for themselves."""
    plain.run.progress("finding outliers", 0, 1)
    refiner, k = replace(plain, recipe=plain.recipe.with_background()), found.k
    shares = np.bincount(found.labels + 1, minlength=k + 1)[1:] / len(found.labels)
    by_row = refiner.worth(found.labels, k) / np.maximum(shares, 1e-9)
    starts = [found.labels]
    if shares[vaguest := by_row.argmin()] <= _MOST_OUTLIERS and by_row[vaguest] < _VAGUE:
        starts.append(np.where(found.labels == vaguest, np.int32(-1), found.labels))
    fits = [grow(refiner, refiner.refine(labels, k, in_full=False), k) for labels in starts]
    fits = [fit for fit in fits if _are_outliers(plain, refiner, fit, found)]
    best = max(fits, key=lambda fit: fit.score, default=None)
    # Where clusters foretell their rows so poorly, the likeliest moves only starve them.
    if best is None or best.score <= 0:
        return best
    moved = regroup(refiner, best, _MOVES_TRIED, _MOST_ROUNDS)
    return moved if moved is best or _are_outliers(plain, refiner, moved, found) else best


def _are_outliers(plain: Refiner, refiner: Refiner, fit: Refined, without: Refined) -> bool:
    """Whether the background's rows are far from the clusters, and have little in common."""
    outside, k = fit.labels < 0, fit.k
    has_fewer = count_filled(fit.labels) < count_filled(without.labels)
    if has_fewer or fit.score <= without.score or not 0 < outside.mean() <= _MOST_OUTLIERS:
        return False
    forced = plain.estimate(fit.labels, k).likeliest(plain.rows)
    own = refiner.estimate(fit.labels, k).fits().sum()
    loss = own - plain.estimate(np.where(outside, forced, fit.labels), k).fits().sum()
    gain = plain.estimate(np.where(outside, np.int32(k), fit.labels), k + 1).fits().sum() - own
    is_far = loss > _LEAST_LOSS * np.count_nonzero(outside)
    return bool(is_far and gain < _MOST_STRUCTURE * loss)
