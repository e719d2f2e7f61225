import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import fastclust as fc
from tests.sparse.cases import topics

STORAGE = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def all_pairs(X):
    return fc.neighbor_graph(X, 2, metric="correlation").to_scipy().toarray()


@STORAGE
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_are_scipys(simd, store, dtype):
    X = topics(0, 60, 45, dtype=dtype)
    assert_allclose(all_pairs(store(X)), cdist(X, X, "correlation"), atol=1e-14)


@STORAGE
def test_a_shift_or_scale_of_each_row_changes_nothing(store):
    X = np.random.default_rng(1).integers(9, size=(40, 7))
    expected = all_pairs(X)
    for changed in (X + 1.7e9, X * 2.0**400, X * 2.0 ** -np.arange(0, 800, 20)[:, None]):
        assert_allclose(all_pairs(store(changed)), expected, atol=1e-14)


@STORAGE
@pytest.mark.parametrize("store_new", [np.asarray, sparse.csr_array])
def test_clusters_and_predictions_are_those_of_the_matrix(store, store_new):
    X, new = topics(2, 120), topics(3, 30)
    matrix, to_new = cdist(X, X, "correlation"), cdist(new, X, "correlation")
    for fit, arguments in [(fc.dbscan, (0.65, 4)), (fc.kmedoids, (4,))]:
        found = fit(store(X), *arguments, metric="correlation")
        expected = fit(matrix, *arguments, metric="precomputed")
        assert found.n_clusters == 4
        assert_array_equal(found.labels, expected.labels)
        assert_array_equal(found.predict(store_new(new)), expected.predict(to_new))


@STORAGE
@pytest.mark.parametrize("value", [0, 0.1])
def test_a_constant_row_is_named(store, value):
    with pytest.raises(ValueError, match="row 1 of X is constant"):
        fc.linkage(store([[1, 0, 1], [value] * 3, [0, 2, 3]]), "average", metric="correlation")


@pytest.mark.parametrize("function", [fc.dbscan, fc.kmedoids, fc.k_distances])
def test_a_function_as_the_metric_is_sent_to_precomputed(function):
    with pytest.raises(TypeError, match="metric='precomputed'"):
        function([[0], [1]], 1, metric=lambda a, b: 0)
