"""The steps of `communities`, on dense matrices."""

import numpy as np


def ties(distances, n_neighbors):
    weights = np.zeros(distances.shape)
    for row, line in enumerate(distances):
        others = [other for other in np.argsort(line, kind="stable") if other != row]
        for rank, other in enumerate(others[:n_neighbors], 1):
            weights[row, other] = 1 / rank
    return weights + weights.T


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def smooth(weights, places, n_steps, spread):
    degrees = weights.sum(axis=1)
    walk = (weights + np.diag(degrees / 8)) / (1.125 * degrees[:, None])
    mean = push = 0
    for step in range(n_steps):
        if spread and step and step % 4 == 0:
            push = spread * places @ (places.T @ places) / len(places)
        places = walk @ places - mean
        places = unit(unit(places) - push)
        mean = degrees @ places / degrees.sum()
    return places


def leak(weights, labels):
    degrees, apart = weights.sum(axis=1), labels[:, None] != labels
    return weights[apart].sum() / (np.outer(degrees, degrees)[apart].sum() / degrees.sum())


def branches(weights, leaves, merges):
    """Rows, volume, the weight that leaves, and the most between two sides within."""
    members = [leaves == leaf for leaf in range(len(merges) + 1)]
    within = [weights[own][:, own].sum() / 4 for own in members]
    for a, b in merges[:, :2].astype(int):
        members.append(members[a] | members[b])
        within.append(max(weights[members[a]][:, members[b]].sum(), within[a], within[b]))
    return [
        (own.sum(), weights[own].sum(), weights[own][:, ~own].sum(), most)
        for own, most in zip(members, within, strict=True)
    ]


def vote(distances, labels, n_neighbors):
    """A tie goes to the cluster of the nearer row."""
    answers = []
    for line in distances:
        votes = {}
        for rank, row in enumerate(np.argsort(line, kind="stable")[:n_neighbors], 1):
            votes[labels[row]] = votes.get(labels[row], 0) + 1 / rank
        answers.append(max(votes, key=votes.get))
    return answers
