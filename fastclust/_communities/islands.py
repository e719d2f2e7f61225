"""Branches of the tree that the graph all but cuts off. Ward's cuts miss those that are small.

A branch's openness is the weight that leaves it over the weight between its halves, as in Chameleon
(1999). Over that of other branches of its size, it doesn't depend on the dimension.
"""

from __future__ import annotations

import numpy as np

from fastclust._base.blocks import renumber
from fastclust._base.types import Counts, Floats, Indices
from fastclust._communities.ties import LEAST_NODES, Ties
from fastclust._communities.tree import PlaceTree
from fastclust._native import communities as native
from fastclust._native.run import Run

MOST_COMPARED = 512  # clusters: the table of their ties is dense
_RARE = 1 / 8  # of the usual openness
_GAP = 2  # to the next branch's openness, to be sure: a long tail has rare ones but no gap
_RANDOM = 3  # over a branch's share: its openness in a random graph. Hubs make medians far higher
_STRAY = 0.6  # of the median leak


def find_islands(run: Run, ties: Ties, tree: PlaceTree, *, only_sure: bool) -> Indices:
    """By node, with the rest as one more."""
    sizes, volumes, leaving, within = native.weigh_branches(run, ties, tree.leaves, tree.merges).T
    judged = np.flatnonzero((sizes >= LEAST_NODES) & (2 * sizes <= len(ties)) & (within > 0))
    if not len(judged):
        return np.zeros(len(ties), np.int32)
    parents = np.full(len(sizes), len(sizes) - 1)
    parents[tree.merges[:, :2].astype(np.int64)] = np.arange(tree.n_leaves, len(sizes))[:, None]
    openness = np.full(len(sizes), np.inf)
    own = np.maximum(leaving[judged], 0) / within[judged]
    usual = np.minimum(_medians_by_size(own, sizes[judged]), _RANDOM * len(ties) / sizes[judged])
    openness[judged] = own / np.maximum(usual, 1e-9)
    branches = _best_of_their_lines(
        np.flatnonzero(openness < _GAP * _RARE), parents, sizes, openness
    )
    ranked = np.sort(openness[branches])
    may_be_last = ranked < _RARE
    if only_sure:
        may_be_last &= np.append(ranked[1:], 1) > _GAP * ranked
    islands = branches[openness[branches] <= ranked[may_be_last].max(initial=-1)]
    if not 0 < len(islands) < MOST_COMPARED:
        return np.zeros(len(ties), np.int32)
    parents[islands] = islands
    for _ in range(len(parents).bit_length()):
        parents = parents[parents]
    usual_leak = float(np.median(leaving[judged] / volumes[judged]))
    return _without_strays(run, ties, renumber(parents[tree.leaves]), _STRAY * usual_leak)


def _medians_by_size(values: Floats, sizes: Floats) -> Floats:
    """For each, of those from about a quarter of its size to twice."""
    octaves, medians = np.frexp(sizes)[1], np.empty(len(values))
    for octave in np.unique(octaves):
        is_alike = (octave - 2 <= octaves) & (octaves <= octave + 1)
        medians[octaves == octave] = np.median(values[is_alike])
    return medians


def _best_of_their_lines(
    branches: Counts, parents: Counts, sizes: Floats, openness: Floats
) -> Counts:
    """A branch, and one around it of under twice the size, are the same island."""
    is_beaten = np.zeros(len(sizes), bool)
    inner, outer = branches, parents[branches]
    while len(inner):
        is_alike = sizes[outer] < 2 * sizes[inner]
        inner, outer = inner[is_alike], outer[is_alike]
        is_beaten[np.where(openness[outer] > openness[inner], outer, inner)] = True
        outer = parents[outer]
    return branches[~is_beaten[branches]]


def _without_strays(run: Run, ties: Ties, labels: Indices, most_leak: float) -> Indices:
    """What islands leave over may be no cluster. It then joins the one that it is tied to most."""
    count = int(labels.max()) + 1
    native.settle(run, ties, labels, count, 2)
    between = native.weights_between(run, ties, labels, count)
    stays = (np.bincount(labels) >= LEAST_NODES) & (ties.shares_and_leaks(between)[1] < most_leak)
    hosts = np.where(stays, np.arange(count), np.where(stays, between, -1).argmax(axis=1))
    return renumber(hosts)[labels]
