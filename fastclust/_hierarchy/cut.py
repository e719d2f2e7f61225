"""Flat clusters from a hierarchy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastclust._base.parameters import check_n_clusters, check_real
from fastclust._base.run import start_run
from fastclust._base.types import Indices
from fastclust._inputs.merges import read_linkage
from fastclust._native.linkage import flatten
from fastclust._native.run import number_by_size


def cut(Z: Any, n_clusters: int | None = None, *, height: float | None = None) -> Indices:
    """Cut a hierarchy into a number of clusters, or at a height.

    Parameters
    ----------
    Z : array-like of shape (n - 1, 4)
        A linkage matrix, from `linkage` or from SciPy.
    n_clusters : int, optional
        Undo the last ``n_clusters - 1`` merges. That gives exactly this many clusters, even where
        heights are tied or fall.
    height : float, optional
        Keep each merge that is at most this high, provided that all the merges below it are too.

    Returns
    -------
    ndarray of int32
        The cluster of each row, numbered from 0 by falling size, then by first row. Rows
        that join last, alone and at an infinite height, have no neighbours and get -1.

    Examples
    --------
    >>> import fastclust as fc
    >>> Z = fc.linkage([[0], [1], [5], [7], [8]], "single")
    >>> fc.cut(Z, 2)
    array([1, 1, 0, 0, 0], dtype=int32)
    >>> fc.cut(Z, height=1)
    array([0, 0, 2, 1, 1], dtype=int32)
    """
    if (n_clusters is None) == (height is None):
        raise ValueError("give either n_clusters or height")
    merges = read_linkage(Z)
    n_rows, limit = len(merges) + 1, math.inf
    n_placed = n_rows
    if len(merges) and merges[-1, 2] == math.inf:
        is_blank = (merges[:, 2] == math.inf) & (merges[:, 0] < n_rows)
        n_placed -= int(np.logical_and.accumulate(is_blank[::-1]).sum())
    merges, blank = merges[: n_placed - 1], merges[n_placed - 1 :, 0].astype(np.intp)
    if height is None:
        merges = merges[: n_placed - check_n_clusters(n_clusters, n_placed)]
    elif height != math.inf:
        limit = check_real(height, "height")
    with start_run(1) as run:
        labels, nodes = flatten(run, merges, n_rows, limit)
        labels[blank] = -1
        number_by_size(run, labels, len(nodes))
    return labels
