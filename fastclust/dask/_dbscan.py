"""Exact DBSCAN by regions with halos. `_region_steps` has the tasks, and says why it is exact."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import dask.base
import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import MAX_ROWS, check_integer, check_memory, check_real
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Indices, Memory, Progress
from fastclust._base.warnings import warn
from fastclust._native.run import format_bytes
from fastclust._spaces.metrics import (
    Metric,
    facts_of,
    lists_metrics,
)
from fastclust._spaces.space import Space, point_space, read_space
from fastclust.dask import _region_steps as steps
from fastclust.dask._blocks import Blocks
from fastclust.dask._dbscan_result import DaskDBSCANResult
from fastclust.dask._partitions import PointPartitions
from fastclust.dask._regions import Regions, reach_of
from fastclust.dask._shuffle import shuffle

_LEAST_REGION = 20_000  # rows
_REGION_BYTES = 256 << 20  # the most that a region of our own choosing should need
_LEAST_SAMPLE = 20_000
_SAMPLED_PER_REGION = 200
_WASTEFUL_COPIES = 2.0
_PAUSES_AT = 0.8  # of its memory limit, a worker stops taking tasks
_WORKER_OWN_BYTES = 256 << 20  # for Python, pandas and Arrow


@lists_metrics(lambda facts: facts.has_regions)
def dbscan(
    X: Any,
    eps: float,
    min_samples: int = 5,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    sample_weight: Any = None,
    n_regions: int | None = None,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> DaskDBSCANResult:
    """`fastclust.dbscan` for a Dask array or frame, with exactly the same labels.

    Space is cut into regions, and each is clustered with the rows within two `eps` of it. If those
    halos would more than double the data, a `ClusteringWarning` says so before any row moves.

    Parameters
    ----------
    metric : str
        {metrics}
    n_regions : int, optional
        By default one for each partition, or more if they would be too large for `memory`.
    memory : int or str, optional
        The budget of one region. One that would need more raises MemoryError before any row moves.
        By default it is what a worker's memory limit leaves for each of its threads.

    Examples
    --------
    >>> import dask.array as da, fastclust as fc
    >>> X = da.asarray([[0], [1], [2], [10], [11], [50]]).rechunk(2)
    >>> result = fc.dask.dbscan(X, eps=1.5, min_samples=2)
    >>> result.labels.compute().tolist(), result.predict([[12], [30]]).tolist()
    ([0, 0, 0, 1, 1, -1], [1, -1])
    """
    eps, min_samples = check_real(eps, "eps"), check_integer(min_samples, "min_samples")
    if not (facts := facts_of(metric)).has_regions:
        raise ValueError(
            f"metric={metric!r} has no space to cut into regions: use fastclust.dbscan"
        )
    space_params = read_space([[1.0, 1.0]], metric, p).params  # checked before any pass
    n_regions = None if n_regions is None else check_integer(n_regions, "n_regions")
    budget = _task_budget() if memory is None else check_memory(memory)
    with start_run(n_threads, progress) as run:
        parts = PointPartitions(X, sample_weight, n_threads, packed=facts.reads == "points")
        run.progress("sampling", 0, 1)
        dtype = parts.survey(partial(point_space, **space_params))
        row_bytes = _bytes_per_row(parts.n_columns * dtype.itemsize)
        n_regions = n_regions or _count_regions(parts, min(budget // 2, _REGION_BYTES) // row_bytes)
        size = max(_LEAST_SAMPLE, _SAMPLED_PER_REGION * n_regions)
        rows = draw_sample(np.random.default_rng(0), parts.n_rows, size)
        sample = read_space(parts.take(rows), metric, p, skips_blank=True)
        regions = Regions.of(sample, n_regions, reach_of(sample.metric, eps))
        notes = _check_halos(regions, sample, parts.n_rows, row_bytes, budget)

        like = sample.keep(rows[:0])
        assert like.values is not None
        like = replace(like, values=like.values.astype(np.promote_types(like.values.dtype, dtype)))
        run.progress("clustering regions", 0, 1)
        route = {"like": like, "regions": regions, "halos": True, "name": "X"}
        sent = parts.read(steps.send_out, *parts.weights, each=parts.starts.tolist(), **route)
        parcels = shuffle(sent, steps.record_type(like, bool(parts.weights)), len(regions))
        rule = {"like": like, "reach": regions.reach, "eps": eps, "min_samples": min_samples}
        solved = parcels.map(steps.solve, each=list(enumerate(regions.boxes)), **rule)
        own, cores, shared, summaries = solved.persist_fields("own", "cores", "shared", "summary")
        numbers, sizes, n_core = _join_regions(shared, summaries.gather(), regions)

        run.progress("labelling", 0, 1)
        returning = own.map(steps.send_back, each=numbers, starts=parts.starts)
        marks = steps.marks_by_partition(returning, parts.counts).persist()
        marks.wait()
    if not len(sizes):
        notes.append(f"Every row is noise: none has {min_samples} rows within eps={eps:g}.")
    return DaskDBSCANResult(
        labels=marks.map(steps.labels_of).to_array(parts.lengths, np.int32),
        is_core=marks.to_array(parts.lengths, np.int32) < -1,
        sizes=sizes,
        params={"eps": eps, "min_samples": min_samples, **space_params, "n_regions": len(regions)},
        notes=tuple(notes),
        core_rows=like,
        n_rows=parts.n_rows,
        n_core=n_core,
        regions=regions,
        cores=cores.map(steps.final_cores, each=numbers),
    )


def _task_budget() -> int:
    scheduler = dask.base.get_scheduler()  # type: ignore[no-untyped-call]
    client: Any = getattr(scheduler, "__self__", None)
    workers = client.scheduler_info()["workers"].values() if hasattr(client, "nthreads") else []
    budgets = [
        max(_PAUSES_AT * limit - _WORKER_OWN_BYTES, limit / 8) / worker["nthreads"]
        for worker in workers
        if (limit := worker["memory_limit"])
    ]
    return int(min(budgets)) if budgets else check_memory(None)


def _bytes_per_row(of_values: int) -> int:
    """A region's rows are held as they arrive, as records, as a matrix and in its index."""
    return 4 * of_values + 100


def _count_regions(parts: PointPartitions, most_rows: int) -> int:
    natural = min(int(np.count_nonzero(parts.counts)), parts.n_rows // _LEAST_REGION)
    return max(natural, math.ceil(parts.n_rows / max(most_rows, 1_000)))


def _check_halos(
    regions: Regions, sample: Space, n_rows: int, row_bytes: int, budget: int
) -> list[str]:
    """Refuses or warns of what the sample says about the regions. Returns notes for the result."""
    loads = np.zeros(len(regions))
    for start in range(0, len(sample), _LEAST_SAMPLE):  # wide halos multiply the sample too
        piece = sample.take(np.arange(start, min(start + _LEAST_SAMPLE, len(sample))))
        loads += regions.route(piece, halos=True)[1]
    loads *= n_rows / len(sample)
    copies, largest = loads.sum() / n_rows, round(loads.max())
    if largest * row_bytes > budget or largest > MAX_ROWS:
        raise MemoryError(
            f"the largest region would hold about {largest:,} rows with its halo and need "
            f"{format_bytes(largest * row_bytes)}, and the memory budget of a region is "
            f"{format_bytes(budget)}. Lower eps, use fewer columns, merge equal rows into "
            "sample_weight, or raise n_regions or `memory`."
        )
    if copies <= _WASTEFUL_COPIES:
        return []
    note = (
        f"The halos of {len(regions):,} regions multiply the data about {copies:.1f} times, since "
        "eps is wide for its columns. The result is still exact. To move less, lower eps or "
        "n_regions, or use fewer columns."
    )
    warn(note)
    return [note]


def _join_regions(
    shared: Blocks, summaries: list[Counts], regions: Regions
) -> tuple[list[Indices], Counts, int]:
    """The final number of each region's clusters and then -1, the sizes, and the core count."""
    groups = [[region, *regions.later_neighbors(region)] for region in range(len(regions))]
    links = np.concatenate(shared.group(groups, steps.join).gather())
    starts = np.cumsum([0, *(summary.shape[1] for summary in summaries)])
    own_sizes, own_cores, own_firsts = np.hstack(summaries)
    ends = starts[links[:, ::2]] + links[:, 1::2]
    roots = _connect(len(own_sizes), ends[:, 0], ends[:, 1])

    sizes, firsts = np.zeros(len(roots), np.int64), np.full(len(roots), steps.NO_ROW)
    np.add.at(sizes, roots, own_sizes)
    np.minimum.at(firsts, roots, own_firsts)
    # As in one process: by falling size, and then by the first core row.
    order = np.lexsort((firsts, -sizes))[: np.count_nonzero(sizes)]
    numbers = np.full(len(roots), -1, np.int32)
    numbers[order] = np.arange(len(order))
    by_region = [np.append(own, np.int32(-1)) for own in np.split(numbers[roots], starts[1:-1])]
    return by_region, sizes[order], int(own_cores.sum())


def _connect(n_nodes: int, left: Counts, right: Counts) -> Counts:
    """The lowest node in each node's component. A round hooks roots to their lowest neighbour."""
    roots = np.arange(n_nodes)
    while (apart := roots[left] != roots[right]).any():
        left, right = roots[left[apart]], roots[right[apart]]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
    return roots
