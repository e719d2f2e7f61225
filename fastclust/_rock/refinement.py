"""Moves each row to the cluster under which its items are most likely. This is not the paper's.

A cluster gives each item of a column the share (count + a) / (the column's total of those). Baskets
are one column. A table's clusters also weigh in by the square roots of their sizes; for baskets
that would let the largest swallow all the short ones. A dense 0/1 matrix is a table of yes and no.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding
from fastclust._native import rock as core
from fastclust._native.run import Run

MAX_PASSES = 300
_DENSE = 0.15  # of a 0/1 matrix's cells: one-hot baskets fill far fewer, and yes/no answers more
_PULL_OF_SIZE = 0.5  # at 1, the largest cluster swallows the rest where they overlap much
_PSEUDO_COUNT_SHARE = 0.5  # of an average cluster's counts, at most


@record
class ItemModel(Record):
    """The arrays of `fc_item_model` in csrc/rock/likelihood.h."""

    starts: Counts
    clusters: Indices
    gains: Floats
    column_of: Indices
    costs: Floats
    priors: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.priors)

    def likeliest(
        self,
        run: Run,
        rows: ItemRows,
        jitter: Floats | None = None,
        own: Indices | None = None,
        handicaps: Floats | None = None,
    ) -> Indices:
        by_item = (self.starts, self.clusters), self.gains, self.column_of
        scoring = self.costs, self.priors, self.weights
        return core.likeliest(run, rows, *by_item, *scoring, jitter, own, handicaps)

    def _validate(self) -> None:
        limit = 1e100
        expect_array(self.priors, "priors", np.float64, (None,), -limit, limit)
        expect_array(self.costs, "costs", np.float64, (None, len(self)), -limit, limit)
        expect_array(self.weights, "weights", np.float64, (None,), 0, limit)
        expect_array(
            self.column_of, "columns", np.int32, self.weights.shape, 0, len(self.costs) - 1
        )
        expect_array(self.clusters, "clusters", np.int32, (None,), 0, len(self) - 1)
        expect_array(self.gains, "gains", np.float64, self.clusters.shape, 0, limit)
        expect_array(self.starts, "starts", np.int64, (len(self.weights) + 1,), 0, len(self.gains))
        expect((np.diff(self.starts) >= 0).all(), "starts")


class Refined(NamedTuple):
    labels: Indices  # just what the model gives
    model: ItemModel
    score: float  # nats a row, over one cluster of the same rows
    is_stable: bool


class Estimate(NamedTuple):
    """A row props up whichever cluster it is in. The last two fields leave it out of the counts."""

    model: ItemModel
    score: float  # as in Refined
    handicaps: Floats  # what each gain changes by, for the cluster's own rows
    fits: Floats  # by cluster: the log-likelihood of its rows and of its size


def refine(run: Run, rows: ItemRows, encoding: Encoding, labels: Indices, k: int) -> Refined:
    """Refit the model and reassign the rows, until none moves."""
    for passes in range(MAX_PASSES):
        run.progress("refining", passes, MAX_PASSES)
        model, score, _, _ = fit_model(run, rows, encoding, labels, k)
        previous, labels = labels, model.likeliest(run, rows)
        if np.array_equal(labels, previous):
            return Refined(labels, model, score, True)
    return Refined(labels, model, score, False)


def fit_model(run: Run, rows: ItemRows, encoding: Encoding, labels: Indices, k: int) -> Estimate:
    item_counts = core.count_items(run, rows, labels, k)
    sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
    return model_from_counts(encoding, rows.weights, item_counts, sizes, len(rows))


class _Tally(NamedTuple):
    """An entry for each item and cluster that has it."""

    starts: Counts  # by item
    items: Counts
    clusters: Indices
    counts: Floats
    weights: Floats  # by item
    sizes: Counts  # by cluster

    def model(self, gains: Floats, column_of: Indices, costs: Floats, priors: Floats) -> ItemModel:
        return ItemModel(
            starts=self.starts,
            clusters=self.clusters,
            gains=gains,
            column_of=column_of,
            costs=costs,
            priors=priors,
            weights=self.weights,
        )


def model_from_counts(
    encoding: Encoding,
    item_weights: Floats | None,
    item_counts: tuple[Counts, Indices, Floats],
    sizes: Counts,
    n_rows: int,
) -> Estimate:
    starts, clusters, counts = item_counts
    n_items = len(starts) - 1
    is_dense = counts.sum() >= _DENSE * sizes.sum() * n_items > 0
    items = np.repeat(np.arange(n_items), np.diff(starts))
    weights = np.ones(n_items)
    if item_weights is not None:
        kept = item_weights[items] > 0
        items, clusters, counts = items[kept], clusters[kept], counts[kept]
        starts = np.searchsorted(items, np.arange(n_items + 1)).astype(np.int64)
        if len(items):  # the unit of the weights must not tip the balance with the sizes
            weights = item_weights / np.average(item_weights[items], weights=counts)
    tally = _Tally(starts, items, clusters, counts, weights, sizes)
    shares = np.log((sizes + 1) / (sizes.sum() + len(sizes)))
    of_sizes = float((sizes * shares).sum())
    if is_dense and encoding.kind == "presence":
        found = _yes_or_no(tally, _PULL_OF_SIZE * shares)
    elif encoding.item_columns is not None:
        found = _by_column(tally, _PULL_OF_SIZE * shares, encoding.item_columns.copy())
    else:
        found, of_sizes = _by_column(tally, np.zeros(len(sizes)), np.zeros(n_items, np.int32)), 0
    score = (found.score + of_sizes) / n_rows
    return found._replace(score=score, fits=found.fits + sizes * shares)


def _by_column(tally: _Tally, priors: Floats, column_of: Indices) -> Estimate:
    """Each column draws from its items. The score and fits are totals, for the items alone."""
    starts, items, clusters, counts, weights, sizes = tally
    n_columns, k = int(column_of.max(initial=0)) + 1, len(sizes)
    masses, columns = weights[items] * counts, column_of[items].astype(np.int64)
    cells = columns * k + clusters
    totals = np.bincount(cells, masses, n_columns * k).astype(float).reshape(n_columns, k)
    variety = np.bincount(column_of, weights * (np.diff(starts) > 0), n_columns)
    variety[variety == 0] = 1
    # Laplace's rule, lightened where there are so many items that it would drown the counts.
    pseudo = np.clip(_PSEUDO_COUNT_SHARE * totals.sum(axis=1) / max(k, 1) / variety, 1e-3, 1)

    def fit(
        counts: Floats, masses: Floats, columns: Counts, totals: Floats
    ) -> tuple[Floats, Floats, float]:
        gains = np.log1p(counts / pseudo[columns])
        costs = np.log(totals / pseudo[:, None] + variety[:, None])
        return gains, costs, float((masses * gains).sum() - (totals * costs).sum())

    gains, costs, likelihood = fit(counts, masses, columns, totals)
    pooled = np.bincount(items, counts, len(weights)).astype(float)
    as_one = fit(pooled, weights * pooled, column_of.astype(np.int64), totals.sum(1)[:, None])[2]
    others = (totals.take(cells) - weights[items]).clip(0) + (pseudo * variety)[columns]
    chances = np.log((counts - 1 + pseudo[columns]) / others)
    return Estimate(
        tally.model(gains, column_of, costs, priors),
        likelihood - as_one,
        chances - (gains - costs.take(cells)),
        np.bincount(clusters, masses * chances, k).astype(float),
    )


def _yes_or_no(tally: _Tally, priors: Floats) -> Estimate:
    """Each item is there or not. A cluster's prior takes in the chance of a row with none."""
    starts, items, clusters, counts, weights, sizes = tally
    present = np.zeros((len(weights), len(sizes)))
    present[items, clusters] = counts
    absent, used = sizes - present, (weights * (np.diff(starts) > 0))[:, None]

    def fits(present: Floats, absent: Floats, own: int) -> Floats:
        room = present + absent + 2 - own
        logs = sum(n * np.log(np.maximum(n + 1 - own, 1) / room) for n in (present, absent))
        return np.asarray((used * logs).sum(axis=0))

    costs = np.log(sizes + 1.0)
    gains = np.log1p(counts) + (costs[clusters] - np.log1p(absent[items, clusters])).clip(0)
    priors = priors + (used * np.log((absent + 1) / (sizes + 2))).sum(axis=0)
    as_one = fits(present.sum(1)[:, None], absent.sum(1)[:, None], 0)
    return Estimate(
        tally.model(gains, np.zeros(len(weights), np.int32), costs[None], priors),
        float(fits(present, absent, 0).sum() - as_one.sum()),
        np.log(counts / (counts + 1)),
        fits(present, absent, 1),
    )
