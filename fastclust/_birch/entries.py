"""Phases 2 and 3 of BIRCH: from a tree's entries to clusters. Neither reads the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fastclust._base.parameters import check_choice, check_flag, check_integer
from fastclust._base.types import Flags, Floats, Indices
from fastclust._birch.features import Features
from fastclust._birch.tree import FeatureTree
from fastclust._hierarchy.cut import cut
from fastclust._hierarchy.linkage import linkage
from fastclust._inputs.points import LARGEST_VALUE
from fastclust._native.run import Run

Method = str | Callable[..., Any]

ENTRIES_PER_CLUSTER = 20  # so that phase 3 has a choice, however many clusters are wanted
_CONDENSED_ENTRIES = 10_000
_METHODS = ("ward", "centroid", "average", "complete", "single")
_Tree = TypeVar("_Tree", bound=FeatureTree)
_SPARSE_SHARE = 0.25  # of the mean weight of an entry, as in the paper
_ODDS = 20  # against noise passing for a small cluster
_LEAST_SEPARATION = 1.5
_LEAST_WEIGHT = 1e-100  # relative to the greatest


@dataclass(frozen=True)
class Plan:
    """The checked parameters of phases 2 and 3."""

    n_clusters: int
    method: Method
    condense_to: int
    drop_outliers: bool

    @classmethod
    def check(cls, n_clusters: Any, method: Any, condense_to: Any, drop_outliers: Any) -> Plan:
        n_clusters = check_integer(n_clusters, "n_clusters")
        if condense_to is None:
            condense_to = max(_CONDENSED_ENTRIES, ENTRIES_PER_CLUSTER * n_clusters)
        return cls(
            n_clusters,
            method if callable(method) else check_choice(method, "method", _METHODS),
            check_integer(condense_to, "condense_to", n_clusters, 2**62),
            check_flag(drop_outliers, "drop_outliers"),
        )

    @property
    def params(self) -> dict[str, Any]:
        name = getattr(self.method, "__name__", type(self.method).__name__)
        return vars(self) | {"method": self.method if isinstance(self.method, str) else name}


def condense(run: Run, tree: _Tree, max_entries: int) -> _Tree:
    """Phase 2: a smaller tree of the same rows, or the tree itself if it is small enough."""
    if tree.n_entries <= max_entries:
        return tree
    options: dict[str, Any] = tree._options | {"max_entries": max_entries}
    return type(tree)(**options).merge(tree, progress=run.progress)


def all_entries(tree: FeatureTree) -> Features:
    """The leaf entries, and then those that were set aside."""
    levels, outliers = tree._read()
    return Features.of(np.vstack([levels[-1].table, outliers.table]))


def find_outliers(run: Run, entries: Features, n_clusters: int) -> Flags:
    """Phase 2: the sparse entries, but for those that form a small cluster far from the rest."""
    weights = entries.weights
    sparse: Flags = weights < _SPARSE_SHARE * weights.mean()
    if sparse.any():
        sparse &= ~_in_small_cluster(run, entries, sparse)
    return sparse & (np.count_nonzero(~sparse) >= n_clusters)


def _in_small_cluster(run: Run, entries: Features, sparse: Flags) -> Flags:
    """Whether single linkage puts an entry in a well-separated group that dropping would thin out.

    Such a group has a larger share of its weight in sparse entries than the whole tree can have.
    In evenly spread noise, m rows lie s times closer to each other than to the rest with a chance
    that falls as s^-d(m-1), and each sparse entry is a try at that. The factor 1 + 1/d is a rough
    allowance for the many shapes that a chain of m rows can take.
    """
    n, n_columns = entries.centers.shape
    merges = link_entries(run, entries, "single", None)
    odds, power = _ODDS * int(sparse.sum()), 1 / n_columns
    # These lists grow to cover the groups that the merges make.
    rows = np.maximum(entries.sizes, entries.weights).tolist()
    # Entries that touch are over two radii apart in a plane, and about one in many dimensions.
    looseness = (entries.radii * (1 + 2 / np.sqrt(n_columns))).tolist()
    excess = (entries.weights * (sparse - _SPARSE_SHARE)).tolist()
    parent, stands_apart = [0] * (2 * n - 1), [False] * (2 * n - 1)
    pairs, heights = merges[:, :2].astype(np.int64).tolist(), merges[:, 2].tolist()
    for group, ((left, right), height) in enumerate(zip(pairs, heights, strict=True), n):
        for part in (left, right):
            parent[part] = group
            if excess[part] > 0 and rows[part] >= 2:
                by_chance = (1 + power) * odds ** (power / (rows[part] - 1))
                stands_apart[part] = height > max(by_chance, _LEAST_SEPARATION) * looseness[part]
        rows.append(rows[left] + rows[right])
        looseness.append(max(height, looseness[left], looseness[right]))
        excess.append(excess[left] + excess[right])
    for part in reversed(range(2 * n - 2)):
        stands_apart[part] |= stands_apart[parent[part]]
    return np.array(stands_apart[:n])


def label_entries(run: Run, entries: Features, n_clusters: int, method: Method) -> Indices:
    """Phase 3: a cluster for each entry, weighted by its size. Only a callable gives -1."""
    if len(entries) <= n_clusters:
        return np.arange(len(entries), dtype=np.int32)
    if callable(method):
        found = method(entries.centers, n_clusters, sample_weight=entries.weights)
        return _check_labels(getattr(found, "labels", found), len(entries))
    return cut(link_entries(run, entries, method, entries.weights), n_clusters)


def link_entries(run: Run, entries: Features, method: str, weights: Floats | None) -> Floats:
    """The linkage matrix of the entries. Sums and differences can leave the range that inputs must
    keep to, so they are brought back by powers of two.
    """
    centers = entries._relative_centers()
    unit = 4.0 if abs(centers).max() > LARGEST_VALUE else 1.0
    if weights is not None:
        weights = np.maximum(np.ldexp(weights, -np.frexp(weights.max())[1]), _LEAST_WEIGHT)
    merges: Floats = linkage(
        centers / unit,
        method,
        sample_weight=weights,
        n_threads=run.n_threads,
        progress=run.progress,
    )
    return merges * [1, 1, unit, 1]


def _check_labels(found: Any, n_entries: int) -> Indices:
    labels = np.asarray(found)
    if labels.shape != (n_entries,) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"method must return an integer label for each of the {n_entries:,} entries, not "
            f"{labels.dtype} of shape {labels.shape}"
        )
    if labels.min() < -1 or labels.max() < 0:
        raise ValueError("method must return labels from 0 up, and -1 only for some outliers")
    return np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1]).astype(np.int32)


def cluster_entries(run: Run, tree: FeatureTree, plan: Plan) -> tuple[Features, Features]:
    """A feature for each cluster, and the entries that were dropped, from a condensed tree."""
    entries = all_entries(tree)
    if not len(entries):
        raise ValueError("the tree has no rows of positive weight: insert some first")
    kept = np.ones(len(entries), bool)
    if plan.drop_outliers:
        kept = ~find_outliers(run, entries, plan.n_clusters)
    labels = np.full(len(entries), -1, np.int32)
    labels[kept] = label_entries(run, entries._take(kept), plan.n_clusters, plan.method)
    kept = labels >= 0
    return entries._take(kept)._sum_by(labels[kept]), entries._take(~kept)
