"""Places for the nodes of a graph, Ward's tree over them, and the choice of where to cut it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.draws import draw_sample
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices, Reals
from fastclust._centers.lloyd import lloyd
from fastclust._centers.steps import Centers, Rows, cluster_means, nearest_centers
from fastclust._communities.ties import Ties
from fastclust._inputs.merges import read_linkage
from fastclust._native import communities as native
from fastclust._native.linkage import flatten, link
from fastclust._native.run import Run
from fastclust._spaces.space import Space

STEPS, SPREAD = 64, 0.5
_STEPS_TO_CHOOSE, _SPREAD_TO_CHOOSE = 40, 0.1
_LEAVES = 1000
_ROWS_PER_LEAF = 30  # in the sample that the leaves are fitted on
_ROWS_SCORED = 2000
_RUNG = 1.2
_CLEAR = 0.8  # a silhouette that no data without clusters reaches
_PROMINENT = 0.17  # the share of the way from the finest cut's silhouette to 1


@record
class PlaceTree(Record):
    """Each node has a place of unit length, and is in a leaf of Ward's tree."""

    places: Reals
    leaves: Indices
    merges: Floats

    @property
    def n_leaves(self) -> int:
        return len(self.merges) + 1

    def clusters_of_leaves(self, run: Run, k: int) -> Indices:
        return flatten(run, self.merges[: self.n_leaves - k], self.n_leaves, math.inf)[0]

    def _validate(self) -> None:
        expect_array(self.places, "places", np.float32, (None, native.PLACE), -1.001, 1.001)
        expect_array(self.merges, "merges", np.float64, (None, 4), low=0)
        if len(self.merges):
            read_linkage(self.merges)
        expect_array(self.leaves, "leaves", np.int32, (len(self.places),), 0, self.n_leaves - 1)
        expect(np.bincount(self.leaves, minlength=self.n_leaves).all(), "leaves")


def grow_tree(run: Run, ties: Ties, k: int, pace: int, rng: np.random.Generator) -> PlaceTree:
    """With at least k leaves. `pace` multiplies the steps, and divides the spread of each."""
    n_nodes, n_leaves = len(ties), max(_LEAVES, 4 * k)
    places = np.empty((n_nodes, native.PLACE), np.float32)
    for block in row_blocks(n_nodes, native.PLACE):
        places[block] = rng.random(places[block].shape, np.float32) - np.float32(0.5)
    native.smooth(run, ties, places, STEPS * pace, SPREAD / pace)
    leaves = np.arange(n_nodes, dtype=np.int32)
    if n_nodes > n_leaves:
        sample = Rows(places, None, draw_sample(rng, n_nodes, _ROWS_PER_LEAF * n_leaves))
        fit = lloyd(
            run, sample, Centers.at(sample.take(draw_sample(rng, len(sample), n_leaves))), 1, 0
        )
        is_whole = len(sample) == n_nodes
        leaves = fit.labels if is_whole else nearest_centers(run, Rows(places), fit.centers)
        leaves = _with_at_least(leaves, k)
    return PlaceTree(places=places, leaves=leaves, merges=_ward(run, places, leaves)[0])


def _with_at_least(leaves: Indices, k: int) -> Indices:
    """Nodes with equal places share a leaf. If that leaves too few, some get their own."""
    count = int(leaves.max()) + 1
    if count < k:
        firsts = np.unique(leaves, return_index=True)[1]
        leaves[np.delete(np.arange(len(leaves)), firsts)[: k - count]] = np.arange(count, k)
    return leaves


def _ward(run: Run, places: Reals, leaves: Indices) -> tuple[Floats, Floats, Floats]:
    """The merges, and the leaves' centres and sizes."""
    means, sizes = cluster_means(run, Rows(places), leaves, int(leaves.max()) + 1)
    centers = means.positions
    if len(centers) == 1:
        return np.empty((0, 4)), centers, sizes
    space = Space(metric="euclidean", n_rows=len(centers), n_columns=native.PLACE, values=centers)
    return link(run, space, "ward", sizes, None, False)[0], centers, sizes


def choose_count(run: Run, ties: Ties, tree: PlaceTree, pace: int, rng: np.random.Generator) -> int:
    """By the silhouette of cuts, once the places have drawn together under a weaker spread.

    Without clusters it rises towards the finest cut, or stays level: the answer is then 1.
    """
    n_nodes = len(ties)
    finest = min(max(n_nodes // 8, min(n_nodes // 3, 16)), tree.n_leaves // 2 + 1)
    if finest < 2:
        return 1
    places = tree.places.copy()
    native.smooth(run, ties, places, _STEPS_TO_CHOOSE * pace, _SPREAD_TO_CHOOSE / pace)
    merges, centers, sizes = _ward(run, places, tree.leaves)
    drawn, sample = replace(tree, merges=merges), draw_sample(rng, n_nodes, _ROWS_SCORED)
    scored = places[sample], tree.leaves[sample], centers, sizes

    def score(k: int) -> float:
        return native.cut_silhouette(run, *scored, drawn.clusters_of_leaves(run, k), k)

    ladder = [finest]
    while ladder[-1] > 2:
        ladder.append(min(round(ladder[-1] / _RUNG), ladder[-1] - 1))
    scores = np.array([score(k) for k in ladder])
    best = scores.max()
    if best < _CLEAR and best - scores[0] < _PROMINENT * (1 - scores[0]):
        return 1
    # The middle of the cuts that are nearly the best moves less with the seed than the best does.
    votes = np.maximum(scores - best + 0.1 * (1 - best) + 1e-6, 0).cumsum()
    middle = ladder[int(np.searchsorted(votes, votes[-1] / 2))]
    low, high = max(math.ceil(middle / _RUNG), 2), min(int(middle * _RUNG), finest)
    return max(range(low, high + 1, 1 + (high - low) // 16), key=score)
