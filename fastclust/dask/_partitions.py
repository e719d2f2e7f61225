"""Reads a Dask array, frame or series by partition: its rows, their count, weights and samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask._task_spec import Alias  # the oldest Dask that we take has no public name for it
from dask.delayed import Delayed
from dask.utils import key_split

from fastclust._base.parameters import check_threads
from fastclust._base.types import Counts, Indices, Reals
from fastclust._centers.steps import Rows
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import read_new_points, read_points, read_weights
from fastclust._inputs.points.columns import stack_columns, warn_of_identifiers
from fastclust._inputs.table.names import may_identify
from fastclust._inputs.table.roles import find_identifiers
from fastclust._inputs.table.source import open_table
from fastclust._inputs.table.text import are_printed_lists
from fastclust._native.run import Run
from fastclust.dask._blocks import Blocks

_SHUFFLES = {"dask.dataframe.shuffle", "distributed.shuffle._core"}


def is_partitioned(data: Any) -> bool:
    return isinstance(data, da.Array | dd.DataFrame | dd.Series)


def delayed_partitions(frame: Any) -> list[Any]:
    """Only the needed columns are read. The full optimizer would also join small Parquet files."""
    parts = list(frame.simplify().to_delayed(optimize_graph=False))
    graph = dict(parts[0].dask)
    # `from_delayed` can leave aliases that don't know their own keys, and fusion then loses them.
    mended = {
        key: Alias(key, task.target)
        for key, task in graph.items()
        if isinstance(task, Alias) and task.key != key
    }
    graph |= mended
    return [Delayed(part.key, graph) for part in parts] if mended else parts  # type: ignore[no-untyped-call]


class Partitions:
    """The user's collection. `blocks` holds its partitions as they are."""

    def __init__(self, data: Any, name: str, n_threads: int | None) -> None:
        if not is_partitioned(data):
            raise TypeError(
                f"{name} must be a Dask array or frame, not {type(data).__name__}: for data in "
                "memory, use the function of the same name in fastclust itself"
            )
        self.name = name
        # Dask already runs a task on each of its threads.
        threads = 1 if n_threads is None else check_threads(n_threads)
        if isinstance(data, da.Array):
            if data.ndim != 2:
                hint = ": use [:, None] for one column" if data.ndim == 1 else ""
                raise ValueError(f"{name} must be 2-D, not {data.ndim}-D{hint}")
            self.blocks = Blocks.of_array(data, threads)
            self.lengths: tuple[float, ...] = data.chunks[0]
        else:
            self.blocks = Blocks.of_delayed(delayed_partitions(data), threads)
            self.lengths = (math.nan,) * len(self.blocks)
        refuse_shuffled(self.blocks.holder.dask, name)

    def read(
        self,
        step: Callable[..., Any],
        *beside: Blocks,
        each: Sequence[Any] | None = None,
        **shared: Any,
    ) -> Blocks:
        """As `Blocks.map`, and an error in the rows names its partition."""
        own = [(at,) if each is None else (at, each[at]) for at in range(len(self.blocks))]
        return self.blocks.map(_Naming(step), *beside, each=own, **shared)

    @cached_property
    def counts(self) -> Counts:
        """The rows in each partition. It takes a pass, unless Dask or `set_counts` has told."""
        if not np.isnan(self.lengths).any():
            return np.array(self.lengths, np.int64)
        return np.array([count or 0 for count in self.blocks.map(_count).gather()], np.int64)

    def set_counts(self, counts: list[int]) -> None:
        self.__dict__["counts"] = np.array(counts, np.int64)

    @property
    def starts(self) -> Counts:
        """The number of each partition's first row, and then the number of rows."""
        return np.append(0, self.counts.cumsum())

    @property
    def n_rows(self) -> int:
        if not self.counts.any():
            raise ValueError(f"{self.name} has no rows")
        return int(self.counts.sum())

    def split(self, rows: Indices | Counts) -> list[Counts]:
        """Rising row numbers as the positions in each partition."""
        starts = self.starts
        parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        return [part - start for part, start in zip(parts, starts, strict=False)]

    def take(self, rows: Indices | Counts) -> Any:
        """These rising rows in this process, as one array, frame or series."""
        positions = self.split(rows)
        needed = [number for number, own in enumerate(positions) if len(own)]
        starts = self.starts
        each = [(positions[at], starts[at]) for at in needed]
        parts, only_count = zip(
            *self.blocks.pick(needed).map(_take, each=each).gather(), strict=True
        )
        if is_sparse(parts[0]):
            import scipy.sparse

            return scipy.sparse.vstack(parts, format="csr")
        if isinstance(parts[0], np.ndarray):
            masked = any(map(np.ma.isMaskedArray, parts))
            return (np.ma.concatenate if masked else np.concatenate)(parts)
        # Unlike that of pandas, this unites the categories of the parts.
        whole = dd.dispatch.concat(list(parts))  # type: ignore[no-untyped-call]
        return whole.reset_index(drop=True) if all(only_count) else whole

    def align(self, sample_weight: Any) -> Blocks:
        """One weight for each row, cut as the partitions are."""
        weights = sample_weight
        if isinstance(weights, dd.Series):
            parts = Partitions(weights, "sample_weight", None)
            weights = parts.blocks.map(_to_numpy).to_array(tuple(parts.counts.tolist()), float)
        elif isinstance(weights, da.Array):
            if np.isnan(weights.size):
                weights = weights.copy().compute_chunk_sizes()  # type: ignore[no-untyped-call]
        elif not isinstance(weights, dd.DataFrame):
            weights = da.from_array(np.asanyarray(weights), -1, name=False)  # type: ignore[no-untyped-call]
        if isinstance(weights, dd.DataFrame) or weights.shape != (self.n_rows,):
            found = "a frame" if isinstance(weights, dd.DataFrame) else weights.shape
            raise ValueError(
                f"sample_weight must have shape ({self.n_rows},), one for each row, not {found}"
            )
        return Blocks(weights.rechunk((tuple(self.counts.tolist()),)), self.blocks.n_threads)


class PointPartitions(Partitions):
    """`rows` holds each partition as checked `Rows`. `packed` is as in `read_points`."""

    def __init__(
        self,
        data: Any,
        sample_weight: Any,
        n_threads: int | None,
        name: str = "X",
        *,
        packed: bool = True,
    ) -> None:
        data = data.to_frame() if isinstance(data, dd.Series) else data
        super().__init__(data, name, n_threads)
        self.packed = packed
        self.columns = self._choose_columns(data) if isinstance(data, dd.DataFrame) else None
        self.n_columns = int(data.shape[1] if self.columns is None else len(self.columns))
        self.weights = [] if sample_weight is None else [self.align(sample_weight)]
        self.rows = self.read(_read_rows, *self.weights, **self.layout)

    def _choose_columns(self, frame: Any) -> tuple[str, ...]:
        """Takes a pass if the frame may have identifiers or lists, and else none."""
        names = tuple(map(str, frame.columns))
        if all(dtype.kind in "biuf" for dtype in frame.dtypes) and not any(
            map(may_identify, names)
        ):
            return names
        found = self.read(_identifiers, name=self.name).gather()
        filled = [number for number, own in enumerate(found) if own is not None]
        if not filled:
            raise ValueError(f"{self.name} has no rows")
        left_out = set.intersection(*(set(found[number]) for number in filled))
        warn_of_identifiers([names[at] for at in sorted(left_out)], self.name)
        kept = [at for at in range(len(names)) if at not in left_out]
        first = self.read(_column_names, kept=kept, name=self.name).pick(filled[:1])
        return tuple(first.gather()[0])

    def take(self, rows: Indices | Counts) -> Any:
        """These rising rows in this process, as `Points`."""
        return read_new_points(super().take(rows), **self.layout)

    @property
    def layout(self) -> dict[str, Any]:
        return {
            "n_columns": self.n_columns,
            "columns": self.columns,
            "name": self.name,
            "packed": self.packed,
        }

    def survey(self, check: Callable[..., object] | None = None) -> Any:
        """Check and count all rows in one pass. Returns the type that holds them all.

        `check` is given each partition's `Points`, and may raise.
        """
        found = self.read(_survey, *self.weights, check=check, **self.layout).gather()
        self.set_counts([0 if own is None else own[0] for own in found])
        if self.n_rows:
            _, bounds, heaviest = zip(*filter(None, found), strict=True)
            read_weights(np.array(heaviest), len(heaviest))
        return read_points(np.concatenate(bounds), self.name, packed=self.packed).values.dtype


def refuse_gathering(sample_size: Any) -> None:
    if sample_size is None:
        raise ValueError(
            "sample_size=None would gather every row in one process: give a number of rows, or "
            "compute the data and use the function of the same name in fastclust itself"
        )


def refuse_shuffled(graph: Any, name: str) -> None:
    """Dask's shuffles wait at a barrier task, and deliver rows in the order of their arrival.

    The rechunking of an array may have a barrier too, but keeps the order.
    """
    tasks = (graph[key] for key in graph if key_split(key).endswith("barrier"))
    functions = (
        task[0] if isinstance(task, tuple) else getattr(task, "func", None) for task in tasks
    )
    modules = {getattr(function, "__module__", None) for function in functions}
    if modules & _SHUFFLES and "rechunk-transfer" not in map(key_split, graph):
        raise ValueError(
            f"{name} comes from a shuffle, such as a merge or set_index, which may order the rows "
            "differently on each pass: persist() the frame first, or write it to Parquet"
        )


def refuse_printed_lists(part: Any, name: str) -> None:
    """By default Dask turns a column of Python objects into text."""
    frame = part.to_frame() if isinstance(part, pd.Series) else part
    for column, cells in frame.items() if isinstance(frame, pd.DataFrame) else ():
        if isinstance(cells.dtype, pd.StringDtype) and are_printed_lists(
            cells.dropna()[:1000].unique()
        ):
            raise ValueError(
                f"column {column!r} of {name} holds lists that have become text. Build the frame "
                'under dask.config.set({"dataframe.convert-string": False}), which keeps them'
            )


class _Naming:
    """A step whose last argument is the partition's number, with any entry of `each`."""

    def __init__(self, step: Callable[..., Any]) -> None:
        self._step, self.__name__ = step, step.__name__

    def __call__(self, *arguments: Any, **shared: Any) -> Any:
        number, *own = arguments[-1]
        try:
            return self._step(*arguments[:-1], *own, **shared)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"in partition {number}, {error}") from error


def _count(run: Run, part: Any) -> int:
    return int(part.shape[0])


def _take(run: Run, part: Any, wanted: tuple[Counts, int]) -> tuple[Any, bool]:
    """The rows at these positions, and whether the index only counts rows and is thus no id."""
    positions, start = wanted
    if not isinstance(part, pd.DataFrame | pd.Series):
        return (part.tocsr() if is_sparse(part) else part)[positions], True
    counts = (pd.RangeIndex(first, first + len(part)) for first in (0, start))
    return part.iloc[positions], any(map(part.index.equals, counts))


def _identifiers(run: Run, part: Any, name: str) -> list[int]:
    refuse_printed_lists(part, name)
    return find_identifiers(open_table(part, name))


def _column_names(run: Run, part: Any, kept: list[int], name: str) -> tuple[str, ...] | None:
    return stack_columns(open_table(part.iloc[:1], name), kept)[1]


def _to_numpy(run: Run, part: Any) -> Any:
    return part.to_numpy()


def _read_rows(run: Run, part: Any, weights: Any = None, **layout: Any) -> Rows:
    points = read_new_points(part, **layout)
    return Rows(points.values, read_weights(weights, len(points), all_zero=True))


def _survey(
    run: Run, part: Any, weights: Any = None, *, check: Any, **layout: Any
) -> tuple[int, Reals, float]:
    """The number of rows, the bounds of the columns in the rows' own type, and the top weight."""
    points = read_new_points(part, **layout)
    weights = read_weights(weights, len(points), all_zero=True)
    if check is not None:
        check(points)
    bounds = np.array([points.low, points.high], points.values.dtype)
    return len(points), bounds, 1.0 if weights is None else float(weights.max())
