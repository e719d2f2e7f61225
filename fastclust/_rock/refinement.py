"""Moves each row to the cluster under which its items are most likely. This is not the paper's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastclust._base.kept import keep, kept
from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._mixture.regroup import count_filled, seed_halves
from fastclust._native.rock import Chances
from fastclust._native.run import Run
from fastclust._rock.estimation import Estimate
from fastclust._rock.recipe import Recipe, Tally

MAX_PASSES = 300
# The temperature of each pass. At 1 a row's cluster is drawn by its chances, and at 0 is the best.
_SPLITTING = np.full(10, 0.75)
_SETTLING = np.full(4, 0.5)
_SEARCH_PASSES = 12
_HALVED_ROWS, _HALVED_PER_CLUSTER = 10_000, 500
_NEWBORNS = 60  # rows of the background, each tried as a cluster
_FEW_MOVED = 0.002  # of the rows: a search needn't wait for the last ones
_BARRED = -1e9  # a handicap that no cluster makes up for


class Refined(NamedTuple):
    labels: Indices  # just what the estimate gives
    estimate: Estimate
    recipe: Recipe
    score: float  # nats a row, over one cluster of the same rows
    is_stable: bool

    @property
    def k(self) -> int:
        return len(self.estimate.tally.sizes) - 1


@dataclass(frozen=True, eq=False)
class Refiner:
    """Also a `Learner`, for splitting and merging, if its rows are in a random order."""

    run: Run
    rows: ItemRows
    recipe: Recipe
    rng: np.random.Generator
    weights: Floats | None = None
    least_gain = 0.01

    @property
    def has_background(self) -> bool:
        return self.recipe.has_background

    @kept
    def _without_background(self) -> Refiner:
        return replace(self, recipe=self.recipe.with_background(False))

    def _following(self, recipe: Recipe, tally: Tally) -> Refiner:
        """With another recipe. Any tally of the rows spares it a count of its own."""
        other = replace(self, recipe=recipe)
        other._chances_by(lambda: tally)
        return other

    def _tally(self, labels: Indices, k: int) -> Tally:
        return Tally.of(self.run, self.rows, labels, k, self.weights)

    def _chances_by(self, count: Callable[[], Tally]) -> Chances:
        return keep(self, "_chances", lambda: Chances(self.run, self.recipe, count()))

    def estimate(self, labels: Indices, k: int) -> Estimate:
        tally = self._tally(labels, k)
        return Estimate(self.run, self._chances_by(lambda: tally), tally)

    def with_evidence(self, labels: Indices, k: int) -> Refiner:
        tally = self._tally(labels, k)
        return self._following(self.recipe.with_evidence(self.run, tally), tally)

    def refine(self, labels: Indices, k: int, *, in_full: bool = True) -> Refined:
        """Refit and reassign until no row moves. If that empties a cluster, the prior gives way."""
        labels, n_passes = labels.copy(), MAX_PASSES if in_full else _SEARCH_PASSES
        few_moved = 0 if in_full else int(_FEW_MOVED * len(labels))
        refiner = self
        for least_filled in (count_filled(labels), 0):
            chances = refiner._chances_by(lambda: self._tally(labels, k))
            limits = n_passes, few_moved, least_filled
            counts, n_moved, n_passes = chances.refine(
                self.run, self.rows, self.weights, labels, k, *limits, in_full
            )
            found = Estimate(self.run, chances, Tally(*counts))
            if n_moved >= 0:
                break
            refiner = self._following(self.recipe.cautious(), found.tally)
        fits = (found if refiner is self else self.estimate(labels, k)).fits()
        total = len(labels) if self.weights is None else self.weights.sum()
        return Refined(labels, found, refiner.recipe, float(fits.sum() / total), not n_moved)

    def drawn(
        self, labels: Indices, k: int, temperatures: Floats, within_pairs: bool = False
    ) -> Indices:
        """Draw each row's cluster by the counts of the other rows, once at each temperature."""
        chances, labels = self._chances_by(lambda: self._tally(labels, k)), labels.copy()
        drawing = self.rng, temperatures, within_pairs
        chances.draw(self.run, self.rows, self.weights, labels, k, *drawing)
        return labels

    def settle(self, labels: Indices, k: int, rival: Refined | None = None) -> Refined:
        drawn = self.drawn(labels, k, _SETTLING)
        is_whole = count_filled(drawn) >= count_filled(labels)
        return self.refine(drawn if is_whole else labels, k, in_full=False)

    def worth(self, labels: Indices, k: int, like: Refined | None = None) -> Floats:
        return self.estimate(labels, k).worth() / len(labels)

    def runners_up(self, fit: Refined) -> Indices:
        model = fit.estimate.model()
        barred = np.full(len(model.gains), _BARRED)
        return model.likeliest(self.run, self.rows, fit.labels, barred)

    def halve(self, labels: Indices, k: int) -> tuple[Indices, Floats]:
        plain, ones = self._without_background, np.ones(len(labels))
        sides, weights = seed_halves(self.rng, labels, k, ones, ones)
        seeded = replace(plain, recipe=plain.recipe.cautious(), weights=weights)
        near = seeded.estimate(sides, 2 * k).likeliest(self.rows)
        near = np.where(near >> 1 == labels, near, np.maximum(2 * labels, -1))
        few = np.arange(min(len(labels), max(_HALVED_ROWS, _HALVED_PER_CLUSTER * k)))
        of_few = replace(plain, rows=self.rows.take(few)) if len(few) < len(labels) else plain
        halves = of_few.drawn(near[few], 2 * k, _SPLITTING, within_pairs=True)
        if len(few) < len(labels):
            drawn = of_few.estimate(halves, 2 * k).likeliest(self.rows)
            halves = np.append(halves, np.where(drawn >> 1 == labels, drawn, near)[len(few) :])
        sizes = np.bincount(halves + 1, minlength=2 * k + 1)[1:]
        has_closed = np.append(sizes[::2] * sizes[1::2] == 0, False)
        halves = np.where(has_closed[labels], near, halves)  # it can be parted, if to no gain
        parts, whole = plain.estimate(halves, 2 * k).fits(), plain.estimate(labels, k).fits()
        gains = np.append((parts[:-1].reshape(k, 2).sum(axis=1) - whole[:k]) / len(labels), -np.inf)
        if self.has_background and len(outside := np.flatnonzero(labels < 0)) > 1:
            members, gains[k] = self._densest(labels, k, outside)
            halves[members] = 2 * k
        return halves, gains

    def _densest(self, labels: Indices, k: int, outside: Counts) -> tuple[Counts, float]:
        """Of the background's rows, those that would make the best cluster; and what they gain."""
        seeds = self.rng.permutation(outside)[: min(_NEWBORNS, len(outside) // 2)]
        tried, width = labels.copy(), k + len(seeds)
        tried[seeds] = np.arange(k, width)
        rows = self.rows.take(outside)
        for _ in range(3):
            found = self.estimate(tried, width).likeliest(rows)
            tried[outside] = np.where(found < k, -1, found)
        gains = self.worth(tried, width)[k:]
        return np.flatnonzero(tried == k + gains.argmax()), float(gains.max())
