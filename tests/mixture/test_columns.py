"""The core's reading of columns, beside the slow reference."""

import numpy as np
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._mixture.columns import Tally
from fastclust._mixture.repeats import find_repeats
from fastclust._mixture.valleys import sharpness
from fastclust._native.columns import choose_scale, find_valleys
from tests.helpers import assert_same_partition
from tests.reference import columns as reference

COLUMNS = {
    "bell": lambda rng: rng.normal(5, 2, 400),
    "skewed": lambda rng: rng.lognormal(0, 1.2, 400),
    "all but 0": lambda rng: np.append(rng.lognormal(0, 1.2, 399), 1e-14),
    "counts": lambda rng: rng.geometric(0.2, 400) - 1.0,
    "mostly 0": lambda rng: rng.lognormal(3, 1, 400) * (rng.random(400) < 0.4),
    "far cells": lambda rng: np.append(rng.normal(size=397), [-900, 70, 4000]),
    "two groups": lambda rng: (rng.normal(size=400) + 12 * rng.integers(2, size=400)).round(1),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_scales(name, is_weighted):
    rng = np.random.default_rng(0)
    cells = COLUMNS[name](rng)
    cells[::17] = np.nan
    weights = rng.integers(4, size=400) if is_weighted else np.ones(400, int)
    with start_run() as run:
        tally = Tally.of(cells, weights.astype(float) if is_weighted else None)
        scale, rounding = choose_scale(run, *tally, "any", False)
    copies = np.repeat(cells, weights * ~np.isnan(cells))
    np.testing.assert_equal(tuple(tally), np.unique(copies, return_counts=True))
    expected, expected_rounding = reference.scale(copies)
    np.testing.assert_allclose([*scale[:4], rounding], [*expected, expected_rounding], rtol=1e-7)


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("count", [8, 64])
def test_valleys(name, count):
    rising = np.sort(COLUMNS[name](np.random.default_rng(0)))
    with start_run() as run:
        found = find_valleys(run, rising, count)
    np.testing.assert_array_equal(found, reference.valleys(rising, count))
    assert found.any() == (name == "two groups") or name == "mostly 0"


def test_sharpness_of_a_tiny_column():
    column = COLUMNS["two groups"](np.random.default_rng(0))
    with start_run() as run:
        assert sharpness(run, column * 2.0**-700) == sharpness(run, column) > 1


@pytest.mark.parametrize("least", [1e-305, 5e-324])
def test_a_value_that_is_all_but_zero_keeps_the_logs(least):
    groups = np.arange(300) % 2
    amounts = np.random.default_rng(0).lognormal(7 + 9 * groups, 1)
    amounts[0] = least
    assert_same_partition(fc.mixture({"amount": amounts}, 2).labels, groups)


def test_logs_of_any_range_stay_finite():
    cells = np.append(np.full(30, 5e-324), np.logspace(0, 100, 70))
    with start_run() as run:
        (_, knee, _, unit, _), _ = choose_scale(run, *Tally.of(cells, None), "log", False)
    assert knee > 0
    assert unit == pytest.approx(np.log1p(cells / knee).std())


@pytest.mark.parametrize("n_rows", [25, 60, 300])
@pytest.mark.parametrize("gaps", [0, 0.1, 0.25])
def test_repeats(n_rows, gaps):
    rng = np.random.default_rng(n_rows)
    number, code = rng.normal(size=n_rows), rng.integers(8, size=n_rows)
    derived = [-np.exp(number), number.round(1), number**2, code % 3, code * 5 % 8, 0 * code]
    table = np.array([number, code, rng.integers(3, size=n_rows), *derived], float)
    table[rng.random(table.shape) < gaps] = np.nan
    table[:, :5] = table[:, 5:10]
    is_number = np.array([1, 0, 0, 1, 1, 1, 0, 0, 1], bool)
    found = find_repeats(table, is_number)
    assert found == reference.repeats(table, is_number)
    assert gaps or n_rows < 300 or found == {3: 0, 4: 0, 6: 1, 7: 1}
