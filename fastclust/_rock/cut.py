"""Where to stop in ROCK's sequence of merges."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.types import Counts, Floats, Indices

_SMALLEST_LINKED = 3  # two rows have a link only through a third


@record
class Forest(Record):
    """The clusters after each number of merges. Nodes are numbered as in SciPy."""

    leaf_of: Indices  # by row: its first cluster, or -1 for a row kept out
    merges: Floats
    weed_after: int = -1
    weed_below: int = 0
    min_size: int | None = None  # as the user gave it

    @cached_property
    def _children(self) -> Indices:
        return self.merges[:, :2].astype(np.int32)

    @cached_property
    def _sizes(self) -> Counts:
        leaves = np.bincount(self.leaf_of + 1, minlength=len(self.leaf_of) + 1)[1:]
        return np.concatenate([leaves, self.merges[:, 3].astype(np.int64)])

    @cached_property
    def _weeded(self) -> Counts:
        """The nodes that weeding drops."""
        small = self._sizes[: len(self.leaf_of) + self.weed_after] < self.weed_below
        small[self._children[: max(self.weed_after, 0)]] = False
        return np.flatnonzero(small)

    def _counts(self, min_size: int) -> Counts:
        """After 0, 1, 2... merges: how many clusters have at least this many rows."""
        n_rows = len(self.leaf_of)
        large = (self._sizes >= min_size).astype(np.int64)
        changes = large[n_rows:] - large[self._children[:, 0]] - large[self._children[:, 1]]
        counts = np.cumsum(np.concatenate([[large[:n_rows].sum()], changes]))
        if self.weed_after >= 0:
            counts[self.weed_after :] -= large[self._weeded].sum()
        return counts

    def stop(self, n_clusters: int, min_size: int) -> tuple[int, int]:
        """The last number of merges with enough large clusters, or with the most, and how many."""
        counts = self._counts(min_size)
        step = int(np.flatnonzero(counts >= min(n_clusters, counts.max()))[-1])
        return step, int(counts[step])

    def size_for(self, n_clusters: int) -> int:
        """The given least size, or one that keeps outliers from using up the clusters."""
        if self.min_size is not None:
            return self.min_size
        size = max(2, int((self.leaf_of >= 0).sum()) // (10 * n_clusters))
        if self.stop(n_clusters, size)[1] == n_clusters:
            return size
        if self._counts(_SMALLEST_LINKED)[-1] >= n_clusters:
            return _SMALLEST_LINKED
        while size > 1 and self.stop(n_clusters, size)[1] < n_clusters:
            size //= 2
        return size

    def cut(self, n_clusters: int, min_size: int) -> tuple[Indices, Counts]:
        """Each row's large cluster or -1, numbered by falling size, and the clusters' sizes."""
        step = self.stop(n_clusters, min_size)[0]
        n_rows = len(self.leaf_of)
        nodes = np.arange(n_rows + step, dtype=np.int32)
        root = nodes.copy()
        root[self._children[:step]] = nodes[n_rows:, None]
        large = (root == nodes) & (self._sizes[: len(nodes)] >= min_size)
        if 0 <= self.weed_after <= step:
            large[self._weeded] = False
        for _ in range(step.bit_length()):  # each round doubles how far a node sees
            root = root.take(root)
        clusters = np.flatnonzero(large)
        clusters = clusters[np.argsort(-self._sizes[clusters], kind="stable")]
        label_of = np.full(len(nodes), -1, np.int32)
        label_of[clusters] = np.arange(len(clusters))
        labels = np.where(self.leaf_of >= 0, label_of[root[self.leaf_of]], np.int32(-1))
        return labels, self._sizes[clusters]

    def _validate(self) -> None:
        n_rows = len(self.leaf_of)
        expect_array(self.leaf_of, "leaves", np.int32, (None,), -1, n_rows - 1)
        expect_array(self.merges, "merges", np.float64, (None, 4), low=0)
        expect(len(self.merges) < n_rows and (self.merges[:, 3] <= n_rows).all(), "merges")
        made = n_rows + np.arange(len(self.merges))
        expect((self.merges[:, :2] < made[:, None]).all(), "merges")
        expect(np.bincount(self._children.ravel(), minlength=1).max() <= 1, "merges")
        expect(-1 <= self.weed_after <= len(self.merges) and self.weed_below >= 0, "weeding")
        expect(self.min_size is None or self.min_size >= 1, "least cluster size")
