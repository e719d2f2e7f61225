"""Gets labels for each number of clusters from a method, with as few fits as it allows."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import fastclust as fc
from fastclust._birch.api import birch_scan
from fastclust._inputs.sets import Sets, read_sets
from fastclust._spaces.space import Space
from fastclust.metrics._reading import read_judged_space

_FEW_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Fitter:
    function: Callable[..., Any]
    data: Any  # what the function is given
    space: Space  # what its clusters are scored in
    options: dict[str, Any]

    @classmethod
    def read(
        cls,
        X: Any,
        method: Any,
        metric: str | None,
        p: float | None,
        n_threads: int | None,
        options: dict[str, Any],
    ) -> Fitter:
        if isinstance(method, str):
            method = partial(fc.linkage, method=method)
        if not callable(method) or isinstance(method, type):
            raise TypeError(
                f"method must be a function, such as fc.kmeans, not {method!r}. For an estimator, "
                "pass lambda X, k: Estimator(n_clusters=k).fit_predict(X)"
            )
        if isinstance(method, partial) and not method.args:
            method, options = method.func, method.keywords | options
        if method is fc.dbscan:
            raise ValueError("dbscan takes no number of clusters: see fc.suggest_eps")
        if options.get("sample_weight") is not None:
            raise ValueError(
                "choose_k can't take sample_weight, since the silhouette has no weights: "
                "repeat the rows, or draw a sample of them by weight"
            )
        takes = _parameters_of(method)
        metric = options.get("metric") if metric is None else metric
        p = options.get("p") if p is None else p
        if method is fc.rock and metric in (None, "jaccard"):
            reading = {name: options.get(name) for name in ("item_weights", "taxonomy")}
            X = read_sets(X, "X", n_threads=n_threads, **reading)
            options = options | dict.fromkeys(reading)
        space = read_judged_space(X, (), metric, p, n_threads)
        if "metric" in takes:
            options = {"metric": space.metric} | ({"p": space.p} if space.p else {}) | options
            if space.sets and space.encoding and _is_ours(method) and not isinstance(X, Sets):
                X = Sets(rows=space.sets, encoding=space.encoding)
        elif _is_ours(method) and space.metric in ("jaccard", "precomputed"):
            raise ValueError(
                f"{method.__name__} needs points: for metric={space.metric!r}, use method=fc.rock, "
                "fc.kmedoids or 'average'"
            )
        if "n_init" in takes and _is_ours(method):
            options = {"n_init": 10 if len(space) <= _FEW_ROWS else 3} | options
        return cls(method, X, space, options)

    @property
    def name(self) -> str:
        if self.function is fc.linkage:
            return f"{self.options.get('method', 'ward')} linkage"
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def error(self) -> str:
        """What the error curve shows: see `KScan`."""
        if self.function in (fc.kmedians, fc.kmedoids):
            return "cost"
        return "sse" if self.space.metric == "euclidean" else "dispersion"

    def fit_each(self, counts: list[int], seed: int, n_threads: int | None) -> Iterator[Any]:
        """A result or labels for each of the rising counts."""
        shared: dict[str, Any] = {"random_state": seed, "n_threads": n_threads}
        takes = _parameters_of(self.function)
        options = {name: value for name, value in shared.items() if name in takes} | self.options
        if self.function is fc.linkage:
            merges = fc.linkage(self.data, **options)
            return (fc.cut(merges, k) for k in counts)
        if self.function is fc.divisive:
            tree = fc.divisive(self.data, counts[-1], **options)
            return (tree.cut(min(k, tree.n_clusters)) for k in counts)
        if self.function is fc.birch:
            return birch_scan(self.data, counts, **options)
        is_given = options.get("theta") is not None or options.get("radius") is not None
        if self.function is fc.rock and is_given and not options.get("refine"):
            merged = fc.rock(self.data, counts[-1], **options)
            return (merged.cut(self.data, k, n_threads=n_threads) for k in counts)
        return (self.function(self.data, k, **options) for k in counts)


def _is_ours(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("fastclust.")


def _parameters_of(function: Callable[..., Any]) -> set[str]:
    return set(inspect.signature(function).parameters)
