"""DBSCAN straight from its definition, on a whole matrix of distances."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def nearest_core(distances, eps, cores):
    """For each line, the first of `cores` at the least distance within eps, or -1."""
    if not len(cores):
        return np.full(len(distances), -1)
    within = distances[:, cores]
    return np.where(within.min(axis=1) <= eps, cores[within.argmin(axis=1)], -1)


def dbscan(distances, eps, min_samples, weights=None, tie_order=None):
    """Returns (labels, is_core). `tie_order` lists the rows, those that win ties first."""
    n = len(distances)
    weights = np.ones(n) if weights is None else weights
    order = np.arange(n) if tie_order is None else np.asarray(tie_order)
    near = (distances <= eps) | np.eye(n, dtype=bool)
    is_core = (near @ weights >= min_samples) & (weights > 0)
    components = connected_components(near & is_core & is_core[:, None])[1]
    joined = np.where(is_core, np.arange(n), nearest_core(distances, eps, order[is_core[order]]))
    return np.where(joined >= 0, components[joined], -1), is_core
