"""What users hold of BIRCH. A tree gives results and a result holds a tree, so both are here."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.parameters import check_n_clusters
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices, Progress
from fastclust._base.warnings import warn
from fastclust._birch.entries import Plan, all_entries, cluster_entries, condense
from fastclust._birch.features import Features
from fastclust._birch.linking import Method
from fastclust._birch.refine import Fit, fit_of_entries, label_rows
from fastclust._birch.tree import FeatureTree
from fastclust._centers.steps import Centers, Rows
from fastclust._centers.transform import center_distances
from fastclust._describe.rows import describe_data
from fastclust._describe.table import TableDescription
from fastclust._inputs.points.chunks import Chunks


class CFTree(FeatureTree):
    """A running summary of any number of rows in bounded space: the first phase of BIRCH.

    Each row joins the closest leaf entry if that keeps the entry within the threshold, and starts a
    new entry if not. Past a limit the threshold grows and the tree is rebuilt from its entries.

    Parameters
    ----------
    threshold : float
        The largest radius or diameter of an entry. It grows only past `max_entries` or `memory`.
        At 0 the tree finds its own, and keeps dense entries tight however far that grows.
    max_entries : int, optional
        The most leaf entries. It is 5,000 if there is no threshold and no `memory` either.
    memory : int or str, optional
        The most bytes that the tree may hold, also while it is rebuilt, such as "100MB".
    branching, leaf_size : int
        The most entries in an inner node and in a leaf, from 2 to 2,048.
    page_size : int, optional
        Derive `branching` and `leaf_size` from a page of this many bytes, as the paper does.
    absorb : {"radius", "diameter"}
        What the threshold bounds.
    distance : {"D0", "D1", "D2", "D3", "D4"}
        What makes an entry the closest: the Euclidean or Manhattan distance between the means, the
        root mean squared distance between the two's rows, the diameter of their union, or the
        increase in the sum of squared deviations.

    Examples
    --------
    >>> import fastclust as fc
    >>> tree = fc.CFTree(threshold=4).insert([[20, 20], [21, 26], [90, 90]])
    >>> tree.weights.tolist(), tree.centers.tolist()
    ([2.0, 1.0], [[20.5, 23.0], [90.0, 90.0]])
    >>> [part[0].tolist() for part in tree.classic()]
    [2.0, [41.0, 46.0], 1917.0]
    """

    def cluster(
        self,
        n_clusters: int,
        *,
        method: Method = "ward",
        condense_to: int | None = None,
        drop_outliers: bool = True,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> BirchResult:
        """Cluster the entries: phases 2 and 3 of `birch`, which explains the parameters.

        The result has centres and `predict` but no labels, and its `tree` is a condensed copy of
        this one. This tree doesn't change, and can go on taking rows.
        """
        plan = Plan.check(n_clusters, method, condense_to, drop_outliers)
        with start_run(n_threads, progress) as run:
            with self._lock:
                condensed = condense(run, self, plan.condense_to)
                condensed = self.copy() if condensed is self else condensed
            check_n_clusters(n_clusters, condensed.n_rows)
            clusters, dropped = cluster_entries(run, all_entries(run, condensed), plan)
            fit = fit_of_entries(run, clusters, dropped, None)
        note = "A tree doesn't keep its rows, so there are no labels. Use predict."
        params = {"threshold": self._options["threshold"]}
        return build_result(condensed, plan, dropped, fit, params, (note,))


class _LentTree:
    """A field that gives a copy each time it is read, so that the result can't be changed."""

    def __get__(self, result: BirchResult | None, owner: type) -> CFTree:
        if result is None:
            raise AttributeError("tree")  # which tells `dataclass` that there is no default
        tree: CFTree = vars(result)["tree"]
        return tree._lend()

    def __set__(self, result: BirchResult, tree: CFTree) -> None:
        vars(result)["tree"] = tree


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
        The summary of the rows. Each reading gives a copy, so keep it in a variable to add to it.
    dropped_weight : float
        The weight of the entries that were left out of phase 3 as outliers.
    columns : tuple of str or None
        The names of the fitted columns, by which `predict` matches those of a frame.

    Internal
    --------
    means, reach, numbers, description
    """

    _title = "BIRCH"

    radii: Floats
    tree: CFTree = _LentTree()  # type: ignore[assignment]
    dropped_weight: float
    columns: tuple[str, ...] | None
    # These keep the order of phase 3, so that a tie in `predict` falls as it did in the fit.
    means: Centers
    reach: Floats | None
    numbers: Indices  # the cluster of each mean
    description: TableDescription | None = None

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

    def transform(self, new: Any, *, n_threads: int | None = None) -> Floats:
        """The distance from each new row to each cluster's centre. `new` is as for `predict`."""
        chunks = Chunks(new, None, "new", self.means.anchors.shape[1], self.columns)
        centers = Centers.at(self.centers)
        with start_run(n_threads) as run:
            return np.concatenate(
                [center_distances(run, rows.values, centers) for rows, _ in chunks]
            )

    def describe(self, *, data: Any = None) -> TableDescription:
        """Each cluster's share, the columns that set it apart, and a typical row.

        `data` is a table about the fitted rows. A result of `cluster` needs none.
        """
        if data is not None:
            return describe_data(self, data)
        if self.description is None:
            raise ValueError("BIRCH keeps no rows to describe: pass the fitted ones as `data`")
        return self.description

    def _details(self) -> list[str]:
        lines = [repr(self.tree)]
        if self.dropped_weight:
            lines.append(f"sparse entries of weight {self.dropped_weight:,.10g} shaped no cluster")
        return lines

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        expect(isinstance(vars(self)["tree"], CFTree), "tree")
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


def build_result(
    tree: CFTree,
    plan: Plan,
    dropped: Features,
    fit: Fit,
    params: dict[str, Any],
    notes: tuple[str, ...],
) -> BirchResult:
    """The result, without any centre that drew no rows. Warns if there are too few clusters."""
    if not len(fit.order):
        raise ValueError("outlier_factor marks every row as an outlier: raise it")
    if len(fit.order) < plan.n_clusters:
        warn(_why_fewer(tree, plan, len(fit.order)))
    used = np.sort(fit.order)
    return BirchResult(
        labels=fit.labels,
        sizes=fit.sizes,
        params=plan.params | tree.params | params,
        notes=notes,
        radii=fit.radii[fit.order],
        tree=tree,
        dropped_weight=float(dropped.weights.sum()),
        columns=tree._columns,
        means=fit.centers.take(used),
        reach=None if fit.reach is None else fit.reach[used],
        numbers=np.argsort(fit.order).astype(np.int32),
    )


def _why_fewer(tree: CFTree, plan: Plan, n_found: int) -> str:
    if tree.n_entries > plan.condense_to and plan.condense_to < 2 * plan.n_clusters:
        cause = "the condensed tree has too few entries: raise condense_to"
    elif tree.n_entries >= plan.n_clusters:
        cause = "the others ended without rows: lower n_clusters"
    elif tree.threshold == 0:
        cause = "the data has no more distinct rows: lower n_clusters"
    elif tree.n_rebuilds:
        cause = "the tree has too few entries: raise max_entries or memory"
    else:
        cause = "the tree has too few entries: lower threshold"
    return f"BIRCH found {n_found} of the {plan.n_clusters} clusters asked for, since {cause}"
