"""Plain numbers: tries a few methods on a sample, judges them, and fits the best to all rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.parameters import check_random_state
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.text import plural
from fastclust._base.types import Floats, Indices
from fastclust._base.warnings import muted, warn
from fastclust._cluster.judge import NEIGHBORS, Judge, count_apart
from fastclust._cluster.request import Request, explained
from fastclust._cluster.tables import count_if_fewer, fit_mixture, spell_mixture
from fastclust._communities.api import communities
from fastclust._density.hdbscan import hdbscan
from fastclust._hierarchy.cut import cut
from fastclust._hierarchy.linkage import linkage
from fastclust._hierarchy.result import CutResult, of_larger_data, rescaled
from fastclust._inputs.kinds import Reading
from fastclust._mixture.api import mixture
from fastclust._mixture.fit import as_counts
from fastclust._mixture.reading import sample_rows
from fastclust._mixture.scan import MOST_CLUSTERS
from fastclust._native.linkage import link_by_genie
from fastclust._native.run import number_by_size
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space, point_space
from fastclust.metrics import adjusted_rand

JUDGED_ROWS = 10_000
_ROWS_PER_CLUSTER = 50  # in a sample
_GINI_THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
_FLAT = 3  # columns
# How many times less a rival must leak than the mixture. Among many columns the metric means less.
_MARGIN, _WIDE_MARGIN = 1.5, 2.5
_VALLEY, _DEEP_VALLEY = 1.5, 3.0  # standard errors
_FEW_GAUSSIANS = 6
_MOST_FLAT_COUNTED = 3_000  # rows: among more in few columns, communities are slow and count badly
_ALIKE = 0.9  # adjusted Rand index
_UNLIKE_UNITS = 10
_COARSE = 0.7  # a column's step, over the reach of a row's neighbours
_MOST_INDEXED, _MOST_WIDE_ROWS = 8, 100_000  # past both, a spanning tree takes quadratic time


class Candidate(NamedTuple):
    method: str
    labels: Indices  # of the sample
    leak: float
    result: Any = None
    gini_threshold: float | None = None
    start: Candidate | None = None  # of a mixture

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def name(self) -> str:
        if self.start:
            return f"mixture from {self.start.method}"
        return f"genie {self.gini_threshold}" if self.gini_threshold else self.method


def cluster_points(request: Request, reading: Reading, metric: Metric | None) -> Clustering:
    """Without a metric, columns in unlike units are rescaled."""
    trial = _Trial(request, reading, metric)
    if why := trial.obstacle():
        best = (
            Candidate("mixture", np.empty(0, np.int32), 0)
            if trial.has_mixture
            else trial.trees()[0]
        )
        return trial.finish(best, f"{best.method}, since {why}")
    with muted():
        best = trial.choose_with_k() if request.n_clusters else trial.choose_without_k()
    scores = (
        f"{own.name}{'' if request.n_clusters else f' (k {own.k})'} {own.leak:.2%}"
        for own in trial.tried
    )
    verdict = (
        best.name if best.k > 1 else "one cluster, since no valley of density divides the rows"
    )
    return trial.finish(best, f"{verdict}. Neighbours in other clusters: {', '.join(scores)}")


class _Trial:
    def __init__(self, request: Request, reading: Reading, metric: Metric | None) -> None:
        self.whole, self.reading, self.tried = request, reading, list[Candidate]()
        self.all_rows = point_space(reading.rows, metric or "euclidean", None, "data")
        self.has_mixture = self.all_rows.metric == "euclidean"
        size = max(JUDGED_ROWS, _ROWS_PER_CLUSTER * (request.n_clusters or 0))
        rng, weights = check_random_state(request.random_state), as_counts(request.sample_weight)
        self.rows = sample_rows(rng, len(self.all_rows), weights, size)
        self.is_sampled = len(self.rows) < len(self.all_rows)
        self.weights = None if weights is None else weights[self.rows]
        self.request = replace(request, sample_weight=self.weights)
        space = self.all_rows.take(self.rows)
        self.scales = None if metric else _choose_scales(space)
        self.space = rescaled(space, self.scales)
        self.margin = _MARGIN if space.n_columns <= _FLAT else _WIDE_MARGIN
        with self._run() as run:
            self.judge = Judge(run, self.space, self.weights)

    def _run(self) -> Any:
        return start_run(self.request.n_threads, self.request.progress)

    def obstacle(self) -> str | None:
        """Why the graph of neighbours can't judge, if it can't."""
        k = self.request.n_clusters
        if k == 1:
            return "one cluster was asked for"
        if len(self.judge) <= max(NEIGHBORS + 1, 2 * (k or 0)):
            return "the distinct rows are too few to compare methods on"
        assert self.space.values is not None
        steps = [np.diff(np.unique(cells)) for cells in self.space.values.T]
        step = max(np.median(own) for own in steps if len(own))
        if self.has_mixture and step > _COARSE * self.judge.reach():
            return "a column takes so few values that each would pass for a cluster"
        return None

    def _enter(self, method: str, result: Any, **more: Any) -> Candidate:
        labels = getattr(result, "labels", result)
        self.tried.append(Candidate(method, labels, self.judge.leak(labels), result, **more))
        return self.tried[-1]

    def mixture(self, k: int | None, start: Candidate | None = None, **options: Any) -> Candidate:
        table = self.reading.table
        assert table is not None
        if self.is_sampled:
            columns = [own._replace(cells=own.cells[self.rows]) for own in table.columns]
            table = table._replace(columns=columns, ids=None)
        request = self.request if self.is_sampled else self.whole
        found = request.call(mixture, table, k, init=start and start.labels, **options)
        return self._enter("mixture", found, start=start)

    def trees(self) -> list[Candidate]:
        with self._run() as run:
            trees = link_by_genie(run, self.space, np.array(_GINI_THRESHOLDS), self.weights)
        k = min(self.request.n_clusters or 1, len(self.judge))
        pairs = zip(trees, _GINI_THRESHOLDS, strict=True)
        return [self._enter("genie", cut(tree, k), gini_threshold=at) for tree, at in pairs]

    def communities(self) -> Candidate:
        k, metric = self.request.n_clusters, self.space.metric
        return self._enter(
            "communities", self.request.call(communities, self.space, k, metric=metric)
        )

    def choose_with_k(self) -> Candidate:
        """The mixture stands, unless a rival leaks far less."""
        k = self.request.n_clusters
        mixtures = [self.mixture(k)] if self.has_mixture else []
        rivals = self.trees()
        rival = min(rivals, key=lambda own: own.leak)
        # Communities cost the most, and add nothing to a perfect cut or to two methods that agree.
        if rival.leak and not any(_are_alike(own.labels, rival.labels) for own in mixtures):
            rivals.append(self.communities())
            if mixtures:
                mixtures.append(self.mixture(None, start=rivals[-1]))
        return min(
            [*mixtures, *rivals],
            key=lambda own: (
                own.k != k,
                own.leak * (1 if own.method == "mixture" else self.margin),
            ),
        )

    def choose_without_k(self) -> Candidate:
        best = self._weigh_counts()
        fewer = count_if_fewer(best.result) if best.method == "mixture" else None
        return self.mixture(fewer) if fewer else best

    def _weigh_counts(self) -> Candidate:
        """The mixture stands, unless it tiles the density's clusters or overlooks some."""
        dense = self._enter("hdbscan", self.request.call(hdbscan, self.space, assign_noise=True))
        is_flat = self.space.n_columns <= _FLAT
        most: Any = (
            {"max_clusters": min(2 * max(dense.k, _FEW_GAUSSIANS) + 4, MOST_CLUSTERS)}
            if is_flat
            else {}
        )
        smooth = self.mixture(None, **most)
        is_settled = dense.k == smooth.k and _are_alike(dense.labels, smooth.labels)
        is_settled |= is_flat and len(self.judge) > _MOST_FLAT_COUNTED
        rivals = [
            own for own in ([dense] if is_settled else [dense, self.communities()]) if own.k > 1
        ]
        if not rivals:
            return smooth
        with self._run() as run:
            valleys = [self.judge.valleys(run, own.labels) for own in rivals]
        counts = [count_apart(own, _VALLEY) for own in valleys]
        # Each cluster that stands apart counts for a rival, and each other one against it.
        rival, n_apart = max(
            zip(rivals, counts, strict=True),
            key=lambda pair: (2 * pair[1] - pair[0].k, -pair[0].leak),
        )
        is_deep = any(count_apart(own, _DEEP_VALLEY) > 1 for own in valleys)
        if smooth.k == 1:
            return rival if is_deep or (n_apart > 1 and not is_flat) else smooth
        if (
            rival.k >= smooth.k
            and rival.leak * self.margin < smooth.leak
            and (is_deep or smooth.k <= _FEW_GAUSSIANS)
        ):
            return rival
        if not is_deep and smooth.k <= _FEW_GAUSSIANS:
            return smooth
        if not is_deep and is_flat and max(counts) == 1:
            return self.mixture(1)
        return smooth if n_apart <= smooth.k <= 1.5 * rival.k + 1 else rival

    def finish(self, best: Candidate, why: str) -> Clustering:
        """The chosen method's result for all rows."""
        words = self.reading.words
        if self.scales is not None and self.tried:
            words += " in unlike units"
        if self.is_sampled and self.tried:
            words += f", judged on {plural(len(self.rows), 'row')}"
        fit = self._fit_mixture if best.method == "mixture" else self._fit_rival
        result, call = fit(best)
        if best.method != "mixture" and result.n_clusters < (k := self.whole.n_clusters or 0):
            warn(f"n_clusters is {k:,}, but the distinct rows are only {result.n_clusters:,}")
        return explained(result, words, why, call)

    def _fit_mixture(self, best: Candidate) -> tuple[Clustering, str]:
        request, table, found = self.whole, self.reading.table, best.result
        if found is None or (self.is_sampled and best.start is None):
            k = request.n_clusters or (found and best.k)
            found = fit_mixture(request, table, k)
        if best.start is None:
            return found, spell_mixture(request, found)
        start, call = self._fit_rival(best.start)
        if self.is_sampled:
            found = request.call(mixture, table, init=start.labels)
        return found, request.spell(mixture, "data", init=call)

    def _fit_rival(self, best: Candidate) -> tuple[Clustering, str]:
        if not self.is_sampled:
            result = best.result
            if best.method == "genie" or self.scales is not None:
                result = self._as_cut(best, self.space, best.labels)
            return result, self._spell(best, self._spell_rows())
        n_rows, width = len(self.all_rows), self.all_rows.n_columns
        is_cheap = width <= _MOST_INDEXED or n_rows <= _MOST_WIDE_ROWS
        has_zeros = self.whole.sample_weight is not None and not self.whole.sample_weight.all()
        # In few columns, communities walk too short a way to cross a cluster of many rows.
        if is_cheap and best.method != "communities" and not has_zeros:
            space = rescaled(self.all_rows, self.scales)
            whole, options = self._fit_whole(best, space)
            # More rows can bridge a gap, or open one.
            if whole.k == best.k and _are_alike(whole.labels[self.rows], best.labels):
                is_own = best.method == "hdbscan" and self.scales is None
                result = whole.result if is_own else self._as_cut(whole, space, whole.labels)
                return result, self._spell(whole, self._spell_rows(), **options)
        call = self._spell(best, self._spell_rows("[result.sample_indices]"))
        call = call.replace("=sample_weight", "=sample_weight[result.sample_indices]")
        return self._extended(best), f"{call}  # other rows go with the nearest of those"

    def _fit_whole(self, best: Candidate, space: Space) -> tuple[Candidate, dict[str, int]]:
        request = self.whole
        if best.method == "genie":
            tree = request.call(
                linkage, space, "genie", metric=space.metric, gini_threshold=best.gini_threshold
            )
            return best._replace(labels=cut(tree, best.k)), {}
        size = best.result.params["min_cluster_size"] * len(space) // len(self.rows)
        found = request.call(hdbscan, space, size, assign_noise=True)
        return best._replace(labels=found.labels, result=found), {"min_cluster_size": size}

    def _as_cut(self, best: Candidate, space: Space, labels: Indices) -> CutResult:
        own = (
            {"gini_threshold": best.gini_threshold}
            if best.method == "genie"
            else best.result.params
        )
        return CutResult(
            labels=labels,
            sizes=np.bincount(labels + 1)[1:].astype(np.int64),
            params={"method": best.method, "n_clusters": best.k, **own, **space.params},
            rows=space.keep(np.arange(len(space))),
            row_labels=labels,
            scales=self.scales,
        )

    def _extended(self, best: Candidate) -> CutResult:
        of_sample, request = self._as_cut(best, self.space, best.labels), self.request
        labels = request.call(of_sample.predict, self.reading.rows)
        with self._run() as run:
            order, sizes = number_by_size(run, labels, best.k)
        return of_larger_data(of_sample, order, sizes, self.rows, labels)

    def _spell_rows(self, rows: str = "") -> str:
        assert self.reading.table is not None
        layout = self.reading.table.schema.layout
        code = "data" if len(layout.used) == len(layout.names) else f"data[{layout.used_names}]"
        if rows or self.scales is not None:
            code = f"np.asarray({code}){rows}"
        if self.scales is not None:
            code += f" / [{', '.join(f'{scale:.17g}' for scale in self.scales)}]"
        return code

    def _spell(self, best: Candidate, rows: str, **options: Any) -> str:
        spell, metric = self.whole.spell, repr(self.space.metric)
        if best.method == "communities":
            return spell(communities, rows, self.whole.n_clusters, metric=metric)
        if best.method == "hdbscan":
            return spell(hdbscan, rows, **options, assign_noise=True)
        options = {} if self.has_mixture else {"metric": metric}
        tree = spell(linkage, rows, "'genie'", gini_threshold=best.gini_threshold, **options)
        return f"fc.cut({tree}, {best.k})"


def _are_alike(first: Indices, second: Indices) -> bool:
    return adjusted_rand(first, second) > _ALIKE


def _choose_scales(space: Space) -> Floats | None:
    """Powers of two, which round nothing, or None where the columns' spreads are alike."""
    assert space.values is not None
    rising = np.sort(space.values.astype(float), axis=0)
    tail = len(rising) // 20
    spreads = rising[-1 - tail] - rising[tail]
    spreads = np.where(spreads > 0, spreads, rising[-1] - rising[0])
    least = spreads[spreads > 0].min(initial=np.inf)
    if not spreads.max() > _UNLIKE_UNITS * least:
        return None
    powers = np.frexp(np.maximum(spreads / least, 1) * np.sqrt(0.5))[1]
    scales: Floats = np.ldexp(1.0, powers)
    return scales
