"""Filters count columns far from 0 from an origin, or by differences. No result shows it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastclust as fc
from tests.reference.distances import distances
from tests.sparse.cases import LARGE_COLUMNS, beside_large_columns, widened

pytestmark = pytest.mark.parametrize("kind", LARGE_COLUMNS)
each_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def new_rows(kind):
    """Among them, rows without the large columns and rows far beyond."""
    new = beside_large_columns(kind, 1, 40)
    new[:5, 9], new[5:10, 9] = 0, new[5:10, 9] * -1e12
    return new


@each_metric
@pytest.mark.parametrize("store", [sparse.csr_array, widened])
def test_nearest_rows(simd, kind, metric, store):
    X, new = beside_large_columns(kind, 0, 300), new_rows(kind)
    own = fc.nearest(store(X), 6, metric=metric)
    assert_array_equal(own.distances, np.sort(distances(X, X, metric))[:, :6])
    found = fc.nearest(store(X), 6, metric=metric, queries=store(new))
    assert_array_equal(found.indices, np.argsort(distances(new, X, metric), kind="stable")[:, :6])


@each_metric
def test_radii_that_pairs_lie_on(simd, kind, metric):
    X, new = beside_large_columns(kind, 2), new_rows(kind)
    matrix, rows = distances(X, X, metric), sparse.csr_array(X)
    for radius in np.quantile(matrix, [0.03, 0.3, 0.9], method="lower").tolist():
        near = (matrix <= radius) & ~np.eye(len(X), dtype=bool)
        graph = fc.neighbor_graph(rows, radius, metric=metric)
        assert_array_equal(graph.indices, np.nonzero(near)[1])
        found, dense = (fc.dbscan(each, radius, 6, metric=metric) for each in (rows, X))
        assert_array_equal(found.labels, dense.labels)
        assert_array_equal(found.predict(sparse.csr_array(new)), dense.predict(new))


@each_metric
def test_spanning_trees(kind, metric):
    X = beside_large_columns(kind, 3, 700)
    found, dense = (fc.hdbscan(each, 8, metric=metric) for each in (sparse.csr_array(X), X))
    assert_array_equal(found.edge_lengths, dense.edge_lengths)


@each_metric
def test_silhouettes(kind, metric):
    X, labels = beside_large_columns(kind, 4), np.arange(150) % 4
    expected = fc.metrics.silhouette(distances(X, X, metric), labels, metric="precomputed")
    found = fc.metrics.silhouette(sparse.csr_array(X), labels, metric=metric)
    assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("k", [1, 5, 40])
@pytest.mark.parametrize("weights", [None, np.arange(400) % 3])
def test_each_row_goes_to_its_nearest_centre(simd, kind, k, weights):
    X, new = beside_large_columns(kind, 5, 400), new_rows(kind)
    found = fc.kmeans(sparse.csr_array(X), k, sample_weight=weights)
    assert found.n_clusters == k
    for rows, labels in (X, found.labels), (new, found.predict(sparse.csr_array(new))):
        to_centers = distances(rows, found.centers, "euclidean")
        own = to_centers[np.arange(len(rows)), labels]
        assert_allclose(own, to_centers.min(axis=1), rtol=1e-14, atol=1e-6)
