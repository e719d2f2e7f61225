"""HDBSCAN level by level from the top, and DBCV, on a whole matrix. Weights are whole numbers."""

from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components


def core_distances(D, min_samples):
    padded = np.c_[
        np.where(np.eye(len(D), dtype=bool), 0, D), np.full((len(D), min_samples), np.inf)
    ]
    return np.sort(padded)[:, min_samples - 1]


def reachability(D, cores):
    """With each row's core distance on the diagonal."""
    return np.maximum(np.where(np.eye(len(D), dtype=bool), 0, D), np.maximum.outer(cores, cores))


def spanning_tree(R, D, ranks):
    """Kruskal's method, by (R, D, the ranks of the ends). Gives (row, later row, length)."""
    i, j = np.triu_indices(len(R), 1)
    low, high = np.minimum(ranks[i], ranks[j]), np.maximum(ranks[i], ranks[j])
    owners, edges = np.arange(len(R)), []
    for at in np.lexsort((high, low, D[i, j], R[i, j])):
        a, b = i[at], j[at]
        if owners[a] != owners[b]:
            owners[owners == owners[b]] = owners[a]
            edges.append((a, b, R[a, b]))
            if len(edges) == len(R) - 1:
                break
    return edges


@dataclass(eq=False)
class Cluster:
    rows: np.ndarray
    birth: float
    parent: "Cluster | None" = None
    death: float = np.inf
    children: list = field(default_factory=list)
    stability: "Fraction | float" = 0

    def family(self):
        return [self, *(c for child in self.children for c in child.family())]


def inverse(level):
    return np.inf if level == 0 else 0 if level == np.inf else 1 / Fraction(level)


def condense(R, least):
    """The root, and each row's last cluster and last level."""
    root = Cluster(np.arange(len(R)), np.inf)
    homes, levels = np.full(len(R), root), np.full(len(R), np.inf)
    heights = {edge[2] for edge in spanning_tree(R, R, np.arange(len(R)))} | set(R.diagonal())
    alive = [(root, root.rows)] if len(R) >= least else []
    for level in sorted(heights, reverse=True):
        before, alive = alive, []
        for cluster, rows in before:
            near = R[np.ix_(rows, rows)] < level
            count, owners = connected_components(near)
            parts = [rows[owners == c] for c in range(count) if (owners == c).sum() >= least]
            staying = parts[0] if len(parts) == 1 else []
            leaving = np.setdiff1d(rows, staying).astype(int)
            homes[leaving], levels[leaving] = cluster, level
            if len(leaving):
                cluster.stability += len(leaving) * (inverse(level) - inverse(cluster.birth))
            if len(parts) == 1:
                alive.append((cluster, staying))
                continue
            cluster.death = level
            cluster.children = [Cluster(part, level, cluster) for part in parts]
            alive += [(child, child.rows) for child in cluster.children]
    return root, homes, levels


def select(cluster, selection, allow_root, most):
    below = [c for child in cluster.children for c in select(child, selection, allow_root, most)]
    allowed = (cluster.parent or allow_root) and len(cluster.rows) <= (most or np.inf)
    wins = selection == "eom" and cluster.stability >= sum(c.stability for c in below) * (1 - 1e-9)
    return [cluster] if allowed and (wins or not cluster.children) else below


def hdbscan(
    D,
    least,
    min_samples,
    selection="eom",
    epsilon=0.0,
    allow_single_cluster=False,
    max_cluster_size=None,
):
    cores = core_distances(D, min_samples)
    root, homes, levels = condense(reachability(D, cores), least)
    chosen = set()
    for cluster in select(root, selection, allow_single_cluster, max_cluster_size):
        while cluster.birth <= epsilon and (cluster.parent is not root or allow_single_cluster):
            cluster = cluster.parent
        chosen.add(cluster)
    chosen -= {c for cluster in chosen for c in cluster.family()[1:]}
    labels, probabilities, persistence = np.full(len(D), -1), np.zeros(len(D)), np.zeros(len(D))
    for label, cluster in enumerate(chosen):
        limit = max(epsilon, root.death) if cluster is root and epsilon else np.inf
        for row in cluster.rows:
            if levels[row] <= limit and levels[row] < np.inf:
                labels[row] = label
                last = levels[row]
                probabilities[row] = 1 if last <= cluster.death else cluster.death / last
        held = np.maximum(levels[cluster.rows], cluster.death)
        if cluster is root or not held.all():
            persistence[cluster.rows] = 1
        else:
            persistence[cluster.rows] = 1 - 1 / np.mean(1 / held) / cluster.birth
    floors = [min(c.death for c in home.family()) for home in homes]
    scores = [
        1 if level == np.inf else 0 if level == floor else 1 - floor / level
        for floor, level in zip(floors, levels, strict=True)
    ]
    return {
        "labels": labels,
        "core_distances": cores,
        "probabilities": probabilities,
        "outlier_scores": np.array(scores, float),
        "persistence": persistence,
        "levels": levels,
        "n_condensed": len(root.family()),
    }


def assign_noise(labels, edges, farthest):
    """Along the edges in their order, a group without a label takes that of the first it meets."""
    labels, owners = labels.copy(), np.arange(len(labels))
    for a, b, length in edges:
        if length < farthest and min(labels[a], labels[b]) < 0:
            both = (owners == owners[a]) | (owners == owners[b])
            owners[both], labels[both] = owners[a], max(labels[a], labels[b])
    return labels


def dbcv(D, labels, dimensions, ranks):
    clusters = [np.flatnonzero(labels == c) for c in np.unique(labels[labels >= 0])]
    clusters = [rows for rows in clusters if len(rows) > 1]
    cores, inner, sparseness = np.zeros(len(D)), [], []
    for rows in clusters:
        within = D[np.ix_(rows, rows)]
        for row, line in zip(rows, within, strict=True):
            total = sum(Fraction(d) ** -dimensions for d in line[line > 0]) / (len(rows) - 1)
            cores[row] = float(total) ** (-1 / dimensions) if total else 0
        lesser_cores = np.minimum.outer(cores[rows], cores[rows])
        edges = spanning_tree(reachability(within, cores[rows]), lesser_cores, ranks[rows])
        is_inner = np.bincount([end for edge in edges for end in edge[:2]]) > 1
        inner.append(rows[is_inner] if is_inner.any() else rows)
        lengths = [length for a, b, length in edges if is_inner[a] and is_inner[b]]
        sparseness.append(max(lengths or [edge[2] for edge in edges]))
    R, score = reachability(D, cores), 0
    for rows, own, sparse in zip(clusters, inner, sparseness, strict=True):
        apart = min(R[np.ix_(own, other)].min() for other in inner if other is not own)
        score += len(rows) / len(D) * (apart - sparse) / (max(apart, sparse) or 1)
    return score
