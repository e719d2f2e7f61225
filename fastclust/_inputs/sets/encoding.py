"""All that reading one data set has learned, so that new rows are read in the same way."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from fastclust._base.kept import kept
from fastclust._base.record import Record, expect, record
from fastclust._base.run import start_run
from fastclust._base.types import Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets.items import Coded, Items, Learned
from fastclust._inputs.sets.matrices import MatrixItems
from fastclust._inputs.sets.series import SeriesItems
from fastclust._inputs.sets.taxonomy import Taxonomy
from fastclust._inputs.sets.weights import Weighting
from fastclust._native.run import Run

# The other kinds of `Sets` that each kind of items can read.
_READS = {"table": ("table",), "presence": ("table", "baskets"), "baskets": ("baskets", "presence")}


@record
class Encoding(Record):
    """Numbers items: first the data's own, then the ancestors that a taxonomy adds."""

    items: Items
    taxonomy: Taxonomy | None = None
    weighting: Weighting | None = None

    @property
    def kind(self) -> str:
        """One of "table", "presence", "baskets" and "series"."""
        return self.items.kind

    @property
    def reading(self) -> str:
        """A phrase for summaries, such as "a table of 22 columns"."""
        extras = ["a taxonomy"] if self.taxonomy else []
        if self.weighting:
            extras.append("idf weights" if self.weighting.keys is None else "item weights")
        return self.items.reading + (f", with {' and '.join(extras)}" if extras else "")

    @property
    def n_items(self) -> int:
        return self.items.count + len(self._added)

    @property
    def _added(self) -> tuple[Any, ...]:
        return self.taxonomy.added if self.taxonomy else ()

    @kept
    def item_columns(self) -> Indices | None:
        """The column of each item, if a row has at most one item in a column."""
        columns = None if self.taxonomy else self.items.columns
        if columns is not None:
            columns.flags.writeable = False
        return columns

    def item_name(self, item: int) -> str:
        own = self.items.count
        return self.items.name(self.items.key(item) if item < own else self._added[item - own])

    @kept
    def item_names(self) -> tuple[str, ...]:
        return tuple(map(self.items.name, [*self.items.all_keys(), *self._added]))

    def encode(self, new: Any, name: str = "new", *, n_threads: int | None = 1) -> ItemRows:
        """New rows with these item numbers. Unseen items are numbered from `n_items` up."""
        if isinstance(new, Encoded) and new.encoding is self:
            return new.rows
        with start_run(n_threads) as run:
            if isinstance(new, Encoded):
                rows = self._translate(run, new._as_learned(), name)
            else:
                rows = self.items.read(run, new, name)
            if self.taxonomy:
                rows = self.taxonomy.expand(run, self.items, rows)
        return self.item_rows(rows)

    def _translate(self, run: Run, other: Learned, name: str) -> Coded:
        """Rows that were read apart. Their own weights and taxonomy play no part."""
        mine, theirs = self.items, other.items
        if isinstance(mine, SeriesItems) and isinstance(theirs, SeriesItems):
            return mine.translate(run, theirs, other.rows, name)
        if isinstance(mine, MatrixItems) and isinstance(theirs, MatrixItems):
            if mine.matches_by_position(theirs, name):
                return other.rows
        elif theirs.kind not in _READS.get(mine.kind, ()):
            raise ValueError(
                f"{name} was read as {theirs.reading}, but the model's data as {mine.reading}: "
                f"pass the data itself, or use Sets.from_{mine.kind.replace('presence', 'matrix')}"
            )
        return mine.read(run, theirs.reopen(run, other, name), name)

    def item_rows(self, rows: Coded) -> ItemRows:
        return ItemRows(
            indptr=rows.indptr,
            indices=rows.indices,
            n_items=self.n_items + len(rows.unseen),
            weights=self.weighting.extended(self.items, rows.unseen) if self.weighting else None,
            items_per_step=self.items.per_step,
        )

    def _validate(self) -> None:
        expect(isinstance(self.items, Items) and type(self.items) is not Items, "items")
        self.items._validate()
        if self.taxonomy is not None:
            expect(isinstance(self.taxonomy, Taxonomy) and not self.items.per_step, "taxonomy")
            self.taxonomy._validate()
            expect(len({*self.items.all_keys(), *self._added}) == self.n_items, "taxonomy")
        if self.weighting is not None:
            self.weighting._validate()
            expect(len(self.weighting.by_item) == self.n_items, "item weights")


@record
class Encoded(Record):
    """The fields of `Sets`."""

    rows: ItemRows
    encoding: Encoding
    ids: NDArray[Any] | None = None
    # Another encoding needs these to read the rows again.
    rows_without_ancestors: ItemRows | None = None
    measures: dict[str, NDArray[Any]] | None = None  # the cells of binned columns

    def _as_learned(self) -> Learned:
        """The rows before ancestors and weights were added, for reading them again."""
        own = self.rows if self.rows_without_ancestors is None else self.rows_without_ancestors
        return Learned(self.encoding.items, Coded(own.indptr, own.indices), self.ids, self.measures)

    def _validate(self) -> None:
        self.encoding._validate()
        counts = [(self.rows, self.encoding.n_items)]
        if self.encoding.taxonomy or self.rows_without_ancestors is not None:
            counts.append((self.rows_without_ancestors, self.encoding.items.count))  # type: ignore[arg-type]
        for rows, n_items in counts:
            expect(isinstance(rows, ItemRows) and rows.n_items == n_items, "rows")
            rows._validate()
            expect(len(rows) == len(self.rows), "rows")
        expect(self.ids is None or len(self.ids) == len(self.rows), "ids")


def fold_in(run: Run, learned: Learned, item_weights: Any, taxonomy: Any) -> dict[str, Any]:
    """The fields of an `Encoded`, with ancestors added and items weighted."""
    items, rows = learned.items, learned.rows
    family_tree = weighting = own_rows = None
    if taxonomy is not None:
        own_rows = Encoding(items=items).item_rows(rows)
        family_tree = taxonomy if isinstance(taxonomy, Taxonomy) else Taxonomy.read(taxonomy)
        family_tree = family_tree.fitted_to(items)
        rows = family_tree.expand(run, items, rows)
    added = family_tree.added if family_tree else ()
    if isinstance(item_weights, str) and item_weights == "idf":
        weighting = Weighting.by_idf(rows, items.count + len(added))
    elif item_weights is not None:
        weighting = Weighting.by_mapping(item_weights, items, [*items.all_keys(), *added])
    encoding = Encoding(items=items, taxonomy=family_tree, weighting=weighting)
    return {
        "rows": encoding.item_rows(rows),
        "encoding": encoding,
        "ids": learned.ids,
        "rows_without_ancestors": own_rows,
        "measures": learned.measures or None,
    }
