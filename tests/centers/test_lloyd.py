"""k-means and k-medians against the brute-force iteration."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.steps import Rows
from fastclust._native.centers import choose_seeds
from tests.helpers import col
from tests.reference.centers import errors_to, lloyd

both_methods = pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians])


def blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(-3, 3, (6, d))[rng.integers(6, size=n)] + rng.standard_normal((n, d))


def assert_as_reference(method, X, start, weights=None, **options):
    result = method(X, len(start), init=start, sample_weight=weights, **{"tol": 0} | options)
    labels, centers, cost, n_iter = lloyd(
        X, start, weights, manhattan=method is fc.kmedians, **options
    )
    assert_array_equal(result.labels, labels)
    assert_array_equal(result.predict(X), labels)
    assert_array_equal(result.sizes, np.bincount(labels))
    assert_allclose(result.centers, centers, rtol=1e-12, atol=1e-13)
    assert result.cost == pytest.approx(cost, rel=1e-12)
    assert result.n_iter == n_iter


@both_methods
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [
        (50, 2, 1),
        (300, 1, 4),
        (500, 3, 19),
        (300, 27, 33),
        (300, 70, 5),
        (400, 35, 40),
        (150, 260, 33),
    ],
)
def test_equals_brute_force(simd, method, dtype, n, d, k):
    X = blobs(n, d).astype(dtype)
    assert_as_reference(method, X, X[:k])


@both_methods
@pytest.mark.parametrize("options", [{"max_iter": 1}, {"max_iter": 25}, {"tol": 1e-3}])
def test_equals_brute_force_over_many_chunks_with_weights(method, options):
    X = blobs(9000, 2)
    weights = np.random.default_rng(1).integers(4, size=len(X))
    assert_as_reference(method, X, X[:5], weights, **options)


@both_methods
@pytest.mark.parametrize("kind", ["ties", "far groups", "huge column", "far start", "near copies"])
def test_wide_rows_keep_true_bounds_from_step_to_step(simd, method, kind):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((250, 3)) @ rng.standard_normal((3, 259))
    X = {
        "ties": rng.integers(2, size=X.shape) * 1.0,
        "far groups": X + 1e7 * (np.arange(250) % 2)[:, None],
        "huge column": X * np.r_[1e6, np.ones(258)],
        "near copies": X[np.arange(250) % 9] + 1e-6 * X,
    }.get(kind, X)
    start = np.r_[X[:33], X[:2] + (1e12 if kind == "far start" else 0)]
    for steps in (1, 2, 4, 9):
        result = method(X, 35, init=start, max_iter=steps, tol=0)
        model = result.model
        errors = errors_to(X, model.anchors, model.offsets, model.manhattan)
        assert_array_equal(result.labels, result.model_labels[errors.argmin(1)])


def test_wide_rows_beyond_the_room_for_bounds():
    X = blobs(13_500, 256).astype(np.float32)
    result = fc.kmeans(X, 1000, init=X[:1000], max_iter=4)
    assert_array_equal(result.labels, result.predict(X))


@both_methods
@pytest.mark.parametrize("n_far", [1, 1000])
def test_far_rows_do_not_end_a_fit_early(method, n_far):
    X = np.r_[blobs(2000, 2), np.full((n_far, 2), 999_999)]
    assert_as_reference(method, X, np.r_[X[:6], X[-1:]], tol=1e-4)
    assert method(X, 7, tol=1e-4).cost < 1.01 * method(X, 7, tol=0).cost


@both_methods
@pytest.mark.parametrize("seed", range(5))
def test_empty_clusters_take_the_farthest_rows(method, seed):
    X = blobs(120, 2, seed)
    start = np.r_[X[:2], X[:2], X[:3] + 100]
    assert_as_reference(method, X, start, np.arange(120) % 3)


@pytest.mark.parametrize(("last", "weight"), [(1e15, 1), (7, 1e20)])
def test_a_far_or_heavy_row_that_leaves_a_cluster_takes_no_digits_along(last, weight):
    X, weights = col(*[0.1, 0.2, 0.4] * 10, last), [1] * 30 + [weight]
    result = fc.kmeans(X, 2, init=col(0, -1e18), sample_weight=weights)
    assert result.sizes.tolist() == [30, 1]
    assert result.centers[0, 0] == pytest.approx(0.7 / 3, rel=1e-14)


@pytest.mark.parametrize("seed", range(20))
def test_medians_of_repeated_values(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2 + seed, size=(rng.integers(1, 4 + 10 * seed**2), 5))
    weights = rng.integers(1, 4, size=len(X))
    assert_array_equal(fc.kmedians(X, 1).centers[0], np.median(X, axis=0))
    expected = np.median(np.repeat(X, weights, axis=0), axis=0)
    assert_array_equal(fc.kmedians(X, 1, sample_weight=weights / 10).centers[0], expected)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 8, 51, 400, 3001])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_medians_of_many_columns_of_any_distribution(simd, n_rows, dtype):
    rng = np.random.default_rng(n_rows)
    normal = rng.standard_normal((n_rows, 5))
    kinds = [normal, normal.round(), normal > 0, normal * (normal > 1), 0 * normal, normal + 1e6]
    kinds += [np.exp(15 * normal), 1 / normal, np.sort(normal, axis=0), normal + 1e9 * (normal > 0)]
    X = np.hstack(kinds).astype(dtype)
    weights = rng.geometric(0.3, size=n_rows)
    for start in (X[:1], np.full_like(X[:1], -1e12)):
        for copies, given in ((1, None), (weights, weights / 10)):
            expected = np.median(np.repeat(X.astype(float), copies, axis=0), axis=0)
            result = fc.kmedians(X, 1, init=start, sample_weight=given, max_iter=1)
            assert_allclose(result.centers[0], expected, rtol=np.finfo(dtype).eps, atol=1e-15)


@both_methods
def test_equals_brute_force_far_from_the_origin(simd, method):
    far = blobs(600, 2) + 1.7e9
    near = far - 1.7e9
    result = method(far, 8, init=far[:8], tol=0)
    labels, centers, cost, _ = lloyd(near, near[:8], manhattan=method is fc.kmedians)
    assert_array_equal(result.labels, labels)
    assert_allclose(result.centers - 1.7e9, centers, atol=2e-7)
    assert result.cost == pytest.approx(cost, rel=1e-12)


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians, fc.divisive])
@pytest.mark.parametrize("seed", range(4))
def test_exact_shifts_and_scalings_change_nothing_even_with_ties(method, seed):
    X = np.random.default_rng(seed).integers(7, size=(60, 2)).astype(float)
    plain = method(X, 9, n_init=2)
    for shift, scale in [(1.7e9, 1), (0, 2.0**400), (0, 2.0**-400)]:
        moved = X * scale + shift
        result = method(moved, 9, n_init=2)
        assert_array_equal(result.labels, plain.labels)
        assert_array_equal(result.predict(moved), plain.labels)


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians, fc.divisive])
def test_same_bits_on_every_level_and_thread_count(method, simd, monkeypatch):
    X = blobs(12_000, 9).astype(np.float32)
    many = method(X, 7, n_init=1, max_iter=8, n_threads=3)
    monkeypatch.delenv("FASTCLUST_SIMD")
    one = method(X, 7, n_init=1, max_iter=8, n_threads=1)
    assert_array_equal(many.labels, one.labels)
    assert_array_equal(many.centers, one.centers)
    assert many.cost == one.cost


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "n_trials", "dtype", "shift"),
    [(2500, 2, 3, "f4", 0), (300, 19, 7, "f8", 1.7e9), (100, 1, 16, "f8", 0), (99, 40, 9, "f4", 9)],
)
def test_each_seed_is_the_best_of_its_candidates(simd, manhattan, n, d, n_trials, dtype, shift):
    X = (blobs(n, d) + shift).astype(dtype)
    for weights in (None, np.arange(n) % 3.0):
        with start_run() as run:
            choices = choose_seeds(run, Rows(X, weights), 30, n_trials, n, manhattan, False)
        weights = np.ones(n) if weights is None else weights
        own = np.full(n, np.inf)
        for candidates in choices:
            assert (weights * own.clip(max=1))[candidates].all()
            errors = np.minimum(errors_to(X, X[candidates], manhattan=manhattan), own[:, None])
            costs = weights @ errors
            assert costs[0] == pytest.approx(costs.min(), rel=1e-13)
            own = errors[:, 0]
        assert len(choices) == 30


def test_seeds_are_drawn_in_proportion_to_weight_times_error():
    X, weights = col(0, 1, 3, 7, 12), np.array([1, 2, 1, 3, 0.5])
    errors, n_runs = errors_to(X, X), 6000
    with start_run(1) as run:
        draws = [choose_seeds(run, Rows(X, weights), 3, 1, 1000 * s, 0, 0) for s in range(n_runs)]
    counts = Counter(tuple(seeds[:, 0]) for seeds in draws)
    chi_square = 0
    for a, b, c in permutations(range(5), 3):
        second, third = weights * errors[a], weights * np.minimum(errors[a], errors[b])
        chance = weights[a] / weights.sum() * second[b] / second.sum() * third[c] / third.sum()
        chi_square += (counts[a, b, c] - n_runs * chance) ** 2 / (n_runs * chance)
    assert chi_square < 100  # 59 degrees of freedom


@pytest.mark.parametrize("options", [{"tol": 0}, {"tol": 1e-4}, {"tol": 1e-2}, {"max_iter": 3}])
@pytest.mark.parametrize("stray", [0, 100])
def test_steps_and_relocation_mean_what_they_do_in_scikit_learn(options, stray):
    cluster = pytest.importorskip("sklearn.cluster")
    X = blobs(800, 3)
    start = np.r_[X[:7], X[7:8] + stray]
    ours = fc.kmeans(X, 8, init=start, **options)
    theirs = cluster.KMeans(8, init=start, n_init=1, **options).fit(X)
    assert ours.n_iter == theirs.n_iter_
    assert_array_equal(ours.labels, theirs.labels_)
    assert_allclose(ours.centers, theirs.cluster_centers_)


@pytest.mark.parametrize(
    ("name", "k", "peer_median"), [("s1", 15, 8.9177e12), ("a3", 50, 3.3123e10)]
)
def test_single_starts_are_as_good_as_scikit_learn_s(data_dir, name, k, peer_median):
    # The peer's figure is the median inertia of KMeans(k, n_init=1) for random_state 0 to 199.
    X = np.loadtxt(data_dir / f"{name}.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    costs = [fc.kmeans(X, k, n_init=1, random_state=seed, n_threads=1).cost for seed in range(200)]
    assert np.median(costs) <= 1.02 * peer_median
