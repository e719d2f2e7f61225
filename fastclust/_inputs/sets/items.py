"""What the four readings of sets have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from fastclust._base.record import Record, record
from fastclust._base.types import Counts, Indices
from fastclust._inputs.table.values import show
from fastclust._native.run import Run


class Coded(NamedTuple):
    """Compressed rows. Items from `Items.count` up stand for the keys in `unseen`."""

    indptr: Counts
    indices: Indices
    unseen: tuple[Any, ...] = ()


class Learned(NamedTuple):
    """The outcome of reading data for the first time."""

    items: Items
    rows: Coded
    ids: NDArray[Any] | None = None
    measures: dict[str, NDArray[Any]] | None = None  # the cells of binned columns, where present


@record
class Items(Record):
    """The items of one data set, numbered from 0. Each has a key, which is a plain value."""

    kind: ClassVar[str]
    per_step: ClassVar[int] = 0

    @property
    def count(self) -> int:
        raise NotImplementedError

    @property
    def reading(self) -> str:
        raise NotImplementedError

    @property
    def columns(self) -> Indices | None:
        """The column of each item, if a row has at most one item in a column."""
        return None

    def key(self, item: int) -> Any:
        raise NotImplementedError

    def all_keys(self) -> list[Any]:
        return list(map(self.key, range(self.count)))

    def name(self, key: Any) -> str:
        return show(key)

    def read(self, run: Run, new: Any, name: str) -> Coded:
        raise NotImplementedError

    def reopen(self, run: Run, own: Learned, name: str) -> Any:
        """Rows with these items, as data that other items of this kind can read."""
        raise NotImplementedError

    def weight_of(self, key: Any, weights: Mapping[Any, float]) -> float | None:
        return weights.get(key)

    def parents_of(self, key: Any, taxonomy: Mapping[Any, tuple[Any, ...]]) -> tuple[Any, ...]:
        return taxonomy.get(key, ())
