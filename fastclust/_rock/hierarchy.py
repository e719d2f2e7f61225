"""The paper's algorithm on one neighbour graph: merge, cut, and score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastclust._native import rock as core
from fastclust._native.run import Run
from fastclust._rock.cut import Forest
from fastclust._rock.nearness import Lists
from fastclust._types import Counts, Floats, Indices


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
    merges: Floats
    min_cluster_size: int


def merge_and_cut(run: Run, graph: Lists, f: float, options: Merging) -> Cut:
    merging = np.diff(graph[0]) >= options.min_neighbors
    if f == 0:  # theta is 1: no goodness is defined, and neighbours are equal rows
        forest = Forest(np.where(merging, core.components(run, graph), -1), np.empty((0, 4)))
    else:
        weed_after = -1
        if options.weed_at is not None:
            weed_after = max(int(merging.sum()) - options.weed_at, 0)
        merges = core.merge(run, graph, f, merging, weed_after, options.weed_below)
        leaves = np.where(merging, np.arange(len(merging), dtype=np.int32), -1)
        forest = Forest(leaves, merges, min(weed_after, len(merges)), options.weed_below)
    size = options.min_cluster_size or forest.default_size(options.n_clusters)
    return Cut(*forest.cut(options.n_clusters, size), forest.merges, size)


def criterion(run: Run, graph: Lists, labels: Indices, n_clusters: int, f: float) -> float:
    """The sum over clusters of n * (links inside) / n ** (1 + 2f)."""
    sizes = np.bincount(labels + 1, minlength=n_clusters + 1)[1:]
    inside = core.links_inside(run, graph, labels, n_clusters)
    return float((inside / np.maximum(sizes, 1) ** (2 * f)).sum())
