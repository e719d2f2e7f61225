"""HDBSCAN's hierarchy, with only the clusters that are large enough."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.text import plural
from fastclust._base.types import Floats, Indices


def read_only(values: Floats) -> Floats:
    values.flags.writeable = False
    return values


def expect_levels(value: Any, what: str, length: int) -> None:
    """For `_validate`: distances, which may be infinite."""
    expect(isinstance(value, np.ndarray) and value.dtype == np.float64, f"type of {what}")
    expect(value.shape == (length,) and value.flags.c_contiguous, f"shape of {what}")
    expect((value >= 0).all(), f"values in {what}")


@record
class CondensedTree(Record):
    """Every cluster that `hdbscan` could have selected.

    A level is a mutual reachability distance. As it falls, a cluster sheds rows, until it splits
    into parts of at least `min_cluster_size` or has no rows left. Cluster 0 is the root, and a
    parent comes before its children.

    Attributes
    ----------
    parents : ndarray of int32
        The parent of each cluster, or -1.
    births : ndarray of float64
        The level below which each cluster exists: its parent's death, or infinity.
    deaths : ndarray of float64
        The last level at which each cluster exists.
    sizes : ndarray of float64
        The rows, or the weight, that each cluster is born with.
    stabilities : ndarray of float64
        The sum over those rows of 1 / (their last level in the cluster) - 1 / its birth.
    row_clusters : ndarray of int32
        The last cluster that each row is in.
    row_levels : ndarray of float64
        The last level at which it is in that cluster.

    Internal
    --------
    floors
    """

    parents: Indices
    deaths: Floats
    floors: Floats  # the least death of each cluster and its descendants
    sizes: Floats
    stabilities: Floats
    row_clusters: Indices
    row_levels: Floats

    @kept
    def births(self) -> Floats:
        return read_only(np.append(np.inf, self.deaths[self.parents[1:]]))

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return f"CondensedTree: {plural(len(self), 'cluster')} over {len(self.row_levels):,} rows"

    def _validate(self) -> None:
        super()._validate()
        expect_array(self.parents, "parents", np.int32, (None,), low=-1)
        later = self.parents[1:]
        expect(len(self) and self.parents[0] == -1, "root")
        expect(((later >= 0) & (later <= np.arange(len(later)))).all(), "parents")
        for name in ("deaths", "floors", "sizes", "stabilities"):
            expect_levels(getattr(self, name), name, len(self))
        expect_array(self.row_clusters, "row clusters", np.int32, (None,), 0, len(self) - 1)
        expect_levels(self.row_levels, "row levels", len(self.row_clusters))
