"""HDBSCAN on inputs whose answers are known, and its defaults."""

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from tests.helpers import assert_same_partition, col

V, TWO = col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]
D = np.abs(V - V.T)


@pytest.mark.parametrize("step", [1, -1])
def test_equal_edges_leave_together(step):
    result = fc.hdbscan(col(0, 1, 2, 5, 8, 9, 10)[::step], 3, min_samples=2)
    assert result.labels.tolist() == [0, 0, 0, -1, 1, 1, 1]


def test_min_samples_counts_the_row():
    result = fc.hdbscan(V, 3, min_samples=3)
    assert result.core_distances.tolist() == [2, 1, 2, 2, 1, 2]
    assert result.labels.tolist() == TWO


def test_copies():
    result = fc.hdbscan(col(0, 0, 0, 1, 10, 10, 10, 11), 3, min_samples=3)
    assert result.labels.tolist() == [0] * 4 + [1] * 4
    assert result.probabilities.tolist() == [1, 1, 1, 0] * 2
    assert result.outlier_scores.tolist() == [0, 0, 0, 1] * 2
    assert result.persistence.tolist() == [1, 1]


@pytest.mark.parametrize("epsilon", [3, 4])
def test_predict_equals_labels_with_epsilon(epsilon):
    X = col(0, 1, 2, 5, 6, 7, 30, 31, 32, 35, 36, 37)
    result = fc.hdbscan(X, 3, min_samples=2, epsilon=epsilon)
    assert result.labels.tolist() == result.predict(X).tolist() == [0] * 6 + [1] * 6
    assert fc.hdbscan(X, 3, min_samples=2, epsilon=2.9).n_clusters == 4


@pytest.mark.parametrize(
    "graph",
    [
        np.where(D < 5, D, np.inf),
        sparse.csr_array(np.where(D < 5, D, 0)),
        fc.neighbor_graph(V, 5),
        fc.nearest(V, 2),
    ],
    ids=["infinity", "sparse", "neighbor_graph", "nearest"],
)
def test_a_graph_in_pieces(graph):
    result = fc.hdbscan(graph, 3, min_samples=2, metric="precomputed")
    assert result.labels.tolist() == TWO
    assert result.merges[:, 2].tolist() == [1, 1, 1, 1, np.inf]


def test_assigning_noise_crosses_no_gap_in_a_graph():
    graph = fc.neighbor_graph(np.vstack([V, col(16, 50)]), 5)
    result = fc.hdbscan(graph, 3, min_samples=2, metric="precomputed", assign_noise=True)
    assert result.labels.tolist() == [1, 1, 1, 0, 0, 0, 0, -1]
    assert result.outlier_scores[-1] == 1


def test_weights_as_copies():
    result = fc.hdbscan(col(0, 1, 10, 11, 30), 4, min_samples=3, sample_weight=[2, 2, 3, 1, 1])
    assert result.labels.tolist() == [0, 0, 1, 1, -1]


def test_the_condensed_tree():
    tree = fc.hdbscan(col(0, 1, 3, 10, 12, 14, 40), 3, min_samples=2).condensed_tree
    first, second = tree.row_clusters[[0, 3]]
    assert tree.parents.tolist() == [-1, 0, 0]
    assert tree.births.tolist() == [np.inf, 7, 7]
    assert tree.deaths.tolist() == [7, 2, 2]
    assert tree.sizes.tolist() == [7, 3, 3]
    assert tree.row_clusters.tolist() == [first] * 3 + [second] * 3 + [0]
    assert tree.row_levels.tolist() == [2] * 6 + [26]
    np.testing.assert_allclose(tree.stabilities, [6 / 7 + 1 / 26, 3 / 2 - 3 / 7, 3 / 2 - 3 / 7])


def test_new_rows_join_only_below_the_birth_of_their_cluster():
    new = col(-6.9, -7, 5.9, 6.1, 100)
    assert fc.hdbscan(V, 3, min_samples=2).predict(new).tolist() == [0, -1, 0, 1, -1]
    assigning = fc.hdbscan(V, 3, min_samples=2, assign_noise=True)
    assert assigning.predict(new).tolist() == [0, 0, 0, 1, 1]


def test_one_cluster_must_be_allowed():
    X = col(*range(20), 100)
    result = fc.hdbscan(X, 5)
    assert result.n_clusters == 0
    assert "allow_single_cluster" in repr(result)
    assert result.predict(X).tolist() == [-1] * 21
    assert fc.hdbscan(X, 5, allow_single_cluster=True).sizes.tolist() == [21]
    assert fc.hdbscan(X, 5, allow_single_cluster=True, epsilon=10).sizes.tolist() == [20]


@pytest.mark.parametrize("n_rows", [1, 2, 4])
@pytest.mark.parametrize("min_samples", [1, 5])
def test_too_few_rows_are_noise(n_rows, min_samples):
    result = fc.hdbscan(V[:n_rows], 5, min_samples=min_samples, allow_single_cluster=True)
    assert result.labels.tolist() == result.cut(100).tolist() == [-1] * n_rows
    assert result.probabilities.tolist() == [0] * n_rows
    assert ("Lower min_samples" in repr(result)) == (min_samples > n_rows)


def test_many_copies_stay_cheap():
    X = np.repeat(np.eye(3), 100_000, axis=0)
    result = fc.hdbscan(X)
    assert_same_partition(result.labels, X.argmax(axis=1))
    assert result.predict(X + 0.01).tolist() == result.labels.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_cluster_size": 1}, "min_cluster_size must be at least 2"),
        ({"min_samples": 0}, "min_samples must be at least 1"),
        ({"selection": "best"}, "selection must be one of 'eom', 'leaf'"),
        ({"epsilon": -1}, "epsilon must be at least 0"),
        ({"min_cluster_size": 4, "max_cluster_size": 3}, "max_cluster_size is 3, but"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        fc.hdbscan(V, **options)


def test_the_default_size_on_public_shapes(data_dir):
    scores = []
    for path in sorted((data_dir / "shapes").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        labels, truth = fc.hdbscan(table[:, :-1]).labels, table[:, -1].astype(int)
        scores.append(fc.metrics.adjusted_rand(truth[truth > 0], labels[truth > 0]))
    assert np.mean(scores) >= 0.70


def test_the_default_size_falls_below_a_crowd_of_small_clusters():
    """√n is 60, and each of the clusters has 56 rows."""
    truth = np.arange(64 * 56) % 64
    X = 10.0 * np.c_[truth // 8, truth % 8] + np.random.default_rng(0).normal(size=(len(truth), 2))
    assert fc.hdbscan(X, 60).n_clusters < 32
    assert fc.metrics.adjusted_rand(truth, fc.hdbscan(X).labels) > 0.99


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_a_row_without_a_direction_is_noise(store):
    X = np.c_[np.cos(V / 10), np.sin(V / 10)]
    X, expected = store(np.insert(X, [0, 3], 0, axis=0)), [-1, 0, 0, 0, -1, 1, 1, 1]
    result = fc.hdbscan(X, 3, min_samples=2, metric="cosine", assign_noise=True)
    result._validate()
    assert result.labels.tolist() == result.predict(X).tolist() == expected
    assert result.cut(0.01, 2).tolist() == expected
    assert result.merges[-2:, 2].tolist() == [np.inf] * 2


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_sparse_rows_give_the_dense_result(metric):
    rng = np.random.default_rng(0)
    X = rng.poisson(np.repeat(3 * np.eye(4), 5, axis=1)[np.arange(200) % 4] + 0.05).astype(float)
    dense, found = (fc.hdbscan(rows, 10, metric=metric) for rows in (X, sparse.csr_array(X)))
    assert dense.n_clusters == 4
    assert found.labels.tolist() == dense.labels.tolist()
