"""Inputs that trip clustering code up, put to every method. Each subject's tests hold its own."""

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from tests.contract.calls import CALLS, each, points
from tests.helpers import assert_same_partition, col


def labels_and_predictions(fit):
    def run(X, k, reach):
        result = fit(X, k, reach)
        assert_same_partition(result.predict(X), result.labels)
        return result.labels

    return run


def by_count(method, **options):
    return labels_and_predictions(lambda X, k, reach: method(X, k, **options))


def by_hierarchy(method):
    return lambda X, k, reach: fc.cut(fc.linkage(X, method), k)


# Each takes the number of clusters, and a distance that spans a cluster but no gap between two.
COUNTED = {
    **{f.__name__: by_count(f) for f in (fc.kmeans, fc.kmedians, fc.kmedoids, fc.divisive)},
    "birch": by_count(fc.birch),
    "cure": by_count(fc.cure),
    "tree": lambda X, k, reach: fc.CFTree().insert(X).cluster(k).predict(X),
}
METHODS = COUNTED | {
    **{name: by_hierarchy(name) for name in ("single", "complete", "average", "centroid", "ward")},
    "dbscan": labels_and_predictions(lambda X, k, reach: fc.dbscan(X, reach, 1)),
    "choose_k": lambda X, k, reach: fc.choose_k(X, [k]).labels,
}
ROCK = {"rock": labels_and_predictions(lambda X, k, r: fc.rock(X, k, metric="euclidean", radius=r))}


def every(methods):
    return pytest.mark.parametrize("method", methods.values(), ids=methods)


@every(METHODS | ROCK)
def test_far_from_the_origin(method):
    assert_same_partition(method(1.7e9 + col(0, 1, 2, 10, 11, 12), 2, 2), [0, 0, 0, 1, 1, 1])


@every(METHODS | ROCK)
def test_float32_coordinates_that_differ_in_their_last_digits(method):
    places = np.repeat([[48.85, 2.35], [48.86, 2.35], [48.87, 2.35]], 50, axis=0)
    X = np.random.default_rng(0).normal(places, 1e-4).astype(np.float32)
    assert_same_partition(method(X, 3, 1e-3), np.arange(150) // 50)


@every(METHODS)
def test_one_far_row(method):
    assert_same_partition(method(col(0, 1, 10, 11, 1e12), 3, 2), [0, 0, 1, 1, 2])


@every(METHODS | ROCK)
@pytest.mark.parametrize("scale", [1e-120, 1e-9, 1e120])
def test_extreme_scales(method, scale):
    X = col(1, 1.1, 1.2, 5, 5.1, 5.2) * scale
    assert_same_partition(method(X, 2, scale), [0, 0, 0, 1, 1, 1])


@each(CALLS, lambda call: call.make is points)
def test_squares_that_leave_the_float_range_are_refused(call):
    for scale, cause in [(1e300, "too large to square"), (1e-200, "squares underflow")]:
        with pytest.raises(ValueError, match=cause):
            call(call.data * scale)


@every(COUNTED | ROCK)
def test_more_clusters_than_distinct_rows(method):
    with pytest.warns(fc.ClusteringWarning):
        assert_same_partition(method(col(1, 1, 1, 2, 2, 2), 4, 0.5), [0, 0, 0, 1, 1, 1])


@every(METHODS | ROCK)
def test_all_rows_equal(method):
    labels = method(np.full((300, 2), 0.1, np.float32), 1, 1e-5)
    if method is not METHODS["choose_k"]:  # one cluster has no silhouette to be chosen by
        assert labels.tolist() == [0] * 300


def test_a_distance_of_exactly_the_radius_counts():
    X = 1024.1 + 0.5 * col(*range(10))
    assert fc.k_distances(X, 2).tolist() == [0.5] * 10
    assert len(fc.neighbor_graph(X, 0.5).indices) == 18
    assert len(fc.links(X, metric="euclidean", radius=0.5).indices) == 16
    assert fc.cut(fc.linkage(X, "single"), height=0.5).tolist() == [0] * 10
    assert fc.dbscan(X[:-1], 0.5, 2).predict(X).tolist() == [0] * 10


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_row_is_at_distance_0_from_itself_and_its_copy(metric):
    X = np.tile(np.random.default_rng(0).normal(size=(40, 20)) * 1e3, (2, 1))
    pairs = np.arange(80) % 40
    assert not fc.k_distances(X, 2, metric=metric).any()
    assert fc.neighbor_graph(X, 0, metric=metric).indices.tolist() == [*range(40, 80), *range(40)]
    assert_same_partition(fc.dbscan(X, 1e-6, 1, metric=metric).predict(X), pairs)
    assert fc.kmedoids(X, 40, metric=metric).cost == 0
    assert not fc.linkage(X, "average", metric=metric)[:40, 2].any()
    assert fc.metrics.silhouette(X, pairs, metric=metric) == 1
    assert fc.kmeans(X, 40).cost == fc.metrics.sse(X, pairs) == fc.linkage(X)[39, 2] == 0


def test_a_range_of_very_many_radii():
    X = np.hstack([col(0, 1e-4, 2e-4, 1e7, 2e7, 3e7, 4e7), np.zeros((7, 1))])
    assert np.diff(fc.neighbor_graph(X, 1e-3).indptr).tolist() == [2, 2, 2, 0, 0, 0, 0]
    for result in (fc.dbscan(X, 1e-3, 3), fc.rock(X, 1, metric="euclidean", radius=1e-3)):
        assert result.labels.tolist() == result.predict(X).tolist() == [0, 0, 0, -1, -1, -1, -1]


def takes_a_metric(call):
    plain = "metric" not in call.keywords or call.keywords["metric"] == "euclidean"
    on_centroids = call.function is fc.linkage and call.arguments in [(), ("centroid",), ("ward",)]
    on_centroids |= call.function is fc.kmeans  # which refuses both metrics by name
    return call.make is points and call.takes("metric") and plain and not on_centroids


@each(CALLS, takes_a_metric)
def test_degrees_given_for_radians(call):
    options = {"method": fc.kmedoids} if call.function is fc.choose_k else {}
    with pytest.raises(ValueError, match="geographic"):
        call(call.data[:, :2], metric="haversine", **options)


@each(CALLS, takes_a_metric)
def test_half_a_matrix(call):
    options = {"method": fc.kmedoids} if call.function is fc.choose_k else {}
    half = np.triu(np.abs(call.data[:, :1] - call.data[:, 0]))
    with pytest.raises(ValueError, match=r"symmetric|can't be made from distances"):
        call(half, metric="precomputed", **options)


NOISY = col(0, 1, 10, 11, -50, 60), np.array([0, 0, 1, 1, -1, -1])


@pytest.mark.parametrize(
    "name",
    [n for n, call in CALLS.items() if call.make is points and call.takes("noise")],
)
def test_noise_is_not_scored_as_a_cluster(name):
    (X, labels), score = NOISY, CALLS[name].function
    np.testing.assert_allclose(np.ravel(score(X, labels))[:4], score(X[:4], labels[:4]))


def test_mixed_and_missing_categories():
    table = pd.DataFrame({"a": [1, "u", None, pd.NA] * 3}, dtype=object)
    expected = [0, 1, -1, -1] * 3
    for result in (fc.rock(table, 2, theta=0.5), fc.dbscan(table, 0.5, 2, metric="jaccard")):
        assert_same_partition(result.labels, expected)
        assert_same_partition(result.predict(table), expected)
        assert result.predict(pd.DataFrame({"a": ["unseen"]})).tolist() == [-1]
    assert fc.metrics.purity(table["a"], [0, 1, 0, 1] * 3) == 1


def test_rock_does_not_part_equal_sets_to_make_up_the_number():
    baskets, expected = [{1, 2}] * 30 + [{3, 4}] * 30, [0] * 30 + [1] * 30
    with pytest.warns(fc.ClusteringWarning, match="found 2 clusters and not 4, .* distinct"):
        result = fc.rock(baskets, 4, theta=0.5)
    assert result.labels.tolist() == result.cut(baskets, 5).tolist() == expected
