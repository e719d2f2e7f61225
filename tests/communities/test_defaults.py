"""The answers on data that misleads a clustering of graphs."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

import fastclust as fc
from fastclust.metrics import adjusted_rand
from tests.helpers import assert_same_partition

SHAPELESS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(3, 1.2, shape)),
    "repeated column": lambda rng, shape: rng.normal(size=shape)[:, [0, *range(shape[1])]],
}


def vectors(data_dir, name):
    with np.load(data_dir / "vectors" / f"{name}.npz") as file:
        return file["X"], file["y"]


@pytest.mark.parametrize("n_columns", [2, 3, 10, 100])
@pytest.mark.parametrize("kind", SHAPELESS)
def test_no_structure_is_one_cluster(kind, n_columns):
    X = SHAPELESS[kind](np.random.default_rng(0), (1000, n_columns))
    result = fc.communities(X)
    assert result.n_clusters == 1 and "no number of clusters stands out" in repr(result)


def test_the_tails_of_skewed_counts_are_no_clusters_by_euclidean_distance():
    draws = [SHAPELESS["counts"](np.random.default_rng(seed), (300, 5)) for seed in range(20)]
    assert [fc.communities(X, metric="euclidean").n_clusters for X in draws] == [1] * 20


@pytest.mark.parametrize("k", [None, 2])
@pytest.mark.parametrize("n_columns", [2, 30])
def test_a_small_distinct_cluster_is_kept(n_columns, k):
    X = np.random.default_rng(0).normal(size=(2030, n_columns))
    X[2000:] += 12
    assert fc.communities(X, k, metric="euclidean").sizes.tolist() == [2000, 30]


@pytest.mark.parametrize(("n_columns", "gap"), [(2, 7), (5, 7), (20, 7.5), (384, 13)])
def test_tiny_clusters_that_touch_a_large_one_are_kept(n_columns, gap):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(4), [4000, 40, 30, 30])
    corners = np.eye(4, n_columns) / 2**0.5 if n_columns > 2 else [[0, 0], [1, 0], [0, 1], [-1, 0]]
    X = gap * np.array(corners)[truth] + rng.normal(size=(4100, n_columns))
    chosen, lists = fc.communities(X, metric="euclidean"), fc.nearest(X, 16)
    for result in (chosen, fc.communities(lists), fc.communities(lists, 4)):
        assert result.n_clusters == 4 and adjusted_rand(truth, result.labels) > 0.95


def test_one_island_does_not_hide_many_tiny_clusters():
    rng, truth = np.random.default_rng(0), np.minimum(np.arange(1900) // 6, 300)
    X = 0.6 * rng.normal(size=(301, 384))[truth] + rng.normal(size=(1900, 384))
    assert adjusted_rand(truth, fc.communities(X).labels) > 0.9


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_columns", [10, 100])
def test_correlated_columns_are_one_cluster(n_columns, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, n_columns)) @ rng.random((n_columns, n_columns))
    assert (
        fc.communities(X + 3 * X.std() * rng.normal(size=n_columns), metric=metric).n_clusters == 1
    )


def test_two_long_clouds_are_not_cut_into_lengths():
    X, truth = np.random.default_rng(0).normal(size=(2000, 10)), np.arange(2000) % 2
    X[:, 0], X[:, 1] = 5 * X[:, 0], X[:, 1] + 9 * truth
    assert_same_partition(fc.communities(X, metric="euclidean").labels, truth)


@pytest.mark.parametrize("seed", range(4))
def test_long_clouds_side_by_side_are_counted(seed):
    rng, truth = np.random.default_rng(seed), np.arange(1800) % 3
    X = 7 * np.eye(3, 5)[truth] + rng.normal(size=(1800, 5)) + 4 * rng.normal(size=(1800, 1))
    assert adjusted_rand(truth, fc.communities(X, metric="euclidean").labels) > 0.99


@pytest.mark.parametrize("k", [None, 5])
@pytest.mark.parametrize("n_columns", [16, 64])
def test_scattered_rows_lump_no_clusters(n_columns, k):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(5), 400)
    X = 2 * rng.normal(size=(5, n_columns))[truth] + rng.normal(size=(2000, n_columns))
    X = np.vstack([X, rng.uniform(-15, 15, (100, n_columns))])
    assert adjusted_rand(truth, fc.communities(X, k, metric="euclidean").labels[:2000]) > 0.99


def test_topics_with_fewer_rows_than_neighbours():
    rng, truth = np.random.default_rng(0), np.arange(900) // 15
    X = rng.normal(size=(60, 100))[truth] + 0.3 * rng.normal(size=(900, 100))
    assert adjusted_rand(truth, fc.communities(X).labels) > 0.85


def test_copies_do_not_change_the_test_of_skew():
    rng = np.random.default_rng(3)
    X = rng.poisson(rng.lognormal(0, 1.2, (600, 6)))
    assert_same_partition(fc.communities(np.tile(X, (4, 1))).labels[:600], fc.communities(X).labels)


def test_tiny_components_do_not_divide_a_random_graph():
    graph = sparse.csr_array(np.triu(np.random.default_rng(0).random((1200, 1200)) < 3 / 1200, 1))
    assert fc.communities(graph, metric="similarity").n_clusters == 1


@pytest.mark.parametrize("size", [2, 13])
def test_very_many_components_are_the_clusters(size):
    graph = sparse.block_diag([np.ones((size, size))] * 1100)
    labels = fc.communities(graph, metric="similarity").labels
    assert_same_partition(labels, np.arange(1100 * size) // size)


def test_clusters_in_a_row_that_overlap_are_no_single_cloud():
    X, truth = np.random.default_rng(0).normal(size=(1500, 20)), np.arange(1500) % 3
    X[:, 0] += 4 * truth
    assert adjusted_rand(truth, fc.communities(X, metric="euclidean").labels) > 0.8


@pytest.mark.parametrize("gap", [4, 0.9])
@pytest.mark.parametrize("shares", [(6, 2, 1, 1), (7, 2, 1), (6, 3, 1)], ids=str)
def test_separate_clusters_of_unequal_size_are_all_counted(shares, gap):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(len(shares)), np.array(shares) * 150)
    X = gap * rng.normal(size=(4, 64))[truth] + rng.normal(size=(1500, 64))
    result = fc.communities(X)
    assert result.n_clusters == len(shares) and adjusted_rand(truth, result.labels) > 0.99


@pytest.mark.parametrize("n_columns", [5, 8])
def test_unequal_blobs_in_a_few_columns_are_not_cut_finely(n_columns):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(4), [1200, 400, 200, 200])
    X = 8 * np.eye(4, n_columns)[truth] + rng.normal(size=(2000, n_columns))
    assert_same_partition(fc.communities(X, metric="euclidean").labels, truth)


def test_separate_blobs_in_skewed_columns_are_not_taken_for_skew(data_dir):
    table = np.loadtxt(data_dir / "shapes" / "sipu-aggregation.csv", delimiter=",", skiprows=1)
    labels = fc.communities(table[:, :2], metric="euclidean").labels
    assert adjusted_rand(table[:, 2], labels) > 0.95


def test_rings_in_the_plane():
    rng, ring = np.random.default_rng(0), np.arange(1200) % 2
    spots = (1 + ring + rng.normal(0, 0.08, 1200)) * np.exp(2j * np.pi * rng.random(1200))
    X = np.column_stack([spots.real, spots.imag])
    assert_same_partition(fc.communities(X, 2, metric="euclidean").labels, ring)


@pytest.mark.parametrize("n_rows", [1000, 6000])
def test_long_shapes_that_a_neck_joins_are_counted(n_rows):
    rng, side = np.random.default_rng(0), np.arange(n_rows) % 2
    bars = rng.random((n_rows, 2)) * [3, 1] + np.outer(side, [0, 1.5])
    neck = np.column_stack([np.full(20, 1.5), np.linspace(1, 1.5, 20)])
    result = fc.communities(np.vstack([bars, neck]), metric="euclidean")
    assert result.n_clusters == 2 and adjusted_rand(side, result.labels[:n_rows]) > 0.98


@pytest.mark.parametrize("name", ["bbc", "mnist", "pendigits"])
def test_a_dominant_class_with_parts_of_its_own_stays_whole(data_dir, name):
    X, truth = vectors(data_dir, name)
    members, scores = [np.flatnonzero(truth == own) for own in np.unique(truth)], []
    for turn in range(5):
        first, *others = (members[(turn + step) % len(members)] for step in range(4))
        rows = np.concatenate([first, *(own[::9] for own in others)])
        scores.append(adjusted_rand(truth[rows], fc.communities(X[rows], 4).labels))
    assert np.mean(scores) > 0.6  # Ward's cut has 0.2


def test_one_class_dominates(data_dir):
    X, truth = vectors(data_dir, "stackoverflow")
    first, *others = (np.flatnonzero(truth == name) for name in np.unique(truth)[:4])
    rows = np.concatenate([first, *(own[::9] for own in others)])
    assert adjusted_rand(truth[rows], fc.communities(X[rows], 4).labels) >= 0.8


def test_a_dominant_digit_beside_small_ones():
    X, truth = load_digits(return_X_y=True)
    rows = np.concatenate(
        [np.flatnonzero(truth == 3), *(np.flatnonzero(truth == digit)[::9] for digit in (0, 4, 7))]
    )
    assert adjusted_rand(truth[rows], fc.communities(X[rows], 4).labels) > 0.9


def test_small_classes_beside_a_dominant_one_are_not_taken_for_chance(data_dir):
    X, truth = vectors(data_dir, "mnist")
    for first in range(3):
        small = (np.flatnonzero(truth == digit)[::9] for digit in (6, 7, 3))
        rows = np.concatenate([np.flatnonzero(truth == first), *small])
        assert fc.communities(X[rows]).n_clusters > 1


@pytest.mark.parametrize("seed", range(3))
def test_a_thousand_texts_have_their_topics(data_dir, seed):
    X, truth = vectors(data_dir, "stackoverflow")
    rows = np.random.default_rng(seed).choice(len(X), 1000, replace=False)
    assert adjusted_rand(truth[rows], fc.communities(X[rows]).labels) > 0.45


@pytest.mark.parametrize(("inside", "k"), [(0.04, 5), (0.008, 1)])
def test_a_sparse_graph_with_planted_groups(inside, k):
    groups = np.arange(1000) // 200
    chances = np.where(groups[:, None] == groups, inside, 0.008)
    graph = np.triu(np.random.default_rng(0).random(chances.shape) < chances, 1)
    assert fc.communities(graph * 1.0, metric="similarity").n_clusters == k


def test_five_random_rows_are_one_cluster():
    assert fc.communities(np.random.default_rng(0).normal(size=(5, 128))).n_clusters == 1


def test_copies_change_nothing(data_dir):
    X, _ = vectors(data_dir, "bbc")
    rows = np.append(np.arange(len(X)), np.repeat(np.arange(30) * 60, 30))
    assert_same_partition(fc.communities(X[rows]).labels, fc.communities(X).labels[rows])


def test_the_number_is_steady(data_dir):
    found = fc.nearest(vectors(data_dir, "stackoverflow")[0], 16, metric="cosine")
    counts = [fc.communities(found, random_state=seed).n_clusters for seed in range(4)]
    assert all(20 / 1.3 <= count <= 20 * 1.3 for count in counts)  # there are 20 classes
    assert max(counts) - min(counts) <= 2


def test_short_texts_are_compared_by_their_words(data_dir, tmp_path):
    X = sparse.load_npz(data_dir / "vectors" / "stackoverflow-tfidf.npz")
    fc.communities(X).save(tmp_path / "topics")
    result = fc.load(tmp_path / "topics")
    assert adjusted_rand(vectors(data_dir, "stackoverflow")[1], result.labels) > 0.55
    assert result.by_presence and "by the columns they have" in repr(result)
    assert (result.predict(X[:500]) == result.labels[:500]).all()
