"""Partitions for EM to start from: k-means on the scaled numbers and the one-hot items."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._centers.lloyd import choose_start, lloyd
from fastclust._centers.search import search_start
from fastclust._centers.steps import Centers, Rows, nearest_centers
from fastclust._mixture.components import Cells
from fastclust._mixture.valleys import sharpness
from fastclust._native.run import Run

_MOST_ITEMS = 256  # the commonest; rare ones hardly move k-means
_LLOYD_STEPS = 10
_FEW_SHARP = 3  # columns: more make themselves heard


def starting_partitions(
    run: Run, cells: Cells, k: int, rng: np.random.Generator
) -> Iterator[tuple[Indices, int]]:
    """Without end: labels, and how many clusters they have, which is k if the rows allow."""
    while k == 1:
        yield np.zeros(len(cells), np.int32), 1
    points = _as_points(cells)

    def settled(rows: Rows, find_start: Callable[..., Centers]) -> tuple[Indices, int]:
        fit = lloyd(run, rows, find_start(run, rows, k, "k-means++", rng), _LLOYD_STEPS, 0.0)
        return fit.labels, len(fit.sizes)

    rows = Rows(points, cells.weights)
    yield settled(rows, search_start)  # a strong first, so that poor ones end early
    # Scaled by its whole spread, a column of clear groups is lost in the noise of the others.
    stretches = np.array([*map(sharpness, cells.numbers.T)])
    if 0 < np.count_nonzero(stretches > 1) <= min(_FEW_SHARP, len(stretches) - 1):
        stretched = points.copy()
        stretched[:, : len(stretches)] *= stretches
        yield settled(Rows(stretched, cells.weights), search_start)
    while True:
        yield settled(rows, choose_start)


def nearest_of(run: Run, cells: Cells, given: Cells) -> Indices:
    """The nearest of the given rows, for each row."""
    counted = given.items and np.bincount(given.items.indices, minlength=given.items.n_items)
    centers = Centers.at(_as_points(given, counted))
    return nearest_centers(run, Rows(_as_points(cells, counted)), centers, reports=False)


def _as_points(cells: Cells, counts: Any = None) -> Floats:
    """`counts` say which items are the commonest."""
    n_numbers = cells.numbers.shape[1]
    if counts is None:
        counts = np.zeros(0) if cells.items is None else np.bincount(cells.items.indices)
    common = np.argsort(-counts, kind="stable")[:_MOST_ITEMS]
    points = np.zeros((len(cells), n_numbers + len(common) + 1))  # the last takes the rare items
    points[:, :n_numbers] = np.nan_to_num(cells.numbers)
    if cells.items is not None:
        place = np.full(len(counts), -1)
        place[common] = n_numbers + np.arange(len(common))
        points[cells.items.row_of_each, place[cells.items.indices]] = 1
        points[:, -1] = 0
    return points
