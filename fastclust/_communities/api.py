"""`communities`: reads the rows, builds their graph, and puts the result together."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.graph import Neighbors
from fastclust._base.parameters import check_integer, check_n_clusters, check_random_state
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Indices, Memory, Progress, RandomState
from fastclust._base.warnings import warn
from fastclust._communities.count import CERTAIN, CLEAR, Count, choose_count
from fastclust._communities.lists import find_crowds, list_distinct
from fastclust._communities.result import CommunitiesResult, label_rows
from fastclust._communities.short_texts import by_presence, is_short_text
from fastclust._communities.similarities import (
    as_lists,
    as_sparse,
    is_graded,
    read_similarities,
    strongest_pairs,
)
from fastclust._communities.skew import is_skew_alone
from fastclust._communities.spacing import Voters
from fastclust._communities.ties import (
    Ties,
    tie_by_rank,
    tie_by_weight,
)
from fastclust._communities.tree import PlaceTree, bring_together, grow_tree
from fastclust._communities.valleys import count_clouds
from fastclust._inputs.libraries import is_sparse
from fastclust._native.run import Run
from fastclust._neighbors.nearest import note_on_recall
from fastclust._spaces.metrics import Metric, lists_metrics
from fastclust._spaces.space import Space, read_space

_MOST_VOTERS = 100_000  # dense rows that a result keeps for `predict`
_CACHED = 40_000  # nodes whose places fit in the processor's cache
_STILL_DISTINCT = 0.8  # of the rows. With fewer, the values are what tells them apart
_FEW = 32  # clusters. Among more, one of a single row is not worth a second partition


class _Source(NamedTuple):
    ties: Ties
    nodes: Indices  # by row of the input
    params: dict[str, Any]
    space: Space | None = None  # the distinct rows
    own_nodes: Indices | None = None  # by row of `space`
    notes: tuple[str, ...] = ()
    n_crowds: int = 0  # as `find_crowds` has them
    has_lone_crowd: bool = False
    is_untied: bool = False  # no two rows have anything in common


class _Fit(NamedTuple):
    source: _Source
    tree: PlaceTree
    choice: Count
    by_presence: bool = False


def _scan(X: Any, counts: list[int], **options: Any) -> Iterator[CommunitiesResult]:
    finest = communities(X, counts[-1], **options)
    n_threads = options.get("n_threads")
    return (finest.cut(min(k, finest.n_clusters), n_threads=n_threads) for k in counts)


@Scan(fits=_scan, metric="cosine")
@lists_metrics()
def communities(
    X: Any,
    n_clusters: int | None = None,
    *,
    metric: Metric | Literal["similarity"] = "cosine",
    p: float | None = None,
    n_neighbors: int = 15,
    random_state: RandomState = 0,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> CommunitiesResult:
    """Find topics in embeddings or text, as communities in the graph of nearest neighbours.

    Copies of a row don't change the clusters, but count in their sizes, exemplars and description.
    A row that has no neighbours, such as an empty document, is noise, unless no row has any.
    Among many wide rows the neighbours are approximate, and the summary says so. It also says if
    short sparse rows gave clearer clusters, and so were compared, without their weights.

    Parameters
    ----------
    X : array-like, sparse matrix, data frame, Sets or Neighbors
        The rows, their distances with ``metric="precomputed"``, or the result of `nearest`.
    n_clusters : int, optional
        By default it is chosen, and is 1 for data without clusters.
    metric : str
        {metrics}
        With "similarity", `X` is your own graph: a square matrix of weights, 0 for no tie.
        If it is mostly full, each row keeps only its strongest ties.
    n_neighbors : int
        How many other rows each row is tied to, and at most a third of all.
    random_state : int, Generator or None
        For the starting places, and for the approximate search.
    p, n_threads, progress
        As for `dbscan`.
    memory : int or str, optional
        As for `nearest`.

    Returns
    -------
    CommunitiesResult

    Examples
    --------
    >>> import fastclust as fc
    >>> X, truth = fc.datasets.make_blobs(600, 3, n_columns=20)
    >>> result = fc.communities(X)
    >>> result.n_clusters, fc.metrics.adjusted_rand(truth, result.labels)
    (3, 1.0)
    >>> result.cut(2).n_clusters
    2
    """
    n_neighbors, rng = check_integer(n_neighbors, "n_neighbors"), check_random_state(random_state)
    with start_run(n_threads, progress, memory) as run:
        run.advice = "Lower `n_neighbors` or raise `memory`."
        if isinstance(metric, str) and metric == "similarity":
            fit = _fit(run, _from_weights(run, X, n_clusters, n_neighbors, p, rng), n_clusters, rng)
        else:
            space = _read(X, metric, p, n_threads)
            if space.graph is not None:
                n_neighbors = min(n_neighbors, _count_listed(X) or n_neighbors)
            fit = _fit_rows(run, space, n_clusters, n_neighbors, rng)
        source, tree, k, ties = fit.source, fit.tree, fit.choice.k, fit.source.ties
        if n_clusters is not None and (k := min(int(n_clusters), len(ties))) < n_clusters:
            warn(f"n_clusters is {n_clusters:,}, but the number of distinct rows is only {k:,}")
        rows = voter_nodes = voters = None
        if source.space is not None and source.own_nodes is not None:
            chosen = _choose_voters(source.space, rng)
            rows, voter_nodes = source.space.keep(chosen), source.own_nodes[chosen]
            voters = Voters(rows.space, voter_nodes)
        labels, sizes = label_rows(run, ties, tree, voters, source.nodes, k)
        is_free = n_clusters is None and fit.choice.silhouette and not source.n_crowds
        if (
            is_free
            and k <= _FEW
            and (n_real := _count_peopled(labels, source.nodes, k)) in range(2, k)
        ):
            k = n_real
            labels, sizes = label_rows(run, ties, tree, voters, source.nodes, k)
    return CommunitiesResult(
        labels=labels,
        sizes=sizes,
        params={"n_clusters": k, **source.params},
        notes=source.notes,
        by_presence=fit.by_presence,
        is_chosen=n_clusters is None,
        nodes=source.nodes,
        ties=ties,
        tree=tree,
        voters=rows,
        voter_nodes=voter_nodes,
    )


def _count_peopled(labels: Indices, nodes: Indices, k: int) -> int:
    """A cluster too many costs the silhouette little, and then drains to a single node."""
    by_node = np.empty(nodes.max() + 2, np.int32)
    by_node[nodes] = labels
    return int(np.count_nonzero(np.bincount(by_node[:-1], minlength=k) > 1))


def _fit(
    run: Run, source: _Source, n_clusters: int | None, rng: np.random.Generator, judge: bool = False
) -> _Fit:
    least = min(int(n_clusters or source.n_crowds or 1), len(source.ties))
    tree, gathered = grow_tree(run, source.ties, least, rng)
    if source.is_untied or (n_clusters is not None and not judge):
        return _Fit(source, tree, Count(n_clusters or 1, 0.0))
    count = choose_count(run, source.ties, tree, gathered)
    if source.n_crowds and (count.k == 1 or source.has_lone_crowd):
        count = Count(source.n_crowds, 1.0)
    return _Fit(source, tree, count)


def _fit_rows(
    run: Run, space: Space, n_clusters: int | None, n_neighbors: int, rng: np.random.Generator
) -> _Fit:
    """Short texts without clear clusters get a second try, without their weights."""
    is_short = is_short_text(space)
    fit = _fit(run, _from_rows(run, space, n_clusters, n_neighbors, rng), n_clusters, rng, is_short)
    if n_clusters is None and (k := _count_again(run, fit, n_neighbors, rng)):
        return fit._replace(choice=Count(min(max(k, fit.choice.n_parts), fit.choice.k), 0.0))
    if not is_short or fit.choice.silhouette >= CLEAR:
        return fit
    source = _from_rows(run, by_presence(space), n_clusters, n_neighbors, rng)
    if len(source.ties) < max(_STILL_DISTINCT * len(fit.source.ties), n_clusters or 1):
        return fit
    other = _fit(run, source, n_clusters, rng, True)._replace(by_presence=True)
    return max(fit, other, key=lambda own: (own.choice.silhouette, own.choice.peak))


def _count_again(run: Run, fit: _Fit, n_neighbors: int, rng: np.random.Generator) -> int:
    """By the islands alone, if the rows show that the other clusters are none. Else 0."""
    source, count = fit.source, fit.choice
    if source.space is None or source.own_nodes is None or count.islands is None:
        return 0

    def count_of(space: Space) -> Count:
        return _fit(run, _from_rows(run, space, None, n_neighbors, rng), None, rng).choice

    if is_skew_alone(source.space, count, count_of, rng):
        return int(count.islands.max()) + 1
    if count.k == 1 or count.silhouette >= CERTAIN:
        return 0
    rows = Voters(source.space, source.own_nodes)
    return count_clouds(run, source.ties, fit.tree, rows, count.islands)


def _read(X: Any, metric: Any, p: float | None, n_threads: int | None) -> Space:
    if isinstance(X, Neighbors):
        if X.of_queries:
            raise ValueError("X lists the neighbours of queries: call nearest without `queries`")
        metric = "precomputed"
    return read_space(X, metric, p, allow_sparse=True, skips_blank=True, n_threads=n_threads)


def _count_listed(X: Any) -> int:
    """The most others that a row lists. Past that come rows that list it, all of them mutual."""
    if isinstance(X, Neighbors):
        return int(X.indices.shape[1]) - 1
    if not is_sparse(X):
        return 0
    pairs = X.tocoo()
    return int(np.bincount(pairs.row[pairs.row != pairs.col]).max(initial=0))


def _count_needed(n_clusters: int | None, n_rows: int) -> int:
    return 1 if n_clusters is None else check_n_clusters(n_clusters, n_rows)


def _in_good_order(
    run: Run, ties: Ties, nodes: Indices, rng: np.random.Generator
) -> tuple[Ties, Indices]:
    if len(ties) <= _CACHED:
        return ties, nodes
    ties, numbers = bring_together(run, ties, rng)
    return ties, numbers[nodes]


def _from_weights(
    run: Run,
    X: Any,
    n_clusters: int | None,
    n_neighbors: int,
    p: float | None,
    rng: np.random.Generator,
) -> _Source:
    if p is not None:
        raise ValueError("p goes with metric='minkowski', not with 'similarity'")
    matrix = read_similarities(X, "X")
    n_rows, params = len(matrix), dict[str, Any](metric="similarity")
    least, is_untied = _count_needed(n_clusters, n_rows), False
    run.advice = "Keep only each row's strongest ties, in a sparse matrix, or raise `memory`."
    if is_graded(matrix, n_neighbors):
        pairs = strongest_pairs(run, matrix, n_neighbors, "X", is_own=True)
        ties, nodes = tie_by_rank(run, as_lists(pairs, n_rows, n_neighbors), least)
        params["n_neighbors"] = n_neighbors
    else:
        matrix = as_sparse(run, matrix, "X")
        ties, nodes = tie_by_weight(run, matrix, least)
        if is_untied := np.array_equal(ties.others, np.arange(len(ties))):
            ties, nodes = tie_by_weight(run, matrix, n_rows if least == 1 else least)
    return _Source(*_in_good_order(run, ties, nodes, rng), params, is_untied=is_untied)


def _from_rows(
    run: Run, given: Space, n_clusters: int | None, n_neighbors: int, rng: np.random.Generator
) -> _Source:
    least = _count_needed(n_clusters, given.n_given)
    space, own_rows, lists, recall = list_distinct(run, given, n_neighbors, rng)
    crowds = find_crowds(own_rows, lists)
    lone_crowds = crowds[lists[crowds, 0] < 0]
    lists[lone_crowds, 0] = lone_crowds  # they have much in common with their own copies
    is_untied, n_neighbors = bool(lists.max() < 0), lists.shape[1]
    ties, own_nodes = tie_by_rank(run, lists, len(lists) if is_untied and least == 1 else least)
    del lists
    ties, own_nodes = _in_good_order(run, ties, own_nodes, rng)
    return _Source(
        ties,
        given.spread(own_nodes[own_rows]),
        {"n_neighbors": n_neighbors, **space.params},
        space,
        own_nodes,
        notes=() if recall is None else (note_on_recall(recall),),
        n_crowds=len(crowds),
        has_lone_crowd=bool(len(lone_crowds)),
        is_untied=is_untied,
    )


def _choose_voters(space: Space, rng: np.random.Generator) -> Indices:
    """Rows of the space. A copy of them all would take as much memory as the input."""
    is_dense = space.values is not None and space.facts.reads != "distances"
    return draw_sample(rng, len(space), _MOST_VOTERS if is_dense else len(space))
