"""Phase 4 of BIRCH: passes over the rows. `reach` is a squared distance for each centre."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.blocks import tally
from fastclust._base.types import Counts, Floats, Indices
from fastclust._birch.features import Features
from fastclust._centers.steps import (
    Centers,
    Rows,
    cluster_errors,
    cluster_means,
    merge_means,
    row_errors,
)
from fastclust._inputs.points.chunks import Chunks
from fastclust._native.run import Run, number_by_size

_WILD = 10.0  # times the radius of all clusters together
_HARMLESS_PULL, _OWN_RADII = 0.25, 3.0  # times the radius of one


@dataclass(frozen=True, eq=False)
class Fit:
    """The final clusters. `order` and `sizes` are as `number_by_size` gives them."""

    centers: Centers
    reach: Floats | None
    radii: Floats  # in the order of `centers`
    order: Indices
    sizes: Counts
    labels: Any = None


def outlier_reach(clusters: Features, outlier_factor: float | None) -> Floats | None:
    """How far a row may be from each centre without being marked -1."""
    if outlier_factor is None:
        return None
    return outlier_factor**2 * (clusters.scatters / clusters.weights)


def pulling_reach(run: Run, clusters: Features, dropped: Features) -> Floats | None:
    """How far a row may be from each centre and still move it.

    The rows that phase 2 dropped would otherwise drag centres away from their clusters.
    """
    if not len(dropped):
        return None
    k, whole = len(clusters), clusters._sum(run)
    own, errors = dropped._nearest(run, clusters)
    pulls = np.bincount(own, dropped.weights * np.sqrt(errors), k)
    # A cluster of copies has no radius, so there the spacing of the centres stands in.
    radii = np.where(clusters.radii > 0, clusters.radii, whole.radii[0] / k)
    if (pulls > _HARMLESS_PULL * radii * clusters.weights).any():
        return (_OWN_RADII * radii) ** 2
    reach = (_WILD * whole.radii[0]) ** 2
    return None if (dropped._errors(run, whole) <= reach).all() else np.full(k, reach)


def label_rows(run: Run, rows: Rows, centers: Centers, reach: Floats | None) -> Indices:
    """The nearest centre of each row, or -1 if the row is beyond its reach."""
    labels = centers.label(run, rows)
    if reach is not None:
        errors = row_errors(run, rows, labels, centers)
        far = np.flatnonzero(errors > reach.min())
        labels[far[errors[far] > reach[labels[far]]]] = -1
    return labels


def chunk_means(
    run: Run, rows: Rows, centers: Centers, reach: Floats | None
) -> tuple[Centers, Floats]:
    """One chunk's part of a refining pass, for `merge_means`."""
    return cluster_means(run, rows, label_rows(run, rows, centers, reach), len(centers))


def moved_centers(centers: Centers, means: Centers, weights: Floats) -> Centers:
    """The means of a pass. A centre that drew no rows stays where it was."""
    drew_rows = weights[:, None] > 0
    return Centers(
        anchors=np.where(drew_rows, means.anchors, centers.anchors),
        offsets=np.where(drew_rows, means.offsets, centers.offsets),
    )


def refine(run: Run, chunks: Chunks, centers: Centers, reach: Floats | None) -> Centers:
    """One pass: each row goes to the nearest centre, and each centre to the mean of its rows."""
    so_far: list[tuple[Centers, Floats]] = []
    for points, weights in chunks:
        part = chunk_means(run, Rows(points.values, weights), centers, reach)
        so_far = [merge_means([*so_far, part]) if so_far else part]
    return moved_centers(centers, *so_far[0])


def label_all(
    run: Run, chunks: Chunks, centers: Centers, reach: Floats | None
) -> tuple[Indices, Floats]:
    """The last pass: every row's label, and each cluster's radius about its centre."""
    labels = np.empty(chunks.n_rows or 0, np.int32)
    errors, totals = np.zeros((2, len(centers)))
    end = 0
    for points, weights in chunks:
        rows = Rows(points.values, weights)
        start, end = end, end + len(rows)
        labels[start:end] = found = label_rows(run, rows, centers, reach)
        errors += cluster_errors(run, rows, found, centers)
        totals += tally(found, len(centers), weights)
    return labels, np.sqrt(errors / np.where(totals > 0, totals, 1))


def fit_of_rows(
    run: Run,
    chunks: Chunks,
    clusters: Features,
    dropped: Features,
    reach: Floats | None,
    refine_passes: int,
) -> Fit:
    """Refine the clusters of phase 3 and label the rows, which have been read once before."""
    centers = clusters._means()
    pull = pulling_reach(run, clusters, dropped) if reach is None else reach
    for _ in range(refine_passes):
        centers = refine(run, chunks, centers, pull)
    labels, radii = label_all(run, chunks, centers, reach)
    order, sizes = number_by_size(run, labels, len(centers))
    return Fit(centers, reach, radii, order, sizes, labels)


def fit_of_entries(run: Run, clusters: Features, dropped: Features, reach: Floats | None) -> Fit:
    """The clusters of phase 3 as they are. A dropped entry's rows count where its centre falls."""
    centers, sizes = clusters._means(), clusters.sizes
    if len(dropped):
        labels = label_rows(run, Rows(dropped.centers), centers, reach)
        np.add.at(sizes, labels[labels >= 0], dropped.sizes[labels >= 0])
    order = np.argsort(-sizes, kind="stable").astype(np.int32)
    return Fit(centers, reach, clusters.radii, order, sizes[order])
