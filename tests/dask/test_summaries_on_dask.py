"""BIRCH and CURE keep their clusters on dirty data, however it is partitioned."""

import dask.array as da
import pytest

import fastclust as fc
from tests.birch.test_birch_in_scatter import ORDERS, assert_finds, in_scatter
from tests.cure.test_cure_by_default import with_far_cluster


@pytest.mark.parametrize("order", ORDERS)
def test_birch_in_scatter(order):
    X, blobs, truth = in_scatter(100_000, 12_000, 0, order)
    assert_finds(fc.dask.birch(da.from_array(X, chunks=(11_000, 2)), 10), blobs, truth)


@pytest.mark.parametrize(("n", "n_far", "far"), [(100_000, 200, 100), (600_000, 12, 1_000)])
def test_cure_finds_a_small_far_cluster_as_the_local_fit_does(n, n_far, far):
    X, sizes = with_far_cluster(n, n_far, 0, far)
    chunks = ((n // 3, 0, n - n // 3 - 5, 5), 2)
    result, local = fc.dask.cure(da.from_array(X, chunks=chunks), 3), fc.cure(X, 3)
    assert result.sizes.tolist() == sizes
    assert result.sample_indices.tolist() == local.sample_indices.tolist()
    assert result.representatives.tolist() == local.representatives.tolist()
