"""Whether clusters are only the lengths of long clouds, as correlated columns make.

The graph of such a cloud is a tube, whose slices have a good silhouette. Only the rows show that
their density doesn't fall between the slices.
"""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.blocks import renumber
from fastclust._base.draws import draw_sample
from fastclust._base.types import Flags, Floats, Indices
from fastclust._centers.steps import Rows, cluster_means
from fastclust._communities.spacing import Voters
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree, clusters_of_leaves
from fastclust._native.mixture import multiply
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_ROWS, _SLICES = 1500, 8
_WIDEST = 4096  # columns: the sample is copied as float64
_LARGE = 0.15  # of the nodes
_TOO_FEW = 8  # rows of an island in the sample, to show that it is none
_IN_A_PLANE = 0.85  # of the scatter of the slices' means. Topics have more directions
_POWER_STEPS = 4
_BINS, _WIDTHS = 16, (2, 5)  # between two means, and in a window
_DEEP = 3.25  # standard errors


def can_be_sampled(space: Space) -> bool:
    return space.values is not None and space.facts.reads == "points" and space.n_columns <= _WIDEST


def count_clouds(run: Run, ties: Ties, tree: PlaceTree, voters: Voters, islands: Indices) -> int:
    """How many islands lie apart, if each large one is a single cloud, and else 0."""
    space = voters.space
    if not can_be_sampled(space):
        return 0
    drawn = draw_sample(np.random.default_rng(tree.seed), len(space), _ROWS)
    drawn = drawn[voters.nodes[drawn] >= 0]
    homes = islands[voters.nodes[drawn]]
    shares = np.bincount(homes, minlength=islands.max() + 1) / max(len(homes), 1)
    large, main = np.flatnonzero(shares >= _LARGE), shares.argmax()
    if not len(large) or not all(
        _is_cloud(run, tree, voters, drawn[homes == at], shares[at]) for at in large
    ):
        return 0
    if ties.pace > 1:  # there the ends of a cloud are no islands
        return len(shares)
    values, small = _values(space, drawn), np.flatnonzero(shares < _LARGE)
    return len(large) + sum(_is_apart(values, homes == main, homes == at) for at in small)


def _values(space: Space, rows: Indices) -> Floats:
    """Near the origin, and of about unit size."""
    values = np.asarray(space.values)[rows].astype(float)
    if space.lengths is not None:
        values /= space.lengths[rows, None]
    values -= values[0]
    scaled: Floats = values / (np.abs(values).max() or 1)
    return scaled


def _is_apart(values: Floats, main: Flags, own: Flags) -> bool:
    """The end of a cloud can pass for an island. A few rows make only a shallow valley."""
    if (count := np.count_nonzero(own)) < _TOO_FEW:
        return True
    along = (values * (values[own].mean(axis=0) - values[main].mean(axis=0))).sum(axis=1)
    spots = np.column_stack([along, np.zeros(len(along))])
    return _depth(spots, main, own) > min(math.sqrt(count) / 2, _DEEP)


def _is_cloud(run: Run, tree: PlaceTree, voters: Voters, rows: Indices, share: float) -> bool:
    """Its slices lie in a plane, and no merge of them crosses a valley."""
    leaves, n_slices = tree.leaves[voters.nodes[rows]], min(round(_SLICES / share), tree.n_leaves)
    finer = clusters_of_leaves(run, tree.gathered_merges, n_slices)[leaves]
    if (axes := _plane(run, voters.space, rows, renumber(finer))) is None:
        return False
    spots = multiply(run, _values(voters.space, rows), axes)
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


def _plane(run: Run, space: Space, rows: Indices, labels: Indices) -> Floats | None:
    """The two leading axes of the clusters' means, if little is left beside those."""
    sizes, weights = np.bincount(labels)[:, None], None
    if space.lengths is not None:  # the means are then those of the directions, times one factor
        weights = space.lengths[rows].min() / space.lengths[rows]
    found, totals = cluster_means(run, Rows(space.points, weights, rows), labels, len(sizes))
    means = found.positions * (totals[:, None] / sizes)
    means = (means - (means * (sizes / len(rows))).sum(axis=0)) * np.sqrt(sizes / len(rows))
    means /= np.abs(means).max() or 1
    scatter, axes = (means * means).sum(), []
    for _ in range(2):
        axis = means[(means * means).sum(axis=1).argmax()]
        for _ in range(_POWER_STEPS):
            axis = ((means * axis).sum(axis=1)[:, None] * means).sum(axis=0)
            axis /= np.sqrt((axis * axis).sum()) or 1
        means = means - (means * axis).sum(axis=1)[:, None] * axis
        axes.append(axis)
    return np.column_stack(axes) if (means * means).sum() < (1 - _IN_A_PLANE) * scatter else None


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
