"""Each cluster's chances of the items, as the core scores rows by them."""

from __future__ import annotations

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._native import rock as core
from fastclust._native.run import Run


@record
class ItemModel(Record):
    """The arrays of `fc_item_model` in csrc/items/likelihood.h."""

    starts: Counts
    clusters: Indices
    gains: Floats
    column_of: Indices
    costs: Floats
    priors: Floats
    weights: Floats
    has_background: bool = False  # one more cluster, the last, whose rows are outliers

    def __len__(self) -> int:
        return len(self.priors) - self.has_background

    def likeliest(
        self, run: Run, rows: ItemRows, own: Indices | None = None, handicaps: Floats | None = None
    ) -> Indices:
        by_item = (self.starts, self.clusters), self.gains, self.column_of
        scoring = self.costs, self.priors, self.weights
        return core.likeliest(run, rows, *by_item, *scoring, self.has_background, own, handicaps)

    def _validate(self) -> None:
        limit, width = 1e100, len(self.priors)
        expect(len(self) >= 0, "background")
        expect_array(self.priors, "priors", np.float64, (None,), -limit, limit)
        expect_array(self.costs, "costs", np.float64, (None, width), -limit, limit)
        expect_array(self.weights, "weights", np.float64, (None,), 0, limit)
        expect_array(
            self.column_of, "columns", np.int32, self.weights.shape, 0, len(self.costs) - 1
        )
        expect_array(self.clusters, "clusters", np.int32, (None,), 0, width - 1)
        expect_array(self.gains, "gains", np.float64, self.clusters.shape, 0, limit)
        expect_array(self.starts, "starts", np.int64, (len(self.weights) + 1,), 0, len(self.gains))
        expect((np.diff(self.starts) >= 0).all(), "starts")
