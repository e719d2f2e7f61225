"""Lazy lists of values, one for each partition or region, and the tasks between them."""

from __future__ import annotations

import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import dask.array as da
import dask.base
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from fastclust._base.record import realigned
from fastclust._base.run import start_run

_FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Blocks:
    """A block without rows is None. Tasks are pure, so Dask may run any of them again."""

    holder: Any  # a Dask array whose blocks are the values, so that Dask fuses chains of tasks
    n_threads: int  # of each task

    @classmethod
    def of_tasks(cls, label: str, tasks: list[Any], inputs: list[Any], n_threads: int) -> Blocks:
        """`inputs` are the Dask collections whose keys the tasks name."""
        name = f"{label.strip('_')}-{uuid.uuid4().hex}"
        layer: Any = {(name, number): task for number, task in enumerate(tasks)}
        graph = HighLevelGraph.from_collections(name, layer, inputs)
        return cls(_array(graph, name, (1,) * len(tasks), object), n_threads)

    @classmethod
    def of_array(cls, array: Any, n_threads: int) -> Blocks:
        """The blocks of rows of a 2-D array."""
        whole = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        tasks = [(_if_filled, row[0]) for row in whole.__dask_keys__()]
        return cls.of_tasks("open", tasks, [whole], n_threads)

    @classmethod
    def of_delayed(cls, parts: list[Any], n_threads: int) -> Blocks:
        """The partitions of one frame or series."""
        tasks = [(_if_filled, part.key) for part in parts]
        return cls.of_tasks("open", tasks, parts[:1], n_threads)

    def __len__(self) -> int:
        return int(self.holder.npartitions)

    def key(self, number: int) -> tuple[str, int]:
        return self.holder.name, number

    def map(
        self,
        step: Callable[..., Any],
        *beside: Blocks,
        each: Sequence[Any] | None = None,
        **shared: Any,
    ) -> Blocks:
        """`step(run, block, *blocks beside it, its entry of each, **shared)` for every block."""
        tasks = []
        for number in range(len(self)):
            own = () if each is None else (each[number],)
            call = partial(_run_step, step, self.n_threads, own, shared)
            tasks.append((call, *(blocks.key(number) for blocks in (self, *beside))))
        inputs = [blocks.holder for blocks in (self, *beside)]
        return Blocks.of_tasks(step.__name__, tasks, inputs, self.n_threads)

    def group(
        self, groups: Sequence[Sequence[int]], merge: Callable[..., Any], **shared: Any
    ) -> Blocks:
        """`merge(run, list of blocks, **shared)` for each group of block numbers."""
        call = partial(_run_merge, merge, self.n_threads, shared)
        tasks = [(call, *map(self.key, numbers)) for numbers in groups]
        return Blocks.of_tasks(merge.__name__, tasks, [self.holder], self.n_threads)

    def pick(self, numbers: Sequence[int]) -> Blocks:
        """Only these blocks, so that the others are never computed."""
        return self.group([[number] for number in numbers], _only)

    def fold(self, merge: Callable[..., Any], **shared: Any) -> Any:
        """Merge neighbours until one value is left. The order depends on the block count alone."""
        blocks = self
        while len(blocks) > 1:
            numbers = range(len(blocks))
            groups = [numbers[at : at + _FAN_IN] for at in numbers[::_FAN_IN]]
            blocks = blocks.group(groups, merge, **shared)
        return blocks.gather()[0]

    def sum(self) -> Any:
        return self.fold(_add)

    def gather(self) -> list[Any]:
        """Every block, in this process."""
        task = (_as_list, *map(self.key, range(len(self))))
        whole = Blocks.of_tasks("gather", [task], [self.holder], self.n_threads)
        return list(realigned(whole.holder.to_delayed()[0].compute()))

    def persist(self) -> Blocks:
        return Blocks(self.holder.persist(), self.n_threads)

    def persist_fields(self, *names: str) -> list[Blocks]:
        """Each field of the blocks on its own, so that using one loads no other from disk."""
        fields = [self.map(_field, name=name).holder for name in names]
        kept = dask.base.persist(*fields)  # type: ignore[no-untyped-call]
        return [Blocks(holder, self.n_threads) for holder in kept]

    def wait(self) -> None:
        """Return once persisted blocks are there, or raise what one of them raised."""
        self.map(_forget).gather()

    def fill(self, empty: Any) -> Blocks:
        """With this in place of None."""
        tasks = [(partial(_or_else, empty), self.key(number)) for number in range(len(self))]
        return Blocks.of_tasks("fill", tasks, [self.holder], self.n_threads)

    def to_array(self, lengths: tuple[float, ...], dtype: Any) -> Any:
        """Blocks that are 1-D arrays, as a Dask array. A length may be NaN, for unknown."""
        filled = self.fill(np.empty(0, dtype)).holder
        return _array(filled.dask, filled.name, lengths, dtype)


def _array(graph: Any, name: str, lengths: tuple[float, ...], dtype: Any) -> Any:
    return da.Array(graph, name, (lengths,), dtype=dtype)  # type: ignore[no-untyped-call]


def _run_step(
    step: Callable[..., Any],
    n_threads: int,
    own: tuple[Any, ...],
    shared: dict[str, Any],
    block: Any,
    *beside: Any,
) -> Any:
    if block is None:
        return None
    with start_run(n_threads) as run:
        return step(run, *realigned((block, *beside, *own)), **realigned(shared))


def _run_merge(
    merge: Callable[..., Any], n_threads: int, shared: dict[str, Any], *blocks: Any
) -> Any:
    filled = [block for block in blocks if block is not None]
    with start_run(n_threads) as run:
        return merge(run, realigned(filled), **realigned(shared)) if filled else None


def _field(run: object, block: Any, name: str) -> Any:
    return getattr(block, name)


def _forget(run: object, block: Any) -> None:
    return None


def _only(run: object, blocks: list[Any]) -> Any:
    return blocks[0]


def _add(run: object, blocks: list[Any]) -> Any:
    return reduce(operator.add, blocks)


def _as_list(*blocks: Any) -> list[Any]:
    return list(blocks)


def _if_filled(part: Any) -> Any:
    return part if part.shape[0] else None


def _or_else(empty: Any, block: Any) -> Any:
    return empty if block is None else block
