"""The tables of the validity reports, as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROWS_SHOWN = 60


def format_cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return "-"
        if value == 0 or 1e-2 <= abs(value) < 100:
            return f"{value:.3f}"
        return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of (heading, values). The first holds names, as do those headed by one of `words`."""

    title: str
    columns: Sequence[tuple[str, Sequence[Any] | NDArray[Any]]]
    words: tuple[str, ...] = ()

    def _cells(self) -> list[tuple[list[str], bool]]:
        """Each column's heading and cells, and whether it is aligned to the left."""
        cells = []
        for position, (heading, values) in enumerate(self.columns):
            left = position == 0 or heading in self.words
            shown = [str(value) if left else value for value in values[:_ROWS_SHOWN]]
            cells.append(([format_cell(value) for value in (heading, *shown)], left))
        return cells

    def _rest(self) -> list[str]:
        n_hidden = len(self.columns[0][1]) - _ROWS_SHOWN
        return [f"... and {n_hidden:,} more"] * (n_hidden > 0)

    def text(self) -> str:
        columns = []
        for cells, left in self._cells():
            width = max(map(len, cells))
            columns.append([cell.ljust(width) if left else cell.rjust(width) for cell in cells])
        rows = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n  ".join([format_cell(self.title), *rows, *self._rest()])

    def html(self) -> str:
        columns = []
        for cells, left in self._cells():
            tags = ["th"] + ["td"] * (len(cells) - 1)
            style = f'style="text-align:{"left" if left else "right"}"'
            pairs = zip(tags, cells, strict=True)
            columns.append([f"<{tag} {style}>{escape(cell)}</{tag}>" for tag, cell in pairs])
        rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        # These two classes keep Jupyter from reading "$5 to $9" as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        title = f"<p><b>{escape(self.title)}</b></p>"
        return f"{opening}{title}<table>{rows}</table>{html_notes(self._rest())}</div>"


def html_notes(notes: Sequence[str]) -> str:
    return "".join(f"<p>{escape(note)}</p>" for note in notes)
