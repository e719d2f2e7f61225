"""Starts for k-means, each chosen in one pass over the partitions."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Floats, Reals
from fastclust._centers import lloyd
from fastclust._centers.search import count_cells, cut_into_cells, search_start
from fastclust._centers.steps import Centers, Rows
from fastclust._native.run import Run
from fastclust.dask._blocks import Blocks

_CELLS_PER_CLUSTER = 10
_LEAST_CELLS = 200
_SUMMARY_STEPS = 100


def choose_start(
    run: Run, rows: Blocks, k: int, init: str, rng: np.random.Generator, *, searches: bool
) -> Centers:
    """k centres, or fewer if there aren't that many rows to choose from."""
    seeds = rng.integers(2**63, size=len(rows)).tolist()
    if init == "random" and not searches:
        drawn = rows.map(_draw_keys, each=seeds, k=k).fold(_merge_keys, k=k)
        return Centers.at(drawn[1])
    # Unlike a uniform sample, this summary keeps a small cluster that lies far from the rest.
    summaries = rows.map(_summarise, each=seeds, size=_LEAST_CELLS + _CELLS_PER_CLUSTER * k)
    summary = summaries.fold(_merge_summaries, seed=seeds[0], size=count_cells(k))
    k = min(k, len(summary))
    if searches:
        return search_start(run, summary, k, init, rng)
    return lloyd.best_of_starts(run, summary, k, init, 1, _SUMMARY_STEPS, 0.0, rng).centers


def _summarise(run: Run, rows: Rows, seed: int, size: int) -> Rows | None:
    """The weighted means of about `size` small groups of rows."""
    if not len(rows := rows.with_weight()):
        return None
    if len(rows) <= size:
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        return Rows(rows.take(np.arange(len(rows))).astype(np.float64), weights)
    rng = np.random.default_rng(seed)
    seeds = lloyd.choose_start(
        run, rows, size // _CELLS_PER_CLUSTER, "k-means++", rng, greedy=False
    )
    means, weights = cut_into_cells(run, rows, seeds, size, rng)
    return Rows(means.positions, weights)


def _merge_summaries(run: Run, parts: list[Rows], seed: int, size: int) -> Rows | None:
    values = np.concatenate([part.values for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    return _summarise(run, Rows(values, weights), seed, size)


def _draw_keys(run: Run, rows: Rows, seed: int, k: int) -> tuple[Floats, Reals]:
    """The rows with the least of exponential keys are a draw by weight, without replacement."""
    keys = np.random.default_rng(seed).standard_exponential(len(rows))
    if rows.weights is not None:
        with np.errstate(divide="ignore", over="ignore"):
            keys /= rows.weights
    return _least_keys(keys, np.asarray(rows.values), k)


def _merge_keys(run: Run, parts: list[tuple[Floats, Reals]], k: int) -> tuple[Floats, Reals]:
    keys, values = map(np.concatenate, zip(*parts, strict=True))
    return _least_keys(keys, values, k)


def _least_keys(keys: Floats, values: Reals, k: int) -> tuple[Floats, Reals]:
    least = np.argpartition(keys, k - 1)[:k] if len(keys) > k else np.arange(len(keys))
    least = least[np.argsort(keys[least])]
    least = least[np.isfinite(keys[least])]
    return keys[least], values[least]
