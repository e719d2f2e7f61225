import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import squareform

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._spaces.space import read_space
from tests.helpers import assert_same_partition
from tests.neighbors.cases import (
    METHODS,
    METRICS,
    N_CASES,
    basket_distances,
    baskets,
    draw_rows,
    nearest_cores,
    point_case,
)
from tests.reference import dbscan as reference


def fit(space, eps, min_samples, weights=None, method="auto", n_threads=1):
    with start_run(n_threads) as run:
        return native.dbscan(run, space, eps, min_samples, weights, method)


def check(space, matrix, eps, min_samples, weights, tie_order, methods):
    labels, is_core = reference.dbscan(matrix, eps, min_samples, weights, tie_order)
    for method in methods:
        found = fit(space, eps, min_samples, weights, method)
        np.testing.assert_array_equal(found[1], is_core, method)
        assert_same_partition(found[0], labels)


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_every_method_and_metric(simd, metric, p):
    for seed in range(N_CASES):
        case, rng = point_case(metric, p, seed), np.random.default_rng(seed)
        n = len(case.space)
        for eps, min_samples in zip(case.radii, [1 + seed % 5, n // 14, n // 2 + 1], strict=True):
            weights = rng.integers(0, 9, n) / 4 if rng.random() < 0.4 else None
            check(case.space, case.distances, eps, min_samples, weights, case.tie_order, METHODS)


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_the_nearest_core_row(simd, metric, p):
    for seed in range(N_CASES):
        case = point_case(metric, p, seed)
        cores = case.tie_order[case.tie_order % 3 == 0]
        for eps in case.radii[1:]:
            expected = reference.nearest_core(case.distances, eps, cores)
            for method in METHODS[1:]:
                with start_run(1) as run:
                    found = nearest_cores(run, case.space, case.space.take(cores), eps, method)
                np.testing.assert_array_equal(np.where(found < 0, -1, cores[found]), expected)


@pytest.mark.parametrize("eps", [0.0, 0.25, 0.5, 2 / 3, 1.0])
def test_jaccard(simd, eps):
    data = baskets(0)
    space, matrix = read_space(data, "jaccard"), basket_distances(data, data)
    rows = np.split(space.sets.indices, space.sets.indptr[1:-1])
    order = sorted(range(len(data)), key=lambda row: rows[row].tolist())
    for min_samples, weights in [(1, None), (2, None), (7, None), (5, np.arange(150.0) % 3)]:
        check(space, matrix, eps, min_samples, weights, order, ["auto", "lists", "scan"])


def crowded_baskets(rng, n):
    """Crowds of falling size, which only a few rows link, among strays and empty rows."""
    kinds = np.minimum(rng.geometric(0.4, n), 6)
    held = rng.random((n, 120)) < 0.01
    held |= (np.arange(120) // 16 == kinds[:, None]) & (rng.random((n, 120)) < 0.85)
    held[:100] = rng.random((100, 120)) < np.linspace(0, 0.1, 100)[:, None]
    held[100:103] = np.arange(120) // 32 == 1
    return held[rng.permutation(n)]


@pytest.mark.parametrize(
    ("eps", "min_samples"), [(0.3, 4), (0.4, 300), (0.5, 1), (0.5, 10), (0.6, 40), (1.0, 5)]
)
def test_crowded_sets_get_the_answer_of_the_plain_join(eps, min_samples):
    rng = np.random.default_rng(min_samples)
    held = crowded_baskets(rng, 2000 if eps > 0.45 else 4500)
    space = read_space(fc.Sets.from_matrix(held), "jaccard")
    for weights in (None, rng.integers(0, 9, len(held)) / 4):
        expected = fit(space, eps, min_samples, weights, "lists")
        found = fit(space, eps, min_samples, weights, n_threads=2)
        np.testing.assert_array_equal(found[0], expected[0])
        np.testing.assert_array_equal(found[1], expected[1])
    queries, cores = space.take(np.arange(300)), space.take(np.arange(300, len(held)))
    with start_run(1) as run:
        nearest = [nearest_cores(run, queries, cores, eps, m) for m in ("auto", "lists")]
    np.testing.assert_array_equal(*nearest)


@pytest.mark.parametrize("seed", range(4))
def test_one_pair_joins_two_crowds_of_sets(seed):
    """Four crowds, whose rows differ by an item of their own. Two pairs are at exactly eps."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(4000) % 4
    data = [{*range(10 * kind, 10 * kind + 10), 100 + row} for row, kind in enumerate(kinds)]
    for link, pair in enumerate(rng.permutation(4).reshape(2, 2)):
        for kind in pair:
            data[np.flatnonzero(kinds == kind)[7]] |= set(range(-20 * link - 11, -20 * link))
    assert fc.dbscan(data, 22 / 33, 5, metric="jaccard").sizes.tolist() == [2000, 2000]
    assert fc.dbscan(data, 0.66, 5, metric="jaccard").sizes.tolist() == [1000] * 4


def test_k_distances_of_crowded_sets():
    held = crowded_baskets(np.random.default_rng(0), 1200).astype(float)
    shared = held @ held.T
    either = held.sum(axis=1) + held.sum(axis=1)[:, None] - shared
    matrix = np.where(shared > 0, (either - shared) / np.maximum(either, 1), 1)
    found = fc.k_distances(fc.Sets.from_matrix(held), 10, metric="jaccard")
    np.testing.assert_array_equal(found, np.sort(matrix)[:, 9])


@pytest.mark.parametrize("k", [1, 2, 5, 40])
def test_k_distances_among_copies_of_sets(k):
    kinds = baskets(1)
    data = [kinds[i] for i in np.random.default_rng(k).zipf(1.3, 300) % len(kinds)]
    matrix = np.minimum(basket_distances(data, data), 1)
    np.fill_diagonal(matrix, 0)
    found = fc.k_distances(data, k, metric="jaccard")
    np.testing.assert_array_equal(found, np.sort(matrix)[:, k - 1])


@pytest.mark.parametrize("seed", range(4))
def test_precomputed(seed):
    case = point_case("manhattan", None, seed)
    matrix, eps = case.distances, case.radii[1]
    rows, columns = np.nonzero(np.triu(matrix <= 1.5 * eps, 1) | np.tril(matrix <= 1.5 * eps, -1))
    stored = sparse.coo_array((matrix[rows, columns], (rows, columns)), matrix.shape)
    labels, is_core = reference.dbscan(matrix, eps, 12)
    for X in (
        matrix,
        squareform(matrix),
        stored,
        fc.neighbor_graph(matrix, eps, metric="precomputed"),
    ):
        result = fc.dbscan(X, eps, 12, metric="precomputed")
        np.testing.assert_array_equal(result.is_core, is_core)
        assert_same_partition(result.labels, labels)
        np.testing.assert_array_equal(result.predict(matrix[::-1]), result.labels[::-1])
        np.testing.assert_array_equal(result.predict(stored)[~is_core], result.labels[~is_core])


@pytest.mark.parametrize(
    ("shape", "d"), [("lattice", 2), ("blobs", 2), ("skewed", 3), ("copies", 3), ("blobs", 12)]
)
def test_methods_and_thread_counts_agree_on_many_rows(shape, d):
    X = draw_rows(np.random.default_rng(d), 12_000, d, shape)
    space = read_space(X)
    for k, min_samples in [(6, 6), (300, 200)]:
        eps = float(np.median(np.sort(np.linalg.norm(X[:21, None] - X, axis=2))[:, k]))
        expected = fit(space, eps, min_samples, method="tree")
        assert expected[3] == "tree"
        assert 0 < expected[1].sum() < len(X)
        for method in METHODS[:3]:
            found = fit(space, eps, min_samples, method=method, n_threads=3)
            np.testing.assert_array_equal(found[0], expected[0])
            np.testing.assert_array_equal(found[1], expected[1])
