"""BIRCH: a tree for each partition, merged in a fixed order, and one global step."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from fastclust._base.parameters import check_integer, check_n_clusters, check_real
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Progress
from fastclust._birch.api import new_tree
from fastclust._birch.entries import Plan, all_entries, cluster_entries, condense
from fastclust._birch.linking import Method
from fastclust._birch.options import TreeOptions
from fastclust._birch.refine import Fit, moved_centers, outlier_reach, pulling_reach
from fastclust._birch.result import BirchResult, CFTree, build_result
from fastclust._inputs.points import read_new_points
from fastclust._native.run import Run
from fastclust.dask._partitions import PointPartitions
from fastclust.dask._passes import means, order_by_size, tally
from fastclust.dask._result import OnDask


@record
class DaskBirchResult(OnDask, BirchResult):
    """A `BirchResult` with lazy labels."""

    _local = BirchResult


def birch(
    X: Any,
    n_clusters: int,
    *,
    refine_passes: int = 1,
    sample_weight: Any = None,
    method: Method = "ward",
    condense_to: int | None = None,
    drop_outliers: bool = True,
    outlier_factor: float | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **tree_options: Unpack[TreeOptions],
) -> DaskBirchResult:
    """`fastclust.birch` for a Dask array or frame, which is read `refine_passes` + 2 times.

    Each partition gets a tree under the limits in `tree_options`. The trees merge in a fixed order,
    so the result depends on the partitions, but not on the workers.

    Examples
    --------
    >>> import dask.array as da, fastclust as fc
    >>> X = da.asarray([[0.0], [1.0], [2.0], [10.0], [11.0]]).rechunk(2)
    >>> result = fc.dask.birch(X, 2)
    >>> result.labels.compute().tolist(), result.centers.tolist()
    ([0, 0, 0, 1, 1], [[1.0], [10.5]])
    """
    plan = Plan.check(n_clusters, method, condense_to, drop_outliers)
    refine_passes = check_integer(refine_passes, "refine_passes", low=0)
    if outlier_factor is not None:
        outlier_factor = check_real(outlier_factor, "outlier_factor", high=1e9, above=True)
    empty = new_tree(plan.n_clusters, tree_options)
    with start_run(n_threads, progress) as run:
        parts = PointPartitions(X, sample_weight, n_threads)
        run.progress("building trees", 0, 1)
        tree = parts.read(_grow_tree, *parts.weights, empty=empty, **parts.layout).fold(
            _merge_trees
        )
        if tree is None:
            raise ValueError("X has no rows")
        check_n_clusters(plan.n_clusters, tree.n_rows)
        entries = all_entries(run, condense(run, tree, plan.condense_to))
        clusters, dropped = cluster_entries(run, entries, plan)

        centers, reach = clusters._means(), outlier_reach(clusters, outlier_factor)
        pull = pulling_reach(run, clusters, dropped) if reach is None else reach
        for done in range(refine_passes):
            run.progress("refining", done, refine_passes)
            centers = moved_centers(centers, *means(parts.rows, centers, pull))
        run.progress("labelling", 0, 1)
        drawn = tally(parts.rows, centers, reach)

    order = order_by_size(drawn.sizes)
    radii = np.sqrt(drawn.errors / np.where(drawn.weights > 0, drawn.weights, 1))
    fit = Fit(centers, reach, radii, order, drawn.sizes[order])
    params = {"refine_passes": refine_passes, "outlier_factor": outlier_factor}
    model = build_result(tree, plan, dropped, fit, params, ())
    return DaskBirchResult.of(model, parts, tree.n_rows)


def _grow_tree(run: Run, part: Any, weights: Any = None, *, empty: CFTree, **layout: Any) -> CFTree:
    return empty.copy().insert(read_new_points(part, **layout), weights)


def _merge_trees(run: Run, trees: list[CFTree]) -> CFTree:
    merged = trees[0].copy()  # a task must leave its input as it was
    for tree in trees[1:]:
        merged.merge(tree.copy())
    return merged
