"""Seeded rows full of ties and copies, in every metric, with their true distances."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from tests.neighbors.cases import baskets, draw_rows
from tests.reference.distances import coordinates, distances, metrics_on

METRICS = [
    *metrics_on("points", "angles"),
    ("jaccard", None),
    ("precomputed", None),
    ("graph", None),
]
SHAPES = ["lattice", "copies", "far", "skewed", "blobs"]


@dataclass
class Case:
    X: object
    options: dict
    D: np.ndarray
    ranks: np.ndarray  # the order that settles ties


@cache
def case(metric, p, seed, most_rows=110):
    rng = np.random.default_rng([seed, len(metric)])
    n, options = int(rng.integers(most_rows // 2, most_rows)), {"metric": metric, "p": p}
    if metric == "jaccard":
        X = [basket for basket in baskets(seed) if basket][:n]
        order = sorted(range(len(X)), key=lambda row: sorted(X[row]))
        return Case(X, options, distances(X, X, metric), np.argsort(order))
    on_sphere = metric in ("haversine", "geographic")
    d = (
        2
        if on_sphere
        else [2, 3, 1, 2, 40, 3, 9, 2, 3, 13][seed % 10] + (metric == "correlation") * 3
    )
    X = draw_rows(rng, n, d, SHAPES[seed % 5])
    if on_sphere:
        X = np.clip(X % 40 + [60, 165], -90, [90, 360])
        X = np.radians(X) if metric == "haversine" else X
    if metric not in ("precomputed", "graph"):
        X = X.astype(np.float32 if seed % 3 == 1 else np.float64)
        order = np.lexsort(coordinates(X, metric).T[::-1])
        return Case(X, options, distances(X, X, metric, p), np.argsort(order))
    X = D = distances(X, X)
    if metric == "graph":
        D = np.where(np.quantile(D, 0.15) >= D, D, np.inf)
        X = sparse.csr_array((D[np.inf > D], np.nonzero(np.inf > D)), D.shape) if seed % 2 else D
    return Case(X, {"metric": "precomputed"}, D, np.arange(n))
