"""Sparse points have the distances of their dense form, and so its neighbours and clusters."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import space as native
from fastclust._spaces.space import read_space
from tests.reference.distances import POINT_METRICS, distances
from tests.sparse.cases import FORMS, counts, topics, widened


def assert_same_graph(found, expected):
    for field in ("indptr", "indices", "data"):
        assert_array_equal(getattr(found, field), getattr(expected, field))


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_have_the_bits_of_the_dense_form(simd, metric, p, dtype):
    for X in (counts(0, 70, 21, dtype), topics(1, 75, 403, dtype=dtype)):
        a, b = (read_space(sparse.csr_array(rows), metric, p) for rows in (X[:37], X))
        with start_run() as run:
            assert_array_equal(native.distances(run, a, b), distances(X[:37], X, metric, p))


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
def test_searches_at_a_radius_that_pairs_lie_on(simd, metric, p):
    seed = len(simd)
    X, options = counts(seed, 80 if p else 150), {"metric": metric, "p": p}
    matrix, rows = distances(X, X, metric, p), sparse.csr_array(X)
    assert_array_equal(fc.k_distances(rows, 5, **options), np.sort(matrix)[:, 4])
    for radius in np.quantile(matrix, [0, 0.03, 0.3, 1], method="lower").tolist():
        graph = fc.neighbor_graph(rows, radius, **options)
        near = (matrix <= radius) & ~np.eye(len(X), dtype=bool)
        assert_array_equal(graph.indices, np.nonzero(near)[1])
        assert_array_equal(graph.data, matrix[near])
        found, dense = (fc.dbscan(each, radius, 6, **options) for each in (rows, X))
        assert_array_equal(found.labels, dense.labels)
        new = counts(seed + 10, 50)
        for model in (found, dense):
            assert_array_equal(model.predict(sparse.csr_array(new)), dense.predict(new))
        assert_array_equal(found.predict(new), dense.predict(new))


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
@pytest.mark.parametrize(("n_rows", "k"), [(50, 50), (200, 1), (400, 4), (400, 90)])
def test_nearest_rows_in_the_order_of_distance_and_row(simd, metric, p, n_rows, k):
    n_rows = n_rows if metric in ("euclidean", "cosine") else min(n_rows, 100)
    X, new = counts(k, n_rows, 40), counts(99, 45, 40)
    for rows, queries, asking in [
        (sparse.csr_array(X), None, X),
        (sparse.csr_array(X), new, new),
        (X, sparse.csr_array(new), new),
    ]:
        matrix = distances(asking, X, metric, p)
        order = np.argsort(matrix - (queries is None) * np.eye(*matrix.shape), kind="stable")[:, :k]
        found = fc.nearest(rows, k, queries=queries, metric=metric, p=p)
        assert_array_equal(found.indices, order)
        assert_array_equal(found.distances, np.take_along_axis(matrix, order, 1))


@pytest.mark.parametrize("k", [2, 16, 30, 40])
def test_short_rows_that_meet_many_others(simd, k):
    """No column is common, and a query's products are listed."""
    rng = np.random.default_rng(k)
    X = np.zeros((1100, 60))
    X[np.arange(1100)[:, None], rng.integers(60, size=(1100, 3))] = rng.integers(1, 9, (1100, 3))
    found, dense = (fc.nearest(each, k, metric="cosine") for each in (sparse.csr_array(X), X))
    assert_array_equal(found.indices, dense.indices)
    assert_array_equal(found.distances, dense.distances)


@pytest.mark.parametrize("repeats", [False, True])
def test_many_long_rows_with_falling_columns_on_several_threads(repeats):
    rows = sparse.csr_array(topics(5, 700, 800))
    rows.indices = 799 - rows.indices
    rows.indices[-1] = rows.indices[-2 if repeats else -1]
    found, dense = (fc.nearest(each, 6, n_threads=3) for each in (rows, rows.toarray()))
    assert_array_equal(found.indices, dense.indices)
    assert_array_equal(found.distances, dense.distances)


def test_queries_far_beyond_the_rows(simd):
    X = counts(3)
    for new in (counts(4, 40) * 1e100, counts(4, 40) * 1e-100):
        found = fc.nearest(sparse.csr_array(X), 5, queries=new)
        assert_array_equal(found.indices, fc.nearest(X, 5, queries=new).indices)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-120,
        lambda X: X * 1e120,
        lambda X: X + 1.7e9 * (np.arange(X.shape[1]) == 0),
        lambda X: X * 10.0 ** np.random.default_rng(0).integers(-60, 60, (len(X), 1)),
    ],
    ids=["tiny", "huge", "far", "mixed"],
)
def test_the_filter_loses_no_pair_at_any_magnitude(simd, change):
    X = change(counts(4))
    radius = float(np.quantile(distances(X, X), 0.1, method="lower"))
    assert_same_graph(fc.neighbor_graph(sparse.csr_array(X), radius), fc.neighbor_graph(X, radius))
    assert_array_equal(fc.k_distances(sparse.csr_array(X), 4), fc.k_distances(X, 4))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_read_and_left_as_it_was(form):
    X = counts(5, 40, 12)
    rows = FORMS[form](X)
    before = pickle.dumps(rows)
    assert_same_graph(fc.neighbor_graph(rows, 2), fc.neighbor_graph(X, 2))
    result = fc.dbscan(rows, 0.1, 3, metric="cosine")
    assert_array_equal(result.labels, fc.dbscan(X, 0.1, 3, metric="cosine").labels)
    assert pickle.dumps(rows) == before
    if rows.format == "csr":
        assert rows.data.flags.writeable
        assert not np.shares_memory(rows.data, result.core_rows.sparse.data)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.longdouble])
def test_other_types_of_value(dtype):
    X = np.abs(counts(6, 40, 12)).astype(dtype)
    assert_array_equal(fc.k_distances(sparse.csr_array(X), 3), fc.k_distances(X, 3))


@pytest.mark.parametrize("n_columns", [2**20, 2**31 - 1])
def test_empty_columns_cost_nothing(n_columns):
    X = counts(7)
    found = fc.neighbor_graph(widened(X, n_columns), 2, memory="20MB")
    assert_same_graph(found, fc.neighbor_graph(X, 2))


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "genie"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_linkage(method, metric):
    X = topics(8, 120)
    found = fc.linkage(sparse.csr_array(X), method, metric=metric)
    assert_array_equal(found, fc.linkage(X, method, metric=metric))


@pytest.mark.parametrize("form", ["csr", "zeros stored"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_linkage_of_counts_breaks_ties_as_for_dense_rows(form, metric, simd):
    X = counts(3)
    found = fc.linkage(FORMS[form](X), "average", metric=metric, n_threads=3)
    assert_array_equal(found, fc.linkage(X, "average", metric=metric))


@pytest.mark.parametrize("n_near", [20, 100])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_linkage_keeps_the_digits_of_near_copies(n_near, metric):
    X = topics(4, 125)
    X[:n_near] = X[0] * (1 + np.geomspace(1e-9, 0.3, n_near)[:, None] * X[::-1][:n_near])
    rows = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    squares = np.square(rows[:, None] - rows).sum(axis=2)
    exact = squares / 2 if metric == "cosine" else np.sqrt(squares)
    expected = fc.linkage(exact, "average", metric="precomputed")
    for given in (X, sparse.csr_array(X)):
        assert_allclose(fc.linkage(given, "average", metric=metric), expected, rtol=1e-5)


@pytest.mark.parametrize("method", ["ward", "centroid", "median"])
def test_linkage_of_centroids(method):
    X, weights = topics(9, 120), np.arange(120) % 3 + 1
    found = fc.linkage(widened(X), method, sample_weight=weights)
    assert_allclose(found, fc.linkage(X, method, sample_weight=weights), rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_kmedoids(metric):
    X, new = topics(10), topics(11, 40)
    found, dense = (fc.kmedoids(each, 4, metric=metric) for each in (sparse.csr_array(X), X))
    assert_array_equal(found.medoid_indices, dense.medoid_indices)
    assert_array_equal(found.labels, dense.labels)
    for model in (found, dense):
        assert_array_equal(model.predict(sparse.coo_array(new)), dense.predict(new))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (sparse.csr_array([[0, 1], [np.nan, 0]]), "NaN or a missing value in row 1, column 0"),
        (sparse.csr_array(np.float32([[0, np.inf], [1, 0]])), "infinity in row 0, column 1"),
        (sparse.csr_array([[0, 1e200], [1, 0]]), "too large to square"),
        (sparse.csr_array([[0, 1e-200], [0, 0]]), "underflow"),
        (sparse.csr_array([[0, 1j], [1, 0]]), "complex"),
        (sparse.csr_array([[0, 2**53 + 1], [1, 0]]), "float64 can't hold"),
        (sparse.csr_array((0, 3)), "no rows"),
        (sparse.csr_array((2, 2**31 + 5)), "columns, and one call"),
        (sparse.coo_array(np.ones(3)), "must be 2-D"),
        (sparse.csr_array(([1.0], [5], [0, 1, 1]), (2, 2)), "damaged"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        fc.dbscan(X, 1)


def test_new_rows_must_have_the_fitted_width():
    with pytest.raises(ValueError, match="3 columns, but the model has 2"):
        fc.dbscan(sparse.eye_array(2), 1, 1).predict(sparse.eye_array(3))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("fitted", "new"), [("f8", "f4"), ("f4", "f8")])
def test_a_code_is_the_same_in_either_precision(store, fitted, new):
    X = np.array([[0.1, 0, 2**24], [0.2, 0.3, 0], [0.7, 0, 2**24 + 1]])
    result = fc.dbscan(store(X[[0, 0, 0, 1, 1]].astype(fitted)), 0.1, 2, metric="hamming")
    assert result.predict(store(X.astype(new))).tolist() == [0, 1, -1]


@pytest.mark.parametrize("is_signed", [False, True])
def test_texts_that_share_no_word_tie_at_one(simd, is_signed):
    rng = np.random.default_rng(0)
    X = rng.random((300, 900)) * (rng.random((300, 900)) < 0.004)
    X[np.arange(300), rng.integers(900, size=300)] = 0.7
    X[7, 200:] = rng.random(700)  # too long for its rounding to be known beforehand
    X *= rng.choice([-1, 1], X.shape) if is_signed else 1
    found, dense = (fc.nearest(rows, 12, metric="cosine") for rows in (sparse.csr_array(X), X))
    assert_array_equal(found.indices, dense.indices)
    assert_array_equal(found.distances, dense.distances)
    are_strangers = np.take_along_axis(abs(X) @ abs(X).T, found.indices, axis=1) == 0
    assert are_strangers.sum() > 500
    assert (found.distances[are_strangers] == 1).all()
    assert (np.diff(found.indices)[are_strangers[:, 1:] & are_strangers[:, :-1]] > 0).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("least", [-1, 0.5])
def test_short_rows_that_share_columns_with_few_others(simd, metric, least):
    rng = np.random.default_rng(0)
    X = np.zeros((400, 250))
    for _ in range(3):
        X[np.arange(400), rng.integers(250, size=400)] = rng.uniform(least, 1, 400).round(1) + 0.05
    X[:5] *= 0.01
    for k in (2, 6, 19):
        found, dense = (fc.nearest(rows, k, metric=metric) for rows in (sparse.csr_array(X), X))
        assert_array_equal(found.indices, dense.indices)
        assert_array_equal(found.distances, dense.distances)
