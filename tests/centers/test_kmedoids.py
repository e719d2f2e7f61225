import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.kmedoids import rough_distances
from fastclust._native.centers import swap_medoids
from fastclust._spaces.space import read_space
from tests.helpers import assert_same_partition, col
from tests.reference.centers import best_swap, eager_pam
from tests.reference.distances import distances, metrics_on
from tests.state import state


def assert_no_swap_helps(result, D, weights=None):
    weights = np.ones(len(D)) if weights is None else weights
    medoids = result.medoid_indices.tolist()
    own = D[np.arange(len(D)), result.medoid_indices[result.labels]]
    assert own == pytest.approx(D[:, medoids].min(1), rel=1e-9)
    assert result.cost == pytest.approx(weights @ own)
    costs = [best_swap(D, medoids, row, weights)[0] for row in np.flatnonzero(weights)]
    assert min(costs) >= result.cost * (1 - 1e-9)


@pytest.mark.parametrize("k", [1, 2, 5, 35])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_swaps_are_those_of_the_serial_algorithm(simd, k, n_threads):
    # Whole distances make ties exact, and under 64 rows the candidates come in row order.
    rng = np.random.default_rng(k)
    X, weights = rng.integers(9, size=(61, 3)), rng.integers(1, 4, size=61).astype(float)
    medoids = np.arange(k, dtype=np.int32)
    expected = eager_pam(distances(X, X, "manhattan"), medoids, weights)
    with start_run(n_threads) as run:
        swap_medoids(run, read_space(X, "manhattan"), weights, medoids[None], False, False)
    assert_array_equal(medoids, expected)


@pytest.mark.parametrize("kind", ["plain", "ties", "far rows"])
@pytest.mark.parametrize("weighted", [False, True])
def test_screening_a_matrix_changes_no_swap(simd, kind, weighted):
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(333, 2)) if kind == "ties" else rng.standard_normal((333, 2))
    X[:20] *= 10**12 if kind == "far rows" else 1
    weights = rng.lognormal(0, 3, 333) if weighted else None
    points = read_space(X)
    found = np.tile(np.arange(40, dtype=np.int32), (2, 1, 1))
    with start_run(3) as run:
        matrix = read_space(rough_distances(run, points), "precomputed")
        costs = [
            swap_medoids(run, space, weights, medoids, False, False)
            for space, medoids in zip((points, matrix), found, strict=True)
        ]
    assert_array_equal(found[1], found[0])
    least = distances(X, X)[found[0, 0]].min(0)
    assert costs[0] == costs[1] == pytest.approx(least @ weights if weighted else least.sum())


@pytest.mark.parametrize("metric", list(dict(metrics_on("points", "angles"))))
@pytest.mark.parametrize("weighted", [False, True])
def test_no_single_swap_helps(metric, weighted):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (150, 2 if metric in ("haversine", "geographic") else 5))
    X = X.round() if metric == "hamming" else X
    weights = rng.integers(3, size=150) / 3 if weighted else None
    p = 3 if metric == "minkowski" else None
    result = fc.kmedoids(X, 6, metric=metric, p=p, n_init=1, sample_weight=weights)
    assert_no_swap_helps(result, distances(X, X, metric, p), weights)
    assert_array_equal(result.predict(X), result.labels)
    assert weights is None or weights[result.medoid_indices].all()


def test_no_single_swap_helps_over_several_tasks():
    X = np.random.default_rng(0).standard_normal((1100, 2))
    assert_no_swap_helps(fc.kmedoids(X, 3, n_init=1), distances(X, X))


def test_same_bits_on_every_level_and_thread_count(simd, monkeypatch):
    X = np.random.default_rng(0).standard_normal((1200, 3))
    many = fc.kmedoids(X, 12, n_init=1, n_threads=3)
    monkeypatch.delenv("FASTCLUST_SIMD")
    assert state(many) == state(fc.kmedoids(X, 12, n_init=1, n_threads=1))


def test_stored_computed_and_given_distances_agree():
    X = np.random.default_rng(0).uniform(-60, 60, (130, 2))
    stored = fc.kmedoids(X, 5, metric="minkowski", p=3)
    computed = fc.kmedoids(X, 5, metric="minkowski", p=3, sample_size=None, memory="1kB")
    assert state(stored) == state(computed)
    D = distances(X, X, "minkowski", 3)
    for matrix in (D, D[np.triu_indices(130, 1)]):
        given = fc.kmedoids(matrix, 5, metric="precomputed", memory="1kB")
        assert_array_equal(given.medoid_indices, stored.medoid_indices)
        assert_array_equal(given.predict(D[:9]), stored.labels[:9])


def test_clusters_categories_by_jaccard():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=90)
    table = np.array(list("abcde"))[np.where(rng.random((90, 9)) < 0.85, truth[:, None], 4)]
    result = fc.kmedoids(table, 3, metric="jaccard")
    shared = (table[:, None] == table).sum(2)
    assert_no_swap_helps(result, 1 - shared / (18 - shared))
    assert_same_partition(result.labels, truth)
    assert_array_equal(result.predict(table), result.labels)
    assert "read as a table" in repr(result)


@pytest.mark.parametrize("weighted", [False, True])
def test_past_the_budget_it_samples_labels_every_row_and_says_so(weighted):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=3000)
    X = 30 * np.eye(4)[truth] + rng.standard_normal((3000, 4))
    weights = rng.integers(3, size=3000) if weighted else None
    exact = fc.kmedoids(X, 4, sample_weight=weights)
    sampled = fc.kmedoids(X, 4, sample_weight=weights, memory="1MB")
    assert (exact.params["sample_size"], exact.notes) == (None, ())
    assert sampled.params["sample_size"] == 353
    assert "5 samples of 353 rows" in repr(sampled)
    assert_same_partition(sampled.labels, truth)
    assert exact.cost <= sampled.cost <= 1.05 * exact.cost
    own = distances(X, X[sampled.medoid_indices]).min(1)
    assert sampled.cost == pytest.approx(np.sum(own if weights is None else own * weights))


def test_rare_values_that_the_samples_miss_still_get_medoids():
    X = np.r_[np.zeros((5000, 1)), col(5, 9)]
    result = fc.kmedoids(X, 3, sample_size=3)
    assert (result.sizes.tolist(), result.cost) == ([5000, 1, 1], 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_size": 1}, "sample_size must be at least 2"),
        ({"sample_size": "all"}, "sample_size must be 'auto'"),
        ({"metric": "haversine"}, "geographic"),
        ({"metric": "precomputed"}, "symmetric"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fc.kmedoids([[0, 48.85], [0, 0]], 2, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["plain", "ties", "near copies", "far row", "huge", "tiny"])
def test_floors_change_no_swap(simd, metric, kind):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 4)) @ rng.standard_normal((4, 70))
    X = {
        "ties": 1.0 + rng.integers(2, size=X.shape),
        "near copies": X[np.arange(600) % 3] + 1e-7 * X,
        "far row": np.r_[X[1:], 1e40 * X[:1]],
        "huge": X * 1e120,
        "tiny": X * 1e-120,
    }.get(kind, X)
    for weights, k in ((None, 7), (1.0 + np.arange(600) % 3, 1)):
        found = np.tile(np.arange(k, dtype=np.int32), (2, 1))
        with start_run(2) as run:
            for medoids, with_floors in zip(found, (False, True), strict=True):
                swap_medoids(run, read_space(X, metric), weights, medoids[None], with_floors, False)
        assert found[0].tolist() == found[1].tolist() != list(range(k))


def test_many_wide_rows_get_the_same_medoids_in_any_memory():
    X = np.random.default_rng(0).standard_normal((2100, 128), np.float32)
    roomy, tight = (fc.kmedoids(X, 3, sample_size=None, memory=size) for size in ("1GB", "1MB"))
    assert state(roomy) == state(tight)


@pytest.mark.parametrize("n_threads", [1, 2, 3, 8])
def test_starts_side_by_side_end_as_they_would_alone(n_threads):
    space = read_space(np.random.default_rng(0).standard_normal((300, 3)))
    together, alone = np.tile(np.arange(45, dtype=np.int32).reshape(5, 9), (2, 1, 1))
    with start_run(n_threads) as run:
        swap_medoids(run, space, None, together, False, False)
        for start in alone:
            swap_medoids(run, space, None, start[None], False, False)
    assert_array_equal(together, alone)
