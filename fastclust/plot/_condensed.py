"""HDBSCAN's condensed tree, as nested bands."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from fastclust._base.parameters import check_integer
from fastclust._base.types import Counts, Floats
from fastclust._density.condensed import CondensedTree
from fastclust._density.hdbscan_result import HDBSCANResult
from fastclust.plot._style import NOISE, color_of, ink, open_axes, part_of, remark

_STEPS = 300


def condensed_tree(
    result: HDBSCANResult, *, max_clusters: int = 200, ax: Axes | None = None
) -> Axes:
    """Draw the clusters that `hdbscan` chose from, with the selected ones in their colours.

    As the distance falls, a band narrows by the rows that leave it, and splits where they do.

    Parameters
    ----------
    result : HDBSCANResult
    max_clusters : int
        Of more, only the largest are drawn.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.condensed_tree(fc.hdbscan([[0], [1], [3], [10], [12], [13]], 3, min_samples=2))
    """
    if not isinstance(result, HDBSCANResult):
        raise TypeError(f"result must come from fc.hdbscan, not be a {type(result).__name__}")
    tree, most = result.condensed_tree, check_integer(max_clusters, "max_clusters")
    shown = np.sort(np.argsort(-tree.sizes, kind="stable")[:most])
    seen = tree.row_levels[(tree.row_levels > 0) & (tree.row_levels < np.inf)]
    seen = np.append(seen, tree.deaths[(tree.deaths > 0) & (tree.deaths < np.inf)])
    low, high = (seen.min() / 1.1, seen.max() * 1.2) if len(seen) else (0.1, 1.0)
    levels = np.geomspace(low, high, _STEPS)
    middles, widths = _place(tree), _widths(result, shown, levels)
    labels = {-1: -1} | {int(cluster): label for label, cluster in enumerate(result.selected)}
    ax = open_axes(ax)
    for cluster, width in zip(shown.tolist(), widths, strict=True):
        parent, middle = int(tree.parents[cluster]), middles[cluster]
        death, birth = np.clip([tree.deaths[cluster], tree.births[cluster]], low, high)
        if cluster in labels and tree.sizes[cluster] > tree.sizes[0] / 50:
            ax.annotate(str(labels[cluster]), (middle, birth), (0, -3), textcoords="offset points",
                        ha="center", va="top", color="white", weight="bold")  # fmt: skip
        label = labels.setdefault(cluster, labels[parent])
        halves = np.append(width, width[-1]) / 2
        heights = np.clip(np.append(low, levels), death, birth)
        color = color_of(label) if label >= 0 else NOISE
        ax.fill_betweenx(
            heights, middle - halves, middle + halves, step="post", fc=color, ec="white", lw=0.5
        )
        if parent >= 0:
            ax.plot([middles[parent], middle], [birth, birth], color=ink(ax), lw=0.6)
    unit = "rows" if result.weights is None else "weight"
    ax.set(yscale="log", ylim=(low, high), xlabel=unit, ylabel="mutual reachability distance")
    remark(ax, part_of(len(shown), len(tree), "clusters"))
    return ax


def _place(tree: CondensedTree) -> Floats:
    """The middle of each band. Children share their parent's room by their sizes."""
    totals = np.bincount(tree.parents[1:], tree.sizes[1:], len(tree))
    rooms, starts, ends = tree.sizes.copy(), np.zeros(len(tree)), np.zeros(len(tree))
    for cluster, parent in enumerate(tree.parents[1:].tolist(), 1):
        rooms[cluster] *= rooms[parent] / totals[parent]
        starts[cluster] = ends[cluster] = ends[parent]
        ends[parent] += rooms[cluster]
    return starts + rooms / 2


def _widths(result: HDBSCANResult, shown: Counts, levels: Floats) -> Floats:
    """For each shown cluster, the weight that is in it or its descendants up to each level."""
    tree = result.condensed_tree
    places = np.full(len(tree), len(shown))
    places[shown] = np.arange(len(shown))
    steps = np.maximum(levels.searchsorted(tree.row_levels) - 1, 0)
    cells = places[tree.row_clusters] * _STEPS + steps
    own = np.bincount(cells, result.weights, (len(shown) + 1) * _STEPS).reshape(-1, _STEPS)[:-1]
    widths: Floats = own.cumsum(axis=1) + (tree.sizes[shown] - own.sum(axis=1))[:, None]
    return widths
