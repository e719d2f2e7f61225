"""The local search of k-means on wide sparse rows."""

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc


def texts(seed, n_rows=1200, k=15):
    """Half of a row's words are its topic's, and topics differ fivefold in size."""
    rng = np.random.default_rng(seed)
    sizes = np.geomspace(1, 5, k)
    truth = rng.choice(k, n_rows, p=sizes / sizes.sum())
    own = 40 * truth[:, None] + rng.integers(40, size=(n_rows, 12))
    words = np.c_[own, rng.integers(3000, size=(n_rows, 12))]
    cells = np.ones(words.size), (np.arange(n_rows).repeat(24), words.ravel())
    return sparse.csr_array(cells, shape=(n_rows, 3000)), truth


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spread", [0, 1, 8])
def test_the_cost_is_that_of_the_topics(seed, spread):
    X, truth = texts(seed)
    weights = np.random.default_rng(seed).lognormal(0, spread, len(truth))
    found = fc.kmeans(X, 15, sample_weight=weights, random_state=seed)
    assert found.cost < 1.003 * fc.metrics.sse(X, truth, sample_weight=weights)
    assert spread or fc.metrics.adjusted_rand(truth, found) > 0.97


@pytest.mark.parametrize("scale", [2.0**400, 2.0**-400])
def test_an_exact_scaling_changes_nothing(scale):
    X, _ = texts(0, 300)
    np.testing.assert_array_equal(fc.kmeans(X * scale, 9).labels, fc.kmeans(X, 9).labels)


@pytest.mark.parametrize("seed", range(4))
def test_tight_clusters_in_many_columns_are_all_found(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(20, size=400)
    X = (rng.random((20, 600)) < 0.05)[truth] * rng.normal(1, 0.3, (400, 600))
    X[:, 0] = 1e9 * (seed % 2)
    assert fc.metrics.adjusted_rand(truth, fc.kmeans(sparse.csr_array(X), 20)) == 1


def test_as_many_clusters_as_distinct_rows():
    X = texts(0, 6)[0][np.arange(60) % 6]
    assert fc.kmeans(X, 6).cost == 0
    assert fc.kmeans(sparse.eye_array(600).tocsr(), 7).n_clusters == 7
