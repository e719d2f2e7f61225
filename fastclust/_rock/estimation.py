"""Turns counts of items by cluster into a model, and says how well it fits."""

from __future__ import annotations

from typing import NamedTuple

from fastclust._base.types import Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._native.rock import Chances
from fastclust._native.run import Run
from fastclust._rock.item_model import ItemModel
from fastclust._rock.recipe import Tally


class Estimate(NamedTuple):
    """A pass needs only some of the parts, so each is worked out when it is asked for."""

    run: Run
    chances: Chances
    tally: Tally

    def model(self) -> ItemModel:
        return ItemModel(**self.chances.model(self.run, self.tally))

    def fits(self) -> Floats:
        """By group: the log-likelihood of its rows and of its size, over one cluster's.

        Each row is judged by the counts of the others.
        """
        return self.chances.fits(self.run, self.tally)[0]

    def worth(self) -> Floats:
        """By cluster: the same over the background's."""
        fits, as_background = self.chances.fits(self.run, self.tally)
        return (fits - as_background)[:-1]

    def likeliest(self, rows: ItemRows) -> Indices:
        """What the model gives."""
        return self.chances.likeliest(self.run, self.tally, rows)
