"""k-means and divisive clustering of sparse rows, spherical k-means, and `transform`."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import fastclust as fc
from tests.helpers import assert_same_partition, col
from tests.reference.spherical import spherical_kmeans
from tests.sparse.cases import FORMS, counts, topics, widened

V = col(0, 1, 2, 10, 11, 12)


def assert_same_fit(found, dense):
    assert_array_equal(found.labels, dense.labels)
    assert_allclose(found.centers, dense.centers, rtol=1e-12, atol=1e-14)
    assert found.cost == pytest.approx(dense.cost, rel=1e-12)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_two_plain_clusters_in_any_storage(form, shift):
    result = fc.kmeans(FORMS[form](V + shift), 2)
    assert_same_partition(result.labels, [0, 0, 0, 1, 1, 1])
    assert result.cost == 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 7, 17, 70, 140])
def test_each_step_is_that_of_the_dense_form(simd, dtype, k):
    X, weights = topics(k, dtype=dtype), np.arange(300) % 4 / 3
    for options in ({"max_iter": 1}, {"tol": 0}, {"sample_weight": weights}):
        found = fc.kmeans(sparse.csr_array(X), k, init=sparse.csr_array(X[:k]), **options)
        dense = fc.kmeans(X, k, init=X[:k], **options)
        assert_same_fit(found, dense)
        assert found.n_iter == dense.n_iter


@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_ties_go_to_the_first_centre(simd, shift):
    X, centers = counts(1, 400), np.unique(counts(2, 30), axis=0)
    X[:, 0] += shift
    centers[:, 0] += shift
    model = fc.kmeans(sparse.csr_array(centers), len(centers), init=centers)
    assert_array_equal(model.predict(sparse.csr_array(X)), cdist(X, centers).argmin(axis=1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_rows", "n_columns"), [(300, 200), (1500, 24)])
def test_starts_are_those_of_the_dense_form(seed, n_rows, n_columns):
    X = topics(seed, n_rows, n_columns)
    for fit, options in [(fc.kmeans, {}), (fc.kmeans, {"n_init": 2}), (fc.divisive, {})]:
        found = fit(sparse.csr_array(X), 5, random_state=seed, **options)
        assert_same_fit(found, fit(X, 5, random_state=seed, **options))


def test_copies_are_exactly_at_their_centre():
    X = sparse.csr_array(topics(3, 3)[np.arange(60) % 3] / 7)
    with pytest.warns(fc.ClusteringWarning, match="Only 3 of the 5"):
        assert fc.kmeans(X, 5).cost == 0


@pytest.mark.parametrize("fit", [fc.kmeans, fc.divisive])
@pytest.mark.parametrize("n_columns", [5000, 2**16])
def test_columns_that_no_row_stores(fit, n_columns):
    X = widened(topics(4, 80), n_columns)
    new = widened(topics(5, 9), n_columns) + sparse.eye_array(9, n_columns, k=1)
    found, dense = fit(X, 4), fit(X.toarray(), 4)
    assert found.model.anchors.shape[1] <= 200
    assert_same_fit(found, dense)
    for rows in (new, new.toarray()):
        assert_array_equal(found.predict(rows), dense.predict(new))
        assert_allclose(found.transform(rows), cdist(new.toarray(), dense.centers))


def test_given_centres_may_store_other_columns():
    X = widened(topics(6, 80), 8000)
    init = X[:3].toarray() + 3 * np.eye(3, 8000, 1) * [[0], [1], [0]]
    found = fc.kmeans(X, 3, init=init, max_iter=1)
    assert_same_fit(found, fc.kmeans(X.toarray(), 3, init=init, max_iter=1))


def test_hashed_texts_take_little_memory():
    X = widened(topics(7, 3000))
    tracemalloc.start()
    labels = fc.kmeans(X, 4).labels
    fc.evaluate(X, labels, sample_size=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert_same_partition(labels, fc.kmeans(topics(7, 3000), 4).labels)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, widened])
@pytest.mark.parametrize("k", [1, 4, 9])
def test_spherical_kmeans_follows_the_reference(simd, store, k):
    X, weights = topics(k) * np.geomspace(1e-20, 1e20, 300)[:, None], 1 + np.arange(300) % 3
    init = topics(0, k) + topics(1, k) + topics(2, k) + topics(3, k)  # so that no row misses all
    labels, centers, cost = spherical_kmeans(X, init, weights)
    found = fc.kmeans(store(X), k, metric="cosine", init=store(init), tol=0, sample_weight=weights)
    assert_array_equal(found.labels, labels)
    assert_array_equal(found.predict(store(X * 3)), labels)
    assert found.cost == pytest.approx(cost, rel=1e-10)
    assert_allclose(np.linalg.norm(found.centers, axis=1), 1)
    assert_allclose(found.transform(store(X)), cdist(X, centers, "cosine"), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_spherical_kmeans_finds_directions_whatever_the_lengths(dtype):
    X = np.array([[1, 0], [90, 9], [20, 1], [0, 2], [7, 99], [1, 30]], dtype)
    assert_same_partition(fc.kmeans(X, 2, metric="cosine").labels, [0, 0, 0, 1, 1, 1])


def test_opposite_rows_still_get_a_centre_of_length_one():
    result = fc.kmeans([[1, 0], [-1, 0]], 1, metric="cosine")
    assert (np.abs(result.centers).tolist(), result.cost) == ([[1, 0]], 2)


def test_other_metrics_are_sent_elsewhere():
    with pytest.raises(ValueError, match="kmedoids"):
        fc.kmeans(V, 2, metric="chebyshev")


@pytest.mark.parametrize(
    ("fit", "metric"),
    [
        (fc.kmeans, "euclidean"),
        (fc.kmedians, "cityblock"),
        (fc.divisive, "euclidean"),
        (fc.birch, "euclidean"),
    ],
)
def test_transform_gives_the_distance_to_each_centre(fit, metric):
    result, new = fit(topics(8, 90, 12), 3), topics(9, 20, 12)
    assert_allclose(result.transform(new), cdist(new, result.centers, metric))


def test_transform_gives_the_distance_to_each_medoid():
    X, new = topics(8, 90), topics(9, 20)
    result = fc.kmedoids(X, 4, metric="cosine")
    expected = cdist(new, X[result.medoid_indices], "cosine")
    assert_allclose(result.transform(sparse.csr_array(new)), expected)
