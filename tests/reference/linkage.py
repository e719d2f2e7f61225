"""Replays a hierarchy, measuring clusters by each method's definition."""

from itertools import combinations

import numpy as np


class Clusters:
    """Each cluster is known by its lowest row."""

    def __init__(self, method, distances, X, weights):
        self.method, self.distances = method, distances
        self.owners = np.arange(len(distances))
        self.totals = weights.copy()
        self.means = None if X is None else np.array(X, dtype=float) - X[0]
        self.points = None if X is None else self.means.copy()
        self.weights = weights.copy()

    def merge(self, low, high):
        if self.method in ("weighted", "median"):  # the two parts count equally
            for part in (low, high):
                self.weights[self.owners == part] /= self.totals[part]
        self.owners[self.owners == high] = low
        members = self.owners == low
        self.totals[low] = self.weights[members].sum()
        if self.means is not None:
            self.means[low] = self.weights[members] @ self.points[members] / self.totals[low]

    def distances_from(self, cluster):
        n, members = len(self.owners), self.owners == cluster
        if self.method == "single":
            line = np.full(n, np.inf)
            np.minimum.at(line, self.owners, self.distances[members].min(axis=0))
        elif self.method == "complete":
            line = np.zeros(n)
            np.maximum.at(line, self.owners, self.distances[members].max(axis=0))
        elif self.method in ("average", "weighted"):
            sums = self.weights[members] @ self.distances[members] * self.weights
            line = np.bincount(self.owners, sums, n) / self.totals / self.totals[cluster]
        else:
            line = np.linalg.norm(self.means - self.means[cluster], axis=1)
            if self.method == "ward":
                line *= np.sqrt(2 / (1 / self.totals + 1 / self.totals[cluster]))
        line[self.owners != np.arange(n)] = line[cluster] = np.inf
        return line


def assert_every_merge_is_closest(Z, method, distances, X=None, weights=None, graph=None):
    """With a dense `graph`, only clusters that share an edge count, for as long as any do."""
    n = len(distances)
    assert Z.shape == (n - 1, 4)
    clusters = Clusters(method, distances, X, np.ones(n) if weights is None else weights * 1.0)
    between = distances + np.diag(np.full(n, np.inf))
    if method == "ward":
        between *= np.sqrt(2 / np.add.outer(1 / clusters.totals, 1 / clusters.totals))
    nearest = between.argmin(axis=1)
    adjacent = (
        np.zeros(0) if graph is None else ((graph != 0) | (graph.T != 0)) & (between < np.inf)
    )
    lowest_rows, slack = dict(enumerate(range(n))), 1e-13 * distances.max()
    for step, (a, b, height, size) in enumerate(Z):
        assert a < b
        low, high = sorted([lowest_rows.pop(int(a)), lowest_rows.pop(int(b))])
        least = between[np.arange(n), nearest].min()
        if adjacent.any():
            assert adjacent[low, high], f"merge {step} has no edge"
            least = between[adjacent].min()
            adjacent[low] = adjacent[:, low] = adjacent[low] | adjacent[high]
            adjacent[high] = adjacent[:, high] = adjacent[low, low] = False
        assert between[low, high] <= least * (1 + 1e-11) + slack, f"merge {step} is not closest"
        assert abs(height - least) <= least * 1e-11 + slack, f"merge {step} has the wrong height"
        lowest_rows[n + step] = low
        clusters.merge(low, high)
        assert size == np.count_nonzero(clusters.owners == low)
        between[high] = between[:, high] = np.inf
        between[low] = between[:, low] = clusters.distances_from(low)
        # The new cluster's own line covers every pair that it is part of.
        stale = (nearest == low) | (nearest == high)
        stale[low] = True
        stale &= clusters.owners == np.arange(n)
        nearest[stale] = between[stale].argmin(axis=1)


def kruskal(distances):
    """Single linkage with the stated tie rule: the lowest pair of rows first."""
    n = len(distances)
    numbers, merges = np.arange(n), []
    for height, i, j in sorted((distances[pair], *pair) for pair in combinations(range(n), 2)):
        if numbers[i] != numbers[j]:
            pair = sorted([numbers[i], numbers[j]])
            members = np.isin(numbers, pair)
            numbers[members] = n + len(merges)
            merges.append([*pair, height, members.sum()])
    return np.array(merges)


def genie(distances, threshold, weights=None):
    """From the paper, on the tree that Kruskal's method finds."""
    n = len(distances)
    edges, numbers = [], np.arange(n)
    for height, i, j in sorted((distances[pair], *pair) for pair in combinations(range(n), 2)):
        if numbers[i] != numbers[j]:
            numbers[numbers == numbers[j]] = numbers[i]
            edges.append((height, [i, j]))
    numbers, merges = np.arange(n), []
    while edges:
        size_of = np.bincount(numbers, weights)
        sizes = size_of[np.unique(numbers)]
        gini = np.abs(np.subtract.outer(sizes, sizes)).sum() / 2 / ((len(sizes) - 1) * sizes.sum())
        height, rows = edge = next(
            edge for edge in edges if gini <= threshold or sizes.min() in size_of[numbers[edge[1]]]
        )
        edges.remove(edge)
        pair = sorted(numbers[rows])
        members = np.isin(numbers, pair)
        numbers[members] = n + len(merges)
        merges.append([*pair, height, members.sum()])
    return np.array(merges)
