"""From the tree to k clusters: its own cut, or a finer one that is merged along the graph."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._centers.lloyd import lloyd
from fastclust._centers.steps import Rows, cluster_means
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree
from fastclust._native import communities as native
from fastclust._native.run import Run

_LLOYD_STEPS = 10
_SWEEPS = 6
_FINER = (3, 5)  # times k
_MOST_EXTRA_PIECES = 64
_MOST_MERGED = 256  # clusters: the table of their ties is dense
_GAIN = 0.03  # in leak. Less can be had from most data by setting a few tight clumps apart


def partition(run: Run, ties: Ties, tree: PlaceTree, k: int) -> Indices:
    """Ward's cut prefers equal sizes, and so splits a cluster that dwarfs the others.

    Much of the graph's weight then leaks across that split, and merged pieces leak far less.
    """
    if k == 1:
        return np.zeros(len(ties), np.int32)
    labels = _cut(run, tree, k, _LLOYD_STEPS)
    if k > _MOST_MERGED:
        return labels
    to_beat = native.settle(run, ties, labels.copy(), k, _SWEEPS) - _GAIN
    most = min(k + _MOST_EXTRA_PIECES, tree.n_leaves, len(ties) // 4)
    for n_pieces in sorted({min(k * times, most) for times in _FINER}):
        if n_pieces > k and to_beat > 0:
            pieces = _cut(run, tree, n_pieces, 2)
            native.settle(run, ties, pieces, n_pieces, 2)
            merged = _merge(native.weights_between(run, ties, pieces, n_pieces), k)[pieces]
            if (leak := native.settle(run, ties, merged, k, _SWEEPS)) < to_beat:
                labels, to_beat = merged, leak
    return labels


def _cut(run: Run, tree: PlaceTree, k: int, n_steps: int) -> Indices:
    labels, rows = tree.clusters_of_leaves(run, k)[tree.leaves], Rows(tree.places)
    fit = lloyd(run, rows, cluster_means(run, rows, labels, k)[0], n_steps, 0)
    moved: Indices = fit.labels
    return moved if len(fit.sizes) == k else labels


def _merge(between: Floats, k: int) -> Indices:
    """Joins the two pieces of which the smaller sends most of its weight to the other, until k.

    The fourth root of the larger's weight counts against it, or it would draw in every piece.
    """
    volumes, homes = between.sum(axis=1), np.arange(len(between))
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
