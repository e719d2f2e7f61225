"""Dense rows that are mostly zeros are searched in a sparse copy. No result shows it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._spaces.space import read_space
from tests.hdbscan.test_spanning_tree import tree_of


def rows(kind, n=700):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(count)[rng.zipf(1.3, n) % count] for count in (40, 40, 100)])
    if kind == "signed":
        return X * rng.normal(size=X.shape)  # its zeros have signs too
    if kind == "dated":
        X[:, 50] = rng.integers(20240101, 20240104, n) * (rng.random(n) < 0.6)
        return X
    return X.astype(kind)


each_kind = pytest.mark.parametrize("kind", ["float16", "float32", "uint8", "signed", "dated"])
each_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])


@each_kind
@each_metric
def test_lists(simd, kind, metric):
    X = rows(kind)
    found, expected = (fc.nearest(X, 12, metric=metric, queries=own) for own in (None, X.copy()))
    assert_array_equal(found.distances, expected.distances)
    is_apart = found.distances > 0  # among its copies, a row is its own first
    assert_array_equal(found.indices[is_apart], expected.indices[is_apart])
    with start_run(1) as run:
        scanned = native.k_distances(run, read_space(X, metric), 12, None, "scan")
    assert_array_equal(fc.k_distances(X, 12, metric=metric), scanned)


@each_kind
@each_metric
@pytest.mark.parametrize("min_samples", [0, 6, 40])
def test_spanning_trees(kind, metric, min_samples):
    space = read_space(rows(kind), metric)
    cores = np.empty(len(space)) if min_samples else None
    assert tree_of(space, cores, min_samples, "auto") == tree_of(space, cores, min_samples, "scan")


def test_a_small_budget_for_many_threads_keeps_the_dense_form():
    rng = np.random.default_rng(0)
    X = np.eye(96)[rng.integers(96, size=520)] * (1 + rng.random((520, 1)))
    found = fc.nearest(X, 2, memory=1_750_000, n_threads=32)
    assert_array_equal(found.indices, fc.nearest(X, 2).indices)
