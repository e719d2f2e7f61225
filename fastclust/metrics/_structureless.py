"""Data like the user's, but with no clusters in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fastclust._base.blocks import row_blocks, take_rows
from fastclust._base.parameters import check_choice, check_random_state
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, RandomState, Reals
from fastclust._inputs.points import (
    Points,
    SparsePoints,
    are_sparse,
    read_points,
    read_sparse_points,
)
from fastclust._inputs.sets import Sets, read_sets
from fastclust._inputs.sets.items import Coded
from fastclust._native.encode import group_by_row, rows_of_baskets
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric, facts_of
from fastclust._spaces.space import Space, read_space
from fastclust.metrics._reading import default_metric

_DENSE_SHARE = 1 / 16
_MOST_CODES = 12
_KNOTS = 1 / (1 + np.exp(np.linspace(8, -8, 49)))  # quantiles, closer together in the tails


Data: TypeAlias = Points | Sets | SparsePoints | Space  # the last holds a mixed table


def read_with_reference(X: Any, metric: Metric | None, reference: Any) -> tuple[Data, str]:
    """The data, and which kind of structureless data it is compared with."""
    facts = facts_of(metric or default_metric(X))
    if facts.reads == "distances":
        raise ValueError("structureless data can't be made from distances: pass the rows instead")
    data: Data
    if facts.reads == "sets" or isinstance(X, Sets):
        data, what = read_sets(X, "X"), "sets"
    elif facts.reads == "table":
        data, what = (
            replace(read_space(X, facts.name, skips_blank=True), present=None),
            "mixed tables",
        )
    elif are_sparse(X):
        data, what = read_sparse_points(X, "X"), "sparse points"
    else:
        data, what = read_points(X, categories=facts.of_categories), ""
    if reference is None:
        reference = "shuffled" if what or facts.of_categories else "uniform"
    if check_choice(reference, "reference", ("uniform", "shuffled")) == "uniform" and what:
        raise ValueError(f"{what} have no uniform reference: use reference='shuffled'")
    return data, reference


def draw_like(data: Data, n_rows: int, reference: str, rng: np.random.Generator) -> Data:
    """That many structureless rows."""
    if isinstance(data, Points):
        return replace(data, values=draw_points(data, n_rows, reference, rng))
    if n_rows < len(data):
        data = data.take(rng.choice(len(data), n_rows, replace=False))
    if isinstance(data, Space):
        return replace(data, values=rng.permuted(np.asarray(data.values), axis=0))
    return shuffle_sets(data, rng) if isinstance(data, Sets) else _shuffle_sparse(data, rng)


def as_given(data: Data) -> Any:
    """In the form that a user's own function takes."""
    if isinstance(data, SparsePoints):
        return data.to_scipy()
    return data.values if isinstance(data, Points) else data


def own_stream(random_state: RandomState) -> np.random.Generator:
    """The data may have been drawn with the same seed, and must not be drawn again."""
    return np.random.default_rng(check_random_state(random_state).integers(2**63))


def draw_points(points: Points, n_rows: int, reference: str, rng: np.random.Generator) -> Reals:
    if reference == "uniform":
        uniform = np.empty((n_rows, points.n_columns))
        for rows in row_blocks(*uniform.shape):
            uniform[rows] = rng.uniform(points.low, points.high, uniform[rows].shape)
        return uniform
    drawn = np.empty((n_rows, points.n_columns), points.values.dtype)
    for column in range(points.n_columns):
        drawn[:, column] = points.values[rng.choice(len(points), n_rows, replace=False), column]
    return drawn


def even_like(points: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Endless samples, uniform in a box that has the points' spread along each principal axis."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) / np.sqrt(len(points))
    while True:
        yield rng.random((len(points), len(spreads))) * spreads


def one_hump_like(points: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Endless samples with the columns' skew, tails and rank correlations, but without their gaps.

    A column of a few codes, beside other columns, is only shuffled.
    """
    n_rows, ordered = len(points), np.sort(points, axis=0)
    n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    is_code = (n_values <= min(_MOST_CODES, n_rows // 5)) & (np.count_nonzero(n_values > 1) > 1)
    for column in np.flatnonzero(~is_code):
        ordered[:, column] = _fill_gaps(ordered[:, column])

    def deal(values: Floats, order: Any) -> Floats:
        dealt = np.empty(points.shape)
        dealt[order, np.arange(points.shape[1])] = values
        return dealt

    normal = np.sort(rng.standard_normal((n_rows, 1)), axis=0)
    ranked = deal(normal - normal.mean(), np.lexsort((rng.random(points.shape), points), axis=0))
    _, spreads, axes = np.linalg.svd(ranked, full_matrices=False)
    while True:
        keys = rng.standard_normal((n_rows, len(spreads))) * spreads @ axes
        keys[:, is_code] = rng.random((n_rows, np.count_nonzero(is_code)))
        yield deal(ordered, keys.argsort(axis=0))


def unrelated_like(table: Space, rng: np.random.Generator) -> Iterator[Space]:
    """Endless mixed tables with each column shuffled apart, and its measures' gaps filled in."""
    assert table.values is not None and table.schema is not None
    ordered = np.sort(table.values, axis=0)  # missing cells come last
    for column, role in zip(ordered.T, table.schema.roles, strict=True):
        cells = column[: np.count_nonzero(~np.isnan(column))]
        if role != "category" and len(np.unique(cells)) > _MOST_CODES:
            cells[:] = _fill_gaps(cells)
    while True:
        yield replace(table, values=rng.permuted(ordered, axis=0))


def _fill_gaps(ordered: Floats) -> Floats:
    """The nearest sorted values that thin out steadily on both sides of their densest stretch."""
    knots = np.unique(np.round(np.r_[0, _KNOTS, 1] * (len(ordered) - 1))).astype(int)
    if len(knots) < 3:
        return ordered
    peak = (np.diff(ordered[knots]) / np.diff(knots)).argmin()
    heights = ordered[knots]
    filled = np.r_[
        -_lower_hull(-knots[peak::-1], -heights[peak::-1])[:0:-1],
        _lower_hull(knots[peak:], heights[peak:]),
    ]
    return np.interp(np.arange(len(ordered)), knots, filled)


def _lower_hull(x: Counts, y: Floats) -> Floats:
    """The greatest convex curve under the points, at each rising x."""
    corners = [0]
    while (last := corners[-1]) < len(x) - 1:
        corners.append(
            last + 1 + int(((y[last + 1 :] - y[last]) / (x[last + 1 :] - x[last])).argmin())
        )
    return np.interp(x, x[corners], y[corners])


def shuffle_sets(sets: Sets, rng: np.random.Generator) -> Sets:
    """Each column of a table, or each item of baskets, is dealt out to the rows anew."""
    encoding, own = sets.encoding, sets._as_learned().rows
    n_rows, columns = len(sets), encoding.items.columns
    of_cells = own.indices if columns is None else take_rows(columns[:, None], own.indices)[:, 0]
    with start_run(1) as run:
        rows = _deal(run, of_cells, n_rows, rng)
        by_row = group_by_row(run, rows, own.indices, n_rows)
        dealt = Coded(*rows_of_baskets(run, *by_row))
    plain = None
    if encoding.taxonomy:
        plain = replace(
            sets.rows_without_ancestors or sets.rows, indptr=dealt.indptr, indices=dealt.indices
        )
        with start_run(1) as run:
            dealt = encoding.taxonomy.expand(run, encoding.items, dealt)
    return Sets(rows=encoding.item_rows(dealt), encoding=encoding, rows_without_ancestors=plain)


def _shuffle_sparse(points: SparsePoints, rng: np.random.Generator) -> SparsePoints:
    columns = np.unique(points.indices, return_inverse=True)[1].astype(np.int32)
    with start_run(1) as run:
        rows = _deal(run, columns, len(points), rng)
    order = np.lexsort((columns, rows))
    indptr = rows[order].searchsorted(np.arange(len(points) + 1)).astype(np.int64)
    return replace(points, indptr=indptr, indices=points.indices[order], data=points.data[order])


def _deal(run: Run, columns: Indices, n_rows: int, rng: np.random.Generator) -> Indices:
    """A random row for each cell, with no two cells of a column in one row."""
    rows, cell_numbers = np.empty((2, len(columns)), np.int32)
    for block in row_blocks(len(columns)):
        rows[block] = rng.integers(n_rows, size=block.stop - block.start)
        cell_numbers[block] = np.arange(block.start, block.stop)
    starts, order = group_by_row(run, columns, cell_numbers, int(columns.max(initial=0)) + 1)
    counts = np.diff(starts)
    is_dense = counts > n_rows * _DENSE_SHARE
    for column in np.flatnonzero(is_dense):
        in_column = order[starts[column] : starts[column + 1]]
        rows[in_column] = rng.choice(n_rows, len(in_column), replace=False)
    # The sparse columns may be very many. Their few collisions are drawn again, all at once.
    cells = np.flatnonzero(~is_dense[columns])
    while len(cells):
        _, first = np.unique(columns[cells] * np.int64(n_rows) + rows[cells], return_index=True)
        clashing = np.delete(cells, first)
        rows[clashing] = rng.integers(n_rows, size=len(clashing))
        cells = cells[np.isin(columns[cells], columns[clashing])]
    return rows
