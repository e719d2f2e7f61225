"""Turns counts of items by cluster into a model, and says how well it fits."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.types import Counts, Flags, Floats
from fastclust._native.mixture import log
from fastclust._native.run import Run
from fastclust._rock.item_model import ItemModel
from fastclust._rock.recipe import Overall, Recipe, Tally

_LOG_LEAST_BACKGROUND = -4.0
_TINY = 1e-12


class Estimate:
    """A pass needs only some of the parts, so each is worked out when it is asked for.

    A row props up whichever cluster it is in. `handicaps` and the fits leave it out of the counts.
    """

    def __init__(self, run: Run, recipe: Recipe, tally: Tally, overall: Overall) -> None:
        self.run, self.recipe, self.k = run, recipe, len(tally.sizes) - 1
        is_binary = recipe.kind == "yes or no"
        if not recipe.weights.all():
            tally = tally.only(recipe.weights[tally.items] > 0)
        self.tally, self.kept = tally, tally.groups < self.k
        find_terms = recipe.terms_of_answers if is_binary else recipe.terms_by_column
        self.terms = find_terms(run, tally, overall)
        self.shares = log(run, (tally.sizes + 1) / (tally.sizes.sum() + self.k + 1))
        self.is_whole = self.kept.all()
        if recipe.has_background:
            self.background = (
                self.terms.overall if is_binary else recipe.background_in(run, tally, overall)
            )
            self.is_listed = tally.starts[1:] > tally.starts[:-1]

    @cached_property
    def model(self) -> ItemModel:
        recipe, terms, k, shares = self.recipe, self.terms, self.k, self.shares.copy()
        width, starts, excess = k + recipe.has_background, self._starts, np.zeros(0)
        costs, priors = terms.costs[:, :width].copy(), terms.offsets + recipe.pull * shares
        if recipe.has_background:  # it has every item, with gains that its costs keep positive
            excess, sizes = (self.background - terms.common)[self.is_listed], self.tally.sizes
            costs[:, k] = max(-excess.min(initial=0), 0)
            excess += costs[0, k]
            starts = starts + np.append(0, self.is_listed.cumsum())
            typical = (sizes[:k] * shares[:k]).sum() / max(sizes[:k].sum(), _TINY)
            shares[k] = max(shares[k], _LOG_LEAST_BACKGROUND)
            priors[k] = terms.overall_offset + recipe.pull * shares[k]
            # Small groups weigh in by their whole size, or a small cluster would draw outliers.
            priors += (1 - recipe.pull) * np.minimum(shares - typical, 0)
        return ItemModel(
            starts=starts,
            clusters=self._for_model(self.tally.groups, k),
            gains=self._for_model(terms.gains, excess),
            column_of=recipe.column_of,
            costs=costs,
            priors=priors[:width],
            weights=recipe.weights,
            has_background=recipe.has_background,
        )

    @property
    def handicaps(self) -> Floats:
        """By entry of the model: what its gain changes by."""
        return self._for_model(log(self.run, self.terms.left_out()), 0)

    @property
    def fits(self) -> Floats:
        """By group: the log-likelihood of its rows and of its size, over one cluster's."""
        terms, (_, items, groups, _, sizes) = self.terms, self.tally
        chances = terms.gains + log(self.run, terms.left_out())
        chances -= terms.costs[self.recipe.column_of[items], groups]
        fits = self._by_group(chances + (terms.common - terms.overall)[items])
        fits = fits + sizes * (terms.offsets - terms.overall_offset) + sizes * self.shares
        fits[self.k] = self.as_background[self.k]
        return fits

    @cached_property
    def as_background(self) -> Floats:
        """The same if the group's rows were in the background."""
        if not self.recipe.has_background:
            return np.zeros(self.k + 1)
        of_items = self._by_group((self.background - self.terms.overall)[self.tally.items])
        share: float = max(self.shares[self.k], _LOG_LEAST_BACKGROUND)
        return of_items + self.tally.sizes * share

    def _by_group(self, by_entry: Floats) -> Floats:
        masses = self.recipe.weights[self.tally.items] * self.tally.counts
        return np.bincount(self.tally.groups, masses * by_entry, self.k + 1).astype(float)

    def _for_model(self, by_entry: NDArray[Any], of_background: Any) -> NDArray[Any]:
        """The clusters' entries, with one for the background after those of each item."""
        own = by_entry if self.is_whole else by_entry[self.kept]
        if not self.recipe.has_background:
            return own
        is_own, ends = self._places
        merged = np.empty(len(is_own), own.dtype)
        merged[is_own], merged[ends] = own, of_background
        return merged

    @cached_property
    def _starts(self) -> Counts:
        """Among the clusters' entries."""
        return self.tally.starts if self.is_whole else self.tally.starts_among(self.kept)

    @cached_property
    def _places(self) -> tuple[Flags, Counts]:
        ends = self._starts[1:][self.is_listed]
        ends += np.arange(len(ends))
        is_own = np.ones(self._starts[-1] + len(ends), bool)
        is_own[ends] = False
        return is_own, ends
