"""Rows drawn in proportion to their weights, by blocks so that Ctrl-C can land."""

from __future__ import annotations

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.types import Counts, Floats, Indices


def draw_distinct(weights: Floats, count: int, rng: np.random.Generator) -> Counts:
    """Without replacement, and fewer if too few rows have weight.

    Each row arrives after an exponential wait whose rate is its weight, and the first ones win.
    """
    rows, waits = np.empty(0, np.int64), np.empty(0)
    for block in row_blocks(len(weights)):
        new = block.start + np.flatnonzero(weights[block])
        rows = np.append(rows, new)
        unit_waits = np.maximum(-np.log(1 - rng.random(len(new))), 1e-300)
        waits = np.append(waits, np.log(unit_waits) - np.log(weights[new]))  # as logs
        if len(rows) > count:
            first = np.argpartition(waits, count)[:count]
            rows, waits = rows[first], waits[first]
    return rows[np.argsort(waits)]


def draw_repeated(weights: Floats, count: int, rng: np.random.Generator) -> Counts:
    """With replacement."""
    blocks = list(row_blocks(len(weights)))
    totals = np.array([weights[block].sum() for block in blocks])
    homes = rng.choice(len(blocks), count, p=totals / totals.sum())
    rows = np.empty(count, np.int64)
    for number in np.unique(homes):
        block, here = blocks[number], homes == number
        chances = weights[block] / totals[number]
        rows[here] = block.start + rng.choice(len(chances), np.count_nonzero(here), p=chances)
    return rows


def draw_sample(rng: np.random.Generator, n_rows: int, size: int) -> Indices:
    """Rising row numbers, without replacement. Only Dask has so many rows that they are int64."""
    if size >= n_rows:
        return np.arange(n_rows, dtype=np.int32)
    rows = np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))
    return rows.astype(np.int32 if n_rows <= MAX_ROWS else np.int64)
