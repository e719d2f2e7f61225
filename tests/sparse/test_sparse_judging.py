"""The measures and the estimators give sparse rows the answers of their dense form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastclust as fc
import fastclust.estimators as fe
from tests.reference.distances import distances
from tests.sparse.cases import topics, widened

m = fc.metrics
X = topics(0, 120, 64)
LABELS = np.where(np.arange(120) % 9, fc.kmeans(X, 4).labels, -1)


@pytest.mark.parametrize("store", [sparse.csc_array, widened])
@pytest.mark.parametrize(
    "measure",
    [
        *(m.sse, m.ssb, m.sae, m.calinski_harabasz, m.davies_bouldin),
        *(m.silhouette_samples, m.incidence_correlation, m.cohesion, m.separation, m.validity),
    ],
)
def test_measures(store, measure):
    assert_allclose(measure(store(X), LABELS), measure(X, LABELS), rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("shift", "scale"), [(0, 1), (1e3, 1), (1.7e9, 1), (0, 1e-120), (0, 1e120)]
)
def test_products_lose_no_digits_of_a_score(metric, shift, scale):
    """Several blocks of rows, with copies and near-copies, whose squares cancel."""
    rows, labels = topics(2, 600, 64), np.arange(600) % 3
    rows[::7] = rows[0] * (1 + 1e-7 * (np.arange(86) % 5))[:, None] ** (np.arange(64) % 3)
    labels[::7] = 3 + np.arange(86) % 2
    rows[:, 0] += shift
    rows *= scale
    matrix = distances(rows, rows, metric)
    found = m.silhouette_samples(widened(rows), labels, metric=metric)
    assert_allclose(found, m.silhouette_samples(matrix, labels, metric="precomputed"), atol=2e-9)
    merges = fc.linkage(matrix, "average", metric="precomputed")
    expected = m.cophenetic_correlation(matrix, merges, metric="precomputed")
    assert m.cophenetic_correlation(widened(rows), merges, metric=metric) == pytest.approx(expected)


def test_weighted_medians():
    options = {"sample_weight": np.arange(120) % 5}
    assert m.sae(widened(X), LABELS, **options) == pytest.approx(m.sae(X, LABELS, **options))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_evaluate(metric):
    found, dense = (fc.evaluate(rows, LABELS, metric=metric) for rows in (sparse.csr_array(X), X))
    assert found.scores == pytest.approx(dense.scores)
    assert found.clusters["traits"] == dense.clusters["traits"]


@pytest.mark.parametrize(
    "options", [{}, {"metric": "cosine"}, {"metric": "l1"}, {"method": "average"}]
)
def test_choose_k(options):
    found, dense = (fc.choose_k(rows, range(1, 5), **options) for rows in (sparse.csr_array(X), X))
    assert found.has_clusters == dense.has_clusters
    assert_allclose(found.silhouettes, dense.silhouettes)
    assert_allclose(found.errors, dense.errors)


def test_structure_is_told_from_shuffled_columns():
    rows = widened(X)
    assert m.hopkins(rows, metric="cosine", n_probes=100) > 0.53
    assert m.compare_with_random(rows, lambda X: fc.kmeans(X, 4), n_trials=4).p_value == 0.2


@pytest.mark.parametrize(
    "make",
    [
        lambda: fe.KMeans(4, random_state=0),
        lambda: fe.KMedoids(4, metric="cosine"),
        lambda: fe.DBSCAN(0.3, min_samples=3, metric="cosine"),
        lambda: fe.HDBSCAN(metric="cosine"),
        lambda: fe.AgglomerativeClustering(4),
    ],
)
def test_estimators_keep_very_wide_rows_sparse(make):
    """A dense copy of these rows would take 16 GB."""
    many = topics(1, 500, 64)
    rows, found, dense = widened(many, 2**22), make(), make()
    assert_array_equal(found.fit_predict(rows), dense.fit_predict(many))
    assert found.labels_.max() > 0
    for method in ("predict", "transform", "score"):
        if hasattr(found, method):
            assert_allclose(getattr(found, method)(rows), getattr(dense, method)(many))
