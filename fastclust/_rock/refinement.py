"""Moves each row to the cluster under which its items are most likely. This is not the paper's.

A cluster gives each item of a column the share (count + a) / (the column's total of those). Baskets
are one column. A table's clusters also weigh in by their sizes; for baskets that would let the
largest cluster swallow all the short ones.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding
from fastclust._native import rock as core
from fastclust._native.run import Run
from fastclust._record import Record, expect, expect_array, record
from fastclust._types import Counts, Floats, Indices

MAX_PASSES = 300
_TEMPERATURES = np.linspace(1, 0.25, 60)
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

    def likeliest(self, run: Run, rows: ItemRows, jitter: Floats | None = None) -> Indices:
        by_item = (self.starts, self.clusters), self.gains, self.column_of
        return core.likeliest(run, rows, *by_item, self.costs, self.priors, self.weights, jitter)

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


def refine(run: Run, rows: ItemRows, encoding: Encoding, labels: Indices, k: int) -> Refined:
    """Refit the model and reassign the rows, until none moves."""
    for passes in range(MAX_PASSES):
        run.progress("refining", passes, MAX_PASSES)
        model, score = fit_model(run, rows, encoding, labels, k)
        previous, labels = labels, model.likeliest(run, rows)
        if np.array_equal(labels, previous):
            return Refined(labels, model, score, True)
    return Refined(labels, model, score, False)


def anneal(
    run: Run, rows: ItemRows, encoding: Encoding, settled: Refined, rng: np.random.Generator
) -> Refined:
    """Look for likelier clusters, by drawing each row's cluster with less and less chance in it.

    A short basket props up whichever cluster it is in, so plain refinement of baskets stops early.
    """
    labels, k = settled.labels, len(settled.model)
    for step, temperature in enumerate(_TEMPERATURES):
        run.progress("annealing", step, len(_TEMPERATURES))
        # The highest of log-likelihoods plus Gumbel noise is a draw in proportion to the chances.
        jitter = rng.gumbel(0, temperature, core.JITTER_STARTS + k + 8)
        labels = fit_model(run, rows, encoding, labels, k)[0].likeliest(run, rows, jitter)
    shaken = refine(run, rows, encoding, labels, k)
    return max(settled, shaken, key=lambda found: (_n_filled(found.labels), found.score))


def _n_filled(labels: Indices) -> int:
    return int(np.count_nonzero(np.bincount(labels + 1)[1:]))


def fit_model(
    run: Run, rows: ItemRows, encoding: Encoding, labels: Indices, k: int
) -> tuple[ItemModel, float]:
    """The model of these clusters, and its score."""
    starts, clusters, counts = core.count_items(run, rows, labels, k)
    sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
    return model_from_counts(encoding, rows.weights, (starts, clusters, counts), sizes, len(rows))


def model_from_counts(
    encoding: Encoding,
    item_weights: Floats | None,
    item_counts: tuple[Counts, Indices, Floats],
    sizes: Counts,
    n_rows: int,
) -> tuple[ItemModel, float]:
    starts, clusters, counts = item_counts
    n_items, k = len(starts) - 1, len(sizes)
    items = np.repeat(np.arange(n_items), np.diff(starts))
    weights = np.ones(n_items)
    if item_weights is not None:
        kept = item_weights[items] > 0
        items, clusters, counts = items[kept], clusters[kept], counts[kept]
        starts = np.searchsorted(items, np.arange(n_items + 1)).astype(np.int64)
        if len(items):  # the unit of the weights must not tip the balance with the sizes
            weights = item_weights / np.average(item_weights[items], weights=counts)
    is_table = encoding.item_columns is not None
    column_of = np.zeros(n_items, np.int32)
    if encoding.item_columns is not None:
        column_of = encoding.item_columns.copy()
    n_columns = int(column_of.max(initial=0)) + 1

    masses, columns = weights[items] * counts, column_of[items].astype(np.int64)
    totals = np.bincount(columns * k + clusters, masses, n_columns * k).astype(float)
    totals = totals.reshape(n_columns, k)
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
    pooled = np.bincount(items, counts, n_items).astype(float)
    as_one = fit(pooled, weights * pooled, column_of.astype(np.int64), totals.sum(1)[:, None])[2]
    priors = np.log((sizes + 1) / (sizes.sum() + k)) * is_table
    model = ItemModel(
        starts=starts,
        clusters=clusters,
        gains=gains,
        column_of=column_of,
        costs=costs,
        priors=priors,
        weights=weights,
    )
    return model, (likelihood + float((sizes * priors).sum()) - as_one) / n_rows
