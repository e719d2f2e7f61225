"""Curves for choosing a parameter: eps, k and theta."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastclust._base.types import Progress, RandomState
from fastclust._density.eps import k_distance_curve
from fastclust._judging.choose_k import KScan
from fastclust._rock import RockResult
from fastclust._spaces.metrics import Metric
from fastclust.plot._style import (
    BLUE,
    ORANGE,
    ink,
    legend_below,
    open_axes,
    part_of,
    remark,
    thin_curve,
)


def k_distances(
    X: Any,
    min_samples: int = 5,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the sorted k-distances, and the eps that `suggest_eps` finds with the same parameters.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.k_distances(fc.datasets.make_blobs(500, 3)[0], 10)
    """
    distances, k, eps = k_distance_curve(
        X,
        min_samples,
        metric=metric,
        p=p,
        random_state=random_state,
        n_threads=n_threads,
        progress=progress,
    )
    places, curve = thin_curve(np.sort(distances), 2_000)
    ax = open_axes(ax)
    ax.plot(places, curve, color=BLUE)
    label = f"suggested eps = {eps:.4g}: {np.mean(distances <= eps):.0%} of rows are core"
    ax.axhline(eps, color=ORANGE, linestyle="--", linewidth=1, label=label)
    if curve[np.isfinite(curve)].max() > 10 * eps > 0:  # or a few far rows would flatten the knee
        ax.set_yscale("log")
        ax.set_ylim(bottom=max(curve[0], eps / 1000))
    else:
        ax.set_ylim(bottom=0)
    ax.set(xlabel="rows, sorted", ylabel=f"k-distance, k = {k}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax


def elbow(scan: KScan, *, ax: Axes | None = None) -> Axes:
    """Draw the errors of `choose_k` with their elbow, and its silhouettes on a second axis.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.elbow(fc.choose_k(fc.datasets.make_blobs(500, 3)[0], range(1, 8)))
    """
    if not isinstance(scan, KScan):
        raise TypeError(f"scan must be the result of choose_k, not {type(scan).__name__}")
    ax = open_axes(ax)
    errors = scan.errors[~np.isnan(scan.errors)]
    if len(errors) and errors.max() > 10 * errors.min() > 0:
        ax.set_yscale("log")
    twin = _draw_pair(ax, scan.candidates, scan.errors, scan.silhouettes)
    keys = []
    if scan.baselines is not None:
        scored = scan.candidates > 1
        keys += twin.plot(
            scan.candidates[scored], scan.baselines[scored], ":", color=ORANGE, label="by chance"
        )
    for axes, values, k, what, color in [
        (ax, scan.errors, scan.elbow, "elbow", BLUE),
        (twin, scan.silhouettes, scan.best, "best", ORANGE),
    ]:
        if k is not None:
            height = np.nan_to_num(values[scan.candidates == k][0])  # one cluster has no silhouette
            keys += _ring(axes, k, height, color, f"{what}: k = {k}")
    ax.set_xlabel("k")
    ax.set_ylabel(scan.error_name, color=BLUE)
    twin.set_ylabel("silhouette", color=ORANGE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_below(ax, keys)
    sample = part_of(scan.sample_size or scan.n_rows, scan.n_rows)
    covered = f"{scan.coverage.min():.0%} to {scan.coverage.max():.0%} of rows covered"
    remark(ax, sample and f"silhouettes of {sample}", covered if scan.coverage.min() < 1 else "")
    return ax


def theta_scan(result: RockResult, *, ax: Axes | None = None) -> Axes:
    """Draw the score and coverage of each theta that `rock` tried, and ring the chosen one.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.theta_scan(fc.rock(fc.datasets.make_table(300, 3)[0], 3))
    """
    if not isinstance(result, RockResult):
        raise TypeError(f"result must be that of rock, not {type(result).__name__}")
    if (scan := result.scan) is None:
        raise ValueError("this result has no scan, since it was given a theta or a radius")
    ax = open_axes(ax)
    twin = _draw_pair(ax, scan.thetas, scan.scores, scan.coverage)
    above = {"xytext": (0, 9), "textcoords": "offset points", "ha": "center", "fontsize": "small"}
    for theta, score, sizes in zip(scan.thetas, scan.scores, scan.sizes, strict=True):
        ax.annotate(str(len(sizes)), (theta, score), color=ink(ax), **above)  # type: ignore[arg-type]
    chosen = scan.thetas[scan.best]
    legend_below(ax, _ring(ax, chosen, scan.scores[scan.best], BLUE, f"chosen: theta = {chosen:g}"))
    ax.set_xlabel("theta")
    ax.set_ylabel("score (nats a row)", color=BLUE)
    ax.set_ylim(min(0, 1.1 * scan.scores.min()), 1.4 * max(scan.scores.max(), 0) or 1)
    twin.set_ylabel("rows clustered before refining", color=ORANGE)
    twin.set_ylim(0, 1.03)
    twin.yaxis.set_major_formatter(PercentFormatter(1))
    remark(ax, "numbers count the clusters")
    return ax


def _draw_pair(ax: Axes, x: Any, left: Any, right: Any) -> Axes:
    """Two curves with a scale each. Returns the axes of the second."""
    twin = ax.twinx()
    twin.spines["top"].set_visible(ax.spines["top"].get_visible())
    ax.plot(x, left, "o-", color=BLUE, markersize=3)
    twin.plot(x, right, "s--", color=ORANGE, markersize=3, linewidth=1)
    return twin


def _ring(ax: Axes, x: float, y: float, color: str, label: str) -> list[Any]:
    return ax.plot(x, y, "o", color=color, markersize=12, markerfacecolor="none", label=label)
