"""HDBSCAN: the most stable clusters over all densities."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fastclust._base.graph import Neighbors
from fastclust._base.parameters import check_choice, check_flag, check_integer, check_real
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Floats, Progress
from fastclust._density.condensed import CondensedTree
from fastclust._density.hdbscan_result import HDBSCANResult
from fastclust._density.reachability import ends_of, reachability_tree
from fastclust._native import hdbscan as native
from fastclust._native.run import Run, number_by_size
from fastclust._spaces.metrics import Metric, lists_metrics
from fastclust._spaces.space import Space, read_space


@dataclass(frozen=True)
class Settings:
    """Checked parameters, by their names in `params`."""

    min_cluster_size: int | None
    min_samples: int
    selection: str
    epsilon: float
    allow_single_cluster: bool
    max_cluster_size: int | None
    assign_noise: bool
    stretch: float = 1.0  # of the core distances, for the estimator's `alpha`

    @staticmethod
    def checked(
        least: Any,
        min_samples: Any,
        selection: Any,
        epsilon: Any,
        single: Any,
        most: Any,
        assign_noise: Any = False,
    ) -> Settings:
        return Settings(
            None if least is None else check_integer(least, "min_cluster_size", 2),
            check_integer(min_samples, "min_samples"),
            check_choice(selection, "selection", ("eom", "leaf")),
            check_real(epsilon, "epsilon"),
            check_flag(single, "allow_single_cluster"),
            None if most is None else check_integer(most, "max_cluster_size"),
            check_flag(assign_noise, "assign_noise"),
        )


@Scan(refusal="hdbscan finds the number of clusters itself")
@lists_metrics()
def hdbscan(
    X: Any,
    min_cluster_size: int | None = None,
    *,
    min_samples: int = 5,
    metric: Metric = "euclidean",
    p: float | None = None,
    selection: Literal["eom", "leaf"] = "eom",
    epsilon: float = 0.0,
    allow_single_cluster: bool = False,
    max_cluster_size: int | None = None,
    assign_noise: bool = False,
    sample_weight: Any = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> HDBSCANResult:
    """Find clusters of any shape and of unequal density, and the noise between them.

    This is DBSCAN at every `eps` at once. Of the clusters that appear, it selects those that last
    longest. The result is exact, memory is linear, and the partition doesn't depend on the order of
    the rows.

    Parameters
    ----------
    X : array-like, data frame or Sets
        The rows. With ``metric="precomputed"``, their distances: dense, sparse, or from `nearest`.
    min_cluster_size : int, optional
        The fewest rows, or the least weight, of a cluster: 2 or more. By default, the size from
        √n / 2 to √(2n) around which the number of clusters changes least.
    min_samples : int
        A row's density is judged by the distance within which it has this many rows, or this much
        weight, itself included. More gives smoother clusters and more noise.
    metric : str
        {metrics}
        With "geographic", all distances are in metres.
    p : float, optional
        The power of the Minkowski metric.
    selection : {"eom", "leaf"}
        The clusters with the most stability in all (excess of mass), or the finest ones.
    epsilon : float
        Clusters that are at most this far apart, by mutual reachability, stay one.
    allow_single_cluster : bool
        Whether all rows may be one cluster. With `epsilon`, those that leave it above that are
        noise.
    max_cluster_size : int, optional
        A larger cluster is selected only where `epsilon` calls for it.
    assign_noise : bool
        Whether each noise row takes the cluster that it reaches first along the spanning tree.
    sample_weight : array-like, optional
        How many rows each row counts for. A row of weight 0 is labelled as a new row would be.
    n_threads, progress
        As for `dbscan`.

    Returns
    -------
    HDBSCANResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.hdbscan([[0], [1], [2], [3], [20], [24], [28], [70]], 3, min_samples=2)
    >>> result.labels.tolist()
    [0, 0, 0, 0, 1, 1, 1, -1]
    >>> result.predict([[26], [50]]).tolist()
    [1, -1]
    """
    settings = Settings.checked(
        min_cluster_size,
        min_samples,
        selection,
        epsilon,
        allow_single_cluster,
        max_cluster_size,
        assign_noise,
    )
    with start_run(n_threads, progress) as run:
        space = read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)
        if isinstance(X, Neighbors) and sample_weight is None:
            _check_lists(X, settings.min_samples)
        return fit(run, space, space.read_weights(sample_weight), settings)


def _check_lists(found: Neighbors, min_samples: int) -> None:
    """Shorter lists would give core distances that are too long, without a sign."""
    if (k := found.indices.shape[1]) < min(min_samples, found.n_rows):
        raise ValueError(
            f"X lists the {k} nearest rows, and min_samples is {min_samples}: call "
            f"fastclust.nearest with a k of at least {min_samples}, or lower min_samples"
        )


def _choose_size(run: Run, edges: Floats, cores: Floats, weights: Floats | None) -> int:
    """Of four sizes around √n, the least at which the number of clusters depends least on the size.

    A size that cuts through a crowd of real clusters, or of chance ones, changes their number.
    """
    root = math.sqrt(len(cores) if weights is None else weights.sum())
    sizes = [max(round(root * 2 ** (step / 2)), 2) for step in range(-3, 3)]
    finest = CondensedTree(**native.condense(run, edges, cores, weights, sizes[0]))
    counts = np.array([native.count_at_size(run, finest, size) for size in sizes])
    changes = np.abs(counts[:-2] - counts[2:]) / np.maximum(counts[1:-1], 1)
    return sizes[1 + int(changes.argmin())]


def _with_blank_rows(result: HDBSCANResult, space: Space) -> HDBSCANResult:
    """Rows that the space left out have no weight, and no edge of finite length."""
    if space.present is None:
        return result
    tree, blank = result.condensed_tree, np.flatnonzero(~space.present)
    ends = np.sort(np.c_[np.full_like(blank, space.present.argmax()), blank]).astype(np.int32)
    return replace(
        result,
        labels=space.spread(result.labels),
        is_assigned=space.spread(result.is_assigned, False),
        core_distances=space.spread(result.core_distances, np.inf),
        condensed_tree=replace(
            tree,
            row_clusters=space.spread(tree.row_clusters, 0),
            row_levels=space.spread(tree.row_levels, np.inf),
        ),
        edge_ends=np.vstack([space.given_rows(result.edge_ends), ends]),
        edge_lengths=np.append(result.edge_lengths, np.full(len(blank), np.inf)),
        weights=space.spread(np.ones(len(space)) if result.weights is None else result.weights, 0),
    )


def fit(
    run: Run, space: Space, weights: Floats | None, settings: Settings, *, trims_root: bool = False
) -> HDBSCANResult:
    """With `trims_root`, a single cluster has only the rows that stay in it to its end."""
    least, most = settings.min_cluster_size, settings.max_cluster_size
    if least and most and most < least:
        raise ValueError(f"max_cluster_size is {most}, but min_cluster_size is {least}")
    edges, cores = reachability_tree(run, space, weights, settings.min_samples, settings.stretch)
    if least is None:
        least = _choose_size(run, edges, cores, weights)
        least = min(least, max(most // 2, 2)) if most else least
    tree = CondensedTree(**native.condense(run, edges, cores, weights, least))
    takes_leaves, takes_root = settings.selection == "leaf", settings.allow_single_cluster
    marks = native.select(run, tree, takes_leaves, takes_root, most or math.inf, settings.epsilon)
    limit = sys.float_info.max
    if marks[0] and (settings.epsilon or trims_root):
        limit = min(max(settings.epsilon, tree.deaths[0]), limit)
    labels, selected = native.label(run, tree, marks, limit)
    reaches = np.minimum(np.nextafter(tree.births[selected], 0), limit)
    is_assigned = np.zeros(len(space), bool)
    if settings.assign_noise:
        farthest = math.nextafter(
            math.inf if space.sets is None else 1, 0
        )  # sets that share nothing
        is_assigned, reaches = labels < 0, np.maximum(reaches, farthest)
        native.assign_noise(run, space, edges, farthest, labels)
        is_assigned &= labels >= 0
    order, sizes = number_by_size(run, labels, len(selected))
    all_noise = (
        f"Every row is noise: at no density are there two clusters of {least:,} rows. Lower "
        "min_cluster_size, or set allow_single_cluster=True."
    )
    if np.isinf(cores).all():
        all_noise = (
            f"Every row is noise: none has {settings.min_samples:,} rows, or that much weight, at "
            "any distance. Lower min_samples."
        )
    params = vars(settings) | {"min_cluster_size": least, **space.params}
    if settings.stretch == 1:
        del params["stretch"]
    result = HDBSCANResult(
        labels=labels,
        sizes=sizes,
        is_assigned=is_assigned,
        core_distances=cores,
        condensed_tree=tree,
        selected=selected[order],
        edge_ends=ends_of(edges).copy(),
        edge_lengths=edges[:, 1].copy(),
        reaches=reaches[order],
        weights=None if weights is None else weights.copy(),
        rows=space.keep(np.arange(len(space)) if weights is None else np.flatnonzero(weights)),
        params=params,
        notes=() if len(sizes) else (all_noise,),
    )
    return _with_blank_rows(result, space)
