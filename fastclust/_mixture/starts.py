"""Partitions for EM to start from: k-means on the scaled numbers and the one-hot items."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._centers.lloyd import count_trials, lloyd
from fastclust._centers.search import search_start
from fastclust._centers.steps import Centers, Rows, nearest_centers
from fastclust._mixture.components import Cells
from fastclust._mixture.regroup import count_filled, without_gaps
from fastclust._mixture.valleys import sharpness
from fastclust._native.mixture import draw_partitions
from fastclust._native.run import Run

_MOST_ITEMS = 256  # the commonest; rare ones hardly move k-means
_STEPS = 10  # of Lloyd's
_FEW_SHARP = 3  # columns: more make themselves heard


class Starts:
    """A partition is labels and how many clusters they have, which is k if the rows allow."""

    def __init__(self, run: Run, cells: Cells, k: int, rng: np.random.Generator) -> None:
        self._run, self._cells, self._k, self._rng = run, cells, k, rng
        self._points = _as_points(cells)
        self._searched = _points_to_search(run, cells, self._points)
        self._owes_items = cells.items is not None and cells.numbers.shape[1] > 0

    def take(self, count: int) -> list[tuple[Indices, int]]:
        """The next ones. The first is strong, so that poor ones end early."""
        run, weights, k = self._run, self._cells.weights, self._k
        if k == 1:
            return [(np.zeros(len(self._cells), np.int32), 1)] * count
        found = []
        for points in islice(self._searched, count):
            rows = Rows(points, weights)
            fit = lloyd(run, rows, search_start(run, rows, k, "k-means++", self._rng), _STEPS, 0.0)
            found.append((fit.labels, len(fit.sizes)))
        seeds = self._rng.integers(2**63, size=count - len(found)).astype(np.uint64)
        if self._owes_items and len(seeds):  # numbers of mere noise outweigh rare items in k-means
            items = self._points[:, self._cells.numbers.shape[1] :].copy()
            found += self._draw(items, seeds[:1])
            self._owes_items, seeds = False, seeds[1:]
        return [*found, *self._draw(self._points, seeds)]

    def _draw(self, points: Floats, seeds: Any) -> Iterator[tuple[Indices, int]]:
        run, weights, k = self._run, self._cells.weights, self._k
        for labels in draw_partitions(run, points, weights, k, count_trials(k), _STEPS, seeds):
            n_filled = count_filled(labels)
            yield labels if n_filled == k else without_gaps(labels, k), n_filled


def _points_to_search(run: Run, cells: Cells, points: Floats) -> Iterator[Floats]:
    yield points
    # Scaled by its whole spread, a column of clear groups is lost in the noise of the others.
    stretches = np.array([sharpness(run, column) for column in cells.numbers.T])
    if 0 < np.count_nonzero(stretches > 1) <= min(_FEW_SHARP, len(stretches) - 1):
        stretched = points.copy()
        stretched[:, : len(stretches)] *= stretches
        yield stretched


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
    np.copyto(points[:, :n_numbers], cells.numbers, where=cells.numbers == cells.numbers)
    if cells.items is not None:
        place = np.full(len(counts), -1)
        place[common] = n_numbers + np.arange(len(common))
        points[cells.items.row_of_each, place[cells.items.indices]] = 1
        points[:, -1] = 0
    return points
