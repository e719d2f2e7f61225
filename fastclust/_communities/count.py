"""The choice of the number of clusters."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fastclust._base.types import Counts, Floats
from fastclust._communities.partition import cut_into_pieces
from fastclust._communities.ties import Ties
from fastclust._communities.tree import Gathered, PlaceTree, clusters_of_leaves
from fastclust._native import communities as native
from fastclust._native.run import Run

_RUNG = 1.2
_NEARLY = 0.4  # of the best silhouette's way to 1
_PROMINENT = 0.17  # of the way from the finest cut's silhouette to 1
_PIECES, _LEAST_PIECE = 20, 12
_SEALED, _APART = 0.24, 0.15  # how much less than the mean a piece leaks


class Count(NamedTuple):
    k: int
    silhouette: float  # of the best cut that chance doesn't explain, or 0
    peak: float = 0.0  # of the best cut of all


def choose_count(run: Run, ties: Ties, tree: PlaceTree, gathered: Gathered) -> Count:
    """By the silhouette of cuts. Where none beats chance, by what stands apart from the rest."""
    n_nodes = len(ties)
    least_size = min(max(2 * len(ties.others) // (5 * n_nodes), 3), 8)  # less, if ties are few
    finest = min(max(n_nodes // least_size, min(n_nodes // 4, 8), 2), tree.n_leaves // 2 + 1)
    if n_nodes < 4 or finest < 2:
        return Count(1, 0.0)

    def score(k: int) -> float:
        clusters = clusters_of_leaves(run, tree.gathered_merges, k)
        return native.cut_silhouette(run, *gathered, clusters, k)

    ladder = [finest]
    while ladder[-1] > 2:
        ladder.append(min(round(ladder[-1] / _RUNG), ladder[-1] - 1))
    scores = np.array([score(k) for k in ladder])
    is_real = scores > _by_chance(ties, np.array(ladder, float), scores[:4].max())
    if not is_real.any():
        return Count(_count_apart(run, ties, tree), 0.0, scores.max())
    middle = _middle(np.array(ladder)[is_real], scores[is_real])
    low, high = max(math.ceil(middle / _RUNG), 2), min(int(middle * _RUNG), finest)
    close = np.arange(low, high + 1, 1 + (high - low) // 16)
    k = _middle(close, np.array([score(k) for k in close.tolist()]))
    return Count(k, scores[is_real].max(), scores.max())


def _middle(counts: Counts, scores: Floats) -> int:
    """Of the cuts that are nearly the best. It moves less with the seed than the best does."""
    room = _NEARLY * max(1 - scores.max(), 1e-3)
    votes = np.maximum(scores - scores.max() + room, 0).cumsum()
    return int(counts[np.searchsorted(votes, votes[-1] / 2)])


def _by_chance(ties: Ties, counts: Floats, finest_score: float) -> Floats:
    """A bound on the silhouettes of data without clusters, fitted to simulations of such data.

    They rise towards the finest cut, and are higher in few dimensions, where more neighbours are
    mutual. A few long axes lift the coarsest cuts, and few rows lift all.
    """
    luck = 2 / math.sqrt(len(ties))
    level = finest_score + _PROMINENT * (1 - finest_score)
    fine = min(level, max(1.1 * ties.mutual * ties.mutual + 0.04, 0.58) + luck)
    coarse = np.maximum(0.62 * np.sqrt(np.sqrt(3 / counts)), 0.4)
    bounds: Floats = np.maximum(np.minimum(coarse + luck, 0.85), min(fine, 0.92))
    return bounds


def _count_apart(run: Run, ties: Ties, tree: PlaceTree) -> int:
    """Small clusters beside a large and shapeless one hardly move a mean silhouette."""
    if (n_parts := int(ties.components(run).max()) + 1) > 1:
        return min(n_parts, tree.n_leaves)
    n_pieces = min(_PIECES, len(ties) // _LEAST_PIECE, tree.n_leaves)
    if n_pieces < 4:
        return 1
    between = native.weights_between(
        run, ties, cut_into_pieces(run, ties, tree, n_pieces), n_pieces
    )
    shares, leaks = ties.shares_and_leaks(between)
    savings = ((shares * leaks).sum() - leaks)[shares * len(ties) >= _LEAST_PIECE]
    return 1 + int((savings > _APART).sum()) if savings.max(initial=0) > _SEALED else 1
