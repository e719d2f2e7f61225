"""A tree's cut as a result: labelled rows, of which the nearest decides for a new one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Progress, Reals
from fastclust._describe.rows import describe_data, describe_sample, points_of
from fastclust._describe.table import TableDescription
from fastclust._inputs.points import are_sparse
from fastclust._inputs.points.rows import bounded, read_matrix
from fastclust._native.neighbors import nearest
from fastclust._spaces.space import KeptRows, Space, point_space

_MOST_HOSTS = 10_000  # of a cluster, since each pattern of gaps needs a search of its own


@record
class CutResult(Clustering):
    """What `cluster` returns for the cut of a tree. A new row goes with its nearest fitted row.

    It also holds the clusters of HDBSCAN or communities where those were found on rescaled
    columns, a sample or the complete rows. `params["method"]` says which.

    Attributes
    ----------
    scales : ndarray of float64, or None
        The power of two by which each column was divided, if their units were unlike.
    sample_indices : ndarray of int64, or None
        The rows that were cut, if not all. The others were labelled as new rows are.

    Internal
    --------
    rows, row_labels
    """

    _title = "Cut"

    rows: KeptRows  # over `scales`
    row_labels: Indices
    scales: Floats | None = None
    sample_indices: Counts | None = None

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster of the nearest fitted row, for each new row.

        Numbers with gaps go by their other columns. A place with a gap is noise.
        """
        try:
            queries, _ = self.rows.meet(new, n_threads=n_threads)
        except ValueError:
            if not (self.rows.metric == "euclidean" or self.rows.space.facts.reads == "angles"):
                raise
            if self.rows.values is None or are_sparse(new):
                raise
            values = read_matrix(new, "new", self.rows.n_columns, self.rows.columns)[0]
            if not np.isnan(values).any():
                raise
            return self._predict_with_gaps(values, n_threads)
        with start_run(n_threads, progress) as run:
            if not len(queries):
                return np.full(queries.n_given, -1, np.int32)
            hosts = self.rows.nearest(run, rescaled(queries, self.scales), 1)[0]
        return queries.spread(self.row_labels[hosts[:, 0]])

    def _predict_with_gaps(self, values: Reals, n_threads: int | None) -> Indices:
        gaps = np.isnan(values)
        labels = self.predict(np.where(gaps, 0, values), n_threads=n_threads)
        rows = np.flatnonzero(gaps.any(axis=1))
        labels[rows] = -1
        if self.rows.metric != "euclidean":
            return labels
        rows, groups = rows[~gaps[rows].all(axis=1)], self.row_labels + 1
        draws = np.random.default_rng(0).random(len(groups))
        is_host = draws * np.bincount(groups)[groups] < _MOST_HOSTS
        new = values[rows] / (1.0 if self.scales is None else self.scales)
        hosts = np.asarray(self.rows.values)[is_host]
        patterns, which = np.unique(~gaps[rows], axis=0, return_inverse=True)
        with start_run(n_threads) as run:
            for at, filled in enumerate(patterns):
                own = which.ravel() == at
                queries, targets = (_as_space(part[:, filled]) for part in (new[own], hosts))
                found = nearest(run, queries, targets, 1)[0][:, 0]
                labels[rows[own]] = self.row_labels[is_host][found]
        return labels

    def describe(self, *, data: Any = None) -> TableDescription:
        """Each cluster's share, the columns that set it apart, and a typical row.

        `data` is another table about the same rows, to describe them by in place of the fitted one.
        """
        if data is not None:
            return describe_data(self, data)
        values, columns = points_of(self.rows)
        values = values if self.scales is None else values * self.scales
        return describe_sample(self, values, columns, self.row_labels, self.sample_indices)

    def _validate(self) -> None:
        super()._validate()
        expect(isinstance(self.rows, KeptRows), "kept rows")
        self.rows._validate()
        n_kept, n_rows = len(self.rows), self._count_rows()
        expect(n_kept and self.rows.ids is None, "kept rows")
        expect_array(self.row_labels, "kept labels", np.int32, (n_kept,), -1, self.n_clusters - 1)
        if self.scales is not None:
            expect(self.rows.metric == "euclidean" and self.rows.sparse is None, "scales")
            expect_array(self.scales, "scales", np.float64, (self.rows.n_columns,), 1)
        if self.sample_indices is None:
            expect(n_kept == n_rows, "kept rows")
        else:
            expect_array(self.sample_indices, "sample", np.int64, (n_kept,), low=0)


def _as_space(values: Reals) -> Space:
    return point_space(bounded(np.ascontiguousarray(values, float), None), "euclidean")


def rescaled(space: Space, scales: Floats | None) -> Space:
    if scales is None:
        return space
    if space.values is None:
        raise TypeError("new is sparse, and the fitted rows were dense: use .toarray()")
    return replace(space, values=np.divide(space.values, scales, order="C"))


def of_larger_data(
    result: CutResult, order: Indices, sizes: Any, rows: Any, labels: Any
) -> CutResult:
    """A cut of these rows, as that of the larger data, whose clusters come in this order."""
    rows = rows if result.sample_indices is None else rows[result.sample_indices]
    numbers = np.full(result.n_clusters + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return replace(
        result,
        labels=labels,
        sizes=sizes,
        notes=(f"cut a sample of {len(rows):,} rows; the others go with the nearest of those",),
        row_labels=numbers[result.row_labels],
        sample_indices=rows.astype(np.int64),
    )
