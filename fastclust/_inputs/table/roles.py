"""Decides what a column is: an identifier, a measure to cut into bins, or categories."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.warnings import warn
from fastclust._inputs.shapes import listed
from fastclust._inputs.table.columns import Column
from fastclust._inputs.table.source import Table
from fastclust._inputs.table.values import Values, as_number, family, parse_dates, parse_numbers

FEW_VALUES = 10  # any this many are categories
FEW_WHOLE_NUMBERS = 20
LARGEST_CODE = 63  # whole numbers from about 0 up to this are codes
FEW_ROWS = 20  # with fewer filled cells, distinct values are no sign of an identifier
NEARLY_UNIQUE = 0.9
NEARLY_UNIQUE_IF_NAMED = 0.75
_LONG_BASKET = 50

_ID_WORDS = {"id", "uid", "uuid", "guid", "idx", "unnamed"}
_ID_ENDINGS = {
    "code",
    "key",
    "no",
    "nr",
    "number",
    "identifier",
    "sku",
    "zip",
    "zipcode",
    "postcode",
}
_JOINED_ID = re.compile("(user|customer|cust|client|order|item|product|row|record|patient|case)id")


def has_id_name(name: str) -> bool:
    """As "id", "customer_id", "OrderID" and "Sample code number" have, and "paid" has not."""
    words = [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words:
        return False
    named = words == ["index"] or words[-1] in _ID_ENDINGS or _JOINED_ID.fullmatch(words[-1])
    return bool(named) or not _ID_WORDS.isdisjoint(words)


def with_dates_parsed(column: Column) -> Column:
    if family(column.values) != "text" or column.is_categorical or len(column.values) <= FEW_VALUES:
        return column
    dates = parse_dates(column.values)
    return column if dates is None else column.with_values(dates)


def _sorted(values: Values) -> Values:
    """NumPy sorts times with vector instructions only if they are viewed as integers."""
    is_time = values.dtype.kind in "mM"
    return np.sort(values.view(np.int64) if is_time else values).view(values.dtype)


def count_distinct(values: Values) -> int:
    if values.dtype == object:
        return len(set(values.tolist()))
    rising = _sorted(values)
    return len(values) and 1 + int(np.count_nonzero(rising[1:] != rising[:-1]))


def is_identifier(column: Column, name: str) -> bool:
    values = column.values
    if len(values) < NEARLY_UNIQUE_IF_NAMED * FEW_ROWS or values.dtype.kind not in "iO":
        return False
    n_filled = int(np.count_nonzero(column.places() >= 0))
    if n_filled < FEW_ROWS or len(values) < NEARLY_UNIQUE_IF_NAMED * n_filled:
        return False
    if has_id_name(name):
        return count_distinct(values) >= NEARLY_UNIQUE_IF_NAMED * n_filled
    if values.dtype == object:
        return count_distinct(values) >= NEARLY_UNIQUE * n_filled
    span = int(values.max()) - int(values.min()) + 1
    return span == n_filled and count_distinct(values) == n_filled


def split_identifiers(
    table: Table, columns: dict[int, Column], way_out: str, kept: Container[int] = ()
) -> tuple[dict[int, Column], NDArray[Any] | None]:
    """The other columns, and the rows' ids: the first full identifier, or else the index."""
    found = [at for at in columns if at not in kept and is_identifier(columns[at], table.names[at])]
    if not found:
        return columns, table.index
    names = listed([table.names[at] if table.is_named else at for at in found])
    if len(found) == len(columns):
        raise ValueError(f"every column of {table.name} is an identifier ({names}). {way_out}")
    what = f"column {names}: it looks" if len(found) == 1 else f"columns {names}: each looks"
    warn(f"left out {what} like an identifier, which no two rows share. {way_out}")
    cells = (columns[at].present() for at in found)
    ids = next((ids for ids in cells if len(ids) == table.n_rows), table.index)
    return {at: column for at, column in columns.items() if at not in found}, ids


def warn_of_long_format(table: Table, columns: dict[int, Column]) -> None:
    """Order lines, as (order, product) or (order, product, quantity), in place of baskets."""
    if not 2 <= len(columns) == len(table.names) <= 3:
        return
    n_values = count_distinct(columns[0].values) if has_id_name(table.names[0]) else 0
    if n_values > max(FEW_WHOLE_NUMBERS, table.n_rows / _LONG_BASKET):
        warn(
            f"{table.where(0)} repeats ids, and each line was read as a row of its own. If the "
            "lines of one id make a basket, use Sets.from_pairs, and if not, Sets.from_table"
        )


def is_measure(column: Column, name: str) -> bool:
    values = column.values
    if len(values) <= FEW_VALUES or column.is_categorical or family(values) == "text":
        return False
    if values.dtype.kind != "i":
        return count_distinct(values) > FEW_VALUES
    if has_id_name(name) or (-1 <= values.min() <= 1 and values.max() <= LARGEST_CODE):
        return False
    return count_distinct(values) > FEW_WHOLE_NUMBERS


def quantile_edges(cells: Values, n_bins: int) -> Values:
    """The lower edge of each bin but the first.

    Each cut is at the change of value nearest to its quantile, so equal values stay together, and a
    column that is mostly zeros still parts them from the rest.
    """
    rising = _sorted(cells)
    changes = np.flatnonzero(rising[1:] != rising[:-1]) + 1
    if not len(changes):
        return rising[:0].copy()
    n_bins = min(n_bins, len(rising))
    ranks = np.arange(1, n_bins) * len(rising) / n_bins
    above = np.minimum(changes.searchsorted(ranks), len(changes) - 1)
    after, before = changes[above], changes[np.maximum(above - 1, 0)]
    cuts = np.unique(np.where(ranks - before <= after - ranks, before, after))
    if rising.dtype.kind != "f":
        return np.take(rising, cuts)
    return np.array(list(map(_round_between, rising[cuts - 1].tolist(), rising[cuts].tolist())))


def _round_between(below: float, above: float) -> float:
    """A number in (below, above] with few digits, which makes the same cut and a better name."""
    rounded = (float(f"{below / 2 + above / 2:.{digits}g}") for digits in range(1, 16))
    return next((edge for edge in rounded if below < edge <= above), above)


def as_measures(values: Values, wanted: str | None, where: str) -> Values:
    """Values to bin: of the wanted family, or of any that has an order."""
    parsed: Values | None = values
    if family(values) == "text":
        parsed = parse_numbers(values)
        parsed = parse_dates(values) if parsed is None else parsed
    if parsed is not None and wanted in (None, family(parsed)):
        return parsed
    odd = [value for value in values[:1000].tolist() if isinstance(as_number(value), str)]
    raise ValueError(
        f"{where} is cut into bins of {wanted or 'numbers or dates'}, but holds {family(values)}"
        + (f" such as {odd[0]!r}: make that a missing cell" if odd else "")
    )
