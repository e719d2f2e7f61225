"""`cluster`: the choice is made on a uniform sample in this process, and the labels are lazy."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import check_random_state
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Progress, RandomState
from fastclust._cluster.api import cluster as cluster_locally
from fastclust._cluster.cuts import as_cut
from fastclust._cluster.request import Request
from fastclust._hierarchy.result import CutResult, of_larger_data
from fastclust._mixture.result import MixtureResult
from fastclust._native.run import Run
from fastclust._rock import RockResult
from fastclust._spaces.metrics import Metric
from fastclust.dask._mixture import DaskMixtureResult, mixture
from fastclust.dask._partitions import Partitions
from fastclust.dask._passes import order_by_size
from fastclust.dask._reading import with_counters_ranked
from fastclust.dask._result import OnDask
from fastclust.dask._rock import rock
from fastclust.dask._weights import RowWeights

_SAMPLED_ROWS = 30_000
_TOL = 1e-3  # of a mixture, which has settled on its pool, and so needs hardly a pass


@record
class DaskCutResult(OnDask, CutResult):
    """A `CutResult` with lazy labels."""

    _local = CutResult


def cluster(
    data: Any,
    n_clusters: int | None = None,
    *,
    metric: Metric | None = None,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """`fastclust.cluster` for a Dask frame, a 2-D array, or a series of baskets.

    The method and the number of clusters are chosen on a uniform sample of 30,000 rows. A mixture
    or ROCK is then fitted to all rows, as by the function of its name here. Any other method
    gives a `CutResult`, in which each row goes with the nearest of the sample.

    Examples
    --------
    >>> import dask.dataframe as dd, fastclust as fc
    >>> table = {"age": [21, 23, 25, 22, 61, 64, 66], "plan": list("aaaabbb")}
    >>> fc.dask.cluster(dd.from_dict(table, npartitions=2), 2).labels.compute().tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    if metric in ("precomputed", "similarity"):
        raise ValueError(f"on Dask, cluster takes rows, and not metric={metric!r}")
    request = Request(n_clusters, sample_weight, random_state, n_threads, progress)
    with start_run(n_threads, progress) as run:
        run.progress("sampling", 0, 1)
        parts = Partitions(data, "data", n_threads)
        rows = draw_sample(check_random_state(random_state), parts.n_rows, _SAMPLED_ROWS)
        sample = with_counters_ranked(parts.take(rows), parts.n_rows)
        weights = RowWeights.of(parts, sample_weight).take(parts, rows)
    local = request.call(cluster_locally, sample, n_clusters, metric=metric, sample_weight=weights)
    k, result = n_clusters or local.n_clusters, local
    call = f"{local.reason.splitlines()[-1]}  # with the sample as data"
    if isinstance(local, RockResult):
        result = request.call(rock, data, k)
        call = f"repeat: {request.spell(rock, 'data', k).replace('fc.', 'fc.dask.')}"
    elif isinstance(local, MixtureResult) and len(rows) == parts.n_rows:
        unlabelled = replace(local, labels=None, kept_probabilities=None)
        result = DaskMixtureResult.of(unlabelled, parts, parts.n_rows)
    elif isinstance(local, MixtureResult):
        result = request.call(mixture, data, k, tol=_TOL)
        call = request.spell(mixture, "data", k, tol=_TOL).replace("fc.", "repeat: fc.dask.")
    else:
        model = as_cut(local)
        sizes = parts.read(_count_labels, model=model).sum()
        order = order_by_size(sizes)
        model = of_larger_data(model, order, sizes[order], rows, None)
        result = DaskCutResult.of(model, parts, parts.n_rows)
    reading, why, _ = local.reason.splitlines()
    return replace(result, reason=f"{reading}, in a sample of {len(rows):,} rows\n{why}\n{call}")


def _count_labels(run: Run, part: Any, model: CutResult) -> Counts:
    labels = model.predict(part, n_threads=run.n_threads)
    return np.bincount(labels + 1, minlength=model.n_clusters + 1)[1:].astype(np.int64)
