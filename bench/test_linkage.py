"""Hierarchical clustering and CURE."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import ward_tree
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from bench.harness import MIB
from bench.workloads import blobs, workload


def same_hierarchy(ours, theirs):
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-8)
    np.testing.assert_array_equal(np.sort(ours[:, 3]), np.sort(theirs[:, 3]))


def fastcluster_linkage(X, method):
    import fastcluster

    on_a_matrix = method in ("complete", "average", "weighted")
    return (fastcluster.linkage if on_a_matrix else fastcluster.linkage_vector)(X, method)


def beside_fastcluster(bench, X, method, data, target):
    bench.ratio(
        f"{method.capitalize()} linkage",
        data,
        lambda: fc.linkage(X, method),
        lambda: fastcluster_linkage(X, method),
        peer_name="fastcluster",
        target=target,
        check=same_hierarchy,
    )


@pytest.mark.parametrize("method", ["ward", "centroid"])
def test_on_centroids(bench, method):
    X = workload("linkage-20kx8")["X"]
    beside_fastcluster(bench, X, method, "linkage-20kx8", 5)
    job = f"{method.capitalize()} linkage"
    bench.memory(job, "linkage-20kx8", lambda: fc.linkage(X, method), limit=20 * MIB)


def test_ward_on_four_times_the_rows(bench):
    X = workload("linkage-200kx2")["X"]
    bench.ratio(
        "Ward linkage",
        "linkage-200kx2 (peer: its first 50,000 rows)",
        lambda: fc.linkage(X),
        lambda: fastcluster_linkage(X[:50_000], "ward"),
        peer_name="fastcluster",
        target=2,
        check=lambda ours, theirs: same_hierarchy(fc.linkage(X[:50_000]), theirs),
    )


@pytest.mark.parametrize("method", ["complete", "average"])
def test_on_a_matrix(bench, method):
    X = workload("linkage-20kx8")["X"]
    beside_fastcluster(bench, X, method, "linkage-20kx8", 5)
    bench.memory(
        f"{method.capitalize()} linkage",
        "linkage-20kx8",
        lambda: fc.linkage(X, method),
        peer=lambda: fastcluster_linkage(X, method),
        peer_name="fastcluster",
        share=0.55,
    )


@pytest.mark.parametrize("method", ["median", "weighted"])
def test_by_halves(bench, method):
    X = workload("linkage-20kx8")["X"][:8_000]
    beside_fastcluster(bench, X, method, "8,000 rows of linkage-20kx8", None)


@pytest.mark.parametrize("method", ["ward", "average"])
def test_without_structure(bench, method):
    """Here no index prunes, and no block saves anything."""
    beside_fastcluster(bench, blobs(6_000, 64, 1, 1, 0)["X"], method, "one blob, 6k x 64", None)


@pytest.mark.parametrize("name", ["linkage-20kx8", "linkage-200kx2"])
def test_single(bench, name):
    X = workload(name)["X"]

    def peer():
        import quitefastmst

        return quitefastmst.mst_euclid(X)[0]

    bench.ratio(
        "Single linkage",
        name,
        lambda: fc.linkage(X, "single"),
        peer,
        peer_name="quitefastmst",
        target=1.3,
        check=lambda ours, lengths: np.testing.assert_allclose(ours[:, 2], lengths, rtol=1e-8),
    )


def test_ward_from_a_condensed_matrix(bench):
    import fastcluster

    condensed = pdist(workload("linkage-20kx8")["X"][:6_000])
    bench.ratio(
        "Ward linkage, precomputed",
        "6,000 rows of linkage-20kx8",
        lambda: fc.linkage(condensed, "ward", metric="precomputed"),
        lambda: fastcluster.linkage(condensed, "ward"),
        peer_name="fastcluster",
        check=same_hierarchy,
    )


def test_genie(bench):
    import genieclust

    X = workload("linkage-200kx2")["X"]
    bench.ratio(
        "Genie",
        "linkage-200kx2",
        lambda: fc.cut(fc.linkage(X, "genie"), 20),
        lambda: genieclust.Genie(20, gini_threshold=0.3).fit_predict(X),
        peer_name="genieclust",
        check=lambda ours, theirs: adjusted_rand_score(ours, theirs) > 0.99,
    )


def test_ward_on_a_pixel_grid(bench):
    X = load_sample_image("china.jpg")[:300, :300].reshape(-1, 3).astype(float)
    graph = grid_to_graph(300, 300)

    def check(ours, theirs):  # pixels tie, so the trees differ
        assert (ours[:, 2] ** 2).sum() == pytest.approx((theirs[-1] ** 2).sum())
        assert (ours[:-99, 2] ** 2).sum() == pytest.approx((theirs[-1][:-99] ** 2).sum(), rel=0.02)

    bench.ratio(
        "Ward linkage, connected",
        "300 x 300 pixels",
        lambda: fc.linkage(X, connectivity=graph),
        lambda: ward_tree(X, connectivity=graph, return_distance=True),
        peer_name="scikit-learn",
        target=20,
        check=check,
    )


@pytest.mark.parametrize("method", ["single", "ward"])
def test_a_million_rows(bench, method):
    X, job = blobs(1_000_000, 2, 20, 50, 0)["X"], f"{method.capitalize()} linkage"
    seconds, Z = bench.time(lambda: fc.linkage(X, method))
    assert Z[-1, 3] == len(X)
    assert (np.diff(Z[:, 2]) >= 0).all()
    if method == "ward":  # its merges share out the total sum of squares
        assert (Z[:, 2] ** 2).sum() / 2 == pytest.approx(X.var(axis=0).sum() * len(X))
    bench.figure(job, "1M x 2", "time", seconds, "s")
    bench.memory(job, "1M x 2", lambda: fc.linkage(X, method))


@pytest.mark.parametrize("method", ["single", "ward", "average"])
def test_threads(bench, method):
    X = blobs(12_000, 128, 1, 1, 0)["X"]
    job = f"{method.capitalize()} linkage"
    one, two = bench.threads(
        job, "one blob, 12k x 128", lambda n: fc.linkage(X, method, n_threads=n)
    )
    np.testing.assert_array_equal(one, two)


def test_cure_on_every_row(bench):
    work = workload("cure-20kx2")
    X, k = work["X"], work["k"]
    options = {"n_representatives": 5, "shrink": 0.5, "sample_size": None}

    score = partial(adjusted_rand_score, work["y"])

    def peer():
        from pyclustering.cluster.cure import cure

        labels = np.empty(len(X), int)
        for label, rows in enumerate(cure(X.tolist(), k, 5, 0.5, True).process().get_clusters()):
            labels[rows] = label
        return labels

    bench.ratio(
        "CURE, every row",
        "cure-20kx2",
        lambda: fc.cure(X, k, **options),
        peer,
        peer_name="pyclustering",
        target=50,
        check=lambda ours, theirs: score(ours.labels) >= score(theirs) - 0.02,
    )


def test_cure_on_ten_million_rows(bench):
    work = blobs(10_000_000, 2, 10, 50, 0, noise=0.01)
    X, truth, job = work["X"], work["y"][:200_000], "CURE, sample and label"
    _, result = bench.growth(
        job, "1M to 10M x 2", lambda: fc.cure(X[:1_000_000], 10), lambda: fc.cure(X, 10)
    )
    score = adjusted_rand_score(truth[truth >= 0], result.labels[:200_000][truth >= 0])
    assert score > 0.85
    bench.figure(job, "10M x 2", "time", bench.time(lambda: fc.cure(X, 10))[0], "s")
    bench.figure(job, "10M x 2", "ARI without the noise", score)
