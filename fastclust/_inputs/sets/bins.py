"""Cuts measures into bins."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import row_blocks
from fastclust._base.parameters import check_integer
from fastclust._inputs.table.columns import Column, read_column
from fastclust._inputs.table.text import as_measures
from fastclust._inputs.table.values import Values, as_list, family, rising_order
from fastclust._native.run import Run


def bins_of(measures: Values, edges: Values) -> NDArray[np.intp]:
    """A value on an edge is in the bin above, also where float32 has rounded it down."""
    bins = np.empty(len(measures), np.intp)
    for rows in row_blocks(len(measures)):
        bins[rows] = edges.searchsorted(measures[rows], "right")
        if edges.dtype.kind == measures.dtype.kind == "f":
            rounded = np.array([*map(_in_float32, edges.tolist()), np.nan])
            bins[rows] += measures[rows] == rounded[bins[rows]]
    return bins


def sole_values_of(measures: Values, bins: NDArray[np.intp]) -> list[tuple[int, Any]]:
    """The bins in which all measures are equal, each with that value."""
    some = np.empty(bins.max() + 1, measures.dtype)
    some[bins] = measures
    is_sole = np.bincount(bins) > 0
    is_sole[bins[measures != some[bins]]] = False
    return list(zip(np.flatnonzero(is_sole).tolist(), as_list(some[is_sole]), strict=True))


def _in_float32(edge: float) -> float:
    """What a short decimal becomes in float32, or NaN for a long one."""
    is_short = abs(edge) < 2**23 and float(f"{edge:.6g}") == edge
    return float(np.float32(edge)) if is_short else np.nan


def bin_edges(run: Run, column: Column, rule: Any, where: str) -> Values:
    name = f"bins for {where}"
    if not isinstance(rule, Iterable):
        return _quantile_edges(column.present(), check_integer(rule, name, 2))
    given = read_column(run, rule, name)
    edges = as_measures(given.present(), family(column.values), name)
    if not len(edges) or len(edges) < len(given.codes) or not (edges[1:] > edges[:-1]).all():
        raise ValueError(f"{name} must be a count, None, or edges in rising order")
    return edges


def _quantile_edges(cells: Values, n_bins: int) -> Values:
    """The lower edge of each bin but the first.

    Each cut is at the change of value nearest to its quantile, so equal values stay together, and a
    column that is mostly zeros still parts them from the rest.
    """
    rising = rising_order(cells)
    if not len(rising) or rising[0] == rising[-1]:
        return rising[:0].copy()
    n_bins = min(n_bins, len(rising))
    ranks = np.arange(1, n_bins) * len(rising) / n_bins
    at_ranks = rising[np.ceil(ranks).astype(np.intp) - 1]
    before, after = rising.searchsorted(at_ranks), rising.searchsorted(at_ranks, "right")
    is_before = (before > 0) & ((ranks - before <= after - ranks) | (after == len(rising)))
    cuts = np.unique(np.where(is_before, before, after))
    if rising.dtype.kind != "f":
        return np.take(rising, cuts)
    return np.array(list(map(_round_between, rising[cuts - 1].tolist(), rising[cuts].tolist())))


def _round_between(below: float, above: float) -> float:
    """A number in (below, above] with few digits, which makes the same cut and a better name."""
    rounded = (float(f"{below / 2 + above / 2:.{digits}g}") for digits in range(1, 16))
    return next(
        (edge for edge in rounded if below < edge <= above and _in_float32(edge) != below), above
    )
