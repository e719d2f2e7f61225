"""Clusters of points in two dimensions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.lines import Line2D

from fastclust._base.parameters import check_flag, check_integer, check_random_state
from fastclust._base.types import Floats, RandomState, Reals
from fastclust._birch.result import BirchResult, CFTree
from fastclust._cure.result import CureResult
from fastclust._density.dbscan import DBSCANResult
from fastclust._inputs.labels import Groups, read_labels
from fastclust._inputs.libraries import is_frame
from fastclust._inputs.points import Points, read_new_points, read_points
from fastclust._inputs.sets import Sets
from fastclust._inputs.table.names import is_longitude_first
from fastclust._spaces.metrics import METRICS
from fastclust.metrics._pairs import sample_groups
from fastclust.plot._style import (
    AS_TYPED,
    NOISE,
    PALETTE,
    color_of,
    ink,
    legend_below,
    open_axes,
    part_of,
    remark,
    short,
)

_MOST_NAMED = 120
_MOST_ENTRIES = 2_000
_LEAST_CIRCLE = 0.005  # of the picture's extent


def clusters(
    X: Any,
    labels: Any,
    *,
    columns: Sequence[int | str] | None = None,
    details: bool = True,
    max_rows: int = 30_000,
    random_state: RandomState = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row in its cluster's colour, and noise in grey.

    Parameters
    ----------
    X : array-like or data frame
        Points. More than two columns are projected on their first two principal components.
    labels : array-like or Clustering
    columns : pair of names or numbers, optional
        The two columns to draw instead.
    details : bool
        For a result, also show DBSCAN's border rows, CURE's representatives or BIRCH's entries.
    max_rows : int
        Above this, a sample is drawn in which every cluster has rows.

    Examples
    --------
    >>> import fastclust as fc
    >>> X, _ = fc.datasets.make_blobs(500, 3)
    >>> ax = fc.plot.clusters(X, fc.cure(X, 3))
    """
    if isinstance(X, Sets):
        raise TypeError("sets have no coordinates: use similarity_matrix or item_profile")
    points, is_fitted_space = _read_for(X, labels, columns)
    groups = labels if isinstance(labels, Groups) else read_labels(labels, len(points))
    details, rng = check_flag(details, "details"), check_random_state(random_state)
    with_noise = Groups(groups.codes + 1, (-1, *groups.names))
    rows = sample_groups(with_noise, check_integer(max_rows, "max_rows"), rng).members
    rows = rng.permutation(rows)  # so that no cluster hides another
    codes = groups.codes[rows]
    facts = METRICS.get(getattr(labels, "params", {}).get("metric", ""))
    on_globe = facts is not None and facts.reads == "angles"
    if columns is None and on_globe and points.n_columns == 2:
        columns = (0, 1) if points.columns and is_longitude_first(*points.columns) else (1, 0)
    project, titles = _choose_view(points, rows[codes >= 0] if len(groups) else rows, columns)
    xy = project(points.values[rows])
    if points.n_columns == 1:
        xy[:, 1] = rows

    ax = open_axes(ax, 6.4, 4.8)
    drawn = Groups(codes, groups.names)
    middles = _middles(xy, drawn)
    colors = _spread_colors(middles, len(groups))
    overlays = details and is_fitted_space and points.n_columns > 1
    if overlays:
        colors = 0.4 + 0.6 * colors  # paler, under the dark marks
    size = float(np.clip(20_000 / len(rows), 2, 24))
    border = np.zeros(len(rows), bool)
    if details and isinstance(labels, DBSCANResult):
        border = labels.is_border[rows]
    plain, noise = (codes >= 0) & ~border, codes < 0
    _dots(ax, xy[noise], s=size, color=NOISE, linewidths=0)
    _dots(ax, xy[plain], s=size, c=colors[codes[plain]], linewidths=0)
    keys, left_out = [], ""
    if border.any():
        edges = colors[codes[border]]
        _dots(ax, xy[border], s=size * 1.5, facecolors="white", edgecolors=edges, linewidths=0.6)
        keys += [_key(ax, "core"), _key(ax, "border", markerfacecolor="white")]
    if overlays and isinstance(labels, CureResult):
        sites = project(labels.representatives)
        _dots(ax, sites, s=min(22, 4000 / len(sites)), color=ink(ax), marker="x", linewidths=0.9)
        keys.append(_key(ax, "representative", marker="x"))
    if overlays and isinstance(labels, BirchResult):
        left_out = _draw_entries(ax, labels.tree, project, xy, to_scale=points.n_columns == 2)
        keys.append(_key(ax, "tree entry", markerfacecolor="none"))
    if noise.any():
        keys.append(_key(ax, "noise", color=NOISE))
    legend_below(ax, keys)

    _name_clusters(ax, xy, drawn, middles)
    ax.set_xlabel(titles[0], **AS_TYPED)
    ax.set_ylabel(titles[1], **AS_TYPED)
    remark(ax, part_of(len(rows), len(points)), left_out)
    return ax


def _read_for(X: Any, labels: Any, columns: Sequence[int | str] | None) -> tuple[Points, bool]:
    """The columns of X that are needed, and whether they are those of a CURE or BIRCH fit."""
    has_marks = isinstance(labels, CureResult | BirchResult)
    fitted, wanted = labels.columns if has_marks else None, None
    if is_frame(X):
        present = set(map(str, getattr(X, "column_names", None) or X.columns))
        picked = set() if columns is None else set(columns)
        if fitted and picked <= set(fitted) <= present:
            wanted = fitted
        elif picked and picked <= present:
            wanted = tuple(sorted(map(str, picked)))
    points = read_new_points(X, len(wanted), wanted, "X") if wanted else read_points(X)
    if not has_marks:
        return points, False
    if fitted and points.columns:
        return points, points.columns == fitted
    marks = labels.representatives if isinstance(labels, CureResult) else labels.centers
    return points, wanted is None and points.n_columns == marks.shape[1]


def _choose_view(
    points: Points, rows: Any, columns: Sequence[int | str] | None
) -> tuple[Callable[[Reals], Floats], list[str]]:
    """A map from rows to the plane, and the titles of its axes."""
    names = points.columns or tuple(f"x{column}" for column in range(points.n_columns))
    if columns is not None or points.n_columns <= 2:
        pair = [0, points.n_columns - 1] if columns is None else _find_columns(columns, names)
        titles = [short(names[pair[0]]), short(names[pair[1]]) if len(names) > 1 else "row"]
        return lambda values: values[:, pair].astype(np.float64), titles
    origin = points.values[rows[0]].astype(np.float64)
    centered = points.values[rows[:5_000]] - origin
    middle = centered.mean(axis=0)
    centered -= middle
    # A few steps of subspace iteration cost far less than a full decomposition of wide data.
    basis = np.random.default_rng(0).normal(size=(points.n_columns, min(points.n_columns, 16)))
    for _ in range(6):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    projected = centered @ basis
    variances, turns = np.linalg.eigh(projected.T @ projected)
    axes = basis @ turns[:, :-3:-1]
    shares = variances[:-3:-1] / (np.einsum("ij,ij->", centered, centered) or 1)
    titles = [f"component {i} ({share:.0%} of the variance)" for i, share in enumerate(shares, 1)]
    return lambda values: (values - origin - middle) @ axes, titles


def _find_columns(columns: Sequence[int | str], names: tuple[str, ...]) -> list[int]:
    if isinstance(columns, str) or np.shape(columns) != (2,):
        raise ValueError(f"columns must be two names or numbers, not {columns!r}")
    if missing := [name for name in columns if isinstance(name, str) and name not in names]:
        raise ValueError(f"X lacks the columns {missing}; it has {list(names)}")
    last = len(names) - 1
    return [
        names.index(c) if isinstance(c, str) else check_integer(c, "a column", -len(names), last)
        for c in columns
    ]


def _middles(xy: Floats, groups: Groups) -> Floats:
    """The row nearest to each cluster's median, which is in the cluster even if that is a ring."""
    if not 0 < len(groups) <= _MOST_NAMED:
        return np.empty((0, 2))
    scale, middles = _extent(xy), []
    for own in np.split(xy[groups.members], groups.starts[1:-1]):
        middles.append(own[np.hypot(*((own - np.median(own, axis=0)) / scale).T).argmin()])
    return np.array(middles)


def _name_clusters(ax: Axes, xy: Floats, groups: Groups, middles: Floats) -> None:
    """Names go on their clusters, or above those they would hide. Of two that clash, the larger
    cluster's stays."""
    font = 10 if len(groups) <= 20 else 7
    # How many lines of text one unit of the data spans, along each axis.
    lines = np.array(ax.bbox.size) / ax.figure.dpi * 72 / font / _extent(xy)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.7, "linewidth": 0}
    look: dict[str, Any] = {"ha": "center", "va": "center", "color": "black", "bbox": box}
    placed: list[tuple[Floats, Floats]] = []
    for code in np.argsort(-groups.sizes[: len(middles)], kind="stable"):
        name = short(groups.names[code])
        rise = 1.0 if (np.ptp(xy[groups.codes == code], axis=0) * lines < 2).all() else 0.0
        spot, reach = middles[code] * lines + [0, rise], np.array([0.3 * len(name) + 0.1, 0.5])
        if not any((np.abs(spot - other) < reach + room).all() for other, room in placed):
            placed.append((spot, reach))
            look |= {"fontsize": font, "textcoords": "offset points", **AS_TYPED}
            ax.annotate(name, tuple(middles[code]), (0, rise * font), **look)


def _extent(xy: Floats) -> Floats:
    return np.where(np.ptp(xy, axis=0) > 0, np.ptp(xy, axis=0), 1)


def _spread_colors(middles: Floats, n_clusters: int) -> Floats:
    """Once colours must repeat, each cluster takes the one whose nearest use is farthest away."""
    choices = np.arange(n_clusters) % len(PALETTE)
    for cluster in range(len(PALETTE), len(middles)):
        nearest = np.full(len(PALETTE), np.inf)
        np.minimum.at(
            nearest, choices[:cluster], np.hypot(*(middles[:cluster] - middles[cluster]).T)
        )
        choices[cluster] = nearest.argmax()
    colors: Floats = color_of(choices)
    return colors


def _draw_entries(
    ax: Axes, tree: CFTree, project: Callable[[Reals], Floats], xy: Floats, *, to_scale: bool
) -> str:
    heaviest = np.argsort(-tree.weights, kind="stable")[:_MOST_ENTRIES]
    centers, widths = project(tree.centers[heaviest]), 2 * tree.radii[heaviest]
    look: dict[str, Any] = {
        "facecolors": "none",
        "edgecolors": ink(ax),
        "linewidths": 0.5,
        "alpha": 0.8 if len(centers) <= 500 else 0.4,
    }
    # An entry of one row has no radius, and must still be seen.
    circled = to_scale & (widths > _LEAST_CIRCLE * _extent(xy).min())
    if circled.any():
        place: dict[str, Any] = {"offsets": centers[circled], "offset_transform": ax.transData}
        widths = widths[circled]
        ax.add_collection(EllipseCollection(widths, widths, 0, units="xy", **place, **look), False)
    if not circled.all():
        _dots(ax, centers[~circled], s=3 if to_scale else 8, **look)
    if len(heaviest) == tree.n_entries:
        return ""
    return f"the heaviest {len(heaviest):,} of {tree.n_entries:,} entries"


def _dots(ax: Axes, xy: Floats, **look: Any) -> None:
    ax.scatter(xy[:, 0], xy[:, 1], **look)


def _key(ax: Axes, label: str, **look: Any) -> Line2D:
    style: dict[str, Any] = {"marker": "o", "color": ink(ax), "markersize": 5} | look
    return Line2D([], [], linestyle="none", label=label, **style)
