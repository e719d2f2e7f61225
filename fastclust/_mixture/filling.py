"""A component can hold many rows in part and none outright, where rows have fewer clusters than
were asked for. It is then replaced by one side of a large cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastclust._base.types import Counts, Indices
from fastclust._mixture.components import Cells, Components
from fastclust._mixture.regroup import count_filled
from fastclust._native.mixture import exp, log
from fastclust._native.run import Run

# Toward the cluster's oddest row, and away from it. More would widen the density, and less takes
# fewer rows from the other clusters.
_NUDGES = [0.05 / 8**power for power in range(8)]
_LEAST_LEAD = 1e-12  # nats: well above rounding


def with_every_cluster_filled(
    run: Run, model: Components, k: int, cells: Cells, column_of: Indices
) -> Components:
    """The first k components each get rows of `cells`, if those have enough distinct ones."""
    clusters = np.arange(k)
    labels = model.take(clusters).score(run, cells).labels
    while not (sizes := np.bincount(labels, minlength=k)).all():
        for parted in _partings(run, model, sizes, cells, column_of, labels):
            found = parted.take(clusters).score(run, cells).labels
            if count_filled(found) > np.count_nonzero(sizes):
                model, labels = parted, found
                break
        else:
            break
    return model


def _partings(
    run: Run, model: Components, sizes: Counts, cells: Cells, column_of: Indices, labels: Indices
) -> Iterator[Components]:
    """Ways to replace an empty cluster: the largest is parted first, and ever more gently."""
    for large in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)].tolist():
        twins, own = model.take([large, large]), cells.take(np.flatnonzero(labels == large))
        for nudge in _NUDGES:
            if not (pair := _sides(run, twins, own, column_of, nudge)):
                break
            yield _with_pair(run, model, [large, int(sizes.argmin())], pair)


def _sides(
    run: Run, twins: Components, cells: Cells, column_of: Indices, nudge: float
) -> Components | None:
    """Two near copies of a component that share its rows evenly, unless those are all alike.

    Each scores its row next to the border as the component did, so no rows are lost to a third.
    """
    before = twins.take([0]).score(run, cells).log_densities
    odd = cells.take([before.argmin()])
    nudges = np.array([nudge, -nudge])
    toward = np.nan_to_num(odd.numbers - twins.means)
    chances = twins.log_chances.copy()
    if odd.items is not None:
        chances[odd.items.indices] += nudges
        totals = [np.bincount(column_of, own)[column_of] for own in exp(run, chances).T]
        chances -= log(run, np.column_stack(totals))
    pair = replace(twins, means=twins.means + nudges[:, None] * toward, log_chances=chances)
    gains = np.array([pair.take([side]).score(run, cells).log_densities for side in (0, 1)])
    gains -= before
    gains = gains[:, np.argsort(gains[0] - gains[1], kind="stable")]
    steps = np.flatnonzero(np.diff(gains[0] - gains[1]) > _LEAST_LEAD)
    if not len(steps):
        return None
    at = steps[np.abs(steps + 1 - len(cells) / 2).argmin()]
    return replace(pair, log_shares=pair.log_shares - [gains[0, at + 1], gains[1, at]])


def _with_pair(run: Run, model: Components, places: list[int], pair: Components) -> Components:
    shares, means, chances = model.log_shares.copy(), model.means.copy(), model.log_chances.copy()
    covariances = model.covariances.copy()
    shares[places], means[places], chances[:, places] = (
        pair.log_shares,
        pair.means,
        pair.log_chances,
    )
    covariances[places] = pair.covariances
    shares = np.maximum(shares - shares.max(), -700)
    shares -= log(run, exp(run, shares).sum())
    return Components(log_shares=shares, means=means, covariances=covariances, log_chances=chances)
