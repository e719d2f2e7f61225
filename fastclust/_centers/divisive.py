"""Top-down clustering by repeated 2-means (Steinbach, Karypis and Kumar, 2000)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.kept import kept
from fastclust._base.parameters import (
    check_integer,
    check_n_clusters,
    check_random_state,
    check_real,
    seed_of,
)
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Floats, Indices, Progress, RandomState
from fastclust._centers.columns import UsedColumns, narrowed, share_of, widened
from fastclust._centers.kmeans import check_model, warn_if_fewer
from fastclust._centers.lloyd import check_n_init
from fastclust._centers.reading import read_new_rows, read_rows
from fastclust._centers.steps import (
    Centers,
    Rows,
)
from fastclust._centers.transform import center_distances
from fastclust._native.centers import divide
from fastclust._native.run import number_by_size


@record
class DivisiveResult(Clustering):
    """The result of `divisive`.

    Attributes
    ----------
    centers : ndarray of float64, shape (n_clusters, n_columns)
        The mean of each cluster.
    cost : float
        The weighted sum of squared distances from the rows to their centres.
    splits : ndarray of float64, shape (n_clusters - 1, 4)
        The tree in SciPy's linkage layout, with the clusters as its leaves and the first split
        last: the two parts, the squared error of the cluster that was split, and its leaf count.
    columns : tuple of str or None
        The names of the fitted columns, by which `predict` matches those of a frame.

    Internal
    --------
    model, used
    """

    _title = "Divisive"

    centers: Floats
    cost: float
    splits: Floats
    columns: tuple[str, ...] | None
    model: Centers | None  # two for each row of `splits`: a row goes to the part of the nearer
    used: UsedColumns | None = None  # those of the model, if it lacks some

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster that each new row reaches by following the splits from the top."""
        values = narrowed(read_new_rows(new, self.centers.shape[1], self.columns).points, self.used)
        k = self.n_clusters
        labels = np.empty(len(values), np.int32)
        pending, n_done = [(2 * k - 2, np.arange(len(values), dtype=np.int32))], 0
        with start_run(n_threads, progress) as run:
            while pending:
                run.progress("labelling", n_done, len(values))
                node, subset = pending.pop()
                if node < k:
                    labels[subset], n_done = node, n_done + len(subset)
                    continue
                pair, children = self._forks[node - k]
                sides = pair.label(run, Rows(values, subset=subset), reports=False)
                parts = (_on_side(subset, sides, side) for side in (0, 1))
                pending += [own for own in zip(children, parts, strict=True) if len(own[1])]
        return labels

    @kept
    def _forks(self) -> list[tuple[Centers, list[int]]]:
        """By split: its two centres, and their nodes."""
        if self.model is None:
            return []
        children = self.splits[:, :2].astype(int).tolist()
        return [
            (self.model.take(slice(2 * at, 2 * at + 2)), own) for at, own in enumerate(children)
        ]

    def transform(self, new: Any, *, n_threads: int | None = None) -> Floats:
        """The distance from each new row to each cluster's mean."""
        values = read_new_rows(new, self.centers.shape[1], self.columns).points
        centers = Centers.at(narrowed(self.centers, self.used))
        with start_run(n_threads) as run:
            return center_distances(run, values, centers, self.used)

    def cut(self, n_clusters: int) -> Indices:
        """The labels as they were when there were `n_clusters`, numbered by falling size."""
        k = self.n_clusters
        n_clusters = check_integer(n_clusters, "n_clusters", high=k)
        tops = np.arange(2 * k - 1, dtype=np.int32)
        for split in reversed(range(k - n_clusters)):
            tops[self.splits[split, :2].astype(int)] = tops[k + split]
        # Of equal sizes, the cluster that was formed first comes first, as in a fit.
        formed = np.zeros(2 * k - 1, np.int32)
        formed[self.splits[::-1, :2].astype(int).ravel()] = np.arange(1, 2 * k - 1)
        labels: Indices = formed[tops][self.labels]
        with start_run(1) as run:
            number_by_size(run, labels, 2 * k - 1)
        return labels

    def _details(self) -> list[str]:
        return [f"cost: {self.cost:.6g} (sum of squared errors)"]

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        expect_array(self.centers, "centers", np.float64, (k, None))
        expect_array(self.splits, "splits", np.float64, (k - 1, 4), low=0)
        parts = self.splits[:, :2]
        expect(np.array_equal(np.sort(parts, axis=None), np.arange(2 * k - 2)), "splits")
        expect((parts < k + np.arange(k - 1)[:, None]).all(), "splits")
        expect(isinstance(self.cost, float), "cost")
        width = self.centers.shape[1]
        expect(self.used is None or self.used.n_columns == width, "used columns")
        if k > 1:
            check_model(self.model, 2 * k - 2, self.columns, used=self.used)
            expect(self.used or (self.model and self.model.anchors.shape[1] == width), "model")


def _cuts(X: Any, counts: list[int], **options: Any) -> Iterator[Indices]:
    tree = divisive(X, counts[-1], **options)
    return (tree.cut(min(k, tree.n_clusters)) for k in counts)


@Scan(fits=_cuts)
def divisive(
    X: Any,
    n_clusters: int,
    *,
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> DivisiveResult:
    """Start from one cluster, and keep halving the one with the largest squared error by 2-means.

    Parameters
    ----------
    X : array, data frame or sparse matrix, shape (n_rows, n_columns)
    n_clusters : int
        With fewer distinct rows than this, fewer clusters come back, with a warning.
    n_init : int or "auto"
        The starts of each split. "auto" is the best of 8 cuts of a sample, each improved row by
        row. A number asks for that many plain starts on all rows.
    max_iter, tol
        As for `kmeans`, for each split. `tol` is relative to the cluster that is being split.
    sample_weight, random_state, n_threads, progress
        As for `kmeans`.

    Returns
    -------
    DivisiveResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.divisive([[0.0], [1.0], [2.0], [10.0], [11.0], [50.0]], 3)
    >>> result.labels.tolist(), result.cut(2).tolist()
    ([0, 0, 0, 1, 1, 2], [0, 0, 0, 0, 0, 1])
    """
    space = read_rows(X)
    used = UsedColumns.of(space.points)
    rows = Rows(narrowed(space.points, used), space.read_weights(sample_weight))
    k = check_n_clusters(n_clusters, len(space))
    n_starts = check_n_init(n_init)
    max_iter, tol = check_integer(max_iter, "max_iter"), check_real(tol, "tol")
    rng = check_random_state(random_state)

    with start_run(n_threads, progress) as run:
        labels, sizes, means, errors, splits, anchors, offsets = divide(
            run, rows, k, n_starts or 0, max_iter, tol * share_of(used), int(rng.integers(2**63))
        )
    return DivisiveResult(
        labels=labels,
        sizes=sizes,
        params={
            "n_clusters": k,
            "n_init": n_starts or 1,
            "local_search": n_starts is None,
            "max_iter": max_iter,
            "tol": tol,
            "random_state": seed_of(random_state),
        },
        notes=warn_if_fewer(len(means), k),
        centers=widened(means, used),
        cost=math.fsum(errors.tolist()),
        splits=splits,
        columns=space.columns,
        used=used,
        model=Centers(anchors=anchors, offsets=offsets) if len(splits) else None,
    )


def _on_side(members: Indices, sides: Indices, side: int) -> Indices:
    parts = [members[block].compress(sides[block] == side) for block in row_blocks(len(members))]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
