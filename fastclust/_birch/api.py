"""`birch`: the four phases in turn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from fastclust._base.parameters import check_integer, check_n_clusters, check_real
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Progress
from fastclust._base.warnings import warn
from fastclust._birch.entries import (
    ENTRIES_PER_CLUSTER,
    Plan,
    all_entries,
    cluster_entries,
    condense,
)
from fastclust._birch.linking import Method
from fastclust._birch.options import DEFAULT_ENTRIES, NAMES, TreeOptions
from fastclust._birch.refine import fit_of_entries, fit_of_rows, outlier_reach
from fastclust._birch.result import BirchResult, CFTree, build_result
from fastclust._inputs.points.chunks import Chunks

_ONE_PASS = (
    "X is an iterator and could be read only once, so there are no labels and the centres are not "
    "refined. Use predict, or pass a function that returns the chunks."
)


@Scan(fits=lambda X, counts, **options: birch_scan(X, counts, **options))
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
        Keep entries under a quarter of the mean weight, and widely scattered ones, from shaping the
        clusters, unless they form a well-separated group. Their rows are still labelled.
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
    (result,) = birch_scan(
        X,
        [n_clusters],
        refine_passes=refine_passes,
        sample_weight=sample_weight,
        method=method,
        condense_to=condense_to,
        drop_outliers=drop_outliers,
        outlier_factor=outlier_factor,
        n_threads=n_threads,
        progress=progress,
        **tree_options,
    )
    return result


def birch_scan(
    X: Any,
    counts: Sequence[int],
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
) -> Iterator[BirchResult]:
    """`birch` for each number of clusters in turn, from one tree that suits the largest."""
    plans = [Plan.check(count, method, condense_to, drop_outliers) for count in counts]
    largest = max(plans, key=lambda plan: plan.n_clusters)
    refine_passes = check_integer(refine_passes, "refine_passes", low=0)
    if outlier_factor is not None:
        outlier_factor = check_real(outlier_factor, "outlier_factor", high=1e9, above=True)
    tree = new_tree(largest.n_clusters, tree_options)
    with start_run(n_threads, progress) as run:
        chunks = Chunks(X, sample_weight)
        check_n_clusters(largest.n_clusters, chunks.n_rows or largest.n_clusters)
        for points, weights in chunks:
            tree._insert(run, points, weights, largest.condense_to)
        check_n_clusters(largest.n_clusters, tree.n_rows)
        entries = all_entries(run, condense(run, tree, largest.condense_to))
    if chunks.is_one_shot and refine_passes:
        warn(f"{_ONE_PASS} With refine_passes=0 there is no warning.")
        refine_passes = 0
    params = {"refine_passes": refine_passes, "outlier_factor": outlier_factor}

    for plan in plans:
        with start_run(n_threads, progress) as run:
            clusters, dropped = cluster_entries(run, entries, plan)
            reach = outlier_reach(clusters, outlier_factor)
            if chunks.is_one_shot:
                fit = fit_of_entries(run, clusters, dropped, reach)
            else:
                fit = fit_of_rows(run, chunks, clusters, dropped, reach, refine_passes)
        notes = (_ONE_PASS,) if chunks.is_one_shot else ()
        yield build_result(tree, plan, dropped, fit, params, notes)


def new_tree(n_clusters: int, tree_options: TreeOptions) -> CFTree:
    """An empty tree whose default entry limit leaves room for this many clusters."""
    unknown = [name for name in tree_options if name not in NAMES]
    if unknown:
        raise TypeError(f"birch() got an unexpected keyword argument {unknown[0]!r}")
    tree = CFTree(**tree_options)
    if tree.params["max_entries"] is not None and tree_options.get("max_entries") is None:
        limit = max(DEFAULT_ENTRIES, ENTRIES_PER_CLUSTER * n_clusters)
        return CFTree(**(tree_options | {"max_entries": limit}))
    return tree
