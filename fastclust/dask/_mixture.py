"""Mixtures: a search of a uniform pool of rows, then EM by sums over the partitions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import check_n_clusters, check_random_state, seed_of
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Memory, Progress, RandomState
from fastclust._describe.columns import describe_table
from fastclust._describe.table import widened
from fastclust._inputs.table.typed import Schema
from fastclust._mixture.api import build_result, check_options, read_init, without_empty
from fastclust._mixture.components import Components, Sums
from fastclust._mixture.family import Covariance
from fastclust._mixture.features import Features
from fastclust._mixture.fit import ADVICE, find_start, finish
from fastclust._mixture.model import Blocks, MixtureModel
from fastclust._mixture.reading import choose_features, read_table
from fastclust._mixture.result import MixtureResult
from fastclust._mixture.scan import MOST_CLUSTERS
from fastclust._mixture.search import pool_size
from fastclust._native.run import Run
from fastclust.dask._partitions import Partitions, is_partitioned
from fastclust.dask._passes import order_by_size
from fastclust.dask._reading import with_counters_ranked
from fastclust.dask._result import OnDask
from fastclust.dask._weights import RowWeights

_POOLED_ROWS = 100_000


@record
class DaskMixtureResult(OnDask, MixtureResult):
    """A `MixtureResult` with lazy labels. `predict_proba` and `score_rows` are lazy on Dask."""

    _local = MixtureResult

    def predict_proba(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Any:
        """Each new row's probability of belonging to each cluster."""
        model = self._as_local(labels=None)
        if not is_partitioned(new):
            return model.predict_proba(new, n_threads=n_threads, progress=progress)
        parts, k = Partitions(new, "new", n_threads), self.n_clusters
        flat = parts.read(_flat_probabilities, model=model).to_array(parts.lengths, float)
        return flat.map_blocks(
            np.reshape, (-1, k), new_axis=1, chunks=(parts.lengths, (k,)), meta=np.empty((0, k))
        )

    def score_rows(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Any:
        """The log-density of each new row."""
        model = self._as_local(labels=None)
        if not is_partitioned(new):
            return model.score_rows(new, n_threads=n_threads, progress=progress)
        parts = Partitions(new, "new", n_threads)
        return parts.read(_log_densities, model=model).to_array(parts.lengths, float)


def mixture(
    data: Any,
    n_clusters: int | None = None,
    *,
    max_clusters: int = MOST_CLUSTERS,
    covariance: Covariance = "full",
    prior: bool = True,
    init: Any = None,
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-5,
    sample_weight: Any = None,
    columns: Any = None,
    missing: Any = (),
    read_as: Mapping[Any, Literal["category", "number", "log"]] | None = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    memory: Memory = None,
) -> DaskMixtureResult:
    """`fastclust.mixture` for a Dask frame or 2-D array.

    A uniform pool of 100,000 rows comes to this process. It decides how all partitions are read,
    is searched for the clusters, and gives the figures of `describe()`. A category that it lacks
    counts as a missing cell. Each step of EM is then one pass over the partitions. `init` takes
    only a row for each cluster.

    Examples
    --------
    >>> import dask.dataframe as dd, fastclust as fc
    >>> table = {"age": [21, 23, 25, 22, 61, 64, 66], "plan": list("aaaabbb")}
    >>> fc.dask.mixture(dd.from_dict(table, npartitions=2), 2).labels.compute().tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    options = check_options(n_clusters, max_clusters, covariance, prior, n_init, max_iter, tol)
    if init is not None and not isinstance(init, Mapping) and len(np.shape(init)) != 2:
        raise ValueError("on Dask, init must have a row for each cluster, and not be labels")
    rng = check_random_state(random_state)
    with start_run(n_threads, progress, memory) as run:
        run.advice = ADVICE
        run.progress("sampling", 0, 1)
        parts = Partitions(data, "data", n_threads)
        k = check_n_clusters(options.n_clusters or 1, parts.n_rows)
        weights = RowWeights.of(parts, sample_weight)
        pooled = draw_sample(rng, parts.n_rows, max(_POOLED_ROWS, pool_size(k)))
        pool, counts = parts.take(pooled), weights.take(parts, pooled)
        ranked = with_counters_ranked(pool, parts.n_rows) if columns is None else pool
        table, given = read_table(run, ranked, columns, missing, read_as)
        if ranked is not pool:  # the ids and any counter that is used must be the real ones
            table = table._replace(columns=table.schema.read(run, pool, "data"), ids=None)
        features = choose_features(run, table.columns, counts, given, prior, covariance)
        known, options = read_init(run, init, table, features, options)
        start = find_start(run, table, features, counts, options, known, rng)

        def sum_up(components: Components, blur: Floats) -> Sums:
            reading: dict[str, Any] = {"schema": table.schema, "features": features}
            step = parts.read(_sum_up, *weights.beside, components=components, blur=blur, **reading)
            sums: Sums = step.sum()
            return sums

        fitted = finish(run, table, features, start, options, sum_up)
        sizes, masses, log_likelihoods = parts.read(
            _tally, *weights.beside, model=fitted.model
        ).sum()
        order = order_by_size(sizes)
        sizes, shares = sizes[order].astype(np.int64), masses[order] / masses.sum()
        if len(order) < len(fitted.model):
            fitted, order = without_empty(run, fitted, order)
            log_likelihoods = parts.read(_tally, *weights.beside, model=fitted.model).sum()[2]
        labels = fitted.model.score(run, Blocks(run, features, table.columns)).labels
        labels = np.argsort(order).astype(np.int32)[labels]
        of_pool = describe_table(run, table, labels, len(order), counts)
        model = build_result(
            run, fitted, start, options, order, sizes, seed_of(random_state),
            float(log_likelihoods.sum()) * weights.unit, weights.total,
            labels=None,
            description=widened(of_pool, pooled, parts.n_rows, sizes, shares),
            kept_probabilities=None,
        )  # fmt: skip
    lazy = parts.read(_labels, model=model).to_array(parts.lengths, np.int32)
    return DaskMixtureResult.of(model, parts, parts.n_rows, lazy)


def _sum_up(
    run: Run,
    part: Any,
    weights: Floats | None = None,
    *,
    schema: Schema,
    features: Features,
    components: Components,
    blur: Floats,
) -> Sums:
    return Blocks(run, features, schema.read(run, part, "data"), weights).sum_up(components, blur)


def _tally(run: Run, part: Any, weights: Floats | None = None, *, model: MixtureModel) -> Floats:
    """Each cluster's rows, weight and log-likelihood."""
    blocks = Blocks(run, model.features, model.schema.read(run, part, "data"))
    labels, densities, _ = model.score(run, blocks)
    terms = None, weights, densities if weights is None else densities * weights
    return np.array([np.bincount(labels, own, len(model)) for own in terms], float)


def _labels(run: Run, part: Any, model: MixtureResult) -> Any:
    """As `predict`, which would warn of the fitted rows' own rare categories."""
    blocks = Blocks(run, model.model.features, model.model.schema.read(run, part, "data"))
    return np.argsort(model.order).astype(np.int32)[model.model.score(run, blocks).labels]


def _flat_probabilities(run: Run, part: Any, model: MixtureResult) -> Floats:
    return model.predict_proba(part, n_threads=run.n_threads).ravel()


def _log_densities(run: Run, part: Any, model: MixtureResult) -> Floats:
    return model.score_rows(part, n_threads=run.n_threads)
