"""From the trees to k clusters: several partitions are made, and the graph chooses."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.blocks import renumber
from fastclust._base.types import Counts, Floats, Indices
from fastclust._centers.lloyd import lloyd
from fastclust._centers.steps import Rows, cluster_means
from fastclust._communities.islands import MOST_COMPARED, find_islands
from fastclust._communities.spacing import Spacing, Voters, measure_spacing
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree, clusters_of_leaves
from fastclust._native import communities as native
from fastclust._native.mixture import exp
from fastclust._native.run import Run

_MOST = 0.75  # of the nodes. Beside a larger component, the others may be only near-copies
_LLOYD_STEPS = 5
_SWEEPS, _LAST_SWEEPS = 2, 4  # for each rival, and then for the winner
_FINER = 5  # times k
_MOST_EXTRA_PIECES = 64
_LEAD_OF_ISLANDS = 4  # times less leak. Near-copies in texts make islands that leak half as much
_WALK = 8  # steps
# That much can be had from most data by setting tight clumps apart, except in few dimensions.
_MARGIN, _FLAT_MARGIN = 1.12, 1.04
_MARGIN_PER_CLUSTER, _MOST_MARGIN = 0.03, 1.4  # with no distances to show that classes are lumped
_SLACK = 0.1  # of a node's weight, between any two pieces: without it each clump would stay
_LEAST_UNLIKE = 0.25  # of pairs of nodes. A cluster earns nothing for dwarfing the rest by more
_DISTANCE = 2  # a standard deviation of it weakens a pull by about e to this power


def partition(run: Run, ties: Ties, tree: PlaceTree, voters: Voters | None, k: int) -> Indices:
    """Ward's cuts prefer equal sizes, and so split a cluster that dwarfs the others.

    A finer cut that is merged along the graph doesn't. Nor do k islands, which win if they leak
    far less.
    """
    if k == 1:
        return np.zeros(len(ties), np.int32)
    parts = ties.parts(run)
    is_too_fine = k > min(MOST_COMPARED, tree.n_leaves)
    if parts.max() + 1 == k and (is_too_fine or np.bincount(parts).max() <= _MOST * len(ties)):
        return parts
    labels = _cut(run, tree, k, _LLOYD_STEPS)
    if k > MOST_COMPARED:
        return labels
    islands = find_islands(run, ties, tree, only_sure=False)
    pieces = _pieces_to_merge(run, ties, tree, islands, k)
    between = native.weights_between(run, ties, pieces, int(pieces.max()) + 1)
    spacing = None
    # In few dimensions a cluster can have any shape, and its width says nothing.
    if voters is not None and ties.pace == 1 and len(between) > k:
        spacing = measure_spacing(run, voters, pieces, tree.seed)
    sizes, slack = np.bincount(pieces), _SLACK * ties.degrees.mean()
    starts = [
        labels,
        clusters_of_leaves(run, tree.gathered_merges, k)[tree.leaves],
        _merge(run, between + slack, sizes, k, None, False)[pieces],
        _merge(run, between + (slack if spacing else 1e-100), sizes, k, spacing, True)[pieces],
    ]
    rivals = np.array(starts)
    tables = native.settle_each(run, ties, rivals, k, _SWEEPS)
    scores = np.array([_score(ties, *own, spacing) for own in zip(rivals, tables, strict=True)])
    margin = _MARGIN if spacing else min(1 + _MARGIN_PER_CLUSTER * k, _MOST_MARGIN)
    scores[:2] *= margin if ties.pace == 1 else _FLAT_MARGIN
    labels[:] = rivals[scores.argmax()]
    leak = native.settle(run, ties, labels, k, _LAST_SWEEPS)
    if islands.max() + 1 != k:
        return labels
    lead = _LEAD_OF_ISLANDS if ties.pace == 1 else 1
    return islands if lead * native.settle(run, ties, islands, k, _SWEEPS) < leak else labels


def _pieces_to_merge(run: Run, ties: Ties, tree: PlaceTree, islands: Indices, k: int) -> Indices:
    """None spans two islands or components, unless there are too many of those."""
    most = min(k + _MOST_EXTRA_PIECES, tree.n_leaves, max(len(ties) // 4, k))
    pieces = cut_into_pieces(run, ties, tree, min(k * _FINER, most))
    for parts in (islands, ties.components(run)):
        if 0 < parts.max() < most:
            finer = renumber(parts * (pieces.max() + 1) + pieces)
            pieces = finer if finer.max() < 4 * most else pieces
    return pieces


def cut_into_pieces(run: Run, ties: Ties, tree: PlaceTree, n_pieces: int) -> Indices:
    pieces = _cut(run, tree, n_pieces, 1)
    native.settle(run, ties, pieces, n_pieces, 2)
    return pieces


def _cut(run: Run, tree: PlaceTree, k: int, n_steps: int) -> Indices:
    labels, rows = clusters_of_leaves(run, tree.merges, k)[tree.leaves], Rows(tree.places)
    fit = lloyd(run, rows, cluster_means(run, rows, labels, k)[0], n_steps, 0)
    moved: Indices = fit.labels
    return moved if len(fit.sizes) == k else labels


def _score(ties: Ties, labels: Indices, between: Floats, spacing: Spacing | None) -> float:
    """How well the clusters hold a short random walk.

    A cluster counts by about the root of its share. By the share itself, halving a large one would
    pay, and if all counted alike, so would any clump. Halving still pays a little, so unequal
    sizes earn a bonus, as far as the distances bear them out.
    """
    shares, leaks = ties.shares_and_leaks(between)
    held = np.tile(np.maximum(1 - leaks, 0), (_WALK * ties.pace, 1)).prod(axis=0)
    score = float((np.sqrt(shares * (1 - shares)) * held).sum())
    unlike = max(1 - float((shares * shares).sum()), _LEAST_UNLIKE)
    if spacing is None:
        return score / math.sqrt(math.sqrt(unlike))
    return score * spacing.evenness(labels) / (unlike * math.sqrt(unlike))


def _merge(
    run: Run, between: Floats, counts: Counts, k: int, spacing: Spacing | None, is_wary: bool
) -> Indices:
    """Joins the two pieces with the most weight between them for the smaller's size, until k.

    Their mean distance counts against a pair. If wary, so does the fourth root of the larger's
    size, which else draws in the pieces that are tied to everything.
    """
    sizes, homes = counts.astype(float), np.arange(len(between))
    apart = np.zeros(between.shape) if spacing is None else spacing.between_pieces()
    np.fill_diagonal(between, -np.inf)

    def pulls_on(piece: slice | int) -> Floats:
        own = sizes[piece, None]
        pulls: Floats = between[piece] / np.minimum(own, sizes)
        if is_wary:
            pulls /= np.sqrt(np.sqrt(np.maximum(own, sizes)))
        return pulls if spacing is None else pulls / exp(run, _DISTANCE * apart[piece])

    pulls = pulls_on(slice(None))
    for _ in range(len(between) - k):
        kept, gone = divmod(int(pulls.argmax()), len(between))
        between[kept] = between[:, kept] = between[kept] + between[gone]
        sizes[kept] += sizes[gone]
        apart[kept] += (apart[gone] - apart[kept]) * (sizes[gone] / sizes[kept])
        apart[:, kept] = apart[kept]
        between[gone] = between[:, gone] = pulls[gone] = pulls[:, gone] = -np.inf
        pulls[kept] = pulls[:, kept] = pulls_on(kept)
        homes[homes == gone] = kept
    return renumber(homes)
