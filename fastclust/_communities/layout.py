"""Positions in the plane: t-SNE of a few hundred groups of nodes, with their ties as affinities."""

from __future__ import annotations

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree, clusters_of_leaves
from fastclust._native import communities as native

_GROUPS = 400
_STEPS = 300


def lay_out(ties: Ties, tree: PlaceTree, labels: Indices, rng: np.random.Generator) -> Floats:
    """By node. Each lies near its group, drawn towards the groups of its ties."""
    with start_run() as run:
        groups = clusters_of_leaves(run, tree.merges, min(_GROUPS, tree.n_leaves))[tree.leaves]
        n_groups = int(groups.max()) + 1
        between = native.weights_between(run, ties, groups, n_groups)
    homes = commonest(groups, labels)
    # Ties within a cluster count more, so that it stays in one piece.
    sites = _embed(between * np.where(homes[:, None] == homes, 1, 0.3), homes, rng)
    # A node that moved out of its group's cluster goes to the group of a fellow member.
    at_home = homes[groups] == labels
    stand_ins = np.full(int(labels.max()) + 1, -1)
    stand_ins[labels[at_home]] = groups[at_home]
    groups = np.where(at_home | (stand_ins[labels] < 0), groups, stand_ins[labels])
    xy: Floats = sites[groups]
    starts = ties.indptr[:-1]
    weights = ties.weights * (labels[ties.others] == np.repeat(labels, np.diff(ties.indptr)))
    totals = np.add.reduceat(weights, starts)
    own = np.where(at_home & (totals > 0), totals / 2, 1e-9)
    for axis in xy.T:
        pulled = np.add.reduceat(weights * axis[ties.others], starts)
        axis[:] = (pulled + own * axis) / (totals + own)
    xy += rng.normal(0, 0.006 * (np.ptp(sites) or 1), xy.shape)
    return xy


def commonest(groups: Indices, labels: Indices) -> Indices:
    """The label that most of each group has."""
    k = int(labels.max()) + 1
    counts = np.bincount(groups.astype(np.int64) * k + labels, minlength=(groups.max() + 1) * k)
    return np.asarray(counts.reshape(-1, k).argmax(axis=1), np.int32)


def _embed(between: Floats, homes: Indices, rng: np.random.Generator) -> Floats:
    """Each cluster's groups start together, and attraction is stronger at first."""
    np.fill_diagonal(between, 0)
    shares = between / np.maximum(between.sum(axis=1, keepdims=True), 1e-300)
    affinities = ((shares + shares.T) / 2).astype(np.float32)
    start = rng.normal(size=(homes.max() + 1, 2))[homes] + rng.normal(0, 0.1, (len(homes), 2))
    sites, velocity = start.astype(np.float32), np.zeros(start.shape, np.float32)
    for step in range(_STEPS):
        across, up = (axis[:, None] - axis for axis in sites.T)
        near = 1 / (1 + across * across + up * up)
        pull = 4 if step < _STEPS // 3 else 1.5
        forces = near * (pull * affinities - near * (len(near) / near.sum()))
        velocity = 0.8 * velocity + 0.3 * (forces @ sites - forces.sum(axis=1)[:, None] * sites)
        sites += velocity
    return sites.astype(np.float64)
