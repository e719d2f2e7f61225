"""The mixture's defaults on planted clusters of unequal size, with scattered rows and copies."""

import pytest

import fastclust as fc
from tests.defaults.planted import plant


@pytest.mark.parametrize("seed", [*range(8), 10, 13, 21, 63])
def test_every_cluster_is_found(seed):
    planted = plant(seed, 4000, scatter=0.05 if seed % 4 > 1 else 0.01, reach=10 if seed % 2 else 1)
    labels = fc.mixture(planted.X, planted.k, random_state=seed).labels
    assert planted.n_found(labels) == planted.k
