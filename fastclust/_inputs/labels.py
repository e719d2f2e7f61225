"""Reads labels of any type into numbered groups."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import tally
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Indices
from fastclust._inputs.libraries import in_memory, is_frame, is_series
from fastclust._inputs.table.cells import cells_of, running_places
from fastclust._inputs.table.source import open_table
from fastclust._inputs.table.values import as_number, is_missing, sort_distinct
from fastclust._native.encode import factorize_objects, group_by_row
from fastclust._native.labels import number_integers


@dataclass(frozen=True, eq=False)
class Groups:
    """`codes` numbers each row's group in the order of `names`, with -1 for a row in none."""

    codes: Indices
    names: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def sizes(self) -> Counts:
        return tally(self.codes, len(self))

    @property
    def n_covered(self) -> int:
        return int(self.sizes.sum())

    @property
    def coverage(self) -> float:
        return self.n_covered / len(self.codes)

    @cached_property
    def members(self) -> Indices:
        """The rows of each group in turn, rising within a group."""
        rows = np.arange(len(self.codes), dtype=np.int32)
        with start_run(1) as run:
            return group_by_row(run, self.codes, rows, len(self))[1]

    @cached_property
    def starts(self) -> Counts:
        """Where each group begins in `members`, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def totals(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The sum over each group of one value for each row."""
        return tally(self.codes, len(self), values)

    def without(self, rows: NDArray[np.bool_] | None) -> Groups:
        """The flagged rows leave their groups, and a group that is then empty goes."""
        if rows is None:
            return self
        rest = Groups(np.where(rows, np.int32(-1), self.codes), self.names)
        return rest.only(rest.sizes > 0)

    def only(self, kept: NDArray[np.bool_]) -> Groups:
        """These groups. The rows of the others are in none."""
        if kept.all():
            return self
        renumbered = np.append(running_places(kept), np.int32(-1))
        return Groups(renumbered[self.codes], tuple(compress(self.names, kept)))

    def with_singletons(self) -> Groups:
        """Each row that was in no group becomes a group of its own, after the others."""
        alone = self.codes < 0
        codes = np.where(alone, len(self) - 1 + np.cumsum(alone), self.codes).astype(np.int32)
        return Groups(codes, self.names + (-1,) * int(alone.sum()))


def read_labels(labels: Any, n_rows: int | None = None, name: str = "labels") -> Groups:
    """Read a clustering, or its labels. Negative numbers, also as text, and gaps are noise."""
    groups = read_classes(labels, n_rows, name, from_zero=True)
    values = map(as_number, groups.names)
    are_noise = [isinstance(value, (int, Real, Decimal)) and value < 0 for value in values]
    return groups.only(~np.array(are_noise)) if any(are_noise) else groups


def read_classes(
    labels: Any, n_rows: int | None = None, name: str = "truth", *, from_zero: bool = False
) -> Groups:
    """Group rows by value, in sorted order where the values sort. A missing value has no group.

    With `from_zero`, negative integers may have none either.
    """
    values, codes = _as_column(labels, name)
    if (count := len(values if codes is None else codes)) == 0:
        raise ValueError(f"{name} has no rows")
    if n_rows is not None and count != n_rows:
        raise ValueError(f"{name} has {count:,} values, but there are {n_rows:,} rows")
    if isinstance(values, list):
        found = _group_objects(values, name)
        return (
            found
            if codes is None
            else Groups(np.append(found.codes, np.int32(-1))[codes], found.names)
        )
    with start_run(1) as run:
        if values.dtype.kind in "iu" and (whole := number_integers(run, values, from_zero)):
            return Groups(whole[0], tuple(whole[1].tolist()))
        names, places = sort_distinct(run, values)
    return Groups(places, tuple(names.tolist()))


def _as_column(labels: Any, name: str) -> tuple[NDArray[Any] | list[Any], Indices | None]:
    """As `Cells`: an array of plain numbers or text with none missing, or else a list."""
    if isinstance(labels, Clustering):
        if labels.labels is None:
            raise ValueError(f"{name} is a result without labels: pass its .predict(X) instead")
        labels = labels.labels
    if not isinstance(labels, str):
        labels = in_memory(labels, name)
    if is_frame(labels) and len((table := open_table(labels, name)).names) == 1:
        labels = table.fetch(0)
    if isinstance(labels, list | tuple):
        return list(labels), None
    if is_series(labels):
        cells = cells_of(labels, name)
        if cells.codes is not None:
            return _as_objects(cells.values), cells.codes
        labels = cells.values
    array = np.asanyarray(None if isinstance(labels, str | Mapping | Set) else labels)
    if array.ndim == 0:
        raise TypeError(f"{name} must hold one label for each row, not {type(labels).__name__}")
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column of labels, not of shape {array.shape}")
    array = array.reshape(-1)
    kind = array.dtype.kind
    is_plain = kind in "US" or (kind in "iubf" and not np.isnan(array).any())
    if is_plain and not np.ma.is_masked(array):
        return np.asarray(array), None
    return _as_objects(array), None


def _as_objects(array: NDArray[Any]) -> list[Any]:
    # Nanoseconds would turn into ints.
    if array.dtype.kind in "mM" and np.datetime_data(array.dtype)[0] == "ns":
        array = array.astype(f"{array.dtype.kind}8[us]")
    return list(array.tolist())


def _group_objects(values: list[Any], name: str) -> Groups:
    try:
        codes, distinct = factorize_objects([values], len(values))
    except TypeError as error:
        raise TypeError(f"{name} must hold one hashable label for each row: {error}") from error
    names = [value for value in distinct if isinstance(value, str | bytes) or not is_missing(value)]
    try:
        names = sorted(names)
    except TypeError:
        names = sorted(names, key=lambda value: (type(value).__name__, str(value)))
    code_of = dict(zip(names, range(len(names)), strict=True))
    codes = np.array([code_of.get(value, -1) for value in distinct], np.int32)[codes]
    plain = (value.item() if isinstance(value, np.generic) else value for value in names)
    return Groups(codes, tuple(plain))
