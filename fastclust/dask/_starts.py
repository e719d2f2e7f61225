"""Starts for k-means, each chosen in one pass over the partitions."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Floats, Reals
from fastclust._centers.lloyd import best_of_starts, count_starts
from fastclust._centers.steps import Centers, Rows, nearest_centers
from fastclust._native.centers import choose_seeds
from fastclust._native.run import Run
from fastclust.dask._blocks import Blocks

_SEEDS_PER_CLUSTER = 4
_LEAST_SEEDS = 64
_MERGED_SUMMARIES = 8  # a merge is reduced only past this many times a partition's seeds
_SUMMARY_STEPS = 100


def choose_start(run: Run, rows: Blocks, k: int, init: str, rng: np.random.Generator) -> Centers:
    """k centres, or fewer if there aren't that many rows to choose from."""
    seeds = rng.integers(2**63, size=len(rows)).tolist()
    if init == "random":
        drawn = rows.map(_draw_keys, each=seeds, k=k).fold(_merge_keys, k=k)
        return Centers.at(drawn[1])
    # Unlike a uniform sample, this summary keeps a small cluster that lies far from the rest.
    size = max(_SEEDS_PER_CLUSTER * k, _LEAST_SEEDS)
    summaries = rows.map(_summarise, each=seeds, size=size)
    summary = summaries.fold(_merge_summaries, seed=seeds[0], size=_MERGED_SUMMARIES * size)
    k = min(k, len(summary))
    n_init = count_starts("auto", summary, k)
    return best_of_starts(run, summary, k, init, n_init, _SUMMARY_STEPS, 0.0, rng).centers


def _summarise(run: Run, rows: Rows, seed: int, size: int) -> Rows | None:
    """Rows chosen by k-means++, each with the weight of those nearest to it."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    if not weights.any():
        return None
    if len(rows) <= size:
        return Rows(rows.values[weights > 0], weights[weights > 0])
    chosen = rows.take(choose_seeds(run, rows, size, 1, seed, False, False)[:, 0])
    nearest = nearest_centers(run, rows, Centers.at(chosen))
    return Rows(chosen, np.bincount(nearest, weights, len(chosen)).astype(float))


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
    return _least_keys(keys, rows.values, k)


def _merge_keys(run: Run, parts: list[tuple[Floats, Reals]], k: int) -> tuple[Floats, Reals]:
    keys, values = map(np.concatenate, zip(*parts, strict=True))
    return _least_keys(keys, values, k)


def _least_keys(keys: Floats, values: Reals, k: int) -> tuple[Floats, Reals]:
    least = np.argpartition(keys, k - 1)[:k] if len(keys) > k else np.arange(len(keys))
    least = least[np.argsort(keys[least])]
    least = least[np.isfinite(keys[least])]
    return keys[least], values[least]
