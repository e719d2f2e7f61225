"""Describes any labels of any table: `describe_table(run, read_typed(run, data), labels, k)`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.types import Counts, Floats, Indices
from fastclust._describe.items import Description
from fastclust._describe.profiles import plain_ids
from fastclust._describe.table import Kind, Spread, TableDescription, format_measure
from fastclust._inputs.labels import Groups
from fastclust._inputs.sets import Sets
from fastclust._inputs.sets.tables import TableItems
from fastclust._inputs.table.typed import TypedColumn, TypedTable, read_typed
from fastclust._inputs.table.values import family
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run

COLUMNS_KEPT = 30
_MOST_ROWS = 100_000  # of all rows, and about as many for the clusters together
_MOST_CELLS = 2_000_000
_CELLS_AT_ONCE = 100_000
_FEWEST_ROWS = 500
_TENTHS = np.arange(1, 10) / 10


class _Rows(NamedTuple):
    """Some rows of the table."""

    rows: Indices
    weights: Floats | None
    numbers: Floats  # by column of numbers, then row
    shares: list[Floats]  # by column of categories: that of each value, and last of gaps


def describe_table(
    run: Run, table: TypedTable, labels: Indices, n_clusters: int, weights: Floats | None = None
) -> TableDescription:
    """`labels` are int32 in [-1, n_clusters), one for each row."""
    # A generator of its own, so that the description depends on the labels alone.
    rng, n_rows = np.random.default_rng(0), len(labels)
    most = max(min(_MOST_ROWS, _MOST_CELLS // len(table.columns)), _FEWEST_ROWS)
    kinds = _kinds(table)
    is_number = np.array([kind != "category" for kind in kinds])
    measured = [column for column, number in zip(table.columns, is_number, strict=True) if number]
    coded = [column for column, number in zip(table.columns, is_number, strict=True) if not number]

    def gather(rows: Indices) -> _Rows:
        own = None if weights is None or not weights[rows].any() else weights[rows]
        numbers = np.empty((len(measured), len(rows)))
        for cells, column in zip(numbers, measured, strict=True):
            cells[:] = column.cells[rows]
        return _Rows(rows, own, numbers, [_shares(column, rows, own) for column in coded])

    overall = gather(draw_sample(rng, n_rows, most))
    edges, gaps = _quantiles(overall, _TENTHS)
    tenths = _histograms(overall, edges)
    spreads = np.column_stack([edges[:, [0, 4, 8]], gaps])
    widths = np.where(edges[:, 8] > edges[:, 0], edges[:, 8] - edges[:, 0], 1e-300)[:, None]

    groups, n_kept = Groups(labels, tuple(range(n_clusters))), min(len(kinds), COLUMNS_KEPT)
    most_each = most if n_rows <= most else max(2 * most // max(n_clusters, 1), _FEWEST_ROWS)
    ranked, differences = np.zeros((n_clusters, n_kept), np.int32), np.zeros((n_clusters, n_kept))
    figures, typical_rows = np.full((n_clusters, n_kept, 2, 4), np.nan), np.full(n_clusters, -1)
    values: list[tuple[str | None, ...]] = [(None,) * n_kept] * n_clusters
    cells = values.copy()
    for cluster in np.flatnonzero(groups.sizes).tolist():
        run.progress("describing", cluster, n_clusters)
        members = groups.members[groups.starts[cluster] : groups.starts[cluster + 1]]
        own = gather(members[draw_sample(rng, len(members), most_each)])
        apart, both = np.empty(len(kinds)), np.full((len(kinds), 2, 4), np.nan)
        apart[is_number] = np.abs(_histograms(own, edges) - tenths).sum(axis=1) / 2
        both[is_number, 0] = np.column_stack(_quantiles(own, _TENTHS[::4]))
        both[is_number, 1] = spreads
        offsets = np.abs(own.numbers - both[is_number, 0, 1:2])
        oddness = (np.fmin(offsets, widths, out=offsets) / widths).sum(axis=0)
        names: list[str | None] = [None] * len(kinds)
        lines = zip(np.flatnonzero(~is_number), coded, own.shares, overall.shares, strict=True)
        for c, column, inside, outside in lines:
            top = int(np.argmax(inside - outside + 1e-9 * inside))
            apart[c], both[c, :, 3] = (
                np.abs(inside - outside).sum() / 2,
                (inside[top], outside[top]),
            )
            names[c] = _category(column, top)
            oddness -= np.append(inside[:-1], 0)[np.maximum(column.cells[own.rows], -1)]
        if own.weights is not None:
            oddness[own.weights == 0] = np.inf
        row = typical_rows[cluster] = own.rows[oddness.argmin()]
        best = ranked[cluster] = np.argsort(-apart, kind="stable")[:n_kept]
        differences[cluster], figures[cluster] = apart[best], both[best]
        values[cluster] = tuple(names[c] for c in best)
        cells[cluster] = tuple(_cell(table.columns[c], kinds[c], row, both[c, 1]) for c in best)

    masses: Any = groups.sizes if weights is None else groups.totals(weights)
    return TableDescription(
        n_rows=n_rows,
        sizes=groups.sizes.copy(),
        shares=masses / (n_rows if weights is None else weights.sum()),
        is_sampled=n_rows > most,
        typical_rows=typical_rows.astype(np.int32),
        typical_ids=plain_ids(table.ids, typical_rows),
        names=tuple(column.name for column in table.columns),
        kinds=kinds,
        ranked=ranked,
        differences=differences,
        figures=figures,
        values=tuple(values),
        typical_cells=tuple(cells),
    )


def with_columns(
    run: Run, description: Description, data: Any, labels: Indices, weights: Floats | None
) -> Description:
    """Items don't tell a table's measures in their own units, nor count the rows' weights."""
    items = description.encoding.items
    if isinstance(data, Sets) or not isinstance(items, TableItems):
        return description
    if weights is None and not any(items.is_binned):
        return description
    try:
        table = read_typed(run, data, columns=items.layout.used_names, few_are_categories=True)
    except ValueError:  # a bin can hold infinity, and a median can't
        return description
    return replace(
        description, by_column=describe_table(run, table, labels, len(description), weights)
    )


def _kinds(table: TypedTable) -> tuple[Kind, ...]:
    def kind(role: str, values: Any) -> Kind:
        if role != "time":
            return "number" if role == "number" else "category"
        return "date" if family(Vocabulary(values).values) == "dates" else "duration"

    return tuple(map(kind, table.schema.roles, table.schema.values))


def _shares(column: TypedColumn, rows: Indices, weights: Floats | None) -> Floats:
    counts = np.bincount(np.maximum(column.cells[rows], -1) + 1, weights, len(column.values) + 1)
    return np.roll(counts, -1) / float(counts.sum())


def _quantiles(own: _Rows, shares: Floats) -> tuple[Floats, Floats]:
    """Those of each column's filled cells, and the share of its cells that are missing.

    A quantile that falls just between two cells is their mean, as a median is.
    """
    if own.weights is None:
        rising = np.sort(own.numbers, axis=1)
        filled = np.count_nonzero(rising == rising, axis=1)
        wanted, total = filled[:, None] * shares, rising.shape[1]
        below: Counts = np.ceil(wanted - 1e-9).astype(int) - 1
        above: Counts = np.floor(wanted + 1e-9).astype(int)
    else:
        order = np.argsort(own.numbers, axis=1, kind="stable")
        rising = np.take_along_axis(own.numbers, order, axis=1)
        ranks = (own.weights[order] * (rising == rising)).cumsum(axis=1)
        filled, total = ranks[:, -1], own.weights.sum()
        below, above = (
            np.column_stack([(ranks < (filled * share)[:, None]).sum(axis=1) for share in nudged])
            for nudged in (shares - 1e-12, shares + 1e-12)
        )
    ends = (np.take_along_axis(rising, at.clip(0, rising.shape[1] - 1), 1) for at in (below, above))
    return sum(end / 2 for end in ends), np.maximum(1 - filled / total, 0)  # type: ignore[return-value]


def _histograms(own: _Rows, edges: Floats) -> Floats:
    """Each column's share of rows up to each edge, above the last, and missing."""
    tops = np.column_stack([edges, np.full(len(edges), np.inf)])[:, :, None]
    up_to = np.zeros((len(edges), tops.shape[1] + 2))
    step = max(_CELLS_AT_ONCE // max(own.numbers.size, 1), 1)
    for at in range(0, tops.shape[1], step):
        within = own.numbers[:, None] <= tops[:, at : at + step]
        masses = within.view(np.uint8) if own.weights is None else within * own.weights
        sums = masses.sum(axis=2, dtype=np.int32 if own.weights is None else float)
        up_to[:, 1 + at : 1 + at + sums.shape[1]] = sums
    up_to /= len(own.rows) if own.weights is None else own.weights.sum()
    up_to[:, -1] = 1
    return up_to[:, 1:] - up_to[:, :-1]


def _category(column: TypedColumn, code: int) -> str | None:
    return str(column.values[code]) if 0 <= code < len(column.values) else None


def _cell(column: TypedColumn, kind: Kind, row: int, spread: Floats) -> str | None:
    cell = column.cells[row].item()
    if kind == "category":
        return _category(column, cell)
    return None if cell != cell else format_measure(cell, kind, Spread(*spread.tolist()))
