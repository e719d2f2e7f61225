"""DBSCAN by regions gives the local labels, number for number."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust._spaces.space import read_space
from fastclust.dask._dbscan import _connect
from fastclust.dask._regions import Regions
from tests.dask.inputs import as_array, as_frame, spiral
from tests.helpers import col

WIDE_HALOS = pytest.mark.filterwarnings("ignore:The halos:fastclust.ClusteringWarning")


def assert_same(result, local):
    assert np.array_equal(result.labels.compute(), local.labels)
    assert np.array_equal(result.is_core.compute(), local.is_core)
    assert np.array_equal(result.sizes, local.sizes)


@WIDE_HALOS
def test_a_cluster_that_spans_many_regions(client, tmp_path):
    X, new = spiral(), spiral(500, seed=1)
    result, local = fc.dask.dbscan(as_array(X), 0.9, n_regions=13), fc.dbscan(X, 0.9)
    assert_same(result, local)
    assert np.array_equal(result.is_border.compute(), local.is_border) and local.is_border.any()
    assert repr(result).splitlines()[:3] == repr(local).splitlines()[:3]
    homes = result.regions.route(read_space(X[local.labels == 0]), halos=False)[1]
    assert np.count_nonzero(homes) >= 8

    expected = local.predict(new)
    assert np.array_equal(result.predict(new), expected)
    assert np.array_equal(result.predict(as_array(new)).compute(), expected)

    with pytest.raises(MemoryError, match=r"Write \.labels and \.is_core with Dask"):
        result.save(tmp_path / "model.npz", memory="50kB")
    assert not list(tmp_path.iterdir())
    result.save(tmp_path / "model.npz")
    loaded = fc.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.core_rows.values, local.core_rows.values)
    assert np.array_equal(loaded.predict(new), expected)


@pytest.mark.parametrize("names", [["lat", "lon"], ["lon", "lat"]])
def test_geographic_across_the_date_line_and_a_pole(client, names):
    rng = np.random.default_rng(0)
    lat = np.r_[rng.normal(0, 1, 600), rng.uniform(87, 90, 600)]
    lon = np.r_[(rng.normal(180, 1, 600) + 180) % 360 - 180, rng.uniform(-180, 180, 600)]
    X = pd.DataFrame({"lat": lat, "lon": lon})[names]
    result = fc.dask.dbscan(as_frame(X), 28_000, metric="geographic", n_regions=6)
    local = fc.dbscan(X, 28_000, metric="geographic")
    assert_same(result, local)
    assert np.array_equal(result.predict(X[names[::-1]]), local.labels)


@WIDE_HALOS
@pytest.mark.parametrize(
    ("metric", "p", "eps"),
    [
        ("euclidean", None, 1),
        ("euclidean", None, 0),
        ("manhattan", None, 1),
        ("chebyshev", None, 1),
        ("minkowski", 3, 1.3),
        ("cosine", None, 1e-4),
    ],
)
def test_ties_copies_and_weights_on_a_lattice(metric, p, eps):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 30, (700, 2)).astype(np.float32)
    weights = rng.integers(0, 7, len(X)) / 3
    options = {"metric": metric, "p": p, "sample_weight": weights}
    local = fc.dbscan(X, eps, 6 if eps else 2, **options)
    result = fc.dask.dbscan(as_array(X), eps, 6 if eps else 2, n_regions=7, **options)
    assert local.n_clusters > 3
    assert_same(result, local)
    new = X + rng.choice([0, 1e-9], X.shape)  # which float32 would round away
    assert np.array_equal(result.predict(new), local.predict(new))
    assert np.array_equal(result.compute().predict(new), local.predict(new))


@WIDE_HALOS
@pytest.mark.parametrize(
    ("X", "eps", "min_samples"),
    [
        (1.7e9 + col(0, 1, 2, 10, 11, 12), 1.5, 2),
        (1024.1 + 0.5 * col(*range(10)), 0.5, 3),
        (col(0, 1, 2, 10, 20, 29, 37, 38, 39), 10, 4),
        (col(0, 1e-4, 2e-4, 1e7, 2e7, 3e7, 4e7), 1e-3, 3),
        (np.ones((9, 2)), 1, 3),
        (col(0, 10, 20, 30), 1, 2),
    ],
)
def test_awkward_rows_with_a_region_for_nearly_each(X, eps, min_samples):
    result = fc.dask.dbscan(as_array(X), eps, min_samples, n_regions=len(X) - 2)
    assert_same(result, fc.dbscan(X, eps, min_samples))
    assert np.array_equal(result.compute().predict(X), result.predict(X))


def test_skewed_data_gives_balanced_regions():
    X = np.random.default_rng(0).lognormal(0, 3, (40_000, 2))
    regions = Regions.of(read_space(X[:10_000]), 23, 1e-6)
    loads = regions.route(read_space(X), halos=True)[1]
    assert len(loads) == 23 and loads.max() < 1.2 * loads.mean()


def test_wide_halos_are_announced_before_any_row_moves(monkeypatch):
    monkeypatch.setattr("fastclust.dask._dbscan.shuffle", None)
    X = da.from_array(np.random.default_rng(0).normal(size=(2000, 12)), chunks=(500, 12))
    with pytest.raises(fc.ClusteringWarning, match=r"multiply the data about [78]\.\d times"):
        fc.dask.dbscan(X, 2.0, n_regions=8)
    with pytest.raises(MemoryError, match=r"largest region would hold about [12],\d\d\d rows"):
        fc.dask.dbscan(X, 2.0, memory="100kB")


def test_components_of_a_shuffled_chain():
    nodes = np.random.default_rng(0).permutation(1000)
    left, right = np.delete(nodes[:-1], 400), np.delete(nodes[1:], 400)
    roots = _connect(1001, left, right)
    assert set(roots[nodes[:401]]) == {nodes[:401].min()}
    assert set(roots[nodes[401:]]) == {nodes[401:].min()} and roots[1000] == 1000
