"""Crowds of near copies, and huge codes for "missing": rows that no one rounding can tell apart."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._spaces.space import read_space
from tests.hdbscan.test_spanning_tree import tree_of
from tests.neighbors.test_few_queries import check


def draw(kind, n, d):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(n, d))
    if kind == "crowds":
        return X[rng.integers(3, size=n)] + 1e-5 * X
    if kind == "codes":
        return np.where(rng.random((n, d)) < 0.3 / d, -999_999, X)
    X[:, 1] = rng.integers(20240101, 20240104, n) * (rng.random(n) < 0.7)
    return X


each_kind = pytest.mark.parametrize("kind", ["crowds", "codes", "dates"])


@pytest.mark.parametrize("far", [9, 1e3, 1e6, 1e9, 1e14])
def test_far_queries_at_the_radius(simd, far):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(300, 24)), far * rng.normal(size=(12, 24))
    rows = read_space(X)
    for query in new:
        radius = fc.nearest(X, 150, queries=query[None]).distances[0, -1]
        with start_run(1) as run:
            expected, found = (
                native.radius_graph(run, read_space(query[None]), rows, radius, True, method)
                for method in ("scan", "pivots")
            )
        assert len(expected[1]) >= 150
        np.testing.assert_equal(found, expected)


@each_kind
@pytest.mark.parametrize("min_samples", [0, 6])
def test_spanning_trees(simd, kind, min_samples):
    space = read_space(draw(kind, 1300, 60))
    cores = np.empty(len(space)) if min_samples else None
    assert tree_of(space, cores, min_samples, "auto") == tree_of(space, cores, min_samples, "scan")


@each_kind
def test_more_queries_than_one_pass_takes(kind):
    X = draw(kind, 3070, 50)
    check(X[70:], X[:70], 4)


def test_approximate_lists_of_crowds_are_exact(simd):
    X = draw("crowds", 17_500, 50)
    assert fc.nearest(X, 3, exact=False).params["exact"]


@each_kind
def test_ward(simd, kind):
    X = draw(kind, 700, 16)
    assert_array_equal(fc.linkage(X, "ward")[:, 3], hierarchy.linkage(X, "ward")[:, 3])
