"""What silhouettes data of this shape would get by chance, and whether the data beats them.

A sample of the data and structureless copies of it are all clustered by one quick method, so the
verdict is fair to any method, and never calls a user's function on rows that it hasn't seen.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, repeat
from typing import Any

import numpy as np

from fastclust._base.types import Counts, Floats
from fastclust._base.warnings import ClusteringWarning
from fastclust._centers.kmeans import kmeans
from fastclust._centers.kmedoids import kmedoids
from fastclust._inputs.labels import read_labels
from fastclust._inputs.sets import Sets
from fastclust._native.run import Run
from fastclust._native.space import distances
from fastclust._spaces.space import Space, read_space
from fastclust.metrics._pairs import measure_pairs
from fastclust.metrics._structureless import even_like, one_hump_like, shuffle_sets, unrelated_like

_LEAST_ROWS, _ROWS_PER_CLUSTER, _MOST_ROWS = 1000, 10, 4000
_ROWS_IN_ALL_TRIALS, _LEAST_TRIALS, _MOST_TRIALS = 3000, 4, 12
_DEVIATIONS = 3
_MARGIN = 0.05  # of the chance score, since no copy has quite the data's outline
_BEYOND_DOUBT = 0.6  # of the way from the chance score to 1


def above_chance(silhouettes: Floats, baselines: Floats) -> Floats:
    """0 at the chance score, and 1 at a silhouette of 1."""
    return (silhouettes - baselines) / np.maximum(1 - baselines, 1e-9)


class Chance:
    """`baselines` holds the mean silhouette of structureless copies, for each count."""

    def __init__(
        self, run: Run, space: Space, weights: Floats | None, counts: list[int], seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        if space.fillers is not None:
            real = np.flatnonzero(~space.fillers)
            space, weights = space.take(real), None if weights is None else weights[real]
        size = min(max(_LEAST_ROWS, _ROWS_PER_CLUSTER * counts[-1]), _MOST_ROWS)
        if weights is None:
            rows = rng.choice(len(space), min(size, len(space)), replace=False)
        else:
            rows, _ = rows_by_weight(weights, size, rng)
        # The copies repeat their rows as the weights do, or any weights would look like clumps.
        distinct, self._repeats = np.unique(rows, return_inverse=True)
        self._run, self._counts = run, counts
        drawn = space.take(distinct)
        self._sample, (first, *self._other_kinds) = _with_copies(run, drawn, rng)
        self._shuffled = unrelated_like(drawn, rng) if space.facts.reads == "table" else None
        self._trials = self._try(first)
        self.baselines: Floats = self._trials.mean(axis=0)

    def is_beaten(self, scores: Floats) -> bool:
        """Whether there are clusters at any count, given the silhouettes of the user's method."""
        if (above_chance(scores, self.baselines) > _BEYOND_DOUBT).any():
            return True
        own = self._score(self._sample)
        beats = _beats(own, self._trials)
        for copies in self._other_kinds:
            beats = beats.any() and beats & _beats(own, self._try(copies))
        if beats.any() and self._shuffled:  # any category is a clump, even one that tells nothing
            tables = (read_space(_coordinates(self._run, copy)) for copy in self._shuffled)
            beats = _beats(own, self._try(tables))
        return bool(beats.any())

    def _try(self, copies: Iterator[Space]) -> Floats:
        count = min(max(_ROWS_IN_ALL_TRIALS // len(self._sample), _LEAST_TRIALS), _MOST_TRIALS)
        return np.array([self._score(copy) for copy in islice(copies, count)])

    def _score(self, space: Space) -> Floats:
        rows = space.take(self._repeats)
        return np.array([_silhouette(self._run, rows, k) for k in self._counts])


def rows_by_weight(
    weights: Floats, most: int | None, rng: np.random.Generator
) -> tuple[Counts, bool]:
    """Rising rows, repeated in proportion to their weights, and whether that is exactly so."""
    copies = weights / min(max(weights[weights > 0].min(), weights.max() * 1e-100), 1)
    ends = np.cumsum(copies)
    most = most or max(_ROWS_PER_CLUSTER * len(weights), _LEAST_ROWS)
    count = int(min(np.rint(ends[-1]), most))
    is_exact = bool(count == ends[-1] and (copies == np.rint(copies)).all())
    marks = (np.arange(count) + (0.5 if is_exact else rng.uniform(0.01, 0.99))) / count * ends[-1]
    return np.searchsorted(ends, marks), is_exact


def _beats(own: Floats, trials: Floats) -> Any:
    means, variances = trials.mean(axis=0), trials.var(axis=0, ddof=1)
    # So few trials may agree by luck, so no count's spread is taken to be below the average.
    spreads = np.sqrt(np.maximum(variances, variances.sum() / max(variances.astype(bool).sum(), 1)))
    return own > means + _MARGIN * np.abs(means) + _DEVIATIONS * spreads


def _silhouette(run: Run, space: Space, k: int) -> float:
    if not 1 < k < len(space):
        return 0.0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ClusteringWarning)  # of too few distinct rows
        if space.facts.of_categories:
            fit: Any = kmedoids(space, k, n_init=1, sample_size=None, n_threads=run.n_threads)
        else:
            fit = kmeans(space.values, k, n_init=2, n_threads=run.n_threads)
    groups = read_labels(fit)
    return float(measure_pairs(run, space, groups).silhouettes().mean()) if len(groups) > 1 else 0.0


def _with_copies(
    run: Run, space: Space, rng: np.random.Generator
) -> tuple[Space, list[Iterator[Space]]]:
    """The rows as they are judged, and endless structureless copies of each kind."""
    if space.sets is not None and space.encoding is not None:
        sets = Sets(rows=space.sets, encoding=space.encoding)
        return space, [(read_space(shuffle_sets(sets, rng), space.metric) for _ in repeat(None))]
    if space.facts.of_categories and (codes := space.values) is not None:
        return space, [(replace(space, values=rng.permuted(codes, axis=0)) for _ in repeat(None))]
    points = _coordinates(run, space)
    points /= np.abs(points).max() or 1
    kinds = (even_like(points, rng), one_hump_like(points, rng))
    return read_space(points), [map(read_space, copies) for copies in kinds]


def _coordinates(run: Run, space: Space) -> Floats:
    """Points near the origin that lie as the rows do, by Torgerson's scaling if need be."""
    if space.values is not None and space.facts.reads in ("points", "angles"):
        points = space.values.astype(np.float64)
        if space.lengths is not None:
            points /= space.lengths[:, None]
        return np.asarray(points - points[0])
    apart = distances(run, space, space)
    widest = np.max(apart, where=np.isfinite(apart), initial=0) or 1
    products = np.minimum(apart / widest, 1) ** 2 / -2
    for axis in (0, 1):
        products -= products.mean(axis=axis, keepdims=True)
    variances, axes = np.linalg.eigh(products)
    kept = variances >= max(variances[-1], 0) * 1e-6
    kept[-1] = True
    return np.ascontiguousarray(axes[:, kept] * np.sqrt(np.abs(variances[kept])))
