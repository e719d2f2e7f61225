"""A component can hold many rows in part and none outright, where rows have fewer clusters than
were asked for. It is then replaced by one side of a large cluster."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._base.types import Indices
from fastclust._mixture.components import Cells, Components
from fastclust._native.mixture import exp, log
from fastclust._native.run import Run

_NUDGE = 0.05  # toward the cluster's oddest row, and away from it: more would widen the density


def with_every_cluster_filled(
    run: Run, model: Components, k: int, cells: Cells, column_of: Indices
) -> Components:
    """The first k components each get rows of `cells`, if those have enough distinct ones."""
    best, most = model, 0
    for _ in range(3 * k):
        labels = model.take(np.arange(k)).score(run, cells).labels
        sizes = np.bincount(labels, minlength=k)
        if np.count_nonzero(sizes) > most:
            best, most = model, int(np.count_nonzero(sizes))
        if most == k:
            break
        for large in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)].tolist():
            own = cells.take(np.flatnonzero(labels == large))
            if pair := _sides(run, model.take([large, large]), own, column_of):
                model = _with_pair(run, model, [large, int(sizes.argmin())], pair)
                break
        else:
            break
    return best


def _sides(run: Run, twins: Components, cells: Cells, column_of: Indices) -> Components | None:
    """Two near copies of a component that share its rows evenly, unless those are all alike."""
    odd = cells.take([twins.score(run, cells).log_densities.argmin()])
    nudges = np.array([_NUDGE, -_NUDGE])
    toward = np.nan_to_num(odd.numbers - twins.means)
    chances = twins.log_chances.copy()
    if odd.items is not None:
        chances[odd.items.indices] += nudges
        totals = [np.bincount(column_of, own)[column_of] for own in exp(run, chances).T]
        chances -= log(run, np.column_stack(totals))
    pair = replace(twins, means=twins.means + nudges[:, None] * toward, log_chances=chances)
    first, second = (pair.take([side]).score(run, cells).log_densities for side in (0, 1))
    leads = np.sort(first - second)
    steps = np.flatnonzero(np.diff(leads) > 1e-9)
    if not len(steps):
        return None
    at = steps[np.abs(steps + 1 - len(leads) / 2).argmin()]
    border = (leads[at] + leads[at + 1]) / 2
    return replace(pair, log_shares=pair.log_shares - np.maximum([border, -border], 0))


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
