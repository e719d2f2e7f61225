"""Inputs that trip up other libraries, and what all four methods promise."""

import dataclasses
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust._native.run import fail_allocation, live_blocks
from tests.helpers import assert_same_partition, col
from tests.state import state

every_method = pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians, fc.kmedoids, fc.divisive])
CLOUD = np.random.default_rng(0).standard_normal((200, 3))


@every_method
def test_far_from_the_origin(method):
    X = 1.7e9 + col(0, 1, 2, 10, 11, 12)
    result = method(X, 2)
    assert_same_partition(result.labels, [0, 0, 0, 1, 1, 1])
    assert_array_equal(result.predict(X), result.labels)
    assert result.cost == 4


@every_method
def test_close_places_in_float32(method):
    places = np.repeat([[48.85, 2.35], [48.86, 2.35], [48.87, 2.35]], 50, axis=0)
    X = (places + 1e-4 * np.random.default_rng(0).standard_normal((150, 2))).astype(np.float32)
    assert method(X, 3).sizes.tolist() == [50, 50, 50]


def test_float32_rows_are_summed_in_float64():
    X = np.random.default_rng(0).random((2_000_000, 1), np.float32) + np.float32(1000)
    X[::2] += 10
    result = fc.kmeans(X, 2, init=X[:2])
    halves = X[::2].astype(float), X[1::2].astype(float)
    assert_allclose(result.centers[:, 0], [half.mean() for half in halves], rtol=1e-14)
    assert result.cost == pytest.approx(sum(half.var() * len(half) for half in halves), rel=1e-12)


@every_method
def test_one_far_row(method):
    result = method(col(0, 1, 10, 11, 1e12), 3)
    assert_same_partition(result.labels, [0, 0, 1, 1, 2])
    assert result.cost == (1 if method in (fc.kmeans, fc.divisive) else 2)


def test_a_loose_tolerance_leaves_no_cluster_empty():
    # The first step empties the middle cluster.
    assert fc.kmeans(col(0, 1, 10, 11), 3, init=col(-4, 5.5, 15), tol=1e3).n_clusters == 3


@every_method
@pytest.mark.parametrize(("scale", "message"), [(1e300, "too large"), (1e-200, "underflow")])
def test_squares_out_of_range(method, scale, message):
    with pytest.raises(ValueError, match=message):
        method(col(1, 1.1, 5, 5.1) * scale, 2)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (fc.kmeans, {}),
        (fc.kmeans, {"init": "random"}),
        (fc.kmeans, {"init": col(0, 3, 50, 60)}),
        (fc.kmedians, {"init": "random"}),
        (fc.kmedoids, {}),
        (fc.divisive, {}),
    ],
)
def test_too_few_distinct_rows(method, options):
    X = col(1, 1, 1, 2, 2, 2)
    with pytest.warns(fc.ClusteringWarning, match="2 of the 4 clusters"):
        result = method(X, 4, **options)
    assert (result.sizes.tolist(), result.cost) == ([3, 3], 0)
    assert_array_equal(result.predict(X), result.labels)
    result._validate()


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians])
def test_a_weightless_row_holds_no_centre(method):
    result = method(col(0, 1, 10, 11, 1000), 2, init=col(5, 900), sample_weight=[1, 1, 1, 1, 0])
    assert result.centers.tolist() == [[0.5], [10.5]]
    assert result.labels.tolist() == [0, 0, 1, 1, 1]


@every_method
def test_weightless_rows_shape_nothing(method):
    X = np.r_[1e6 * CLOUD[:50], CLOUD]
    result = method(X, 4, sample_weight=np.arange(250) >= 50)
    plain = method(CLOUD, 4)
    assert_same_partition(result.labels[50:], plain.labels)
    assert result.cost == pytest.approx(plain.cost)
    assert_array_equal(result.predict(X), result.labels)


@every_method
def test_too_few_rows_with_weight(method):
    with pytest.warns(fc.ClusteringWarning, match="1 of the 2 clusters"):
        assert method(col(0, 5, 9), 2, sample_weight=[0, 2, 0]).labels.tolist() == [0, 0, 0]


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians])
def test_weights_act_as_copies(method):
    weights = np.arange(200) % 4
    weighted = method(CLOUD, 5, init=CLOUD[:5], sample_weight=weights)
    copied = method(np.repeat(CLOUD, weights, axis=0), 5, init=CLOUD[:5])
    assert_allclose(weighted.centers, copied.centers)
    assert (weighted.cost, weighted.n_iter) == (pytest.approx(copied.cost), copied.n_iter)


@every_method
def test_frames_are_matched_by_column_name(method):
    frame = pytest.importorskip("pandas").DataFrame(CLOUD, columns=list("abc"))
    result = method(frame, 4)
    assert_array_equal(result.predict(frame[list("cba")]), result.labels)


def test_given_centres_are_matched_by_column_name_and_left_alone():
    frame = pytest.importorskip("pandas").DataFrame(CLOUD, columns=list("abc"))
    start = CLOUD[:4].copy()
    by_name = fc.kmeans(frame, 4, init=frame[list("cba")][:4])
    assert_array_equal(by_name.centers, fc.kmeans(CLOUD, 4, init=start).centers)
    assert_array_equal(start, CLOUD[:4])


@every_method
def test_numbered_by_falling_size_and_saved_whole(method, tmp_path):
    result = method(CLOUD, 6)
    assert result.sizes.tolist() == sorted(np.bincount(result.labels), reverse=True)
    assert_array_equal(result.sizes, np.bincount(result.labels))
    result.save(tmp_path / "result")
    assert state(fc.load(tmp_path / "result")) == state(result)
    with pytest.raises(ValueError, match="invalid"):
        dataclasses.replace(result, model=method(CLOUD, 5).model)._validate()


@every_method
def test_every_row_its_own_cluster(method):
    result = method(CLOUD[:20], 20)
    assert (result.n_clusters, result.cost) == (20, 0)


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians, fc.kmedoids])
def test_the_best_start_is_kept(method):
    rng = np.random.default_rng(3)
    costs = [method(CLOUD, 15, n_init=1, random_state=rng).cost for _ in range(6)]
    assert method(CLOUD, 15, n_init=6, random_state=3).cost == min(costs) < max(costs)


def test_only_auto_searches():
    calls = ({}, {"init": "random"}, {"n_init": 1}, {"init": CLOUD[:2]})
    params = [fc.kmeans(CLOUD, 2, **options).params for options in calls]
    assert [each["local_search"] for each in params] == [True, True, False, False]
    assert {each["n_init"] for each in params} == {1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": "first"}, "init must be one of"),
        ({"init": CLOUD[:3]}, "init has 3 rows, but n_clusters is 2"),
        ({"init": CLOUD[:2, :2]}, "init has 2 columns"),
        ({"init": np.full((2, 3), np.nan)}, "init has NaN"),
        ({"n_init": "many"}, "n_init must be 'auto' or an integer"),
        ({"n_init": 0}, "n_init must be at least 1"),
        ({"max_iter": 0}, "max_iter must be at least 1"),
        ({"tol": -1}, "tol must be at least 0"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fc.kmeans(CLOUD, 2, **options)


@every_method
@pytest.mark.parametrize("n_init", [1, 2])
def test_progress_can_cancel_and_nothing_leaks(method, n_init):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    before = live_blocks()
    with pytest.raises(KeyboardInterrupt):
        method(CLOUD, 3, n_init=n_init, progress=interrupt)
    assert live_blocks() == before


@every_method
def test_each_failed_allocation_is_a_memory_error(method):
    before = live_blocks()
    for nth in itertools.count(1):
        fail_allocation(nth)
        try:
            method(CLOUD, 2, n_init=1, n_threads=1)
        except MemoryError:
            assert live_blocks() == before
        else:
            assert fail_allocation(0) > 0
            break
    assert nth > 5
