import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._native.run import fail_allocation, live_blocks
from fastclust._spaces.space import read_space
from tests.helpers import assert_same_partition, col
from tests.neighbors.cases import METHODS, baskets


def labels_by(method, X, eps, min_samples, weights=None):
    with start_run() as run:
        return native.dbscan(run, read_space(X), eps, min_samples, weights, method)[0].tolist()


@pytest.mark.parametrize("method", METHODS)
class TestHardInputs:
    def test_far_from_the_origin(self, method):
        assert labels_by(method, 1.7e9 + col(0, 1, 2, 10, 11, 12), 1.5, 2) == [0, 0, 0, 1, 1, 1]

    def test_exactly_eps(self, method):
        assert labels_by(method, 1024.1 + 0.5 * col(*range(10)), 0.5, 3) == [0] * 10

    def test_a_row_is_near_itself(self, method):
        X = np.random.default_rng(0).normal(size=(40, 20)) * 1e3
        assert labels_by(method, X, 1e-6, 1) == list(range(40))

    def test_a_range_too_wide_for_a_grid(self, method):
        X = np.c_[[0, 1e-4, 2e-4, 1e7, 2e7, 3e7, 4e7], np.zeros(7)]
        assert labels_by(method, X, 1e-3, 3) == [0, 0, 0, -1, -1, -1, -1]

    def test_a_border_row_joins_the_nearest_core_row(self, method):
        X, expected = col(0, 1, 2, 10, 20, 29, 37, 38, 39), [0, 0, 0, 0, 1, 1, 1, 1, 1]
        assert labels_by(method, X, 10, 4) == expected
        assert_same_partition(labels_by(method, X[::-1], 10, 4)[::-1], expected)

    def test_a_tie_goes_to_the_lower_coordinate(self, method):
        X, expected = col(0, 1, 2, 10, 20, 30, 38, 39, 40), [0, 0, 0, 0, 0, 1, 1, 1, 1]
        assert labels_by(method, X, 10, 4) == expected
        assert_same_partition(labels_by(method, X[::-1], 10, 4)[::-1], expected)

    def test_a_row_of_no_weight_bridges_nothing(self, method):
        weights = np.array([2.0, 0, 2, 0, 0])
        assert labels_by(method, col(0, 1, 2, 3, 4), 1, 2, weights) == [0, 0, 1, 1, -1]

    @pytest.mark.parametrize("parts", [3, 7, 10, 49])
    def test_weights_that_add_up_but_for_rounding(self, method, parts):
        X, weights = col(*range(parts)), np.full(parts, 1 / parts)
        assert labels_by(method, X, 50, 1, weights) == [0] * parts
        assert labels_by(method, X, 50, 1, weights * (1 - 1e-12)) == [-1] * parts

    def test_extreme_eps(self, method):
        X = col(1, 1, 2, 1e100)
        assert labels_by(method, X, 0, 2) == labels_by(method, X, 1e-300, 2) == [0, 0, -1, -1]
        assert labels_by(method, X, 1e308, 2) == [0] * 4


@pytest.mark.parametrize(("scale", "message"), [(1e300, "too large"), (1e-200, "underflow")])
def test_squares_out_of_range(scale, message):
    with pytest.raises(ValueError, match=message):
        fc.dbscan(col(1, 1.1, 5, 5.1) * scale, scale, 2)


@pytest.mark.parametrize("d", [2, 6, 20])
@pytest.mark.parametrize("min_samples", [10, 60_000])
def test_every_row_near_every_other_takes_linear_memory(d, min_samples):
    X = np.random.default_rng(d).random((60_000, d), np.float32)
    with start_run(memory=len(X) * (100 + 8 * d)) as run:
        labels, is_core, _, _ = native.dbscan(run, read_space(X), 9.0, min_samples, None)
    assert is_core.all()
    assert not labels.any()


def test_crowded_cells_that_nearly_touch_go_to_the_tree():
    along = np.random.default_rng(0).random(60_000)[:, None] * [0.3, -0.3]
    X = along + np.repeat([[0], [0.7072]], 30_000, axis=0)
    with start_run() as run:
        labels, _, _, method = native.dbscan(run, read_space(X), 1.0, 5, None)
    assert method == "tree"
    np.testing.assert_array_equal(labels, np.repeat([0, 1], 30_000))


@pytest.mark.parametrize(
    ("name", "eps"),
    [
        ("chameleon-t4", 9),
        ("cure-shapes", 0.06),
        ("s1", 2e4),
        ("a3", 700),
        ("joensuu", 0.004),
        ("birch-grid", 0.15),
        ("birch-sine", 0.1),
    ],
)
def test_core_rows_and_noise_match_scikit_learn(data_dir, name, eps):
    X = pd.read_csv(data_dir / f"{name}.csv").to_numpy()[:, :2]
    ours, theirs = fc.dbscan(X, eps, 15), DBSCAN(eps, min_samples=15, algorithm="kd_tree").fit(X)
    assert 0 < ours.is_core.sum() < len(X)
    np.testing.assert_array_equal(np.flatnonzero(ours.is_core), theirs.core_sample_indices_)
    np.testing.assert_array_equal(ours.labels < 0, theirs.labels_ < 0)
    assert_same_partition(ours.labels[ours.is_core], theirs.labels_[ours.is_core])


def test_gps_fixes_across_the_date_line_and_round_a_pole():
    fixes = [[10, 179.9999], [10, -179.9999], [10, 180], [89.9999, 0], [89.9999, 180], [10, 179.99]]
    assert fc.dbscan(fixes, 30, 2, metric="geographic").labels.tolist() == [0, 0, 0, 1, 1, -1]


def test_the_result():
    frame = pd.DataFrame({"x": [50, 0, 1, 2, 10, 11, 12, 13], "y": 100})
    result = fc.dbscan(frame, 1, 3)
    assert result.labels.tolist() == [-1, 1, 1, 1, 0, 0, 0, 0]
    assert result.sizes.tolist() == [4, 3]
    assert np.flatnonzero(result.is_core).tolist() == [2, 5, 6]
    assert np.flatnonzero(result.is_border).tolist() == [1, 3, 4, 7]
    assert "core rows: 3; border rows: 4" in repr(result)
    np.testing.assert_array_equal(result.predict(frame[["y", "x"]]), result.labels)
    assert result.predict([[13.5, 100]]).tolist() == [-1]  # near a border row only


def test_all_noise_points_to_suggest_eps():
    result = fc.dbscan(col(0, 5, 10), 1)
    assert "suggest_eps" in repr(result)
    assert result.predict(col(0)).tolist() == [-1]


def test_predict_does_not_alias_the_input():
    X = col(0, 1, 2)
    result = fc.dbscan(X, 1, 1)
    X += 100
    assert result.predict(col(0, 100)).tolist() == [0, -1]


def test_sets_keep_their_reading():
    result = fc.dbscan([{"a", "b"}, {"a", "b", "c"}, {"x"}, set(), set()], 0.5, 2, metric="jaccard")
    assert result.labels.tolist() == [0, 0, -1, -1, -1]
    assert "baskets" in repr(result)
    assert result.predict([{"a", "b", "new"}, {"a", "p", "q"}, set()]).tolist() == [0, -1, -1]
    with pytest.raises(ValueError, match="metric='jaccard'"):
        fc.dbscan(fc.Sets.from_baskets([{1}]), 0.5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "geographic", "jaccard", "precomputed"])
@pytest.mark.parametrize("min_samples", [3, 500])
def test_saving_and_row_order(tmp_path, metric, min_samples):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 20, (150, 2))
    X = {"jaccard": baskets(2), "precomputed": np.abs(X[:, :1] - X[:, 0])}.get(metric, X)
    eps = float(np.median(fc.k_distances(X, 4, metric=metric)))
    result = fc.dbscan(X, eps, min_samples, metric=metric)
    result.save(tmp_path / "model")
    for copy in (fc.load(tmp_path / "model"), pickle.loads(pickle.dumps(result))):
        np.testing.assert_array_equal(copy.predict(X), result.labels)
    if metric != "precomputed":
        backwards = fc.dbscan(X[::-1], eps, min_samples, metric=metric)
        assert_same_partition(backwards.labels[::-1], result.labels)
    with pytest.raises(ValueError, match="invalid core rows"):
        replace(result, is_core=~result.is_core)._validate()


@pytest.mark.parametrize("method", [*METHODS, "lists"])
def test_any_allocation_may_fail(method):
    X = np.random.default_rng(0).integers(30, size=(300, 2))
    space = read_space(baskets(0), "jaccard") if method == "lists" else read_space(X)
    eps, before = 0.5 if method == "lists" else 2, live_blocks()
    for nth in range(1, 500):
        fail_allocation(nth)
        try:
            with start_run(1) as run:
                native.dbscan(run, space, eps, 5, None, method)
        except MemoryError:
            assert live_blocks() <= before
        else:
            break
    assert fail_allocation(0) > 0
    assert nth > 5


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((-1,), ValueError, "eps must be at least 0"),
        ((np.nan,), ValueError, "eps must be"),
        (("auto",), TypeError, "eps must be a number"),
        ((1, 0), ValueError, "min_samples must be at least 1"),
    ],
)
def test_bad_parameters(arguments, error, message):
    with pytest.raises(error, match=message):
        fc.dbscan(col(0, 1), *arguments)


def test_an_array_to_predict_has_the_fitted_order_of_longitude_and_latitude():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"lon": [20, 20.0001, 10], "lat": [5, 5, 5]})
    result = fc.dbscan(frame, 50, 2, metric="geographic")
    for new in (frame, frame[["lat", "lon"]], frame.to_numpy()):
        assert result.predict(new).tolist() == [0, 0, -1]
