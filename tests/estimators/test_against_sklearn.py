"""The four classes that scikit-learn also has give what its own give."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import fastclust as fc
from fastclust import estimators as fe
from tests.helpers import assert_same_partition, col

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 3)) + 4 * RNG.integers(2, size=(240, 3))
WEIGHTS = RNG.integers(1, 4, len(X))
FLAGS = RNG.random((120, 6)) < 0.25  # with some empty rows


def fit_both(name, data, weights=None, **options):
    extra = {} if weights is None else {"sample_weight": weights}
    return [getattr(home, name)(**options).fit(data, **extra) for home in (fe, cluster)]


def assert_same_attributes(ours, theirs, but=(), rtol=1e-9):
    for name, expected in vars(theirs).items():
        if name.endswith("_") and not name.startswith("_") and name not in but:
            found = getattr(ours, name)
            assert sparse.issparse(found) == sparse.issparse(expected), name
            if sparse.issparse(found):
                found, expected = found.toarray(), expected.toarray()
            if isinstance(expected, np.ndarray):
                assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
            np.testing.assert_allclose(found, expected, rtol, rtol, err_msg=name)


@pytest.mark.parametrize("name", ["DBSCAN", "Birch", "KMeans", "AgglomerativeClustering"])
def test_signatures(name):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in found if p.name != "copy"]  # Birch's, to 1.7

    ours, theirs = getattr(fe, name), getattr(cluster, name)
    assert parameters(ours) == parameters(theirs)
    assert parameters(ours.fit) == parameters(theirs.fit)
    assert [method for method in dir(theirs) if method[0] != "_" and method not in dir(ours)] == []


def assert_same_dbscan(data, weights=None, **options):
    """The labels may differ only for a border row that two clusters reach."""
    ours, theirs = fit_both("DBSCAN", data, weights, **options)
    assert_same_attributes(ours, theirs, but=["labels_"])
    cores = theirs.core_sample_indices_
    assert ours.labels_.dtype == theirs.labels_.dtype
    assert theirs.labels_.max() > 0
    assert (ours.labels_[cores] == theirs.labels_[cores]).all()
    assert ((ours.labels_ < 0) == (theirs.labels_ < 0)).all()
    assert (ours.labels_ >= theirs.labels_).all()  # theirs is the lowest that reaches the row
    assert np.mean(ours.labels_ == theirs.labels_) > 0.95


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "l1", "eps": 1.5},
        {"metric": "chebyshev", "eps": 0.8, "n_jobs": -2},
        {"metric": "minkowski", "p": 3},
        {"metric": "minkowski", "metric_params": {"p": 1.5}},
        {"metric": "euclidean", "p": 1},
        {"metric": "cosine", "eps": 0.01},
        {"metric": "sqeuclidean"},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1, 2, 0.5])}},
        {"metric": lambda a, b: abs(a - b).max(), "eps": 0.8},
    ],
)
def test_dbscan_metrics(options):
    assert_same_dbscan(X, **{"eps": 1.0} | options)


def test_dbscan_forms_of_input():
    assert_same_dbscan(X, WEIGHTS, eps=0.9, min_samples=9)
    assert_same_dbscan(X, 2.0, eps=0.9, min_samples=9)
    assert_same_dbscan(X.astype(np.float32), eps=1)
    assert_same_dbscan(sparse.csr_array(X), eps=1)
    assert_same_dbscan(sparse.hstack([X, sparse.csr_array((len(X), 2000))], "csr"), eps=1)
    assert_same_dbscan(np.repeat(X[:40], 3, axis=0), eps=0.1, min_samples=3, metric="canberra")
    assert_same_dbscan(X[:, :2] / 10, eps=0.05, metric="haversine")
    assert_same_dbscan(FLAGS[FLAGS.any(axis=1)], eps=0.3, metric="jaccard")
    assert_same_dbscan(FLAGS, eps=0.1, metric="hamming")


def test_dbscan_on_distances():
    assert_same_dbscan(pairwise_distances(X), eps=1, metric="precomputed")
    for graph in (
        radius_neighbors_graph(X, 1.2, mode="distance"),
        kneighbors_graph(X, 30, mode="distance"),
    ):
        ours = fe.DBSCAN(1, metric="precomputed").fit(graph)
        assert (ours.labels_ == fe.DBSCAN(1).fit_predict(X)).all()
        assert (ours.components_ != graph[ours.core_sample_indices_]).nnz == 0


@pytest.mark.parametrize("matrix", [[[0, 0.5], [3, 0]], [[2, 0.5], [0.5, 2]]], ids=str)
def test_dbscan_refuses_a_graph_that_is_wrong_within_eps(matrix):
    with pytest.raises(ValueError, match=r"not symmetric|diagonal"):
        fe.DBSCAN(1, metric="precomputed").fit(sparse.csr_array(matrix))


def test_dbscan_gives_a_border_row_to_its_nearest_core():
    rows = col(0, 1, 2, 10, 20, 29, 37, 38, 39)
    assert fe.DBSCAN(10, min_samples=4).fit_predict(rows).tolist() == [0] * 4 + [1] * 5


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"max_iter": 2}, {"algorithm": "elkan"}])
def test_kmeans_from_the_same_start(options, weights):
    ours, theirs = fit_both("KMeans", X, weights, init=X[:8], **options)
    assert_same_attributes(ours, theirs)
    new = X[::3] + 0.3
    assert (ours.predict(new) == theirs.predict(new)).all()
    assert ours.transform(new) == pytest.approx(theirs.transform(new))
    assert ours.score(X, None, weights) == pytest.approx(theirs.score(X, None, weights))


def test_kmeans_in_float32():
    assert_same_attributes(*fit_both("KMeans", X.astype(np.float32), init=X[:8]), rtol=1e-5)


def test_kmeans_from_a_frame_of_centres():
    frame, expected = pd.DataFrame(X, columns=list("abc")), fe.KMeans(init=X[:8]).fit_predict(X)
    for init in (frame[:8], frame[list("cab")][:8], pd.DataFrame(X[:8])):
        assert (fe.KMeans(init=init).fit_predict(frame) == expected).all()


def test_kmeans_with_a_callable_start():
    def some_rows(rows, k, random_state):
        return rows[random_state.permutation(len(rows))[:k]]

    ours, theirs = fit_both("KMeans", X, init=some_rows, random_state=3)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_same_partition(ours.labels_, theirs.labels_)


@pytest.mark.parametrize(("init", "n_init"), [("k-means++", 1), ("random", 10)])
def test_kmeans_draws_as_the_function_does(init, n_init):
    model = fe.KMeans(12, init=init, random_state=5).fit(X)
    assert model.inertia_ == fc.kmeans(X, 12, init=init, n_init=n_init, random_state=5).cost


@pytest.mark.parametrize("kind", [fe.KMeans, fe.KMedians])
def test_no_random_state_is_the_global_generator(kind):
    def cost(seed):
        np.random.seed(seed)
        return kind(20, n_init=1, random_state=None).fit(X).inertia_

    assert cost(0) == cost(0) != cost(1)


def test_kmeans_follows_changed_centres():
    model = fe.KMeans(4, random_state=0).fit(X)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert (model.predict(X) == 3 - model.labels_).all()
    assert (model.transform(X).argmin(axis=1) == 3 - model.labels_).all()


def test_kmeans_with_too_few_distinct_rows():
    rows = col(1, 1, 1, 2, 2, 2)
    with pytest.warns(ConvergenceWarning, match=r"clusters \(2\)") as caught:
        model = fe.KMeans(4).fit(rows)
    assert [warning.filename for warning in caught] == [__file__]
    assert (model.cluster_centers_.shape, model.transform(rows).shape) == ((4, 1), (6, 4))
    assert set(model.labels_) == {0, 1}
    assert (model.predict(rows) == model.labels_).all()


def test_kmeans_is_silent_unless_verbose(capsys):
    fe.KMeans().fit(X)
    assert capsys.readouterr() == ("", "")
    fe.KMeans(verbose=1).fit(X)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("linkage", ["ward", "complete", "average"])
@pytest.mark.parametrize("n_clusters", [1, 2, 17, len(X), None])
def test_agglomerative(linkage, n_clusters):
    options = {"n_clusters": n_clusters, "distance_threshold": None if n_clusters else 3}
    assert_same_attributes(*fit_both("AgglomerativeClustering", X, linkage=linkage, **options))


@pytest.mark.parametrize("linkage", ["single", "average"])
@pytest.mark.parametrize("metric", ["l1", "cosine", "canberra", "precomputed", pairwise_distances])
def test_agglomerative_metrics(linkage, metric):
    data = pairwise_distances(X) if metric == "precomputed" else X + 3
    options = {"linkage": linkage, "metric": metric, "compute_distances": True}
    ours, theirs = fit_both("AgglomerativeClustering", data, n_clusters=9, **options)
    assert_same_attributes(ours, theirs, but=["children_", "labels_"] * (linkage == "single"))
    assert (ours.children_ == np.sort(theirs.children_)).all()
    assert_same_partition(ours.labels_, theirs.labels_)


def test_a_merge_at_the_threshold_is_not_made():
    model = fe.AgglomerativeClustering(None, linkage="single", distance_threshold=2)
    assert_same_partition(model.fit_predict(col(0, 1, 3)), [0, 0, 1])


def test_agglomerative_caches_its_tree(tmp_path, monkeypatch):
    model = fe.AgglomerativeClustering(memory=str(tmp_path)).fit(X)
    expected = fe.AgglomerativeClustering(5).fit_predict(X)
    monkeypatch.setattr("fastclust.estimators._agglomerative.build_tree", None)
    assert (model.set_params(n_clusters=5).fit_predict(X) == expected).all()


@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize("full", [True, False])
def test_agglomerative_with_connectivity(method, full):
    points = np.random.default_rng(0).normal(size=(300, 3))
    options = {
        "linkage": method,
        "connectivity": lambda X: kneighbors_graph(X, 5),
        "metric": "euclidean" if method == "ward" else "manhattan",
        "compute_full_tree": full,
        "compute_distances": True,
    }
    ours, theirs = (m.AgglomerativeClustering(7, **options).fit(points) for m in (fe, cluster))
    made = len(ours.distances_)  # scikit-learn's single linkage always makes them all
    assert made == (299 if full else 293)
    np.testing.assert_allclose(ours.distances_, theirs.distances_[:made], rtol=1e-10)
    np.testing.assert_array_equal(ours.children_, np.sort(theirs.children_[:made]))
    assert_same_partition(ours.labels_, theirs.labels_)
    if method != "single":
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
def test_agglomerative_merges_the_pieces_of_a_graph_last(method):
    model = fe.AgglomerativeClustering(linkage=method, connectivity=np.eye(4)[[1, 0, 3, 2]])
    with pytest.warns(fc.ClusteringWarning, match="2 connected components"):
        assert_same_partition(model.fit_predict(col(0, 10, 1, 11)), [0, 0, 1, 1])
    assert model.n_connected_components_ == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": np.ones((3, 3))}, "must be a square matrix over"),
        ({"metric": "cosine"}, "needs metric='euclidean'"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": 999}, "number of rows"),
    ],
)
def test_agglomerative_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        fe.AgglomerativeClustering(**options).fit(X)


@pytest.mark.parametrize("n_clusters", [None, 5, cluster.KMeans(4, random_state=0)], ids=str)
def test_birch_while_no_node_splits(n_clusters):
    ours, theirs = fit_both("Birch", X, threshold=0.8, branching_factor=200, n_clusters=n_clusters)
    assert_same_attributes(ours, theirs, but=["root_", "dummy_leaf_"])
    assert ours.transform(X + 0.1) == pytest.approx(theirs.transform(X + 0.1))
    for mine, other in zip(ours.root_.subclusters_, theirs.root_.subclusters_, strict=True):
        for name in ("n_samples_", "linear_sum_", "squared_sum_", "centroid_", "radius"):
            assert getattr(mine, name) == pytest.approx(getattr(other, name), abs=1e-6)


def test_birch_in_parts_is_birch_at_once():
    whole, parts = fe.Birch(branching_factor=4).fit(X), fe.Birch(branching_factor=4, n_clusters=9)
    for chunk in np.array_split(X, 3):
        assert len(parts.partial_fit(chunk).labels_) == len(chunk)
    parts.set_params(n_clusters=3).partial_fit()
    assert (parts.subcluster_centers_ == whole.subcluster_centers_).all()
    assert (parts.predict(X) == whole.labels_).all()
    assert parts.fit(X[:50]).tree_.n_rows == 50


def test_birch_nodes():
    def count_rows(node):
        assert 0 < len(node.subclusters_) <= 4
        for entry in node.subclusters_:
            assert (entry.child_ is None) == node.is_leaf
            assert node.is_leaf or entry.n_samples_ == count_rows(entry.child_)
        return sum(entry.n_samples_ for entry in node.subclusters_)

    model = fe.Birch(branching_factor=4).fit(X)
    assert count_rows(model.root_) == len(X)
    leaf, centers = model.dummy_leaf_, []
    while leaf := leaf.next_leaf_:
        centers.append(leaf.centroids_)
    assert (np.vstack(centers) == model.subcluster_centers_).all()


def test_birch_with_too_few_entries():
    with pytest.warns(ConvergenceWarning, match="lower threshold") as caught:
        assert not fe.Birch(threshold=99).fit(X).labels_.any()
    assert [warning.filename for warning in caught] == [__file__]
