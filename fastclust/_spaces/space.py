"""Data with its metric: the one form in which rows reach anything that measures distances."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_contiguous, take_rows
from fastclust._base.graph import Graph, Neighbors
from fastclust._base.kept import keep, kept
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Flags, Floats, Indices, Reals
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import (
    LARGEST_VALUE,
    Points,
    SparsePoints,
    Values,
    are_sparse,
    precomputed,
    read_new_points,
    read_points,
    read_sparse_points,
    read_weights,
)
from fastclust._inputs.sets import Encoding, Sets, read_sets
from fastclust._inputs.table.typed import Schema, read_typed
from fastclust._native.neighbors import KeptCores, KeptTargets
from fastclust._native.run import Run
from fastclust._spaces.angles import on_the_sphere
from fastclust._spaces.codes import as_fitted
from fastclust._spaces.directions import (
    LEAST_LENGTH,
    centred,
    check_varying,
    lengthened,
    lengths_of,
)
from fastclust._spaces.gower import LEAST_RANGE, cells_of, ranges_of
from fastclust._spaces.metrics import METRICS, Metric, MetricFacts, check_metric

_Index = TypeVar("_Index")
_KEPT_TYPES = (np.float64, np.float32, np.float16, np.int8, np.uint8)  # a file has no bfloat16


@dataclass(frozen=True, eq=False, kw_only=True)
class Space:
    """Checked rows, as `fc_space` in csrc/spaces/space.h. It may alias the caller's array."""

    metric: Metric  # Minkowski with p of 1, 2 or infinity goes by its other name
    n_rows: int
    p: float | None = None
    n_columns: int = 0  # of the input: for precomputed, the number of fitted rows
    columns: tuple[str, ...] | None = None
    values: Reals | None = None  # points, unit vectors for the sphere, or distances
    lengths: Floats | None = None
    sets: ItemRows | None = None
    encoding: Encoding | None = None
    layout: str = "full"
    graph: precomputed.SparseRows | None = None
    ids: Indices | None = None
    schema: Schema | None = None  # if `values` are codes of categories
    sparse: SparsePoints | None = None  # in place of `values`
    ranges: Floats | None = None  # Gower's, by column. NaN in `values` is then a missing cell
    # By row of the input, if some were blank and left out: without a direction, or any cell.
    present: Flags | None = None
    fillers: Flags | None = None  # rows that only hold the places of blank ones: see `filled_up`

    def __len__(self) -> int:
        return self.n_rows

    @property
    def facts(self) -> MetricFacts:
        return METRICS[self.metric]

    @property
    def params(self) -> dict[str, Any]:
        """The metric's entries in a result's `params`."""
        return {"metric": self.metric, "p": self.p}

    @property
    def points(self) -> Values:
        """The rows of a space of points, however they are stored."""
        rows = self.values if self.sparse is None else self.sparse
        assert rows is not None
        return rows

    @property
    def n_given(self) -> int:
        """The rows of the input, blank ones included."""
        return self.n_rows if self.present is None else len(self.present)

    def own(self, by_given_row: NDArray[Any]) -> NDArray[Any]:
        """The entries of the space's rows, from those of the input's."""
        return by_given_row if self.present is None else by_given_row[self.present]

    def read_weights(self, sample_weight: Any) -> Floats | None:
        """The weights of the space's rows, from one for each row of the input."""
        weights = read_weights(sample_weight, self.n_given)
        if weights is None or self.present is None:
            return weights
        return read_weights(self.own(weights), self.n_rows)

    def spread(self, by_row: NDArray[Any], blank: Any = -1) -> NDArray[Any]:
        """Entries for the input's rows, from those of the space's."""
        if self.present is None:
            return by_row
        spread = np.full((self.n_given, *by_row.shape[1:]), blank, by_row.dtype)
        spread[self.present] = by_row
        return spread

    def spread_starts(self, indptr: Counts) -> Counts:
        """The same for compressed rows, of which the blank ones are empty."""
        return indptr if self.present is None else indptr[np.append(0, self.present.cumsum())]

    def given_rows(self, rows: Indices) -> Indices:
        """The numbers that these rows have in the input. -1 stays."""
        if self.present is None:
            return rows
        return np.append(np.flatnonzero(self.present), -1).astype(np.int32)[rows]

    def filled_up(self) -> Space:
        """With a row for each of the input's, for measures that then call the blank ones noise."""
        if self.present is None:
            return self
        sparse = self.sparse and replace(self.sparse, indptr=self.spread_starts(self.sparse.indptr))
        return replace(
            self,
            n_rows=self.n_given,
            values=None if self.values is None else self.spread(self.values, 0),
            lengths=None if self.lengths is None else self.spread(self.lengths, 1),
            sparse=sparse,
            present=None,
            fillers=~self.present,
        )

    def stored_like(self, queries: Space) -> Space:
        """These rows, made sparse if the queries are: both sides of a distance are stored alike."""
        if queries.sparse is None or self.values is None:
            return self
        return replace(self, values=None, sparse=SparsePoints.of_dense(self.values))

    def take(self, rows: Indices | Counts) -> Space:
        """These rows, copied. A precomputed matrix is shared instead."""
        if self.metric == "precomputed":
            ids = np.array(rows if self.ids is None else self.ids[rows], np.int32)
            return replace(self, n_rows=len(rows), ids=ids)
        return replace(
            self,
            n_rows=len(rows),
            values=None if self.values is None else take_rows(self.values, rows),
            lengths=None if self.lengths is None else self.lengths.take(rows),
            sets=None if self.sets is None else self.sets.take(rows),
            sparse=None if self.sparse is None else self.sparse.take(rows),
            present=None,
            fillers=None,
        )

    def keep(self, rows: Indices | Counts) -> KeptRows:
        """A copy of these rows for a result to hold."""
        part = self.take(rows)
        if part.values is not None and part.values.dtype not in _KEPT_TYPES:
            part = replace(part, values=as_contiguous(part.values, np.float32))
        return KeptRows(
            metric=self.metric,
            p=self.p,
            n_columns=self.n_columns,
            columns=self.columns,
            values=None if self.metric == "precomputed" else part.values,
            lengths=part.lengths,
            sets=part.sets,
            encoding=self.encoding,
            ids=part.ids,
            schema=self.schema,
            sparse=part.sparse,
            ranges=self.ranges,
        )


@record
class KeptRows(Record):
    """Fitted rows that `predict` measures new rows against. The fields are those of `Space`."""

    metric: Metric
    p: float | None
    n_columns: int
    columns: tuple[str, ...] | None
    values: Reals | None
    lengths: Floats | None
    sets: ItemRows | None
    encoding: Encoding | None
    ids: Indices | None
    schema: Schema | None = None
    sparse: SparsePoints | None = None
    ranges: Floats | None = None

    def __len__(self) -> int:
        held = self.values, self.sparse, self.sets, self.ids
        return next(len(rows) for rows in held if rows is not None)

    @kept
    def space(self) -> Space:
        """The rows as the second space of a distance. New rows go first."""
        return Space(n_rows=len(self), **self.__getstate__())

    def read_new(
        self, new: Any, name: str = "new", *, allow_sparse: bool = False, n_threads: int | None = 1
    ) -> Space:
        """Read rows as the fitted ones were. For precomputed: distances to all fitted rows."""
        queries = self._read(new, name, allow_sparse, n_threads)
        if queries.sparse is not None and self.sparse is None:
            raise TypeError(f"{name} is sparse, and the fitted rows were dense: use .toarray()")
        return _whole(queries, name)

    def meet(
        self, new: Any, name: str = "new", *, allow_sparse: bool = False, n_threads: int | None = 1
    ) -> tuple[Space, Space]:
        """The new rows, less the blank ones, and the fitted rows, both stored alike."""
        queries = self._read(new, name, allow_sparse, n_threads)
        return queries, self.stored_like(queries)

    def nearest_within(self, run: Run, queries: Space, radius: float) -> Indices:
        """For rows from `meet`: the nearest of these, of which there are some, or -1."""
        return self._index(run, queries, KeptCores, radius).nearest(run, queries)

    def nearest(self, run: Run, queries: Space, k: int, most: int = 0) -> tuple[Indices, Floats]:
        """The k nearest of these, and their distances. One index serves every k up to `most`."""
        return self._index(run, queries, KeptTargets, max(k, most)).nearest(run, queries, k)

    def _index(self, run: Run, queries: Space, kind: Callable[..., _Index], size: float) -> _Index:
        name = f"_index {run.isa} {queries.layout} {queries.sparse is None} {size!r}"
        return keep(self, name, kind, run, queries, self.stored_like(queries), size)

    def stored_like(self, queries: Space) -> Space:
        if queries.sparse is None:
            return self.space
        return keep(self, "_sparse_space", self.space.stored_like, queries)

    def _read(self, new: Any, name: str, allow_sparse: bool, n_threads: int | None) -> Space:
        if self.encoding is not None:
            rows = self.encoding.encode(new, name, n_threads=n_threads)
            return Space(metric=self.metric, n_rows=len(rows), sets=rows, encoding=self.encoding)
        if self.ranges is not None:
            return _table_space(new, name, self, n_threads)
        if self.metric != "precomputed" and are_sparse(new) and self.schema is None:
            sparse = read_sparse_points(new, name, self.n_columns)
            return self._point_space(sparse, name, n_threads)
        if self.metric != "precomputed":
            packed = self.sparse is None and METRICS[self.metric].reads == "points"
            points = read_new_points(
                new, self.n_columns, self.columns, name, self.schema, packed=packed
            )
            if points.columns != self.columns and METRICS[self.metric].reads == "angles":
                points = replace(points, columns=self.columns or points.columns)
            stored = points if self.sparse is None else SparsePoints.of_dense(points.values)
            return self._point_space(stored, name, n_threads)
        if is_sparse(new) or isinstance(new, Neighbors):
            return _graph_space(new, name, allow_sparse, self.n_columns)
        values, columns = precomputed.read_pairs(new, name, self)
        precomputed.check_distances(values, columns, name, allow_sparse)
        return Space(
            metric=self.metric, n_rows=len(values), n_columns=self.n_columns, values=values
        )

    def _point_space(self, new: Points | SparsePoints, name: str, n_threads: int | None) -> Space:
        space = point_space(new, self.metric, self.p, name, n_threads)
        if not space.facts.of_categories:
            return space
        rows = as_fitted(space.points, self.space.points, self)
        if isinstance(rows, SparsePoints):
            return replace(space, sparse=rows)
        return replace(space, values=rows)

    def _validate(self) -> None:
        super()._validate()
        expect(isinstance(self.metric, str) and self.metric in METRICS, "metric")
        facts = METRICS[self.metric]
        has_power = type(self.p) is float and 1 < self.p < math.inf
        expect(has_power if facts.takes_power else self.p is None, "p")
        expect(type(self.n_columns) is int and 0 <= self.n_columns <= MAX_ROWS, "column count")
        if self.columns is not None:
            expect(type(self.columns) is tuple and len(self.columns) == self.n_columns, "columns")
            expect(all(isinstance(column, str) for column in self.columns), "columns")
        expect(self.schema is None or len(self.schema.roles) == self.n_columns, "columns")
        held = {"sets": "sets", "distances": "ids"}.get(facts.reads, "values")
        held = "sparse" if facts.reads == "points" and self.sparse is not None else held
        for field in ("values", "sparse", "sets", "ids"):
            expect((getattr(self, field) is not None) == (field == held), "kept rows")
        expect((self.encoding is not None) == (held == "sets"), "items")
        expect((self.lengths is not None) == facts.by_direction, "row lengths")
        expect((self.ranges is not None) == (facts.reads == "table"), "ranges")
        if held == "ids":
            expect_array(self.ids, "kept rows", np.int32, (None,), 0, self.n_columns - 1)
        elif held == "sets":
            expect(
                self.sets is not None
                and self.encoding is not None
                and self.sets.n_items == self.encoding.n_items,
                "items",
            )
        elif held == "sparse":
            expect(isinstance(self.sparse, SparsePoints) and self.schema is None, "kept rows")
            expect(self.sparse is not None and self.sparse.n_columns == self.n_columns, "columns")
            if facts.is_centred and self.sparse is not None:
                check_varying(self.sparse, "the kept rows")
        elif self.ranges is not None:
            expect_array(self.ranges, "ranges", np.float64, (self.n_columns,), LEAST_RANGE)
            expect(self.schema is not None and self.n_columns, "columns")
            filled = None if self.values is None else np.nan_to_num(self.values)
            limits = -LARGEST_VALUE, LARGEST_VALUE
            expect_array(filled, "kept rows", np.float64, (None, self.n_columns), *limits)
        else:
            expect(self.n_columns == 2 if facts.reads == "angles" else self.n_columns, "columns")
            shape = (None, 3 if facts.reads == "angles" else self.n_columns)
            expect_array(
                self.values, "kept rows", _KEPT_TYPES, shape, -LARGEST_VALUE, LARGEST_VALUE
            )
        if self.lengths is not None:
            expect_array(self.lengths, "row lengths", np.float64, (len(self),), low=0)
            lengths = lengths_of(self.space.points)
            expect(lengths.all() and np.allclose(self.lengths, lengths, atol=0), "lengths")


def read_space(
    X: Any,
    metric: Any = "euclidean",
    p: Any = None,
    name: str = "X",
    *,
    allow_sparse: bool = False,
    skips_blank: bool = False,
    n_threads: int | None = 1,
) -> Space:
    """Read rows to fit on. `allow_sparse` admits absent or infinite distances, for far pairs.

    With `skips_blank`, rows that can have no neighbours are left out, and not refused. The caller
    then answers for them: see `Space.own` and `Space.spread`.
    """
    space = X if isinstance(X, Space) else _read_space(X, metric, p, name, allow_sparse, n_threads)
    return refuse_all_blank(space, name) if skips_blank else _whole(space, name)


def _read_space(
    X: Any, metric: Any, p: Any, name: str, allow_sparse: bool, n_threads: int | None
) -> Space:
    metric, p = check_metric(metric, p)
    if METRICS[metric].reads == "sets":
        sets = read_sets(X, name, n_threads=n_threads)
        return Space(metric=metric, n_rows=len(sets.rows), sets=sets.rows, encoding=sets.encoding)
    if isinstance(X, Sets):
        raise ValueError(f"{name} holds sets, which need metric='jaccard', not {metric!r}")
    if METRICS[metric].reads == "table":
        return _table_space(X, name, None, n_threads)
    if metric != "precomputed" and are_sparse(X):
        sparse = read_sparse_points(X, name, n_threads=n_threads)
        return point_space(sparse, metric, p, name, n_threads)
    if metric != "precomputed":
        facts = METRICS[metric]
        points = read_points(
            X,
            name,
            categories=facts.of_categories,
            packed=facts.reads == "points",
            n_threads=n_threads,
        )
        return point_space(points, metric, p, name, n_threads)
    if is_sparse(X) or isinstance(X, Graph | Neighbors):
        return _graph_space(X, name, allow_sparse, None)
    values, layout, n_rows, columns = precomputed.read_dense(X, name, allow_sparse, n_threads)
    return Space(
        metric=metric,
        n_rows=n_rows,
        n_columns=n_rows,
        columns=columns,
        values=values,
        layout=layout,
    )


def _graph_space(X: Any, name: str, allowed: bool, n_fitted: int | None) -> Space:
    if not allowed:
        raise TypeError(
            f"{name} is sparse, and this needs the distance of every pair: give a dense matrix"
        )
    graph = precomputed.read_sparse(X, name, n_fitted)
    n_rows = len(graph.indptr) - 1
    return Space(
        metric="precomputed",
        n_rows=n_rows,
        n_columns=n_fitted or n_rows,
        layout="sparse",
        graph=graph,
    )


def point_space(
    points: Points | SparsePoints,
    metric: Metric,
    p: float | None = None,
    name: str = "X",
    n_threads: int | None = 1,
) -> Space:
    """It lacks the blank rows."""
    facts = METRICS[metric]
    space_of = partial(Space, metric=metric, p=p, n_rows=len(points), n_columns=points.n_columns)
    if isinstance(points, SparsePoints):
        if facts.reads != "points":
            raise TypeError(f"{name} is sparse, and metric={metric!r} needs an array or a frame")
        if facts.is_centred:
            check_varying(points, name)
        return _directed(space_of(sparse=points), n_threads)
    values = centred(points.values, name) if facts.is_centred else points.values
    if facts.reads == "angles":
        values = on_the_sphere(points, facts, name, n_threads)
    space = space_of(columns=points.columns, values=values, schema=points.schema)
    return _directed(space, n_threads)


def _table_space(X: Any, name: str, fitted: KeptRows | None, n_threads: int | None) -> Space:
    if are_sparse(X):
        raise TypeError(f"{name} is sparse, and metric='gower' needs an array or a frame")
    X = X.values if isinstance(X, Points) else X
    with start_run(n_threads) as run:
        if fitted is None or fitted.schema is None:
            schema, columns, _ = read_typed(run, X, name)
        else:
            schema, columns = fitted.schema, fitted.schema.read(run, X, name)
    values = cells_of(columns, name)
    space = Space(
        metric="gower",
        n_rows=len(values),
        n_columns=len(columns),
        columns=tuple(schema.layout.used_names) if schema.layout.is_named else None,
        values=values,
        schema=schema,
        ranges=ranges_of(columns, values) if fitted is None else fitted.ranges,
    )
    return _without(space, np.isnan(np.fmax.reduce(values, axis=1)))


def _directed(space: Space, n_threads: int | None) -> Space:
    """With its lengths, if the metric needs them, and without the rows that have none."""
    if not space.facts.by_direction:
        return space
    lengths = lengths_of(space.points, n_threads)
    if (is_short := (lengths < LEAST_LENGTH) & (lengths > 0)).any():
        rows = lengthened(space.points, is_short)
        space = (
            replace(space, sparse=rows)
            if isinstance(rows, SparsePoints)
            else replace(space, values=rows)
        )
        lengths = lengths_of(rows, n_threads)
    return _without(replace(space, lengths=lengths), lengths == 0)


def _without(space: Space, blank: Flags) -> Space:
    if not blank.any():
        return space
    return replace(space.take(np.flatnonzero(~blank)), present=~blank)


def refuse_all_blank(space: Space, name: str) -> Space:
    if space.present is not None and not len(space):
        raise ValueError(f"every row of {name} {_blankness(space)}")
    return space


def _whole(space: Space, name: str) -> Space:
    if space.present is not None:
        raise ValueError(f"row {space.present.argmin()} of {name} {_blankness(space)}: drop it")
    return space


def _blankness(space: Space) -> str:
    what = "all zeros, so it has no direction" if space.facts.by_direction else "empty"
    return f"is {what} for metric={space.metric!r}"
