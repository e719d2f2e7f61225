"""HDBSCAN as an estimator, in a plot and on Dask."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances

import fastclust as fc
from fastclust.estimators import HDBSCAN
from fastclust.plot._style import color_of
from tests.helpers import assert_same_partition

X = fc.datasets.make_blobs(400, 5, n_columns=3, outliers=0.1)[0]


def both(rows, **options):
    return HDBSCAN(**options).fit(rows), cluster.HDBSCAN(copy=True, **options).fit(rows)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 50},
        {"min_cluster_size": 150, "allow_single_cluster": True},
        {"metric": "cityblock"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"metric": "canberra"},
        {"metric": "mahalanobis", "metric_params": {"V": np.diag([1.0, 2.0, 3.0])}},
        {"metric": lambda a, b: np.abs(a - b).sum() ** 0.5},
    ],
)
def test_it_matches_scikit_learn_where_no_edges_tie(options):
    """With min_samples above 2, edges tie, and scikit-learn's answer depends on the row order."""
    ours, theirs = both(X[:250], **{"min_cluster_size": 8, "min_samples": 2} | options)
    assert_same_partition(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_, atol=1e-6)
    assert_same_partition(ours.dbscan_clustering(0.9, 4), theirs.dbscan_clustering(0.9, 4))
    assert ours.predict(X[:250]).tolist() == ours.labels_.tolist()


@pytest.mark.parametrize("alpha", [0.7, 1, 1.6])
def test_alpha_and_min_samples_give_scikit_learns_heights(alpha):
    ours, theirs = both(X, min_cluster_size=12, alpha=alpha)
    np.testing.assert_allclose(
        ours.result_.merges[:, 2] / alpha, theirs._single_linkage_tree_["value"]
    )
    assert fc.metrics.adjusted_rand(theirs.labels_, ours.labels_, noise="cluster") > 0.97
    assert_same_partition(ours.dbscan_clustering(1.5), theirs.dbscan_clustering(1.5))
    assert ours.predict(X).tolist() == ours.labels_.tolist()


def test_epsilon_is_the_functions():
    labels = HDBSCAN(cluster_selection_method="leaf", cluster_selection_epsilon=2).fit_predict(X)
    assert labels.tolist() == fc.hdbscan(X, 5, selection="leaf", epsilon=2).labels.tolist()
    assert labels.max() < HDBSCAN(cluster_selection_method="leaf").fit_predict(X).max()


def test_centers():
    ours, theirs = both(X, min_cluster_size=8, min_samples=2, store_centers="both")
    theirs_of_ours = [theirs.labels_[ours.labels_ == c][0] for c in range(len(ours.centroids_))]
    np.testing.assert_allclose(ours.centroids_, theirs.centroids_[theirs_of_ours])
    np.testing.assert_array_equal(ours.medoids_, theirs.medoids_[theirs_of_ours])
    assert not hasattr(ours.set_params(store_centers="medoid").fit(X), "centroids_")


@pytest.mark.parametrize("hold", [np.array, pd.DataFrame, sparse.csr_array])
def test_rows_with_missing_and_infinite_cells_are_marked(hold):
    faulty = X.copy()
    faulty[3, 0], faulty[7, 1] = np.nan, -np.inf
    model = HDBSCAN(8).fit(hold(faulty))
    assert model.labels_[[3, 7]].tolist() == model.dbscan_clustering(1)[[3, 7]].tolist() == [-3, -2]
    np.testing.assert_array_equal(model.probabilities_[[3, 7]], [np.nan, 0])
    rest = HDBSCAN(8).fit_predict(np.delete(X, [3, 7], axis=0))
    assert np.delete(model.labels_, [3, 7]).tolist() == rest.tolist()
    assert model.predict(hold(faulty)).tolist() == model.labels_.tolist()
    assert model.predict(hold(faulty[[3, 7]])).tolist() == [-3, -2]


@pytest.mark.parametrize("hold", [np.array, sparse.csr_array])
def test_precomputed(hold):
    labels = HDBSCAN(8, metric="precomputed").fit_predict(hold(pairwise_distances(X, metric="l1")))
    assert labels.tolist() == HDBSCAN(8, metric="l1").fit_predict(X).tolist()


def test_wide_sparse_rows_stay_sparse():
    wide = sparse.hstack([X, sparse.csr_array((len(X), 10**8))]).tocsr()
    model = HDBSCAN(8).fit(wide)
    assert (
        model.labels_.tolist() == model.predict(wide).tolist() == HDBSCAN(8).fit_predict(X).tolist()
    )


def test_what_bertopic_calls():
    """It fits with `y`, reads labels_ and probabilities_, and calls `predict` on new rows."""
    embeddings = X.astype(np.float32)
    model = HDBSCAN(min_cluster_size=10, metric="euclidean", cluster_selection_method="eom")
    model.fit(embeddings, y=None)
    assert set(model.labels_) == {-1, 0, 1, 2, 3, 4}
    assert model.probabilities_.shape == (len(X),)
    assert model.predict(embeddings[:1]).tolist() == model.labels_[:1].tolist()


def test_the_plot_has_each_cluster_at_its_levels_and_width():
    result = fc.hdbscan(X, 10, selection="leaf")
    tree, ax = result.condensed_tree, fc.plot.condensed_tree(result, ax=Figure().subplots())
    assert len(ax.collections) == len(tree)
    for label, cluster_ in enumerate(result.selected):
        band = ax.collections[cluster_]
        x, y = band.get_paths()[0].vertices.T
        np.testing.assert_allclose(band.get_facecolor()[0], color_of(label))
        assert (y.min(), y.max()) == (tree.deaths[cluster_], tree.births[cluster_])
        assert np.ptp(x) == pytest.approx(result.sizes[label])
    ax = fc.plot.condensed_tree(result, max_clusters=3, ax=Figure().subplots())
    assert len(ax.collections) == 3 and ax.get_title("right") == f"3 of {len(tree)} clusters"


@pytest.mark.parametrize("rows", [np.zeros((9, 1)), X[:1], np.repeat(np.eye(2), 6, axis=0)])
def test_the_plot_takes_levels_of_zero_and_infinity(rows):
    result, figure = fc.hdbscan(rows, 3), Figure()
    ax = fc.plot.condensed_tree(result, ax=figure.subplots())
    figure.draw_without_rendering()
    assert len(ax.collections) == len(result.condensed_tree)
    with pytest.raises(TypeError, match=r"must come from fc\.hdbscan"):
        fc.plot.condensed_tree(fc.dbscan(X, 1))


def test_dask_predicts_the_fitted_labels():
    da = pytest.importorskip("dask.array")
    result = fc.hdbscan(X, 10)
    labels = fc.dask.predict(result, da.from_array(X, (150, 3))).compute(scheduler="sync")
    assert labels.tolist() == result.labels.tolist()
