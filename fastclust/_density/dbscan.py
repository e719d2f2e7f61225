"""DBSCAN: clusters as connected regions of high density."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.parameters import check_integer, check_real
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Counts, Flags, Indices, Progress
from fastclust._native import neighbors as native
from fastclust._native.run import number_by_size
from fastclust._spaces.metrics import (
    Metric,
    lists_metrics,
)
from fastclust._spaces.space import KeptRows, read_space

_MANY_COLUMNS = 32


@record
class DBSCANResult(Clustering):
    """The result of `dbscan`.

    Attributes
    ----------
    is_core : ndarray of bool
        Whether each row has at least `min_samples` rows, or that much weight, within `eps`.
    is_border : ndarray of bool
        Whether each row is in a cluster without being core.

    Internal
    --------
    core_rows
    """

    _title: ClassVar[str] = "DBSCAN"

    is_core: Flags
    core_rows: KeptRows

    @property
    def is_border(self) -> Flags:
        return (self.labels >= 0) & ~self.is_core

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster of each new row's nearest core row within `eps`, or -1.

        With ``metric="precomputed"``, `new` holds the distances from the new rows to all fitted
        rows, dense or sparse.
        """
        queries, _ = self.core_rows.meet(new, allow_sparse=True, n_threads=n_threads)
        with start_run(n_threads, progress) as run:
            if not self.n_clusters or not len(queries):
                return np.full(queries.n_given, -1, np.int32)
            nearest = self.core_rows.nearest_within(run, queries, self.params["eps"])
        return queries.spread(self._core_labels.take(nearest))

    @kept
    def _core_labels(self) -> Indices:
        """With a last entry for row -1."""
        return np.append(self.labels[self.is_core], np.int32(-1))

    def _details(self) -> list[str]:
        n_core = int(np.count_nonzero(self.is_core))
        lines = [f"core rows: {n_core:,}; border rows: {int(self.sizes.sum()) - n_core:,}"]
        encoding = self.core_rows.encoding
        return lines if encoding is None else [*lines, f"read as {encoding.reading}"]

    def _validate(self) -> None:
        super()._validate()
        expect(self.labels is not None, "labels")
        expect_array(self.is_core, "is_core", np.bool_, (len(self.labels),))
        expect(isinstance(self.core_rows, KeptRows), "core rows")
        self.core_rows._validate()
        expect(len(self.core_rows) == np.count_nonzero(self.is_core), "core rows")
        expect(bool(len(self.core_rows)) == bool(self.n_clusters), "core rows")
        eps = self.params.get("eps")
        expect(isinstance(eps, float) and 0 <= eps < np.inf, "eps")


@Scan(refusal="dbscan takes no number of clusters: see fc.suggest_eps")
@lists_metrics()
def dbscan(
    X: Any,
    eps: float,
    min_samples: int = 5,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    sample_weight: Any = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> DBSCANResult:
    """Find clusters of any shape, and the noise between them, by density.

    A core row has at least `min_samples` rows within `eps`, itself included. Core rows within
    `eps` of each other share a cluster. Any other row joins the cluster of its nearest core row
    within `eps`, or else is noise. The result is exact, and memory is linear at any `eps`.

    Parameters
    ----------
    X : array-like, data frame or Sets
        The rows, or their distances with ``metric="precomputed"``.
    eps : float
        The greatest distance at which two rows are neighbours. `suggest_eps` proposes one.
    min_samples : int
        How many rows, or how much weight, make a row core.
    metric : str
        {metrics}
        With "geographic", `eps` is in metres.
    p : float, optional
        The power of the Minkowski metric.
    sample_weight : array-like, optional
        How many rows each row counts for. A row of weight 0 is never core.
    n_threads : int, optional
        By default, every processor that the process may use.
    progress : bool or callable
        True draws a bar. A callable is given (stage, done, total).

    Returns
    -------
    DBSCANResult

    Notes
    -----
    Of equally near core rows, a border row takes the one with the lowest first coordinate (then
    the second, and so on), so the partition doesn't depend on the order of the rows. For sets it
    is the lowest item, and for a precomputed matrix the lowest row number.

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.dbscan([[0], [1], [2], [10], [11], [50]], eps=1.5, min_samples=2)
    >>> result.labels.tolist()
    [0, 0, 0, 1, 1, -1]
    >>> result.predict([[12], [30]]).tolist()
    [1, -1]
    """
    eps = check_real(eps, "eps")
    min_samples = check_integer(min_samples, "min_samples")
    with start_run(n_threads, progress) as run:
        space = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        weights = space.read_weights(sample_weight)
        labels, is_core, n_clusters, _ = native.dbscan(run, space, eps, min_samples, weights)
        _, sizes = number_by_size(run, labels, n_clusters)
    return DBSCANResult(
        labels=space.spread(labels),
        sizes=sizes,
        is_core=space.spread(is_core, False),
        core_rows=space.keep(np.flatnonzero(is_core)),
        params={"eps": eps, "min_samples": min_samples, **space.params},
        notes=_advise(sizes, eps, min_samples, space.n_columns),
    )


def _advise(sizes: Counts, eps: float, min_samples: int, n_columns: int) -> tuple[str, ...]:
    """Notes for a fit that tells no rows apart."""
    if not len(sizes):
        return (
            f"Every row is noise: none has {min_samples} rows within eps={eps:g}. "
            "fastclust.suggest_eps proposes an eps for this data.",
        )
    if sizes[0] < 0.95 * sizes.sum():
        return ()
    advice = "If you expect more, lower eps, or let fastclust.hdbscan try every density."
    if n_columns >= _MANY_COLUMNS:
        advice = "In many columns density seldom parts groups: try fastclust.communities."
    return (
        f"{'Nearly all' if len(sizes) > 1 else 'All'} clustered rows are in one cluster. {advice}",
    )
