"""The tables of the validity reports, as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.parameters import check_choice
from fastclust._base.record import Record, record

_ROWS_SHOWN = 60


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
        title = f"<p><b>{escape(self.title)}</b></p>"
        return f"{title}<table>{rows}</table>{_paragraphs(self._rest())}"


@record
class Report(Record):
    """Prints as its tables, followed by its notes if it has any."""

    def _tables(self) -> list[Table]:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this to one file, which `fastclust.load` reads back."""
        from fastclust._saving import save

        save(self, path)

    def __repr__(self) -> str:
        notes = map(format_cell, getattr(self, "notes", ()))
        return "\n".join(["\n\n".join(table.text() for table in self._tables()), *notes])

    def _repr_html_(self) -> str:
        body = "".join(table.html() for table in self._tables())
        body += _paragraphs(getattr(self, "notes", ()))
        # These two classes keep Jupyter from reading "$5 to $9" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def make_frame(columns: Mapping[str, Any], library: str) -> Any:
    """Labels of mixed types become text, since a frame's column has one type."""
    import narwhals as nw

    check_choice(library, "library", ("pandas", "polars", "pyarrow"))
    copies = {}
    for name, values in columns.items():
        cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
        if len(set(map(type, cells)) - {type(None)}) > 1:
            cells = [cell if cell is None else str(cell) for cell in cells]
        copies[name] = cells
    return nw.from_dict(copies, backend=library).to_native()  # type: ignore[arg-type]
