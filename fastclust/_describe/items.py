"""Describes clusters of sets: their sizes, distinctive items and typical rows."""

from __future__ import annotations

import operator
import shutil
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.tables import (
    format_share,
    html_paragraphs,
    html_table,
    make_frame,
    shorten,
    text_lines,
)
from fastclust._base.text import plural
from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding, Sets
from fastclust._inputs.table.values import expect_plain, plain
from fastclust._native.encode import profile
from fastclust._native.run import Run

ITEMS_KEPT = 10
_ITEMS_SHOWN = 5
_CLUSTERS_SHOWN = 25
_TYPICAL_ITEMS_SHOWN = 12
_LONGEST_NAME = 48
_WHOLE = (np.int32, np.int64)  # Dask can have more rows than int32 counts


class ItemProfile(NamedTuple):
    """An item of one cluster."""

    name: str
    support: float  # the share of the cluster's rows that have it
    lift: float  # its support, over the share of all rows that have it


class ClusterProfile(NamedTuple):
    cluster: int
    size: int
    share: float  # of all rows
    items: tuple[ItemProfile, ...]  # the most distinctive first
    typical_row: int  # its number; -1 in a cluster without rows
    typical_id: Any  # None if the rows have no ids
    typical_items: tuple[str, ...]


@record
class Description(Record):
    """What each cluster is. Print it, show it in a notebook, or call `to_frame()`.

    `description[c]` is cluster c as a named tuple, with `size`, `share`, `items` (each with `name`,
    `support` and `lift`), `typical_row`, `typical_id` and `typical_items`.

    Support is the share of a cluster's rows that have an item, and lift is that over the share of
    all rows. Items rank by support * log(lift). The typical row is the one most like the cluster's
    rows on average.

    Attributes
    ----------
    sizes : ndarray of int64
    n_rows : int
        Noise included.
    typical_rows : ndarray of int32
    items, support, lift : ndarray, clusters by 10
        Item numbers, the most distinctive first and then -1, and their figures.
    typical_ids : tuple or None
        The ids of the typical rows, if the rows have ids.

    Internal
    --------
    encoding, counts_inside, counts_overall, typical_sets
    """

    encoding: Encoding
    n_rows: int
    sizes: Counts
    items: Indices
    counts_inside: Indices  # as `items`: the cluster's rows that have each
    counts_overall: Indices
    typical_rows: Indices
    typical_ids: tuple[Any, ...] | None
    typical_sets: ItemRows

    @property
    def support(self) -> Floats:
        return self.counts_inside / np.maximum(self.sizes, 1)[:, None]

    @property
    def lift(self) -> Floats:
        expected = self.counts_overall * self.sizes[:, None].astype(float)
        lift: Floats = self.counts_inside * float(self.n_rows) / np.maximum(expected, 1)
        return lift

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[ClusterProfile]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, cluster: int) -> ClusterProfile:
        if not -len(self) <= operator.index(cluster) < len(self):
            raise IndexError(f"there is no cluster {cluster} among {len(self):,}")
        cluster = int(cluster) % len(self)
        size, name = int(self.sizes[cluster]), self.encoding.item_name
        tables = (self.items, self.counts_inside, self.counts_overall)
        items = tuple(
            ItemProfile(name(item), inside / size, inside * self.n_rows / (overall * size))
            for item, inside, overall in zip(*(t[cluster].tolist() for t in tables), strict=True)
            if item >= 0
        )
        row = int(self.typical_rows[cluster])
        start, end = self.typical_sets.indptr[cluster : cluster + 2]
        own = self.typical_sets.indices[start:end].tolist() if size else []
        row_id = self.typical_ids[cluster] if self.typical_ids and size else None
        share = size / self.n_rows
        return ClusterProfile(cluster, size, share, items, row, row_id, tuple(map(name, own)))

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row for each item of each cluster.

        Its columns are cluster, size, item, support, lift and typical_row, and typical_id if the
        rows have ids. A cluster without items has one row, in which the item is missing.
        """
        listed = self.items >= 0
        listed[:, :1] = True
        clusters = np.nonzero(listed)[0]
        items = self.items[listed]
        columns = {
            "cluster": clusters,
            "size": self.sizes[clusters],
            "item": [self.encoding.item_name(i) if i >= 0 else None for i in items.tolist()],
            "support": np.where(items >= 0, self.support[listed], np.nan),
            "lift": np.where(items >= 0, self.lift[listed], np.nan),
            "typical_row": self.typical_rows[clusters],
        }
        if self.typical_ids:
            ids = [str(own) if isinstance(own, tuple) else own for own in self.typical_ids]
            columns["typical_id"] = [ids[cluster] for cluster in clusters]
        return make_frame(columns, library)

    def _heading(self) -> str:
        n_noise = self.n_rows - int(self.sizes.sum())
        noise = (
            f", {n_noise:,} of them in none ({format_share(n_noise / self.n_rows)})"
            if n_noise
            else ""
        )
        return f"{plural(len(self), 'cluster')} in {plural(self.n_rows, 'row')}{noise}"

    def _shown(self, limit: int | None) -> tuple[list[ClusterProfile], list[str]]:
        """The first clusters, and a line on any others."""
        count = len(self) if limit is None else min(limit, len(self))
        rest = [f"... and {len(self) - count:,} more: see .to_frame()"] if count < len(self) else []
        return [self[cluster] for cluster in range(count)], rest

    def to_text(self, n_items: int = _ITEMS_SHOWN, n_clusters: int | None = None) -> str:
        """The printed form, with up to 10 items a cluster, for the first clusters or all."""
        clusters, rest = self._shown(n_clusters)
        rows = []
        for cluster in clusters:
            size = f"{plural(cluster.size, 'row')} ({format_share(cluster.share)})"
            rows.append([f"cluster {cluster.cluster}: {size}", "support", "  lift"])
            rows += [[f"  {name}", *rates] for name, *rates in _item_cells(cluster, n_items)]
        aligned = iter(text_lines(rows, [True, False, False]))
        page = min(max(shutil.get_terminal_size().columns, 40), 100)
        blocks = [
            [*islice(aligned, 1 + len(cluster.items[:n_items])), *_wrap(_typical(cluster), page)]
            for cluster in clusters
        ]
        return "\n\n".join([self._heading(), *map("\n".join, blocks), *rest])

    def __repr__(self) -> str:
        return self.to_text(n_clusters=_CLUSTERS_SHOWN)

    def _repr_html_(self) -> str:
        clusters, rest = self._shown(_CLUSTERS_SHOWN)
        rows: list[list[str | None]] = [
            ["cluster", "rows", "item", "support", "lift", "typical row"]
        ]
        for cluster in clusters:
            first, *others = _item_cells(cluster, _ITEMS_SHOWN) or [("", "", "")]
            size = f"{cluster.size:,} ({format_share(cluster.share)})"
            rows.append([str(cluster.cluster), size, *first, " ".join(_typical(cluster)[1:])])
            rows += [[None, None, *cells, None] for cells in others]
        left = [True, False, True, False, False, True]
        return html_table(self._heading(), rows, left) + html_paragraphs(rest)

    def _validate(self) -> None:
        expect(isinstance(self.encoding, Encoding), "encoding")
        expect(isinstance(self.typical_sets, ItemRows), "typical rows")
        self.encoding._validate()
        self.typical_sets._validate()
        expect(type(self.n_rows) is int and self.n_rows > 0, "number of rows")
        expect_array(self.sizes, "sizes", np.int64, (None,), 0, self.n_rows)
        k, n_items = len(self), self.encoding.n_items
        expect_array(self.items, "items", np.int32, (k, None), -1, n_items - 1)
        for counts in (self.counts_inside, self.counts_overall):
            expect_array(counts, "item counts", _WHOLE, self.items.shape, 0, self.n_rows)
        occurs = (self.counts_overall > 0) & (self.sizes[:, None] > 0)
        expect(occurs[self.items >= 0].all(), "item counts")
        expect_array(self.typical_rows, "typical rows", _WHOLE, (k,), -1, self.n_rows - 1)
        expect(len(self.typical_sets) == k and self.typical_sets.n_items == n_items, "typical rows")
        if self.typical_ids is not None:
            expect_plain(self.typical_ids, "ids")
            expect(len(self.typical_ids) == k, "ids")


def _printable(value: Any) -> str:
    return shorten(value, _LONGEST_NAME)


def _item_cells(cluster: ClusterProfile, n_items: int) -> list[tuple[str, str, str]]:
    items = cluster.items[:n_items]
    return [(_printable(item.name), f"{item.support:.0%}", _times(item.lift)) for item in items]


def _times(lift: float) -> str:
    return f"{lift:.2f}" if lift < 10 else f"{lift:.1f}" if lift < 1000 else f"{lift:.0f}"


def _typical(cluster: ClusterProfile) -> list[str]:
    """The phrases that show the typical row. Of a long one, its distinctive items are kept."""
    if not cluster.size:
        return []
    row_id = "" if cluster.typical_id is None else f" ({_printable(cluster.typical_id)})"
    items, distinctive = list(cluster.typical_items), {item.name for item in cluster.items}
    if len(items) > _TYPICAL_ITEMS_SHOWN:
        items.sort(key=lambda name: name not in distinctive)
    names = list(map(_printable, items[:_TYPICAL_ITEMS_SHOWN])) or ["no items"]
    if len(items) > _TYPICAL_ITEMS_SHOWN:
        names.append(f"and {len(items) - _TYPICAL_ITEMS_SHOWN:,} more")
    listed = [f"{name}," for name in names[:-1]] + names[-1:]
    return ["typical:", f"row {cluster.typical_row}{row_id}:", *listed]


def _wrap(phrases: list[str], width: int) -> list[str]:
    """Indented lines that break only between phrases."""
    lines = [f"  {phrase}" for phrase in phrases[:1]]
    for phrase in phrases[1:]:
        if len(lines[-1]) + 1 + len(phrase) > width:
            lines.append("   ")
        lines[-1] += f" {phrase}"
    return lines


def profile_clusters(run: Run, sets: Sets, labels: Indices, n_clusters: int) -> Description:
    """`labels` are in [-1, n_clusters), one for each row."""
    labels = np.asarray(labels)
    if labels.shape != (len(sets),) or not -1 <= labels.min() <= labels.max() < n_clusters:
        raise ValueError(f"labels must give each of {len(sets):,} rows a cluster or -1")
    sizes, typical_rows, items, inside, overall = profile(
        run, sets.rows, np.ascontiguousarray(labels, np.int32), n_clusters, ITEMS_KEPT
    )
    rows = np.maximum(typical_rows, 0)
    return Description(
        encoding=sets.encoding,
        n_rows=len(sets),
        sizes=sizes,
        items=items,
        counts_inside=inside,
        counts_overall=overall,
        typical_rows=typical_rows,
        typical_ids=None if sets.ids is None else tuple(map(_plain_id, sets.ids[rows])),
        typical_sets=sets.rows.take(rows),
    )


def _plain_id(value: Any) -> Any:
    try:
        return plain(value)
    except TypeError:  # an object without a name is no reason to fail a fit
        return None
