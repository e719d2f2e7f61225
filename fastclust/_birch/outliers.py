"""Phase 2 of BIRCH: which entries are too sparse to shape the clusters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fastclust._base.blocks import renumber
from fastclust._base.types import Counts, Flags, Floats, Indices
from fastclust._birch.features import Features
from fastclust._birch.linking import Labeller
from fastclust._native.birch import drops_scatter, find_holders, fold_groups
from fastclust._native.run import Run

_LIGHT_SHARE = 0.25  # of the mean weight of an entry, as in the paper
_LEAST_SEPARATION = 1.5
_ODDS, _ODDS_IN_SCATTER = 20, 1000  # against noise passing for a small cluster
FEWEST_WITNESSES = 8
_DENSE_SHARE = 1 / 3  # of all weight, which is never taken for scatter
_MOST_STEP = 3.0  # between the spacings at which scatter is tried


class Groups:
    """The entries, and then the groups that single linkage makes of them."""

    def __init__(self, merges: Floats, radii: Floats, n_columns: int) -> None:
        self._merges, self.n_columns = merges, n_columns
        self.heights = np.concatenate([np.zeros(len(radii)), merges[:, 2]])
        # Entries that touch are over two radii apart in a plane, and about one in many dimensions.
        widths = fold_groups(merges, radii * (1 + 2 / n_columns**0.5), True)
        self._looseness, self._gaps = np.maximum(self.heights, widths), self.heights.copy()
        self._gaps[merges[:, :2].astype(np.intp)] = merges[:, 2:3]
        self._distinct = np.flatnonzero(self._gaps > _LEAST_SEPARATION * self._looseness)

    def sums(self, values: Floats) -> Floats:
        return fold_groups(self._merges, values, False)

    def outermost(self, chosen: Counts) -> Indices:
        """For each entry, the largest of the chosen groups that holds it, or -1."""
        flags = np.zeros(len(self.heights), bool)
        flags[chosen] = True
        return find_holders(self._merges, flags, True)

    def stand_apart(self, held: Floats, odds: float, fewest: int = 2) -> Counts:
        """The groups of enough rows that lie farther from the rest than chance would put them.

        In evenly spread noise, m rows lie s times closer to each other than to the rest with a
        chance that falls as s^-d(m-1). The factor 1 + 1/d is a rough allowance for the many shapes
        that a chain of m rows can take.
        """
        found, power = self._distinct[held[self._distinct] >= fewest], 1 / self.n_columns
        by_chance = (1 + power) * odds ** (power / (held[found] - 1))
        apart: Counts = found[self._gaps[found] > by_chance * self._looseness[found]]
        return apart

    def spacings(self, held: Floats, witnesses: int) -> Floats:
        """For each entry, the room that this many rows take in its first group that has them."""
        first = find_holders(self._merges, held >= witnesses, False)  # -1 is the last: all entries
        crowding = np.maximum(held[: len(first)] / witnesses, 1) ** (1 / self.n_columns)
        spacings: Floats = self._looseness[first] / crowding
        return spacings


class Sparseness:
    """Two ways to tell sparse entries. Both spare a cluster that stands apart."""

    def __init__(self, run: Run, entries: Features, labeller: Labeller) -> None:
        self._run, self._entries, self._weights = run, entries, entries.weights
        self.labeller = labeller
        self._rows = entries.sizes.astype(float)

    @cached_property
    def _groups(self) -> Groups:
        merges = self.labeller.single_linkage()
        return Groups(merges, self._entries.radii, self._entries._halves()[0].shape[1])

    @cached_property
    def _held(self) -> Floats:
        """The rows in each group."""
        return self._groups.sums(self._rows)

    @cached_property
    def sketched(self) -> Features:
        return self._entries._sketched(self._run)

    def light(self) -> Flags:
        """The paper's outliers. A group with more of its weight in them than the whole tree can
        have would be thinned out."""
        light: Flags = self._weights < _LIGHT_SHARE * self._weights.mean()
        if not light.any():
            return light
        held = self._groups.sums(np.clip(self._weights, self._rows, 2.0**32))
        apart = self._groups.stand_apart(held, _ODDS * light.sum())
        return self._spare(light, _LIGHT_SHARE, apart)

    def scattered(self, witnesses: int) -> Iterator[Flags]:
        """Ever smaller sets of entries whose rows lie much farther apart than most rows do.

        Scatter may fill most entries and hold any weight, so only its spacing gives it away. It
        takes `witnesses` rows to show a spacing.
        """
        groups = self._groups
        spacings = groups.spacings(self._held, witnesses)
        fewest = witnesses if witnesses > FEWEST_WITNESSES else 2
        step = min(max(10 ** (1 / groups.n_columns), _LEAST_SEPARATION), _MOST_STEP)
        limit = step * _dense_level(spacings, self._weights)
        while n_wide := int(np.count_nonzero(wide := spacings > limit)):
            apart = groups.stand_apart(self._held, _ODDS_IN_SCATTER * n_wide, fewest)
            yield self._spare(wide, 0.9, apart)
            limit = max(step * limit, spacings[wide].min())

    def islands(self, least: float, most: float) -> Features:
        """The outermost groups that stand apart, among those with such a share of the weight."""
        groups, shares = self._groups, self._groups.sums(self._weights / self._weights.sum())
        apart = groups.stand_apart(self._held, _ODDS_IN_SCATTER * len(self._rows), FEWEST_WITNESSES)
        labels = groups.outermost(apart[(least <= shares[apart]) & (shares[apart] <= most)])
        labels[labels >= 0] = renumber(labels[labels >= 0])
        return self._entries._sum_by(self._run, labels)

    def count_gaps(self, width: float) -> int:
        """Into how many parts, less one, gaps of this width divide the entries."""
        return int(np.count_nonzero(self._groups.heights > width))

    def _spare(self, sparse: Flags, share: float, apart: Counts) -> Flags:
        """Without the groups that stand apart and have over this share of their weight in it."""
        if not len(apart):
            return sparse
        at_risk = self._groups.sums(self._weights * (sparse - share))[apart] > 0
        return sparse & (self._groups.outermost(apart[at_risk]) < 0)


class Trial:
    """Labels for the entries, with -1 for scatter, and how well they describe the rows."""

    def __init__(self, run: Run, entries: Features, labels: Indices) -> None:
        self._run = run
        self.labels, self._entries, self._kept = labels, entries, labels >= 0
        self.clusters = entries._sum_by(run, labels)
        self._own, self._weights = labels[self._kept], entries.weights[self._kept]

    @cached_property
    def dropped(self) -> Features:
        return self._entries._take(~self._kept)

    @cached_property
    def _errors(self) -> Floats:
        own = np.maximum(self.labels, 0)
        return self._entries._errors(self._run, self.clusters, own)[self._kept]

    def may_hold_scatter(self) -> bool:
        """False where all rows are about equally far from their centres, as is usual in many
        columns, which saves a spanning tree where it costs the most."""
        weights = self.clusters.weights
        is_even = self._errors.max() <= _MOST_STEP**2 * _dense_level(self._errors, self._weights)
        return not is_even or bool(weights.min() < weights.mean() / 20)

    def is_shaped_by(self, scattered: Flags) -> bool:
        """Whether they make up most of some cluster, or most of all the error."""
        excess = self._weights * (scattered[self._kept] - 0.5)
        return bool(np.bincount(self._own, excess).max() > 0 or (excess * self._errors).sum() > 0)

    def drops_scatter(self) -> bool:
        """Rather than the long tail of skewed data: see csrc/birch/scatter.simd.c."""
        return len(self._own) < len(self.labels) and drops_scatter(
            self._run, self._entries.table, self.labels, self.clusters.table
        )

    @cached_property
    def cost(self) -> float:
        """The negative log-likelihood of round Gaussians, and of one wide spread for the scatter.

        A dropped entry counts under whichever suits it. No cluster gains by being tighter than the
        densest rows' are, as a pile of copies would. The spread's tail is heavy, so that a few wild
        rows don't set its width.
        """
        clusters, dropped = self.clusters, self.dropped
        n_columns, variances = clusters._halves()[0].shape[1], clusters.radii**2
        variances = np.maximum(variances, max(_dense_level(variances, clusters.weights), 1e-300))

        def costs(errors: Floats, variances: Floats, weights: Floats) -> Floats:
            with np.errstate(over="ignore"):
                spreads = np.log(variances) + errors / variances
                each: Floats = n_columns / 2 * spreads - np.log(weights)
            return each

        total = (clusters.weights * costs(variances, variances, clusters.weights)).sum()
        if len(dropped):
            own, errors = dropped._nearest(self._run, clusters)
            as_members = costs(errors, variances[own], clusters.weights[own])
            errors, weights = dropped._errors(self._run, clusters._sum(self._run)), dropped.weights
            widths = np.maximum(errors, max(_quantile(errors, weights, 0.5), variances.max()))
            total += (weights * np.minimum(as_members, costs(widths, widths, weights.sum()))).sum()
        return float(total)


def _dense_level(values: Floats, weights: Floats) -> float:
    """The value that the densest rows stay under. Copies show no scale, and are left out."""
    some = values > 0
    return _quantile(values[some], weights[some], _DENSE_SHARE) if some.any() else 0.0


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    # Equal weights add up alike in any order, which allows the quicker sort.
    order = np.argsort(values, kind="stable" if weights.min() < weights.max() else None)
    running = weights[order].cumsum()
    return float(values[order[np.searchsorted(running, share * running[-1])]])
