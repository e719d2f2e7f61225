"""Seeded rows with ties, copies and pairs at exactly the radius, and their true distances."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fastclust._native.neighbors import KeptCores
from fastclust._spaces.space import Space, read_space
from tests.reference.distances import coordinates, distances, metrics_on

METRICS = metrics_on("points", "angles")
METHODS = ["grid", "tree", "pivots", "scan", "bytes", "halves"]
N_CASES = 10


@dataclass
class Case:
    space: Space
    distances: np.ndarray
    radii: list[float]
    tie_order: np.ndarray


def draw_rows(rng, n, d, shape):
    blobs = rng.normal(size=(5, d))[rng.integers(5, size=n)] * 6 + rng.normal(size=(n, d))
    if shape == "lattice":
        return rng.integers(1, 2 + round(n ** (1 / d)), size=(n, d)).astype(float)
    if shape == "copies":
        return blobs[rng.zipf(1.2, n) % n]
    if shape == "far":
        return np.round(blobs * 2) + 1e6 * rng.integers(1, 3, size=(n, 1))
    if shape == "skewed":
        return blobs * np.exp(2 * rng.normal(size=(n, 1)))
    return blobs


@cache
def point_case(metric, p, seed):
    rng = np.random.default_rng([seed, len(metric)])
    on_sphere = metric in ("haversine", "geographic")
    d = 2 if on_sphere else [2, 3, 1, 2, 40, 3, 5, 2, 3, 13][seed % 10]
    n = int(rng.integers(40, 130) if p or d > 20 else rng.integers(150, 330))
    X = draw_rows(rng, n, d, ["lattice", "copies", "far", "skewed", "blobs"][seed % 5])
    if on_sphere:
        X = np.clip(X % 40 + [60, 165], -90, [90, 360])
        X = np.radians(X) if metric == "haversine" else X
    X = X.astype(np.float32 if seed % 3 == 1 else np.float64)
    matrix = distances(X, X, metric, p)
    radii = np.quantile(matrix, [0.015, 0.06, 0.5], method="nearest").tolist()
    return Case(read_space(X, metric, p), matrix, radii, np.lexsort(coordinates(X, metric).T[::-1]))


def baskets(seed):
    rng = np.random.default_rng(seed)
    sizes, offsets = rng.integers(0, 7, 150), 5 * rng.integers(4, size=150)
    return [
        set((rng.integers(8, size=s) + o).tolist()) for s, o in zip(sizes, offsets, strict=True)
    ]


def basket_distances(A, B):
    """An empty set is near nothing, whatever the radius."""
    matrix = distances(A, B, "jaccard")
    matrix[[not a for a in A]] = matrix[:, [not b for b in B]] = np.inf
    return matrix


def nearest_cores(run, queries, cores, eps, method):
    return KeptCores(run, queries, cores, eps, method).nearest(run, queries)
