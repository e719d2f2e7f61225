"""The default start: within 1% of the best known cost for every seed, and as exact as the rest."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.steps import Centers, Rows
from fastclust._native.centers import breathe
from tests.defaults.planted import plant
from tests.state import state

both_methods = pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians])


def far_blobs(n_rows):
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=n_rows)
    return rng.uniform(-3, 3, (10, 64))[truth] + rng.standard_normal((n_rows, 64)), truth


@both_methods
@pytest.mark.parametrize(("name", "k"), [("a3", 50), ("birch-grid", 100), ("birch-sine", 100)])
def test_many_clusters(data_dir, method, name, k):
    X = np.loadtxt(data_dir / f"{name}.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    best = method(X, k, init=fc.birch(X, k).centers).cost
    seeds = range(10 if method is fc.kmeans else 3)
    assert max(method(X, k, random_state=seed).cost for seed in seeds) < 1.01 * best


@pytest.mark.parametrize("n_rows", [400, 2100, 20_000, 20_001, 33_000])
def test_no_blob_is_missed_at_any_size(n_rows):
    X, truth = far_blobs(n_rows)
    for seed in range(6):
        assert fc.metrics.adjusted_rand(truth, fc.kmeans(X, 10, random_state=seed)) == 1


def test_many_small_clusters_of_unequal_spread():
    rng = np.random.default_rng(0)
    spreads = rng.lognormal(0, 0.6, (40, 1, 1)) / np.sqrt(rng.chisquare(6, (40, 6, 1)) / 6)
    X = (rng.uniform(-40, 40, (40, 1, 2)) + spreads * rng.standard_normal((40, 6, 2))).reshape(
        -1, 2
    )
    costs = [fc.kmeans(X, 50, random_state=seed).cost for seed in range(30)]
    assert max(costs) < 1.01 * min(costs)


def test_a_row_leaves_the_mean_that_it_holds_near():
    """Lloyd's steps keep {0, 2} and {3.2}, at a cost of 2. No breath is taken."""
    X, centers = np.array([[0], [2], [3.2]]), Centers.at(np.array([[1], [3.2]]))
    with start_run() as run:
        breathe(run, Rows(X), centers, 0, 0, False)
    assert centers.positions.ravel().tolist() == pytest.approx([0, 2.6])


def test_medians_miss_no_wide_blob():
    X, truth = far_blobs(1000)
    for seed in range(6):
        assert fc.metrics.adjusted_rand(truth, fc.kmedians(X, 10, random_state=seed)) == 1


@both_methods
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_small_far_cluster_outlasts_the_sample(method, init):
    rng = np.random.default_rng(0)
    X = np.repeat([[0, 0], [20, 0], [10, 5000]], [50_000, 49_990, 10], 0) + rng.normal(
        size=(10**5, 2)
    )
    for seed in range(3):
        assert method(X, 3, init=init, random_state=seed).sizes.tolist() == [50_000, 49_990, 10]


@both_methods
def test_it_beats_ten_starts_where_there_is_nothing_to_find(method):
    X = np.random.default_rng(0).random((3000, 2))
    restarted = method(X, 60, n_init=10).cost
    assert max(method(X, 60, random_state=seed).cost for seed in range(4)) < restarted


@pytest.mark.parametrize("seed", range(4))
def test_on_dask(seed):
    da = pytest.importorskip("dask.array")
    planted = plant(seed, 30_000, k=40, n_columns=2, apart=6, scatter=0, ratio=5)
    X = planted.X[np.argsort(planted.truth)] if seed % 2 else planted.X
    best = fc.kmeans(X, 40, init=planted.centers).cost
    assert fc.dask.kmeans(da.from_array(X, 4000), 40, random_state=seed).cost < 1.01 * best


@both_methods
@pytest.mark.parametrize("shape", [(300, 2), (2500, 33), (40_000, 3)])
def test_same_bits_on_every_level_and_thread_count(method, shape, simd, monkeypatch):
    X = np.random.default_rng(0).random(shape, np.float32)
    many = method(X, 6, n_threads=3)
    monkeypatch.delenv("FASTCLUST_SIMD")
    assert state(many) == state(method(X, 6, n_threads=1))


@both_methods
@pytest.mark.parametrize("n_rows", [60, 3000, 40_000])
def test_exact_shifts_and_scalings_change_nothing(method, n_rows):
    X = np.random.default_rng(0).integers(40, size=(n_rows, 2)).astype(float)
    plain = method(X, 9).labels
    for shift, scale in [(1.7e9, 1), (0, 2.0**400), (0, 2.0**-400)]:
        assert_array_equal(method(X * scale + shift, 9).labels, plain)


@both_methods
def test_rows_without_weight_shape_nothing(method):
    X = np.random.default_rng(0).random((6000, 2))
    weights = np.arange(6000) % 3
    everyone, weighty = (
        method(X[w], 7, sample_weight=weights[w]) for w in (slice(None), weights > 0)
    )
    assert everyone.cost == pytest.approx(weighty.cost, rel=1e-12)


@both_methods
@pytest.mark.parametrize("n_rows", [12, 3000, 40_000])
def test_as_many_clusters_as_distinct_rows(method, n_rows):
    values = np.array([0, 1, 2, 1e-9, 1e20, 1e20 + 2**20])
    X = np.r_[values, np.full(n_rows, 1e20)][:, None]
    assert method(X, 6).cost == 0
    with pytest.warns(fc.ClusteringWarning, match="Only 6 of the 8"):
        assert method(X, 8).cost == 0


def test_ten_wide_rows_beside_thousands_keep_their_cluster():
    """It takes enough cells for one to fall among them."""
    truth, n_kept = np.arange(3010) < 10, 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((3010, 200), np.float32) + np.float32(1.85) * truth[:, None]
        n_kept += np.array_equal(fc.kmeans(X, 2, random_state=seed).labels, truth)
    assert n_kept >= 17
