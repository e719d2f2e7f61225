"""Nearest rows and leader clustering, from the whole matrix of distances."""

import numpy as np


def nearest(matrix, k, own=False):
    """(indices, distances) by (distance, row). With `own`, a row comes first in its own line."""
    ranked = np.where(np.eye(len(matrix), dtype=bool), -1, matrix) if own else matrix
    indices = np.argsort(ranked, axis=1, kind="stable")[:, :k]
    distances = np.maximum(np.take_along_axis(ranked, indices, axis=1), 0)
    return np.where(distances < np.inf, indices, -1), distances
