"""The CF tree from the paper's definitions. An entry keeps its rows, and nothing is incremental."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass
class Entry:
    rows: np.ndarray
    child: list | None = None


def radius(rows):
    return np.sqrt(((rows - rows.mean(axis=0)) ** 2).sum(axis=1).mean())


def diameter(rows):
    n = len(rows)
    return np.sqrt(((rows[:, None] - rows) ** 2).sum() / (n * (n - 1))) if n > 1 else 0.0


def scatter(rows):
    return len(rows) * radius(rows) ** 2


DISTANCES = {
    "D0": lambda a, b: np.linalg.norm(a.mean(axis=0) - b.mean(axis=0)),
    "D1": lambda a, b: np.abs(a.mean(axis=0) - b.mean(axis=0)).sum(),
    "D2": lambda a, b: np.sqrt(((a[:, None] - b) ** 2).sum(axis=2).mean()),
    "D3": lambda a, b: diameter(np.vstack([a, b])),
    "D4": lambda a, b: scatter(np.vstack([a, b])) - scatter(a) - scatter(b),
}


class ReferenceTree:
    def __init__(self, threshold, branching, leaf_size, absorb="radius", distance="D0"):
        self.threshold, self.branching, self.leaf_size = threshold, branching, leaf_size
        self.size = {"radius": radius, "diameter": diameter}[absorb]
        self.distance = DISTANCES[distance]
        self.root = []
        self.n_joins = self.n_resplits = 0

    def insert(self, X):
        for row in X:
            self._insert(self.root, row[None])
            if not self._fits(self.root):
                self.root = self._split(self.root)
        return self

    def levels(self):
        levels = [self.root]
        while levels[-1][0].child:
            levels.append([entry for parent in levels[-1] for entry in parent.child])
        return [[entry.rows for entry in level] for level in levels]

    def _insert(self, node, row):
        if not node:
            node.append(Entry(row))
            return
        at = int(np.argmin([self.distance(entry.rows, row) for entry in node]))
        entry, joined = node[at], np.vstack([node[at].rows, row])
        if entry.child is None and self.size(joined) > self.threshold:
            node.append(Entry(row))
            return
        entry.rows = joined
        if entry.child is not None:
            self._insert(entry.child, row)
            if not self._fits(entry.child):
                node[at], sibling = self._split(entry.child)
                node.append(sibling)
                if self._fits(node):
                    self._refine(node, just_made=(at, len(node) - 1))

    def _refine(self, node, just_made):
        i, j = self._pair(node, min)
        if (i, j) == just_made:
            return
        joined = node[i].child + node[j].child
        if self._fits(joined):
            self.n_joins += 1
            node[i] = _parent_of(joined)
            del node[j]
        else:
            self.n_resplits += 1
            node[i], node[j] = self._split(joined)

    def _split(self, node):
        seeds = self._pair(node, max)
        sides = [seeds[0]], [seeds[1]]
        for i, entry in enumerate(node):
            if i not in seeds:
                side = int(np.argmin([self.distance(node[s].rows, entry.rows) for s in seeds]))
                is_full = len(sides[side]) == self._capacity(node)
                sides[1 - side if is_full else side].append(i)
        return [_parent_of([node[i] for i in sorted(side)]) for side in sides]

    def _pair(self, node, choose):
        pairs = combinations(range(len(node)), 2)
        return choose(pairs, key=lambda pair: self.distance(*(node[i].rows for i in pair)))

    def _capacity(self, node):
        return self.leaf_size if node[0].child is None else self.branching

    def _fits(self, node):
        return len(node) <= self._capacity(node)


def _parent_of(node):
    return Entry(np.vstack([entry.rows for entry in node]), node)


def weighted_average_diameter(X, labels):
    """The paper's measure of quality."""
    clusters = [X[labels == label] for label in range(labels.max() + 1)]
    pair_sums = sum(2 * len(rows) * scatter(rows) for rows in clusters)
    return np.sqrt(pair_sums / sum(len(rows) * (len(rows) - 1) for rows in clusters))
