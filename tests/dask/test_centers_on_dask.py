"""BIRCH, CURE and k-means beside their local versions."""

import dask
import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from tests.dask.inputs import as_array, as_frame, blobs, lengths
from tests.helpers import assert_same_partition, col


def assert_same(result, local):
    assert isinstance(result, type(local))
    assert np.array_equal(result.labels.compute(), local.labels)
    assert np.array_equal(result.sizes, local.sizes)


def test_birch_on_a_cluster(client):
    X, truth = blobs()
    result = fc.dask.birch(as_array(X), 5, max_entries=200)
    local = fc.birch(X, 5, max_entries=200)
    assert_same(result, local)
    assert_same_partition(local.labels, truth)
    assert result.labels.chunks == (lengths(len(X)),)
    assert np.allclose(result.centers, local.centers) and np.allclose(result.radii, local.radii)
    assert result.tree.n_rows == len(X) and result.tree.n_entries <= 200

    with dask.config.set(scheduler="sync"):
        alone = fc.dask.birch(as_array(X), 5, max_entries=200)
    assert np.array_equal(alone.tree.centers, result.tree.centers)
    assert np.array_equal(alone.centers, result.centers)


def test_birch_merges_many_trees_within_the_budget():
    X, truth = blobs(6000)
    result = fc.dask.birch(as_array(X).rechunk((80, 1)), 5, memory="60kB", leaf_size=10)
    assert_same_partition(result.labels.compute(), truth)
    assert result.tree.peak_bytes <= 60_000
    assert result.tree.weights.sum() + result.tree.outlier_weight == len(X)


@pytest.mark.parametrize("passes", [0, 2])
def test_birch_marks_outliers_and_weighs_rows(passes):
    X = blobs(600)[0]
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    options = {"outlier_factor": 1.5, "refine_passes": passes, "sample_weight": weights}
    result, local = fc.dask.birch(as_array(X), 5, **options), fc.birch(X, 5, **options)
    assert_same(result, local)
    assert np.allclose(result.centers, local.centers)
    assert repr(result).splitlines()[0] == repr(local).splitlines()[0]
    assert "noise" in repr(result)


def test_cure_on_a_cluster_draws_the_local_sample(client):
    X = pd.DataFrame(blobs()[0], columns=["x", "y"])
    options = {"sample_size": 400, "n_partitions": 2, "random_state": 3}
    result, local = fc.dask.cure(as_frame(X), 5, **options), fc.cure(X, 5, **options)
    assert_same(result, local)
    for field in ("sample_indices", "sample_labels", "representatives", "merges"):
        assert np.array_equal(getattr(result, field), getattr(local, field))
    assert (result.params, result.notes) == (local.params, local.notes)


def test_kmeans_on_a_cluster_equals_the_local_fit(client):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    result = fc.dask.kmeans(as_array(X), 6, init=X[:6], tol=0.02)
    local = fc.kmeans(X, 6, init=X[:6], tol=0.02)
    assert_same(result, local)
    assert (result.n_iter, result.params) == (local.n_iter, local.params)
    assert np.allclose(result.centers, local.centers, rtol=0, atol=1e-13)
    assert result.cost == pytest.approx(local.cost, rel=1e-13)


@pytest.mark.parametrize(("seed", "max_iter"), [(0, 1), (1, 2), (2, 300), (3, 300), (4, 300)])
def test_kmeans_refills_empty_clusters_as_the_local_fit_does(seed, max_iter):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(60, 2)), rng.integers(0, 3, 60)
    start = np.vstack([X[:2], X[:1], rng.normal(100, 1, (2, 2))])
    options = {"init": start, "sample_weight": weights, "max_iter": max_iter, "tol": seed % 2}
    result, local = fc.dask.kmeans(as_array(X), 5, **options), fc.kmeans(X, 5, **options)
    assert_same(result, local)
    assert (result.n_iter, result.notes) == (local.n_iter, local.notes)
    assert np.allclose(result.centers, local.centers)


@pytest.mark.parametrize("far", [5.0, 1e6])
@pytest.mark.parametrize("tol", [0.001, 0.01])
def test_kmeans_stops_where_the_local_fit_does(far, tol):
    X = np.vstack([np.sort(np.random.default_rng(0).normal(size=(500, 2)), axis=0), [[far, far]]])
    options = {"init": X[[0, 100, 200, -1]], "tol": tol}
    result, local = fc.dask.kmeans(as_array(X), 4, **options), fc.kmeans(X, 4, **options)
    assert result.n_iter == local.n_iter > 2
    assert_same(result, local)


def test_kmeans_start_finds_one_far_row_among_many():
    X, truth = blobs(40_000, 4)
    X[12_345], truth[12_345] = 1e6, 4
    result = fc.dask.kmeans(as_array(X).rechunk((2000, 2)), 5, max_iter=2)
    assert_same_partition(result.labels.compute(), truth)


def test_random_starts_are_rows_with_weight_and_the_best_is_kept():
    X, weights = col(0, 1, 10, 11, 20, 21, 500, 900), [1, 1, 1, 1, 1, 1, 0, 0]
    result = fc.dask.kmeans(as_array(X), 3, init="random", n_init=6, sample_weight=weights)
    assert sorted(result.centers[:, 0]) == [0.5, 10.5, 20.5]


@pytest.mark.parametrize("method", ["birch", "cure", "kmeans"])
def test_far_from_the_origin_and_too_few_distinct_rows(method):
    fit = getattr(fc.dask, method)
    labels = fit(as_array(1.7e9 + col(0, 1, 2, 10, 11, 12)), 2).labels.compute()
    assert_same_partition(labels, [0, 0, 0, 1, 1, 1])
    with pytest.warns(fc.ClusteringWarning, match="distinct rows"):
        assert fit(as_array(col(1, 1, 1, 2, 2, 2)), 4).sizes.tolist() == [3, 3]
