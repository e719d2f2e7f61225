"""The search on a table of distances, which few, wide rows get."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.pair_table import PairTable
from fastclust._centers.reading import read_rows
from fastclust._centers.steps import Rows, as_one_cluster
from fastclust._inputs.points import SparsePoints
from tests.state import state

both_methods = pytest.mark.parametrize("method", [fc.kmeans, fc.divisive])


def blobs(n_rows, n_columns, k, apart):
    rng = np.random.default_rng(0)
    truth = np.arange(n_rows) % k
    return rng.normal(0, apart, (k, n_columns))[truth] + rng.normal(size=(n_rows, n_columns)), truth


def searched(X, k, weights, subset):
    with start_run() as run:
        rows = Rows(X, weights, subset.astype(np.int32))
        table = PairTable.of(run, rows, as_one_cluster(run, rows))
        return table.search(run, rows, k, np.random.default_rng(0))


def cost(X, weights, labels):
    parts = [(X[labels == c], weights[labels == c]) for c in set(labels)]
    return sum(w @ ((x - np.average(x, 0, w)) ** 2).sum(1) for x, w in parts)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
@pytest.mark.parametrize("shape", [(2, 1), (16, 256), (37, 301), (21, 5003)])
def test_the_table_holds_squared_distances(simd, dtype, shape):
    X = np.random.default_rng(0).uniform(100, 200, shape).astype(dtype)
    X = np.r_[X, X[:1]]
    with start_run(3) as run:
        table = PairTable.of(run, Rows(X), as_one_cluster(run, Rows(X)))
    n, X = len(X), X.astype(float)
    from_mean = ((X - X.mean(0)) ** 2).sum(1)
    unit = 4 ** round(np.log2(from_mean.sum() / table.from_mean.sum()) / 2)
    found = table.of_pairs[:n, :n]
    assert table.from_mean * unit == pytest.approx(from_mean, rel=2e-6)
    assert (abs(found * unit - cdist(X, X) ** 2) <= 4e-6 * (from_mean + from_mean[:, None])).all()
    assert (found == found.T).all() and found[0, -1] == 0
    assert not table.of_pairs[n:].any() and not table.of_pairs[:, n:].any()


def test_sparse_rows_give_the_dense_table_and_stay_sparse(simd, monkeypatch):
    X = sparse.random_array((50, 300), density=0.1, format="csr", random_state=0)
    monkeypatch.delattr(SparsePoints, "to_dense")
    dense, stored = Rows(X.toarray()), Rows(read_rows(X).points)
    with start_run() as run:
        tables = [PairTable.of(run, rows, as_one_cluster(run, dense)) for rows in (dense, stored)]
    assert_array_equal(tables[1].of_pairs, tables[0].of_pairs)


@pytest.mark.parametrize("k", [2, 5, 19])
@pytest.mark.parametrize("subset", [np.arange(1, 45), np.arange(1, 45, 2)])
def test_no_row_gains_by_moving(k, subset):
    X, _ = blobs(45, 7, 3, 1)
    weights = 1.0 + np.arange(len(subset)) % 5
    labels = searched(X, k, weights, subset)
    assert set(labels) == set(range(k))
    least = cost(X[subset], weights, labels) * (1 - 1e-6)
    for row in np.eye(len(subset), dtype=bool):
        assert all(cost(X[subset], weights, np.where(row, c, labels)) > least for c in range(k))


@pytest.mark.parametrize(("k", "apart"), [(2, 0.15), (12, 0.4), (60, 0.8)])
def test_faint_clusters_cost_no_more_than_the_truth(k, apart):
    X, truth = blobs(240, 1000, k, apart)
    for seed in range(4):
        found = fc.kmeans(X, k, random_state=seed)
        assert found.cost < cost(X, np.ones(240), truth) * (1 + 1e-9)


@both_methods
@pytest.mark.parametrize("far", [1e3, 1e9])
def test_a_far_row_blurs_no_cluster(method, far):
    X, truth = blobs(90, 1100, 3, 1)
    X[1], truth[1] = far, 3
    assert searched(X, 4, None, np.arange(1, 90)) is None
    assert fc.metrics.adjusted_rand(truth, method(X, 4)) == 1


@both_methods
@pytest.mark.parametrize("light", [0, 1e-30, 1e-5])
def test_copies_and_light_rows(method, light):
    X = blobs(4, 1100, 4, 1)[0][np.arange(40) % 4]
    weights = np.where(np.arange(40) < 20, light, 1.0)
    with pytest.warns(fc.ClusteringWarning, match="Only 4 of the 6"):
        assert method(X, 6, sample_weight=weights).cost == 0


@both_methods
def test_rows_of_no_weight_move_no_centre(method):
    X, _ = blobs(120, 1100, 1, 0)
    weights = np.arange(120) % 7 > 0
    weighed, without = method(X, 6, sample_weight=weights), method(X[weights], 6)
    assert fc.metrics.adjusted_rand(weighed.labels[weights], without.labels) == 1
    assert_array_equal(weighed.predict(X), weighed.labels)


@both_methods
@pytest.mark.parametrize("shape", [(150, 1030), (50, 4500)])
def test_same_bits_on_every_level_and_thread_count(method, shape, simd, monkeypatch):
    X = np.random.default_rng(0).random(shape, np.float32)
    many = method(X, 6, n_threads=3)
    assert_array_equal(many.predict(X), many.labels)
    monkeypatch.delenv("FASTCLUST_SIMD")
    assert state(many) == state(method(X, 6, n_threads=1))


@both_methods
def test_exact_shifts_and_scalings_change_nothing(method):
    X = np.random.default_rng(0).integers(40, size=(100, 1100)).astype(float)
    plain = method(X, 9).labels
    for shift, scale in [(1.7e9, 1), (0, 2.0**400), (0, 2.0**-400)]:
        assert_array_equal(method(X * scale + shift, 9).labels, plain)


def test_a_cut_is_the_fit_with_that_many_clusters():
    X, _ = blobs(500, 1100, 1, 0)
    assert_array_equal(fc.divisive(X, 30).cut(3), fc.divisive(X, 3).labels)
