"""Pictures with a band for each cluster, for points and sets alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import PercentFormatter

from fastclust._base.parameters import check_integer, check_random_state
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Progress, RandomState, SampleSize
from fastclust._describe.items import ITEMS_KEPT, Description
from fastclust._inputs.labels import Groups
from fastclust._native.space import distances
from fastclust._rock import RockResult
from fastclust._spaces.metrics import Metric
from fastclust.metrics._pairs import choose_sample_size, measure_pairs, sample_groups
from fastclust.metrics._reading import read_clusters, read_groups, read_judged_space
from fastclust.plot._style import (
    color_of,
    ink,
    name_bands,
    name_ticks,
    open_axes,
    part_of,
    remark,
    short,
    thin_curve,
)

_MOST_BANDS = 300
_MOST_BARS = 32


def similarity_matrix(
    X: Any,
    labels: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    max_rows: int = 800,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the similarity of every pair of rows, ordered by cluster with the noise last.

    Good clusters show as dark squares on the diagonal. Above `max_rows`, a sample is drawn in
    which every cluster has rows. The other parameters are those of `metrics.silhouette`.

    Examples
    --------
    >>> import fastclust as fc
    >>> X, labels = fc.datasets.make_blobs(300, 3)
    >>> ax = fc.plot.similarity_matrix(X, labels)
    """
    space = read_judged_space(X, [labels], metric, p, n_threads)
    groups = read_groups(labels, space)
    max_rows = check_integer(max_rows, "max_rows", 2, 10_000)
    shown = _largest(groups, min(_MOST_BANDS, max_rows // 2))
    band_of = np.full(len(groups) + 1, -1, np.int32)
    band_of[[*shown, -1]] = np.arange(len(shown) + 1)
    names = [groups.names[code] for code in shown]
    if groups.coverage < 1:
        names.append("noise")
    bands = Groups(band_of[groups.codes], tuple(names))
    sample = sample_groups(bands, max_rows, check_random_state(random_state), least=4)
    with start_run(n_threads) as run:
        part = space.take(sample.members)
        matrix = distances(run, part, part)
    is_share = space.facts.of_categories
    # With many clusters, the shades go to the nearest pairs, or the diagonal would be lost.
    shaded = np.clip(10 * ((sample.sizes / len(part)) ** 2).sum(), 0.1, 0.98)
    unit = 1.0 if is_share else float(np.quantile(matrix, shaded) or matrix.max() or 1)

    ax = open_axes(ax, 5.8, 4.8)
    extent = (0, len(part), len(part), 0)
    image = ax.imshow(1 - matrix / unit, cmap="Blues", vmin=0, vmax=1, extent=extent)
    label = (
        f"{space.metric} similarity" if is_share else f"1 - {space.metric} distance / {unit:.3g}"
    )
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.8)
    edges = sample.starts.astype(np.float64)
    is_wordy = max(len(str(name)) for name in sample.names) > 2 or len(sample) > 10
    name_bands(ax.xaxis, edges, sample.names, labelrotation=90 * is_wordy)
    name_bands(ax.yaxis, edges, sample.names)
    ax.set_ylabel("cluster")
    remark(ax, part_of(len(part), len(space)), part_of(len(shown), len(groups), "clusters"))
    return ax


def silhouettes(
    X: Any,
    labels: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw each cluster's sorted silhouettes as a band as thick as its size, and their mean.

    Noise is left out. The parameters are those of `evaluate`.

    Examples
    --------
    >>> import fastclust as fc
    >>> X, labels = fc.datasets.make_blobs(300, 3)
    >>> ax = fc.plot.silhouettes(X, labels)
    """
    space = read_judged_space(X, [labels], metric, p, n_threads)
    groups = read_clusters(labels, space, "omit", 2)
    size, rng = choose_sample_size(sample_size, space), check_random_state(random_state)
    sample = sample_groups(groups, size, rng)
    with start_run(n_threads, progress) as run:
        sums = measure_pairs(run, space, sample)
    scores, mean = sums.silhouettes(), np.average(sums.cluster_silhouettes(), weights=groups.sizes)

    shown = _largest(groups, _MOST_BANDS)
    shares = groups.sizes[shown] / groups.sizes[shown].sum()
    heights, gap = np.maximum(shares, 0.1 / len(shown)), 0.1 / len(shown)
    edges = np.concatenate([[0], np.cumsum(heights + gap)])
    outlines = []
    for code, top, height in zip(shown, edges + gap / 2, heights, strict=False):
        own = scores[sample.starts[code] : sample.starts[code + 1]]
        places, curve = thin_curve(np.sort(own)[::-1], 300)
        outlines.append(np.column_stack([[0, *curve, 0], top + height * np.r_[0, places, 1]]))
    ax = open_axes(ax, 6.4, 4.8 if len(shown) <= 40 else 6.4)
    ax.add_collection(PolyCollection(outlines, facecolors=color_of(shown), linewidths=0))
    ax.axvline(0, color=ink(ax), linewidth=0.6)
    ax.axvline(float(mean), color=ink(ax), linestyle="--", linewidth=1)
    ax.set(xlim=(min(0, scores.min()) - 0.02, 1), ylim=(edges[-1], 0), ylabel="cluster")
    covered = f", on the {groups.coverage:.0%} of rows in clusters" if groups.coverage < 1 else ""
    ax.set_xlabel(f"silhouette (mean {mean:.3f}{covered})")
    name_bands(ax.yaxis, edges, [groups.names[code] for code in shown])
    remark(ax, part_of(len(scores), groups.n_covered), part_of(len(shown), len(groups), "clusters"))
    return ax


def item_profile(
    result: RockResult | Description,
    *,
    clusters: Iterable[int] | None = None,
    n_items: int = 4,
    ax: Axes | None = None,
) -> Axes:
    """Draw each cluster's most distinctive items: their share in it, and that in all rows.

    Parameters
    ----------
    result : RockResult, or its `describe()`
    clusters : list of int, optional
        By default, as many of the largest as stay legible.
    n_items : int
        For each cluster, up to 10.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.item_profile(fc.rock(fc.datasets.make_table(300, 3)[0], 3))
    """
    description = result.describe() if isinstance(result, RockResult) else result
    if not isinstance(description, Description):
        raise TypeError(f"result must be that of rock, not {type(result).__name__}")
    n_items = check_integer(n_items, "n_items", high=ITEMS_KEPT)
    if clusters is None:
        clusters = range(min(len(description), _MOST_BARS // n_items))
    shown = [description[check_integer(c, "a cluster", 0, len(description) - 1)] for c in clusters]
    if not shown:
        raise ValueError("there is no cluster to draw")

    ax = open_axes(ax, 6.8, 1.3 + 0.17 * sum(min(len(c.items), n_items) + 1 for c in shown))
    places, names, overall, line = [], [], [], 0.0
    for cluster in shown:
        items = cluster.items[:n_items]
        lines = line + np.arange(len(items))
        ax.barh(lines, [item.support for item in items], 0.8, color=color_of(cluster.cluster))
        title = f"cluster {cluster.cluster}\n{cluster.size:,} rows"
        ax.text(1.02, line + max(len(items) - 1, 0) / 2, title, va="center", fontsize="small")
        places += lines.tolist()
        names += [short(item.name) for item in items]
        overall += [item.support / item.lift for item in items]
        line += max(len(items), 1) + 1
    ax.plot(overall, places, "|", color=ink(ax), markersize=9, markeredgewidth=1.5, clip_on=False)
    name_ticks(ax.yaxis, places, names)
    ax.set(xlim=(0, 1), ylim=(line - 1.2, -0.8))
    ax.set_xlabel("rows with the item: in the cluster (bar), and in all (mark)")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    remark(ax, part_of(len(shown), len(description), "clusters"))
    return ax


def _largest(groups: Groups, count: int) -> Counts:
    return np.sort(np.argsort(-groups.sizes, kind="stable")[:count])
