"""Seeded sets and graphs with ties, duplicates and empty rows left in."""

import numpy as np

from fastclust._inputs.item_rows import ItemRows
from fastclust._native.rock import merge_each


def random_sets(rng, n, n_items, length):
    pools = [rng.choice(n_items, min(n_items, 2 * length), replace=False) for _ in range(4)]
    sets = []
    for _ in range(n):
        if sets and rng.random() < 0.15:
            sets.append(sets[rng.integers(len(sets))])
        else:
            drawn = rng.choice(pools[rng.integers(4)], rng.integers(2 * length))
            sets.append({*drawn.tolist(), *rng.integers(n_items, size=rng.integers(2)).tolist()})
    return sets


def item_rows(sets, n_items, weights=None, items_per_step=0):
    return ItemRows(
        indptr=np.cumsum([0, *map(len, sets)], dtype=np.int64),
        indices=np.array([item for row in sets for item in sorted(row)], np.int32),
        n_items=n_items,
        weights=weights,
        items_per_step=items_per_step,
    )


def to_lists(near):
    return np.cumsum([0, *near.sum(1)], dtype=np.int64), near.nonzero()[1].astype(np.int32)


def random_graph(rng, n):
    """Points on a coarse lattice, near within a random radius: sparse or dense, split or whole."""
    points = rng.integers(rng.choice([4, 12, 40]), size=(n, 2))
    near = np.abs(points[:, None] - points).sum(2) <= rng.integers(5)
    near &= rng.random((n, n)) < rng.choice([0.3, 1.0])
    near = np.triu(near, 1)
    return near | near.T


def merge(run, near, f, merging, weed_after=-1, weed_below=0, method="auto"):
    return merge_each(run, [(to_lists(near), f, merging, weed_after)], weed_below, method)[0]
