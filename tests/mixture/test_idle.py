"""Columns that hold no clusters don't change the number that is chosen."""

import numpy as np
import pytest

import fastclust as fc
from fastclust.metrics import adjusted_rand

IDLE = {
    "date": lambda rng, n: np.datetime64("2020-01-01") + rng.integers(900, size=n),
    "growth": lambda rng, n: np.sqrt(rng.random(n)),
    "postal code": lambda rng, n: np.char.add("z", rng.integers(200, size=n).astype(str)),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", IDLE)
def test_an_unrelated_column_changes_no_k(kind, seed):
    rng, n = np.random.default_rng(seed), 1500
    truth = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    table = {"age": 15 * truth + rng.normal(30, 4, n), "income": rng.lognormal(10 + truth % 2, 0.3)}
    result = fc.mixture(table | {"other": IDLE[kind](rng, n)})
    assert result.n_clusters == 3 and adjusted_rand(truth, result.labels) > 0.85


def test_unrelated_columns_with_valleys_all_count():
    rng = np.random.default_rng(0)
    places = rng.integers(0, (8, 2), (2000, 2))
    assert fc.mixture(8 * places + rng.normal(size=(2000, 2))).n_clusters == 16


def test_a_related_category_of_many_values_counts():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1500)
    shops = {name: (6 * truth + rng.integers(6, size=1500)).astype(str) for name in "abc"}
    table = {name: np.char.add("shop ", cells) for name, cells in shops.items()}
    assert adjusted_rand(truth, fc.mixture(table | {"x": rng.normal(size=1500)}).labels) == 1
