"""Plain numbers: chooses a method on a sample, fits it to all rows, and spells the call."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.result import Clustering
from fastclust._base.text import plural
from fastclust._base.warnings import muted, warn
from fastclust._cluster.choice import choose_with_k, choose_without_k, find_obstacle, holds_up
from fastclust._cluster.request import Request, explained
from fastclust._cluster.tables import fit_mixture
from fastclust._cluster.trial import Candidate, Trial
from fastclust._communities.api import communities
from fastclust._density.hdbscan import hdbscan
from fastclust._hierarchy.cut import cut
from fastclust._hierarchy.linkage import linkage
from fastclust._hierarchy.result import CutResult, of_larger_data, rescaled
from fastclust._inputs.kinds import Reading
from fastclust._mixture.api import mixture
from fastclust._mixture.result import MixtureResult
from fastclust._native.run import number_by_size
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space

_FUNCTIONS: dict[str, Any] = {"genie": linkage, "hdbscan": hdbscan, "communities": communities}
_MOST_INDEXED = 8  # columns: past it, a spanning tree takes quadratic time
_MOST_SLOW_ROWS = 100_000  # for such a tree, or for communities


def cluster_points(request: Request, reading: Reading, metric: Metric | None) -> Clustering:
    request = request.with_counts(len(reading.rows))
    trial, k, words = Trial(request, reading, metric), request.n_clusters, reading.words
    if (why := find_obstacle(trial, k)) and trial.has_mixture:
        result, call = fit_mixture(request, reading.table, k)
        return explained(result, words, f"mixture, since {why}", call)
    if why:
        best, why = trial.cuts(k or 1)[0], f"genie, since {why}"
    else:
        with muted():
            best = choose_with_k(trial, k) if k else choose_without_k(trial)
        why = (
            best.name if best.k > 1 else "one cluster, since no valley of density divides the rows"
        )
        why += ". Neighbours in other clusters: " + ", ".join(
            f"{own.name}{'' if k else f' with k {own.k}'}: {own.leak:.2%}" for own in trial.tried
        )
    words += "" if trial.scales is None else " in unlike units"
    words += f", judged on {plural(len(trial.rows), 'row')}" if trial.is_sampled else ""
    result, call = (_fit_all if trial.is_sampled else _as_fitted)(request, reading, trial, best)
    if best.start and not isinstance(result, MixtureResult):
        why += f". On all rows {best.start.name} did better than a mixture"
    if best.method != "mixture" and result.n_clusters < (k or 0):
        warn(f"n_clusters is {k:,}, but the distinct rows are only {result.n_clusters:,}")
    return explained(result, words, why, call)


def _as_fitted(
    request: Request, reading: Reading, trial: Trial, best: Candidate, space: Space | None = None
) -> tuple[Clustering, str]:
    is_own = best.method == "mixture" or (best.method != "genie" and trial.scales is None)
    result = best.result if is_own else _as_cut(trial, best, space)
    return result, _spell(request, best, _spell_rows(reading, trial))


def _fit_all(
    request: Request, reading: Reading, trial: Trial, best: Candidate
) -> tuple[Clustering, str]:
    """Where all rows would give worse clusters, or take too long, the sample's clusters stand."""
    if best.method == "mixture":
        result, call = fit_mixture(request, reading.table, request.n_clusters or best.k)
        if best.start is None or holds_up(trial, result.labels, best):
            return result, call
        best = best.start
    n_rows, weights = len(trial.all_rows), request.sample_weight
    is_indexed = trial.space.n_columns <= _MOST_INDEXED and best.method != "communities"
    if (is_indexed or n_rows <= _MOST_SLOW_ROWS) and (weights is None or weights.all()):
        space, options = rescaled(trial.all_rows, trial.scales), best.options
        if best.method == "hdbscan":
            size = best.result.params["min_cluster_size"] * n_rows // len(trial.rows)
            options = {"min_cluster_size": size, **options}
        found: Any = request.call(_FUNCTIONS[best.method], space, **options)
        labels = cut(found, best.k) if best.method == "genie" else found.labels
        if holds_up(trial, labels, best):
            whole = best._replace(labels=labels, result=found, options=options)
            return _as_fitted(request, reading, trial, whole, space)
    of_sample = _as_cut(trial, best)
    labels = request.call(of_sample.predict, reading.rows)
    with request.run() as run:
        order, sizes = number_by_size(run, labels, best.k)
    call = _spell(request, best, _spell_rows(reading, trial, "[result.sample_indices]"))
    call = call.replace("=sample_weight", "=sample_weight[result.sample_indices]")
    call += "  # other rows go with the nearest of those"
    return of_larger_data(of_sample, order, sizes, trial.rows, labels), call


def _as_cut(trial: Trial, best: Candidate, space: Space | None = None) -> CutResult:
    space = trial.space if space is None else space
    own = getattr(best.result, "params", best.options)
    return CutResult(
        labels=best.labels,
        sizes=np.bincount(best.labels + 1)[1:].astype(np.int64),
        params={"method": best.method, **own, "n_clusters": best.k, **space.params},
        rows=space.keep(np.arange(len(space))),
        row_labels=best.labels,
        scales=trial.scales,
    )


def _spell_rows(reading: Reading, trial: Trial, rows: str = "") -> str:
    code = reading.code
    if rows or trial.scales is not None:
        code = f"np.asarray({code}){rows}"
    if trial.scales is not None:
        code += f" / [{', '.join(f'{scale:.17g}' for scale in trial.scales)}]"
    return code


def _spell(request: Request, best: Candidate, rows: str) -> str:
    options: Any = {name: repr(own) for name, own in best.options.items() if own is not None}
    if best.method != "mixture":
        call = request.spell(_FUNCTIONS[best.method], rows, **options)
        return f"fc.cut({call}, {best.k})" if best.method == "genie" else call
    if best.start:
        return request.spell(mixture, "data", init=_spell(request, best.start, rows), **options)
    k = None if best.result.scan else best.result.params["n_clusters"]
    return request.spell(mixture, "data", k, **options)
