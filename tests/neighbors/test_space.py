import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics.pairwise import haversine_distances

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import space as native
from fastclust._spaces.space import read_space
from tests.reference.distances import EARTH_RADIUS, POINT_METRICS, distances


def measure(a, b=None):
    with start_run() as run:
        return native.distances(run, a, a if b is None else b)


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
@pytest.mark.parametrize("step", [1, 2.0**-8, 0.001])
def test_a_mirrored_matrix_has_the_bits_of_the_reference(simd, metric, p, step):
    for n, d in [(1, 12), (18, 140), (147, 33)]:
        X = np.random.default_rng(n).integers(1, 900, (n, d)) * step
        found = measure(read_space(X, metric, p))
        np.testing.assert_array_equal(found, distances(X, X, metric, p))


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tiles_have_the_bits_of_the_reference(simd, metric, p, dtype):
    rng = np.random.default_rng(0)
    for n, m, d in [(1, 1, 1), (7, 141, 3), (18, 45, 17), (5, 9, 530), (1, 2, 2100)]:
        A, B = (np.round(rng.normal(size=(k, d)), 1).astype(dtype) + dtype(0.01) for k in (n, m))
        found = measure(read_space(A, metric, p), read_space(B, metric, p))
        np.testing.assert_array_equal(found, distances(A, B, metric, p))
        options = {"p": p} if p else {}
        peer = cdist(
            A.astype(float), B.astype(float), metric.replace("manhattan", "cityblock"), **options
        )
        np.testing.assert_allclose(found, peer, rtol=1e-12, atol=1e-14)


def test_great_circles_match_the_haversine_formula():
    degrees = np.random.default_rng(1).uniform([-90, -180], [90, 360], (40, 2))
    angles = haversine_distances(np.radians(degrees))
    np.testing.assert_allclose(measure(read_space(np.radians(degrees), "haversine")), angles)
    np.testing.assert_allclose(measure(read_space(degrees, "geographic")), angles * EARTH_RADIUS)


def test_a_pole_and_the_date_line_are_each_one_place():
    found = measure(read_space([[90, 10], [90, -77], [12, 180], [12, -180]], "geographic"))
    assert found[0, 1] == found[2, 3] == 0


def test_longitude_first_is_recognised_by_name():
    frame = pd.DataFrame({"pickup_lng": [2.35, 13.4], "pickup_lat": [48.85, 52.52]})
    assert measure(read_space(frame, "geographic"))[0, 1] == pytest.approx(878e3, rel=0.01)


def test_extreme_magnitudes():
    assert measure(read_space([[0, 0], [1e100, 0]], "minkowski", 50))[0, 1] == 1e100
    assert measure(read_space([[1e-200, 0], [0, 1]], "cosine"))[0, 1] == 1


def test_every_precomputed_layout_gives_the_same_distances():
    flat = pdist(np.random.default_rng(2).normal(size=(21, 3)))
    square = squareform(flat)
    rounded = square + np.tril(np.full_like(square, 1e-13))
    rows = np.array([20, 3, 7])
    for matrix in (flat, square, rounded, sparse.csr_array(square), pd.DataFrame(square)):
        space = read_space(matrix, "precomputed", allow_sparse=True)
        np.testing.assert_array_equal(measure(space), square)
        np.testing.assert_array_equal(measure(space.take(rows)), square[np.ix_(rows, rows)])
        kept = pickle.loads(pickle.dumps(space.keep(rows)))
        kept._validate()
        np.testing.assert_array_equal(
            measure(kept.read_new(square[:4]), kept.space), square[:4, rows]
        )


def test_kept_rows_are_copies_and_match_columns_by_name():
    X = np.random.default_rng(3).normal(size=(6, 3))
    frame = pd.DataFrame(X, columns=list("abc"))
    kept = read_space(frame, "cosine").keep(np.arange(6))
    kept._validate()
    found = measure(kept.read_new(frame[list("cba")]), kept.space)
    np.testing.assert_array_equal(found, distances(X, X, "cosine"))
    assert not np.shares_memory(read_space(X).keep(np.arange(6)).values, X)
    for damage in ({"n_columns": 4}, {"lengths": None}, {"metric": "jaccard"}, {"p": 3.0}):
        with pytest.raises(ValueError, match="invalid"):
            replace(kept, **damage)._validate()


@pytest.mark.parametrize(
    ("X", "metric", "p", "message"),
    [
        ([[48.85, 2.35]], "haversine", None, "geographic"),
        ([[120.0, 30.0]], "geographic", None, "latitude 120"),
        ([[1, 2, 3]], "geographic", None, "needs 2 columns"),
        ([[1, 2], [0, 0]], "cosine", None, "row 1 of X is all zeros"),
        ([[1]], "minkowski", None, "needs p"),
        ([[1]], "minkowski", 0.5, "p must be at least 1"),
        ([[1]], "euclidean", 3, "p goes with"),
        ([[1]], "l3", None, "metric must be one of"),
        ([[0, 1], [0, 0]], "precomputed", None, "not symmetric"),
        (sparse.csr_array([[0, 1], [2, 0]]), "precomputed", None, "not symmetric"),
        (sparse.bsr_array([[0, 1], [1, 0]]), "precomputed", None, "padding"),
        ([[1, 0.5], [0.5, 1]], "precomputed", None, "similarities"),
        ([[0, -1], [-1, 0]], "precomputed", None, "negative"),
        ([[0, 1, 2], [1, 0, 3]], "precomputed", None, "square"),
        ([1, 2], "precomputed", None, "condensed"),
        ([1, np.nan, 2], "precomputed", None, "NaN .* at position 1"),
    ],
)
def test_bad_input_is_named(X, metric, p, message):
    with pytest.raises(ValueError, match=message):
        read_space(X, metric, p, allow_sparse=True)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [5e-324, 2.0**-1050, 2.0**-1023])
def test_rows_of_subnormal_length_keep_their_direction(form, unit):
    X = np.array([[1.0, 1, 0], [0, 0, 1], [3, 1, 0], [0, 2, 5]])
    given = X * [[unit], [1], [unit], [1]]
    found, expected = (fc.nearest(form(own), 4, metric="cosine") for own in (given, X))
    np.testing.assert_array_equal(found.distances, expected.distances)
    assert given[0, 0] == unit
