"""What the metrics of direction need of their rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.run import start_run
from fastclust._base.types import Flags, Floats, Reals
from fastclust._inputs.points import SparsePoints, Values
from fastclust._native.space import row_lengths, sparse_lengths

LEAST_LENGTH = 2.0**-1022  # a shorter one has too few digits to make a unit vector of its row


def lengths_of(rows: Values, n_threads: int | None = 1) -> Floats:
    with start_run(n_threads) as run:
        if isinstance(rows, SparsePoints):
            return sparse_lengths(run, rows)
        return row_lengths(run, rows)


def lengthened(rows: Values, is_short: Flags) -> Values:
    """A copy in which those rows are longer, by a factor that rounds nothing."""
    factors = np.where(is_short, 2.0**64, 1)
    if isinstance(rows, SparsePoints):
        return replace(rows, data=rows.data * factors.repeat(np.diff(rows.indptr)))
    return rows * factors[:, None]


def centred(values: Reals, name: str) -> Floats:
    """A copy in which each row has the mean 0. It is halved, and so stays in range."""
    rows = np.empty(values.shape)
    for block in row_blocks(*values.shape):
        np.subtract(values[block], values[block, :1], out=rows[block], dtype=np.float64)
        _refuse_constant(np.count_nonzero(rows[block], axis=1) == 0, name, block.start)
        rows[block] -= rows[block].mean(axis=1, keepdims=True)
        rows[block] /= 2
    return rows


def check_varying(rows: SparsePoints, name: str) -> None:
    """Sparse rows are centred as they are measured."""
    counts = np.diff(rows.indptr)
    starts, is_full = rows.indptr[:-1][counts > 0], (counts == rows.n_columns)[counts > 0]
    low, high = np.minimum.reduceat(rows.data, starts), np.maximum.reduceat(rows.data, starts)
    constant = counts == 0
    constant[counts > 0] = (low == high) & (is_full | (low == 0))
    _refuse_constant(constant, name)


def _refuse_constant(constant: Flags, name: str, first_row: int = 0) -> None:
    if constant.any():
        raise ValueError(
            f"row {first_row + constant.argmax()} of {name} is constant, so it has no correlation "
            "with any other: drop it"
        )
