"""Spherical k-means, until no label changes. No cluster may become empty."""

import numpy as np


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def spherical_kmeans(X, init, weights):
    X, centers, labels = unit(X), unit(init), None
    while not np.array_equal(labels, labels := (X @ centers.T).argmax(axis=1)):
        centers = unit((labels == np.arange(len(centers))[:, None]) * weights @ X)
    return labels, centers, weights @ (1 - (X * centers[labels]).sum(axis=1))
