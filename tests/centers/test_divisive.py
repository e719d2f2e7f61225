import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastclust as fc
from fastclust._centers import divisive
from tests.helpers import col

X = np.random.default_rng(0).standard_normal((400, 3)) * [3, 2, 1]
WEIGHTS = np.arange(400) % 4.0


def mean(rows):
    return np.average(X[rows], 0, WEIGHTS[rows])


def error(rows):
    return WEIGHTS[rows] @ ((X[rows] - mean(rows)) ** 2).sum(1)


@pytest.fixture(scope="module")
def result():
    return fc.divisive(X, 12, tol=0, sample_weight=WEIGHTS)


def test_each_split_is_a_2_means_of_the_cluster_with_the_largest_error(result):
    for k in range(1, 12):
        before, after = result.cut(k), result.cut(k + 1)
        errors = [error(before == label) for label in range(k)]
        rows = before == np.argmax(errors)
        left, right = np.unique(after[rows])
        assert len(np.unique(after)) == k + 1
        assert result.splits[-k, 2] == pytest.approx(max(errors))
        to_left, to_right = (((X[rows] - mean(after == s)) ** 2).sum(1) for s in (left, right))
        assert_array_equal(after[rows] == left, to_left < to_right)


def test_centres_cost_and_predict(result):
    assert_allclose(result.centers, [mean(result.labels == label) for label in range(12)])
    assert result.cost == pytest.approx(sum(error(result.labels == label) for label in range(12)))
    assert_array_equal(result.predict(X), result.labels)
    assert_array_equal(result.predict(X[7:8]), result.labels[7:8])


@pytest.mark.parametrize("k", [1, 2, 7, 12])
def test_a_cut_is_the_fit_with_that_many_clusters(result, k):
    fit = fc.divisive(X, k, tol=0, sample_weight=WEIGHTS)
    assert_array_equal(result.cut(k), fit.labels)
    assert_array_equal(fit.predict(X), fit.labels)


def test_cut_numbers_equal_sizes_as_a_fit_does():
    line = col(*range(16))
    assert_array_equal(fc.divisive(line, 16).cut(8), fc.divisive(line, 8).labels)


def test_splits_are_a_scipy_linkage_matrix(result):
    hierarchy = pytest.importorskip("scipy.cluster.hierarchy")
    assert hierarchy.is_valid_linkage(result.splits.copy())
    assert hierarchy.is_monotonic(result.splits.copy())
    assert sorted(hierarchy.dendrogram(result.splits, no_plot=True)["leaves"]) == list(range(12))


def test_cut_refuses_more_clusters_than_were_made(result):
    with pytest.raises(ValueError, match="n_clusters must be at most 12"):
        result.cut(13)


def test_the_sample_of_thin_rows_is_bounded(monkeypatch):
    """Its cuts can't be interrupted."""
    sizes, halve = [], divisive.halve
    monkeypatch.setattr(divisive, "halve", lambda *a: sizes.append(a[4]) or halve(*a))
    fc.divisive(sparse.identity(100_000, format="csr"), 2, max_iter=1)
    assert sizes == [1 << 21]
