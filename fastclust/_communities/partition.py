"""From the trees to k clusters: several partitions are made, and the graph chooses."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._centers.lloyd import lloyd
from fastclust._centers.steps import Rows, cluster_means
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree, clusters_of_leaves, linear_trees
from fastclust._native import communities as native
from fastclust._native.run import Run

_LLOYD_STEPS = 5
_SWEEPS = 6
_FINER = (3, 5)  # times k
_MOST_EXTRA_PIECES = 64
_MOST_COMPARED = 512  # clusters: the table of their ties is dense
_WALK = 8  # steps
# That much can be had from most data by setting tight clumps apart, which linear places seek out.
_MARGIN, _LINEAR_MARGIN = 1.04, 1.2


def partition(run: Run, ties: Ties, tree: PlaceTree, k: int) -> Indices:
    """Ward's cuts prefer equal sizes, and so split a cluster that dwarfs the others.

    Cuts of the linear places don't, nor do finer cuts that are merged along the graph.
    """
    if k == 1:
        return np.zeros(len(ties), np.int32)
    labels = _cut(run, tree, k, _LLOYD_STEPS)
    if k > _MOST_COMPARED:
        return labels
    other = clusters_of_leaves(run, tree.gathered_merges, k)[tree.leaves]
    even, other_score = _settle(run, ties, labels, k), _settle(run, ties, other, k)
    if other_score > even:
        labels, even = other, other_score
    best = even
    for margin, rival in _uneven_partitions(run, ties, tree, k):
        if (score := _settle(run, ties, rival, k)) > max(best, margin * even):
            labels, best = rival, score
    return labels


def _uneven_partitions(
    run: Run, ties: Ties, tree: PlaceTree, k: int
) -> Iterator[tuple[float, Indices]]:
    for merges in linear_trees(run, ties, tree) if k <= native.PLACE else ():  # a column for each
        yield _LINEAR_MARGIN, clusters_of_leaves(run, merges, k)[tree.leaves]
    most = min(k + _MOST_EXTRA_PIECES, tree.n_leaves, max(len(ties) // 4, k))
    parts = ties.components(run)
    for n_pieces in sorted({min(k * times, most) for times in _FINER}):
        pieces = cut_into_pieces(run, ties, tree, n_pieces)
        if 0 < parts.max() < most:  # a piece may span components, which nothing joins
            keys = parts * np.int32(n_pieces) + pieces
            numbers = np.cumsum(np.bincount(keys) > 0, dtype=np.int32) - 1
            if numbers[-1] < 4 * most:
                pieces, n_pieces = numbers[keys], int(numbers[-1]) + 1
        yield _MARGIN, _merge(native.weights_between(run, ties, pieces, n_pieces), k)[pieces]


def cut_into_pieces(run: Run, ties: Ties, tree: PlaceTree, n_pieces: int) -> Indices:
    pieces = _cut(run, tree, n_pieces, 1)
    native.settle(run, ties, pieces, n_pieces, 2)
    return pieces


def _cut(run: Run, tree: PlaceTree, k: int, n_steps: int) -> Indices:
    labels, rows = clusters_of_leaves(run, tree.merges, k)[tree.leaves], Rows(tree.places)
    fit = lloyd(run, rows, cluster_means(run, rows, labels, k)[0], n_steps, 0)
    moved: Indices = fit.labels
    return moved if len(fit.sizes) == k else labels


def _settle(run: Run, ties: Ties, labels: Indices, k: int) -> float:
    """Moves single nodes, and returns how well the clusters then hold a short random walk.

    A cluster counts by about the root of its share. By the share itself, halving a large one would
    pay, and if all counted alike, so would any clump.
    """
    native.settle(run, ties, labels, k, _SWEEPS)
    shares, leaks = ties.shares_and_leaks(native.weights_between(run, ties, labels, k))
    held = np.tile(np.maximum(1 - leaks, 0), (_WALK * ties.pace, 1)).prod(axis=0)
    return float((np.sqrt(shares * (1 - shares)) * held).sum())


def _merge(between: Floats, k: int) -> Indices:
    """Joins the two pieces of which the smaller sends most of its weight to the other, until k.

    The fourth root of the larger's weight counts against it, or it would draw in every piece.
    """
    volumes, homes = between.sum(axis=1), np.arange(len(between))
    between += 1e-100  # once no ties are left, the smallest are joined
    np.fill_diagonal(between, -np.inf)

    def pulls_on(piece: slice | int) -> Floats:
        own = volumes[piece, None]
        larger = np.sqrt(np.sqrt(np.maximum(own, volumes)))
        pulls: Floats = between[piece] / (np.minimum(own, volumes) * larger)
        return pulls

    pulls = pulls_on(slice(None))
    for _ in range(len(between) - k):
        kept, gone = divmod(int(pulls.argmax()), len(between))
        between[kept] = between[:, kept] = between[kept] + between[gone]
        volumes[kept] += volumes[gone]
        between[gone] = between[:, gone] = pulls[gone] = pulls[:, gone] = -np.inf
        pulls[kept] = pulls[:, kept] = pulls_on(kept)
        homes[homes == gone] = kept
    return np.unique(homes, return_inverse=True)[1].astype(np.int32)
