"""Everyday calls: small ones to a fitted model, and inputs that aren't plain arrays of floats."""

import fastcluster
import genieclust
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import silhouette_score

import fastclust as fc
from bench.workloads import blobs, workload

CALLS = 200  # one small call is too short to time


def repeated(call):
    return lambda: [call() for _ in range(CALLS)][-1]


def close(ours, theirs):
    return ours == pytest.approx(theirs)


def test_dbscan_predict(bench):
    data = workload("dbscan-1Mx2")
    X, eps = data["X"], data["eps"]
    result = fc.dbscan(X, eps, min_samples=10)
    tree, labels = cKDTree(X[result.is_core]), np.append(result.labels[result.is_core], -1)
    new = X[:100] + eps / 3
    bench.ratio(
        f"DBSCAN `predict`, {CALLS} calls",
        "100 rows against dbscan-1Mx2",
        repeated(lambda: result.predict(new)),
        repeated(lambda: labels[tree.query(new, distance_upper_bound=eps)[1]]),
        peer_name="a kept cKDTree",
        check=np.array_equal,
        target=1,
    )


def kmeans_pair(X, k):
    """Our result and scikit-learn's model, with the same centres."""
    ours = fc.kmeans(X, k, n_init=1)
    theirs = KMeans(k, init=ours.centers, max_iter=1).fit(X)
    theirs.cluster_centers_ = ours.centers.copy()
    return ours, theirs


def test_one_row_of_a_wide_frame(bench):
    frame = pd.DataFrame(blobs(2_000, 784, 10, 1, 0)["X"]).add_prefix("pixel")
    (ours, theirs), row = kmeans_pair(frame, 10), frame[:1]
    bench.ratio(
        f"k-means `predict`, {CALLS} calls",
        "one row of a 784-column pandas frame",
        repeated(lambda: ours.predict(row)),
        repeated(lambda: theirs.predict(row)),
        peer_name="scikit-learn",
        check=np.array_equal,
        target=2,
    )


def test_one_row_against_many_centres(bench):
    X = load_digits().data
    (ours, theirs), row = kmeans_pair(X, 1_000), X[:1].copy()
    bench.ratio(
        f"k-means `predict`, {CALLS} calls",
        "one row of digits, k = 1,000",
        repeated(lambda: ours.predict(row)),
        repeated(lambda: theirs.predict(row)),
        peer_name="scikit-learn",
        check=np.array_equal,
        target=5,
    )


def test_adjusted_rand(bench):
    rng = np.random.default_rng(0)
    truth = rng.integers(50, size=1_000_000)
    labels = np.where(rng.random(len(truth)) < 0.8, truth, rng.integers(60, size=len(truth)))
    bench.ratio(
        "Adjusted Rand index",
        "1,000,000 integer labels",
        lambda: fc.metrics.adjusted_rand(truth, labels),
        lambda: genieclust.compare_partitions.adjusted_rand_score(truth, labels),
        peer_name="genieclust",
        check=close,
        target=1,
    )


def test_text_columns_from_polars(bench, data_dir):
    adult = pl.read_csv(data_dir / "adult.csv").select(pl.col(pl.String))
    frame = pl.concat([adult] * 10, rechunk=True)

    def same_counts(sets, dummies):
        counts = dummies.select(pl.exclude("^.*_null$")).sum().row(0)
        return sorted(np.bincount(sets.rows.indices)) == sorted(counts)

    bench.ratio(
        "Reading a table of text",
        "adult's text columns ten times over, from polars",
        lambda: fc.Sets.from_table(frame),
        frame.to_dummies,
        peer_name="polars to_dummies",
        check=same_counts,
        target=1,
    )


def test_kmeans_on_objects(bench):
    X = blobs(20_000, 16, 10, 10, 0)["X"]
    cells = X.astype(object)
    cells[:, ::2] = X[:, ::2].round().astype(int)
    bench.ratio(
        "k-means, one start",
        "20,000 x 16 object array of integers and floats",
        lambda: fc.kmeans(cells, 10, n_init=1),
        lambda: KMeans(10, n_init=1, random_state=0).fit(cells),
        peer_name="scikit-learn",
        check=lambda ours, theirs: ours.cost <= theirs.inertia_ * 1.001,
        target=1,
    )


@pytest.mark.parametrize("form", ["condensed", "square"])
def test_single_linkage_from_distances(bench, form):
    flat = pdist(blobs(5_000, 8, 10, 10, 0)["X"])
    given = flat if form == "condensed" else squareform(flat)
    bench.ratio(
        "Single linkage",
        f"{form} distances of 5,000 rows",
        lambda: fc.linkage(given, "single", metric="precomputed"),
        lambda: fastcluster.linkage(
            given if given is flat else squareform(given, checks=False), "single"
        ),
        peer_name="fastcluster",
        check=lambda ours, theirs: np.array_equal(ours[:, 2], theirs[:, 2]),
        target=1.5,
    )


def test_silhouette_from_distances(bench):
    X = blobs(5_000, 8, 10, 10, 0)["X"]
    matrix, labels = squareform(pdist(X)), fc.kmeans(X, 10).labels
    bench.ratio(
        "Silhouette",
        "square distances of 5,000 rows",
        lambda: fc.metrics.silhouette(matrix, labels, metric="precomputed"),
        lambda: silhouette_score(matrix, labels, metric="precomputed"),
        peer_name="scikit-learn",
        check=close,
        target=1.5,
    )
