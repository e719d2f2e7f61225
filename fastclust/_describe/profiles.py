"""How any description prints: a few lines and a typical row for each cluster."""

from __future__ import annotations

import operator
import shutil
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.tables import format_share, html_paragraphs, html_table, shorten, text_lines
from fastclust._base.text import plural
from fastclust._base.types import Counts, Indices
from fastclust._inputs.table.values import expect_plain, plain

LINES_SHOWN = 5
CLUSTERS_SHOWN = 25
WHOLE = (np.int32, np.int64)  # Dask can have more rows than int32 counts
_TYPICAL_CELLS_SHOWN = 12
_LONGEST_NAME = 48


@record
class Profiles(Record):
    """`self[c]` is a named tuple with `cluster`, `size`, `share`, `typical_row`, `typical_id`."""

    _headings: ClassVar[tuple[str, str, str]]

    n_rows: int
    sizes: Counts
    typical_rows: Indices
    typical_ids: tuple[Any, ...] | None

    def _profile(self, cluster: int) -> Any:
        raise NotImplementedError

    def _lines(self, cluster: Any) -> list[tuple[str, str, str]]:
        """The cells under `_headings`, the most telling line first."""
        raise NotImplementedError

    def _typical_cells(self, cluster: Any, most: int) -> list[str]:
        """The typical row, with the `most` that matter first."""
        raise NotImplementedError

    def _notes(self) -> list[str]:
        return []

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Any]:
        return map(self._profile, range(len(self)))

    def __getitem__(self, cluster: int) -> Any:
        if not -len(self) <= operator.index(cluster) < len(self):
            raise IndexError(f"there is no cluster {cluster} among {len(self):,}")
        return self._profile(int(cluster) % len(self))

    def _typical_id(self, cluster: int) -> Any:
        return self.typical_ids[cluster] if self.typical_ids and self.sizes[cluster] else None

    def _typical_columns(self, clusters: Counts) -> dict[str, Any]:
        """The last columns of a frame with a line for each of these clusters."""
        columns: dict[str, Any] = {"typical_row": self.typical_rows[clusters]}
        if self.typical_ids:
            ids = [str(own) if isinstance(own, tuple) else own for own in self.typical_ids]
            columns["typical_id"] = [ids[cluster] for cluster in clusters]
        return columns

    def _heading(self) -> str:
        heading = f"{plural(len(self), 'cluster')} in {plural(self.n_rows, 'row')}"
        if n_noise := self.n_rows - int(self.sizes.sum()):
            heading += f", {n_noise:,} of them in none ({format_share(n_noise / self.n_rows)})"
        return heading

    def _shown(self, limit: int | None) -> tuple[list[Any], list[str]]:
        """The first clusters, and the lines that follow them."""
        count = len(self) if limit is None else min(limit, len(self))
        rest = [f"... and {len(self) - count:,} more: see .to_frame()"] if count < len(self) else []
        return [self[cluster] for cluster in range(count)], rest + self._notes()

    def to_text(self, n_items: int = LINES_SHOWN, n_clusters: int | None = None) -> str:
        """The printed form, with up to 10 lines a cluster, for the first clusters or all."""
        clusters, rest = self._shown(n_clusters)
        lines, rows = [self._lines(cluster)[:n_items] for cluster in clusters], []
        for cluster, own in zip(clusters, lines, strict=True):
            size = f"{plural(cluster.size, 'row')} ({format_share(cluster.share)})"
            rows.append(
                [f"cluster {cluster.cluster}: {size}", *map("{:>6}".format, self._headings[1:])]
            )
            rows += [[f"  {printable(name)}", *figures] for name, *figures in own]
        aligned = iter(text_lines(rows, [True, False, False]))
        page = min(max(shutil.get_terminal_size().columns, 40), 100)
        blocks = [
            [*islice(aligned, 1 + len(own)), *_wrap(self._typical(cluster), page)]
            for cluster, own in zip(clusters, lines, strict=True)
        ]
        return "\n\n".join([self._heading(), *map("\n".join, blocks), *rest])

    def __repr__(self) -> str:
        return self.to_text(n_clusters=CLUSTERS_SHOWN)

    def _repr_html_(self) -> str:
        clusters, rest = self._shown(CLUSTERS_SHOWN)
        rows: list[list[str | None]] = [["cluster", "rows", *self._headings, "typical row"]]
        for cluster in clusters:
            lines = [(printable(name), *more) for name, *more in self._lines(cluster)[:LINES_SHOWN]]
            first, *others = lines or [("", "", "")]
            size = f"{cluster.size:,} ({format_share(cluster.share)})"
            rows.append([str(cluster.cluster), size, *first, " ".join(self._typical(cluster)[1:])])
            rows += [[None, None, *cells, None] for cells in others]
        left = [True, False, True, False, False, True]
        return html_table(self._heading(), rows, left) + html_paragraphs(rest)

    def _typical(self, cluster: Any) -> list[str]:
        """The phrases that show the typical row."""
        if not cluster.size:
            return []
        row_id = "" if cluster.typical_id is None else f" ({printable(cluster.typical_id)})"
        cells = self._typical_cells(cluster, _TYPICAL_CELLS_SHOWN)
        names = list(map(printable, cells[:_TYPICAL_CELLS_SHOWN])) or ["no items"]
        if len(cells) > _TYPICAL_CELLS_SHOWN:
            names.append(f"and {len(cells) - _TYPICAL_CELLS_SHOWN:,} more")
        listed = [f"{name}," for name in names[:-1]] + names[-1:]
        return ["typical:", f"row {cluster.typical_row}{row_id}:", *listed]

    def _validate(self) -> None:
        expect(type(self.n_rows) is int and self.n_rows > 0, "number of rows")
        expect_array(self.sizes, "sizes", np.int64, (None,), 0, self.n_rows)
        expect_array(self.typical_rows, "typical rows", WHOLE, (len(self),), -1, self.n_rows - 1)
        if self.typical_ids is not None:
            expect_plain(self.typical_ids, "ids")
            expect(len(self.typical_ids) == len(self), "ids")


def printable(value: Any) -> str:
    return shorten(value, _LONGEST_NAME)


def plain_ids(ids: Any, rows: Indices) -> tuple[Any, ...] | None:
    return None if ids is None else tuple(map(_plain_id, ids[np.maximum(rows, 0)]))


def _plain_id(value: Any) -> Any:
    try:
        return plain(value)
    except TypeError:  # an object without a name is no reason to fail a fit
        return None


def _wrap(phrases: list[str], width: int) -> list[str]:
    """Indented lines that break only between phrases."""
    lines = [f"  {phrase}" for phrase in phrases[:1]]
    for phrase in phrases[1:]:
        if len(lines[-1]) + 1 + len(phrase) > width:
            lines.append("   ")
        lines[-1] += f" {phrase}"
    return lines
