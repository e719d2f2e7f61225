"""Describes clusters of sets: their sizes, distinctive items and typical rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastclust._base.blocks import as_vector
from fastclust._base.record import expect, expect_array, record
from fastclust._base.tables import make_frame
from fastclust._base.types import Floats, Indices
from fastclust._describe.profiles import LINES_SHOWN, WHOLE, Profiles, plain_ids
from fastclust._describe.table import TableDescription
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding, Sets
from fastclust._native.encode import profile
from fastclust._native.run import Run

ITEMS_KEPT = 10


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
class Description(Profiles):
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
    by_column : TableDescription or None
        For a table whose measures were cut into bins: the clusters in the columns' own units. That
        is then the form in which they print.

    Internal
    --------
    encoding, counts_inside, counts_overall, typical_sets
    """

    _headings = ("item", "support", "lift")

    encoding: Encoding
    items: Indices
    counts_inside: Indices  # as `items`: the cluster's rows that have each
    counts_overall: Indices
    typical_sets: ItemRows
    by_column: TableDescription | None = None

    @property
    def support(self) -> Floats:
        return self.counts_inside / np.maximum(self.sizes, 1)[:, None]

    @property
    def lift(self) -> Floats:
        expected = self.counts_overall * self.sizes[:, None].astype(float)
        lift: Floats = self.counts_inside * float(self.n_rows) / np.maximum(expected, 1)
        return lift

    def _profile(self, cluster: int) -> ClusterProfile:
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
        share, row_id = size / self.n_rows, self._typical_id(cluster)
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
        }
        return make_frame(columns | self._typical_columns(clusters), library)

    def to_text(self, n_items: int = LINES_SHOWN, n_clusters: int | None = None) -> str:
        """The printed form, with up to 10 lines a cluster, for the first clusters or all."""
        return Profiles.to_text(self.by_column or self, n_items, n_clusters)

    def _repr_html_(self) -> str:
        return Profiles._repr_html_(self.by_column or self)

    def _lines(self, cluster: ClusterProfile) -> list[tuple[str, str, str]]:
        return [(item.name, f"{item.support:.0%}", _times(item.lift)) for item in cluster.items]

    def _typical_cells(self, cluster: ClusterProfile, most: int) -> list[str]:
        items, distinctive = list(cluster.typical_items), {item.name for item in cluster.items}
        return (
            sorted(items, key=lambda name: name not in distinctive) if len(items) > most else items
        )

    def _validate(self) -> None:
        expect(isinstance(self.encoding, Encoding), "encoding")
        expect(isinstance(self.typical_sets, ItemRows), "typical rows")
        self.encoding._validate()
        self.typical_sets._validate()
        super()._validate()
        k, n_items = len(self), self.encoding.n_items
        expect_array(self.items, "items", np.int32, (k, None), -1, n_items - 1)
        for counts in (self.counts_inside, self.counts_overall):
            expect_array(counts, "item counts", WHOLE, self.items.shape, 0, self.n_rows)
        occurs = (self.counts_overall > 0) & (self.sizes[:, None] > 0)
        expect(occurs[self.items >= 0].all(), "item counts")
        expect(len(self.typical_sets) == k and self.typical_sets.n_items == n_items, "typical rows")


def _times(lift: float) -> str:
    return f"{lift:.2f}" if lift < 10 else f"{lift:.1f}" if lift < 1000 else f"{lift:.0f}"


def profile_clusters(run: Run, sets: Sets, labels: Indices, n_clusters: int) -> Description:
    """`labels` are in [-1, n_clusters), one for each row."""
    labels = np.asarray(labels)
    if labels.shape != (len(sets),) or not -1 <= labels.min() <= labels.max() < n_clusters:
        raise ValueError(f"labels must give each of {len(sets):,} rows a cluster or -1")
    sizes, typical_rows, items, inside, overall = profile(
        run, sets.rows, as_vector(labels, np.int32), n_clusters, ITEMS_KEPT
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
        typical_ids=plain_ids(sets.ids, rows),
        typical_sets=sets.rows.take(rows),
    )
