import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics as sk

import fastclust as fc
from fastclust import metrics
from tests.helpers import col
from tests.reference import judging as reference
from tests.reference.distances import POINT_METRICS, distances


def assert_measures_match(X, matrix, labels, **options):
    np.testing.assert_allclose(
        metrics.silhouette_samples(X, labels, **options),
        reference.silhouette_samples(matrix, labels),
        atol=1e-13,
    )
    assert metrics.incidence_correlation(X, labels, **options) == pytest.approx(
        reference.incidence_correlation(matrix, labels), abs=1e-12
    )
    if options.get("metric", "euclidean") == "euclidean":
        prototype = reference.centroid_cohesion(X, labels), reference.centroid_separation(X, labels)
    else:
        prototype = (
            reference.medoid_cohesion(matrix, labels),
            reference.medoid_separation(matrix, labels),
        )
    graph = reference.graph_cohesion(matrix, labels), reference.graph_separation(matrix, labels)
    for by, (within, between) in {"prototype": prototype, "graph": graph}.items():
        for measure, expected in [(metrics.cohesion, within), (metrics.separation, between)]:
            found = measure(X, labels, by=by, per_cluster=True, **options)
            np.testing.assert_allclose(found, expected, rtol=1e-11)
        ratio = (between / within).sum() if within.all() else np.inf
        assert metrics.validity(X, labels, by=by, **options) == pytest.approx(ratio)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_fewer_rows_than_columns(metric):
    X, labels = np.random.default_rng(0).normal(size=(45, 60)), np.arange(45) % 6 - 1
    assert_measures_match(X, distances(X, X, metric), labels, metric=metric)


@pytest.mark.parametrize(
    "sizes",
    [
        [1, 2],
        [256, 256],
        [255, 1, 1, 255, 17],
        [3, 600, 2],
        [16, 240, 300, 212, 1],
        [20, 7, 1] * 10,
    ],
    ids=lambda sizes: f"{len(sizes)}-clusters-of-{sum(sizes)}",
)
def test_clusters_that_end_anywhere_in_a_block(sizes):
    rng = np.random.default_rng(len(sizes))
    labels = rng.permutation(np.repeat(np.arange(-1, len(sizes)), [9, *sizes]))
    X = rng.normal(size=(len(labels), 3)) + labels[:, None] % 3
    assert_measures_match(X, distances(X, X), labels)


@pytest.mark.parametrize(
    ("metric", "p"), [*POINT_METRICS, ("haversine", None), ("geographic", None), ("jaccard", None)]
)
def test_every_metric_with_ties_and_duplicates(metric, p):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 4, 120)
    X = rng.integers(1, 5, (120, 2 if metric in ("haversine", "geographic") else 40)) / 4
    X[:9] = X[9:18]
    if metric == "jaccard":
        X = [set(rng.integers(9, size=rng.integers(5)).tolist()) for _ in labels]
    matrix = distances(X, X, metric, p)
    np.fill_diagonal(matrix, 0)
    assert_measures_match(X, matrix, labels, metric=metric, p=p)
    for given in (matrix, squareform(matrix)):
        assert_measures_match(given, matrix, labels, metric="precomputed")


@pytest.mark.parametrize("n_clusters", [3, 500])
def test_silhouette_matches_scikit_learn_with_the_same_bits_everywhere(
    n_clusters, simd, monkeypatch
):
    rng = np.random.default_rng(1)
    X, labels = rng.normal(size=(2400, 20)).astype(np.float32), rng.integers(n_clusters, size=2400)
    Z = hierarchy.linkage(X[:, :2], "average")

    def measure(n_threads):
        return [
            *metrics.silhouette_samples(X, labels, n_threads=n_threads),
            metrics.incidence_correlation(X, labels, n_threads=n_threads),
            metrics.cophenetic_correlation(X, Z, n_threads=n_threads),
        ]

    found = measure(3)
    np.testing.assert_allclose(
        found[:-2], sk.silhouette_samples(X.astype(float), labels), atol=1e-12
    )
    monkeypatch.delenv("FASTCLUST_SIMD")
    assert measure(1) == found


def clustered(n, d, k, apart, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n)
    return apart * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d)), labels


def hard_for_products(name):
    X, labels = clustered(900, 200 if name == "wide" else 17, 2, 1)
    if name == "near copies":
        X[450:] = X[:450] + 10.0 ** np.linspace(-15, -2, 450)[:, None]
    elif name == "tight and far apart":
        X[::2] += 1e7
    elif name == "one huge column":
        X[:, 3] = 1e9 * (X[:, 3] > 0)
    elif name == "far rows":
        X[::50] *= 1e30
    elif name == "whole":
        X = np.round(100 * X) + 1e12
    elif name == "whole but one":
        X = np.round(100 * X)
        X[-1, -1] += 0.5
    elif name == "whole and too far apart":
        X = np.round(3000 * X)
    return X, labels


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "name",
    [
        *("wide", "near copies", "tight and far apart", "one huge column", "far rows"),
        *("whole", "whole but one", "whole and too far apart"),
    ],
)
def test_products_lose_no_digits(name, metric, simd, monkeypatch):
    X, labels = hard_for_products(name)
    if metric == "cosine":
        X -= X.mean(axis=0)
        matrix = squareform(pdist(X / np.linalg.norm(X, axis=1)[:, None], "sqeuclidean") / 2)
    else:
        matrix = squareform(pdist(X))
    partners = np.arange(900) % 450  # here a cluster's sum is a single distance

    def measure():
        return [
            metrics.cohesion(X, by_row, by="graph", per_cluster=True, metric=metric)
            for by_row in (labels, partners)
        ] + [metrics.silhouette_samples(X, labels, metric=metric)]

    found = measure()
    np.testing.assert_allclose(found[0], reference.graph_cohesion(matrix, labels), rtol=1e-10)
    floor = 1e-15 * np.sqrt(matrix.diagonal(450)) if metric == "cosine" else 0
    assert (abs(found[1] - matrix.diagonal(450)) <= 1e-9 * matrix.diagonal(450) + floor).all()
    np.testing.assert_allclose(found[2], reference.silhouette_samples(matrix, labels), atol=1e-10)
    monkeypatch.delenv("FASTCLUST_SIMD")
    np.testing.assert_equal(measure(), found)


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS)
@pytest.mark.parametrize(("d", "k", "apart"), [(1, 40, 30), (2, 20, 5), (9, 25, 3)])
def test_skipping_far_clusters_changes_no_silhouette(metric, p, d, k, apart):
    X, labels = clustered(1100, d, k, apart)
    labels[:3], labels[3:9] = k + np.arange(3), -1
    np.testing.assert_allclose(
        metrics.silhouette_samples(X, labels, metric=metric, p=p),
        reference.silhouette_samples(distances(X, X, metric, p), labels),
        atol=1e-12,
    )


def test_rounded_means_hide_no_near_cluster(simd):
    X, labels = clustered(2600, 2, 140, 12)
    X = np.round(X)
    expected = reference.silhouette_samples(squareform(pdist(X)), labels)
    for shift in (0, 2.0**52):
        found = metrics.silhouette_samples(X + shift, labels, n_threads=3)
        np.testing.assert_allclose(found, expected, atol=1e-13)


def test_silhouette_far_from_the_origin_and_without_the_noise():
    far = 1.7e9 + col(0, 1, 2, 10, 11, 12)
    assert metrics.silhouette(far, [0, 0, 0, 1, 1, 1]) == pytest.approx(0.8656565657, abs=1e-10)
    X, labels = col(0, 1, 10, 11, -50, 60), [0, 0, 1, 1, -1, -1]
    assert metrics.silhouette(X, labels) == pytest.approx(0.8997493734, abs=1e-10)
    assert metrics.silhouette(X, labels, noise="singletons") == pytest.approx(0.8997493734 * 4 / 6)
    assert metrics.silhouette(col(1, 1, 1, 1), [0, 0, 1, 1]) == 0


def test_graph_cohesion_and_separation_add_up_to_all_pairs():
    X, labels = np.random.default_rng(2).normal(size=(50, 2)), np.arange(50) % 3
    parts = [measure(X, labels, by="graph") for measure in (metrics.cohesion, metrics.separation)]
    assert sum(parts) == pytest.approx(pdist(X).sum())


def test_correlations_keep_their_digits_when_distances_hardly_differ():
    rng = np.random.default_rng(3)
    condensed, labels = rng.integers(1, 9, 780).astype(float), np.arange(40) % 3
    Z = hierarchy.linkage(condensed, "complete")
    for measure, second in [
        (metrics.incidence_correlation, labels),
        (metrics.cophenetic_correlation, Z),
    ]:
        expected = measure(condensed, second, metric="precomputed")
        assert measure(condensed + 1e9, second, metric="precomputed") == pytest.approx(
            expected, 1e-4
        )


def test_a_sampled_silhouette_keeps_small_clusters():
    rng = np.random.default_rng(4)
    labels = np.repeat([0, 1, 2], [5000, 2000, 3])
    X = rng.normal(size=(len(labels), 2)) + np.array([[0, 0], [30, 0], [0, 4]])[labels]
    estimate = metrics.silhouette(X, labels, sample_size=500)
    assert estimate != metrics.silhouette(X, labels) == pytest.approx(estimate, abs=0.03)


@pytest.mark.parametrize("method", ["single", "average", "centroid", "ward"])
@pytest.mark.parametrize("n", [3, 33, 300])
def test_cophenetic_measures_match_scipy(method, n):
    X = np.random.default_rng(n).integers(30, size=(n, 3))
    Z = hierarchy.linkage(X, method)
    correlation, heights = hierarchy.cophenet(Z, pdist(X))
    np.testing.assert_array_equal(metrics.cophenetic_distances(Z), heights)
    assert metrics.cophenetic_correlation(X, Z) == pytest.approx(correlation, abs=1e-12)


def test_sets_are_measured_by_jaccard():
    baskets, labels = [{1, 2}, {1, 2, 3}, {4}, {4, 5}], [0, 0, 1, 1]
    assert metrics.silhouette(fc.Sets.from_baskets(baskets), labels) == pytest.approx(7 / 12)


def test_refusals():
    Z = hierarchy.linkage(col(0, 1, 2), "single")
    for call, message in [
        (lambda: metrics.silhouette(col(0, 1, 2), [0, 0, -1]), "only one cluster"),
        (lambda: metrics.silhouette([[0, 1], [0, 0]], [0, 1], metric="precomputed"), "symmetric"),
        (lambda: metrics.silhouette([[48.85, 2.35]] * 2, [0, 1], metric="haversine"), "geographic"),
        (lambda: metrics.incidence_correlation(np.eye(3), [0, 0, 1]), "equally far apart"),
        (lambda: metrics.incidence_correlation(col(0, 1, 3), [0, 1, 2]), "no two rows share"),
        (lambda: metrics.cophenetic_correlation(col(0, 1, 2), Z), "all heights are equal"),
        (lambda: metrics.cophenetic_correlation(col(0, 1), Z), "Z joins 3 rows, but X has 2"),
        (lambda: metrics.cophenetic_distances([[0, 1, 1, 2], [0, 2, 1, 2]]), "more than once"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(MemoryError, match="needs no matrix"):
        metrics.cophenetic_distances(Z, memory=10)
