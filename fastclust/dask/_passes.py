"""The passes over all rows that the methods with centres share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._birch.refine import chunk_means, label_rows
from fastclust._centers.steps import Centers, Rows, cluster_errors, merge_means
from fastclust._native.run import Run
from fastclust.dask._blocks import Blocks


@dataclass(frozen=True, eq=False)
class Tally:
    """What each centre drew."""

    sizes: Counts
    weights: Floats
    errors: Floats


def tally(rows: Blocks, centers: Centers, reach: Floats | None = None) -> Tally:
    sizes, weights, errors = rows.map(_tally, centers=centers, reach=reach).sum()
    return Tally(sizes.astype(np.int64), weights, errors)


def means(rows: Blocks, centers: Centers, reach: Floats | None = None) -> tuple[Centers, Floats]:
    """The mean and the weight of the rows that are nearest to each centre."""
    return fold_means(rows.map(chunk_means, centers=centers, reach=reach))


def fold_means(parts: Blocks) -> tuple[Centers, Floats]:
    centers, weights = parts.fold(_merge_means)
    return centers, weights


def order_by_size(sizes: Counts) -> Indices:
    """The clusters that have rows, in the order that `number_by_size` gives them."""
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].astype(np.int32)


def _tally(run: Run, rows: Rows, centers: Centers, reach: Floats | None) -> Floats:
    labels = label_rows(run, rows, centers, reach)
    bins, n_bins = labels + 1, len(centers) + 1
    sizes = np.bincount(bins, minlength=n_bins)[1:]
    weights = sizes if rows.weights is None else np.bincount(bins, rows.weights, n_bins)[1:]
    return np.array([sizes, weights, cluster_errors(run, rows, labels, centers)])


def _merge_means(run: Run, parts: list[tuple[Centers, Floats]]) -> tuple[Centers, Floats]:
    return merge_means(parts)
