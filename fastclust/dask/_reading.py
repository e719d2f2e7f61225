"""One reading of a table or of baskets for all partitions.

A sample decides what the columns are and where the bins lie. Then a pass over all rows adds the
items that the sample lacks.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastclust._base.types import Counts
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.sets import Encoding, Sets, read_sets
from fastclust._inputs.sets.baskets import BasketItems
from fastclust._inputs.sets.encoding import fold_in
from fastclust._inputs.sets.items import Items, Learned
from fastclust._inputs.sets.matrices import MatrixItems, is_binary, is_binary_matrix
from fastclust._inputs.sets.tables import TableItems
from fastclust._inputs.sets.weights import Weighting
from fastclust._inputs.table.columns import read_column
from fastclust._inputs.table.source import open_table
from fastclust._inputs.table.values import Stored, as_list, family, objects, parse_dates, store
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run
from fastclust.dask._partitions import Partitions

_LEAST_SPAN = 0.99  # of all rows, for a sample of distinct integers to be that of a row counter


def read_sample(
    run: Run,
    parts: Partitions,
    sample: Any,
    read_as: Callable[[Any], Sets] | None,
    item_weights: Any,
    taxonomy: Any,
) -> Sets:
    """The sample, with an encoding that holds all items of the data, weighed by all rows."""
    if read_as is None:
        first = _read_by_default(run, parts, sample)
    elif not isinstance(first := read_as(sample), Sets) or len(first) != sample.shape[0]:
        raise TypeError("read_as must return a Sets with one row for each row that it is given")
    if item_weights is None and first.encoding.weighting:
        item_weights = first.encoding.weighting.request
    taxonomy = first.encoding.taxonomy if taxonomy is None else taxonomy

    items = first.encoding.items
    if isinstance(items, TableItems) and len(first) < parts.n_rows:
        items = replace(items, sole_values=())  # the other rows may put more into a bin
    if unseen := parts.read(_unseen_keys, items=items).fold(_unite):
        items = _with_keys(run, items, unseen)
    learned = Learned(items, items.read(run, sample, "data"), first.ids)
    sets = Sets(**fold_in(run, learned, item_weights, taxonomy))
    if not isinstance(item_weights, str):
        return sets
    counts = parts.read(_count_rows_with, encoding=sets.encoding).sum()
    weighting = Weighting.by_counts(counts, parts.n_rows)
    return Sets(
        rows=replace(sets.rows, weights=weighting.by_item),
        encoding=replace(sets.encoding, weighting=weighting),
        ids=sets.ids,
    )


def _read_by_default(run: Run, parts: Partitions, sample: Any) -> Sets:
    """As `rock` would read all rows, where a sample alone would mislead it."""
    counters = _row_counters(sample, parts.n_rows)
    ranked = with_counters_ranked(sample, parts.n_rows)
    sets = read_sets(ranked, n_threads=run.n_threads)
    for column in counters:
        if sets.ids is not None and np.array_equal(sets.ids, ranked[column]):
            sets = replace(sets, ids=sample[column].to_numpy(np.int64, copy=True))
            break
    items = sets.encoding.items
    if not isinstance(items, MatrixItems) or is_sparse(sample):
        return sets
    if not parts.read(_is_not_binary, items=items).sum():
        return sets
    used = items.layout.used_names if items.layout else None
    return replace(Sets.from_table(sample, columns=used, n_threads=run.n_threads), ids=sets.ids)


def with_counters_ranked(sample: Any, n_rows: int) -> Any:
    """Without the gaps that sampling leaves, columns that count rows are seen to be identifiers."""
    counters = _row_counters(sample, n_rows)
    ranked = sample.copy() if counters else sample
    for column in counters:
        ranked[column] = sample[column].rank().astype(np.int64)
    return ranked


def _row_counters(sample: Any, n_rows: int) -> list[Any]:
    if not isinstance(sample, pd.DataFrame) or len(sample) == n_rows:
        return []
    return [
        name
        for name, cells in sample.items()
        if pd.api.types.is_integer_dtype(cells.dtype)
        and not cells.hasnans
        and _LEAST_SPAN * n_rows <= int(cells.max()) - int(cells.min()) < n_rows
        and cells.is_unique
    ]


def _is_not_binary(run: Run, part: Any, items: MatrixItems) -> int:
    if items.layout is None:
        return not is_binary_matrix(part)
    table = open_table(part, "data")
    return not all(map(is_binary, items.layout.columns_in(run, table).values()))


def _unseen_keys(run: Run, part: Any, items: Items) -> tuple[Any, ...]:
    return items.read(run, part, "data").unseen


def _unite(run: Run, parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(key for keys in parts for key in keys))


def _with_keys(run: Run, items: Items, keys: tuple[Any, ...]) -> Items:
    if isinstance(items, BasketItems):
        return replace(items, values=_with_values(run, items.values, list(keys)))
    if isinstance(items, MatrixItems) and items.filled is not None:
        return replace(items, filled=np.union1d(items.filled, keys))
    assert isinstance(items, TableItems)  # no other kind meets unseen items
    by_column = defaultdict(list)
    for column, value in keys:
        by_column[column].append(value)
    values = (
        _with_values(run, known, by_column[column]) if column in by_column else known
        for column, known in zip(items.layout.used_names, items.values, strict=True)
    )
    return replace(items, values=tuple(values))


def _with_values(run: Run, stored: Stored, more: list[Any]) -> Stored:
    known = Vocabulary(stored).values
    cells = objects([*as_list(known), *more])
    # Keys spell dates as text.
    if family(known) == "dates" and (dates := parse_dates(cells)) is not None:
        cells = dates
    return store(read_column(run, cells, "data").distinct(run).values)


def _count_rows_with(run: Run, part: Any, encoding: Encoding) -> Counts:
    rows = encoding.encode(part, "data", n_threads=run.n_threads)
    return np.bincount(rows.indices, minlength=encoding.n_items)[: encoding.n_items]
