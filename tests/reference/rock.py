"""ROCK as the paper states it, with full matrices and no cleverness."""

import numpy as np


def jaccard(a, b, weights=None, items_per_step=0):
    """The similarity of two sets of item numbers. NaN, which is near nothing, if one is empty."""
    if not a or not b:
        return np.nan
    if items_per_step:
        steps = {i // items_per_step for i in a} & {i // items_per_step for i in b}
        a, b = ({i for i in row if i // items_per_step in steps} for row in (a, b))

    def size(items):
        total = 0.0
        for item in sorted(items):
            total += 1.0 if weights is None else weights[item]
        return total

    shared = size(a & b)
    return shared / (size(a) + size(b) - shared) if shared else 0.0


def similarities(first, second, **options):
    return np.array([[jaccard(a, b, **options) for b in second] for a in first])


def neighbors(sets, theta, **options):
    near = similarities(sets, sets, **options) >= theta
    np.fill_diagonal(near, False)
    return near


def links(near):
    counts = (near.astype(float) @ near.astype(float)).astype(np.int64)
    np.fill_diagonal(counts, 0)
    return counts


def replay(near, merges, f, merging=None, weed_after=None, weed_below=0):
    """Assert that every merge was the best at its step, and that no link is left at the end."""
    n, e = len(near), 1 + 2 * f
    between = links(near).astype(float)
    sizes = np.ones(n)
    slot_of = {row: row for row in range(n) if merging is None or merging[row]}

    def remove(slot):
        between[slot] = between[:, slot] = 0

    def weed():
        for cluster, slot in list(slot_of.items()):
            if sizes[slot] < weed_below:
                remove(slot_of.pop(cluster))

    for row in set(range(n)) - set(slot_of):
        remove(row)
    for step, (left, right, score, size) in enumerate(merges):
        if step == weed_after:
            weed()
        a, b = slot_of.pop(int(left)), slot_of.pop(int(right))
        powers = sizes**e
        goodness = between / ((sizes[:, None] + sizes) ** e - powers[:, None] - powers)
        assert goodness[a, b] > 0
        assert goodness[a, b] >= goodness.max() * (1 - 1e-10), f"merge {step} was not the best"
        assert abs(score - goodness[a, b]) <= 1e-10 * score
        assert size == sizes[a] + sizes[b]
        between[a] = between[:, a] = between[a] + between[b]
        between[a, a] = 0
        remove(b)
        sizes[a], slot_of[n + step] = size, a
    if weed_after is not None and weed_after >= len(merges):
        weed()
    assert not between.any(), "links are left"


def states(merges, n, merging=None):
    """The clusters, as lists of rows, before each merge and after the last."""
    clusters = {row: [row] for row in range(n) if merging is None or merging[row]}
    yield list(clusters.values())
    for step, (left, right, _, _) in enumerate(merges):
        clusters[n + step] = clusters.pop(int(left)) + clusters.pop(int(right))
        yield list(clusters.values())


def cut(merges, n, k, min_size, merging=None):
    """The large clusters of the last state with k of them, or else of the last with the most."""
    large = [[c for c in state if len(c) >= min_size] for state in states(merges, n, merging)]
    wanted = min(k, max(map(len, large)))
    return [clusters for clusters in large if len(clusters) >= wanted][-1]


def votes(near_row, clusters, f):
    """The labelling rule's score for each cluster."""
    return np.array([near_row[rows].sum() / (len(rows) + 1) ** f for rows in clusters])


def criterion(near, labels, f):
    counts, total = links(near), 0.0
    for label in set(labels) - {-1}:
        rows = np.flatnonzero(labels == label)
        total += len(rows) * (counts[np.ix_(rows, rows)].sum() / 2) / len(rows) ** (1 + 2 * f)
    return total
