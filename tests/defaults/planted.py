"""Seeded data with clusters of unequal size, scattered rows and copies, for the defaults' tests."""

from typing import NamedTuple

import numpy as np

from fastclust.metrics import adjusted_rand


class Planted(NamedTuple):
    X: np.ndarray
    truth: np.ndarray  # -1 for a scattered row
    centers: np.ndarray

    @property
    def k(self):
        return len(self.centers)

    def agreement(self, labels):
        """The adjusted Rand index on the rows of the clusters, with noise as a miss."""
        return adjusted_rand(self.truth[self.truth >= 0], labels[self.truth >= 0])

    def n_found(self, labels):
        """How many clusters have a label that takes 90% of their rows and few of another's."""
        truth, labels = self.truth[self.truth >= 0], labels[self.truth >= 0]
        counts = np.zeros((self.k, labels.max() + 2))
        np.add.at(counts, (truth, labels), 1)
        clustered = counts[:, :-1]
        is_most = (clustered >= 0.9 * counts.sum(1)[:, None]) & (
            clustered >= 0.9 * clustered.sum(0)
        )
        return int(is_most.sum())


def plant(seed, n_rows=6000, *, n_columns=None, k=None, ratio=30, apart=25, scatter=0.01, reach=1):
    """Round clusters whose rows lie about 1 from their centre, in a random order.

    The largest has `ratio` times the rows of the smallest, and centres are at least `apart` from
    each other. A share `scatter` of the rows is uniform over a box `reach` times as wide as that of
    the centres. A tenth of the rows are copies of 20 others. The seed also picks what isn't given,
    and the type, the scale and the origin.
    """
    rng = np.random.default_rng(seed)
    k = k or int(rng.integers(3, 13))
    d = n_columns or int(rng.choice([2, 3, 8, 32]))
    side = apart * (1 + 2 * k ** (1 / d)) / np.sqrt(d)
    centers = np.empty((0, d))
    while len(centers) < k:
        new = rng.uniform(-side, side, (1, d))
        if (np.linalg.norm(centers - new, axis=1) >= apart).all():
            centers = np.r_[centers, new]

    n_scattered, n_copies = round(scatter * n_rows), n_rows // 10
    n_drawn = n_rows - n_scattered - n_copies
    shares = np.cumsum(np.geomspace(1, ratio, k))
    truth = np.searchsorted(shares, (np.arange(n_drawn) + 0.5) / n_drawn * shares[-1])
    X = centers[truth] + rng.standard_normal((n_drawn, d)) / np.sqrt(d)
    copied = rng.choice(rng.choice(n_drawn, 20), n_copies)
    X = np.r_[X, X[copied], rng.uniform(-side, side, (n_scattered, d)) * reach]
    truth = np.r_[truth, truth[copied], np.full(n_scattered, -1)]

    order, scale = rng.permutation(n_rows), 10.0 ** rng.integers(-3, 4)
    origin = rng.choice([0, 1000]) * scale
    X = (origin + scale * X[order]).astype(rng.choice([np.float32, np.float64]))
    return Planted(X, truth[order], origin + scale * centers)
