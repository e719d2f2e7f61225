"""Inputs that take linkage down its different paths."""

import numpy as np

METHODS = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]
ANY_METRIC, ON_CENTRES = METHODS[:4], METHODS[4:]


def blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(-8, 8, (5, d))[rng.integers(5, size=n)] + rng.normal(size=(n, d))


def grid(n, d, side, seed=0):
    """Small whole numbers: full of ties and duplicates."""
    return np.random.default_rng(seed).integers(side, size=(n, d)).astype(float)


AWKWARD = {
    "grid": grid(200, 2, 12),
    "corners": grid(150, 6, 2),
    "line": np.arange(150.0)[:, None],
    "widening gaps": np.cumsum(1.02 ** np.arange(300))[:, None],
    "simplex": np.eye(70),
    "all equal": np.ones((50, 3)),
    "star": np.r_[np.zeros((1, 40)), np.diag(1 + np.arange(40) / 400)],
}
