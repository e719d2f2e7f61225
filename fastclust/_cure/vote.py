"""The choice among fits to several samples."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Counts, Floats, Indices

_ALIKE = 0.75  # the least overlap of two versions of one cluster


def _overlaps(cells: Counts, n_pairs: int, k: int) -> Floats:
    """For each cluster of either labelling of a pair, its best Jaccard index with one of the
    other's, or NaN if it is empty. `cells` places the rows in a table by pair, label and label."""
    if n_pairs * k * k <= cells.size:
        counts = np.bincount(cells.ravel())
        filled = np.flatnonzero(counts)
        shared = counts[filled]
    else:
        filled, shared = np.unique(cells, return_counts=True)
    pairs, within = np.divmod(filled, k * k)
    clusters = (2 * k * pairs + np.array([within // k, k + within % k])).ravel()
    sizes = np.bincount(clusters, np.tile(shared, 2))[clusters].reshape(2, -1)
    best = np.zeros((n_pairs, 2 * k))
    np.maximum.at(best.ravel(), clusters, np.tile(shared / (sizes.sum(0) - shared), 2))
    return np.where(best > 0, best, np.nan)


class Vote:
    """Labellings of the same rows in up to k clusters, of which the most typical wins."""

    def __init__(self, k: int) -> None:
        self._k = k
        self._cells: list[Counts] = []  # each labelling's part of the places for `_overlaps`
        self._scores: list[tuple[int, float]] = []  # (how many are alike, total overlap)

    def add(self, labels: Indices) -> None:
        k, count, n_alike, total = self._k, len(self._cells), 1, 0.0
        if count:
            found = _overlaps(np.add(self._cells, labels.astype(np.int64) * k), count, k)
            least, sums = np.fmin.reduce(found, 1).tolist(), np.nansum(found, 1)
            for at, mean in enumerate((sums / (found > 0).sum(1)).tolist()):
                is_alike = int(least[at] >= _ALIKE)
                self._scores[at] = (self._scores[at][0] + is_alike, self._scores[at][1] + mean)
                n_alike, total = n_alike + is_alike, total + mean
        self._cells.append(labels + np.int64(count * k * k))
        self._scores.append((n_alike, total))

    @property
    def most_alike(self) -> int:
        return max(self._scores, default=(0, 0.0))[0]

    @property
    def winner(self) -> int:
        return self._scores.index(max(self._scores))
