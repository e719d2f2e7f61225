"""Density-based clustering validation (Moulavi, Jaskowiak, Campello, Zimek and Sander, 2014)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastclust._base.parameters import check_integer
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Progress
from fastclust._density.reachability import ends_of
from fastclust._inputs.labels import Groups
from fastclust._native.hdbscan import all_points_cores, spanning_tree
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._reading import read_groups, read_judged_space


def dimensions_of(space: Space) -> int | None:
    """None where the rows have no coordinates."""
    return None if space.facts.reads in ("sets", "distances") else space.n_columns


def density_validities(run: Run, space: Space, groups: Groups, dimensions: int) -> Floats | None:
    """Each cluster's score, which is 0 for a single row. None without two larger clusters."""
    judged = np.flatnonzero(groups.sizes > 1)
    if len(judged) < 2:
        return None
    sparseness, inner_rows, inner_cores = np.zeros(len(judged)), [], []
    for place, cluster in enumerate(judged):
        rows = groups.members[groups.starts[cluster] : groups.starts[cluster + 1]]
        part = space.take(rows)
        cores = all_points_cores(run, part, dimensions)
        edges = spanning_tree(run, part, cores, prefers_dense=True)
        ends = ends_of(edges)
        is_inner = (np.bincount(ends.ravel()) > 1) | (len(rows) == 2)
        lengths = edges[is_inner[ends[:, 0]] & is_inner[ends[:, 1]], 1]
        sparseness[place] = lengths[-1] if len(lengths) else edges[-1, 1]
        inner_rows.append(rows[is_inner])
        inner_cores.append(cores[is_inner])
    # The shortest edge that leaves a cluster is in the tree of all inner rows.
    edges = spanning_tree(run, space.take(np.concatenate(inner_rows)), np.concatenate(inner_cores))
    owners = np.repeat(np.arange(len(judged)), [len(rows) for rows in inner_rows])[ends_of(edges)]
    crosses = owners[:, 0] != owners[:, 1]
    separation = np.full(len(judged), np.inf)
    np.minimum.at(separation, owners[crosses], edges[crosses, 1:])
    scale, scores = np.maximum(separation, sparseness), np.zeros(len(groups))
    scores[judged] = (separation - sparseness) / np.where(scale > 0, scale, 1)
    return scores


def dbcv(
    X: Any,
    labels: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    dimensions: int | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """How much denser clusters are inside than between them, for any shape: -1 to 1, and 1 is best.

    A cluster scores by the longest inner edge of its spanning tree under mutual reachability,
    against the shortest from its inner rows to another cluster's. The mean is over all rows, with
    0 for noise and for clusters of one row. Memory is linear, and time is quadratic in the size of
    a cluster.

    Parameters
    ----------
    X, labels, metric, p, n_threads, progress
        As for `silhouette`.
    dimensions : int, optional
        The exponent of the density. By default, the number of columns. Sets and precomputed
        distances have none, and need it.

    Notes
    -----
    Of equally long edges, a tree takes that with the densest row, and then that with the lowest
    coordinates or items, so the order of the rows doesn't matter. In a precomputed matrix, the last
    step is by row number.

    Examples
    --------
    >>> import fastclust as fc
    >>> X = [[0], [1], [2], [3], [20], [21], [22], [23]]
    >>> round(fc.metrics.dbcv(X, [0, 0, 0, 0, 1, 1, 1, 1]), 3)
    0.937
    """
    with start_run(n_threads, progress) as run:
        space = read_judged_space(X, [labels], metric, p, n_threads)
        groups = read_groups(labels, space)
        if dimensions is None and (dimensions := dimensions_of(space)) is None:
            raise ValueError(
                f"with metric={space.metric!r} the rows have no columns to count: pass `dimensions`"
            )
        scores = density_validities(run, space, groups, check_integer(dimensions, "dimensions"))
    if scores is None:
        raise ValueError("labels must have two clusters of more than one row, noise aside")
    return mean_validity(scores, groups)


def mean_validity(scores: Floats, groups: Groups) -> float:
    return math.fsum(scores * groups.sizes) / len(groups.codes)
