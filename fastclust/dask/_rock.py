"""ROCK: one fit to a uniform pool of rows, then votes or exact refinement by partition."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import (
    check_n_clusters,
    check_random_state,
    check_sample_size,
    seed_of,
)
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Indices, Memory, Progress, RandomState
from fastclust._describe.columns import with_columns
from fastclust._describe.table import widened
from fastclust._inputs.sets import Encoding, Sets
from fastclust._native.run import Run
from fastclust._rock import RockResult
from fastclust._rock.api import ADVICE, check_merging, check_refine
from fastclust._rock.fit import (
    Labelled,
    Request,
    build_result,
    final_numbers,
    label_rows,
    merge_within_budget,
)
from fastclust._rock.item_model import ItemModel
from fastclust._rock.nearness import RockMetric, check_nearness
from fastclust._rock.recipe import Recipe
from fastclust._rock.refinement import MAX_PASSES
from fastclust._rock.voters import Voters
from fastclust._spaces.metrics import facts_of
from fastclust._spaces.space import Space, read_space
from fastclust.dask._blocks import Blocks
from fastclust.dask._item_counts import ItemCounts
from fastclust.dask._partitions import (
    Partitions,
    PointPartitions,
    refuse_gathering,
    refuse_printed_lists,
)
from fastclust.dask._passes import order_by_size
from fastclust.dask._reading import read_sample
from fastclust.dask._result import OnDask
from fastclust.dask._weights import RowWeights

_POOLED_ROWS = 100_000
_POOLED_PER_CLUSTER = 100


@record
class DaskRockResult(OnDask, RockResult):
    """A `RockResult` with lazy labels."""

    _local = RockResult


def rock(
    data: Any,
    n_clusters: int,
    *,
    theta: float | None = None,
    f: float | None = None,
    metric: RockMetric = "jaccard",
    radius: float | None = None,
    p: float | None = None,
    min_cluster_size: int | None = None,
    min_neighbors: int = 1,
    weed_at: int | None = None,
    weed_below: int = 3,
    sample_size: int | Literal["auto"] = "auto",
    refine: bool | None = None,
    item_weights: Any = None,
    taxonomy: Any = None,
    sample_weight: Any = None,
    read_as: Callable[[Any], Sets] | None = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    memory: Memory = None,
) -> DaskRockResult:
    """`fastclust.rock` for a Dask frame, a 2-D array, or a series of baskets.

    A uniform pool of 100,000 rows, or `sample_size` if that is more, comes to this process. It
    decides how all partitions are read, and holds the sample and the typical rows. Items, idf
    weights, refinement, sizes, support and lift are those of all rows.

    Parameters
    ----------
    read_as : callable, optional
        Turns the pool into a `Sets`, to say how the data is read, as
        ``lambda table: fc.Sets.from_table(table, missing="?")`` does.

    Examples
    --------
    >>> import dask.dataframe as dd, fastclust as fc
    >>> table = {"drink": ["tea"] * 4 + ["beer"] * 3, "food": ["jam"] * 4 + ["nuts"] * 3}
    >>> fc.dask.rock(dd.from_dict(table, npartitions=2), 2).labels.compute().tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    nearness = check_nearness(metric, theta, radius, f)
    if metric in ("precomputed", "similarity"):
        raise ValueError(f"metric={metric!r} needs a matrix of all pairs: use fastclust.rock")
    if read_as is not None and not (callable(read_as) and metric == "jaccard"):
        raise TypeError("read_as must be a function that returns Sets, with metric='jaccard'")
    refuse_gathering(sample_size)
    refining = check_refine(refine, nearness)
    options = check_merging(n_clusters, min_cluster_size, min_neighbors, weed_at, weed_below)
    size = check_sample_size(sample_size, options.n_clusters)
    assert size is not None
    rng, seed = check_random_state(random_state), seed_of(random_state)
    with start_run(n_threads, progress, memory) as run:
        run.advice = ADVICE
        run.progress("sampling", 0, 1)
        parts = _open(data, metric, p, n_threads)
        k = check_n_clusters(n_clusters, parts.n_rows)
        n_wanted = _POOLED_PER_CLUSTER * k if size == "auto" else size
        pooled = draw_sample(rng, parts.n_rows, max(_POOLED_ROWS, n_wanted))
        weights = RowWeights.of(parts, sample_weight)
        table = pool = parts.take(pooled)
        if read_as is None:
            refuse_printed_lists(pool, "data")
        if metric == "jaccard":
            pool = read_sample(run, parts, pool, read_as, item_weights, taxonomy)
            item_weights = taxonomy = None  # they are part of the encoding now
        space, sets = nearness.read(pool, p, item_weights, taxonomy, run.n_threads)
        request = Request(
            space, sets, nearness, options, size, refining, rng, seed, weights.take(parts, pooled)
        )
        merged = merge_within_budget(run, request)
        labelled = label_rows(run, request, merged)

        sample = pooled[merged.rows]
        known = _Known.by_partition(parts, sample, merged.cut.labels)
        rule = _Rule(labelled.labeller, None if sets is None else sets.encoding)
        run.progress("refining" if refining else "labelling", 0, MAX_PASSES if refining else 1)
        if labelled.recipe is not None and space.sets is not None:
            rule, counts, is_stable = _refine(run, parts, known, rule, labelled.recipe, weights)
            assert isinstance(rule.labeller, ItemModel)
            labelled = Labelled(rule.labeller.likeliest(run, space.sets), rule.labeller, is_stable)
        if not refining or weights.beside:
            counts = rule.count(parts, known)

        order = order_by_size(counts.sizes[:-1].astype(np.int64))
        label_of = final_numbers(order, len(rule.labeller))
        labelled = labelled._replace(labels=label_of[labelled.labels])
        sizes = counts.sizes[order].astype(np.int64)
        model = build_result(run, request, merged, labelled, order, sizes, parts.n_rows)
        description = model.description
        if description is not None and read_as is None:
            description = with_columns(run, description, table, model.labels, request.weights)

    model = replace(model, sample_indices=sample)
    if description is not None:
        if (by_column := description.by_column) is not None:
            shares = by_column.shares if weights.beside else sizes / parts.n_rows
            by_column = widened(by_column, pooled, parts.n_rows, sizes, shares)
            description = replace(description, by_column=by_column)
        typical = np.where(description.typical_rows < 0, -1, pooled[description.typical_rows])
        description = counts.describe(replace(description, typical_rows=typical), order)
        model = replace(model, description=description)
    labels = parts.read(_final_labels, each=known, rule=rule, label_of=label_of)
    return DaskRockResult.of(model, parts, parts.n_rows, labels.to_array(parts.lengths, np.int32))


def _open(data: Any, metric: RockMetric, p: Any, n_threads: int | None) -> Partitions:
    facts = facts_of(metric)
    if facts.of_categories or facts.reads == "table":  # the pool decides how these are read
        return Partitions(data, "data", n_threads)
    parts = PointPartitions(data, None, n_threads, "data", packed=facts.reads == "points")
    parts.survey(partial(read_space, metric=metric, p=p, name="data"))
    return parts


@dataclass(frozen=True, eq=False)
class _Known:
    """A partition's merged rows, which keep their clusters when the others are voted on."""

    positions: Indices
    labels: Indices

    @classmethod
    def by_partition(
        cls, parts: Partitions, rows: Indices | Counts, labels: Indices
    ) -> list[_Known]:
        positions = parts.split(rows)
        own = np.split(labels, np.cumsum(list(map(len, positions)))[:-1])
        return [cls(at.astype(np.int32), found) for at, found in zip(positions, own, strict=True)]


@dataclass(frozen=True, eq=False)
class _Rule:
    """How a partition is read and labelled."""

    labeller: Voters | ItemModel
    encoding: Encoding | None

    def apply(self, run: Run, part: Any, known: _Known) -> tuple[Space, Indices]:
        if isinstance(self.labeller, Voters):
            space = self.labeller.nearness.read_new(part, self.labeller.kept, run.n_threads)
            return space, self.labeller.label(run, space, known.positions, known.labels)
        assert self.encoding is not None
        rows = self.encoding.encode(part, "data", n_threads=run.n_threads)
        space = Space(metric="jaccard", n_rows=len(rows), sets=rows)
        return space, self.labeller.likeliest(run, rows)

    def count(self, parts: Partitions, known: list[_Known], *weights: Blocks) -> ItemCounts:
        counts: ItemCounts = parts.read(_count_items, *weights, each=known, rule=self).sum()
        return counts


def _refine(
    run: Run,
    parts: Partitions,
    known: list[_Known],
    rule: _Rule,
    recipe: Recipe,
    weights: RowWeights,
) -> tuple[_Rule, ItemCounts, bool]:
    """Until a pass gives the counts that its model was made from, after which no row can move."""
    counts = rule.count(parts, known, *weights.beside)
    for passes in range(1, MAX_PASSES + 1):
        run.progress("refining", passes, MAX_PASSES)
        rule = _Rule(counts.to_model(run, recipe), rule.encoding)
        previous, counts = counts, rule.count(parts, known, *weights.beside)
        if counts.equals(previous):
            return rule, counts, True
    return rule, counts, False


def _count_items(run: Run, part: Any, *own: Any, rule: _Rule) -> ItemCounts:
    """`own` is the partition's weights, if there are any, and its `_Known`."""
    space, labels = rule.apply(run, part, own[-1])
    weights = own[0] if len(own) > 1 else None
    return ItemCounts.of(run, space.sets, labels, len(rule.labeller), weights)


def _final_labels(run: Run, part: Any, known: _Known, rule: _Rule, label_of: Indices) -> Indices:
    return label_of[rule.apply(run, part, known)[1]]
