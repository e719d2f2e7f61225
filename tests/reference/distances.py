"""The distance of record in NumPy: float64 differences, added in column order."""

import math

import numpy as np

from fastclust._spaces.metrics import METRICS
from fastclust._spaces.space import read_space

EARTH_RADIUS = 6371008.8


def metrics_on(*inputs):
    """Each (metric, p) of the package's table that reads one of these.

    Correlation refuses constant rows, which narrow test data is full of. It has tests of its own.
    """
    return [
        (facts.name, p)
        for facts in METRICS.values()
        if facts.reads in inputs and not facts.is_centred
        for p in ((3, 1.5) if facts.takes_power else (None,))
    ]


POINT_METRICS = metrics_on("points")

_power = np.vectorize(math.pow, otypes=[float])


def coordinates(X, metric):
    """Unit vectors are the library's own, to the bit. test_space checks them against formulas."""
    if metric not in ("cosine", "haversine", "geographic"):
        return np.asarray(X, float)
    space = read_space(X, metric)
    return space.values / space.lengths[:, None] if metric == "cosine" else space.values


def distances(A, B, metric="euclidean", p=None):
    if metric == "jaccard":
        return np.array([[len(a ^ b) / len(a | b) if a & b else 1.0 for b in B] for a in A])
    A, B = coordinates(A, metric), coordinates(B, metric)
    gaps = [np.abs(a[:, None] - b) for a, b in zip(A.T, B.T, strict=True)]
    if metric == "manhattan":
        return sum(gaps)
    if metric == "hamming":
        return sum(gap > 0 for gap in gaps) / len(gaps)
    if metric == "chebyshev":
        return np.max(gaps, axis=0)
    if metric == "minkowski":
        widest = np.max(gaps, axis=0)
        shares = [gap / np.where(widest > 0, widest, 1) for gap in gaps]
        terms = [
            math.prod([share] * p) if isinstance(p, int) else _power(share, p) for share in shares
        ]
        return widest * _power(sum(terms), 1 / p)
    squares = sum(gap * gap for gap in gaps)
    if metric == "euclidean":
        return np.sqrt(squares)
    if metric == "cosine":
        return np.where(abs(squares - 2) <= 2**-39, 1, np.minimum(squares, 4) / 2)
    angles = 2 * np.vectorize(math.asin)(np.sqrt(np.minimum(squares, 4)) / 2)
    return angles * (EARTH_RADIUS if metric == "geographic" else 1)
