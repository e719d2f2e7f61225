"""Nearest rows and leader clustering, from the whole matrix of distances."""

import numpy as np


def nearest(matrix, k, own=False):
    """(indices, distances) by (distance, row). With `own`, a row comes first in its own line."""
    ranked = np.where(np.eye(len(matrix), dtype=bool), -1, matrix) if own else matrix
    indices = np.argsort(ranked, axis=1, kind="stable")[:, :k]
    distances = np.maximum(np.take_along_axis(ranked, indices, axis=1), 0)
    return np.where(distances < np.inf, indices, -1), distances


def leader(matrix, radius, order, tie_order):
    """The leader of each row. Of equally near leaders, the first in `tie_order` wins."""
    near = (matrix <= radius) & ~np.eye(len(matrix), dtype=bool)
    crowds = near.sum(axis=1) if order == "density" else np.zeros(len(matrix))
    leaders = []
    for row in np.argsort(-crowds, kind="stable"):
        if not near[row, leaders].any():
            leaders.append(row)
    ranked = np.asarray(tie_order)[np.isin(tie_order, leaders)]
    chosen = ranked[matrix[:, ranked].argmin(axis=1)]
    chosen[leaders] = leaders
    return chosen
