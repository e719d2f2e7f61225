"""The paper's algorithm on one neighbour graph: merge, cut, and score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastclust._base.types import Counts, Indices
from fastclust._native import rock as core
from fastclust._native.run import Run, number_by_size
from fastclust._rock.cut import Forest
from fastclust._rock.nearness import Lists


@dataclass(frozen=True)
class Merging:
    """The parameters of merging and cutting."""

    n_clusters: int
    min_cluster_size: int | None
    min_neighbors: int
    weed_at: int | None
    weed_below: int


class Cut(NamedTuple):
    labels: Indices  # -1 outside the large clusters
    sizes: Counts
    forest: Forest
    min_cluster_size: int


def merge_and_cut(run: Run, graphs: list[Lists], fs: list[float], options: Merging) -> list[Cut]:
    """Several graphs are merged side by side."""
    tasks = []
    for graph, f in zip(graphs, fs, strict=True):
        merging, weed_after = np.diff(graph[0]) >= options.min_neighbors, -1
        if f and options.weed_at is not None:
            weed_after = max(int(merging.sum()) - options.weed_at, 0)
        tasks.append((graph, f, merging, weed_after))
    found = iter(core.merge_each(run, [task for task in tasks if task[1]], options.weed_below))
    cuts = []
    for graph, f, merging, weed_after in tasks:
        if f:
            leaves, merges = np.arange(len(merging), dtype=np.int32), next(found)
        else:  # theta is 1: no goodness is defined, and neighbours are equal rows
            leaves, merges = core.components(run, graph), np.empty((0, 4))
        forest = Forest(
            leaf_of=np.where(merging, leaves, np.int32(-1)),
            merges=merges,
            weed_after=min(weed_after, len(merges)),
            weed_below=options.weed_below,
            min_size=options.min_cluster_size,
        )
        size = forest.size_for(options.n_clusters)
        cuts.append(Cut(*forest.cut(options.n_clusters, size), forest, size))
    return cuts


def seeds(run: Run, graph: Lists, cut: Cut, n_clusters: int) -> tuple[Indices, int]:
    """The largest clusters, for refinement to start from, and how many there are."""
    labels = cut.labels
    if cut.min_cluster_size == 1:
        # An isolated pair has no link, so the cut may be of single rows, several from one group.
        groups = np.where(labels >= 0, core.components(run, graph), np.int32(-1))
        if len(number_by_size(run, groups, len(groups))[1]) >= n_clusters:
            labels = groups
    k = min(n_clusters, int(labels.max()) + 1)
    return np.where(labels < k, labels, np.int32(-1)), k


def criterion(run: Run, graph: Lists, labels: Indices, n_clusters: int, f: float) -> float:
    """The sum over clusters of n * (links inside) / n ** (1 + 2f)."""
    sizes = np.bincount(labels + 1, minlength=n_clusters + 1)[1:]
    inside = core.links_inside(run, graph, labels, n_clusters)
    return float((inside / np.maximum(sizes, 1) ** (2 * f)).sum())
