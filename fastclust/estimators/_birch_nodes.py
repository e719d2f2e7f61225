"""A CF tree as the linked objects that programs walk from scikit-learn's `Birch.root_`."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fastclust._base.types import Floats
from fastclust._birch.result import CFTree


@dataclass(eq=False)
class Subcluster:
    """An entry of a node."""

    n_samples_: int
    linear_sum_: Floats
    squared_sum_: float
    centroid_: Floats
    radius: float
    child_: Node | None = field(default=None, repr=False)


@dataclass(eq=False)
class Node:
    is_leaf: bool
    subclusters_: list[Subcluster] = field(default_factory=list, repr=False)
    prev_leaf_: Node | None = field(default=None, repr=False)
    next_leaf_: Node | None = field(default=None, repr=False)

    @property
    def centroids_(self) -> Floats:
        return np.array([entry.centroid_ for entry in self.subclusters_])


def build_nodes(tree: CFTree) -> tuple[Node, Node]:
    """The root, and an empty leaf that heads the chain of all leaves."""
    levels = tree.levels
    root = Node(is_leaf=len(levels) == 1)
    nodes = [root]  # of one level; the root's entries have parent -1, which finds it too
    for depth, level in enumerate(levels, 1):
        _, sums, squares = level.classic()
        columns = level.sizes.tolist(), sums, squares.tolist(), level.centers, level.radii.tolist()
        entries = list(map(Subcluster, *columns))
        for entry, parent in zip(entries, level.parents.tolist(), strict=True):
            nodes[parent].subclusters_.append(entry)
        if depth < len(levels):
            nodes = [Node(is_leaf=depth + 1 == len(levels)) for _ in entries]
            for entry, child in zip(entries, nodes, strict=True):
                entry.child_ = child
    head = Node(is_leaf=True)
    for leaf, following in pairwise([head, *nodes]):
        leaf.next_leaf_, following.prev_leaf_ = following, leaf
    return root, head
