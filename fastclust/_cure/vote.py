"""The choice among fits to several samples."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Floats, Indices

_ALIKE = 0.75  # the least overlap of two versions of one cluster


def _overlaps(labels: Indices, others: Indices) -> Floats:
    """For each cluster of either labelling, its best Jaccard index with one of the other's."""
    height, width = int(labels.max()) + 1, int(others.max()) + 1
    shared = np.bincount(labels * width + others, minlength=height * width).reshape(height, width)
    indices = shared / np.maximum(shared.sum(1)[:, None] + shared.sum(0) - shared, 1)
    best = np.concatenate([indices.max(1), indices.max(0)])
    return best[best > 0]


class Vote:
    """Labellings of the same rows, of which the most typical wins."""

    def __init__(self) -> None:
        self._labellings: list[Indices] = []
        self._scores: list[tuple[int, float]] = []  # (how many are alike, total overlap)

    def add(self, labels: Indices) -> None:
        n_alike, total = 1, 0.0
        for at, earlier in enumerate(self._labellings):
            found = _overlaps(labels, earlier)
            is_alike, mean = int(found.min() >= _ALIKE), float(found.mean())
            self._scores[at] = (self._scores[at][0] + is_alike, self._scores[at][1] + mean)
            n_alike, total = n_alike + is_alike, total + mean
        self._labellings.append(labels)
        self._scores.append((n_alike, total))

    @property
    def most_alike(self) -> int:
        return max(self._scores, default=(0, 0.0))[0]

    @property
    def winner(self) -> int:
        return self._scores.index(max(self._scores))
