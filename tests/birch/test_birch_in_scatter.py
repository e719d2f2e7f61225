"""Scattered rows must not cost BIRCH its clusters, whatever their number and order."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
from tests.birch.cftree_checks import assert_same_tree, assert_valid

ORDERS = ["shuffled", "scatter first", "scatter last", "sorted"]


def in_scatter(n, n_scattered, seed, order="shuffled", d=2, reach=1000):
    """(all rows, those of ten unit blobs 10 apart, their blobs)"""
    rng = np.random.default_rng(seed)
    truth = rng.integers(10, size=n)
    blobs = rng.standard_normal((n, d))
    blobs[:, 0] += 10 * truth
    scatter = rng.uniform(-reach, reach, (n_scattered, d))
    X = np.vstack([scatter, blobs] if order == "scatter first" else [blobs, scatter])
    if order == "shuffled":
        X = rng.permutation(X)
    return X[X[:, 0].argsort()] if order == "sorted" else X, blobs, truth


def assert_finds(result, blobs, truth):
    assert fc.metrics.adjusted_rand(truth[:20_000], result.predict(blobs[:20_000])) >= 0.99


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("n", "seed"), [(100_000, 0), (100_000, 1), (100_000, 2), (1_000_000, 3)])
def test_a_twentieth_of_scattered_rows(n, seed, order):
    X, blobs, truth = in_scatter(n, n // 20, seed, order)
    assert_finds(fc.birch(X, 10), blobs, truth)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("d", "reach"), [(1, 1e5), (3, 150), (5, 1e12), (24, 1000)])
def test_any_width_and_reach_in_one_pass_and_in_bounded_memory(d, reach, order):
    X, blobs, truth = in_scatter(30_000, 6_000, d, order, d, reach)
    chunks = iter(np.array_split(X, 7))
    result = fc.birch(chunks, 10, memory=80_000 * (d + 2), refine_passes=0)
    assert result.tree.peak_bytes <= 80_000 * (d + 2) and result.tree.n_rebuilds
    assert result.tree.weights.sum() + result.tree.outlier_weight == len(X)
    assert_finds(result, blobs, truth)


@pytest.mark.parametrize("order", ORDERS)
def test_merged_trees(order):
    X, blobs, truth = in_scatter(40_000, 8_000, 0, order)
    tree = fc.CFTree(max_entries=1_000)
    for part in np.array_split(X, 6):
        tree.merge(fc.CFTree(max_entries=1_000).insert(part))
    assert_valid(tree, X)
    assert_finds(tree.cluster(10), blobs, truth)


def test_condensing_a_tree_with_a_given_threshold():
    X, blobs, truth = in_scatter(50_000, 15_000, 0)
    result = fc.CFTree(threshold=0.5).insert(X).cluster(10)
    assert result.params["threshold"] == 0.5 and result.tree.n_rebuilds
    assert_finds(result, blobs, truth)


@pytest.mark.parametrize("seed", range(3))
def test_scatter_that_comes_in_copies(seed):
    X, blobs, truth = in_scatter(20_000, 400, seed, "scatter last")
    assert_finds(fc.birch(np.vstack([X, *[X[20_000:]] * 9]), 10), blobs, truth)


def test_a_small_cluster_is_kept_among_scatter():
    X, blobs, truth = in_scatter(100_000, 6_000, 0)
    small = np.random.default_rng(1).normal(300, 1, (150, 2))
    result = fc.birch(np.random.default_rng(2).permutation(np.vstack([X, small])), 11)
    assert_finds(result, blobs, truth)
    assert set(result.predict(small)) == set(range(11)) - set(result.predict(blobs))


def test_a_loose_cluster_beside_a_long_tight_one_is_no_scatter():
    rng = np.random.default_rng(0)
    tight, loose = rng.normal(0, [1, 0.05], (3_000, 2)), rng.normal([20, 0], 5, (1_500, 2))
    labels = fc.birch(np.vstack([tight, loose]), 2).labels
    assert fc.metrics.adjusted_rand(np.arange(4_500) // 3_000, labels) > 0.9


def test_trials_end_once_they_clearly_lose(monkeypatch):
    X = np.random.default_rng(0).lognormal(0, 1.5, (500, 40))

    def fit():
        trials = []

        def ward(centers, k, sample_weight):
            trials.append(centers)
            return fc.cut(fc.linkage(centers, sample_weight=sample_weight), k)

        return fc.birch(X, 10, method=ward).labels, len(trials)

    labels, n_trials = fit()
    monkeypatch.setattr("fastclust._birch.entries._CLEAR_LOSS", np.inf)
    expected, n_without_end = fit()
    assert_array_equal(labels, expected)
    assert n_trials < n_without_end


def test_a_tree_in_scatter_goes_on_alike_after_saving(tmp_path):
    X = in_scatter(20_000, 3_000, 0, "scatter first")[0]
    fc.CFTree(max_entries=400).insert(X[:4_000]).save(tmp_path / "tree.npz")
    resumed = fc.load(tmp_path / "tree.npz").insert(X[4_000:])
    assert_same_tree(resumed, fc.CFTree(max_entries=400).insert(X))


def test_a_given_threshold_is_the_only_rule_as_in_the_paper():
    X = in_scatter(20_000, 3_000, 0, "scatter first", reach=1e6)[0]
    assert fc.CFTree(threshold=0.1, max_entries=400).insert(X).weights.max() >= 20_000
    assert fc.CFTree(max_entries=400).insert(X).weights.max() < 2_000


@pytest.mark.parametrize("size", [2, 3, 50])
def test_the_guards_give_way_to_the_limit(size):
    rng = np.random.default_rng(size)
    X = np.repeat(rng.standard_normal((1_500, 40)), rng.integers(1, 9, 1_500), axis=0)
    tree = fc.CFTree(max_entries=60, branching=size, leaf_size=size).insert(X)
    assert_valid(tree, X)
    assert tree.n_rebuilds < 400


def test_changing_a_results_tree_leaves_the_result_alone():
    X = in_scatter(2_000, 10, 0)[0]
    for result in fc.birch(X, 10), fc.CFTree().insert(X).cluster(10):
        before, centers = pickle.dumps(result), result.tree.centers
        assert result.tree.insert(X + 1).n_rows == 2 * len(X)
        tree = result.tree
        assert tree.merge(tree).merge(result.tree).n_rows == tree.n_rows == 3 * len(X)
        assert pickle.dumps(result) == before and result.tree.n_rows == len(X)
        assert_array_equal(result.tree.centers, centers)


@pytest.mark.parametrize("n_copies", [1, 12])
def test_scatter_in_many_columns_takes_no_cluster(n_copies):
    rng = np.random.default_rng(0)
    truth = rng.integers(6, size=1200)
    scatter = np.repeat(rng.uniform(-30, 30, (240 // n_copies, 48)), n_copies, axis=0)
    X = np.r_[rng.uniform(-1.5, 1.5, (6, 48))[truth], scatter] + rng.standard_normal((1440, 48))
    assert fc.metrics.adjusted_rand(truth, fc.birch(X, 6).labels[:1200]) > 0.99
