"""Gets labels for each number of clusters from a method, with as few fits as it allows."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from fastclust._base.scanning import Scan
from fastclust._base.types import Floats
from fastclust._hierarchy.linkage import linkage
from fastclust._inputs.libraries import in_memory
from fastclust._inputs.points import read_points, read_weights
from fastclust._inputs.sets import Sets
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._reading import read_judged_space


@dataclass(frozen=True, eq=False)
class Fitter:
    function: Callable[..., Any]
    scan: Scan
    data: Any  # what the function is given
    space: Space  # what its clusters are scored in
    weights: Floats | None
    options: dict[str, Any]
    takes: set[str]  # the function's parameters

    @classmethod
    def read(
        cls,
        X: Any,
        method: Any,
        metric: Metric | None,
        p: float | None,
        n_threads: int | None,
        options: dict[str, Any],
    ) -> Fitter:
        if isinstance(method, str):
            method = partial(linkage, method=method)
        if not callable(method) or isinstance(method, type):
            raise TypeError(
                f"method must be a function, such as fc.kmeans, not {method!r}. For an estimator, "
                "pass lambda X, k: Estimator(n_clusters=k).fit_predict(X)"
            )
        if isinstance(method, partial) and not method.args:
            method, options = method.func, method.keywords | options
        scan = Scan.of(method)
        if scan.refusal:
            raise ValueError(scan.refusal)
        takes = set(inspect.signature(method).parameters)
        metric = options.get("metric") if metric is None else metric
        metric = cast(Metric | None, metric or scan.metric)
        p = options.get("p") if p is None else p
        X = in_memory(X, "X")
        if scan.read:
            X, options = scan.read(X, metric, options, n_threads)
        space = read_judged_space(X, (), metric, p, n_threads)
        if scan.metrics and space.metric not in scan.metrics:
            takes -= {"metric"}  # which is then only for the scores
        if "metric" in takes:
            options = {"metric": space.metric} | ({"p": space.p} if space.p else {}) | options
            if space.sets and space.encoding and _is_ours(method) and not isinstance(X, Sets):
                X = Sets(rows=space.sets, encoding=space.encoding)
        elif (
            _is_ours(method)
            and space.metric != scan.metric
            and space.facts.reads in ("table", "sets", "distances")
        ):
            raise ValueError(
                f"{method.__name__} needs points: for metric={space.metric!r}, use method=fc.rock, "
                "fc.kmedoids or 'average'"
            )
        weights = read_weights(options.get("sample_weight"), len(space))
        if weights is not None and _is_ours(method) and "sample_weight" not in takes:
            raise ValueError(f"{method.__name__} takes no sample_weight: choose another method")
        is_plain = space.facts.reads == "points" and not space.facts.of_categories
        is_plain &= not space.facts.is_centred
        if _is_ours(method) and is_plain and space.values is not None:  # read, and warn, only once
            X = replace(read_points(space.values), columns=space.columns)
        elif _is_ours(method) and is_plain and space.sparse is not None:
            X = space.sparse
        return cls(method, scan, X, space, weights, options, takes)

    @property
    def name(self) -> str:
        if self.scan.title:
            return self.scan.title(self.options)
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def error(self) -> str:
        """What the error curve shows: see `KScan`."""
        if self.scan.has_own_cost:
            return "cost"
        return "sse" if self.space.facts.has_means else "dispersion"

    def fit_each(self, counts: list[int], seed: int, n_threads: int | None) -> Iterable[Any]:
        """A result or labels for each of the rising counts."""
        shared: dict[str, Any] = {"random_state": seed, "n_threads": n_threads}
        options = {name: shared[name] for name in shared if name in self.takes} | self.options
        if self.scan.fits:
            return self.scan.fits(self.data, counts, **options)
        return (self.function(self.data, k, **options) for k in counts)


def _is_ours(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("fastclust.")
