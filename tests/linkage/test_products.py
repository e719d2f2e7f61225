"""Products only filter: long rows get the tree of their direct distances, whatever the ties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import cophenet

import fastclust as fc
from tests.reference.distances import distances

FILTERED = [
    ("complete", "cosine"),
    ("average", "cosine"),
    ("weighted", "cosine"),
    ("ward", "euclidean"),
]


def long_rows(name, n=130, d=120):
    rng = np.random.default_rng(0)
    stored = rng.random((n, d)) < 0.5
    X = stored * rng.uniform(0.5, 1.5, (n, d))
    if name == "copies":
        X[rng.permutation(n)[:40]] = X[rng.integers(8, size=40)]
    elif name == "near copies":
        X[:30] = X[30:60] * (1 + np.geomspace(1e-9, 0.3, 30)[:, None] * X[60:90])
    elif name == "strangers":
        X = np.block([[X[4:], np.zeros((n - 4, 4))], [np.zeros((4, d)), np.eye(4)]])
    elif name == "a chain":
        X = (X[0] > 0) + X * rng.choice([-1, 1], (n, d)) * 1.02 ** np.arange(n)[:, None] / 4
    elif name == "equal pairs":  # equally far by differences, but not by products
        X[:, 0] = 0
        X[:40] = X[40:80] + 4 * np.eye(d)[0]
    elif name == "flags":
        X = stored / 10
    elif name == "whole numbers":
        X = stored * rng.integers(1, 3, (n, d), np.int8)
    elif name == "rotations":
        X = np.array([np.roll(X[0], step) for step in range(d)])
    elif name == "a late tie":  # two tight clusters, equally far from a third
        tight = X[0] + X[1:5] / 9
        X[:12] = np.r_[
            tight, tight[:, ::-1], (tight + tight[:, ::-1]) / 2 * np.arange(2, 6)[:, None] ** 0.01
        ]
    return X.astype(float)


def link(X, method, metric, **options):
    """The matrix, and whether its heights were measured after the tree was found."""
    stages = set()
    merges = fc.linkage(X, method, metric=metric, progress=lambda s, *_: stages.add(s), **options)
    return merges, "heights" in stages


def clusters_of(merges):
    """In no order, since rounding orders separate merges of equal height."""
    clusters = [frozenset([row]) for row in range(len(merges) + 1)]
    for a, b in merges[:, :2].astype(int):
        clusters.append(clusters[a] | clusters[b])
    return set(clusters)


def directly(X, method, metric, **options):
    return fc.linkage(distances(X, X, metric), method, metric="precomputed", **options)


@pytest.mark.parametrize(
    "name", ["plain", "copies", "near copies", "a chain", "strangers", "equal pairs"]
)
@pytest.mark.parametrize(("method", "metric"), FILTERED)
def test_clear_merges_are_found_by_products_and_measured_by_differences(name, method, metric):
    X = long_rows(name)
    for weights in (None, 1 + np.arange(len(X)) % 7 / 3):
        found, is_filtered = link(sparse.csr_array(X), method, metric, sample_weight=weights)
        expected = directly(X, method, metric, sample_weight=weights)
        assert is_filtered or (name, method) == ("strangers", "ward")
        assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
        assert_allclose(found, expected, rtol=0 if method == "complete" else 4e-15)
        if weights is None:
            of_two_rows = found[:, 3] == 2
            assert_array_equal(found[of_two_rows], expected[of_two_rows])
        if metric == "cosine":
            assert_array_equal(found, fc.linkage(X, method, metric=metric, sample_weight=weights))


@pytest.mark.parametrize(
    "name", ["plain", "copies", "near copies", "a chain", "equal pairs", "strangers", "a late tie"]
)
@pytest.mark.parametrize("method", ["average", "weighted"])
def test_a_chain_over_rounded_products_finds_the_same_tree(name, method, simd):
    X, stages = long_rows(name, 210, 60 + 20 * (name != "strangers")), set()
    for weights in (None, np.geomspace(1e-3, 1e3, len(X))):
        options = {"metric": "cosine", "sample_weight": weights}
        found = fc.linkage(X, method, progress=lambda s, *_: stages.add(s), **options)
        assert_array_equal(found, fc.linkage(sparse.csr_array(X), method, **options))
        expected = directly(X, method, "cosine", sample_weight=weights)
        assert_allclose(found[:, 2], expected[:, 2], rtol=1e-14)
        assert_allclose(cophenet(found), cophenet(expected), rtol=1e-14)
    assert ("distances" in stages) == (name in ("strangers", "a late tie"))


@pytest.mark.parametrize(
    "name", ["plain", "copies", "near copies", "a chain", "strangers", "rotations", "mirrored"]
)
def test_a_chain_finds_the_farthest_pairs_of_direct_distances(name, simd):
    X, stages = long_rows(name, 210, 1100)[:210], set()
    if name == "mirrored":  # two merges are equally high, and neither is the other's rival
        X[:4] = np.kron(np.eye(2), [X[4, :550], X[4, :550] + X[5, :550] / 9])
    options = {"metric": "cosine", "progress": lambda s, *_: stages.add(s), "n_threads": 2}
    found = fc.linkage(X, "complete", **options)
    assert_array_equal(found, fc.linkage(X, "complete", metric="cosine", n_threads=5))
    assert_array_equal(found, fc.linkage(sparse.csr_array(X), "complete", metric="cosine"))
    expected = directly(X, "complete", "cosine")
    assert_array_equal(found[:, 2], expected[:, 2])
    assert_array_equal(cophenet(found), cophenet(expected))
    assert name == "copies" or np.array_equal(found, expected)
    assert ("distances" in stages) == (name in ("strangers", "rotations", "mirrored"))


def test_a_tie_with_a_row_that_merges_elsewhere_first_is_no_close_call():
    rng = np.random.default_rng(0)
    for _ in range(12):
        X, (a, b, rival, twin) = rng.normal(size=(200, 40)), rng.permutation(200)[:4]
        X[a] = X[a] + X[a, ::-1]
        X[b] = X[a] + 0.3 * X[b]
        X[rival] = X[b, ::-1]
        X[twin] = X[rival] + 0.1 * (X[rival] - X[a])
        (dense, by_means), (stored, _) = (
            link(rows, "average", "cosine") for rows in (X, sparse.csr_array(X))
        )
        assert by_means and clusters_of(dense) == clusters_of(directly(X, "average", "cosine"))
        assert_array_equal(dense, stored)


def test_the_weights_of_copies_add_up_alike_in_sparse_and_dense_rows():
    rng = np.random.default_rng(0)
    for _ in range(8):
        X, weights = rng.normal(size=(200, 40)), rng.random(200)
        X[rng.permutation(200)[:90]] = X[rng.integers(3, size=90)]
        dense, stored = (
            fc.linkage(rows, "average", metric="cosine", sample_weight=weights)
            for rows in (X, sparse.csr_array(X))
        )
        assert_array_equal(dense, stored)


@pytest.mark.parametrize("name", ["flags", "whole numbers", "rotations", "a late tie"])
@pytest.mark.parametrize(("method", "metric"), FILTERED)
def test_close_calls_are_decided_by_direct_distances(name, method, metric):
    X = long_rows(name)
    expected = directly(X, method, metric)
    for rows in (sparse.csr_array(X), X)[: 1 + (metric == "cosine")]:
        found, is_filtered = link(rows, method, metric)
        assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
        assert_allclose(found, expected, rtol=4e-15 if is_filtered else 0)
        assert not (is_filtered and name in ("rotations", "a late tie"))


@pytest.mark.parametrize("name", ["plain", "flags", "whole numbers", "near copies"])
@pytest.mark.parametrize(
    ("method", "metric"),
    [
        ("complete", "cosine"),
        ("average", "euclidean"),
        ("centroid", "euclidean"),
        ("average", "manhattan"),
        ("weighted", "chebyshev"),
        ("average", "hamming"),
    ],
)
def test_the_rest_have_the_bits_of_direct_distances(name, method, metric, simd):
    X = long_rows(name, 121, 70)
    expected = directly(X, method, metric)
    assert_array_equal(fc.linkage(sparse.csr_array(X), method, metric=metric), expected)
    if metric == "cosine":
        assert_array_equal(fc.linkage(X, method, metric=metric), expected)


def test_long_rows_at_right_angles_merge_alike_sparse_and_dense():
    X = np.array([np.arange(18_000) // 3000 == row for row in range(6)], float)
    X[:, ::3000] *= 1 + np.arange(6)
    found, expected = (
        fc.linkage(rows, "complete", metric="cosine") for rows in (sparse.csr_array(X), X)
    )
    assert_array_equal(found, expected)


@pytest.mark.parametrize("method", ["average", "weighted"])
def test_signed_rows_that_average_to_a_right_angle_are_a_close_call(method):
    for seed in range(470, 570):
        rng = np.random.default_rng(seed)
        X = rng.choice([-1.0, 1], (rng.integers(4, 12), 40))
        found, expected = fc.linkage(X, method, metric="cosine"), directly(X, method, "cosine")
        assert clusters_of(found) == clusters_of(expected)


def test_without_room_for_the_means_all_pairs_are_measured():
    X = np.random.default_rng(0).random((100, 2000), np.float32)
    assert link(X, "average", "cosine")[1]
    found, is_filtered = link(X, "average", "cosine", memory=2_500_000, n_threads=1)
    assert not is_filtered
    assert_array_equal(found, directly(X, "average", "cosine"))


def test_the_chain_leaves_room_for_every_thread():
    X = np.random.default_rng(0).normal(size=(200, 40))
    expected = fc.linkage(X, "average", metric="cosine")
    for memory in range(500_000, 1_200_000, 100_000):
        found = fc.linkage(X, "average", metric="cosine", memory=memory, n_threads=64)
        assert_array_equal(found, expected)


@pytest.mark.parametrize("n", [2, 55, 56, 57, 112])
def test_sparse_rows_at_the_edges_of_blocks(n, simd):
    X = long_rows("plain", n, 9) * (np.arange(n) % 5 > 0)[:, None]
    assert_array_equal(fc.linkage(sparse.csr_array(X), "average"), fc.linkage(X, "average"))


def documents(name, n=210, d=1500):
    rng = np.random.default_rng(0)
    X = (rng.random((n, d)) < np.geomspace(0.2, 0.005, d)) * rng.normal(size=(n, d))
    if name == "copies":
        X[rng.permutation(n)[:20]] = X[rng.integers(8, size=20)]
    elif name == "near copies":
        X[:30] = X[30:60] * (1 + np.geomspace(1e-9, 0.3, 30)[:, None] * rng.random((30, d)))
    elif name == "uneven":
        X *= np.r_[0, 1e-30, 1e-3, np.geomspace(0.3, 1, n - 3)][:, None] * 1e40
    elif name == "one long row":
        X[0] *= 1000
    elif name == "rotations":
        X = np.array([np.roll(X[0], step) for step in range(n)])
    elif name == "whole numbers":
        X = np.round(3 * X)
    return X


@pytest.mark.parametrize(
    "name",
    ["plain", "copies", "near copies", "uneven", "one long row", "rotations", "whole numbers"],
)
@pytest.mark.parametrize("method", ["average", "weighted"])
def test_rows_that_are_mostly_zeros_get_the_tree_of_direct_distances(name, method):
    X = documents(name)
    padded = sparse.csr_array(np.where(np.arange(X.shape[1]) % 9, X, X + (X == 0) * np.pi))
    padded.data[padded.data == np.pi] = 0
    for weights in (None, 1 + np.arange(len(X)) % 7 / 3):
        found = fc.linkage(sparse.csr_array(X), method, sample_weight=weights)
        expected = directly(X, method, "euclidean", sample_weight=weights)
        assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
        is_summed = name not in ("one long row", "rotations", "whole numbers")
        assert np.array_equal(found, expected) != is_summed
        assert_allclose(found, expected, rtol=2e-15)
        if weights is None:
            assert_array_equal(found[found[:, 3] == 2], expected[found[:, 3] == 2])
        for rows in (X, padded):
            assert_array_equal(found, fc.linkage(rows, method, sample_weight=weights))
        assert_array_equal(found[:, 2] / 8, fc.linkage(X / 8, method, sample_weight=weights)[:, 2])


def test_the_threads_do_not_decide_whether_sums_fit():
    X, heights = sparse.csr_array(documents("plain")), set()
    for memory in range(1_100_000, 1_500_000, 50_000):
        one, many = (fc.linkage(X, "average", memory=memory, n_threads=n) for n in (1, 8))
        assert_array_equal(one, many)
        heights.add(one.tobytes())
    assert len(heights) == 2
