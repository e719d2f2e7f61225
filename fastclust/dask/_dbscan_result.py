"""The result of DBSCAN on Dask, whose core rows stay with their regions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.parameters import MAX_ROWS, check_flag, check_threads
from fastclust._base.record import record
from fastclust._base.run import start_run
from fastclust._base.types import Memory, Progress
from fastclust._density.dbscan import DBSCANResult
from fastclust._spaces.space import KeptRows
from fastclust.dask import _region_steps as steps
from fastclust.dask._blocks import Blocks
from fastclust.dask._partitions import Partitions, is_partitioned
from fastclust.dask._regions import Regions
from fastclust.dask._result import OnDask
from fastclust.dask._shuffle import shuffle


@record
class DaskDBSCANResult(OnDask, DBSCANResult):
    """A `DBSCANResult` whose `labels`, `is_core` and `is_border` are Dask arrays.

    They and the core rows are held by the workers, and end with the cluster: `save` keeps them.
    """

    _local = DBSCANResult

    is_core: Any
    core_rows: KeptRows  # none of them: it tells only how rows are read
    n_core: int
    regions: Regions
    cores: Blocks

    def predict(self, new: Any, *, n_threads: int | None = None, progress: Progress = False) -> Any:
        """The cluster of each new row's nearest core row within `eps`, or -1.

        The rows go to their regions: lazily for a Dask collection, and else at once.
        """
        cores = replace(self.cores, n_threads=1 if n_threads is None else check_threads(n_threads))
        # New rows may need more digits than the fitted ones.
        like = replace(self.core_rows, values=np.asarray(self.core_rows.values, np.float64))
        route = {"like": like, "regions": self.regions, "halos": False, "name": "new"}
        search = {"like": like, "eps": self.params["eps"]}
        if is_partitioned(new):
            parts = Partitions(new, "new", n_threads)
            sent = parts.read(steps.send_out, each=parts.starts.tolist(), **route)
            asked = shuffle(sent, steps.record_type(like, False), len(self.regions))
            answers = asked.map(steps.answer, cores, starts=parts.starts, **search)
            return steps.marks_by_partition(answers, parts.counts).to_array(parts.lengths, np.int32)

        with start_run(n_threads, progress) as run:
            queries, _ = like.meet(new)
            labels = np.full(queries.n_given, -1, np.int32)
            parcels = steps.send_out(run, queries, 0, **route)  # type: ignore[arg-type]
            if parcels is None:
                return labels
            run.progress("labelling", 0, 1)
            each = np.split(parcels.records, parcels.bounds[1:-1])
            needed = cores.pick(parcels.targets.tolist())
            found = needed.map(steps.nearest_clusters, each=each, **search).gather()
        labels[parcels.records["row"]] = np.concatenate(found)
        return labels

    def compute(self, *, labels: bool = True, memory: Memory = None) -> Any:
        """The local kind of result, with all labels and core rows in this process.

        If they need more than `memory`, by default half of what the process may use, it raises
        MemoryError before any is fetched.
        """
        if not check_flag(labels, "labels"):
            raise ValueError("a DBSCAN result can't do without its labels")
        row_bytes = steps.record_type(self.core_rows, False).itemsize
        with start_run(1, memory=memory) as run:
            run.advice = "Write .labels and .is_core with Dask instead, or raise `memory`."
            run.require(2 * 5 * self.n_rows + (3 * row_bytes + 4) * self.n_core)
        if self.n_rows > MAX_ROWS:
            raise ValueError(f"a local result holds at most {MAX_ROWS:,} rows. {run.advice}")
        cores = list(filter(None, self.cores.map(steps.own_cores).gather()))
        order = np.argsort(np.concatenate([own.rows for own in cores]))
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(own, name) for own in cores])[order]
            for name in ("values", "lengths")
            if getattr(self.core_rows, name) is not None
        }
        return self._as_local(
            labels=np.array(self.labels.compute()),
            is_core=np.array(self.is_core.compute()),
            core_rows=replace(self.core_rows, **arrays),
        )

    def _details(self) -> list[str]:
        n_border = int(self.sizes.sum()) - self.n_core
        return [f"core rows: {self.n_core:,}; border rows: {n_border:,}"]
