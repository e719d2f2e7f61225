"""What rounding can explain in a matrix of distances or similarities, and the check of symmetry."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.blocks import as_vector
from fastclust._base.graph import to_csr
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.points.floats import LARGEST_VALUE
from fastclust._native.encode import mirror_pairs, survey_matrix

_SAMPLED_CELLS = 1 << 16
_SHARE_OF_TYPICAL = 1e-4
_LAST_PLACES = 64  # what a long sum may lose
_BLOCK = 256


@dataclass(frozen=True)
class Rounding:
    """How far a value may be off, and how far its square, for one that was made as a root."""

    slack: float
    slack_of_square: float

    @classmethod
    def of(cls, values: Reals) -> Rounding:
        sample = values.reshape(-1)[:: values.size // _SAMPLED_CELLS | 1].astype(np.float64)
        sample = np.sort(sample[(sample > 0) & (sample <= LARGEST_VALUE)])
        if not len(sample):
            return cls(0.0, 0.0)
        # The top value may be a fill that stands for "far", in however many cells.
        top = float(sample[-1])
        near = sample[sample < top] if sample[0] < top else np.array([min(top, 1.0)])
        with np.errstate(over="ignore"):
            was_float32 = (near.astype(np.float32) == near).all() and (near % 1).any()
        eps = float(np.finfo(np.float32 if was_float32 else values.dtype).eps) * _LAST_PLACES
        # Cosines are rounded at the size of 1, however small the distances made from them.
        size = max(float(near[-1]), min(1.0, 16 * top))
        typical = float(near[len(near) // 4])
        return cls(max(_SHARE_OF_TYPICAL * typical, eps * size), eps * size**2)

    def differ(self, a: Reals, b: Reals | float) -> Any:
        """Where two values are further apart than rounding explains. All far values are alike."""
        a, b = (np.minimum(own, LARGEST_VALUE, dtype=np.float64) for own in (a, b))
        gaps, sizes = np.abs(a - b), np.abs(a) + np.abs(b)
        return (gaps > self.slack + 1e-6 * sizes) & (gaps * sizes > self.slack_of_square)


class Survey(NamedTuple):
    low: float  # 0 at the most
    high: float  # NaN if any cell is
    gap: float  # the greatest between a cell and its mirror


def survey(matrix: Reals, n_threads: int | None, *, mirrored: bool = False) -> Survey:
    with start_run(n_threads) as run:
        return Survey(*survey_matrix(run, matrix, mirrored))


def check_symmetric(matrix: Reals, name: str, found: Survey) -> None:
    if found.gap == 0 or found.gap <= (rounding := Rounding.of(matrix)).slack:
        return
    for top in range(0, len(matrix), _BLOCK):
        for left in range(top, len(matrix), _BLOCK):
            upper = matrix[top : top + _BLOCK, left : left + _BLOCK]
            lower = matrix[left : left + _BLOCK, top : top + _BLOCK].T
            for i, j in np.argwhere(rounding.differ(upper, lower))[:1]:
                raise _lopsided(name, top + i, left + j, upper[i, j], lower[i, j])


def arrays_of(graph: Any) -> tuple[Counts, Indices, Floats]:
    return (
        as_vector(graph.indptr, np.int64),
        as_vector(graph.indices, np.int32),
        as_vector(graph.data, np.float64),
    )


def both_ways(graph: Any, name: str) -> tuple[Counts, Indices, Floats]:
    """The arrays of a sorted CSR matrix, with each pair in both triangles. Stored zeros stay."""
    with start_run(1) as run:
        indptr, indices, data, gap = mirror_pairs(run, *arrays_of(graph))
    if gap and gap > (rounding := Rounding.of(graph.data)).slack:
        # The upper triangle's values were kept, so each lower one is held against its mirror.
        lower = graph.T.tocsr().tocoo()
        upper = to_csr(data, indices, indptr, graph.shape[1])[lower.row, lower.col]
        for at in np.flatnonzero(rounding.differ(upper, lower.data))[:1]:
            raise _lopsided(name, lower.row[at], lower.col[at], upper[at], lower.data[at])
    return indptr, indices, data


def _lopsided(name: str, i: Any, j: Any, value: Any, mirrored: Any) -> ValueError:
    return ValueError(
        f"{name} is not symmetric: [{i}, {j}] is {value:g} and [{j}, {i}] is {mirrored:g}. "
        "Give each pair the same value in both triangles"
    )
