"""Whether clusters are only the lengths of long clouds, as correlated columns make.

The graph of such a cloud is a tube, whose slices have a good silhouette. Only the rows show that
their density doesn't fall between the slices.
"""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.types import Flags, Floats, Indices
from fastclust._communities.spacing import Voters
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree, clusters_of_leaves
from fastclust._native.mixture import multiply
from fastclust._native.run import Run

_ROWS, _SLICES = 1500, 8
_WIDEST = 4096  # columns: the sample is copied as float64
_LARGE = 0.15  # of the nodes
_TOO_FEW = 8  # rows of an island in the sample, to show that it is none
_IN_A_PLANE = 0.85  # of the scatter of the slices' means. Topics have more directions
_POWER_STEPS = 4
_BINS, _WIDTHS = 16, (2, 5)  # between two means, and in a window
_DEEP = 3.25  # standard errors


def count_clouds(run: Run, ties: Ties, tree: PlaceTree, voters: Voters, islands: Indices) -> int:
    """How many islands lie apart, if each large one is a single cloud, and else 0."""
    space = voters.space
    if space.values is None or space.facts.reads != "points" or space.n_columns > _WIDEST:
        return 0
    rows = draw_sample(np.random.default_rng(tree.seed), len(space), _ROWS)
    rows = rows[voters.nodes[rows] >= 0]
    nodes, values = voters.nodes[rows], space.values[rows].astype(float)
    if space.lengths is not None:
        values /= space.lengths[rows, None]
    values -= values[:1]
    values /= np.abs(values).max(initial=0) or 1
    homes = islands[nodes]
    shares = np.bincount(homes, minlength=islands.max() + 1) / max(len(homes), 1)
    large, main = np.flatnonzero(shares >= _LARGE), shares.argmax()
    if not len(large) or not all(
        _is_cloud(run, tree, nodes[homes == at], values[homes == at], shares[at]) for at in large
    ):
        return 0
    if ties.pace > 1:  # there the ends of a cloud are no islands
        return len(shares)
    others = (homes == at for at in range(len(shares)) if at != main)
    return 1 + sum(_is_apart(values, homes == main, own) for own in others)


def _is_apart(values: Floats, main: Flags, own: Flags) -> bool:
    """The end of a cloud can pass for an island. A few rows make only a shallow valley."""
    if (count := np.count_nonzero(own)) < _TOO_FEW:
        return True
    along = (values * (values[own].mean(axis=0) - values[main].mean(axis=0))).sum(axis=1)
    spots = np.column_stack([along, np.zeros(len(along))])
    return _depth(spots, main, own) > min(math.sqrt(count) / 2, _DEEP)


def _is_cloud(run: Run, tree: PlaceTree, nodes: Indices, values: Floats, share: float) -> bool:
    """Its slices lie in a plane, and no merge of them crosses a valley."""
    leaves, n_slices = tree.leaves[nodes], min(round(_SLICES / share), tree.n_leaves)
    finer = clusters_of_leaves(run, tree.gathered_merges, n_slices)[leaves]
    if (spots := _in_plane(run, values, finer)) is None:
        return False
    for k in range(n_slices - 1, 0, -1):
        labels = clusters_of_leaves(run, tree.gathered_merges, k)[leaves]
        heirs = np.full(k + 1, -1)
        heirs[finer] = labels
        for merged in np.flatnonzero(np.bincount(heirs + 1)[1:] > 1):
            first, second = (finer == side for side in np.flatnonzero(heirs == merged))
            if _depth(spots, first, second) > _DEEP:
                return False
        finer = labels
    return True


def _in_plane(run: Run, values: Floats, labels: Indices) -> Floats | None:
    """On the two leading axes of the clusters' means, if little is left beside those."""
    members = (labels == np.unique(labels)[:, None]).astype(float)
    sizes = members.sum(axis=1, keepdims=True)
    means = multiply(run, (members - sizes / len(labels)) / np.sqrt(sizes), values)
    scatter, axes = (means * means).sum(), []
    for _ in range(2):
        axis = means[(means * means).sum(axis=1).argmax()]
        for _ in range(_POWER_STEPS):
            axis = ((means * axis).sum(axis=1)[:, None] * means).sum(axis=0)
            axis /= np.sqrt((axis * axis).sum()) or 1
        means = means - (means * axis).sum(axis=1)[:, None] * axis
        axes.append(axis)
    if (means * means).sum() >= (1 - _IN_A_PLANE) * scatter:
        return None
    return multiply(run, values, np.column_stack(axes))


def _depth(spots: Floats, first: Flags, second: Flags) -> float:
    """How far the density falls below its peaks, in a strip from one group to the other."""
    spots = spots - spots[first].mean(axis=0)
    x, y = spots[second].mean(axis=0)
    along = (spots[:, 0] * x + spots[:, 1] * y) / (x * x + y * y or 1)
    aside = np.abs(spots[:, 0] * y - spots[:, 1] * x)
    along = np.sort(along[aside <= 3 * aside[first | second].mean()])
    below = along.searchsorted(np.arange(-_BINS // 4, _BINS + _BINS // 4 + 1) / _BINS)
    deepest = 0.0
    for width in _WIDTHS:
        counts = below[width:] - below[:-width]
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        deepest = max(deepest, float(((peaks - counts) / np.sqrt(peaks + counts + 1)).max()))
    return deepest
