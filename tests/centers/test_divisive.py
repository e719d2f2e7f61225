import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastclust as fc
from tests.helpers import col
from tests.state import state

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


@pytest.mark.parametrize("n_init", ["auto", 3])
def test_thin_rows_are_split_in_their_own_columns(n_init):
    X = sparse.random_array((300, 900), density=0.01, format="lil", random_state=0)
    X[:150, 5] = 1e6 + np.arange(150)[:, None] % 2  # a column with an anchor
    rows, weights = X.toarray(), np.arange(300) % 3
    found = fc.divisive(X.tocsr(), 25, n_init=n_init, tol=0, sample_weight=weights)
    means = [np.average(rows, 0, weights * (found.labels == label)) for label in range(25)]
    assert_allclose(found.centers, means, rtol=1e-13, atol=1e-13)
    assert found.cost == pytest.approx(weights @ ((rows - found.centers[found.labels]) ** 2).sum(1))
    assert_array_equal(found.predict(X.tocsr()), found.labels)
    assert_array_equal(found.predict(rows), found.labels)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_splits_ahead_of_their_turn_change_nothing(form):
    rng = np.random.default_rng(0)
    X = form(rng.lognormal(0, 2, (500, 600)) * (rng.random((500, 600)) < 0.02))
    one, *others = (state(fc.divisive(X, 40, n_threads=count)) for count in (1, 2, 9))
    assert others == [one, one]


def test_a_split_of_wide_rows_finds_a_faint_pair_of_clusters():
    """The halves of a smaller sample leave nearly all other rows on one side."""
    rng = np.random.default_rng(0)
    truth = np.arange(1400) % 2
    X = rng.standard_normal((1400, 2000), np.float32) + 0.075 * (truth[:, None] - 0.5)
    assert fc.metrics.adjusted_rand(truth, fc.divisive(X, 2)) > 0.4
