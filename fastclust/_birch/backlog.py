"""Rows that wait to enter a CF tree.

A tree that has a threshold of 0 and room for all its rows only sorts them into leaves, which phase
3 has no use for. That can cost as much as phase 3, so `birch` puts it off.
"""

from __future__ import annotations

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.types import Floats, Reals
from fastclust._birch.features import ANCHOR, ROWS, WEIGHT, Features
from fastclust._native.birch import Tree
from fastclust._native.run import Run
from fastclust._native.space import first_copies
from fastclust._spaces.space import Space


class Backlog:
    """Copies of the first chunks, with their weights."""

    def __init__(self) -> None:
        self._chunks: list[tuple[Reals, Floats]] = []
        self.n_rows = 0

    def add(self, values: Reals, weights: Floats | None) -> None:
        weights = np.ones(len(values)) if weights is None else weights.copy()
        self._chunks.append((values.copy(), weights))
        self.n_rows += len(values)

    def hand_over(self, run: Run, tree: Tree) -> None:
        """After a failure, the next call goes on from the row that the tree has reached."""
        start = 0
        for values, weights in self._chunks:
            done, start = tree.n_rows - start, start + len(values)
            if done < len(values):
                tree.insert(run, values[done:], weights[done:])
        self._chunks, self.n_rows = [], 0

    def entries(self, run: Run) -> Features:
        """One for each distinct row of positive weight."""
        values, weights = (
            np.concatenate(parts, dtype=np.float64) if len(parts) > 1 else parts[0]
            for parts in zip(*self._chunks, strict=True)
        )
        n, d = values.shape
        firsts = first_copies(run, Space(metric="euclidean", n_rows=n, n_columns=d, values=values))
        totals, counts = np.bincount(firsts, weights), np.bincount(firsts, weights > 0)
        rows = np.flatnonzero(counts)
        table = np.zeros((len(rows), ANCHOR + 2 * d))
        table[:, WEIGHT], table[:, ROWS] = totals[rows], counts[rows]
        for block in row_blocks(*table.shape):
            table[block, ANCHOR : ANCHOR + d] = values[rows[block]]
        return Features.of(table)
