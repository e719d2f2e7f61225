"""The methods with centres, at their defaults, on planted clusters."""

import pytest

import fastclust as fc
from tests.defaults.planted import plant


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians])
def test_the_cost_is_that_from_the_true_centres_or_less(method, seed):
    planted = plant(seed, [1500, 6000, 40_000][seed % 3], scatter=0.03)
    true_start = method(planted.X, planted.k, init=planted.centers)
    assert method(planted.X, planted.k, random_state=seed).cost < 1.01 * true_start.cost


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedians, fc.kmedoids, fc.divisive])
def test_every_cluster_is_found(method, seed):
    # With much more scatter, squared errors are lowest when it gets centres of its own.
    scatter = 0.002 if method in (fc.kmeans, fc.divisive) else 0.01
    planted = plant(seed, 2500, scatter=scatter)
    labels = method(planted.X, planted.k, random_state=seed).labels
    assert planted.n_found(labels) == planted.k
