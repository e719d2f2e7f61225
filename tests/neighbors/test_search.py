import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._neighbors.graph import rows_within
from fastclust._spaces.space import read_space
from tests.helpers import col
from tests.neighbors.cases import (
    METHODS,
    METRICS,
    N_CASES,
    basket_distances,
    baskets,
    draw_rows,
    point_case,
)


def assert_graph(graph, near, matrix=None):
    np.testing.assert_array_equal(np.diff(graph[0]), near.sum(axis=1))
    np.testing.assert_array_equal(graph[1], np.nonzero(near)[1])
    if matrix is not None:
        np.testing.assert_array_equal(graph[2], matrix[near])


def check_graphs(space, matrix, radius, method):
    near = matrix <= radius
    with start_run(1) as run:
        own = native.radius_graph(run, space, space, radius, True, method)
        part = space.take(np.arange(0, len(space), 2))
        across = native.radius_graph(run, space, part, radius, False, method)
    assert_graph(own, near & ~np.eye(len(space), dtype=bool), matrix)
    assert_graph(across, near[:, ::2])


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_graphs_and_k_distances_are_exact(simd, metric, p):
    for seed in range(N_CASES):
        case = point_case(metric, p, seed)
        ranked, some = np.sort(case.distances), np.arange(1, len(case.space), 3, dtype=np.int32)
        for method in METHODS[1:]:
            check_graphs(case.space, case.distances, case.radii[(seed > 2) + (seed == 8)], method)
            with start_run(1) as run:
                every = native.k_distances(run, case.space, 1 + seed, None, method)
                sampled = native.k_distances(run, case.space, 35, some, method)
            np.testing.assert_array_equal(every, ranked[:, seed])
            np.testing.assert_array_equal(sampled, ranked[some, 34])


@pytest.mark.parametrize("method", ["lists", "scan"])
def test_sets(method):
    data = baskets(1)
    space, matrix = read_space(data, "jaccard"), basket_distances(data, data)
    for radius in (0.0, 0.5, 1.0):
        check_graphs(space, matrix, radius, method)
    ranked = np.sort(np.minimum(matrix, 1 - np.eye(len(data))))
    for k in (1, 2, 9, 60):
        with start_run() as run:
            found = native.k_distances(run, space, k, None, method)
        np.testing.assert_array_equal(found, ranked[:, k - 1])


def test_precomputed():
    case = point_case("euclidean", None, 4)
    radius = case.radii[1]
    stored = np.where(case.distances <= radius, case.distances, np.inf)
    graph = fc.neighbor_graph(case.space, radius)
    for X, matrix in [(case.distances, case.distances), (graph.to_scipy(), stored)]:
        check_graphs(read_space(X, "precomputed", allow_sparse=True), matrix, radius, "auto")
        np.testing.assert_array_equal(
            fc.k_distances(X, 4, metric="precomputed"), np.sort(matrix)[:, 3]
        )


@pytest.mark.parametrize("shape", ["lattice", "copies", "far", "skewed"])
def test_a_deep_tree_matches_scipy(shape):
    X = draw_rows(np.random.default_rng(0), 25_000, 3, shape)
    np.testing.assert_array_equal(
        fc.k_distances(X, 7)[::50], KDTree(X).query(X[::50], [7])[0][:, 0]
    )


@pytest.mark.parametrize("scale", [1e-125, 1e-30, 1.0, 1e30, 1e110])
def test_the_float32_filter_at_any_scale(simd, scale):
    X = draw_rows(np.random.default_rng(5), 200, 20, "far") * scale
    X[:3] *= [[1e12], [1e-12], [0]]
    space = read_space(X)
    with start_run(1) as run:
        radius = np.median(native.k_distances(run, space, 9, None, "scan"))
        graphs = [
            native.radius_graph(run, space, space, radius, True, m) for m in ("scan", "pivots")
        ]
    for expected, found in zip(*graphs, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_rows_within_from_new_rows():
    kept = read_space(col(0, 1, 5)).keep(np.arange(3))
    with start_run() as run:
        indptr, indices = rows_within(run, kept.space, 1.0, kept.read_new(col(0, 9, 4)))
    assert (indptr.tolist(), indices.tolist()) == ([0, 2, 2, 3], [0, 1, 2])


def test_rows_within_no_rows():
    space = read_space(col(*range(50)))
    with start_run() as run:
        indptr, indices = rows_within(run, space.take(np.arange(0)), 1.0, space)
    assert (indptr.tolist(), len(indices)) == ([0] * 51, 0)


def test_a_graph_over_the_budget_is_refused():
    with pytest.raises(MemoryError, match="Lower `radius`"):
        fc.neighbor_graph(np.zeros((200_000, 1)), 1, memory="50MB")


def test_a_graph_without_edges():
    graph = fc.neighbor_graph(col(0, 5), 1)
    assert graph.to_scipy().nnz == 0
    assert fc.dbscan(graph, 1, 1, metric="precomputed").labels.tolist() == [0, 1]


def test_bad_parameters():
    with pytest.raises(ValueError, match="k is 3, but the number of rows is only 2"):
        fc.k_distances(col(0, 1), 3)
    with pytest.raises(ValueError, match="radius must be at least 0"):
        fc.neighbor_graph(col(0, 1), -1)
    with pytest.raises(ValueError, match="stores fewer than min_samples"):
        fc.suggest_eps(sparse.csr_array((9, 9)), metric="precomputed")
