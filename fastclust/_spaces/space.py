"""Data with its metric: the one form in which rows reach anything that measures distances."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastclust._base.blocks import take_rows
from fastclust._base.graph import Graph
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import (
    LARGEST_VALUE,
    Points,
    precomputed,
    read_new_points,
    read_points,
)
from fastclust._inputs.sets import Encoding, Sets, read_sets
from fastclust._inputs.table.names import words_of
from fastclust._inputs.table.typed import Schema
from fastclust._native.space import row_lengths, unit_vectors
from fastclust._spaces.metrics import METRICS, Metric, MetricFacts, check_metric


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

    def __len__(self) -> int:
        return self.n_rows

    @property
    def facts(self) -> MetricFacts:
        return METRICS[self.metric]

    @property
    def params(self) -> dict[str, Any]:
        """The metric's entries in a result's `params`."""
        return {"metric": self.metric, "p": self.p}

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
        )

    def keep(self, rows: Indices | Counts) -> KeptRows:
        """A copy of these rows for a result to hold."""
        part = self.take(rows)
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

    def __len__(self) -> int:
        return next(len(rows) for rows in (self.values, self.sets, self.ids) if rows is not None)

    @property
    def space(self) -> Space:
        """The rows as the second space of a distance. New rows go first."""
        return Space(n_rows=len(self), **self.__getstate__())

    def read_new(
        self, new: Any, name: str = "new", *, allow_sparse: bool = False, n_threads: int | None = 1
    ) -> Space:
        """Read rows as the fitted ones were. For precomputed: distances to all fitted rows."""
        if self.encoding is not None:
            rows = self.encoding.encode(new, name, n_threads=n_threads)
            return Space(metric=self.metric, n_rows=len(rows), sets=rows, encoding=self.encoding)
        if self.metric != "precomputed":
            points = read_new_points(new, self.n_columns, self.columns, name, self.schema)
            points = replace(points, columns=self.columns or points.columns)
            return _point_space(points, self.metric, self.p, name, n_threads)
        if is_sparse(new):
            return _sparse_space(new, name, allow_sparse, self.n_columns)
        values, columns = precomputed.read_pairs(new, name, self)
        precomputed.check_distances(values, columns, name, allow_sparse)
        return Space(
            metric=self.metric, n_rows=len(values), n_columns=self.n_columns, values=values
        )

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
        for field in ("values", "sets", "ids"):
            expect((getattr(self, field) is not None) == (field == held), "kept rows")
        expect((self.encoding is not None) == (held == "sets"), "items")
        expect((self.lengths is not None) == facts.by_direction, "row lengths")
        if held == "ids":
            expect_array(self.ids, "kept rows", np.int32, (None,), 0, self.n_columns - 1)
        elif held == "sets":
            expect(
                self.sets is not None
                and self.encoding is not None
                and self.sets.n_items == self.encoding.n_items,
                "items",
            )
        else:
            expect(self.n_columns == 2 if facts.reads == "angles" else self.n_columns, "columns")
            shape = (None, 3 if facts.reads == "angles" else self.n_columns)
            floats = (np.float32, np.float64)
            expect_array(self.values, "kept rows", floats, shape, -LARGEST_VALUE, LARGEST_VALUE)
        if self.lengths is not None and self.values is not None:
            expect_array(self.lengths, "row lengths", np.float64, (len(self),), low=0)
            expect(np.allclose(self.lengths, _lengths(self.values, "kept rows"), atol=0), "lengths")


def read_space(
    X: Any,
    metric: Any = "euclidean",
    p: Any = None,
    name: str = "X",
    *,
    allow_sparse: bool = False,
    n_threads: int | None = 1,
) -> Space:
    """Read rows to fit on. `allow_sparse` admits absent or infinite distances, for far pairs."""
    if isinstance(X, Space):
        return X
    metric, p = check_metric(metric, p)
    if METRICS[metric].reads == "sets":
        sets = read_sets(X, name, n_threads=n_threads)
        return Space(metric=metric, n_rows=len(sets.rows), sets=sets.rows, encoding=sets.encoding)
    if isinstance(X, Sets):
        raise ValueError(f"{name} holds sets, which need metric='jaccard', not {metric!r}")
    if metric != "precomputed":
        points = read_points(X, name, categories=METRICS[metric].of_categories)
        return _point_space(points, metric, p, name, n_threads)
    if is_sparse(X) or isinstance(X, Graph):
        return _sparse_space(X, name, allow_sparse, None)
    values, layout, n_rows, columns = precomputed.read_dense(X, name, allow_sparse, n_threads)
    return Space(
        metric=metric,
        n_rows=n_rows,
        n_columns=n_rows,
        columns=columns,
        values=values,
        layout=layout,
    )


def _sparse_space(X: Any, name: str, allowed: bool, n_fitted: int | None) -> Space:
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


def _point_space(
    points: Points, metric: Metric, p: float | None, name: str, n_threads: int | None
) -> Space:
    values, facts = points.values, METRICS[metric]
    if facts.reads == "angles":
        angles = _check_angles(points, facts, name).values
        with start_run(n_threads) as run:
            values = unit_vectors(run, angles, facts.in_degrees)
    return Space(
        metric=metric,
        p=p,
        n_rows=len(points),
        n_columns=points.n_columns,
        columns=points.columns,
        values=values,
        schema=points.schema,
        lengths=_lengths(values, name, n_threads) if facts.by_direction else None,
    )


def _lengths(values: Reals, name: str, n_threads: int | None = 1) -> Floats:
    with start_run(n_threads) as run:
        lengths = row_lengths(run, values)
    if not lengths.all():
        raise ValueError(
            f"row {lengths.argmin()} of {name} is all zeros, so it has no direction for "
            "metric='cosine': drop it"
        )
    return lengths


def _check_angles(points: Points, facts: MetricFacts, name: str) -> Points:
    """The points as latitude and longitude. A frame's names may say that they come reversed."""
    if points.n_columns != 2:
        raise ValueError(
            f"metric={facts.name!r} needs 2 columns, latitude and longitude, but {name} has "
            f"{points.n_columns}"
        )
    if points.columns and is_longitude_first(*points.columns):
        swapped = np.ascontiguousarray(points.values[:, ::-1])
        points = Points(swapped, points.columns[::-1], points.low[::-1], points.high[::-1])
    quarter = 90.0 if facts.in_degrees else float(np.float32(math.pi / 2))
    for column, (what, bound) in enumerate([("latitude", quarter), ("longitude", 4 * quarter)]):
        if max(-points.low[column], points.high[column]) > bound:
            row = int(np.abs(points.values[:, column]).argmax())
            advice = "give latitude, then longitude, in degrees"
            if not facts.in_degrees:
                advice = "'haversine' takes radians; for degrees, use metric='geographic'"
            raise ValueError(
                f"row {row} of {name} has the {what} {points.values[row, column]:g}, outside "
                f"-{bound:.4g} to {bound:.4g}: {advice}"
            )
    return points


def is_longitude_first(first: str, second: str) -> bool:
    longitude, latitude = {"lon", "lng", "long", "longitude"}, {"lat", "latitude"}
    return bool(longitude & {*words_of(first)} and latitude & {*words_of(second)})
