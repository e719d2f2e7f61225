"""The result of `communities`: other cuts, exemplars, distinctive words, and new rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.graph import to_csr
from fastclust._base.kept import kept
from fastclust._base.parameters import check_integer
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Floats, Indices, Progress
from fastclust._communities.lists import without_strangers
from fastclust._communities.partition import partition
from fastclust._communities.short_texts import by_presence
from fastclust._communities.similarities import as_sparse, read_similarities, strongest_pairs
from fastclust._communities.spacing import Voters
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree
from fastclust._describe.columns import with_columns
from fastclust._describe.exemplars import ExemplarDescription
from fastclust._describe.items import profile_clusters
from fastclust._describe.rows import describe_sample, has_points, points_of
from fastclust._inputs.points import are_sparse, read_sparse_points
from fastclust._inputs.sets import Sets, read_sets
from fastclust._native.run import Run, number_by_size
from fastclust._spaces.space import KeptRows

_EXEMPLARS = 5


def label_rows(
    run: Run, ties: Ties, tree: PlaceTree, voters: Voters | None, nodes: Indices, k: int
) -> tuple[Indices, Counts]:
    """The labels of the input's rows, and the sizes."""
    run.progress("dividing", 0, 1)
    labels = np.append(partition(run, ties, tree, voters, k), np.int32(-1))[nodes]
    run.progress("dividing", 1, 1)
    return labels, number_by_size(run, labels, k)[1]


@record
class CommunitiesResult(Clustering):
    """The result of `communities`.

    Attributes
    ----------
    exemplars : ndarray of int32, clusters by 5
        The distinct rows with the most weight of ties within each cluster, counted for each of
        their copies, and then -1.
    merges : ndarray of float64
        Ward's tree over small groups of rows, as `linkage` gives it. The clusters start as a cut of
        it, and rows then move, so they need not be exactly its branches.
    leaves : ndarray of int32
        The leaf of `merges` that each row is in, or -1 for noise.
    is_chosen : bool
        Whether the number of clusters was chosen, and not given.
    by_presence : bool
        Whether short sparse rows were compared by which columns they have, whatever the values.

    Internal
    --------
    nodes, ties, tree, voters, voter_nodes
    """

    _title: ClassVar[str] = "Communities"

    is_chosen: bool
    by_presence: bool
    nodes: Indices  # by row. Copies share one, and noise has -1
    ties: Ties
    tree: PlaceTree
    voters: KeptRows | None  # None for a user's own graph
    voter_nodes: Indices | None

    @property
    def merges(self) -> Floats:
        return self.tree.merges

    @kept
    def leaves(self) -> Indices:
        return _read_only(np.append(self.tree.leaves, np.int32(-1))[self.nodes])

    @kept
    def _node_labels(self) -> Indices:
        """With a last entry for node -1."""
        labels = np.full(len(self.ties) + 1, -1, np.int32)
        labels[self.nodes] = self.labels
        return labels

    @property
    def _copies(self) -> Counts:
        """How many rows each node stands for."""
        return np.bincount(self.nodes + 1)[1:]

    @kept
    def exemplars(self) -> Indices:
        labels = self._node_labels[:-1]
        order = np.lexsort((-self.ties.weights_inside(labels) * self._copies, labels))
        first_rows = np.unique(self.nodes, return_index=True)[1][-len(labels) :]
        counts = np.bincount(labels, minlength=self.n_clusters)[:, None]
        ranks = np.arange(_EXEMPLARS)
        places = counts.cumsum(axis=0) - counts + np.minimum(ranks, counts - 1)
        return _read_only(np.where(ranks < counts, first_rows[order[places]], -1).astype(np.int32))

    def cut(
        self, n_clusters: int, *, n_threads: int | None = None, progress: Progress = False
    ) -> CommunitiesResult:
        """The result with coarser or finer clusters, without the data or another search."""
        k = check_integer(n_clusters, "n_clusters")
        if k > self.tree.n_leaves:
            advice = ": call communities with that number" if k <= len(self.ties) else ""
            raise ValueError(
                f"n_clusters is {k:,}, but the tree has {self.tree.n_leaves:,} leaves{advice}"
            )
        voters = None
        if self.voters is not None and self.voter_nodes is not None:
            voters = Voters(self.voters.space, self.voter_nodes)
        with start_run(n_threads, progress) as run:
            labels, sizes = label_rows(run, self.ties, self.tree, voters, self.nodes, k)
        params = {**self.params, "n_clusters": k}
        return replace(self, labels=labels, sizes=sizes, params=params, is_chosen=False, reason="")

    def describe(self, columns: Sequence[Any] | None = None, *, data: Any = None) -> Any:
        """The columns or items that set each cluster apart, such as its words.

        Parameters
        ----------
        columns : sequence, optional
            The names of a sparse matrix's columns. Any value but 0 counts as present.
        data : sparse matrix, table or anything that becomes Sets, optional
            Something else about the same rows, such as the words of the texts that were embedded.
            Without it, dense rows are described by their own columns, in a `TableDescription`.
            A result that keeps no columns, as of a graph, gives its sizes and exemplars.
        """
        own = self.voters
        if data is None and columns is None and not (own and (own.sparse or own.sets)):
            if own is None or not has_points(own):
                return ExemplarDescription(
                    n_rows=len(self.labels),
                    sizes=self.sizes,
                    typical_rows=self.exemplars[:, 0].copy(),
                    typical_ids=None,
                    exemplars=self.exemplars,
                )
            rows, copies = self._voter_rows, np.append(self._copies, 1.0)[self.voter_nodes]
            weights = copies if copies.max() > 1 else None
            return describe_sample(self, *points_of(own), self.labels[rows], rows, weights)
        if data is None:
            sets = self._fitted_sets(columns)
        elif isinstance(data, Mapping) and len(data) != len(self.labels):  # not a basket for each
            sets = _as_sets(Sets.from_table(data), columns)
        else:
            sets = _as_sets(data, columns)
        if len(sets) != len(self.labels):
            raise ValueError(f"data has {len(sets):,} rows, but {len(self.labels):,} were fitted")
        with start_run() as run:
            found = profile_clusters(run, sets, self.labels, self.n_clusters)
            return found if data is None else with_columns(run, found, data, self.labels, None)

    @property
    def _voter_rows(self) -> Indices:
        """The first row of each voter's node."""
        first_rows = np.empty(len(self.ties) + 1, np.int32)
        first_rows[self.nodes[::-1]] = np.arange(len(self.nodes))[::-1]
        nodes = np.asarray(self.voter_nodes)
        rows: Indices = first_rows[nodes]
        return rows

    def _fitted_sets(self, columns: Sequence[Any] | None) -> Sets:
        kept = self.voters
        if kept is not None and kept.sparse is not None:
            sets = _as_sets(kept.sparse, columns)
        elif kept is not None and kept.sets is not None and kept.encoding is not None:
            sets = _as_sets(Sets(rows=kept.sets, encoding=kept.encoding), columns)
        else:
            raise ValueError(
                "the fitted rows have no words or items to describe the clusters by: pass some as "
                "`data`, such as a sparse matrix of word counts, or read the `exemplars`"
            )
        # Row -1, for noise, is an empty one.
        voter_of_node = np.full(len(self.ties) + 1, len(sets), np.int32)
        voter_of_node[self.voter_nodes] = np.arange(len(sets))
        voter_of_node[-1] = len(sets)
        rows = replace(sets.rows, indptr=np.append(sets.rows.indptr, sets.rows.indptr[-1]))
        return Sets(rows=rows.take(voter_of_node[self.nodes]), encoding=sets.encoding)

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster with most votes from each new row's nearest fitted rows, or -1 without any.

        The r-th nearest has 1/r of a vote, and one at distance 0 decides alone. Of over 100,000
        distinct dense rows, a sample of that size votes. With "precomputed" or "similarity", `new`
        has a column for each fitted row, and similarities vote by their weight.
        """
        with start_run(n_threads, progress) as run:
            if self.voters is None:
                return self._vote_by_weight(run, new)
            queries, fitted = self.voters.meet(new, allow_sparse=True, n_threads=n_threads)
            if not len(queries):
                return np.full(queries.n_given, -1, np.int32)
            queries = by_presence(queries) if self.by_presence else queries
            k = min(self.params["n_neighbors"], len(fitted))
            lists, distances = self.voters.nearest(run, queries, k)
        lists = without_strangers(fitted, lists, distances)
        lists[distances[:, 0] == 0, 1:] = -1
        labels, ranks = np.empty(len(lists), np.int32), np.arange(1, k + 1)[:, None, None]
        for block in row_blocks(len(lists), k * k):
            votes = self._voter_labels[lists[block]]
            # In C order, so that votes are added by rank however many rows there are.
            shares = np.divide(votes.T[:, :, None] == votes, ranks, order="C")
            totals = shares.sum(axis=0) * (votes >= 0)
            labels[block] = votes[np.arange(len(votes)), totals.argmax(axis=1)]
        return queries.spread(labels)

    @kept
    def _voter_labels(self) -> Indices:
        """With a last entry for voter -1."""
        return np.append(self._node_labels[self.voter_nodes], np.int32(-1))

    def _vote_by_weight(self, run: Run, new: Any) -> Indices:
        matrix = read_similarities(new, "new", len(self.labels))
        if count := self.params.get("n_neighbors"):  # as in the fit, only the strongest ties count
            rows, others, weights = strongest_pairs(run, matrix, count, "new", is_own=False)
        else:
            matrix = as_sparse(run, matrix, "new")
            rows, others, weights = matrix.row_of_each, matrix.indices, matrix.data
        votes, k = np.where(weights > 0, self.labels[others], -1), self.n_clusters
        pairs, which = np.unique((rows * k + votes)[votes >= 0], return_inverse=True)
        order = np.lexsort((-np.bincount(which, weights[votes >= 0]), pairs // k))
        rows, best = np.unique(pairs[order] // k, return_index=True)
        labels = np.full(len(matrix), -1, np.int32)
        labels[rows] = pairs[order[best]] % k
        return labels

    def _details(self) -> list[str]:
        lines = []
        if self.is_chosen and self.n_clusters == 1:
            lines.append("no number of clusters stands out: .cut(k) divides the rows all the same")
        elif self.is_chosen:
            lines.append("the number of clusters was chosen: .cut(k) gives coarser or finer ones")
        if self.by_presence:
            lines.append("rows were compared by the columns they have, which gave clearer clusters")
        if self.voters is not None and self.voters.encoding is not None:
            lines.append(f"read as {self.voters.encoding.reading}")
        return lines

    def _validate(self) -> None:
        super()._validate()
        expect(isinstance(self.ties, Ties) and isinstance(self.tree, PlaceTree), "parts")
        self.ties._validate()
        self.tree._validate()
        n_nodes = len(self.ties)
        expect(self.labels is not None and len(self.tree.places) == n_nodes, "places")
        expect_array(self.nodes, "nodes", np.int32, self.labels.shape, -1, n_nodes - 1)
        expect(np.bincount(self.nodes + 1, minlength=n_nodes + 1)[1:].all(), "nodes")
        expect(np.array_equal(self.nodes < 0, self.labels < 0), "labels")
        expect(type(self.is_chosen) is bool, "is_chosen")
        is_sparse = isinstance(self.voters, KeptRows) and self.voters.sparse is not None
        expect(self.by_presence is False or (self.by_presence is True and is_sparse), "by_presence")
        n_neighbors = self.params.get("n_neighbors", 1 if self.voters is None else None)
        expect(type(n_neighbors) is int and n_neighbors > 0, "n_neighbors")
        if self.voters is not None:
            expect(isinstance(self.voters, KeptRows), "kept rows")
            self.voters._validate()
            expect(len(self.voters), "kept rows")
            shape = (len(self.voters),)
            expect_array(self.voter_nodes, "kept rows", np.int32, shape, -1, n_nodes - 1)


def _as_sets(data: Any, columns: Sequence[Any] | None) -> Sets:
    if are_sparse(data):
        rows = read_sparse_points(data, "data")
        if columns is not None and len(columns) != rows.n_columns:
            raise ValueError(f"columns has {len(columns):,} names for {rows.n_columns:,} columns")
        present = to_csr(rows.data != 0, rows.indices, rows.indptr, rows.n_columns)
        return Sets.from_matrix(present, item_names=columns)
    if columns is not None:
        raise ValueError("columns names those of a sparse matrix: other data has its own names")
    return read_sets(data, "data")


def _read_only(values: Indices) -> Indices:
    values.flags.writeable = False
    return values
