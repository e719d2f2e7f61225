"""The result of HDBSCAN: its scores, other cuts of its hierarchy, and new rows."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.parameters import check_integer, check_real
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Flags, Floats, Indices, Progress
from fastclust._density.condensed import CondensedTree, expect_levels, read_only
from fastclust._density.reachability import Hosts, attach, pack_edges
from fastclust._describe.rows import describe_data, describe_sample, points_of
from fastclust._describe.table import TableDescription
from fastclust._native import hdbscan as native
from fastclust._native.run import number_by_size
from fastclust._spaces.space import KeptRows


def _share(low: Floats, high: Floats) -> Floats:
    """`low / high`, at most 1. It is 1 where both are 0, and 0 where `high` is infinite."""
    shares = np.isfinite(high).astype(float)
    np.divide(low, high, out=shares, where=low < high)
    return shares


@record
class HDBSCANResult(Clustering):
    """The result of `hdbscan`.

    Attributes
    ----------
    probabilities : ndarray of float64
        How firmly each row is in its cluster: the level at which the cluster ends over that at
        which the row leaves it, at most 1. It is 0 for noise, also where that was assigned.
    outlier_scores : ndarray of float64
        GLOSH, from 0 to 1: how much sparser each row lies than the densest part of the last cluster
        that it is in.
    persistence : ndarray of float64
        For each cluster, from 0 to 1: one minus the harmonic mean of the levels at which its rows
        leave it, over the level at which it is born.
    is_assigned : ndarray of bool
        Whether each row is noise that `assign_noise` put in a cluster.
    core_distances : ndarray of float64
        The distance within which each row has `min_samples` rows, or that much weight.
    merges : ndarray of float64
        Single linkage by mutual reachability, as `linkage` gives it. The pieces of a graph merge at
        infinity.
    condensed_tree : CondensedTree
        The hierarchy from which the clusters were selected.
    selected : ndarray of int32
        The number of each cluster in `condensed_tree`.

    Internal
    --------
    edge_ends, edge_lengths, reaches, weights, rows
    """

    _title: ClassVar[str] = "HDBSCAN"

    is_assigned: Flags
    core_distances: Floats
    condensed_tree: CondensedTree
    selected: Indices
    edge_ends: Indices
    edge_lengths: Floats
    reaches: Floats  # by label: the highest level at which a new row joins
    weights: Floats | None
    rows: KeptRows  # those whose weight is positive

    @kept
    def probabilities(self) -> Floats:
        tree = self.condensed_tree
        shares = _share(np.append(tree.deaths[self.selected], 0)[self.labels], tree.row_levels)
        shares[(self.labels < 0) | self.is_assigned] = 0
        return read_only(shares)

    @kept
    def outlier_scores(self) -> Floats:
        tree = self.condensed_tree
        return read_only(1 - _share(tree.floors[tree.row_clusters], tree.row_levels))

    @kept
    def persistence(self) -> Floats:
        tree, chosen = self.condensed_tree, self.selected
        with np.errstate(over="ignore"):
            excess = tree.stabilities[chosen] / tree.sizes[chosen] * tree.births[chosen]
        return read_only(1 - 1 / (1 + excess))

    @kept
    def merges(self) -> Floats:
        with start_run(1) as run:
            return read_only(native.merges(run, pack_edges(self.edge_ends, self.edge_lengths)))

    def cut(self, eps: float, min_cluster_size: int | None = None) -> Indices:
        """The clusters at one level, with no refit: DBSCAN's at this `eps`, without border rows.

        Those smaller than `min_cluster_size`, by default that of the fit, are noise.
        """
        eps, tree = check_real(eps, "eps"), self.condensed_tree
        with start_run(1) as run:
            if min_cluster_size is not None:
                least = check_integer(min_cluster_size, "min_cluster_size")
                edges = pack_edges(self.edge_ends, self.edge_lengths)
                fields = native.condense(run, edges, self.core_distances, self.weights, least)
                tree = CondensedTree(**fields)
            labels, tops = native.label(run, tree, tree.deaths <= eps, eps)
            number_by_size(run, labels, len(tops))
        return labels

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster that each new row reaches first, or -1 if only after that has merged.

        A new row goes by its `min_samples` nearest fitted rows, and changes no density. So the
        fitted rows get their own labels. With ``metric="precomputed"``, `new` holds the distances
        from the new rows to all fitted rows, dense or sparse.
        """
        queries, _ = self.rows.meet(new, allow_sparse=True, n_threads=n_threads)
        fitted, cores, host_labels = self._hosts
        with start_run(n_threads, progress) as run:
            if not self.n_clusters or not len(queries):
                return np.full(queries.n_given, -1, np.int32)
            hosts, levels, _ = attach(run, queries, fitted, cores, self.params.get("stretch", 1.0))
        labels = host_labels[hosts]
        labels[levels > self.reaches[labels]] = -1
        return queries.spread(labels)

    @kept
    def _hosts(self) -> tuple[Hosts, Floats, Indices]:
        """The rows that have weight, with their core distances and labels."""
        present = slice(None) if self.weights is None else self.weights > 0
        weights = None if self.weights is None else self.weights[present]
        hosts = Hosts.of_kept(self.rows, weights, self.params["min_samples"])
        return hosts, self.core_distances[present], self.labels[present]

    def describe(self, *, data: Any = None) -> TableDescription:
        """Each cluster's share, the columns that set it apart, and a typical row.

        `data` is another table about the same rows. It is needed unless they were dense points.
        """
        if data is not None:
            return describe_data(self, data, self.weights)
        if self.weights is None:
            return describe_sample(self, *points_of(self.rows), self.labels)
        rows = np.flatnonzero(self.weights)
        return describe_sample(
            self, *points_of(self.rows), self.labels[rows], rows, self.weights[rows]
        )

    def _details(self) -> list[str]:
        encoding = self.rows.encoding
        return [] if encoding is None else [f"read as {encoding.reading}"]

    def _validate(self) -> None:
        super()._validate()
        expect(self.labels is not None and len(self.labels), "labels")
        n_rows, tree = len(self.labels), self.condensed_tree
        expect(isinstance(tree, CondensedTree) and isinstance(self.rows, KeptRows), "parts")
        tree._validate()
        self.rows._validate()
        expect(len(tree.row_levels) == n_rows, "condensed tree")
        expect_levels(self.core_distances, "core distances", n_rows)
        expect_array(self.selected, "selected", np.int32, (self.n_clusters,), 0, len(tree) - 1)
        expect_levels(self.reaches, "reaches", self.n_clusters)
        expect_array(self.is_assigned, "is_assigned", np.bool_, (n_rows,))
        if self.weights is not None:
            expect_array(self.weights, "weights", np.float64, (n_rows,), low=0)
        n_kept = n_rows if self.weights is None else np.count_nonzero(self.weights)
        expect(0 < len(self.rows) == n_kept, "kept rows")
        expect_levels(self.edge_lengths, "edge lengths", n_rows - 1)
        expect((self.edge_lengths[:-1] <= self.edge_lengths[1:]).all(), "order of the edges")
        expect_array(self.edge_ends, "edges", np.int32, (n_rows - 1, 2), 0, n_rows - 1)
        expect((self.merges[:, 0] != self.merges[:, 1]).all(), "spanning tree")
        min_samples = self.params.get("min_samples")
        expect(type(min_samples) is int and 0 < min_samples < 2**31, "min_samples")
        expect(type(self.params.get("stretch", 1.0)) is float, "stretch")
