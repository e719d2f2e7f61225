import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import fastclust as fc
from tests.helpers import assert_same_partition, col
from tests.linkage.shapes import ANY_METRIC, AWKWARD, METHODS, ON_CENTRES, blobs, grid
from tests.reference.distances import POINT_METRICS, distances
from tests.reference.linkage import assert_every_merge_is_closest, kruskal


def assert_equals_scipy(Z, expected):
    np.testing.assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 2), (33, 1), (1300, 2), (1100, 5), (300, 41)])
def test_equals_scipy_without_ties(method, n, d):
    X = blobs(n, d)
    assert_equals_scipy(fc.linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", AWKWARD)
def test_every_merge_is_closest_despite_ties(method, shape):
    X = AWKWARD[shape]
    assert_every_merge_is_closest(fc.linkage(X, method), method, distances(X, X), X)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "X", [blobs(150, 3), grid(150, 2, 9), grid(1100, 2, 40)], ids=["blobs", "grid", "large grid"]
)
def test_every_weighted_merge_is_closest(method, X):
    weights = 10 ** np.random.default_rng(1).uniform(-3, 3, len(X))
    Z = fc.linkage(X, method, sample_weight=weights)
    assert_every_merge_is_closest(Z, method, distances(X, X), X, weights)
    assert hierarchy.is_valid_linkage(Z)


@pytest.mark.parametrize("method", ["complete", "average"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
def test_blocks_keep_every_merge_closest(method, metric):
    X = 1 + grid(1050, 3, 14)
    Z = fc.linkage(X, method, metric=metric)
    assert_every_merge_is_closest(Z, method, distances(X, X, metric))


@pytest.mark.parametrize("method", METHODS)
def test_weights_act_as_copies(method):
    X, counts = blobs(80, 2), np.random.default_rng(2).integers(1, 5, 80)
    Z = fc.linkage(X, method, sample_weight=counts)
    of_copies = hierarchy.linkage(np.repeat(X, counts, axis=0), method)
    np.testing.assert_allclose(Z[:, 2], of_copies[-79:, 2], rtol=1e-10)
    assert Z[-1, 3] == 80


def test_weights_decide_which_side_a_row_joins():
    X = col(0, 4, 9.5)
    assert_same_partition(fc.cut(fc.linkage(X, sample_weight=[500, 500, 1]), 2), [0, 1, 1])
    assert_same_partition(fc.cut(fc.linkage(X), 2), [0, 0, 1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("far", [1e20, -3.4e38, 1e129])
def test_a_fill_value_leaves_the_other_merges_alone(method, far):
    X = blobs(1100, 3)
    Z = fc.linkage(np.r_[X, [[far, far, 0]]], method)
    np.testing.assert_allclose(Z[:-1, 2:], hierarchy.linkage(X, method)[:, 2:], rtol=1e-10)


def test_weights_of_any_spread():
    X, weights = blobs(200, 2), 10 ** np.random.default_rng(3).uniform(-60, 25, 200)
    lightest = weights.argmin()
    Z = fc.linkage(X, sample_weight=weights)
    costs = np.linalg.norm(X - X[lightest], axis=1) * np.sqrt(2 / (1 / weights + 1 / weights.min()))
    merge = Z[(Z[:, :2] == lightest).any(axis=1)][0]
    assert merge[2] == pytest.approx(np.sort(costs)[1], rel=1e-9)


@pytest.mark.parametrize("method", ANY_METRIC)
@pytest.mark.parametrize("d", [2, 7])
@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
def test_metrics_on_points(method, d, metric, p):
    X = 1 + grid(90, d, 14 // d + 2)
    Z = fc.linkage(X, method, metric=metric, p=p)
    assert_every_merge_is_closest(Z, method, distances(X, X, metric, p))


@pytest.mark.parametrize("method", ANY_METRIC)
@pytest.mark.parametrize(("metric", "unit"), [("geographic", 1), ("haversine", np.pi / 180)])
def test_metrics_on_the_sphere(method, metric, unit):
    X = (grid(120, 2, 19) * [10, 20] - [90, 180]) * unit
    Z = fc.linkage(X, method, metric=metric)
    assert_every_merge_is_closest(Z, method, distances(X, X, metric))


@pytest.mark.parametrize("method", ANY_METRIC)
def test_jaccard(method):
    rng = np.random.default_rng(4)
    baskets = [set(rng.integers(12, size=rng.integers(6)).tolist()) for _ in range(150)]
    Z = fc.linkage(fc.Sets.from_baskets(baskets), method, metric="jaccard")
    assert_every_merge_is_closest(Z, method, distances(baskets, baskets, "jaccard"))
    np.testing.assert_array_equal(fc.linkage(baskets, method, metric="jaccard"), Z)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_precomputed_square_and_condensed(method, dtype):
    condensed = np.random.default_rng(5).permutation(130 * 129 // 2).astype(dtype) ** 1.1
    expected = hierarchy.linkage(condensed.astype(float), method)
    for given in (condensed, squareform(condensed)):
        before = given.copy()
        assert_equals_scipy(fc.linkage(given, method, metric="precomputed"), expected)
        np.testing.assert_array_equal(given, before)


def test_ward_on_distances():
    Z = fc.linkage(pdist(col(0, 1, 3, 7)), "ward", metric="precomputed")
    np.testing.assert_allclose(Z[:, 2], [1, 2.8867513459, 6.9402209379], rtol=1e-10)


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize("shape", AWKWARD)
def test_centres_from_distances_despite_ties_and_weights(method, shape):
    X = AWKWARD[shape]
    matrix = distances(X, X)
    for weights in (None, 10 ** np.random.default_rng(1).uniform(-1, 1, len(X))):
        Z = fc.linkage(matrix, method, metric="precomputed", sample_weight=weights)
        assert_every_merge_is_closest(Z, method, matrix, X, weights)
        assert method != "ward" or hierarchy.is_monotonic(Z)


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize("scale", [2.0**-700, 2.0**400])
def test_squares_of_given_distances_stay_in_range(method, scale):
    given = pdist(blobs(50, 3))
    Z, scaled = (fc.linkage(given * s, method, metric="precomputed") for s in (1, scale))
    np.testing.assert_array_equal(scaled, Z * [1, 1, scale, 1])


@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
@pytest.mark.parametrize("side", [17, 33])
def test_a_whole_lattice(method, side):
    X = np.indices((side, side)).reshape(2, -1).T.astype(float)
    assert_every_merge_is_closest(fc.linkage(X, method), method, distances(X, X))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_single_linkage_takes_the_lowest_rows_among_ties(metric):
    X = grid(140, 2, 14)
    matrix = distances(X, X, metric)
    np.testing.assert_array_equal(fc.linkage(X, "single", metric=metric), kruskal(matrix))
    np.testing.assert_array_equal(
        fc.linkage(matrix, "single", metric="precomputed"), kruskal(matrix)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_single_linkage_of_a_matrix_in_several_tasks(dtype, simd):
    X = grid(1300, 3, 30)
    condensed = pdist(X, "cityblock").astype(dtype)
    expected = fc.linkage(X, "single", metric="manhattan")
    for given in (condensed, squareform(condensed)):
        Z = fc.linkage(given, "single", metric="precomputed", n_threads=3)
        np.testing.assert_array_equal(Z, expected)


def test_single_linkage_by_a_scan_of_several_tasks():
    X = grid(2500, 20, 3)
    heights = hierarchy.linkage(pdist(X, "cityblock"), "single")[:, 2]
    one, three = (fc.linkage(X, "single", metric="manhattan", n_threads=t) for t in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_array_equal(one[:, 2], heights)


@pytest.mark.parametrize("method", METHODS)
def test_same_bits_on_every_instruction_set_and_thread_count(method, simd, monkeypatch):
    inputs = [grid(2000, 2, 50), grid(1100, 9, 3), blobs(300, 37)]
    results = [fc.linkage(X, method, n_threads=3) for X in inputs]
    monkeypatch.delenv("FASTCLUST_SIMD")
    for X, Z in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(Z, fc.linkage(X, method, n_threads=1))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [200, 1500])
def test_exact_shifts_and_scalings_change_nothing(method, n):
    X = grid(n, 2, 45)
    Z = fc.linkage(X, method)
    np.testing.assert_array_equal(fc.linkage(X + 1.7e9, method), Z)
    np.testing.assert_array_equal(fc.linkage(X - [2.0**52, 0], method), Z)
    np.testing.assert_array_equal(fc.linkage(X.astype(np.float32), method), Z)
    for scale in (2.0**-400, 2.0**400):
        np.testing.assert_array_equal(fc.linkage(X * scale, method), Z * [1, 1, scale, 1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("far", [1e12, -1e100])
def test_one_far_row_costs_the_others_no_precision(method, far):
    X = blobs(300, 2)
    Z = fc.linkage(np.r_[[[far, 0]], X], method)
    np.testing.assert_allclose(Z[:-1, 2:], fc.linkage(X, method)[:, 2:], rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_gaps_that_float32_cannot_tell_apart(method):
    X = grid(300, 4, 6) + 1e-9 * blobs(300, 4)
    assert_every_merge_is_closest(fc.linkage(X, method), method, distances(X, X), X)


@pytest.mark.parametrize("method", ["single", "centroid", "ward"])
def test_many_equal_rows_take_linear_time(method):
    Z = fc.linkage(grid(200_000, 1, 2), method)
    assert np.count_nonzero(Z[:, 2]) == 1


@pytest.mark.parametrize(
    ("metric", "p"), [("euclidean", 2), ("manhattan", 1), ("chebyshev", np.inf), ("minkowski", 3)]
)
def test_distant_clusters_are_not_compared_row_by_row(metric, p):
    near = np.random.default_rng(6).random((30_000, 2))
    near[0], near[1] = 0, 1
    X = np.r_[near, near + 1e6]
    Z = fc.linkage(X, "single", metric=metric, p=p if metric == "minkowski" else None)
    assert Z[-1, 2] == pytest.approx(np.linalg.norm([1e6 - 1] * 2, p), rel=1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_scipy_takes_the_matrix(method):
    Z = fc.linkage(grid(60, 2, 6), method)
    assert hierarchy.is_valid_linkage(Z, throw=True)
    assert sorted(hierarchy.dendrogram(Z, no_plot=True)["leaves"]) == list(range(60))
    assert_same_partition(hierarchy.fcluster(Z, 1.5, "distance"), fc.cut(Z, height=1.5))


@pytest.mark.parametrize("method", METHODS)
def test_one_row(method):
    Z = fc.linkage([[1.0, 2.0]], method)
    assert Z.shape == (0, 4)
    assert fc.cut(Z, 1).tolist() == [0]


@pytest.mark.parametrize("weighted", [False, True])
def test_ward_of_few_very_long_rows_is_that_of_their_first_columns(weighted):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, 9)) + 1e6, rng.integers(1, 5, 60) if weighted else None
    X[40:43] = X[7]
    padded = np.pad(X, ((0, 0), (0, 4096)))
    found, expected = (fc.linkage(rows, sample_weight=weights) for rows in (padded, X))
    np.testing.assert_allclose(found, expected, rtol=1e-9)
