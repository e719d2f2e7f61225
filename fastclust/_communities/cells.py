"""A coarse graph for data in few dimensions, where a walk takes many steps to cross a cluster."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.types import Indices
from fastclust._communities.ties import Ties
from fastclust._native import communities as native
from fastclust._native.run import Run

_STALLED = 0.9  # of the nodes are left after a round


def coarsen(run: Run, ties: Ties, most: int) -> tuple[Ties, Indices]:
    """A graph of at most about so many cells, and the cell of each node."""
    cells = np.arange(len(ties), dtype=np.int32)
    while (before := len(ties)) > most:
        (indptr, others, weights, degrees), numbers = native.halve_ties(run, ties)
        ties = replace(ties, indptr=indptr, others=others, weights=weights, degrees=degrees)
        cells = numbers[cells]
        if len(ties) > _STALLED * before:
            break
    return _hastened(ties), cells


def _hastened(ties: Ties) -> Ties:
    """A walk mostly stays in its cell. All leave sooner by one factor, so a sealed one stays so."""
    owners = np.repeat(np.arange(len(ties)), np.diff(ties.indptr))
    is_own = ties.others == owners
    leaving = np.bincount(owners, ties.weights * ~is_own)
    if not leaving.any():
        return ties
    haste = ties.degrees.sum() / leaving.sum()
    staying = np.maximum(ties.degrees - haste * leaving, 0)
    weights = np.where(is_own, staying[owners], haste * ties.weights.astype(float))
    degrees = np.bincount(owners, weights).astype(float)
    return replace(ties, weights=weights.astype(np.float32), degrees=degrees)
