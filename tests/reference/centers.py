"""The slow, obvious versions of the methods with centres."""

import numpy as np


def errors_to(X, anchors, offsets=0.0, manhattan=False):
    """Rows by centres, added in column order, or from 32 columns in eight partial sums."""
    apart = (np.asarray(X, float)[:, None, :] - anchors) - offsets
    terms = np.abs(apart) if manhattan else apart * apart
    if (d := terms.shape[2]) >= 32:
        p = np.array([np.cumsum(terms[..., i : d - d % 8 : 8], axis=2)[..., -1] for i in range(8)])
        whole = ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]))
        terms = np.dstack([whole, terms[..., d - d % 8 :]])
    return np.cumsum(terms, axis=2)[:, :, -1]


def weighted_median(X, weights):
    """For whole weights."""
    return np.median(np.repeat(X, weights.astype(int), axis=0), axis=0)


def lloyd(X, centers, weights=None, max_iter=300, tol=0.0, manhattan=False):
    """Returns the labels, centres, cost and number of steps."""
    X, centers = np.array(X, float), np.array(centers, float)
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    variance = np.average((X - np.average(X, 0, weights)) ** 2, 0, weights).mean()
    n_iter, shift = 0, np.inf
    while n_iter < max_iter:
        errors = errors_to(X, centers, manhattan=manhattan)
        within = (np.average(errors.min(1), 0, weights) / X.shape[1]) ** (1 + manhattan)
        if shift <= tol * min(variance, len(centers) * within):
            break
        labels, own = errors.argmin(1), errors.min(1) * (weights > 0)
        empty = np.flatnonzero(np.bincount(labels, weights, len(centers)) == 0)
        farthest = [row for row in np.argsort(-own, kind="stable")[: len(empty)] if own[row] > 0]
        labels[farthest] = empty[: len(farthest)]
        previous = centers.copy()
        for label in np.unique(labels[weights > 0]):
            rows, w = X[labels == label], weights[labels == label]
            centers[label] = weighted_median(rows, w) if manhattan else np.average(rows, 0, w)
        n_iter, shift = n_iter + 1, ((centers - previous) ** 2).sum()
    errors = errors_to(X, centers, manhattan=manhattan)
    return errors.argmin(1), centers, weights @ errors.min(1), n_iter


def best_swap(D, medoids, candidate, weights):
    """The lowest cost with the candidate in place of one medoid, and that medoid's place."""
    swapped = ([*medoids[:i], candidate, *medoids[i + 1 :]] for i in range(len(medoids)))
    return min((weights @ D[:, rows].min(1), i) for i, rows in enumerate(swapped))


def eager_pam(D, medoids, weights):
    """Takes the rows in turn, and swaps as soon as that lowers the cost."""
    medoids, candidate, since_swap = list(medoids), 0, 0
    while since_swap < len(D):
        cost, place = best_swap(D, medoids, candidate, weights)
        since_swap += 1
        if cost < weights @ D[:, medoids].min(1):
            medoids[place], since_swap = candidate, 0
        candidate = (candidate + 1) % len(D)
    return medoids
