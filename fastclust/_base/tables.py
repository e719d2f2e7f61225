"""The tables of reports and descriptions, as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

import datetime
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.parameters import check_choice
from fastclust._base.record import Record, Saveable, record

_ROWS_SHOWN = 60
_COLUMN_TYPES = (bool, float, str, bytes, datetime.date, datetime.time, datetime.timedelta, Decimal)
_NO_MATHS = 'class="tex2jax_ignore mathjax_ignore"'  # or Jupyter reads "$5 to $9" as a formula


def format_cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return "-"
        size = abs(float(value))
        if size == 0 or 1e-2 <= size < 100:
            return f"{value:.3f}"
        return f"{value:,.0f}" if 100 <= size < 1e7 else f"{value:.3g}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


def format_share(share: float) -> str:
    """Only all rows are 100%, and only none are 0%."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def shorten(value: Any, longest: int) -> str:
    """On one short line, without control characters that a terminal would obey."""
    text = format_cell(str(value))
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _width(text: str) -> int:
    """In a terminal's cells."""
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def text_lines(rows: Sequence[Sequence[str]], left: Sequence[bool]) -> list[str]:
    """A line for each row, with the columns aligned to the left or the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, is_left: bool) -> str:
        width += len(cell) - _width(cell)
        return cell.ljust(width) if is_left else cell.rjust(width)

    return ["  ".join(map(pad, row, widths, left)).rstrip() for row in rows]


def html_table(title: str, rows: Sequence[Sequence[str | None]], left: Sequence[bool]) -> str:
    """The first row holds the headings. None continues the cell above it."""

    def cell(row: int, column: int) -> str:
        if (text := rows[row][column]) is None:
            return ""
        span = 1 + len(list(takewhile(lambda below: below[column] is None, rows[row + 1 :])))
        tag, side = "td" if row else "th", "left" if left[column] else "right"
        style = f"text-align:{side};max-width:30em"
        return f'<{tag} rowspan="{span}" style="{style}">{escape(text)}</{tag}>'

    lines = ("".join(cell(row, column) for column in range(len(left))) for row in range(len(rows)))
    body = "".join(f"<tr>{line}</tr>\n" for line in lines)
    return f"<table {_NO_MATHS}>\n<caption>{escape(title)}</caption>\n{body}</table>"


def html_paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p {_NO_MATHS}>{escape(line)}</p>" for line in lines)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of (heading, values). The first holds names, as do those headed by one of `words`."""

    title: str
    columns: Sequence[tuple[str, Sequence[Any] | NDArray[Any]]]
    words: tuple[str, ...] = ()

    def _cells(self) -> tuple[list[tuple[str, ...]], list[bool]]:
        """The rows, headings first, and whether each column is aligned to the left."""
        left = [not i or heading in self.words for i, (heading, _) in enumerate(self.columns)]
        columns = [
            [heading, *(map(str, values[:_ROWS_SHOWN]) if is_left else values[:_ROWS_SHOWN])]
            for (heading, values), is_left in zip(self.columns, left, strict=True)
        ]
        return [tuple(map(format_cell, row)) for row in zip(*columns, strict=True)], left

    def _rest(self) -> list[str]:
        n_hidden = len(self.columns[0][1]) - _ROWS_SHOWN
        return [f"... and {n_hidden:,} more"] if n_hidden > 0 else []

    def text(self) -> str:
        return "\n  ".join([format_cell(self.title), *text_lines(*self._cells()), *self._rest()])

    def html(self) -> str:
        return html_table(self.title, *self._cells()) + html_paragraphs(self._rest())


@record
class Report(Record, Saveable):
    """Prints as its tables, followed by its notes if it has any."""

    def _tables(self) -> list[Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        notes = map(format_cell, getattr(self, "notes", ()))
        return "\n".join(["\n\n".join(table.text() for table in self._tables()), *notes])

    def _repr_html_(self) -> str:
        tables = "".join(table.html() for table in self._tables())
        return tables + html_paragraphs(getattr(self, "notes", ()))


def make_frame(columns: Mapping[str, Any], library: str) -> Any:
    """Labels become text if their types differ, or if only pandas has a column for them."""
    import narwhals as nw

    check_choice(library, "library", ("pandas", "polars", "pyarrow"))
    copies = {}
    for name, values in columns.items():
        cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
        given = [cell for cell in cells if cell is not None]
        fits = library == "pandas" or all(map(_fits_a_column, given))
        if not fits or len(set(map(type, given))) > 1:
            cells = [cell if cell is None else str(cell) for cell in cells]
        copies[name] = cells
    return nw.from_dict(copies, backend=library).to_native()  # type: ignore[arg-type]


def _fits_a_column(cell: Any) -> bool:
    if isinstance(cell, int):
        return -(2**63) <= cell < 2**63
    return isinstance(cell, (*_COLUMN_TYPES, np.generic))
