"""Decides, from a sample, how each column of numbers enters the mixture."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastclust._base.types import Floats
from fastclust._native.mixture import log
from fastclust._native.run import Run

_FEW_VALUES = 5
_USUAL_SHARE = 0.7
_SPIKE_SHARE, _SPIKE_HEIGHT = 0.3, 4  # or this share, and so many times the next commonest value
_MOST_SKEW = 1.0
_KNEE_QUANTILE = 0.05  # with zeros, the log is nearly linear below this quantile of the rest
_LIMIT = 4.0  # standard deviations
_COMMON_SHARE = 0.05


class Scale(NamedTuple):
    """As `fc_scale` in csrc/mixture/scaling.h."""

    usual: float = np.nan
    knee: float = 0.0
    origin: float = 0.0
    unit: float = 1.0
    limit: float = np.inf


class Tally(NamedTuple):
    """A column's distinct values, rising, and the weight of the rows that have each."""

    values: Floats
    masses: Floats

    @classmethod
    def of(cls, cells: Any, weights: Floats | None) -> Tally:
        present = cells == cells if weights is None else (cells == cells) & (weights > 0)
        if weights is None:
            values, counts = np.unique(cells[present], return_counts=True)
            return cls(values.astype(float), counts.astype(float))
        values, places = np.unique(cells[present], return_inverse=True)
        return cls(values.astype(float), np.bincount(places, weights[present]).astype(float))

    def mean(self, values: Floats) -> float:
        return float((values * self.masses).sum() / self.masses.sum())

    def quantile(self, share: Any) -> Any:
        ranks = self.masses.cumsum()
        return self.values[np.minimum(ranks.searchsorted(share * ranks[-1]), len(ranks) - 1)]

    def only(self, kept: Any) -> Tally:
        return Tally(self.values[kept], self.masses[kept])


def has_few_values(tally: Tally) -> bool:
    """As codes and short scales have. A handful of rows that hardly repeat are no sign of it."""
    return len(tally.values) <= min(_FEW_VALUES, tally.masses.sum() / 2)


def usual_value(tally: Tally) -> float:
    """A value that no bell curve could hold, such as 0 for no purchase or 40 hours; or NaN."""
    top, shares = tally.masses.argmax(), tally.masses / tally.masses.sum()
    spike = max(_SPIKE_SHARE, _SPIKE_HEIGHT * np.delete(shares, top).max(initial=0))
    is_usual = shares[top] >= min(_USUAL_SHARE, spike)
    return float(tally.values[top]) if is_usual else np.nan


def plain_scale(tally: Tally) -> Scale:
    """The middle value and the standard deviation, which an exact shift leaves exact."""
    if not len(tally.values):
        return Scale()
    origin = float(tally.quantile(0.5))
    return Scale(origin=origin, unit=_spread(tally, tally.values - origin) or 1.0)


def choose_scale(run: Run, tally: Tally, usual: float, logs: bool | None) -> tuple[Scale, float]:
    """The scale, and the variance of the column's rounding on it. `logs` is None to decide."""
    tally, knee = tally.only(tally.values != usual), 0.0
    if len(tally.values) < 2:
        return plain_scale(tally)._replace(usual=usual, limit=_LIMIT), 1.0
    if logs or (logs is None and tally.values[0] >= 0 and _skew(tally) > _MOST_SKEW):
        sizes = Tally(np.abs(tally.values), tally.masses).only(tally.values != 0)
        is_positive = tally.values[0] > 0
        bend = sizes.values[0] / 1024 if is_positive else abs(sizes.quantile(_KNEE_QUANTILE))
        values = np.copysign(log(run, 1 + np.abs(tally.values) / bend), tally.values)
        if logs or abs(_skew(tally._replace(values=values))) < _skew(tally):
            tally, knee = tally._replace(values=values), float(bend)
    origin, unit = plain_scale(tally)[2:4]
    offsets = tally.values - origin
    for _ in range(8):  # far values must not set the unit
        if np.abs(offsets).max() <= _LIMIT * unit:
            break
        unit = _spread(tally, offsets.clip(-_LIMIT * unit, _LIMIT * unit)) or unit
    return Scale(usual, knee, origin, unit, _LIMIT), _rounding(tally, unit)


def choose_wide_scale(run: Run, tally: Tally, logs: bool | None) -> Scale:
    """Among very many columns, such as pixels, one that is seldom above 0 must not be blown up.

    So zeros make no column skewed, and the unit is at least an eighth of the range.
    """
    if logs is None and np.count_nonzero(tally.values) > 1:
        logs = None if _skew(tally.only(tally.values != 0)) > _MOST_SKEW else False
    scale, n_extreme = choose_scale(run, tally, np.nan, logs)[0], len(tally.values) // 100
    width = tally.values[-1 - n_extreme] - tally.values[n_extreme]
    return scale if scale.knee else scale._replace(unit=max(scale.unit, width / (2 * _LIMIT)))


def _spread(tally: Tally, offsets: Floats) -> float:
    offsets = offsets - tally.mean(offsets)
    largest = float(np.abs(offsets).max())
    return largest and largest * float(np.sqrt(tally.mean(np.square(offsets / largest))))


def _skew(tally: Tally) -> float:
    offsets = tally.values - tally.values[0]
    z = (offsets - tally.mean(offsets)) / (_spread(tally, offsets) or 1)
    return tally.mean(z * z * z)


def _rounding(tally: Tally, unit: float) -> float:
    """That of the widest step at a common value, which a cluster could otherwise shrink onto."""
    steps = np.diff(tally.values) / unit
    outer = 2 * steps[[min(1, len(steps) - 1), max(len(steps) - 2, 0)]]
    widths = np.minimum(np.append(outer[0], steps), np.append(steps, outer[1]))
    is_common = (tally.masses >= _COMMON_SHARE * tally.masses.sum()) & (
        tally.masses > tally.masses.min()
    )
    width = min(widths[is_common].max(initial=widths.min()), 2)
    return float(width * width / 12)
