"""Phase 2 of BIRCH: which entries are too sparse to shape the clusters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fastclust._base.blocks import renumber
from fastclust._base.types import Flags, Floats, Indices
from fastclust._birch.features import Features
from fastclust._hierarchy.linkage import linkage
from fastclust._inputs.points import LARGEST_VALUE
from fastclust._native.run import Run

_LEAST_WEIGHT = 1e-100  # relative to the greatest
_LIGHT_SHARE = 0.25  # of the mean weight of an entry, as in the paper
_LEAST_SEPARATION = 1.5
_ODDS, _ODDS_IN_SCATTER = 20, 1000  # against noise passing for a small cluster
FEWEST_WITNESSES = 8
_DENSE_SHARE = 1 / 3  # of all weight, which is never taken for scatter
_FAR_RADII = 10.0  # times the radius of all clusters together
_MOST_STEP = 3.0  # between the spacings at which scatter is tried


def link_entries(run: Run, entries: Features, method: str, weights: Floats | None) -> Floats:
    """The linkage matrix of the entries. Sums and differences can leave the range that inputs must
    keep to, so they are brought back by powers of two.
    """
    centers, size = entries._relative_centers(run)
    unit = 4.0 if size > LARGEST_VALUE else 1.0
    centers = centers if unit == 1 else centers / unit
    if weights is not None:
        weights = np.maximum(np.ldexp(weights, -np.frexp(weights.max())[1]), _LEAST_WEIGHT)
    merges: Floats = linkage(
        centers,
        method,
        sample_weight=weights,
        n_threads=run.n_threads,
        progress=run.progress,
    )
    return merges * [1, 1, unit, 1]


class Groups:
    """The entries, and then the groups that single linkage makes of them.

    In the dendrogram's order a group is a run of entries, so sums over all groups are one cumsum.
    """

    def __init__(self, merges: Floats, radii: Floats, n_columns: int) -> None:
        n = len(radii)
        pairs = merges[:, :2].astype(np.intp)
        self.n_columns = n_columns
        self.parents = np.full(2 * n - 1, 2 * n - 2)
        self.parents[pairs] = np.arange(n, 2 * n - 1)[:, None]
        self.heights = np.append(np.zeros(n), merges[:, 2])
        counts = np.append(np.ones(n), merges[:, 3]).astype(np.intp)
        self.starts, above = np.zeros(2 * n - 1, np.intp), self.parents
        self.starts[pairs[:, 1]] = counts[pairs[:, 0]]
        for _ in range(n.bit_length()):  # each round adds in twice as many ancestors
            self.starts, above = self.starts + self.starts[above], above[above]
        self.ends, self.places = self.starts + counts, self.starts[:n]
        # Entries that touch are over two radii apart in a plane, and about one in many dimensions.
        self.looseness = np.maximum(
            self.heights, self.greatest(radii * (1 + 2 / np.sqrt(n_columns)))
        )

    def greatest(self, values: Floats) -> Floats:
        """Each run is covered by two windows, whose width is a power of two."""
        windows, found = np.empty(len(values)), np.empty(len(self.starts))
        windows[self.places] = values
        levels = np.frexp(self.ends - self.starts)[1] - 1
        for level in range(len(values).bit_length()):
            at, width = np.flatnonzero(levels == level), 1 << level
            found[at] = np.maximum(windows[self.starts[at]], windows[self.ends[at] - width])
            windows = np.maximum(windows[:-width], windows[width:])
        return found

    def sums(self, values: Floats) -> Floats:
        running = np.zeros(len(values) + 1)
        running[self.places + 1] = values
        running = running.cumsum()
        sums: Floats = running[self.ends] - running[self.starts]
        return sums

    def members(self, chosen: Flags) -> Flags:
        """The entries that are in any of the chosen groups."""
        n = len(self.places) + 1
        opened, closed = (np.bincount(at[chosen], minlength=n) for at in (self.starts, self.ends))
        return (opened - closed).cumsum()[self.places] > 0

    def stand_apart(self, rows: Floats, odds: float) -> Flags:
        """The groups that lie farther from the rest than chance would put them.

        In evenly spread noise, m rows lie s times closer to each other than to the rest with a
        chance that falls as s^-d(m-1). The factor 1 + 1/d is a rough allowance for the many shapes
        that a chain of m rows can take.
        """
        rows, power = self.sums(rows), 1 / self.n_columns
        by_chance = (1 + power) * odds ** (power / np.maximum(rows - 1, 1))
        least_gaps = np.maximum(by_chance, _LEAST_SEPARATION) * self.looseness
        apart: Flags = (rows >= 2) & (self.heights[self.parents] > least_gaps)
        return apart

    def spacings(self, rows: Floats, witnesses: int) -> Floats:
        """For each entry, the room that this many rows take in its first group that has them."""
        held = self.sums(rows)
        first = np.where(held >= witnesses, np.arange(len(held)), self.parents)
        for _ in range(witnesses.bit_length()):
            first = first[first]
        crowding = np.maximum(rows / witnesses, 1) ** (1 / self.n_columns)
        spacings: Floats = self.looseness[first[: len(rows)]] / crowding
        return spacings


class Sparseness:
    """Two ways to tell sparse entries. Both spare a cluster that stands apart."""

    def __init__(self, run: Run, entries: Features) -> None:
        self._run, self._entries, self._weights = run, entries, entries.weights
        self._rows = entries.sizes.astype(float)

    @cached_property
    def _groups(self) -> Groups:
        merges = link_entries(self._run, self._entries, "single", None)
        return Groups(merges, self._entries.radii, self._entries._halves()[0].shape[1])

    @cached_property
    def sketched(self) -> Features:
        return self._entries._sketched(self._run)

    def light(self) -> Flags:
        """The paper's outliers. A group with more of its weight in them than the whole tree can
        have would be thinned out."""
        light: Flags = self._weights < _LIGHT_SHARE * self._weights.mean()
        if not light.any():
            return light
        rows = np.clip(self._weights, self._rows, 2.0**32)
        apart = self._groups.stand_apart(rows, _ODDS * light.sum())
        return self._spare(light, _LIGHT_SHARE, apart)

    def scattered(self, witnesses: int) -> Iterator[Flags]:
        """Ever smaller sets of entries whose rows lie much farther apart than most rows do.

        Scatter may fill most entries and hold any weight, so only its spacing gives it away. It
        takes `witnesses` rows to show a spacing.
        """
        groups = self._groups
        spacings = groups.spacings(self._rows, witnesses)
        is_sizeable = groups.sums(self._rows) >= (witnesses if witnesses > FEWEST_WITNESSES else 0)
        step = float(np.clip(10 ** (1 / groups.n_columns), _LEAST_SEPARATION, _MOST_STEP))
        limit = step * _dense_level(spacings, self._weights)
        while (wide := spacings > limit).any():
            apart = groups.stand_apart(self._rows, _ODDS_IN_SCATTER * wide.sum())
            yield self._spare(wide, 0.9, apart & is_sizeable)
            limit = max(step * limit, spacings[wide].min())

    def islands(self, least: float, most: float) -> Features:
        """The outermost groups that stand apart, among those with such a share of the weight."""
        groups, shares = self._groups, self._groups.sums(self._weights / self._weights.sum())
        apart = groups.stand_apart(self._rows, _ODDS_IN_SCATTER * len(self._rows))
        chosen = apart & (groups.sums(self._rows) >= FEWEST_WITNESSES)
        chosen &= (least <= shares) & (shares <= most)
        ends = np.zeros(len(self._rows), np.int32)  # by place: where the outermost group there ends
        np.maximum.at(ends, groups.starts[chosen], groups.ends[chosen])
        labels = np.maximum.accumulate(ends)[groups.places]
        return self._entries._sum_by(self._run, np.where(labels > groups.places, labels, -1))

    def count_gaps(self, width: float) -> int:
        """Into how many parts, less one, gaps of this width divide the entries."""
        return int(np.count_nonzero(self._groups.heights > width))

    def _spare(self, sparse: Flags, share: float, apart: Flags) -> Flags:
        """Without the groups that stand apart and have over this share of their weight in it."""
        at_risk = self._groups.sums(self._weights * (sparse - share)) > 0
        return sparse & ~self._groups.members(at_risk & apart)


class Trial:
    """Labels for the entries, with -1 for scatter, and how well they describe the rows."""

    def __init__(self, run: Run, entries: Features, labels: Indices) -> None:
        self._run = run
        self.labels, self._entries, self._kept = labels, entries, labels >= 0
        self.clusters = entries._sum_by(run, labels)
        self._own = renumber(labels[self._kept])
        self._weights = entries.weights[self._kept]

    @cached_property
    def dropped(self) -> Features:
        return self._entries._take(~self._kept)

    @cached_property
    def _errors(self) -> Floats:
        return self._entries._errors(self._run, self.clusters, self._spread(self._own))[self._kept]

    def _spread(self, clusters: Indices) -> Indices:
        """One for each entry, from one for each that is kept."""
        spread = np.zeros(len(self._kept), np.int32)
        spread[self._kept] = clusters
        return spread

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
        """Whether what was dropped lies around the clusters or far from them, or the clusters have
        valleys between them. If none of these holds, it is the long tail of skewed data."""
        if self._kept.all():
            return False
        whole, dropped = self.clusters._sum(self._run), self.dropped
        distances, weights = np.sqrt(dropped._errors(self._run, whole) + 1e-300), dropped.weights
        drift = np.average(dropped._means().minus(whole._means()) / distances[:, None], 0, weights)
        is_far = _quantile(distances, weights, 0.5) > _FAR_RADII * whole.radii[0]
        return bool(is_far or np.square(drift).sum() < 0.25 or self._are_separate())

    def _are_separate(self) -> bool:
        """Along the line to the nearest centre. Halves of one body are under 4 deviations apart."""
        run, clusters, entries = self._run, self.clusters, self._entries
        nearest, squares = np.zeros(len(clusters), np.int32), np.full(len(clusters), np.inf)
        for other in range(len(clusters)):
            gaps = clusters._gaps(run, clusters, other)
            is_nearer = (gaps > 0) & (gaps < squares)
            nearest[is_nearer], squares[is_nearer] = other, gaps[is_nearer]
        if np.isinf(squares).any():
            return False
        own, lengths = self._own, np.sqrt(squares)
        to_own, to_nearest = (
            entries._gaps(run, clusters, self._spread(ends))[self._kept]
            for ends in (own, nearest[own])
        )
        # By the law of cosines. Rounding must not take it beyond the distance itself.
        along = np.minimum(
            abs(to_own - to_nearest + squares[own]) / (2 * lengths[own]), np.sqrt(to_own)
        )
        variances = np.bincount(self._own, self._weights * along**2) / self.clusters.weights
        return bool(np.mean(lengths > 4.5 * np.sqrt(variances)) > 0.75)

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
    order = np.argsort(values, kind="stable")
    running = weights[order].cumsum()
    return float(values[order[np.searchsorted(running, share * running[-1])]])
