"""The validity measures from a full distance matrix, by their definitions."""

import numpy as np


def members(labels):
    labels = np.asarray(labels)
    return [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]


def silhouette_samples(distances, labels):
    clusters = members(labels)
    scores = np.full(len(labels), np.nan)
    for own in clusters:
        for row in own:
            others = own[own != row]
            if len(others) == 0:
                scores[row] = 0
                continue
            a = distances[row, others].mean()
            b = min(distances[row, rows].mean() for rows in clusters if rows is not own)
            scores[row] = (b - a) / max(a, b) if max(a, b) else 0
    return scores


def graph_cohesion(distances, labels):
    return np.array([np.triu(distances[np.ix_(rows, rows)], 1).sum() for rows in members(labels)])


def graph_separation(distances, labels):
    clusters = members(labels)
    return np.array(
        [
            sum(distances[np.ix_(own, rows)].sum() for rows in clusters if rows is not own)
            for own in clusters
        ]
    )


def medoid(distances, rows):
    """The first row with the least sum, where sums that agree to 12 digits are equal."""
    sums = distances[np.ix_(rows, rows)].sum(axis=1)
    return rows[np.argmax(sums <= sums.min() * (1 + 1e-12))]


def medoid_cohesion(distances, labels):
    return np.array([distances[medoid(distances, rows), rows].sum() for rows in members(labels)])


def medoid_separation(distances, labels):
    middle = medoid(distances, np.flatnonzero(labels >= 0))
    return np.array(
        [len(rows) * distances[medoid(distances, rows), middle] for rows in members(labels)]
    )


def centroid_cohesion(X, labels):
    return np.array(
        [np.linalg.norm(X[rows] - X[rows].mean(axis=0), axis=1).sum() for rows in members(labels)]
    )


def centroid_separation(X, labels):
    middle = X[labels >= 0].mean(axis=0)
    return np.array(
        [len(rows) * np.linalg.norm(X[rows].mean(axis=0) - middle) for rows in members(labels)]
    )


def sse(X, labels):
    return sum(((X[rows] - X[rows].mean(axis=0)) ** 2).sum() for rows in members(labels))


def sae(X, labels):
    return sum(np.abs(X[rows] - np.median(X[rows], axis=0)).sum() for rows in members(labels))


def incidence_correlation(distances, labels):
    rows = np.flatnonzero(labels >= 0)
    first, second = (rows[side] for side in np.triu_indices(len(rows), 1))
    return np.corrcoef(distances[first, second], labels[first] == labels[second])[0, 1]
