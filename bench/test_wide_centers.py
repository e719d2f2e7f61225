"""The methods with centres, and Davies-Bouldin, on hundreds of columns."""

import numpy as np
import pytest

import fastclust as fc
from bench.harness import THREADS
from bench.workloads import real_vectors, workload


def test_many_clusters_of_patches(bench):
    cluster = pytest.importorskip("sklearn.cluster")
    X = workload("patches-10kx768")["X"]
    options = {"init": X[:1000], "max_iter": 10, "tol": 0}
    bench.ratio(
        "k-means, k 1,000, 10 steps",
        "patches-10kx768",
        lambda: fc.kmeans(X, 1000, **options),
        lambda: cluster.KMeans(1000, n_init=1, **options).fit(X),
        peer_name="scikit-learn",
        target=3,
        check=lambda ours, theirs: ours.cost == pytest.approx(theirs.inertia_, rel=1e-2),
    )


@pytest.mark.parametrize("name", ["digits", "sentences"])
def test_default_kmeans(bench, data_dir, name):
    cluster = pytest.importorskip("sklearn.cluster")
    X, seeds = real_vectors(data_dir, name), range(5)
    bench.ratio(
        "k-means, all defaults, k 10, five seeds",
        name,
        lambda: [fc.kmeans(X, 10, random_state=seed).cost for seed in seeds],
        lambda: [cluster.KMeans(10, random_state=seed).fit(X).inertia_ for seed in seeds],
        peer_name="scikit-learn",
        target=1.5,
        check=lambda ours, theirs: sum(ours) <= sum(theirs),
    )


def test_kmedians(bench, data_dir):
    X = real_vectors(data_dir, "sentences")
    seconds, result = bench.time(lambda: fc.kmedians(X, 100, init=X[:100], max_iter=10))
    assert result.cost == pytest.approx(np.abs(X - result.centers[result.labels]).sum())
    bench.figure("k-medians, k 100, 10 steps", "sentences", "time", seconds, "s")


def test_default_kmedians(bench, data_dir):
    X = real_vectors(data_dir, "digits")
    seconds, result = bench.time(lambda: fc.kmedians(X, 10))
    assert result.cost <= fc.kmedians(X, 10, n_init=1).cost
    bench.figure("k-medians, all defaults, k 10", "digits", "time", seconds, "s")


def test_kmedoids_by_cosine(bench, data_dir):
    kmedoids = pytest.importorskip("kmedoids")
    distances = pytest.importorskip("sklearn.metrics").pairwise_distances
    X = real_vectors(data_dir, "digits")
    bench.ratio(
        "k-medoids, cosine, k 10",
        "digits",
        lambda: fc.kmedoids(X, 10, metric="cosine"),
        lambda: kmedoids.fasterpam(
            distances(X, metric="cosine"), 10, random_state=0, n_cpu=THREADS
        ),
        peer_name="kmedoids",
        target=2,
        check=lambda ours, theirs: ours.cost <= 1.01 * theirs.loss,
    )


def test_davies_bouldin(bench, data_dir):
    metrics = pytest.importorskip("sklearn.metrics")
    X = real_vectors(data_dir, "digits")
    labels = fc.kmeans(X, 1000, init=X[:1000], max_iter=2).labels
    bench.ratio(
        "Davies-Bouldin, k 1,000",
        "digits",
        lambda: fc.metrics.davies_bouldin(X, labels),
        lambda: metrics.davies_bouldin_score(X, labels),
        peer_name="scikit-learn",
        target=3,
        check=lambda ours, theirs: ours == pytest.approx(theirs, rel=1e-4),
    )
