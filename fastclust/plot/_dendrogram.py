"""The top of a hierarchy, or of a forest, at any size and depth."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba

from fastclust._base.blocks import as_contiguous
from fastclust._base.parameters import check_integer
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices
from fastclust._centers.divisive import DivisiveResult
from fastclust._communities.layout import commonest
from fastclust._communities.result import CommunitiesResult
from fastclust._cure.result import CureResult
from fastclust._density.hdbscan_result import HDBSCANResult
from fastclust._hierarchy.cut import cut
from fastclust._inputs.labels import Groups
from fastclust._inputs.merges import check_merges, read_linkage
from fastclust._native.linkage import flatten
from fastclust._rock import RockResult
from fastclust.plot._style import (
    NOISE,
    color_of,
    ink,
    name_ticks,
    open_axes,
    part_of,
    remark,
    short,
)


@dataclass(frozen=True, eq=False)
class _Forest:
    """Nodes are numbered as in SciPy: the units, which are rows or clusters, then the merges."""

    merges: Floats
    labels: Indices  # by unit, with -1 for no colour
    ids: Indices | Counts  # by unit
    title: str
    weights: Counts | None = None  # the rows in each unit, where those are clusters
    has_many_trees: bool = False  # or else all but the largest are outliers

    def children(self, node: int) -> list[int]:
        return [int(child) for child in self.merges[node - len(self.ids), :2]]

    def trees(self, n_merges: int | None = None) -> tuple[Indices, Counts]:
        """After the first merges: each unit's tree, and each tree's top node."""
        merges = as_contiguous(self.merges[:n_merges], np.float64)
        with start_run(1) as run:
            return flatten(run, merges, len(self.ids), np.inf)


def dendrogram(
    tree: Any,
    *,
    n_clusters: int | None = None,
    names: Any = None,
    max_leaves: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """Draw the last merges of a hierarchy. A leaf that stands for several rows shows their number.

    Parameters
    ----------
    tree : linkage matrix, or the result of `cure`, `rock`, `divisive` or `hdbscan`
        A result's branches take the colours of its clusters. Where ROCK's links ran out, or
        pieces merge at infinity, the largest trees stand side by side.
    n_clusters : int, optional
        Colour a linkage matrix by its cut into this many clusters.
    names : array-like, optional
        One for each row of the data, or for each cluster of a divisive result.
    max_leaves : int

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.dendrogram(fc.linkage([[0], [1], [5]]), names=["a", "b", "c"])
    """
    forest = _read_forest(tree, n_clusters)
    n_units = len(forest.ids)
    if isinstance(tree, Clustering):  # C follows the merges, which may come from a file
        check_merges(forest.merges, n_units, "merges")
    if names is not None:
        names = list(names)
        is_sampled = isinstance(tree, CureResult | RockResult)
        if len(names) != (expected := len(tree.labels) if is_sampled else n_units):
            raise ValueError(f"names has {len(names):,} values, and needs {expected:,}")
    roots, leaves, opened = _truncate(forest, check_integer(max_leaves, "max_leaves", 2))
    heights = {node: float(forest.merges[node - n_units, 2]) for node in opened}

    ax = open_axes(ax, float(np.clip(0.16 * len(leaves) + 1, 6.4, 20)))
    floor, top = 0.0, 1.05 * max(heights.values(), default=0) or 1.0
    if isinstance(tree, RockResult):
        floor, top = 2 * max(heights.values(), default=1), min(heights.values(), default=1) / 2
        ax.set_yscale("log")
    places = {leaf: (float(x), floor) for x, leaf in enumerate(leaves)}
    clusters, ticks, n_shown = _describe_leaves(forest, leaves, opened, names)
    lines, colors, plain = [], [], to_rgba(ink(ax))
    for node in sorted(opened):
        left, right = forest.children(node)
        places[node] = ((places[left][0] + places[right][0]) / 2, heights[node])
        clusters[node] = clusters[left] if clusters[left] == clusters[right] else -1
        for child in (left, right):
            corner = (places[child][0], heights[node])
            lines += [[places[child], corner], [corner, places[node]]]
            colors += [color_of(c) if c >= 0 else plain for c in (clusters[child], clusters[node])]
    segments, inks = np.reshape(lines, (-1, 2, 2)), np.reshape(colors, (-1, 4))
    ax.add_collection(LineCollection(list(segments), colors=inks, capstyle="round", clip_on=False))
    if len(roots) > 1:
        stems = [[places[root], (places[root][0], top)] for root in roots]
        shades = [color_of(clusters[root]) if clusters[root] >= 0 else NOISE for root in roots]
        ax.add_collection(LineCollection(stems, colors=shades, linestyles=":"))
    ax.set_xlim(-0.7, len(leaves) - 0.3)
    ax.set_ylim(floor, top)
    ax.set_ylabel(forest.title)
    font = np.clip(0.9 * ax.bbox.width / ax.figure.dpi * 72 / len(leaves), 4, 8)  # points
    name_ticks(ax.xaxis, range(len(leaves)), ticks, labelrotation=90, labelsize=font)
    hidden = f"{n_units - n_shown:,} rows outside these trees" if n_shown < n_units else ""
    remark(ax, part_of(len(opened), len(forest.merges), "merges"), hidden)
    return ax


def _read_forest(tree: Any, n_clusters: int | None) -> _Forest:
    if not isinstance(tree, Clustering):
        merges = read_linkage(tree, "tree")
        rows = np.arange(len(merges) + 1)
        plain = np.full(len(rows), -1, np.int32)
        labels = plain if n_clusters is None else cut(merges, n_clusters)
        return _Forest(_finite(merges), labels, rows, "height", has_many_trees=True)
    if n_clusters is not None:
        raise ValueError("n_clusters is for a linkage matrix: a result has its own clusters")
    if isinstance(tree, DivisiveResult):
        ids = np.arange(tree.n_clusters, dtype=np.int32)
        return _Forest(tree.splits, ids, ids, "squared error before the split", tree.sizes)
    if isinstance(tree, HDBSCANResult):
        rows, title = np.arange(len(tree.labels)), "mutual reachability"
        return _Forest(_finite(tree.merges), tree.labels, rows, title, has_many_trees=True)
    if isinstance(tree, CommunitiesResult):
        leaves, labels = tree.leaves[tree.labels >= 0], tree.labels[tree.labels >= 0]
        ids = np.arange(len(tree.merges) + 1, dtype=np.int32)
        return _Forest(tree.merges, commonest(leaves, labels), ids, "height", np.bincount(leaves))
    if not isinstance(tree, CureResult | RockResult):
        raise TypeError(
            f"{type(tree).__name__} has no merges: pass a linkage matrix, or the result of cure, "
            "rock, divisive, hdbscan or communities"
        )
    sample, is_rock = tree.sample_indices, isinstance(tree, RockResult)
    title = "goodness" if is_rock else "distance of representatives"
    return _Forest(tree.merges, tree.labels[sample], sample, title, has_many_trees=is_rock)


def _finite(merges: Floats) -> Floats:
    """The merges before the first at infinity, which joins pieces that have no distance."""
    return merges[: np.append(np.isinf(merges[:, 2]), True).argmax()]


def _truncate(forest: _Forest, max_leaves: int) -> tuple[list[int], list[int], set[int]]:
    """The roots and leaves to draw, from left to right, and the merges between them."""
    n_units = len(forest.ids)
    roots = [2 * n_units - 2]
    if len(forest.merges) < n_units - 1:
        trees, nodes = forest.trees()
        sizes = np.bincount(trees)
        roots = nodes[np.lexsort((nodes, -sizes))].tolist()
        if n_units > max_leaves:
            n_trees = int((sizes > 1).sum()) * forest.has_many_trees
            roots = roots[: min(3 * max_leaves // 4, max(1, n_trees))]
    frontier, opened = sorted(-root for root in roots), set()
    while len(frontier) < max_leaves and -frontier[0] >= n_units:
        opened.add(node := -heapq.heappop(frontier))
        for child in forest.children(node):
            heapq.heappush(frontier, -child)
    leaves, pending = [], roots[::-1]
    while pending:
        if (node := pending.pop()) in opened:
            pending += forest.children(node)[::-1]
        else:
            leaves.append(node)
    return roots, leaves, opened


def _describe_leaves(
    forest: _Forest, leaves: list[int], opened: set[int], names: list[Any] | None
) -> tuple[dict[int, int], list[str], int]:
    """Each leaf's cluster if most of its units agree, its tick label, and the units in all."""
    trees, nodes = forest.trees(min(opened) - len(forest.ids) if opened else None)
    by_node = np.argsort(nodes)
    place_of = np.full(len(nodes), -1, np.int32)
    place_of[by_node[np.searchsorted(nodes, leaves, sorter=by_node)]] = np.arange(len(leaves))
    groups = Groups(place_of.take(trees), tuple(leaves))
    clusters, ticks = {}, []
    for leaf, units in zip(leaves, np.split(groups.members, groups.starts[1:-1]), strict=True):
        votes = np.bincount(forest.labels.take(units) + 1)
        clusters[leaf] = int(votes.argmax()) - 1 if 2 * votes.max() > len(units) else -1
        first = forest.ids[units[0]]
        name = short(first if names is None else names[first]) if len(units) == 1 else ""
        n_rows = len(units) if forest.weights is None else forest.weights[units].sum()
        ticks.append(name if name and forest.weights is None else f"{name} ({n_rows:,})".lstrip())
    return clusters, ticks, groups.n_covered
