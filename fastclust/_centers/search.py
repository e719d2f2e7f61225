"""The default start of k-means and k-medians: seeds, improved by a local search on a summary."""

from __future__ import annotations

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.types import Floats
from fastclust._centers.lloyd import choose_start
from fastclust._centers.pair_table import PairTable, suits_table
from fastclust._centers.steps import (
    Centers,
    Rows,
    as_one_cluster,
    cluster_errors,
    cluster_means,
    nearest_centers,
    row_errors,
)
from fastclust._inputs.points import SparsePoints
from fastclust._native import centers as native
from fastclust._native.run import Run

_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 16_000, 300
_LEAST_CELLS, _CELLS_PER_CLUSTER = 200, 30
_FEW_VALUES = 1 << 20
_CENTERS_IN_ALL_STARTS = 9
_TEMPORARIES = 8  # for each row of a block, while the sample is drawn
_LEAST_PATIENCE, _MOST_PATIENCE = 4, 40
_CUT_COLUMNS, _MOST_CUT_VALUES, _CUT_PASSES = 256, 1 << 21, 6
_MOST_CUT_SHARE = 0.04  # of the rows' squares


def search_start(
    run: Run,
    rows: Rows,
    k: int,
    init: str,
    rng: np.random.Generator,
    *,
    manhattan: bool = False,
    reports: bool = False,
) -> Centers:
    """k centres near the best there are; fewer if there aren't that many rows to choose from."""
    rows = rows.with_weight()
    if not manhattan and init == "k-means++":  # these two have seeds of their own
        found = _search_cuts(run, rows, k, rng) or _search_table(run, rows, k, rng, reports)
        if found:
            return found
    n_cells = count_cells(k)
    # Means of cells stand for their rows only under squared errors. Among so few, it is cheaper to
    # mend a poor seed than to choose it with care.
    by_cells = not manhattan and len(rows) >= 4 * n_cells
    is_thin = rows.is_thin and rows.values.shape[1] >= k
    if isinstance(rows.values, SparsePoints):  # cells are dense
        by_cells &= n_cells * rows.values.n_columns <= max(len(rows.values.data), _FEW_VALUES)
    greedy = not (by_cells or is_thin)
    centers = choose_start(
        run, rows, k, init, rng, manhattan=manhattan, reports=reports, greedy=greedy
    )
    if len(centers) == 1:
        return centers
    # In rough nanoseconds. It grows as a plain fit's time does, so that the search is never most
    # of a wait that anyone notices. No clock is read, so the result is the same on any machine.
    allowance = 1e6 + 3e4 * k + len(rows) * (250 + 10 * k)

    def search(among: Rows, share: float, least: int, most: int) -> None:
        d = among.values.shape[1]
        breath = 3e4 + 100 * k * d + 25 * len(among) * (4 + d / 4 + k * (d + 6) / 64)
        if patience := min(max(int(share * allowance / breath), least), most):
            native.breathe(run, among, centers, int(rng.integers(2**63)), patience, reports)

    rows = _sample(run, rows, centers, max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k), rng)
    if is_thin and (found := _search_diffuse(run, rows, centers, init, rng, reports)):
        return found
    if not by_cells:
        search(rows, 1, 2 * _LEAST_PATIENCE if manhattan else _LEAST_PATIENCE, _MOST_PATIENCE)
        return centers
    means, weights = cut_into_cells(run, rows, centers, n_cells, rng)
    origin = Centers.at(means.anchors[[weights.argmax()]])  # so that a shift changes no bit
    cells, centers = means.minus(origin), Centers.at(centers.minus(origin))
    search(Rows(cells, weights), 1, _LEAST_PATIENCE, _MOST_PATIENCE)
    near = nearest_centers(run, Rows(centers.positions), Centers.at(cells), reports=False)
    offsets = means.offsets[near] + (centers.positions - cells[near])
    centers = Centers(anchors=means.anchors[near], offsets=offsets)
    search(rows, 0.15, 0, _LEAST_PATIENCE)
    return centers


def _search_cuts(run: Run, rows: Rows, k: int, rng: np.random.Generator) -> Centers | None:
    """None but for two clusters of wide rows, few enough to be cut without a sample."""
    n, d = len(rows), rows.values.shape[1]
    if k != 2 or rows.is_thin or d < _CUT_COLUMNS or n * d > _MOST_CUT_VALUES:
        return None
    whole, pair, seed = as_one_cluster(run, rows), Centers.zeros(2, d), int(rng.integers(2**63))
    gain = native.halve(run, rows, whole.mean, seed, n, _CUT_PASSES, pair)
    # A cut that gains much may run between tight groups, which no single row's move regroups.
    if gain > _MOST_CUT_SHARE * whole.error:
        native.breathe(run, rows, pair, int(rng.integers(2**63)), _LEAST_PATIENCE, False)
    return pair if gain else None


def _search_table(
    run: Run, rows: Rows, k: int, rng: np.random.Generator, reports: bool
) -> Centers | None:
    """None unless the rows are few and wide, and their table can tell the clusters apart."""
    if k == 1 or not suits_table(rows, k):
        return None
    table = PairTable.of(run, rows, as_one_cluster(run, rows))
    labels = table.search(run, rows, k, rng, reports)
    return None if labels is None else cluster_means(run, rows, labels, k)[0]


def _search_diffuse(
    run: Run, rows: Rows, start: Centers, init: str, rng: np.random.Generator, reports: bool
) -> Centers | None:
    """None if the rows aren't diffuse. Few clusters leave little to trade, and get more starts."""
    k, best, most = len(start), start, 0.0
    for number in range(max(_CENTERS_IN_ALL_STARTS // k, 1)):
        centers = choose_start(run, rows, k, init, rng, greedy=False) if number else start
        if len(centers) < k:
            break
        share = native.search_diffuse(run, rows, centers, int(rng.integers(2**63)), reports)
        if share is None:
            return None
        if share > most:
            best, most = centers, share
    return best


def count_cells(k: int) -> int:
    return _LEAST_CELLS + _CELLS_PER_CLUSTER * k


def _sample(run: Run, rows: Rows, seeds: Centers, size: int, rng: np.random.Generator) -> Rows:
    """About `size` rows, weighted so that any centres cost about what they do on all rows.

    A row's chance grows with its share of the seeds' cost and of its cluster's weight (Bachem,
    Lucic and Krause, 2017), so far rows and small clusters are all kept.
    """
    if len(rows) <= 2 * size:
        return rows
    labels = nearest_centers(run, rows, seeds, reports=False)
    errors = row_errors(run, rows, labels, seeds)
    weights = np.broadcast_to(1.0, len(rows)) if rows.weights is None else rows.weights
    totals, cost = np.zeros(len(seeds)), 0.0
    for block in row_blocks(len(rows), _TEMPORARIES):
        totals += np.bincount(labels[block], weights[block], len(seeds))
        cost += float((errors[block] * weights[block]).sum())
    kept, kept_weights = [], []
    for block in row_blocks(len(rows), _TEMPORARIES):
        own = weights[block]
        shares = own * errors[block] / (cost or 1) + own / totals[labels[block]] / len(seeds)
        chances = np.minimum(size / 2 * shares, 1)
        drawn = np.flatnonzero(rng.random(len(chances)) < chances)
        kept.append(block.start + drawn)
        kept_weights.append(own[drawn] / chances[drawn])
    return rows.some(np.concatenate(kept, dtype=np.int32), np.concatenate(kept_weights))


def cut_into_cells(
    run: Run, rows: Rows, seeds: Centers, count: int, rng: np.random.Generator
) -> tuple[Centers, Floats]:
    """The means and weights of about `count` small groups of rows."""
    labels = nearest_centers(run, rows, seeds, reports=False)
    shares = np.sqrt(cluster_errors(run, rows, labels, seeds))
    starts = np.append(0, np.cumsum(1 + (shares / (shares.sum() or 1) * count).astype(np.int64)))
    means = Centers.zeros(starts[-1], rows.values.shape[1])
    weights = native.fill_cells(run, rows, labels, starts, int(rng.integers(2**63)), means)
    return means.take(weights > 0), weights[weights > 0]
