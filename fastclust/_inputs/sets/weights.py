"""Item weights for weighted Jaccard: the user's own, or by inverse frequency."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclust._base.blocks import tally
from fastclust._base.kept import kept
from fastclust._base.parameters import check_real
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Floats
from fastclust._inputs.sets.items import Coded, Items
from fastclust._inputs.sets.taxonomy import mapping_entries
from fastclust._inputs.shapes import listed
from fastclust._inputs.table.values import expect_plain

_LARGEST_WEIGHT = 1e30
_CHOICES = "'idf' or a mapping from item to weight"


@record
class Weighting(Record):
    by_item: Floats
    default: float  # for an unseen item that `keys` doesn't name
    keys: tuple[Any, ...] | None = None  # of the user's mapping; None for idf
    given: Floats | None = None

    @classmethod
    def by_idf(cls, rows: Coded, n_items: int) -> Weighting:
        return cls.by_counts(tally(rows.indices, n_items), len(rows.indptr) - 1)

    @classmethod
    def by_counts(cls, counts: Counts, n_rows: int) -> Weighting:
        """log((rows + 1) / rows with the item): positive, and about 0 for an item in every row."""
        by_item = np.log((n_rows + 1) / np.maximum(counts, 1))
        return cls(by_item=by_item, default=float(np.log(n_rows + 1)))

    @classmethod
    def by_mapping(cls, mapping: Any, items: Items, keys: Sequence[Any]) -> Weighting:
        if isinstance(mapping, str):
            raise ValueError(f"item_weights must be {_CHOICES}, not {mapping!r}")
        table: dict[Any, float] = {}
        for key, weight in mapping_entries(mapping, "item_weights", _CHOICES):
            weight = check_real(weight, f"item_weights[{key!r}]", 0, _LARGEST_WEIGHT)
            if table.setdefault(key, weight) != weight:
                raise ValueError(f"item_weights gives {key!r} two different weights")
        found = [items.weight_of(key, table) for key in keys]
        if table and all(weight is None for weight in found):
            raise ValueError(
                f"item_weights names no item of the data: it has {listed(list(table), 3)} where "
                f"the data has {listed([items.name(key) for key in keys[:4]], 3)}"
            )
        by_item = np.array([1.0 if weight is None else weight for weight in found])
        if len(by_item) and not by_item.any():
            raise ValueError("item_weights is zero for every item: at least one must be positive")
        given = np.array(list(table.values()), np.float64)
        return cls(by_item=by_item, default=1.0, keys=tuple(table), given=given)

    @kept
    def request(self) -> Any:
        """The `item_weights` that this came from."""
        if self.keys is None or self.given is None:
            return "idf"
        return dict(zip(self.keys, self.given.tolist(), strict=True))

    def extended(self, items: Items, unseen: Sequence[Any]) -> Floats:
        table = {} if self.keys is None else self.request
        found = (items.weight_of(key, table) if table else None for key in unseen)
        more = [self.default if weight is None else weight for weight in found]
        return np.append(self.by_item, more) if more else self.by_item

    def _validate(self) -> None:
        expect_array(self.by_item, "item weights", np.float64, (None,), 0, _LARGEST_WEIGHT)
        expect(0 <= self.default <= _LARGEST_WEIGHT, "item weights")
        if self.keys is not None:
            expect_plain(self.keys, "item weights")
            shape = (len(self.keys),)
            expect_array(self.given, "item weights", np.float64, shape, 0, _LARGEST_WEIGHT)
