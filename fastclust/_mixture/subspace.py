"""Wide rows are clustered along their leading principal axes.

Across the other axes all clusters share one round Gaussian, as in probabilistic PCA, so a row that
lies far off them is still an odd one.
"""

from __future__ import annotations

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats
from fastclust._mixture.components import Cells
from fastclust._native.mixture import log, multiply
from fastclust._native.run import Run

MOST_NUMBERS = 40
_MOST_AXES = 32
_ROWS_PER_AXIS = 10
_ROUNDS = 6
_LEAST_VARIANCE = 1e-6


@record
class Subspace(Record):
    center: Floats
    axes: Floats  # by number, then axis; orthonormal
    unit: float  # the root of the mean variance along them
    rest: float  # the variance across them

    def project(self, run: Run, numbers: Floats) -> tuple[Floats, Floats]:
        """The coordinates, and the log-density of what they leave out. A gap is at the centre."""
        offsets = _offsets(numbers, self.center)
        along = multiply(run, offsets, self.axes)
        across = np.square(offsets, out=offsets).sum(axis=1) - np.square(along).sum(axis=1)
        log_unit, log_rest = log(run, [self.unit, 2 * np.pi * self.rest])
        n_numbers, n_axes = self.axes.shape
        constant = n_axes * log_unit + (n_numbers - n_axes) * log_rest / 2
        return along / self.unit, -constant - np.maximum(across, 0) / (2 * self.rest)

    def widen(self, run: Run, covariances: Floats) -> Floats:
        """The clusters' covariances, or their diagonals, over all the numbers."""
        axes, along = self.axes, covariances * self.unit**2
        if covariances.ndim == 2:
            return multiply(run, along - self.rest, np.square(axes).T) + self.rest
        along -= self.rest * np.eye(axes.shape[1])
        wide = np.array([multiply(run, multiply(run, axes, own), axes.T) for own in along])
        return wide + self.rest * np.eye(len(axes))

    def _validate(self) -> None:
        expect_array(self.center, "centre", np.float64, (None,), -1e3, 1e3)
        expect_array(self.axes, "axes", np.float64, (len(self.center), None), -2, 2)
        expect(1e-9 < self.unit < 1e9 and 1e-9 < self.rest < 1e9, "variances of the axes")


def find_subspace(run: Run, cells: Cells, rng: np.random.Generator) -> Subspace:
    """By orthogonal iteration from random axes."""
    weights = np.ones(len(cells)) if cells.weights is None else cells.weights
    weights = weights / weights.sum()
    center = multiply(run, weights[None], np.nan_to_num(cells.numbers))[0]
    offsets = _offsets(cells.numbers, center)
    offsets *= np.sqrt(weights)[:, None]
    n_axes = min(_MOST_AXES, len(cells) // _ROWS_PER_AXIS + 1)
    axes = rng.random((offsets.shape[1], n_axes)) - 0.5
    for done in range(_ROUNDS):
        run.progress("finding axes", done, _ROUNDS)
        axes = _orthonormal(multiply(run, offsets.T, multiply(run, offsets, axes)))
    along = float(np.square(multiply(run, offsets, axes)).sum())
    across = float(np.square(offsets, out=offsets).sum()) - along
    return Subspace(
        center=center,
        axes=axes,
        unit=float(np.sqrt(max(along / n_axes, _LEAST_VARIANCE))),
        rest=max(across / (len(center) - n_axes), _LEAST_VARIANCE),
    )


def _offsets(numbers: Floats, center: Floats) -> Floats:
    offsets = numbers - center
    offsets[offsets != offsets] = 0
    return offsets


def _orthonormal(vectors: Floats) -> Floats:
    """Gram and Schmidt's method. A column that the earlier ones span becomes 0."""
    axes = vectors.T.copy()
    least = 1e-9 * np.abs(axes).max()
    for i, axis in enumerate(axes):
        length = np.sqrt(np.square(axis).sum())
        axis *= 1 / length if length > least else 0
        axes[i + 1 :] -= (axes[i + 1 :] * axis).sum(axis=1)[:, None] * axis
    return np.ascontiguousarray(axes.T)
