"""Adds each item's ancestors to the rows that have it, so that kin count as partly alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.record import Record, expect, record
from fastclust._inputs.libraries import is_a
from fastclust._inputs.sets.items import Coded, Items
from fastclust._inputs.shapes import listed
from fastclust._inputs.table.values import expect_plain, plain, sort_key
from fastclust._native.encode import rows_of_baskets
from fastclust._native.run import Run


def mapping_entries(mapping: Any, name: str, hint: str) -> list[tuple[Any, Any]]:
    """Of a dict or a pandas Series, with plain keys."""
    if not (isinstance(mapping, Mapping) or is_a(mapping, "pandas.Series")):
        raise TypeError(f"{name} must be {hint}, not {mapping!r:.60}")
    return [(plain(key), value) for key, value in mapping.items()]


@record
class Taxonomy(Record):
    children: tuple[Any, ...]
    parents: tuple[tuple[Any, ...], ...]  # of each child
    added: tuple[Any, ...] = ()  # the keys of ancestors that aren't items, in the order of numbers

    @classmethod
    def read(cls, taxonomy: Any) -> Taxonomy:
        links: dict[Any, set[Any]] = {}
        for child, above in mapping_entries(taxonomy, "taxonomy", "a mapping from item to parent"):
            if isinstance(above, Mapping):
                raise TypeError(
                    "taxonomy must map each item to its parent, and is not a nested tree"
                )
            several = isinstance(above, list | set | frozenset | np.ndarray)
            links.setdefault(child, set()).update(map(plain, above if several else [above]))
        parents = [tuple(sorted(above - {None}, key=sort_key)) for above in links.values()]
        try:
            TopologicalSorter(dict(zip(links, parents, strict=True))).prepare()
        except CycleError as error:
            cycle = " -> ".join(map(repr, reversed(error.args[1])))
            raise ValueError(f"taxonomy has a cycle: {cycle:.300}") from None
        return cls(children=tuple(links), parents=tuple(parents))

    def fitted_to(self, items: Items) -> Taxonomy:
        if items.per_step:
            raise ValueError("series can't have a taxonomy: their items are moves")
        keys = items.all_keys()
        ancestors = set(chain.from_iterable(self._ancestors(items, key) for key in keys))
        if self.children and not ancestors:
            raise ValueError(
                "taxonomy gives no item of the data a parent. It maps each item to its parent, and "
                f"has {listed(self.children, 3)} where the data has {listed(keys, 3)}"
            )
        added = tuple(sorted(ancestors.difference(keys), key=sort_key))
        return Taxonomy(children=self.children, parents=self.parents, added=added)

    @kept
    def _links(self) -> dict[Any, tuple[Any, ...]]:
        return dict(zip(self.children, self.parents, strict=True))

    def _ancestors(self, items: Items, key: Any) -> Iterable[Any]:
        found: dict[Any, None] = {}
        waiting = [key]
        while waiting:
            for parent in items.parents_of(waiting.pop(), self._links):
                if parent not in found:
                    found[parent] = None
                    waiting.append(parent)
        return found

    def expand(self, run: Run, items: Items, rows: Coded) -> Coded:
        """With ancestors. Unseen items now come after the added ones."""
        own = items.all_keys()
        numbers = {key: item for item, key in enumerate([*own, *self.added])}
        n_known = len(numbers)
        keys = [*own, *rows.unseen]
        is_used = np.zeros(len(keys), bool)
        is_used[rows.indices] = True
        members, lengths = [], np.zeros(len(keys) + 1, np.int64)
        for item in np.flatnonzero(is_used).tolist():
            kin = [keys[item], *self._ancestors(items, keys[item])]
            members += [numbers.setdefault(key, len(numbers)) for key in kin]
            lengths[item + 1] = len(kin)
        expanded = rows_of_baskets(
            run, rows.indptr, rows.indices, np.array(members, np.int32), lengths.cumsum()
        )
        return Coded(*expanded, tuple(numbers)[n_known:])

    def _validate(self) -> None:
        for keys in (self.children, self.parents, self.added):
            expect_plain(keys, "taxonomy")
        expect(len(self.children) == len(self.parents), "taxonomy")
