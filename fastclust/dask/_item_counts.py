"""How many rows of each cluster have each item. These counts add up across partitions."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices
from fastclust._describe.items import Description
from fastclust._inputs.item_rows import ItemRows
from fastclust._native.encode import rank_cells
from fastclust._native.rock import Chances
from fastclust._native.run import Run
from fastclust._rock.estimation import Estimate
from fastclust._rock.item_model import ItemModel
from fastclust._rock.recipe import Recipe, Tally


@dataclass(frozen=True, eq=False)
class ItemCounts:
    """Sparse, by group: the k clusters, and last the outliers."""

    sizes: Floats  # by group
    cells: Counts  # item * (k + 1) + group, rising
    counts: Floats

    @classmethod
    def of(
        cls, run: Run, rows: ItemRows | None, labels: Indices, k: int, weights: Floats | None
    ) -> ItemCounts:
        """Points have no `rows` of items, and only their sizes are counted."""
        if rows is None:
            sizes = np.roll(np.bincount(labels + 1, minlength=k + 1), -1).astype(float)
            return cls(sizes, np.empty(0, np.int64), np.empty(0))
        items, groups, counts, sizes = Tally.of(run, rows, labels, k, weights)
        return cls(sizes, items.astype(np.int64) * (k + 1) + groups, counts)

    def __add__(self, other: ItemCounts) -> ItemCounts:
        cells, places = np.unique(np.append(self.cells, other.cells), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts)).astype(float)
        return ItemCounts(self.sizes + other.sizes, cells, counts)

    def equals(self, other: ItemCounts) -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def to_model(self, run: Run, recipe: Recipe) -> ItemModel:
        items, groups = np.divmod(self.cells, len(self.sizes))
        known = slice(np.searchsorted(items, len(recipe.weights)))
        places = items[known].astype(np.int32), groups[known].astype(np.int32)
        tally = Tally(*places, self.counts[known], self.sizes)
        return Estimate(run, Chances(run, recipe, tally), tally).model()

    def describe(self, of_sample: Description, order: Indices) -> Description:
        """With the sizes and items of all rows."""
        items, groups = np.divmod(self.cells, len(self.sizes))
        overall = np.bincount(items, self.counts)[items].astype(float)
        sizes, n_top = self.sizes.astype(np.int64), of_sample.items.shape[1]
        with start_run(1) as run:
            top = rank_cells(run, groups, self.counts, overall, sizes, n_top)[order]
        # A place that no item fills is -1, and reads the appended value.
        return replace(
            of_sample,
            n_rows=int(sizes.sum()),
            sizes=sizes[order],
            items=np.append(items, np.int64(-1))[top].astype(np.int32),
            counts_inside=np.append(self.counts, np.int64(0))[top].astype(np.int64),
            counts_overall=np.append(overall, np.int64(0))[top].astype(np.int64),
        )
