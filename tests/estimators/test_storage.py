"""Narrow arrays and the package's own graphs go into the estimators as into the functions."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
import fastclust.estimators as fe

PIXELS = np.random.default_rng(0).integers(20, size=(300, 512)) + 50 * (np.arange(300) % 3)[:, None]


def assert_alike(found, expected):
    assert np.shape(found) == np.shape(expected)
    assert np.asarray(found).dtype == np.asarray(expected).dtype
    assert_allclose(found, expected)


@pytest.mark.parametrize(("narrow", "wide"), [(np.uint8, np.float64), (np.float16, np.float32)])
@pytest.mark.parametrize(
    "make",
    [
        lambda: fe.KMeans(3, random_state=0),
        lambda: fe.KMedians(3, n_init=1),
        lambda: fe.KMedoids(3, n_init=1),
        lambda: fe.DBSCAN(300),
        lambda: fe.HDBSCAN(),
        lambda: fe.Birch(threshold=300),
        lambda: fe.CURE(3, sample_size=60),
        lambda: fe.AgglomerativeClustering(3),
    ],
)
def test_narrow_rows_are_not_widened(make, narrow, wide):
    X, found, expected = PIXELS.astype(narrow), make(), make().fit(PIXELS.astype(wide))
    tracemalloc.start()
    found.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size
    assert_array_equal(found.labels_, expected.labels_)
    for name in vars(found).keys() & {"cluster_centers_", "subcluster_centers_"}:
        assert_alike(getattr(found, name), getattr(expected, name))
    if hasattr(found, "transform"):
        assert_alike(found.transform(X), expected.transform(X.astype(wide)))


@pytest.mark.parametrize("make", [lambda **more: fe.DBSCAN(300, **more), fe.HDBSCAN])
def test_neighbour_graphs_stand_for_precomputed_distances(make):
    expected = make().fit_predict(PIXELS)
    for graph in (fc.nearest(PIXELS, 30), fc.neighbor_graph(PIXELS, 300)):
        model = make(metric="precomputed").fit(graph)
        assert fc.metrics.adjusted_rand(expected, model.labels_) == 1
        new = fc.nearest(PIXELS, 30, queries=PIXELS[:9])
        assert_array_equal(model.predict(new), model.labels_[:9])
