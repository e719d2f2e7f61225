"""BIRCH and CURE keep their clusters on dirty data, however it is partitioned."""

import dask.array as da
import pytest

import fastclust as fc
from tests.birch.test_birch_in_scatter import ORDERS, assert_finds, in_scatter


@pytest.mark.parametrize("order", ORDERS)
def test_birch_in_scatter(order):
    X, blobs, truth = in_scatter(100_000, 12_000, 0, order)
    assert_finds(fc.dask.birch(da.from_array(X, chunks=(11_000, 2)), 10), blobs, truth)
