"""A line of text for each cluster, on what sets it apart."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.types import Floats, Reals
from fastclust._centers.columns import UsedColumns, narrowed
from fastclust._centers.steps import Centers, Rows, cluster_means
from fastclust._describe.items import profile_clusters
from fastclust._inputs.labels import Groups
from fastclust._inputs.points import SparsePoints
from fastclust._inputs.sets import Sets
from fastclust._inputs.table.typed import Schema
from fastclust._inputs.table.values import as_list, objects
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_TRAITS_SHOWN = 3
_LEAST_DEVIATION = 0.25  # in standard deviations
_CELLS_PER_CHUNK = 1 << 16


def describe_clusters(run: Run, space: Space, groups: Groups) -> tuple[str, ...]:
    """Empty where the rows have no columns or items to speak of."""
    if space.facts.reads == "distances" or len(groups) == 0:
        return ()
    if space.sets is not None and space.encoding is not None:
        return _item_traits(run, Sets(rows=space.sets, encoding=space.encoding), groups)
    if space.sparse is not None:
        return _sparse_traits(run, space.sparse, groups)
    assert space.values is not None
    names = space.columns or tuple(f"x{column}" for column in range(space.n_columns))
    if space.facts.reads == "table" and space.schema is not None:
        return _table_traits(run, space.values, space.schema, names, groups)
    if space.facts.of_categories:
        table = dict(zip(names, space.values.T, strict=True))
        for column, known in zip(names, space.schema.values if space.schema else (), strict=False):
            table[column] = Vocabulary(known).values[table[column].astype(np.intp)]
        sets = Sets.from_table(table, columns=list(names), bins=None, n_threads=run.n_threads)
        return _item_traits(run, sets, groups)
    if space.facts.reads == "angles":
        return _places(run, space.values, groups, in_degrees=space.facts.in_degrees)
    return _column_traits(run, space.values, names, groups)


def _item_traits(run: Run, sets: Sets, groups: Groups) -> tuple[str, ...]:
    return tuple(
        ", ".join(
            f"{item.name} ({item.support:.0%}, {item.lift:.1f}x)"
            for item in cluster.items[:_TRAITS_SHOWN]
        )
        for cluster in profile_clusters(run, sets, groups.codes, len(groups))
    )


def _table_traits(
    run: Run, values: Reals, schema: Schema, names: tuple[str, ...], groups: Groups
) -> tuple[str, ...]:
    """Categories go back to their values, and times to their type. Measures are then binned."""
    table = {}
    for name, cells, role, known in zip(names, values.T, schema.roles, schema.values, strict=True):
        table[name] = cells
        if role == "time":
            table[name] = cells.astype("m8[s]" if np.asarray(known).dtype.kind == "m" else "M8[s]")
        elif role != "number":
            labels = objects([*as_list(Vocabulary(known).values), None])
            table[name] = labels[np.nan_to_num(cells, nan=-1).astype(np.intp)]
    sets = Sets.from_table(table, columns=list(names), n_threads=run.n_threads)
    return _item_traits(run, sets, groups)


def _places(run: Run, vectors: Reals, groups: Groups, *, in_degrees: bool) -> tuple[str, ...]:
    x, y, z = cluster_means(run, Rows(vectors), groups.codes, len(groups))[0].positions.T
    angles = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    angles = np.degrees(angles) if in_degrees else angles
    return tuple(f"around ({lat:.5f}, {lon:.5f})" for lat, lon in angles)


def _column_traits(
    run: Run, values: Reals, names: tuple[str, ...], groups: Groups
) -> tuple[str, ...]:
    means, _ = cluster_means(run, Rows(values), groups.codes, len(groups))
    middle, _ = cluster_means(run, Rows(values), np.minimum(groups.codes, 0), 1)
    squares, step = np.zeros(len(names)), _CELLS_PER_CHUNK // len(names) + 1
    for start in range(0, len(values), step):
        rows = values[start : start + step].compress(groups.codes[start : start + step] >= 0, 0)
        apart = rows - middle.anchors - middle.offsets
        squares += np.einsum("ij,ij->j", apart, apart)
    return _leading_columns(names, means, middle, np.sqrt(squares / groups.n_covered))


def _sparse_traits(run: Run, values: SparsePoints, groups: Groups) -> tuple[str, ...]:
    used = UsedColumns.of(values)
    rows = narrowed(values, used)
    assert isinstance(rows, SparsePoints)
    means, _ = cluster_means(run, Rows(rows), groups.codes, len(groups))
    middle, _ = cluster_means(run, Rows(rows), np.minimum(groups.codes, 0), 1)
    squares, n_zeros = np.zeros(rows.n_columns), np.full(rows.n_columns, groups.n_covered)
    for block in row_blocks(groups.n_covered, len(rows.data) // len(rows)):
        part = rows.take(groups.members[block])
        apart = part.data - middle.anchors[0, part.indices] - middle.offsets[0, part.indices]
        squares += np.bincount(part.indices, apart**2, len(squares))
        n_zeros -= np.bincount(part.indices, minlength=len(squares))
    squares += n_zeros * middle.positions[0] ** 2
    names = tuple(f"x{column}" for column in (range(len(squares)) if used is None else used.used))
    return _leading_columns(names, means, middle, np.sqrt(squares / groups.n_covered))


def _leading_columns(
    names: tuple[str, ...], means: Centers, middle: Centers, deviations: Floats
) -> tuple[str, ...]:
    """The columns in which a cluster's mean is farthest from that of all clustered rows."""
    scores = means.minus(middle) / np.where(deviations > 0, deviations, np.inf)
    leading = np.argsort(-np.abs(scores), axis=1, kind="stable")[:, :_TRAITS_SHOWN]
    return tuple(
        ", ".join(
            f"{names[c]} {_to_precision(mean[c], deviations[c])} ({score[c]:+.1f} sd)"
            for c in columns
            if abs(score[c]) >= _LEAST_DEVIATION
        )
        for mean, score, columns in zip(means.positions, scores, leading, strict=True)
    )


def _to_precision(value: float, deviation: float) -> str:
    """With the digits that tell one cluster from another, however far from 0 they are."""
    decimals = 2 - math.floor(math.log10(deviation))
    if -9 <= decimals <= 6:
        return f"{value:.{max(decimals, 0)}f}"
    return f"{value:.{3 + int(math.log10(max(abs(value) / deviation, 1)))}g}"
