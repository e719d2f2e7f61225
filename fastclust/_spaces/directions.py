"""What the metrics of direction need of their rows."""

from __future__ import annotations

from fastclust._base.run import start_run
from fastclust._base.types import Floats, Reals
from fastclust._inputs.points import SparsePoints
from fastclust._native.space import row_lengths, sparse_lengths


def lengths_of(rows: Reals | SparsePoints, n_threads: int | None = 1) -> Floats:
    with start_run(n_threads) as run:
        if isinstance(rows, SparsePoints):
            return sparse_lengths(run, rows)
        return row_lengths(run, rows)
