"""Few queries among many rows, which are searched in one pass."""

import numpy as np
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._spaces.space import read_space
from tests.neighbors.cases import draw_rows
from tests.neighbors.test_nearest import assert_lists
from tests.reference.distances import distances, metrics_on


def check(X, new, k, metric="euclidean", p=None):
    found = fc.nearest(X, k, queries=new, metric=metric, p=p, n_threads=3)
    assert_lists(found, distances(new.astype(float), X.astype(float), metric, p))


@pytest.mark.parametrize(("metric", "p"), metrics_on("points"))
@pytest.mark.parametrize(("d", "n_queries"), [(3, 32), (11, 1), (11, 5)])
def test_every_metric(metric, p, d, n_queries):
    X = draw_rows(np.random.default_rng(d), 2200, d, "copies")
    check(X, X[:n_queries].round(1), 6, metric, p)


@pytest.mark.parametrize("metric", ["gower", "geographic"])
def test_few_queries_find_what_they_do_among_many(metric):
    rng = np.random.default_rng(0)
    X = rng.integers(-80, 80, (2500, 2)).astype(float)
    if metric == "gower":
        X[np.arange(0, 2500, 2), rng.integers(2, size=1250)] = np.nan
    few, many = (fc.nearest(X, 30, queries=X[:count], metric=metric) for count in (6, 60))
    np.testing.assert_array_equal(few.indices, many.indices[:6])
    np.testing.assert_array_equal(few.distances, many.distances[:6])


@pytest.mark.parametrize("shape", ["lattice", "copies", "far", "skewed"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_shapes_and_types(simd, shape, metric):
    X = draw_rows(np.random.default_rng(0), 2100, 21, shape)
    for of_rows, of_queries in [("f4", "f4"), ("f4", "f8"), ("f8", "f4")]:
        check(X.astype(of_rows), (X[:3] + 0.1).astype(of_queries), 9, metric)


@pytest.mark.parametrize("dtype", ["f2", "u1", "i1"])
def test_packed_rows(simd, dtype):
    X = np.random.default_rng(0).integers(1, 100, (1100, 19)).astype(dtype)
    check(X, X[:4], 5)
    check(X, X[:4] + 0.3, 5, "cosine")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_ties_that_are_too_close_for_the_filter(simd, metric, dtype):
    """Half of the rows lie on a tiny shell around the query, far from the frame's origin."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1500, 16))
    X[::2] = X[1] + 2e-7 * X[::2] / np.linalg.norm(X[::2], axis=1, keepdims=True)
    check(X.astype(dtype), X[1:2].astype(dtype), 30, metric)


@pytest.mark.parametrize("scale", [1e-42, 1e-25, 1, 1e15, 1e37])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_whole_range_of_float32(simd, scale, metric):
    X = np.random.default_rng(2).normal(size=(1100, 9)) * scale
    X[7], X[8], X[9] = 3e38, -3e38, 1e-44
    check(X.astype("f4"), X[5:10].astype("f4"), 4, metric)


@pytest.mark.parametrize("method", ["auto", "bytes", "halves"])
def test_several_blocks_of_the_join(method):
    X = draw_rows(np.random.default_rng(3), 1100, 1000, "blobs").astype("f4")
    X[[40, 600, 1090]] = X[1]
    new = X[:20] * np.float32(1.01)
    with start_run(2) as run:
        found = native.nearest(run, read_space(new), read_space(X), 3, method)
    assert_lists(found, distances(new, X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_wider_than_a_slab(metric):
    X = draw_rows(np.random.default_rng(4), 1030, 1030, "blobs").astype("f4")
    check(X, X[:2] + 0.5, 3, metric)


@pytest.mark.parametrize("d", [1, 8])
def test_sorted_rows_in_many_blocks(d):
    X = np.repeat(np.arange(11_000.0)[:, None] // 2, d, axis=1)
    check(X, X[[0, 2047, 2048, 7000, -1]], 25)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 20_000, -1])
def test_a_bad_cell_in_any_part_of_a_large_table(value, row):
    X = np.zeros((40_000, 32), "f4")
    X[row, 5] = value
    with pytest.raises(ValueError, match=f"row {row % len(X)}, column 5"):
        fc.nearest(X, 1, queries=X[1:2], n_threads=2)
