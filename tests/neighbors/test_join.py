"""The filtered join's handlers against brute force, on data made to defeat the filter."""

from functools import cache

import numpy as np
import pytest

from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._native.space import distances
from fastclust._spaces.space import read_space
from tests.helpers import assert_same_partition
from tests.neighbors.cases import nearest_cores
from tests.neighbors.test_search import assert_graph
from tests.reference import dbscan as reference

N_ROWS = 1300  # enough for cells


def near_copies(X, rng):
    return X[rng.integers(40, size=len(X))] + 1e-5 * rng.normal(size=X.shape)


def huge_column(X, rng):
    X[:, 3] *= 1e4
    return X


def far_rows(X, rng):
    X[:3] *= [[1e6], [1e30], [1e-30]]
    return X


def lattice(X, rng):
    """Most distances are tied with many others, and some rows are copies."""
    return 1.0 + (rng.random(X.shape) < 2.5 / X.shape[1])


def saturating(X, rng):
    """Equal sizes and long runs of one sign make the largest sums that a lane can hold."""
    signs = np.repeat(rng.choice([-1, 1], (len(X), 1 + X.shape[1] // 32)), 32, axis=1)
    return signs[:, : X.shape[1]] * (1 + 0.003 * rng.random(X.shape))


def along_a_line(X, rng):
    """The shadows on the line between two centres are then as far apart as the rows."""
    return np.outer(rng.integers(4000, size=len(X)), X[0].round())


def spiky(X, rng):
    return X * np.exp(2 * rng.normal(size=X.shape))


def offset(X, rng):
    return (4 * X).round() + 2.0**20


SHAPES = [near_copies, huge_column, far_rows, lattice, saturating, along_a_line, spiky, offset]


@cache
def case(number):
    rng = np.random.default_rng(number)
    d = [70, 9, 131, 50, 270, 17, 64][number % 7]
    X = rng.normal(size=(12, d))[rng.integers(12, size=N_ROWS)] + rng.normal(size=(N_ROWS, d)) / 2
    X = SHAPES[number % len(SHAPES)](X, rng).astype(np.float32 if number % 3 else np.float64)
    X[~X.any(axis=1)] = 1
    space = read_space(X, "euclidean" if number < len(SHAPES) else "cosine")
    with start_run() as run:
        matrix = distances(run, space, space)
    coordinates = X if space.lengths is None else X / space.lengths[:, None]
    ranked = np.sort(matrix)
    radius = float(np.sort(ranked[:, 6])[N_ROWS // 2])  # some pair is at exactly this
    return space, matrix, ranked, radius, np.lexsort(coordinates.T[::-1])


each_case = pytest.mark.parametrize("number", range(len(SHAPES) + 5))
WIDTHS = ["bytes", "halves"]


@each_case
def test_the_k_nearest(simd, number):
    space, _, ranked, _, _ = case(number)
    some = np.arange(0, N_ROWS, 9, dtype=np.int32)
    for method, k in zip([*WIDTHS, "auto"], (2 + number, 20 - number, 5), strict=True):
        with start_run(2) as run:
            every = native.k_distances(run, space, k, None, method)
            sampled = native.k_distances(run, space, 70, some, method)
        np.testing.assert_array_equal(every, ranked[:, k - 1])
        np.testing.assert_array_equal(sampled, ranked[some, 69])


@each_case
def test_the_pairs_within_a_radius(simd, number):
    space, matrix, _, radius, _ = case(number)
    near, part = matrix <= radius, np.arange(100, N_ROWS)
    for method in WIDTHS:
        with start_run(2) as run:
            own = native.radius_graph(run, space, space, radius, method == "bytes", method)
            across = native.radius_graph(run, space, space.take(part), radius, False, method)
        assert_graph(own, near & ~np.eye(N_ROWS, dtype=bool), None if own[2] is None else matrix)
        assert_graph(across, near[:, part])


@cache
def expected_clusters(number, min_samples, eps):
    _, matrix, _, _, tie_order = case(number)
    return reference.dbscan(matrix, eps, min_samples, None, tie_order)


@each_case
def test_counts_components_and_the_nearest_core(simd, number):
    space, matrix, ranked, radius, tie_order = case(number)
    # The second has too many pairs of rows that aren't core yet to note them all down.
    for method, min_samples in zip(WIDTHS, (7, 400), strict=True):
        eps = radius if min_samples == 7 else float(np.median(ranked[:, 399]))
        labels, is_core = expected_clusters(number, min_samples, eps)
        cores = tie_order[tie_order % 3 == 0]
        with start_run(2) as run:
            found = native.dbscan(run, space, eps, min_samples, None, method)
            nearest = nearest_cores(run, space, space.take(cores), eps, method)
        assert found[3] in WIDTHS
        np.testing.assert_array_equal(found[1], is_core)
        assert_same_partition(found[0], labels)
        expected = reference.nearest_core(matrix, eps, cores)
        np.testing.assert_array_equal(np.where(nearest < 0, -1, cores[nearest]), expected)


def test_a_graph_that_nearly_fills_the_budget_is_found_again():
    space, matrix, *_ = case(6)
    radius = float(np.median(matrix))
    with start_run(2, memory=14 * N_ROWS**2 // 2 + 2**20) as run:
        graph = native.radius_graph(run, space, space, radius, True, "halves")
    assert_graph(graph, (matrix <= radius) & ~np.eye(N_ROWS, dtype=bool), matrix)


@pytest.mark.parametrize("scale", [1e-128, 1e-38, 1e36, 1e120])
def test_any_scale(simd, scale):
    space = read_space(case(0)[0].values[:300] * scale)
    with start_run() as run:
        found = [native.k_distances(run, space, 9, None, m) for m in ("scan", *WIDTHS)]
    np.testing.assert_array_equal(found[1:], found[:1] * 2)
