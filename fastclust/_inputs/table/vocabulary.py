"""Finds new values among fitted ones, whatever type they travel in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.types import Indices
from fastclust._base.warnings import warn
from fastclust._inputs.table.values import (
    Stored,
    Values,
    as_list,
    as_number,
    family,
    objects,
    parse_dates,
)


class Vocabulary:
    """Distinct values, which rise if they are numbers or times.

    A reader types a column by what it holds, so the same cell is 7 in one batch and "7" in the
    next, or True and "True", or 0.1 in two precisions, or a time and its ISO text.
    """

    def __init__(self, known: Stored) -> None:
        self.values = objects(known) if isinstance(known, tuple) else known

    def find(self, values: Values, where: str) -> Indices:
        """The place of each value, or -1."""
        known = self.values
        if len(known) and family(known) == family(values) != "text":
            places = np.minimum(known.searchsorted(values), len(known) - 1).astype(np.int32)
            places[known[places] != values] = -1
            if "f" not in (known.dtype.kind, values.dtype.kind):
                return places
        else:
            places = np.array([self._places.get(value, -1) for value in as_list(values)], np.int32)
        unseen = np.flatnonzero(places < 0)
        places[unseen] = list(map(self._find_by_meaning, as_list(values[unseen])))
        self._warn_of_near_misses(as_list(values[places < 0]), where)
        return places

    def recall(self, cells: Sequence[Any]) -> list[int] | None:
        """The place of each cell, if all are texts just as they were fitted."""
        places = [self._places.get(cell, -1) if type(cell) is str else -1 for cell in cells]
        return None if -1 in places else places

    def number(
        self, values: Values, first: int, first_unseen: int, where: str
    ) -> tuple[Indices, list[Any]]:
        """Item numbers for distinct values, and the unseen ones in the order of their numbers."""
        items = self.find(values, where)
        unseen = items < 0
        items += first
        items[unseen] = first_unseen + np.arange(np.count_nonzero(unseen))
        return items, as_list(values[unseen])

    @kept
    def plain_values(self) -> tuple[Any, ...]:
        return tuple(as_list(self.values))

    @kept
    def _places(self) -> dict[Any, int]:
        return {value: place for place, value in enumerate(self.plain_values)}

    @kept
    def _by_meaning(self) -> dict[Any, Any]:
        return {_meaning(value): value for value in self._places}

    @kept
    def _by_spelling(self) -> dict[str, str]:
        return {_spelling(value): value for value in self._places if isinstance(value, str)}

    def _find_by_meaning(self, value: Any) -> int:
        meaning = _meaning(value)
        twin = self._by_meaning.get(meaning)
        # "07" and "7" are two codes, though 7 may be either.
        are_codes = (
            isinstance(value, str) and isinstance(twin, str) and not isinstance(meaning, str)
        )
        return -1 if twin is None or are_codes else self._places[twin]

    def _warn_of_near_misses(self, unseen: list[Any], where: str) -> None:
        for value in unseen:
            if isinstance(value, str) and (twin := self._by_spelling.get(_spelling(value))):
                warn(
                    f"{where} has {value!a} where the fitted data has {twin!a}, so it matches "
                    "nothing. If they are the same, spell them alike"
                )
                return


def _meaning(value: Any) -> Any:
    if isinstance(value, str):
        value = as_number(value)
    if isinstance(value, str) and value[:4].isdigit():
        dates = parse_dates(objects([value]))
        return value if dates is None else as_list(dates)[0]
    is_fraction = isinstance(value, float) and 1e-30 < abs(value) < 2**23
    return float(np.float32(value)) if is_fraction else value


def _spelling(text: str) -> str:
    return "".join(text.split()).casefold()
