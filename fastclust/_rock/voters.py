"""The paper's labelling rule, for rows that the merging left out and for new ones."""

from __future__ import annotations

import numpy as np

from fastclust._base.kept import keep
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Floats, Indices
from fastclust._native import rock as core
from fastclust._native.run import Run
from fastclust._rock.nearness import Nearness
from fastclust._spaces.space import KeptRows, Space

_PAIRS_PER_CHUNK = 1 << 22


@record
class Voters(Record):
    """The clustered rows, cluster after cluster."""

    nearness: Nearness
    kept: KeptRows
    cluster_of: Indices
    expected: Floats  # by cluster: (rows + 1) ** f

    @classmethod
    def of(cls, sample: Space, labels: Indices, nearness: Nearness) -> Voters:
        rows = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
        return cls(
            nearness=nearness,
            kept=sample.keep(rows),
            cluster_of=labels[rows],
            expected=(np.bincount(labels[rows]) + 1.0) ** nearness.f,
        )

    def __len__(self) -> int:
        return len(self.expected)

    def label(
        self, run: Run, space: Space, sample: Indices | None = None, known: Indices | None = None
    ) -> Indices:
        """A label for each row. Those of the sample keep the known ones, unless that is -1."""
        labels = np.full(len(space), -1, np.int32)
        if known is not None:
            labels[sample] = known
        rows = np.flatnonzero(labels < 0).astype(np.int32)
        if not len(rows) or not len(self):
            return labels
        if self.kept.sets is not None:
            assert space.sets is not None and self.nearness.theta is not None
            voting = run, self.kept.sets, self.nearness.theta
            index = keep(self, f"_index {run.isa}", core.KeptVoters, *voting)
            index.vote(run, self.cluster_of, self.expected, space.sets, rows, labels)
            return labels
        size = 1024
        while len(rows):  # in chunks that grow until their lists are of a set size
            chunk, rows = rows[:size], rows[size:]
            near = self.nearness.graph(run, self.kept.space, space.take(chunk))
            labels[chunk] = core.vote_graph(run, near, self.cluster_of, self.expected)
            pairs = min(_PAIRS_PER_CHUNK, run.budget // 64)
            size = min(4 * size, 1 + size * pairs // (len(near[1]) + 1))
        return labels

    def _validate(self) -> None:
        expect(isinstance(self.nearness, Nearness) and isinstance(self.kept, KeptRows), "voters")
        metric = self.nearness.metric
        expect(self.kept.metric == ("precomputed" if metric == "similarity" else metric), "metric")
        if self.kept.sets is not None and self.kept.encoding is not None:
            shape = self.kept.encoding.n_items, self.kept.encoding.items.per_step
            expect((self.kept.sets.n_items, self.kept.sets.items_per_step) == shape, "kept rows")
            expect(
                (self.kept.sets.weights is None) == (not self.kept.encoding.weighting), "weights"
            )
        expect_array(self.expected, "expected neighbours", np.float64, (None,), low=1)
        expect_array(self.cluster_of, "voters", np.int32, (len(self.kept),), 0, len(self) - 1)
        expect((np.diff(self.cluster_of) >= 0).all(), "order of voters")
