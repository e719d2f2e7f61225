"""What users hold of CURE."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Progress, Reals
from fastclust._centers.steps import Centers, Rows
from fastclust._inputs.merges import check_merges
from fastclust._inputs.points import read_new_points
from fastclust._native.run import Run


@record
class CureResult(Clustering):
    """The result of `cure`. Each row has the label of its nearest representative.

    Attributes
    ----------
    representatives : ndarray of shape (n_representatives, n_columns)
        The representatives of all clusters, after shrinking.
    representative_labels : ndarray of int32
        The cluster of each.
    sample_indices : ndarray
        The rows that were clustered, rising.
    sample_labels : ndarray of int32
        The cluster that merging put each of those in, and -1 for those dropped as outliers.
    merges : ndarray of shape (n_merges, 4)
        SciPy's linkage layout over the sample, until one cluster is left. Outliers never join it,
        so `cut` and SciPy need `to_linkage`.
    columns : tuple of str or None
        The names of the fitted columns, by which `predict` matches those of a frame.

    Internal
    --------
    sites
    """

    _title: ClassVar[str] = "CURE"

    sites: Centers  # the representatives, each a scattered row plus its shrinking
    representative_labels: Indices
    sample_indices: Indices | Counts
    sample_labels: Indices
    merges: Floats
    columns: tuple[str, ...] | None

    @property
    def representatives(self) -> Floats:
        positions = self.sites.positions
        positions.flags.writeable = False
        return positions

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster of each new row's nearest representative."""
        points = read_new_points(new, self.sites.anchors.shape[1], self.columns, packed=True)
        with start_run(n_threads, progress) as run:
            return label_rows(run, points.values, self.sites, self.representative_labels)

    def to_linkage(self) -> tuple[Floats, Indices | Counts]:
        """The hierarchy without the outliers, as a whole linkage matrix, and the rows it joins.

        Examples
        --------
        >>> import fastclust as fc
        >>> Z, rows = fc.cure([[0], [1], [5], [6], [20]], 2).to_linkage()
        >>> fc.cut(Z, 3)
        array([0, 0, 1, 1, 2], dtype=int32)
        """
        n = len(self.sample_indices)
        leaves = np.concatenate([np.arange(n), self.merges[:, 0].astype(np.intp)])
        while leaves.max() >= n:  # ends with one row from below each merge
            leaves = leaves[leaves]
        kept = self.sample_labels[leaves] >= 0
        matrix = self.merges[kept[n:]]
        matrix[:, :2] = (np.cumsum(kept) - 1)[matrix[:, :2].astype(np.intp)]
        return matrix, self.sample_indices[kept[:n]]

    def _details(self) -> list[str]:
        n_dropped = np.count_nonzero(self.sample_labels < 0)
        line = f"representatives: {len(self.sites):,}"
        return [f"{line}, chosen without {n_dropped:,} outlying rows" if n_dropped else line]

    def _validate(self) -> None:
        super()._validate()
        expect(isinstance(self.sites, Centers) and not self.sites.manhattan, "representatives")
        last, shape = self.n_clusters - 1, (len(self.sites),)
        expect_array(self.representative_labels, "representative labels", np.int32, shape, 0, last)
        expect_array(self.sample_indices, "sample", (np.int32, np.int64), (None,), low=0)
        shape = self.sample_indices.shape
        expect_array(self.sample_labels, "sample labels", np.int32, shape, -1, last)
        expect_array(self.merges, "merges", np.float64, (None, 4))
        check_merges(self.merges, len(self.sample_indices), "merges")
        if self.columns is not None:
            expect(isinstance(self.columns, tuple), "columns")
            expect(len(self.columns) == self.sites.anchors.shape[1], "columns")
            expect(all(isinstance(column, str) for column in self.columns), "columns")


def label_rows(run: Run, values: Reals, sites: Centers, site_labels: Indices) -> Indices:
    """The label of each checked row's nearest representative. A tie goes to the first."""
    labels = sites.label(run, Rows(values))
    for start in range(0, len(labels), 1 << 16):  # NumPy widens the indices that it is given
        chunk = labels[start : start + (1 << 16)]
        site_labels.take(chunk, out=chunk, mode="clip")
    return labels
