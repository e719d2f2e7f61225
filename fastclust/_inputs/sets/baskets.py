"""Baskets: each row lists its items, as a Python container, a list column or (id, item) pairs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import as_vector
from fastclust._base.kept import kept
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.record import record
from fastclust._base.text import plural
from fastclust._base.types import Counts, Indices
from fastclust._base.warnings import warn
from fastclust._inputs.libraries import (
    in_memory,
    is_a,
    is_arrow_column,
    is_frame,
    is_pandas_column,
    is_series,
    is_sparse,
    plain_cell,
)
from fastclust._inputs.sets.items import Coded, Items, Learned
from fastclust._inputs.shapes import check_shape, listed
from fastclust._inputs.table.cells import cells_of, flatten_lists, row_labels
from fastclust._inputs.table.columns import Column, code_objects, make_column, read_column
from fastclust._inputs.table.roles import find_identifiers, is_identifier
from fastclust._inputs.table.source import Table, is_column, open_table
from fastclust._inputs.table.text import warn_of_twins
from fastclust._inputs.table.values import (
    Stored,
    Values,
    as_list,
    expect_values,
    family,
    is_missing,
    objects,
    store,
    value_at,
)
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native import encode
from fastclust._native.run import Run

_MOST_IDS = 3  # columns beside one of baskets


@dataclass(frozen=True, eq=False)
class Baskets:
    """Row r holds the cells of `members` from `offsets[r]` up to `offsets[r + 1]`."""

    offsets: Counts
    members: Column
    ids: NDArray[Any] | None = None

    def rows(self, run: Run, items: NDArray[Any]) -> tuple[Counts, Indices]:
        """Compressed rows, given the item of each of the members' values."""
        codes = as_vector(self.members.codes, np.int32)
        return encode.rows_of_baskets(run, self.offsets, codes, self.members.items_by_code(items))

    @classmethod
    def of(cls, run: Run, rows: Coded, values: Values) -> Baskets:
        """From compressed rows and the value of each of their items."""
        return cls(rows.indptr, make_column(rows.indices, values, "the items").distinct(run))


@record
class BasketItems(Items):
    """Items are numbered by rising value, and each is its own key."""

    kind: ClassVar[str] = "baskets"

    values: Stored

    @kept
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.values)

    @property
    def count(self) -> int:
        return len(self.values)

    @property
    def reading(self) -> str:
        return f"baskets of {plural(self.count, 'different item')}"

    def key(self, item: int) -> Any:
        return value_at(self.values, item)

    def all_keys(self) -> list[Any]:
        return as_list(self._vocabulary.values)

    def read(self, run: Run, new: Any, name: str) -> Coded:
        found = _lists_and_others(new, name)  # a few new rows can't show which columns are ids
        baskets = open_baskets(run, found[0].fetch(found[1]) if found else new, name)
        items, unseen = self._vocabulary.number(baskets.members.values, 0, self.count, name)
        return Coded(*baskets.rows(run, items), tuple(unseen))

    def reopen(self, run: Run, own: Learned, name: str) -> Baskets:
        return Baskets.of(run, own.rows, self._vocabulary.values)

    def _validate(self) -> None:
        expect_values(self.values, "items")


def learn_baskets(run: Run, baskets: Baskets) -> Learned:
    values = baskets.members.values
    warn_of_twins(values, "the data")
    rows = Coded(*baskets.rows(run, np.arange(len(values))))
    return Learned(BasketItems(values=store(values)), rows, baskets.ids)


def lone_list_column(data: Any, name: str) -> Any:
    """The column of a frame that has only one, of lists or sets. Any other data as it is."""
    if not is_frame(data) or data.shape[1] != 1:
        return data
    column = open_table(data, name).fetch(0)
    return column if _holds_lists(column) else data


def _holds_lists(column: Any) -> bool:
    first = next((cell for cell in map(plain_cell, column) if not is_missing(cell)), None)
    return is_column(first) and not isinstance(first, Mapping)


def _lists_and_others(data: Any, name: str) -> tuple[Table, int] | None:
    """For a narrow frame with one column of lists or sets among others: its place."""
    if not is_frame(data) or not 1 < data.shape[1] <= 1 + _MOST_IDS:
        return None
    table = open_table(data, name)
    found = [at for at in range(len(table.names)) if _holds_lists(table.fetch(at))]
    return (table, found[0]) if len(found) == 1 else None


def lists_beside_ids(run: Run, data: Any, name: str) -> tuple[Any, dict[str, Column]] | None:
    """A frame's column of lists or sets, and its others by name, if all are identifiers."""
    if (found := _lists_and_others(data, name)) is None:
        return None
    table, at = found
    # So that the lists, whatever their name, aren't read as ids.
    plain = replace(table, fetch=lambda c: np.zeros(table.n_rows) if c == at else table.fetch(c))
    others = table.columns(run, [c for c in range(len(table.names)) if c != at])
    certain = find_identifiers(plain)
    if not all(c in certain or is_identifier(own, table.names[c]) for c, own in others.items()):
        return None
    return table.fetch(at), {table.names[c]: own for c, own in others.items()}


def open_beside_ids(run: Run, data: Any, name: str) -> Baskets | None:
    """The first full identifier gives the rows' ids."""
    if (found := lists_beside_ids(run, data, name)) is None:
        return None
    baskets = open_baskets(run, found[0], name)
    warn(f"left out {listed(list(found[1]))} of {name}: identifiers are not items of its baskets")
    cells = (column.present() for column in found[1].values())
    return replace(baskets, ids=next((ids for ids in cells if len(ids) == len(data)), baskets.ids))


def open_baskets(run: Run, data: Any, name: str) -> Baskets:
    """The members' values come sorted and distinct."""
    if isinstance(data, Baskets):
        return data
    data = lone_list_column(in_memory(data, name), name)
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2
    is_one_hot = is_matrix and data.shape[1] > 2 and data.dtype.kind in "biuf"
    is_one_hot = is_one_hot and data.any() and ((data == 0) | (data == 1)).all()
    if is_frame(data) or is_sparse(data) or is_one_hot:
        raise TypeError(
            f"{name} must be baskets, not a table or matrix: pass its column of lists, or use "
            "Sets.from_pairs for one item a row, or Sets.from_matrix for one column an item"
        )
    if is_matrix:
        lengths, members = np.full(len(data), data.shape[1]), np.ravel(data)
        return _from_lengths(run, lengths, read_column(run, members, name), None, name)
    ids = None
    if is_series(data):
        ids = row_labels(data)
        if flat := flatten_lists(data):
            return _from_lengths(run, flat[0], read_column(run, flat[1], name), ids, name)
        data = data.to_numpy(zero_copy_only=False) if is_arrow_column(data) else data.to_numpy()
    elif isinstance(data, Mapping):
        ids, data = cells_of(list(data), name).values, data.values()
    rows = _as_containers(list_rows(data, name), name)
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    total = _check_total(int(lengths.sum()), name)
    if (whole := encode.flatten_integers(rows, total)) is not None:
        codes, first = encode.factorize(run, whole)
        column = make_column(codes, whole[first], name)
    else:
        column = make_column(*code_objects(rows, total, name), name)
    return _from_lengths(run, lengths, column, ids, name)


def list_rows(data: Any, name: str) -> list[Any]:
    if not isinstance(data, Iterable):
        raise TypeError(
            f"{name} must be a frame, an array or a list of baskets, not {type(data).__name__}"
        )
    if isinstance(data, set | frozenset):
        raise TypeError(f"{name} is a set, whose rows have no order: pass a list of baskets")
    return list(data)


def _as_containers(rows: list[Any], name: str) -> list[Any]:
    if set(map(type, rows)) <= {set, frozenset, list, tuple}:
        return rows
    return [_as_container(basket, row, name) for row, basket in enumerate(rows)]


def _as_container(basket: Any, row: int, name: str) -> Collection[Any]:
    if isinstance(basket, np.ndarray) and basket.ndim == 1:
        return list(basket) if basket.dtype.kind in "mM" else basket.tolist()
    if isinstance(basket, Mapping):  # such as a Counter
        return [item for item, count in basket.items() if not is_missing(count) and count]
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        if is_missing(basket):
            return ()
        raise TypeError(
            f"row {row} of {name} is {basket!r:.60}, not a basket: each row must be a set or list "
            "of items. Split text into its items, and wrap a single basket in a list"
        )
    return basket if isinstance(basket, Set | Sequence) else list(basket)


def _check_total(total: int, name: str) -> int:
    if total > MAX_ROWS:
        raise ValueError(f"{name} lists {total:,} items, and one call takes at most {MAX_ROWS:,}")
    return total


def _from_lengths(
    run: Run, lengths: NDArray[Any], members: Column, ids: NDArray[Any] | None, name: str
) -> Baskets:
    check_shape(len(lengths), 1, name)
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
    if _check_total(int(offsets[-1]), name) != len(members.codes):
        raise ValueError(f"the lists of {name} don't hold as many items as their lengths say")
    return Baskets(offsets, members.distinct(run), ids)


def open_pairs(run: Run, ids: Any, items: Any) -> Baskets:
    """One basket for each distinct id, in rising order."""
    owners = read_column(run, ids, "ids").distinct(run)
    members = read_column(run, items, "items").distinct(run)
    if len(owners.codes) != len(members.codes):
        raise ValueError(
            f"ids and items must have the same length, not {len(owners.codes):,} and "
            f"{len(members.codes):,}"
        )
    check_shape(len(owners.codes), 1, "ids")
    rows = owners.places()
    if rows.min() < 0:
        raise ValueError(f"ids is missing in row {int(rows.argmin())}: drop the row or fill the id")
    codes = as_vector(members.codes, np.int32)
    offsets, grouped = encode.group_by_row(run, rows, codes, len(owners.values))
    return Baskets(
        offsets, Column(grouped, members.slots, members.values), _own_ids(ids, owners, rows)
    )


def _own_ids(ids: Any, owners: Column, rows: Indices) -> NDArray[Any]:
    """The ids as the user holds them, time zones and UUIDs too, so that a join finds them."""
    can_pick = is_pandas_column(ids) or isinstance(ids, Sequence | np.ndarray)
    is_text = is_a(getattr(ids, "dtype", None), "pandas.StringDtype")
    if family(owners.values) == "numbers" or is_text or not can_pick:
        return owners.values
    a_pair = np.empty(len(owners.values), np.int64)
    a_pair[rows] = np.arange(len(rows))
    if isinstance(ids, Sequence):
        return objects(map(ids.__getitem__, a_pair.tolist()))
    return np.array(ids.take(a_pair))
