"""How well a hierarchy keeps the distances between rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Floats, Memory, Progress
from fastclust._inputs.merges import read_linkage
from fastclust._native import validity as native
from fastclust._spaces.metrics import Metric
from fastclust.metrics._reading import read_judged_space


def cophenetic_distances(
    Z: Any, *, memory: Memory = None, n_threads: int | None = None, progress: Progress = False
) -> Floats:
    """For each pair of rows, the height of the merge that first joins them.

    Parameters
    ----------
    Z : array-like of shape (n - 1, 4)
        A linkage matrix.

    Returns
    -------
    ndarray of shape (n (n - 1) / 2,)
        In SciPy's condensed order: (0, 1), (0, 2), ..., (1, 2), ...

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.cophenetic_distances(fc.linkage([[0], [1], [5]], "single"))
    array([1., 4., 4.])
    """
    merges = read_linkage(Z)
    with start_run(n_threads, progress, memory) as run:
        run.advice = "cophenetic_correlation needs no matrix. For the matrix, raise `memory`."
        return native.cophenetic_distances(run, merges) if len(merges) else np.empty(0)


def cophenetic_correlation(
    X: Any,
    Z: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """The correlation, over pairs of rows, of distance with cophenetic distance. 1 is best.

    It is exact, in linear memory. `Z` is a linkage matrix over the rows of `X`, and the other
    parameters are those of `silhouette`.

    Examples
    --------
    >>> import fastclust as fc
    >>> X = [[0], [1], [5]]
    >>> round(fc.metrics.cophenetic_correlation(X, fc.linkage(X, "average")), 3)
    0.971
    """
    space, merges = read_judged_space(X, (), metric, p, n_threads), read_linkage(Z)
    if len(merges) + 1 != len(space):
        raise ValueError(f"Z joins {len(merges) + 1:,} rows, but X has {len(space):,}")
    if space.fillers is not None:
        raise ValueError(
            f"row {space.fillers.argmax()} of X is blank, so has no distances: drop it"
        )
    if len(merges) < 2 or not np.isfinite(merges[:, 2]).all():
        raise ValueError("the correlation needs at least three rows, and finite heights in Z")
    with start_run(n_threads, progress) as run:
        correlation = native.cophenetic_correlation(run, space, merges)
    if math.isnan(correlation):
        raise ValueError("the correlation is undefined: all distances or all heights are equal")
    return min(1.0, max(-1.0, correlation))
