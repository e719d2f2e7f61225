"""Columns of Python objects, with more values than are told apart by address."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fastclust._base.run import start_run
from fastclust._inputs.table.columns import read_column
from fastclust._inputs.table.values import objects, parse_dates

STEPS = np.arange(600) * 7 % 400


def present(cells):
    with start_run() as run:
        return read_column(run, objects(cells), "it").present()


@pytest.mark.parametrize("box", [float, Decimal, np.float32, np.float64])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
@pytest.mark.parametrize(("step", "dtype"), [(0.25, np.float64), (1.0, np.int64)])
def test_numbers_are_read_as_from_an_array(box, gap, step, dtype):
    found = present([gap, *map(box, (STEPS * step).tolist()), gap])
    assert_array_equal(found, (STEPS * step).astype(dtype), strict=True)


@pytest.mark.parametrize("last", [2**53 + 1, -(2**53) - 1, 10**400, "many", (1, 2)])
def test_what_a_float_cannot_hold_is_kept(last):
    cells = [*STEPS.tolist(), last]
    assert present(cells).tolist() == cells


def test_a_signalling_nan_is_refused_with_its_column():
    with pytest.raises(TypeError, match="it holds a value that can't be an item"):
        present([*STEPS.tolist(), Decimal("sNaN")])


def test_dates_with_and_without_zones():
    texts = [
        "2024-03-01",
        "2024-03-01 10:00:00.1234567",
        "2024-03-01T10:00+02",
        "0001-01-01T00:00+01:00",
    ]
    expected = ["2024-03-01", "2024-03-01T10:00:00.123456", "2024-03-01T08", "0000-12-31T23"]
    assert_array_equal(parse_dates(objects(texts)), np.array(expected, "M8[us]"), strict=True)
    assert parse_dates(objects([*texts, "2024-02-30"])) is None
