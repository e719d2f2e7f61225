"""What results on Dask add to the local kinds: lazy labels, and ways to bring them home."""

from __future__ import annotations

import os
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from fastclust._base.parameters import check_flag
from fastclust._base.record import record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Indices, Memory, Progress
from fastclust._birch.result import BirchResult, CFTree
from fastclust._native.run import Run
from fastclust.dask._partitions import Partitions, is_partitioned


@record
class OnDask(Clustering):
    """A result whose `labels` are a lazy Dask array, with a block for each partition.

    Attributes
    ----------
    n_rows : int
    """

    _local: ClassVar[Any]  # the kind of result that the local function gives

    labels: Any
    n_rows: int

    @classmethod
    def of(cls, model: Clustering, parts: Partitions, n_rows: int, labels: Any = None) -> Self:
        """From a local result without labels. By default they are what it predicts."""
        labels = label_partitions(model, parts) if labels is None else labels
        state: dict[str, Any] = model.__getstate__() | {"labels": labels, "n_rows": n_rows}
        return cls(**state)

    def predict(self, new: Any, *, n_threads: int | None = None, progress: Progress = False) -> Any:
        """The cluster of each new row: lazily for a Dask collection, and else at once."""
        model = self._as_local(labels=None)
        if is_partitioned(new):
            return label_partitions(model, Partitions(new, "new", n_threads))
        return model.predict(new, n_threads=n_threads, progress=progress)

    def compute(self, *, labels: bool = True, memory: Memory = None) -> Any:
        """The local kind of result, in this process. It needs neither Dask nor the data.

        Parameters
        ----------
        labels : bool
            False leaves the labels out, and reads no data.
        memory : int or str, optional
            Labels that need more than this raise MemoryError before any is fetched. By default it
            is half of what the process may use.
        """
        if not check_flag(labels, "labels"):
            return self._as_local(labels=None)
        with start_run(1, memory=memory) as run:
            run.advice = "Pass labels=False and write the labels with Dask, or raise `memory`."
            run.require(2 * 4 * self.n_rows)  # the blocks, and then their concatenation
        return self._as_local(labels=np.array(self.labels.compute()))

    def save(
        self, path: str | os.PathLike[str], *, labels: bool = True, memory: Memory = None
    ) -> None:
        """Write the result of `compute` to one file, which `fastclust.load` reads back."""
        self.compute(labels=labels, memory=memory).save(path)

    def _as_local(self, **changes: Any) -> Any:
        state = {field.name: getattr(self, field.name) for field in fields(self._local)}
        return self._local(**state | changes)

    def _count_rows(self) -> int:
        return self.n_rows


def predict(result: Clustering, new: Any, *, n_threads: int | None = None) -> Any:
    """Label a Dask array or frame with any result, also a local or a loaded one.

    Parameters
    ----------
    result : Clustering
    new : Dask array, frame or series
    n_threads : int, optional
        For each task. By default 1.

    Returns
    -------
    Dask array of int32
        Lazy, with a block for each partition.

    Examples
    --------
    >>> import dask.array as da, fastclust as fc
    >>> result = fc.kmeans([[0.0], [1.0], [2.0], [10.0], [11.0]], 2)
    >>> fc.dask.predict(result, da.asarray([[12.0], [-1.0]])).compute().tolist()
    [1, 0]
    """
    if not isinstance(result, Clustering):
        raise TypeError(f"result must be the result of a clustering, not {type(result).__name__}")
    if isinstance(result, OnDask) and is_partitioned(new):
        return result.predict(new, n_threads=n_threads)
    return label_partitions(result, Partitions(new, "new", n_threads))


def label_partitions(model: Clustering, parts: Partitions) -> Any:
    if isinstance(model, BirchResult):  # every task would carry the tree, and none needs it
        model = replace(model, tree=CFTree())
    return parts.read(_predict, model=model).to_array(parts.lengths, np.int32)


def _predict(run: Run, part: Any, model: Clustering) -> Indices:
    return model.predict(part, n_threads=run.n_threads)
