"""The choice of the number of clusters."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._communities.islands import find_islands
from fastclust._communities.necks import Necks, find_necks, part_at_threads
from fastclust._communities.partition import cut_into_pieces
from fastclust._communities.ties import LEAST_NODES, Ties
from fastclust._communities.tree import Gathered, PlaceTree, clusters_of_leaves
from fastclust._native import communities as native
from fastclust._native.run import Run

CLEAR = 0.7  # a silhouette that needs no second opinion
CERTAIN = 0.85  # and one that neither skew nor a long cloud gives
_FEWEST = 6  # nodes. Fewer have one neighbour each, and fall into pairs by chance
_RUNG = 1.2
_ROOMY = 20  # nodes in the mean cluster: more than chance puts in a clump
_MORE_TREES, _BROAD = 2, 3  # they are asked when so many cuts are nearly the best
_FADE = 0.1  # of the way from chance to 1
_NEARLY = 0.4  # of the best silhouette's way to 1
_PROMINENT = 0.17  # of the way from the finest cut's silhouette to 1
_RISE = 0.02  # of a silhouette
_MOST_NECKS = 100  # clusters: more have too few pieces each to show their necks
_TINY, _TINY_AND_CLEAR = 30, 0.75  # nodes in the mean cluster: so few are about one piece
_PIECES = 20
_SEALED, _APART = 0.24, 0.15  # how much less than the mean a piece leaks
_SEALED_SHARE, _APART_SHARE = 0.74, 0.55  # or what share of the mean, where all leak little


class Count(NamedTuple):
    k: int
    silhouette: float  # of the best cut that chance doesn't explain, or 0
    peak: float = 0.0  # of the best cut of all
    is_faint: bool = False  # only pieces stand apart, and by no more than a long tail can
    islands: Indices | None = None  # by node
    n_parts: int = 1  # as `Ties.parts` has them


def choose_count(run: Run, ties: Ties, tree: PlaceTree, gathered: Iterator[Gathered]) -> Count:
    """Beside one large cluster the others gather in one place, so the graph is asked too."""
    islands = find_islands(run, ties, tree, only_sure=True)
    clouds = part_at_threads(run, ties, tree) if ties.pace == 1 else None
    if clouds is not None and clouds.max() > islands.max():
        islands = clouds
    n_islands = int(islands.max()) + 1
    count = _count_by_silhouette(run, ties, tree, gathered, n_islands)
    n_parts = int(ties.parts(run).max()) + 1
    count = count._replace(k=max(count.k, n_parts))
    are_tiny = count.silhouette >= _TINY_AND_CLEAR and len(ties) < _TINY * count.k
    has_necks = ties.pace > 1 and count.k <= _MOST_NECKS and not are_tiny
    if has_necks and (necks := find_necks(run, ties, tree)):
        count = _check_necks(count, necks)
        if necks.is_line:
            islands, n_islands = np.zeros_like(islands), 1
    return count._replace(k=max(count.k, n_islands, n_parts), islands=islands, n_parts=n_parts)


def _check_necks(count: Count, necks: Necks) -> Count:
    """In few dimensions, the silhouette's count stands only where necks bear it out."""
    if not necks.has_waist:
        return Count(1, 0.0, count.peak)
    n_parts = int(necks.parts.max()) + 1
    if count.k == 1 or 1 < n_parts < count.k / 2:
        return Count(n_parts, 0.0, count.peak)
    return count


def _count_by_silhouette(
    run: Run, ties: Ties, tree: PlaceTree, gathered: Iterator[Gathered], n_islands: int
) -> Count:
    """Where no cut beats chance, by what stands apart from the rest."""
    n_nodes = len(ties)
    least_size = min(max(2 * len(ties.others) // (5 * n_nodes), 3), 8)  # less, if ties are few
    finest = min(max(n_nodes // least_size, min(n_nodes // 4, 8), 2), tree.n_leaves // 2 + 1)
    if n_nodes < _FEWEST or finest < 2:
        return Count(1, 0.0)

    trees = [next(gathered)]
    ladder = [finest]
    while ladder[-1] > 2:
        ladder.append(min(round(ladder[-1] / _RUNG), ladder[-1] - 1))
    counts = np.array(ladder)
    scores = _score(run, trees, counts)
    chance = _by_chance(ties, counts.astype(float), scores)
    if not (is_real := scores > chance).any():
        return _count_apart(run, ties, tree)._replace(peak=scores.max())
    best, peak = scores[is_real].max(), scores.max()
    # Islands lift every cut, so that scores which only rise towards the finest pass the bound.
    if best < min(scores[:4].max() + _RISE, CLEAR) and n_islands > 1:
        return Count(n_islands, 0.0, peak)
    # Votes fade below chance. If they stopped there, k would jump as a cut crossed the bound.
    least = chance - _FADE * (1 - chance)
    votes = scores - np.maximum(_nearly(best), least)
    # On a broad peak the luck of one tree would decide.
    if np.count_nonzero(votes > 0) >= _BROAD and (more := list(islice(gathered, _MORE_TREES))):
        trees += more
        scores[votes > 0] += len(more) * _score(run, more, counts[votes > 0])
        scores[votes > 0] /= len(trees)
        again = scores - np.maximum(_nearly(scores[is_real].max()), least)
        votes = again if again.max() > 0 else votes
    return Count(_close_in(run, trees, _middle(counts, votes), finest), best, peak)


def _score(run: Run, trees: list[Gathered], counts: Counts) -> Floats:
    """The mean silhouette of the trees' cuts at each of the falling counts."""
    scores = np.zeros(len(counts))
    for merges, places, leaves, centers, sizes in trees:
        own = np.minimum(counts, len(merges) + 1, dtype=np.int64)
        clusters = np.array([clusters_of_leaves(run, merges, k) for k in own.tolist()])
        scores += native.cut_silhouettes(run, places, leaves, centers, sizes, clusters, own)
    return scores / len(trees)


def _close_in(run: Run, trees: list[Gathered], middle: float, finest: int) -> int:
    """Among the counts between the rungs on either side."""
    low, high = max(round(middle / _RUNG), 2), min(round(middle * _RUNG), finest)
    counts = np.arange(low, high + 1, 1 + (high - low) * len(trees) // 24)
    scores = _score(run, trees, counts[::-1])[::-1]
    return round(_middle(counts, scores - _nearly(scores.max())))


def _nearly(best: float) -> float:
    return best - _NEARLY * max(1 - best, 1e-3)


def _middle(counts: Counts, votes: Floats) -> float:
    """The median, between counts too. It moves less with the seed than the best cut does."""
    votes = np.maximum(votes, 0)
    return float(np.interp(votes.sum() / 2, votes.cumsum() - votes / 2, counts))


def _by_chance(ties: Ties, counts: Floats, scores: Floats) -> Floats:
    """A bound on the silhouettes of data without clusters, fitted to simulations of such data.

    They rise towards the finest cut, and are higher in few dimensions, where more neighbours are
    mutual. A few long axes lift the coarsest cuts, and few rows lift all.
    """
    luck, finest_score = 2 / math.sqrt(len(ties)), scores[:4].max()
    level = finest_score + _PROMINENT * (1 - finest_score)
    flat = 1.1 * ties.mutual * ties.mutual
    clumpy = min(0.5 + 1.3 * luck, 0.58)  # short texts and skewed counts reach this
    fine = np.full(len(counts), min(level, max(flat + 0.04, clumpy) + luck, 0.92))
    coarse = np.minimum(np.maximum(0.62 * np.sqrt(np.sqrt(3 / counts)), 0.4) + luck, 0.85)
    if ties.pace == 1:
        roomy = np.maximum(
            max(flat - 0.05, 0.45) + luck,
            coarse + 0.02 + (counts < 8) * luck / 4,
        )
        fine = np.where(counts * _ROOMY <= len(ties), np.minimum(fine, roomy), fine)
    if ties.is_given:  # a graph that mixes as fast as a random one has no long axes
        coarse = np.minimum(coarse, max(2 * scores.min() + 0.12, 0.3))
    bounds: Floats = np.maximum(coarse, fine)
    return bounds


def _count_apart(run: Run, ties: Ties, tree: PlaceTree) -> Count:
    """Small clusters beside a large and shapeless one hardly move a mean silhouette."""
    n_pieces = min(_PIECES, len(ties) // LEAST_NODES, tree.n_leaves)
    if n_pieces < 4:
        return Count(1, 0.0)
    between = native.weights_between(
        run, ties, cut_into_pieces(run, ties, tree, n_pieces), n_pieces
    )
    shares, leaks = ties.shares_and_leaks(between)
    mean = (shares * leaks).sum()
    savings = (mean - leaks)[shares * len(ties) >= LEAST_NODES]
    sealed, apart = _SEALED, _APART
    if ties.pace == 1:  # in few dimensions, a piece at the edge saves as much
        sealed, apart = min(sealed, _SEALED_SHARE * mean), min(apart, _APART_SHARE * mean)
    if (most := savings.max(initial=0)) <= sealed:
        return Count(1, 0.0)
    return Count(1 + int((savings > apart).sum()), 0.0, is_faint=most <= _SEALED)
