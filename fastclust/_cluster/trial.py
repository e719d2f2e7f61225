"""A sample of plain numbers, and the candidates that have been fitted to it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.parameters import check_random_state
from fastclust._base.types import Floats, Indices
from fastclust._cluster.judge import NEIGHBORS, Judge
from fastclust._cluster.request import Request
from fastclust._communities.api import communities
from fastclust._density.hdbscan import hdbscan
from fastclust._hierarchy.cut import cut
from fastclust._hierarchy.result import rescaled
from fastclust._inputs.kinds import Reading, take_table
from fastclust._mixture.api import mixture
from fastclust._mixture.reading import sample_rows
from fastclust._native.linkage import link_by_genie
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space, point_space

JUDGED_ROWS = 10_000
ROWS_PER_CLUSTER = 50  # in a sample
_GINI_THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
_FLAT = 3  # columns
_UNLIKE_UNITS = 10
_FINE = 20  # the least spread, over the reach of neighbours that resolve every column


class Candidate(NamedTuple):
    method: str
    labels: Indices  # of the sample
    leak: float
    options: dict[str, Any]
    result: Any = None
    start: Candidate | None = None  # of a mixture

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def name(self) -> str:
        if self.method == "genie":
            return f"genie({self.options['gini_threshold']})"
        return f"mixture from {self.start.method}" if self.start else self.method


class Trial:
    """Without a metric, columns in unlike units are rescaled."""

    def __init__(self, request: Request, reading: Reading, metric: Metric | None) -> None:
        assert reading.table is not None
        self.all_rows = point_space(reading.rows, metric or "euclidean", None, "data")
        self.has_mixture = self.all_rows.metric == "euclidean"
        self.is_flat = self.all_rows.n_columns <= _FLAT
        size = max(JUDGED_ROWS, ROWS_PER_CLUSTER * (request.n_clusters or 0))
        rng, weights = check_random_state(request.random_state), request.sample_weight
        self.rows = sample_rows(rng, len(self.all_rows), weights, size)
        self.is_sampled = len(self.rows) < len(self.all_rows)
        self.weights = None if weights is None else weights[self.rows]
        self.request, self.table = request, reading.table
        if self.is_sampled:
            self.request = replace(request, sample_weight=self.weights)
            self.table = take_table(self.table, self.rows)
        space, self.tried = self.all_rows.take(self.rows), list[Candidate]()
        with request.run() as run:
            self.scales = None if metric else _choose_scales(run, space)
            self.space = rescaled(space, self.scales)
            self.judge = Judge(run, self.space, self.weights)

    def mixture(self, k: int | None, start: Candidate | None = None, **options: Any) -> Candidate:
        found = self.request.call(mixture, self.table, k, init=start and start.labels, **options)
        return self._enter("mixture", found, options, start)

    def hdbscan(self, **options: Any) -> Candidate:
        options["assign_noise"] = True
        shared = {"metric": self.space.metric, "sample_weight": self.weights}
        found = self.request.call(hdbscan, self.space, **shared, **options)
        return self._enter("hdbscan", found, options)

    def communities(self, k: int | None) -> Candidate:
        found = self.request.call(communities, self.space, k, metric=self.space.metric)
        return self._enter("communities", found, {"n_clusters": k, "metric": self.space.metric})

    def cuts(self, k: int) -> list[Candidate]:
        options = {"method": "genie"} | ({} if self.has_mixture else {"metric": self.space.metric})
        return [
            self._enter(
                "genie", cut(tree, min(k, len(self.judge))), options | {"gini_threshold": at}
            )
            for tree, at in zip(self._trees, _GINI_THRESHOLDS, strict=True)
        ]

    def misfit(self, smooth: Candidate) -> float:
        """How much likelier the mean row is under the neighbours' density than the mixture's."""
        weights = self.request.sample_weight
        total = len(self.rows) if weights is None else weights.sum()
        volume = 1.0 if self.scales is None else float(self.scales.prod())
        return float(self.judge.log_density(volume) - smooth.result.log_likelihood / total)

    def pieces(self, count: int) -> Indices:
        """Of nearly equal sizes, and no candidate."""
        return cut(self._trees[0], count)

    @cached_property
    def _trees(self) -> Floats:
        with self.request.run() as run:
            return link_by_genie(run, self.space, np.array(_GINI_THRESHOLDS), self.weights)

    def _enter(
        self, method: str, found: Any, options: dict[str, Any], start: Candidate | None = None
    ) -> Candidate:
        labels = getattr(found, "labels", found)
        self.tried.append(Candidate(method, labels, self.judge.leak(labels), options, found, start))
        return self.tried[-1]


def _choose_scales(run: Run, space: Space) -> Floats | None:
    """Powers of two, which round nothing, or None where the columns' spreads are alike."""
    assert space.values is not None
    rising = np.sort(space.values.astype(float), axis=0)
    tail = len(rising) // 20
    spreads = rising[-1 - tail] - rising[tail]
    spreads = np.where(spreads > 0, spreads, rising[-1] - rising[0])
    least = spreads[spreads > 0].min(initial=np.inf)
    if not spreads.max() > _UNLIKE_UNITS * least:
        return None
    quarter = len(rising) // 4
    densest = (rising[quarter:] - rising[: len(rising) - quarter]).min(axis=0)
    if densest.max() < _UNLIKE_UNITS * densest.min():  # a column is wide only by its clusters
        return None
    raw = Judge(run, space, None) if space.n_columns <= _FLAT else None
    if raw and len(raw) > NEIGHBORS and _FINE * raw.reach() < least:  # a long row of clusters
        return None
    powers = np.frexp(np.maximum(spreads / least, 1) * np.sqrt(0.5))[1]
    scales: Floats = np.ldexp(1.0, powers)
    return scales
