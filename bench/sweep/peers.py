"""Peers that are put together from several calls, and what the cases hand to both sides."""

from typing import Any

import fastcluster
import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin
from sklearn.preprocessing import MultiLabelBinarizer

from bench.harness import Call


def is_narrow(X: Any) -> bool:
    """Whether trees and plain loops have a chance against matrix products."""
    return not sparse.issparse(X) and X.shape[1] <= 16


def linkages(X: Any, method: str, metric: str = "euclidean") -> dict[str, Call]:
    def by_products() -> Any:
        matrix = pairwise_distances(X, metric=metric)
        return fastcluster.linkage(squareform(matrix, checks=False), method)

    if not is_narrow(X):
        return {"BLAS linkage": by_products}
    on_vectors = method in ("single", "ward", "centroid", "median")
    link = fastcluster.linkage_vector if on_vectors else fastcluster.linkage
    return {"fastcluster": lambda: link(X, method, metric)}


def rough_labels(X: Any, k: int) -> Any:
    """By the nearest of k evenly spaced rows."""
    nearest = pairwise_distances_argmin(X, X[np.arange(k) * (X.shape[0] // k)])
    return np.unique(nearest, return_inverse=True)[1]


def one_hot_baskets(baskets: Any) -> Any:
    return sparse.csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(baskets))
