"""What must hold of every CF tree."""

import numpy as np
from numpy.testing import assert_allclose


def blobs(n, d, k, seed, noise=0.0):
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    X = rng.uniform(-30, 30, (k, d))[y] + rng.standard_normal((n, d))
    stray = rng.random(n) < noise
    X[stray] = rng.uniform(-60, 60, (stray.sum(), d))
    return X, y


def assert_same_tree(tree, other):
    ours, theirs = vars(tree._snapshot()), vars(other._snapshot())
    for name in ours.keys() - {"bounds"}:
        assert np.array_equal(ours[name], theirs[name]), name


def assert_valid(tree, X, weights=None):
    """The tree keeps its limits and its shape, and sums up exactly these rows."""
    params, levels = tree.params, tree.levels
    assert tree.n_rows == len(X)
    assert tree.n_entries == len(tree.weights) <= (params["max_entries"] or np.inf)
    assert tree.peak_bytes <= (params["memory"] or np.inf)
    assert tree.threshold >= params["threshold"]
    sizes = tree.radii if params["absorb"] == "radius" else tree.diameters
    assert (sizes <= tree.threshold * (1 + 1e-12)).all()

    for depth, level in enumerate(levels):
        capacity = params["leaf_size" if level is levels[-1] else "branching"]
        assert np.bincount(level.parents + 1).max(initial=0) <= capacity
        if depth:
            above = levels[depth - 1]
            # Every inner entry has a child, so all leaves are on the last level.
            assert np.array_equal(np.unique(level.parents), np.arange(len(above)))
            for part, total in zip(_sums(level), _sums(above), strict=True):
                summed = np.zeros_like(total)
                np.add.at(summed, level.parents, part)
                assert_allclose(summed, total, rtol=1e-9, atol=1e-7)

    weights = np.ones(len(X)) if weights is None else weights
    totals = np.count_nonzero(weights), weights.sum(), weights @ X, weights @ (X * X).sum(axis=1)
    for inside, aside, total in zip(_sums(levels[-1]), _sums(tree.outliers), totals, strict=True):
        assert_allclose(inside.sum(axis=0) + aside.sum(axis=0), total, rtol=1e-9, atol=1e-7)
    assert_allclose(tree.weights.sum() + tree.outlier_weight, weights.sum())


def _sums(features):
    return features.sizes, *features.classic()
