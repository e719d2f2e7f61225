"""BIRCH and CURE find planted clusters of unequal size, among scatter and copies."""

import pytest

import fastclust as fc
from tests.defaults.planted import plant

KINDS = {
    "plain": {},
    "short": {"n_rows": 1_500, "ratio": 8, "scatter": 0.05, "reach": 3},
    "close": {"apart": 8, "scatter": 0.05},
    "far scatter": {"n_rows": 20_000, "scatter": 0.3, "reach": 100},
    "tiny clusters": {"n_rows": 30_000, "ratio": 150},
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", [fc.birch, fc.cure])
def test_every_cluster_is_found(method, kind, seed):
    planted = plant(seed + 10 * list(KINDS).index(kind), **KINDS[kind])
    labels = method(planted.X, planted.k).labels
    assert planted.n_found(labels) == planted.k
    assert planted.agreement(labels) >= 0.99
