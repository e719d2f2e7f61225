"""CURE: a fit to a pool of rows in this process, then labels by partition."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np

from fastclust._base.parameters import MAX_ROWS, check_random_state
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Memory, Progress, RandomState
from fastclust._centers.steps import Rows
from fastclust._cure.api import build_result, check_settings, draw_pool, fit_pool, renumber
from fastclust._cure.result import CureResult
from fastclust._cure.sampling import Net, Pool
from fastclust._inputs.points import read_points
from fastclust._native.run import Run
from fastclust.dask._partitions import PointPartitions, refuse_gathering
from fastclust.dask._passes import order_by_size, tally
from fastclust.dask._result import OnDask


@record
class DaskCureResult(OnDask, CureResult):
    """A `CureResult` with lazy labels."""

    _local = CureResult


def cure(
    X: Any,
    n_clusters: int,
    *,
    n_representatives: int = 10,
    shrink: float = 0.3,
    sample_size: int | Literal["auto"] = "auto",
    n_partitions: int = 1,
    drop_outliers: bool = True,
    random_state: RandomState = 0,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> DaskCureResult:
    """`fastclust.cure` for a Dask array or frame, with the same result for any partitions.

    Only the pool comes to this process. `n_partitions` divides that, and is unrelated to Dask's.

    Examples
    --------
    >>> import dask.array as da, fastclust as fc
    >>> X = da.asarray([[0, 0], [1, 0], [2, 0], [3, 0], [0, 4], [1, 4]]).rechunk(2)
    >>> fc.dask.cure(X, 2).labels.compute().tolist()
    [0, 0, 0, 0, 1, 1]
    """
    refuse_gathering(sample_size)
    given = (n_clusters, n_representatives, shrink, sample_size, n_partitions, drop_outliers)
    check_settings(MAX_ROWS, *given, memory)  # so that a bad parameter costs no pass
    rng = check_random_state(random_state)
    with start_run(n_threads, progress) as run:
        parts = PointPartitions(X, None, n_threads)
        run.progress("sampling", 0, 1)
        parts.survey()
        settings = check_settings(parts.n_rows, *given, memory)
        rows = draw_pool(rng, parts.n_rows, parts.n_columns, settings)
        pool = Pool(rows, read_points(parts.take(rows)).values)
        fit, sample = fit_pool(run, pool, parts.n_rows, partial(_cast, parts), settings, rng)

        run.progress("labelling", 0, 1)
        sizes = np.zeros(fit.n_clusters, np.int64)
        np.add.at(sizes, fit.representative_labels, tally(parts.rows, fit.sites).sizes)
        order = order_by_size(sizes)
        fit = renumber(run, fit, order, sample.values)
    model = build_result(
        fit, settings, sample.rows, None, sizes[order], parts.columns, random_state
    )
    return DaskCureResult.of(model, parts, parts.n_rows)


def _cast(parts: PointPartitions, net: Net) -> Pool:
    found = parts.rows.map(_cast_in_partition, each=parts.starts[:-1].tolist(), net=net).gather()
    pools = [pool for pool in found if pool is not None]
    rows = np.concatenate([pool.rows for pool in pools])
    return Pool(rows, np.vstack([pool.values for pool in pools]))


def _cast_in_partition(run: Run, rows: Rows, first_row: int, *, net: Net) -> Pool:
    return net.cast(run, np.asarray(rows.values), first_row)
