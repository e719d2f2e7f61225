"""Reads tables, baskets, matrices and series as sets of items."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.text import plural
from fastclust._inputs.libraries import in_memory, is_array, is_frame, is_series, is_sparse
from fastclust._inputs.sets.baskets import (
    learn_baskets,
    list_rows,
    lone_list_column,
    open_baskets,
    open_beside_ids,
    open_pairs,
)
from fastclust._inputs.sets.encoding import Encoded, Encoding, fold_in
from fastclust._inputs.sets.items import Learned
from fastclust._inputs.sets.matrices import (
    is_binary,
    is_binary_matrix,
    learn_matrix,
    learn_presence,
    refuse_counts,
)
from fastclust._inputs.sets.series import learn_series
from fastclust._inputs.sets.tables import (
    DEFAULT_BINS,
    learn_table,
    number_items,
)
from fastclust._inputs.table.roles import choose_columns, warn_of_long_format
from fastclust._inputs.table.source import has_names, open_table
from fastclust._native.run import Run

__all__ = ["Encoding", "Sets", "read_sets"]


@record
class Sets(Encoded):
    """Rows as sets of items, for `rock` and the "jaccard" metric. Build one with a `from_` method.

    Those functions also take frames, arrays and baskets directly. Build a `Sets` to say how the
    data is to be read, or to read it once for many calls. `sets[i]` lists the items of row i.

    Every constructor takes `item_weights` and `n_threads`, and all but `from_series` a `taxonomy`:

    item_weights : "idf" or mapping, optional
        Weights for weighted Jaccard. "idf" makes common items count for less. A mapping gives the
        weights of some items, or of whole columns of a table, and the others weigh 1.
    taxonomy : mapping, optional
        The parent of each item, or a list of parents. Rows gain the ancestors of their items.

    Attributes
    ----------
    ids : ndarray or None
        What identifies each row: the ids of `from_pairs`, a mapping's keys, an identifier column
        or a pandas index.
    rows, encoding, rows_without_ancestors, measures
        The numbered form that the algorithms read. It may change between versions.

    Internal
    --------
    encoding, measures, rows, rows_without_ancestors

    Examples
    --------
    >>> import fastclust as fc
    >>> sets = fc.Sets.from_pairs([7, 7, 9], ["tea", "milk", "tea"])
    >>> sets
    Sets: 2 rows, read as baskets of 2 different items
    >>> sets.ids.tolist(), sets[0]
    ([7, 9], ('milk', 'tea'))
    """

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        columns: Any = None,
        bins: int | Mapping[Any, Any] | None = DEFAULT_BINS,
        missing: Any = (),
        item_weights: Any = None,
        taxonomy: Any = None,
        n_threads: int | None = None,
    ) -> Sets:
        """Each (column, value) is an item, 0 and False too. A missing cell gives none.

        Parameters
        ----------
        table : frame, 2-D array, list of rows or records, or dict of columns
        columns : list, optional
            The columns to use. By default all are, except identifiers, with a warning.
        bins : int, mapping or None
            How many quantile bins many-valued numbers and dates are cut into; None cuts nothing.
            A mapping gives single columns a count, a list of edges, or None for categories.
        missing : value or list, optional
            Markers of a missing cell, such as "?" or -999, besides None, NaN, NA, null and "".

        Examples
        --------
        >>> import fastclust as fc
        >>> table = {"job": ["cook", "?"], "age": [25, 61]}
        >>> list(fc.Sets.from_table(table, missing="?", bins={"age": [30, 60]}))
        [('job=cook', 'age < 30'), ('age >= 60',)]
        """
        with start_run(n_threads) as run:
            learned = learn_table(run, open_table(table, "table"), columns, bins, missing)
            return cls(**fold_in(run, learned, item_weights, taxonomy))

    @classmethod
    def from_baskets(
        cls,
        baskets: Any,
        *,
        item_weights: Any = None,
        taxonomy: Any = None,
        n_threads: int | None = None,
    ) -> Sets:
        """Each row lists its items. Their order and repeats don't matter.

        Parameters
        ----------
        baskets : iterable of sets or lists, a column of lists, or a mapping from id to basket

        Examples
        --------
        >>> import fastclust as fc
        >>> list(fc.Sets.from_baskets([["coke"], ["pepsi"]], taxonomy={"coke": "cola"}))
        [('coke', 'cola'), ('pepsi',)]
        """
        with start_run(n_threads) as run:
            learned = learn_baskets(run, open_baskets(run, baskets, "baskets"))
            return cls(**fold_in(run, learned, item_weights, taxonomy))

    @classmethod
    def from_pairs(
        cls,
        ids: Any,
        items: Any,
        *,
        item_weights: Any = None,
        taxonomy: Any = None,
        n_threads: int | None = None,
    ) -> Sets:
        """Baskets in the long format: one row for each distinct id, in rising order of `.ids`.

        Parameters
        ----------
        ids, items : lists, arrays or series of equal length
            An order line's order and product, say. A missing item gives none.
        """
        with start_run(n_threads) as run:
            learned = learn_baskets(run, open_pairs(run, ids, items))
            return cls(**fold_in(run, learned, item_weights, taxonomy))

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        *,
        item_names: Any = None,
        item_weights: Any = None,
        taxonomy: Any = None,
        n_threads: int | None = None,
    ) -> Sets:
        """Each column is an item, which a row has where its cell is neither zero nor missing.

        Parameters
        ----------
        matrix : SciPy sparse matrix, 2-D array or frame
        item_names : list of str, optional
            One for each column. A frame's own names are the default.
        """
        with start_run(n_threads) as run:
            learned = learn_matrix(run, matrix, item_names, "matrix")
            return cls(**fold_in(run, learned, item_weights, taxonomy))

    @classmethod
    def from_series(
        cls,
        X: Any,
        *,
        tolerance: float = 0.0,
        item_weights: Any = None,
        n_threads: int | None = None,
    ) -> Sets:
        """Each step of a time series is down, unchanged or up.

        Two rows are compared only on the steps that both have, so series may start and end at
        different times.

        Parameters
        ----------
        X : 2-D array, frame, or mapping from id to series
            A series in each row and a time in each column, in order, with NaN for no value. The
            first column may hold the series' names.
        tolerance : float
            The largest change that counts as unchanged.

        Examples
        --------
        >>> import fastclust as fc
        >>> list(fc.Sets.from_series([[1, 2, 2], [None, 5, 4]]))
        [('up at time 1', 'unchanged at time 2'), ('down at time 2',)]
        """
        with start_run(n_threads) as run:
            return cls(**fold_in(run, learn_series(run, X, tolerance, "X"), item_weights, None))

    @property
    def n_items(self) -> int:
        """How many different items there are, with the ancestors that a taxonomy adds."""
        return self.encoding.n_items

    @property
    def item_names(self) -> tuple[str, ...]:
        """The name of each item, such as "job=cook"."""
        return self.encoding.item_names

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> tuple[str, ...]:
        if not isinstance(row, int | np.integer):
            raise TypeError("a Sets is indexed by one row number: use .take(rows) for several")
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no row {row} among {len(self):,}")
        start, end = self.rows.indptr[int(row) % len(self) :][:2]
        return tuple(map(self.encoding.item_name, self.rows.indices[start:end].tolist()))

    def __repr__(self) -> str:
        return f"Sets: {plural(len(self), 'row')}, read as {self.encoding.reading}"

    def take(self, rows: Any) -> Sets:
        """These rows, given by number, mask or slice. Items, bins and weights stay as they are."""
        picked = _row_numbers(rows, len(self))
        own = self.rows_without_ancestors
        return replace(
            self,
            rows=self.rows.take(picked),
            ids=None if self.ids is None else self.ids[picked],
            rows_without_ancestors=None if own is None else own.take(picked),
            measures=self.measures and {key: cells[picked] for key, cells in self.measures.items()},
        )


def _row_numbers(rows: Any, n_rows: int) -> Any:
    if isinstance(rows, slice):
        return np.arange(*rows.indices(n_rows))
    picked = np.asarray(rows)
    if picked.dtype == bool and picked.shape == (n_rows,):
        return np.flatnonzero(picked)
    if picked.ndim != 1 or (picked.size and picked.dtype.kind not in "iu"):
        raise TypeError(f"rows must be a list of row numbers, a slice, or a mask of {n_rows:,}")
    if picked.size and not -n_rows <= picked.min() <= picked.max() < n_rows:
        raise IndexError(f"rows has numbers beyond the {n_rows:,} rows")
    return picked.astype(np.int64) % max(n_rows, 1)


def read_sets(
    data: Any,
    name: str = "data",
    *,
    item_weights: Any = None,
    taxonomy: Any = None,
    n_threads: int | None = 1,
) -> Sets:
    """Read any input of ROCK. For a `Sets`, weights or a taxonomy given here replace its own."""
    if isinstance(data, Sets):
        if not len(data):
            raise ValueError(f"{name} has no rows")
        if item_weights is None and taxonomy is None:
            return data
        if item_weights is None and data.encoding.weighting:
            item_weights = data.encoding.weighting.request
        taxonomy = data.encoding.taxonomy if taxonomy is None else taxonomy
    with start_run(n_threads) as run:
        learned = data._as_learned() if isinstance(data, Sets) else _learn(run, data, name)
        return Sets(**fold_in(run, learned, item_weights, taxonomy))


def _learn(run: Run, data: Any, name: str) -> Learned:
    data = lone_list_column(in_memory(data, name), name)
    if baskets := open_beside_ids(run, data, name):
        return learn_baskets(run, baskets)
    if is_sparse(data) or is_binary_matrix(data):
        return learn_matrix(run, data, None, name)
    if _is_table(data):
        table = open_table(data, name)
        columns, ids = choose_columns(run, table)
        if all(map(is_binary, columns.values())):
            return learn_presence(run, table, columns, ids)
        refuse_counts(table, columns)
        warn_of_long_format(table, columns)
        return number_items(run, table, columns, DEFAULT_BINS, {})._replace(ids=ids)
    if not is_series(data):
        data = data if isinstance(data, Mapping) else list_rows(data, name)
        _refuse_ambiguous(list(data.values()) if isinstance(data, Mapping) else data, name)
    return learn_baskets(run, open_baskets(run, data, name))


def _is_table(data: Any) -> bool:
    if isinstance(data, list | tuple):
        if data and isinstance(data[0], Mapping):
            keys = data[0].keys()
            return all(_may_be_record(type(row)) and row.keys() == keys for row in data)
        return has_names(data)
    if is_frame(data) or is_series(data):
        return is_frame(data)
    return is_array(data) and (np.ndim(data) != 1 or np.asarray(data).dtype != object)


def _may_be_record(kind: type) -> bool:
    return issubclass(kind, Mapping) and not issubclass(kind, Counter | defaultdict)


def _refuse_ambiguous(rows: list[Any], name: str) -> None:
    kinds = set(map(type, rows))
    if any(map(_may_be_record, kinds)):
        raise ValueError(
            f"the rows of {name} are dicts with different keys: use Sets.from_table if they are "
            "records, and Sets.from_baskets if their keys are the items"
        )
    in_order = all(
        issubclass(kind, Sequence | np.ndarray) and not issubclass(kind, str | bytes)
        for kind in kinds
    )
    if in_order and len(set(map(len, rows))) == 1:
        raise ValueError(
            f"{name} holds lists of equal length, which could be a table or baskets: use "
            "Sets.from_table if a cell's position matters, and Sets.from_baskets if it doesn't"
        )
