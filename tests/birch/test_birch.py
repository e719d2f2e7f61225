"""All four phases of BIRCH."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust._birch.api import birch_scan
from tests.birch.cftree_checks import assert_same_tree, assert_valid, blobs
from tests.helpers import assert_same_partition, col
from tests.reference.birch import radius, weighted_average_diameter

X, y = blobs(6_000, 4, 6, 0)


@pytest.mark.parametrize(("name", "limit"), [("birch-grid", 1.89), ("birch-sine", 2.02)])
def test_the_papers_quality_in_any_order(data_dir, name, limit):
    rows = np.loadtxt(data_dir / f"{name}.csv", delimiter=",", skiprows=1)[:, :2]
    for ordered in rows, np.random.default_rng(0).permutation(rows):
        result = fc.birch(ordered, 100)
        assert result.n_clusters == 100
        assert weighted_average_diameter(ordered, result.labels) <= limit


def test_the_result_describes_the_clusters():
    result = fc.birch(X, 6)
    assert_same_partition(result.labels, y)
    assert_array_equal(result.sizes, sorted(np.bincount(y), reverse=True))
    assert_array_equal(result.predict(X), result.labels)
    groups = [X[result.labels == label] for label in range(6)]
    assert_allclose(result.centers, [rows.mean(axis=0) for rows in groups])
    assert_allclose(result.radii, [radius(rows) for rows in groups])
    assert_valid(result.tree, X)
    assert repr(result).startswith("BIRCH: 6 clusters in 6,000 rows")
    result._validate()


def test_each_refining_pass_is_a_step_of_lloyds_method():
    rows = np.random.default_rng(0).random((2_000, 2))
    centers = fc.birch(rows, 7, max_entries=30, refine_passes=0).centers
    for passes in (1, 2):
        labels = ((rows[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        centers = np.array([rows[labels == label].mean(axis=0) for label in range(7)])
        found = fc.birch(rows, 7, max_entries=30, refine_passes=passes).centers
        assert_allclose(np.sort(found, axis=0), np.sort(centers, axis=0))


@pytest.mark.parametrize("method", ["ward", "centroid", "average", "complete", "single", fc.kmeans])
def test_every_method_finds_clear_clusters(method):
    result = fc.birch(X, 6, method=method, max_entries=200)
    assert_same_partition(result.labels, y)
    assert result.params["method"] == getattr(method, "__name__", method)


def test_a_callable_gets_the_entries_and_may_drop_some():
    def by_sign(centers, n_clusters, sample_weight):
        assert (n_clusters, sample_weight.tolist()) == (2, [2, 1, 1, 1])
        return np.where(abs(centers[:, 0]) > 50, -1, 7 * (centers[:, 0] > 0))

    result = fc.birch(col(-1, -1, -4, 5, 99), 2, method=by_sign, refine_passes=0)
    assert (result.centers.tolist(), result.dropped_weight) == ([[-2], [5]], 1)
    with pytest.raises(ValueError, match="integer label for each of the 3 entries"):
        fc.birch(col(1, 2, 3), 2, method=lambda *_, **__: [0, 1])


def test_condensing_leaves_the_first_tree_alone():
    seen = []

    def method(centers, n_clusters, sample_weight):
        seen.append(len(centers))
        return fc.kmeans(centers, n_clusters, sample_weight=sample_weight)

    result = fc.birch(X, 6, threshold=0.1, condense_to=60, method=method, drop_outliers=False)
    assert result.tree.threshold == 0.1 and result.tree.n_entries > 5_000
    assert 6 < seen[0] <= 75  # with the quarter more that may be set aside
    assert_same_partition(result.labels, y)


def test_a_tree_clusters_itself_and_goes_on():
    tree = fc.CFTree(max_entries=300).insert(X)
    before, result = tree.copy(), tree.cluster(6)
    assert_same_tree(tree, before)
    assert result.labels is None and "no labels" in repr(result)
    assert_array_equal(result.sizes, np.bincount(result.predict(X)))
    assert_same_partition(result.predict(X), y)
    tree.insert(X)
    assert result.tree.n_rows == len(X)


def test_entries_count_by_their_size():
    rows = col(*[0] * 500, *[4] * 500, 9.5)
    for drop_outliers in (True, False):
        result = fc.birch(rows, 2, drop_outliers=drop_outliers)
        assert result.sizes.tolist() == [501, 500]
        assert_allclose(result.centers, col(2009.5 / 501, 0))
    assert fc.birch(rows, 3).sizes.tolist() == [500, 500, 1]


def test_weights_count_as_copies_and_zero_shapes_nothing():
    result = fc.birch(col(0, 4, 9.5, 1000), 2, sample_weight=[500, 500, 1, 0])
    assert_same_partition(result.labels, [0, 1, 1, 1])
    assert_allclose(result.centers, col(2009.5 / 501, 0))


@pytest.mark.parametrize("place", [0, 10_000, 20_000])
@pytest.mark.parametrize(("n_small", "spread"), [(2, 0.1), (12, 1.0), (20, 5.0)])
def test_dropping_outliers_keeps_a_small_far_cluster(n_small, spread, place):
    rng = np.random.default_rng(0)
    large = rng.standard_normal((20_000, 2)) + 20 * rng.integers(2, size=(20_000, 1))
    rows = np.insert(large, place, 900 + spread * rng.standard_normal((n_small, 2)), axis=0)
    result = fc.birch(rows, 3, max_entries=200)
    assert result.sizes[2] == n_small and (result.labels[place : place + n_small] == 2).all()


def test_dropping_outliers_keeps_a_far_cluster_that_has_a_heavy_entry():
    rows = col(*range(20), *range(55, 76))
    weights = [50] * 20 + [1] * 10 + [6.5] + [1] * 10  # a quarter of the mean is 6.26
    result = fc.birch(rows, 2, sample_weight=weights)
    assert result.sizes.tolist() == [21, 20] and result.dropped_weight == 0


def test_dropping_outliers_keeps_a_small_cluster_in_many_dimensions():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((3_012, 64))
    rows[:12] = 1.3 * rows[:12] + 3  # too loose to share an entry, and not much farther than that
    assert fc.birch(rows, 2, max_entries=200).sizes.tolist() == [3_000, 12]


def test_dropping_outliers_keeps_noise_from_taking_clusters():
    rng = np.random.default_rng(0)
    truth = np.arange(20_000) % 6
    clean = 7.0 * truth[:, None] + rng.standard_normal((20_000, 2))
    rows = rng.permutation(np.vstack([clean, rng.uniform(-300, 300, (300, 2))]))
    results = [fc.birch(rows, 6, max_entries=1_000, drop_outliers=drop) for drop in (True, False)]
    scores = [fc.metrics.adjusted_rand(truth, result.predict(clean)) for result in results]
    assert scores[0] > 0.99 > scores[1]


def test_the_extremes_of_values_and_weights():
    assert_same_partition(fc.birch(col(-1, -0.9, 0.9, 1) * 1e130, 2).labels, [0, 0, 1, 1])
    weights = [1e30, 1e-300, 1e30, 1e-320, 1e30, 1e30]
    result = fc.birch(col(0, 1, 10, 11, 0, 10), 2, sample_weight=weights, drop_outliers=False)
    assert_same_partition(result.labels, [0, 0, 1, 1, 0, 1])


def test_lone_wild_rows_take_no_cluster_and_drag_no_centre():
    rows = np.vstack([X, 1e9 * np.eye(4)])
    result = fc.birch(rows, 6, max_entries=100)
    assert result.dropped_weight >= 4
    assert_same_partition(result.labels[:-4], y)
    assert abs(result.centers).max() < 31
    assert fc.birch(rows, 6, max_entries=100, drop_outliers=False).sizes[-1] == 1


def test_far_rows_can_be_marked():
    rows = np.vstack([X, [[200] * 4]])
    result = fc.birch(rows, 6, outlier_factor=2, max_entries=100)
    distances = np.linalg.norm(rows[:, None] - result.centers, axis=2).min(axis=1)
    marked = result.labels == -1
    assert marked[distances > 4.2].all() and not marked[distances < 3.8].any()
    assert marked[-1] and result.sizes.sum() == len(rows) - marked.sum()
    assert_array_equal(result.predict(rows), result.labels)


def test_far_from_the_origin():
    rows = 1.7e9 + col(0, 1, 2, 10, 11, 12)
    result = fc.birch(rows, 2)
    assert_same_partition(result.labels, [0, 0, 0, 1, 1, 1])
    assert_array_equal(result.predict(rows), result.labels)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1.7e9), (2.0**-200, 0), (2.0**200, 0)])
def test_an_exact_shift_or_scaling_changes_no_label(scale, shift):
    rows = np.random.default_rng(0).integers(40, size=(3_000, 2))
    labels = [fc.birch(r, 9, max_entries=150).labels for r in (rows, rows * scale + shift)]
    assert_array_equal(*labels)


def test_float32_degrees():
    centers = np.repeat([[48.85, 2.35], [48.86, 2.35], [48.87, 2.35]], 50, axis=0)
    rows = (centers + 1e-4 * np.random.default_rng(0).standard_normal((150, 2))).astype(np.float32)
    assert fc.birch(rows, 3).sizes.tolist() == [50, 50, 50]


@pytest.mark.parametrize("far", [1e12, 9.97e36])
def test_one_far_row(far):
    assert_same_partition(fc.birch(col(far, 0, 1, 10, 11), 3).labels, [2, 0, 0, 1, 1])


@pytest.mark.parametrize("scale", [1e300, 1e-200])
def test_squares_out_of_range_are_refused(scale):
    with pytest.raises(ValueError, match="square"):
        fc.birch(col(1, 1.1, 5, 5.1) * scale, 2)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({}, "2 of the 4 .* no more distinct rows"),
        ({"threshold": 9}, "1 of the 4 .* lower threshold"),
        ({"max_entries": 1}, "raise max_entries"),
    ],
)
def test_too_few_entries_give_fewer_clusters_and_say_why(options, advice):
    with pytest.warns(fc.ClusteringWarning, match=advice):
        assert fc.birch(col(1, 1, 1, 2, 2, 2), 4, **options).n_clusters <= 2


def test_the_default_entry_limit_grows_with_the_clusters():
    assert fc.birch(X[:700], 600).params["max_entries"] == 12_000


def test_threads_and_instruction_sets_change_nothing(simd, monkeypatch):
    rows = np.random.default_rng(0).random((30_000, 3))
    result = fc.birch(rows, 20, max_entries=400, n_threads=3)
    monkeypatch.setenv("FASTCLUST_SIMD", "baseline")
    plain = fc.birch(rows, 20, max_entries=400, n_threads=1)
    assert_array_equal(result.labels, plain.labels)
    assert_array_equal(result.centers, plain.centers)


def test_a_result_pickles_and_predicts_ties_as_it_labelled_them():
    rows = col(0, 0, 2, 2, 2, 1)
    result = pickle.loads(pickle.dumps(fc.birch(rows, 2, sample_weight=[1, 1, 1, 1, 1, 0])))
    assert_array_equal(result.predict(rows), result.labels)
    assert result.tree.n_rows == 6


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n_clusters": 0}, ValueError, "n_clusters must be at least 1"),
        ({"n_clusters": 4}, ValueError, "number of rows is only 3"),
        ({"refine_passes": -1}, ValueError, "refine_passes"),
        ({"method": "median"}, ValueError, "method must be one of"),
        ({"condense_to": 1}, ValueError, "condense_to must be at least 2"),
        ({"outlier_factor": 0}, ValueError, "outlier_factor must be above 0"),
        ({"sample_weight": [0, 0, 0]}, ValueError, "zero in every row"),
        ({"branching_factor": 9}, TypeError, r"birch\(\) got .* 'branching_factor'"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        fc.birch(col(1, 2, 3), **{"n_clusters": 2} | arguments)


def test_a_scan_shares_one_tree_and_gives_the_plain_results():
    results = list(birch_scan(X, [2, 9], max_entries=100))
    assert results[0].tree._native is results[1].tree._native
    for result, k in zip(results, [2, 9], strict=True):
        assert_array_equal(result.labels, fc.birch(X, k, max_entries=100).labels)


def test_a_saved_result_predicts_alike_and_its_tree_goes_on(tmp_path):
    result = fc.birch(X[:3_000], 6, max_entries=100, outlier_factor=2)
    result.save(tmp_path / "result.npz")
    result.tree.save(tmp_path / "tree.npz")
    loaded = fc.load(tmp_path / "result.npz")
    assert_array_equal(loaded.predict(X), result.predict(X))
    for tree in loaded.tree, fc.load(tmp_path / "tree.npz"):
        assert_same_tree(tree.insert(X[3_000:]), fc.CFTree(max_entries=100).insert(X))


def test_a_light_far_pair_is_a_cluster():
    result = fc.birch(col(0, 1, 10, 11, 100, 101), 3, sample_weight=[99, 99, 99, 99, 1, 1])
    assert_same_partition(result.labels, [0, 0, 1, 1, 2, 2])
