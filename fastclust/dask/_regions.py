"""Cuts space into boxes with about equal numbers of rows, at the quantiles of a sample.

Every row lies in one region. Two rows within eps differ by at most `reach` in each coordinate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastclust._base.types import Counts, Flags, Floats
from fastclust._native.space import EARTH_RADIUS
from fastclust._spaces.metrics import (
    METRICS,
)
from fastclust._spaces.space import Space

# A wider halo is harmless, so these are far above the rounding and underflow of any distance.
_RELATIVE_SLACK = 1e-6
_ABSOLUTE_SLACK = 1e-150


def coordinate(space: Space, axis: int, rows: Counts | slice = slice(None)) -> Floats:
    """As `fc_coordinate` in csrc/spaces/space.h."""
    assert space.values is not None
    values = space.values[:, axis][rows].astype(np.float64, copy=False)
    return values if space.lengths is None else values / space.lengths[rows]


def reach_of(metric: str, eps: float) -> float:
    facts = METRICS[metric]
    if facts.by_direction:
        eps = math.sqrt(2 * eps)
    elif facts.reads == "angles":
        angle = eps / EARTH_RADIUS if facts.in_degrees else eps
        eps = 2 * math.sin(min(angle, math.pi) / 2)
    return eps * (1 + _RELATIVE_SLACK) + _ABSOLUTE_SLACK


class Box(NamedTuple):
    """The rows with low <= coordinate < high."""

    low: Floats
    high: Floats

    def place(self, space: Space, reach: float) -> tuple[Flags, Flags, Flags]:
        """Which rows are inside, which at most the reach outside, and which over it inside."""
        inside, near, deep = np.ones((3, len(space)), bool)
        for axis in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)).tolist():
            values = coordinate(space, axis)
            depth = np.minimum(values - self.low[axis], self.high[axis] - values)
            inside &= (self.low[axis] <= values) & (values < self.high[axis])
            near &= depth >= -reach
            deep &= depth > reach
        return inside, near, deep


@dataclass(frozen=True, eq=False)
class Regions:
    """The leaves of a k-d tree, from left to right. A child is a node, or ~region for a leaf."""

    axes: list[int]
    cuts: list[float]
    children: list[list[int]]
    lows: Floats
    highs: Floats
    reach: float

    @classmethod
    def of(cls, sample: Space, n_regions: int, reach: float) -> Regions:
        """Fewer than asked for only where the sample has no more distinct rows."""
        assert sample.values is not None
        axes: list[int] = []
        boxes: list[Box] = []
        cuts, children = [], []
        unbounded = np.full(sample.values.shape[1], np.inf)
        waiting = [(np.arange(len(sample)), n_regions, Box(-unbounded, unbounded), [0], 0)]
        while waiting:
            rows, count, box, links, side = waiting.pop()
            best = _best_cut(sample, rows, count // 2 / count, 2 * reach) if count > 1 else None
            if best is None:
                links[side] = ~len(boxes)
                boxes.append(box)
                continue
            axis, cut = best
            links[side] = len(axes)
            axes.append(axis)
            cuts.append(cut)
            children.append([0, 0])
            below = coordinate(sample, axis, rows) < cut
            n_below = min(max(round(count * below.mean()), 1), count - 1)
            lower, upper = Box(box.low, box.high.copy()), Box(box.low.copy(), box.high)
            lower.high[axis] = upper.low[axis] = cut
            waiting.append((rows[~below], count - n_below, upper, children[-1], 1))
            waiting.append((rows[below], n_below, lower, children[-1], 0))
        lows, highs = map(np.array, zip(*boxes, strict=True))
        return cls(axes, cuts, children, lows, highs, reach)

    def __len__(self) -> int:
        return len(self.lows)

    @property
    def boxes(self) -> list[Box]:
        return list(map(Box, self.lows, self.highs))

    def route(self, space: Space, *, halos: bool) -> tuple[Counts, Counts]:
        """The rows that go to each region in turn, and how many those are.

        A row goes to its own region, and with `halos` to all within twice the reach. Rows within
        the reach of a region then have all their neighbours in it.
        """
        found, counts = [], np.zeros(len(self), np.int64)
        waiting = [(0 if self.axes else ~0, np.arange(len(space)))]
        while waiting:
            node, rows = waiting.pop()
            if node < 0:
                found.append(rows)
                counts[~node] = len(rows)
            elif len(rows):
                past = coordinate(space, self.axes[node], rows) - self.cuts[node]
                lower = past <= 2 * self.reach if halos else past < 0
                upper = past >= -2 * self.reach if halos else past >= 0
                left, right = self.children[node]
                waiting += [(right, rows.compress(upper)), (left, rows.compress(lower))]
        return np.concatenate(found), counts

    def later_neighbors(self, region: int) -> list[int]:
        """The regions of a higher number that have points within reach of this one."""
        later = slice(region + 1, None)
        gaps = np.maximum(
            self.lows[later] - self.highs[region], self.lows[region] - self.highs[later]
        )
        return (region + 1 + np.flatnonzero((gaps <= self.reach).all(axis=1))).tolist()


def _best_cut(sample: Space, rows: Counts, share: float, halo: float) -> tuple[int, float] | None:
    """The axis and value that leave the fuller side, with its halo, closest to its share."""
    assert sample.values is not None
    choices = []
    for axis in range(sample.values.shape[1]):
        values = np.sort(coordinate(sample, axis, rows))
        quantile = values[int(share * len(values))]
        # Where many rows have that value, they may go to either side.
        after = min(int(values.searchsorted(quantile, "right")), len(values) - 1)
        for cut in {float(quantile), float(values[after])} - {float(values[0])}:
            n_lower = max(values.searchsorted(cut + halo), values.searchsorted(cut))
            n_upper = len(values) - values.searchsorted(cut - halo)
            load = max(n_lower / share, n_upper / (1 - share))
            choices.append((load, values[0] - values[-1], axis, cut))
    return min(choices)[2:] if choices else None
