"""A few rows of any kind as points on a few axes, for clustering them many times over."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastclust._base.types import Floats
from fastclust._centers.kmedoids import rough_distances
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_MOST_AXES, _SPARE_AXES, _ROUNDS = 31, 9, 3


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points near the origin. The many slight axes that are left out add about the same to every
    squared distance, and `rest` is the mean of that."""

    points: Floats
    rest: float = 0.0

    @classmethod
    def of(cls, run: Run, space: Space) -> Cloud:
        """Points that lie as the rows do, by Torgerson's scaling if need be."""
        if space.values is not None and space.facts.reads in ("points", "angles"):
            points = space.values.astype(np.float64)
            if space.lengths is not None:
                points /= space.lengths[:, None]
            points -= points[0]
            return cls(points / (np.abs(points).max() or 1))
        products = rough_distances(run, space)
        products /= np.max(products, where=np.isfinite(products), initial=0) or 1
        np.square(np.minimum(products, 1, out=products), out=products)
        products /= -2
        for axis in (0, 1):
            products -= products.mean(axis=axis, keepdims=True)
        return cls._on_leading_axes(products.__matmul__, len(products), products.trace(), 0)

    @classmethod
    def _on_leading_axes(
        cls, times: Callable[[Floats], Floats], n_rows: int, trace: float, rest: float
    ) -> Cloud:
        """By subspace iteration, from the centred rows' products with each other as a map."""
        basis = np.random.default_rng(0).standard_normal((n_rows, _MOST_AXES + _SPARE_AXES))
        for _ in range(_ROUNDS):
            basis = np.linalg.qr(times(basis))[0]
        variances, axes = np.linalg.eigh(basis.T @ times(basis))
        n_kept = int(np.count_nonzero(variances > max(variances[-1], 0) * 1e-6))
        kept = slice(-min(max(n_kept, 1), _MOST_AXES), None)
        variances = np.abs(variances[kept])
        rest += 2 * max(trace - variances.sum(), 0) / max(n_rows - 1, 1)
        return cls(basis @ axes[:, kept] * np.sqrt(variances), rest)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def n_axes(self) -> int:
        return int(self.points.shape[1])

    def condensed(self) -> Cloud:
        """On the leading principal axes, if there are many."""
        if self.n_axes <= _MOST_AXES:
            return self
        rows = self.points - self.points.mean(axis=0)
        trace = float(np.vdot(rows, rows))
        return self._on_leading_axes(lambda by: rows @ (rows.T @ by), len(rows), trace, self.rest)
