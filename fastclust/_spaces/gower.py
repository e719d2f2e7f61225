"""A mixed table as Gower's distance takes it: one float for each cell, and each column's range."""

from __future__ import annotations

import sys

import numpy as np

from fastclust._base.types import Floats
from fastclust._inputs.points.floats import LARGEST_VALUE, bad_value
from fastclust._inputs.table.typed import UNSEEN, TypedColumn

LEAST_RANGE = sys.float_info.min  # of a constant column, from which any other value is wholly apart


def cells_of(columns: list[TypedColumn], name: str) -> Floats:
    """NaN is a missing cell. A category that the fitted rows lack is far from all of theirs."""
    values = np.empty((len(columns[0].cells), len(columns)))
    for at, (_, role, cells, _) in enumerate(columns):
        if role in ("category", "ordered"):
            cells = np.where(cells == UNSEEN, -LARGEST_VALUE, np.where(cells < 0, np.nan, cells))
        for row in np.flatnonzero(np.abs(cells) > np.float64(LARGEST_VALUE))[:1]:
            raise bad_value(cells[row], name, row, at, tuple(column.name for column in columns))
        values[:, at] = cells
    return values


def ranges_of(columns: list[TypedColumn], values: Floats) -> Floats:
    """A gap counts as its share of the range, up to 1. Unequal codes are at least 1 apart."""
    spans = np.fmax.reduce(values) - np.fmin.reduce(values)
    is_category = [column.role == "category" for column in columns]
    return np.where(is_category, 1, np.fmax(spans, LEAST_RANGE))
