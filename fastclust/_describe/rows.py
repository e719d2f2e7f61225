"""Describes the clusters of a result that keeps its rows, or a sample of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices, Reals
from fastclust._describe.columns import describe_table
from fastclust._describe.table import TableDescription, widened
from fastclust._inputs.table.source import numbered
from fastclust._inputs.table.typed import read_typed
from fastclust._spaces.space import KeptRows


def describe_data(result: Clustering, data: Any, weights: Floats | None = None) -> TableDescription:
    """By any table about the fitted rows."""
    if not isinstance(result.labels, np.ndarray):
        raise ValueError("this result has no labels in memory to match the rows of data with")
    with start_run() as run:
        table, n_fitted = read_typed(run, data), len(result.labels)
        if (n_rows := len(table.columns[0].cells)) != n_fitted:
            raise ValueError(f"data has {n_rows:,} rows, but {n_fitted:,} were fitted")
        return describe_table(run, table, result.labels, result.n_clusters, weights)


def describe_sample(
    result: Clustering,
    values: Reals,
    columns: tuple[str, ...] | None,
    labels: Indices,
    rows: Any = None,
    weights: Floats | None = None,
) -> TableDescription:
    """By some of the fitted points. `rows` are their numbers, unless they are all."""
    names = columns or numbered(values.shape[1])
    cells = dict(zip(names, values.T, strict=True))
    with start_run() as run:
        table = read_typed(run, cells, columns=names, roles=dict.fromkeys(names, "number"))
        found = describe_table(run, table, labels, result.n_clusters, weights)
    n_rows = result._count_rows()
    if rows is None:
        return found
    shares = result.sizes / n_rows if weights is None else found.shares
    return widened(found, rows, n_rows, result.sizes, shares)


def has_points(kept: KeptRows) -> bool:
    return kept.values is not None and kept.schema is None and not kept.space.facts.is_centred


def points_of(kept: KeptRows) -> tuple[Reals, tuple[str, ...] | None]:
    """The rows in their own units, and the names of their columns."""
    if kept.values is None or not has_points(kept):
        raise ValueError(
            "this result keeps no columns to describe its clusters by: pass a table about the "
            "fitted rows as `data`"
        )
    if kept.space.facts.reads != "angles":
        return kept.values.astype(np.result_type(kept.values, np.float32), copy=False), kept.columns
    return as_angles(kept.values, kept.space.facts.in_degrees), ("latitude", "longitude")


def as_angles(vectors: Reals, in_degrees: bool) -> Floats:
    x, y, z = vectors.T
    angles = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return np.degrees(angles) if in_degrees else angles
