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

from fastclust._base.types import Counts, Flags, Floats
from fastclust._base.warnings import ClusteringWarning
from fastclust._centers.kmedoids import kmedoids
from fastclust._centers.lloyd import cluster_each
from fastclust._inputs.labels import read_labels
from fastclust._inputs.sets import Sets
from fastclust._judging.clouds import Cloud
from fastclust._native.run import Run
from fastclust._native.validity import mean_silhouettes
from fastclust._spaces.space import Space, read_space
from fastclust.metrics._pairs import measure_pairs
from fastclust.metrics._structureless import even_like, one_hump_like, shuffle_sets, unrelated_like

_LEAST_ROWS, _ROWS_PER_CLUSTER, _MOST_ROWS = 1000, 10, 4000
_ROWS_IN_ALL_TRIALS, _LEAST_TRIALS, _MOST_TRIALS = 3000, 4, 12
_DEVIATIONS, _OWN_RUNS = 3, 3
_MARGIN = 0.05  # of the chance score, since no copy has quite the data's outline
_BEYOND_DOUBT = 0.6  # of the way from the chance score to 1
_LOPSIDED = 0.7  # of the rows
# A tight cluster's silhouette is this near 1. Fewer rows meet by chance, and must be nearer.
_LOOSENESS, _FULL_SIZE = 0.3, 5


def above_chance(silhouettes: Floats, baselines: Floats) -> Floats:
    """0 at the chance score, and 1 at a silhouette of 1."""
    return (silhouettes - baselines) / np.maximum(1 - baselines, 1e-9)


def stand_apart(silhouettes: Floats, sizes: Counts) -> bool:
    """False for one large cluster and its long tail, which scores as well, but is loose."""
    if sizes.max() < _LOPSIDED * sizes.sum():
        return True
    fullness = np.minimum(sizes / min(_FULL_SIZE, sizes.mean()), 1)
    return bool(np.count_nonzero(silhouettes > 1 - _LOOSENESS * fullness**3) > 1)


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

    def is_beaten(self, scores: Floats, are_apart: Flags) -> bool:
        """Whether there are clusters at any count, given the silhouettes of the user's method."""
        if (above_chance(scores, self.baselines) > _BEYOND_DOUBT)[are_apart].any():
            return True
        # One start may happen on a few outliers, which score far better than any copy's usual cut.
        n_runs = _OWN_RUNS if isinstance(self._sample, Cloud) else 1
        own = np.sort(self._score([self._sample] * n_runs), axis=0)[n_runs // 2]
        beats = _beats(own, self._trials)
        for copies in self._other_kinds:
            beats = beats.any() and self._still_beats(own, beats, copies)
        if beats.any() and self._shuffled:  # any category is a clump, even one that tells nothing
            tables = (Cloud.of(self._run, copy).condensed() for copy in self._shuffled)
            beats = _beats(own, self._try(tables))
        return bool(beats.any())

    def _still_beats(self, own: Floats, beats: Any, copies: Iterator[Any]) -> Any:
        """A wide lead over the first few copies spares the others."""
        trials = self._score(list(islice(copies, _LEAST_TRIALS)))
        if (clearly := beats & _beats(own, trials, 2 * _DEVIATIONS)).any():
            return clearly
        return beats & _beats(own, np.r_[trials, self._try(copies, len(trials))])

    def _try(self, copies: Iterator[Any], n_tried: int = 0) -> Floats:
        count = min(max(_ROWS_IN_ALL_TRIALS // len(self._sample), _LEAST_TRIALS), _MOST_TRIALS)
        return self._score(list(islice(copies, count - n_tried)))

    def _score(self, copies: list[Any]) -> Floats:
        """The silhouettes of clouds, or of spaces of categories, by copy and count."""
        run, scores = self._run, np.zeros((len(copies), len(self._counts)))
        places = [i for i, k in enumerate(self._counts) if 1 < k < len(self._repeats)]
        if not (counts := [self._counts[i] for i in places]) or not copies:
            return scores
        if isinstance(self._sample, Cloud):
            sets = np.zeros((len(copies), len(self._repeats), max(c.n_axes for c in copies)))
            for points, cloud in zip(sets, copies, strict=True):
                points[:, : cloud.n_axes] = cloud.points[self._repeats]
            labels, rests = cluster_each(run, sets, counts, 2), np.array([c.rest for c in copies])
            scores[:, places] = mean_silhouettes(run, sets, rests, labels, counts[-1])
        else:
            spaces = (copy.take(self._repeats) for copy in copies)
            scores[:, places] = [[_by_medoids(run, space, k) for k in counts] for space in spaces]
        return scores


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


def _beats(own: Floats, trials: Floats, deviations: float = _DEVIATIONS) -> Any:
    means, variances = trials.mean(axis=0), trials.var(axis=0, ddof=1)
    # So few trials may agree by luck, so no count's spread is taken to be below the average.
    spreads = np.sqrt(np.maximum(variances, variances.sum() / max(variances.astype(bool).sum(), 1)))
    return own > means + _MARGIN * np.abs(means) + deviations * spreads


def _by_medoids(run: Run, space: Space, k: int) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ClusteringWarning)  # of too few distinct rows
        fit = kmedoids(space, k, n_init=1, sample_size=None, n_threads=run.n_threads)
    groups = read_labels(fit)
    return float(measure_pairs(run, space, groups).silhouettes().mean()) if len(groups) > 1 else 0.0


def _with_copies(
    run: Run, space: Space, rng: np.random.Generator
) -> tuple[Space | Cloud, list[Iterator[Any]]]:
    """The rows as they are judged, and endless structureless copies of each kind."""
    if space.sets is not None and space.encoding is not None:
        sets = Sets(rows=space.sets, encoding=space.encoding)
        return space, [(read_space(shuffle_sets(sets, rng), space.metric) for _ in repeat(None))]
    if space.facts.of_categories and (codes := space.values) is not None:
        return space, [(replace(space, values=rng.permuted(codes, axis=0)) for _ in repeat(None))]
    whole = Cloud.of(run, space)
    sample = whole.condensed()
    even = (Cloud(points, sample.rest) for points in even_like(sample.points, rng))
    humps = (Cloud(points, whole.rest).condensed() for points in one_hump_like(whole.points, rng))
    return sample, [even, humps]
