"""Untuned ROCK on planted clusters of unequal size, with scattered rows and copies."""

import numpy as np
import pytest

import fastclust as fc
from tests.defaults.planted import Planted


def plant(seed, form):
    """The largest cluster has 20 times the rows of the smallest. A tenth of the rows are copies."""
    rng = np.random.default_rng(seed)
    k, outliers = int(rng.integers(3, 10)), float(rng.choice([0.01, 0.05]))
    options = {"sizes": np.geomspace(20, 1, k).tolist(), "outliers": outliers, "random_state": seed}
    make = fc.datasets.make_table if form == "table" else fc.datasets.make_baskets
    data, truth = make(4500, k, **options)
    copied = rng.choice(rng.choice(np.flatnonzero(truth >= 0), 20), 500)
    rows = rng.permutation(np.append(np.arange(4500), copied))
    data = data[rows] if form == "table" else [data[row] for row in rows]
    return Planted(data, truth[rows], np.empty((k, 0)))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", ["table", "baskets"])
def test_every_cluster_is_found_and_most_scatter_left_out(form, seed):
    planted = plant(seed, form)
    labels = fc.rock(planted.X, planted.k, random_state=seed).labels
    assert planted.n_found(labels) == planted.k
    assert (labels[planted.truth < 0] < 0).mean() > 0.5
