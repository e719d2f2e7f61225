"""The result of BIRCH."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices, Progress
from fastclust._birch.refine import label_rows
from fastclust._birch.tree import CFTree
from fastclust._centers.steps import Centers, Rows
from fastclust._inputs.points.chunks import Chunks


@record
class BirchResult(Clustering):
    """The result of `birch` or `CFTree.cluster`.

    Attributes
    ----------
    labels : ndarray of int32, or None
        The cluster of each row. None if the rows could be read only once.
    sizes : ndarray of int64
        The number of rows in each cluster. Without labels, it is counted by whole entries.
    centers : ndarray
        The centre of each cluster.
    radii : ndarray
        The root mean squared distance of each cluster's rows from its centre.
    tree : CFTree
        The summary of the rows. Adding to it doesn't change the clusters or `predict`.
    dropped_weight : float
        The weight of the entries that were left out of phase 3 as outliers.
    """

    _title = "BIRCH"

    radii: Floats
    tree: CFTree
    dropped_weight: float
    columns: tuple[str, ...] | None
    # These keep the order of phase 3, so that a tie in `predict` falls as it did in the fit.
    means: Centers
    reach: Floats | None
    numbers: Indices  # the cluster of each mean

    @property
    def centers(self) -> Floats:
        centers = self.means.positions[np.argsort(self.numbers)]
        centers.flags.writeable = False
        return centers

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster with the nearest centre, or -1 for a row that `outlier_factor` marks.

        `new` may come in chunks, in any of the forms that `birch` takes.
        """
        chunks = Chunks(new, None, "new", self.means.anchors.shape[1], self.columns)
        numbers = np.append(self.numbers, np.int32(-1))
        with start_run(n_threads, progress) as run:
            parts = [
                numbers[label_rows(run, Rows(points.values), self.means, self.reach)]
                for points, _ in chunks
            ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _details(self) -> list[str]:
        lines = [repr(self.tree)]
        if self.dropped_weight:
            lines.append(f"sparse entries of weight {self.dropped_weight:,.10g} shaped no cluster")
        return lines

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        expect(isinstance(self.tree, CFTree), "tree")
        expect(isinstance(self.dropped_weight, float), "dropped_weight")
        expect(isinstance(self.means, Centers), "means")
        self.means._validate()
        expect(len(self.means) == k and not self.means.manhattan, "means")
        expect_array(self.radii, "radii", np.float64, (k,), low=0)
        expect_array(self.numbers, "numbers", np.int32, (k,))
        expect(np.array_equal(np.sort(self.numbers), np.arange(k)), "numbers")
        if self.reach is not None:
            expect_array(self.reach, "reach", np.float64, (k,), low=0)
        if self.columns is not None:
            expect(isinstance(self.columns, tuple), "columns")
            expect(len(self.columns) == self.means.anchors.shape[1], "columns")
            expect(all(isinstance(column, str) for column in self.columns), "columns")
