"""Places for the nodes of a graph, and Ward's trees over them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastclust._base.blocks import renumber, row_blocks
from fastclust._base.draws import draw_sample
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices, Reals
from fastclust._centers.lloyd import lloyd
from fastclust._centers.steps import Centers, Rows, cluster_means, nearest_centers
from fastclust._communities.cells import coarsen
from fastclust._communities.ties import Ties
from fastclust._inputs.merges import read_linkage
from fastclust._native import communities as native
from fastclust._native.linkage import flatten, link
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_STEPS, _SPREAD = 64, 0.5
_STEPS_TO_GATHER, _SPREAD_TO_GATHER = 40, 0.1
_LEAST_CELLS, _NODES_PER_CELL, _CELLS_PER_CLUSTER = 1200, 16, 8
_MOST_PACE, _STEPS_IN_CELLS = 2, 12  # with more pace, clusters that touch run together
_STEPS_TO_SORT = 8
_LEAST_LEAVES, _MOST_LEAVES, _NODES_PER_LEAF = 1000, 5000, 200
_ROWS_PER_LEAF, _ROWS_PER_NEW_LEAF = 30, 5  # in the samples that the leaves are fitted on
_ROWS_SCORED = 2000


@record
class PlaceTree(Record):
    """Each node has a place of unit length, and is in a leaf of two trees by Ward's method."""

    places: Reals
    leaves: Indices
    merges: Floats
    gathered_merges: Floats  # once the places have drawn together, under a weaker spread
    seed: int  # of the rows that a cut measures

    @property
    def n_leaves(self) -> int:
        return len(self.merges) + 1

    def _validate(self) -> None:
        expect_array(self.places, "places", np.float32, (None, native.PLACE), -1.001, 1.001)
        expect_array(self.merges, "merges", np.float64, (None, 4), low=0)
        expect(type(self.seed) is int and self.seed >= 0, "seed")
        for merges in (self.merges, self.gathered_merges):
            expect_array(merges, "merges", np.float64, self.merges.shape, low=0)
            if len(merges):
                read_linkage(merges)
        expect_array(self.leaves, "leaves", np.int32, (len(self.places),), 0, self.n_leaves - 1)
        expect(np.bincount(self.leaves, minlength=self.n_leaves).all(), "leaves")


class Gathered(NamedTuple):
    """A tree over the gathered places, and what the silhouette of its cuts needs."""

    merges: Floats
    places: Reals  # a sample
    leaves: Indices
    centers: Floats  # by leaf
    sizes: Floats


def clusters_of_leaves(run: Run, merges: Floats, k: int) -> Indices:
    return flatten(run, merges[: len(merges) + 1 - k], len(merges) + 1, math.inf)[0]


def grow_tree(
    run: Run, ties: Ties, k: int, rng: np.random.Generator
) -> tuple[PlaceTree, Iterator[Gathered]]:
    """With at least k leaves. Its gathered tree is followed by others, grown only on request."""
    places, closer = _find_places(run, ties, k, rng)
    n_parts = min(int(ties.parts(run).max()) + 1, _MOST_LEAVES // 4)
    leaves = _group(run, places, max(k, n_parts), rng)
    first = _gather(run, closer, leaves, rng)
    tree = PlaceTree(
        places=places,
        leaves=leaves,
        merges=_ward(run, places, leaves)[0],
        gathered_merges=first.merges,
        seed=int(rng.integers(2**31)),
    )

    def gathered() -> Iterator[Gathered]:
        yield first
        own = np.random.default_rng(tree.seed)  # so that a cut equals the fit with its k
        while len(closer) > tree.n_leaves:
            sample = closer[draw_sample(own, len(closer), _ROWS_PER_NEW_LEAF * tree.n_leaves)]
            seeds = Centers.at(sample[draw_sample(own, len(sample), tree.n_leaves * 2 // 3)])
            nearest = nearest_centers(run, Rows(sample), seeds, reports=False)
            yield _gather(run, sample, renumber(nearest), own)

    return tree, gathered()


def _gather(run: Run, places: Reals, leaves: Indices, rng: np.random.Generator) -> Gathered:
    merges, centers, sizes = _ward(run, places, leaves)
    sample = draw_sample(rng, len(places), _ROWS_SCORED)
    return Gathered(merges, places[sample], leaves[sample], centers, sizes)


def _find_places(run: Run, ties: Ties, k: int, rng: np.random.Generator) -> tuple[Reals, Reals]:
    """Spread out, and then gathered."""
    graph, cells = ties, None
    most = max(_LEAST_CELLS, len(ties) // _NODES_PER_CELL, _CELLS_PER_CLUSTER * k)
    if ties.pace > 1 and len(ties) > most:
        graph, cells = coarsen(run, ties, most)
    pace = min(ties.pace, _MOST_PACE)
    places = native.smooth(run, graph, _scatter(len(graph), rng), _STEPS * pace, _SPREAD / pace)
    closer = native.smooth(run, graph, places, _STEPS_TO_GATHER * pace, _SPREAD_TO_GATHER / pace)
    if cells is None:
        return places, closer
    places = native.smooth(run, ties, places[cells], _STEPS_IN_CELLS, 0)
    return places, native.smooth(run, ties, closer[cells], _STEPS_IN_CELLS, 0)


def _scatter(n_nodes: int, rng: np.random.Generator) -> Reals:
    places = np.empty((n_nodes, native.PLACE), np.float32)
    for block in row_blocks(n_nodes, native.PLACE):
        places[block] = rng.random(places[block].shape, np.float32) - np.float32(0.5)
    return places


def bring_together(run: Run, ties: Ties, rng: np.random.Generator) -> tuple[Ties, Indices]:
    """The graph with tied nodes close in memory, and each node's new number, then -1.

    Smoothing a large graph otherwise waits on a cache miss for every tie.
    """
    rows = Rows(native.smooth(run, ties, _scatter(len(ties), rng), _STEPS_TO_SORT, 0))
    seeds = rows.take(draw_sample(rng, len(ties), min(len(ties) // 500 + 1, 2000)))
    cells = nearest_centers(run, rows, Centers.at(seeds)).astype(np.uint16)  # sorted by radix
    numbers = np.full(len(ties) + 1, -1, np.int32)
    numbers[np.argsort(cells, kind="stable")] = np.arange(len(ties))
    indptr, others, weights, degrees = native.renumber_ties(run, ties, numbers)
    return replace(ties, indptr=indptr, others=others, weights=weights, degrees=degrees), numbers


def _group(run: Run, places: Reals, k: int, rng: np.random.Generator) -> Indices:
    """The leaf of each node: a rough k-means, since Ward's method takes quadratic time."""
    n_leaves = max(min(len(places) // _NODES_PER_LEAF, _MOST_LEAVES), _LEAST_LEAVES, 4 * k)
    if len(places) <= n_leaves:
        return np.arange(len(places), dtype=np.int32)
    sample = Rows(places, None, draw_sample(rng, len(places), _ROWS_PER_LEAF * n_leaves))
    fit = lloyd(run, sample, Centers.at(sample.take(draw_sample(rng, len(sample), n_leaves))), 1, 0)
    leaves: Indices = fit.labels
    if len(sample) < len(places):
        leaves = nearest_centers(run, Rows(places), fit.centers)
    # Nodes with equal places share a leaf. If that leaves too few, some get their own.
    if (count := int(leaves.max()) + 1) < k:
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
