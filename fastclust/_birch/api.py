"""`birch`: the four phases in turn."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._birch.entries import ENTRIES_PER_CLUSTER, Method, Plan, cluster_entries, condense
from fastclust._birch.refine import label_all, label_rows, outlier_reach, pulling_reach, refine
from fastclust._birch.result import BirchResult
from fastclust._centers import Centers, Rows
from fastclust._cftree import CFTree, Features
from fastclust._cftree.options import DEFAULT_ENTRIES, NAMES
from fastclust._inputs.chunks import Chunks
from fastclust._inputs.parameters import check_integer, check_n_clusters, check_real
from fastclust._native.run import Run, number_by_size
from fastclust._runtime import start_run
from fastclust._types import Counts, Floats, Indices, Progress
from fastclust._warnings import warn

_ONE_PASS = (
    "X is an iterator and could be read only once, so there are no labels and the centres are not "
    "refined. Use predict, or pass a function that returns the chunks."
)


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
    **tree_options: Any,
) -> BirchResult:
    """Cluster data of any length in bounded memory, by summarising it in a CF tree.

    Parameters
    ----------
    X : array, frame, memory map, iterable of chunks, or function that returns such an iterable
        An iterator allows one pass only, which gives centres and `predict` but no labels. Anything
        else is read `refine_passes` + 2 times: for the tree, to refine, and to label.
    n_clusters : int
    refine_passes : int
        How often each row goes to the nearest centre, and the centres to the mean of their rows.
    sample_weight : array, optional
        One weight for each row, across all chunks.
    method : {"ward", "centroid", "average", "complete", "single"} or callable
        How the entries are clustered. A callable, such as `fastclust.kmeans`, is called as
        ``method(centers, n_clusters, sample_weight=weights)`` and returns labels or a result.
    condense_to : int, optional
        A tree with more entries is condensed to this many for `method`. By default it is 10,000,
        or 20 for each cluster if that is more.
    drop_outliers : bool
        Keep entries under a quarter of the mean weight from shaping the clusters, unless they form
        a well-separated group of three rows or more. Their rows are still labelled.
    outlier_factor : float, optional
        Label a row -1 if it lies more than this many radii from its cluster's centre. The paper
        uses 2.
    n_threads : int, optional
    progress : bool or callable
    **tree_options
        `threshold`, `max_entries`, `memory` and the other options of `CFTree`. Without any of these
        three, the tree holds 5,000 entries, or 20 for each cluster if that is more.

    Returns
    -------
    BirchResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.birch([[0.0], [1.0], [2.0], [10.0], [11.0]], 2)
    >>> result.labels.tolist(), result.centers.tolist()
    ([0, 0, 0, 1, 1], [[1.0], [10.5]])
    """
    plan = Plan.check(n_clusters, method, condense_to, drop_outliers)
    refine_passes = check_integer(refine_passes, "refine_passes", low=0)
    if outlier_factor is not None:
        outlier_factor = check_real(outlier_factor, "outlier_factor", high=1e9, above=True)
    tree = new_tree(plan.n_clusters, tree_options)
    with start_run(n_threads, progress) as run:
        chunks = Chunks(X, sample_weight)
        check_n_clusters(n_clusters, chunks.n_rows or n_clusters)
        for points, weights in chunks:
            tree._insert(run, points, weights)
        check_n_clusters(n_clusters, tree.n_rows)
        clusters, dropped = cluster_entries(run, condense(run, tree, plan.condense_to), plan)
        centers, reach = clusters._means(), outlier_reach(clusters, outlier_factor)

        if chunks.is_one_shot:
            if refine_passes:
                warn(f"{_ONE_PASS} With refine_passes=0 there is no warning.")
            params = {"refine_passes": 0, "outlier_factor": outlier_factor}
            return unlabelled_result(run, tree, plan, clusters, dropped, reach, params, _ONE_PASS)

        pull = pulling_reach(clusters, dropped) if reach is None else reach
        for _ in range(refine_passes):
            centers = refine(run, chunks, centers, pull)
        labels, radii = label_all(run, chunks, tree.n_rows, centers, reach)
        order, sizes = number_by_size(run, labels, len(centers))
    params = {"refine_passes": refine_passes, "outlier_factor": outlier_factor}
    return build_result(tree, plan, dropped, centers, reach, radii, order, sizes, labels, params)


def new_tree(n_clusters: int, tree_options: dict[str, Any]) -> CFTree:
    """An empty tree whose default entry limit leaves room for this many clusters."""
    unknown = [name for name in tree_options if name not in NAMES]
    if unknown:
        raise TypeError(f"birch() got an unexpected keyword argument {unknown[0]!r}")
    tree = CFTree(**tree_options)
    if tree.params["max_entries"] is not None and tree_options.get("max_entries") is None:
        limit = max(DEFAULT_ENTRIES, ENTRIES_PER_CLUSTER * n_clusters)
        return CFTree(**tree_options | {"max_entries": limit})
    return tree


def cluster_tree(
    tree: CFTree,
    n_clusters: int,
    method: Method,
    condense_to: int | None,
    drop_outliers: bool,
    n_threads: int | None,
    progress: Progress,
) -> BirchResult:
    """`CFTree.cluster`."""
    plan = Plan.check(n_clusters, method, condense_to, drop_outliers)
    with start_run(n_threads, progress) as run:
        with tree._lock:
            condensed = condense(run, tree, plan.condense_to)
            condensed = tree.copy() if condensed is tree else condensed
        check_n_clusters(n_clusters, condensed.n_rows)
        clusters, dropped = cluster_entries(run, condensed, plan)
        note = "A tree doesn't keep its rows, so there are no labels. Use predict."
        return unlabelled_result(run, condensed, plan, clusters, dropped, None, {}, note)


def unlabelled_result(
    run: Run,
    tree: CFTree,
    plan: Plan,
    clusters: Features,
    dropped: Features,
    reach: Floats | None,
    params: dict[str, Any],
    note: str,
) -> BirchResult:
    """The result of phase 3. A dropped entry's rows count where `predict` puts its centre."""
    centers, sizes = clusters._means(), clusters.sizes
    if len(dropped):
        labels = label_rows(run, Rows(dropped.centers), centers, reach)
        np.add.at(sizes, labels[labels >= 0], dropped.sizes[labels >= 0])
    order = np.argsort(-sizes, kind="stable").astype(np.int32)
    return build_result(
        tree, plan, dropped, centers, reach, clusters.radii, order, sizes[order], None, params, note
    )


def build_result(
    tree: CFTree,
    plan: Plan,
    dropped: Features,
    centers: Centers,
    reach: Floats | None,
    radii: Floats,
    order: Indices,
    sizes: Counts,
    labels: Any,
    params: dict[str, Any],
    *notes: str,
) -> BirchResult:
    """`order` and `sizes` are as `number_by_size` gives them. Other arrays go by `centers`."""
    if not len(order):
        raise ValueError("outlier_factor marks every row as an outlier: raise it")
    if len(order) < plan.n_clusters:
        warn(_why_fewer(tree, plan, len(order)))
    used = np.sort(order)
    return BirchResult(
        labels=labels,
        sizes=sizes,
        params=plan.params | params | tree.params,
        notes=notes,
        radii=radii[order],
        tree=tree,
        dropped_weight=float(dropped.weights.sum()),
        columns=tree._columns,
        means=centers.take(used),
        reach=None if reach is None else reach[used],
        numbers=np.argsort(order).astype(np.int32),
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
