"""Decides what a column is: an identifier, a measure or categories."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from fastclust._base.warnings import warn
from fastclust._inputs.shapes import listed, one_or_many
from fastclust._inputs.table.cells import flatten_lists
from fastclust._inputs.table.columns import Column
from fastclust._inputs.table.names import (
    is_blank_header,
    is_code_name,
    is_counter_name,
    is_id_name,
    may_name_rows,
)
from fastclust._inputs.table.source import Table
from fastclust._inputs.table.text import (
    FEW_VALUES,
    clean_cells,
    warn_of_disguises,
    with_dates_parsed,
)
from fastclust._inputs.table.values import count_distinct, family, tidy_values
from fastclust._native.run import Run

Role: TypeAlias = Literal["number", "time", "category", "ordered"]
ROLES = get_args(Role)

FEW_WHOLE_NUMBERS = 20
LARGEST_CODE = 63  # whole numbers from about 0 up to this are codes
FEW_ROWS = 20  # with fewer filled cells, distinct values are no sign of an identifier
NEARLY_UNIQUE = 0.9
NEARLY_UNIQUE_IF_NAMED = 0.75
_LONG_BASKET = 50
_CHOOSE_COLUMNS = "To choose the columns yourself, pass columns=[...] to Sets.from_table or mixture"


def find_identifiers(table: Table) -> list[int]:
    """The columns that only tell rows apart, however few. Ids are data if there is nothing else."""
    numbering = [at for at in range(len(table.names)) if numbers_rows(table, at)]
    found = [at for at in range(len(table.names)) if at in numbering or _holds_ids(table, at)]
    return next((own for own in (found, numbering) if len(own) < len(table.names)), [])


def _holds_ids(table: Table, at: int) -> bool:
    if not is_id_name(table.names[at]) or flatten_lists(table.fetch(at)):
        return False
    ids, _ = tidy_values(table.cells(at).present(), table.where(at))
    is_whole = ids.dtype.kind == "i" or (len(ids) and set(map(type, ids)) == {int})
    return bool(is_whole) and 0 < count_distinct(ids) == len(ids)


def numbers_rows(table: Table, at: int) -> bool:
    """Whether a column is an index that a file or a frame has kept, at any number of rows."""
    name = table.names[at]
    if at in table.stored_index:
        return True
    if not (is_blank_header(name) or is_counter_name(name)):
        return False
    labels, _ = tidy_values(table.cells(at).present(), table.where(at))
    if len(labels) < table.n_rows or labels.dtype.kind not in (
        "iOM" if is_blank_header(name) else "i"
    ):
        return False
    if labels.dtype.kind == "i":
        # A filter leaves gaps in a count, and frames that are joined each start it again.
        steps = np.diff(labels)
        if (steps > 0).all() or (
            labels[0] == 0 and ((steps == 1) | (labels[1:] == 0)).all() and labels.max() > 1
        ):
            return True
    is_dense = is_blank_header(name) or int(labels.max()) - int(labels.min()) < len(labels)
    return is_dense and count_distinct(labels) == len(labels)


def is_identifier(column: Column, name: str) -> bool:
    values = column.values
    if len(values) < NEARLY_UNIQUE_IF_NAMED * FEW_ROWS or values.dtype.kind not in "iO":
        return False
    n_filled = int(np.count_nonzero(column.places() >= 0))
    if n_filled < FEW_ROWS or len(values) < NEARLY_UNIQUE_IF_NAMED * n_filled:
        return False
    if may_name_rows(name):
        return count_distinct(values) >= NEARLY_UNIQUE_IF_NAMED * n_filled
    if values.dtype == object:
        return count_distinct(values) >= NEARLY_UNIQUE * n_filled
    span = int(values.max()) - int(values.min()) + 1
    return span == n_filled and count_distinct(values) == n_filled


def split_identifiers(
    table: Table, columns: dict[int, Column], way_out: str, kept: Container[int] = ()
) -> tuple[dict[int, Column], NDArray[Any] | None]:
    """The other columns, and the rows' ids: the first full identifier, or else the index."""
    certain = find_identifiers(table)
    found = [
        at
        for at, column in columns.items()
        if at not in kept and (at in certain or is_identifier(column, table.names[at]))
    ]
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
    n_values = count_distinct(columns[0].values) if may_name_rows(table.names[0]) else 0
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
    if is_code_name(name) or (-1 <= values.min() <= 1 and values.max() <= LARGEST_CODE):
        return False
    return count_distinct(values) > FEW_WHOLE_NUMBERS


def choose_columns(
    run: Run, table: Table, chosen: Any = None, markers: tuple[Any, ...] = (), kept: Any = ()
) -> tuple[dict[int, Column], NDArray[Any] | None]:
    """The chosen columns by position, or all but identifiers that aren't `kept`; and row ids."""
    positions = list(range(len(table.names)))
    if chosen is not None:
        positions = table.find(one_or_many(chosen), "`columns` names")
        if not positions or len(set(positions)) < len(positions):
            raise ValueError("columns must name at least one column, and each only once")
    columns = {
        at: with_dates_parsed(clean_cells(column, markers))
        for at, column in table.columns(run, positions).items()
    }
    for at, column in columns.items():
        if at not in kept and column.values.dtype == object:
            warn_of_disguises(column, table.where(at))
    if chosen is not None:
        return columns, table.index
    return split_identifiers(table, columns, _CHOOSE_COLUMNS, kept)


def role_of(column: Column, name: str, few_are_categories: bool) -> Role:
    kind = column.values.dtype.kind
    if column.levels is not None:
        return "ordered"
    is_code = column.is_categorical or kind in "Ob" or (kind == "i" and is_code_name(name))
    if is_code or (few_are_categories and not is_measure(column, name)):
        return "category"
    return "time" if kind in "mM" else "number"
