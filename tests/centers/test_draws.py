"""Draws by weight, across several blocks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastclust._base import blocks
from fastclust._base.draws import draw_distinct, draw_repeated

WEIGHTS = np.array([1, 0, 2, 0, 0, 0, 3, 4.0])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_CELLS_PER_BLOCK", 2)


def test_distinct_rows_are_drawn_in_turn_by_weight():
    rng, shares = np.random.default_rng(0), WEIGHTS / 10
    counts = np.zeros((8, 8))
    for _ in range(2000):
        counts[tuple(draw_distinct(WEIGHTS, 2, rng))] += 1
    expected = np.outer(shares / (1 - shares), shares) * (1 - np.eye(8))
    assert_allclose(counts / 2000, expected, atol=0.025)
    assert sorted(draw_distinct(WEIGHTS, 6, rng)) == [0, 2, 6, 7]


def test_repeated_rows_are_drawn_by_weight():
    rows = draw_repeated(WEIGHTS, 50_000, np.random.default_rng(0))
    assert_allclose(np.bincount(rows) / 5_000, WEIGHTS, rtol=0.05)
