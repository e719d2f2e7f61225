"""Pictures of a table's segments, and of the choice of their number."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastclust._base.parameters import check_integer
from fastclust._base.result import Clustering
from fastclust._base.tables import format_share
from fastclust._describe.columns import COLUMNS_KEPT
from fastclust._describe.table import TableDescription, line_of
from fastclust._mixture.result import MixtureResult
from fastclust.plot._style import (
    AS_TYPED,
    BLUE,
    color_of,
    name_ticks,
    open_axes,
    part_of,
    remark,
    short,
)

_MOST_BARS = 32


def column_profile(
    result: Clustering | TableDescription,
    *,
    clusters: Iterable[int] | None = None,
    n_columns: int = 4,
    ax: Axes | None = None,
) -> Axes:
    """Draw the columns that set each cluster apart most, with their figures and the overall ones.

    Parameters
    ----------
    result : MixtureResult, its `describe()`, or a RockResult of a table with measures
    clusters : list of int, optional
        By default, as many of the largest as stay legible.
    n_columns : int
        For each cluster.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.column_profile(fc.mixture(fc.datasets.make_blobs(300, 3)[0], 3))
    """
    found: Any = getattr(result, "description", result)
    found = getattr(found, "by_column", found)
    if not isinstance(found, TableDescription):
        raise TypeError(
            f"result must describe the columns of a table, as that of mixture does, and this "
            f"{type(result).__name__} doesn't: for ROCK's items, use item_profile"
        )
    n_columns = check_integer(n_columns, "n_columns", high=COLUMNS_KEPT)
    if clusters is None:
        clusters = range(min(len(found), max(_MOST_BARS // n_columns, 1)))
    shown = [found[check_integer(c, "a cluster", 0, len(found) - 1)] for c in clusters]
    if not shown:
        raise ValueError("there is no cluster to draw")

    ax = open_axes(ax, 8.4, 1.3 + 0.19 * sum(min(len(c.columns), n_columns) + 1 for c in shown))
    places, names, top = list[int](), [], 0
    for cluster in shown:
        columns = cluster.columns[:n_columns]
        lines = range(top, top + len(columns))
        color = color_of(cluster.cluster)
        ax.barh(lines, [column.difference for column in columns], 0.8, color=color, alpha=0.45)
        for line, (name, inside, overall) in zip(lines, map(line_of, columns), strict=True):
            figures = f"{inside}, against {overall}"
            ax.text(0.01, line, figures, va="center", fontsize="x-small", **AS_TYPED)
            names.append(short(name))
        title = f"cluster {cluster.cluster}\n{format_share(cluster.share)}"
        ax.text(1.02, top + (len(columns) - 1) / 2, title, va="center", fontsize="small")
        places += lines
        top += len(columns) + 1
    name_ticks(ax.yaxis, places, names)
    ax.set(xlim=(0, 1), ylim=(top - 1.2, -0.8), xlabel="difference from all rows")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    remark(ax, part_of(len(shown), len(found), "clusters"))
    return ax


def mixture_scan(result: MixtureResult, *, ax: Axes | None = None) -> Axes:
    """Draw the score of each number of clusters that `mixture` tried, and its choice.

    Examples
    --------
    >>> import fastclust as fc
    >>> ax = fc.plot.mixture_scan(fc.mixture(fc.datasets.make_blobs(300, 3)[0]))
    """
    if not isinstance(result, MixtureResult):
        raise TypeError(f"result must be that of mixture, not {type(result).__name__}")
    if (scan := result.scan) is None:
        raise ValueError("the number of clusters was given, so none were scanned")
    name, scores = "-2 log-likelihood + 3 parameters", scan.scores
    if scan.is_by_icl:
        name, scores = "ICL", scan.icl
    ax, excess = open_axes(ax), scores - scores.min()
    ax.plot(scan.candidates, excess, "o-", color=BLUE, markersize=4)
    chosen = excess[np.searchsorted(scan.candidates, scan.best)]
    ax.plot(scan.best, chosen, "o", color=BLUE, markersize=12, fillstyle="none")
    ax.set(xlabel="k", ylabel=f"{name}, over the lowest")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    remark(ax, f"chose k = {scan.best}")
    return ax
