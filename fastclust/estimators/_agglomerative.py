"""Hierarchical clustering with scikit-learn's interface."""

from __future__ import annotations

import heapq
from typing import Any, Self

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.utils.validation import check_memory

from fastclust._base.parameters import check_choice, check_flag, check_n_clusters, check_real
from fastclust._base.types import Counts, Floats
from fastclust._base.warnings import warn
from fastclust._hierarchy.cut import cut
from fastclust._hierarchy.linkage import build_tree
from fastclust.estimators._base import Clusterer
from fastclust.estimators._metrics import as_measured, native_metric, values_of
from fastclust.estimators._reading import require_room


class AgglomerativeClustering(Clusterer):
    """`fastclust.linkage` and a cut, in place of `sklearn.cluster.AgglomerativeClustering`.

    Parameters
    ----------
    n_clusters : int or None
        None goes with `distance_threshold`.
    metric : str or callable
        Any of scikit-learn's, or "geographic". For a metric that fastclust lacks, scikit-learn
        computes the matrix of distances. A callable is given X and returns that matrix, or with
        `connectivity` is given two rows.
    memory : str or joblib.Memory, optional
        Where to cache the tree, so that fits which differ only in the cut share it.
    connectivity : sparse matrix, array-like or callable, optional
        Only clusters that share an edge may merge. A callable is given X and returns the matrix.
        As in scikit-learn, all but Ward's linkage then measure only the pairs that are edges.
    compute_full_tree : "auto" or bool
        With `connectivity`, False leaves the merges above `n_clusters` out of `children_`, as
        "auto" does from 100 clusters and 2% of the rows.
    linkage : {"ward", "complete", "average", "single"}
    distance_threshold : float, optional
        Clusters at least this far apart stay apart.
    compute_distances : bool
        Set `distances_` even without a threshold.

    Attributes
    ----------
    labels_ : ndarray
    n_clusters_, n_leaves_, n_connected_components_ : int
    children_ : ndarray of shape (n_rows - 1, 2)
        Row i holds the two clusters that make cluster n_rows + i.
    distances_ : ndarray of shape (n_rows - 1,)
        The height of each of those merges.

    Examples
    --------
    >>> from fastclust.estimators import AgglomerativeClustering
    >>> model = AgglomerativeClustering(None, linkage="single", distance_threshold=3)
    >>> model.fit_predict([[0], [1], [5], [7]]).tolist(), model.distances_.tolist()
    ([1, 1, 0, 0], [1.0, 2.0, 4.0])
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree of the rows of X, and cut it. `y` is ignored."""
        self._check_options()
        name, _ = native_metric(self.metric, {}) or (None, None)
        keeps_centres = self.linkage == "ward" and self.connectivity is not None  # which are dense
        points = self._read_measured(X, None if keeps_centres else name, reset=True, min_rows=2)
        n_rows = values_of(points).shape[0]
        if self.n_clusters is not None:
            check_n_clusters(self.n_clusters, n_rows)
        graph = self.connectivity
        if callable(graph):
            graph = graph(values_of(points))
        link = check_memory(self.memory).cache(_link)
        merges, n_pieces = link(points, self.linkage, self.metric, graph)
        if n_pieces > 1:
            warn(f"connectivity has {n_pieces:,} connected components, which are merged last")
        n_left = self._count_unmerged(n_rows)
        made = merges[: n_rows - n_left]

        self.children_ = made[:, :2].astype(np.intp)
        self.n_leaves_, self.n_connected_components_ = n_rows, n_pieces
        self._forget("distances_")
        if self.compute_distances or self.n_clusters is None:
            self.distances_ = made[:, 2].copy()
        self.n_clusters_ = self.n_clusters or 1 + int(
            np.count_nonzero(merges[:, 2] >= self.distance_threshold)
        )
        self.labels_ = cut_as_sklearn(merges, self.n_clusters_, is_whole=n_left == 1)
        return self

    def _count_unmerged(self, n_rows: int) -> int:
        if self.connectivity is None or self.n_clusters is None:
            return 1
        is_whole = self.compute_full_tree
        if is_whole == "auto":
            is_whole = self.n_clusters < max(100, 0.02 * n_rows)
        return 1 if is_whole else self.n_clusters

    def _check_options(self) -> None:
        check_choice(self.linkage, "linkage", ("ward", "complete", "average", "single"))
        if self.linkage == "ward" and self.metric not in ("euclidean", "l2"):
            raise ValueError(
                f"linkage='ward' needs metric='euclidean', not {self.metric!r}: use 'average', "
                "'complete' or 'single'"
            )
        check_flag(self.compute_distances, "compute_distances")
        if self.compute_full_tree != "auto":
            check_flag(self.compute_full_tree, "compute_full_tree, unless it is 'auto',")
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Exactly one of n_clusters and distance_threshold must be None")
        if self.distance_threshold is not None:
            check_real(self.distance_threshold, "distance_threshold")
            if not self.compute_full_tree:
                raise ValueError("compute_full_tree must be True if there is a distance_threshold")


def _link(points: Any, method: str, metric: Any, graph: Any) -> tuple[Floats, int]:
    name, p = native_metric(metric, {}) or (None, None)
    if name is None:
        advice = "Use one of fastclust's own metrics, such as 'euclidean' or 'cosine'."
        require_room(8 * len(points) ** 2, f"the matrix of distances by {metric!r}", advice)
        X = points.values
        gives_all = callable(metric) and graph is None
        matrix = metric(X) if gives_all else pairwise_distances(X, metric=metric)
        return build_tree(matrix, method, "precomputed", connectivity=graph, along_edges=True)
    try:
        rows = as_measured(points, name)
        return build_tree(rows, method, name, p, connectivity=graph, along_edges=True)
    except MemoryError as error:
        error.add_note("That `memory` is fastclust.linkage's. The estimator's is only a cache.")
        raise


def cut_as_sklearn(merges: Floats, n_clusters: int, *, is_whole: bool = True) -> Counts:
    """`cut`, with the numbers that scikit-learn gives: a cluster's place in a heap of nodes, newest
    on top, after the last merges are undone in turn. In a partial tree, its place by age.
    """
    n_rows = len(merges) + 1
    children = merges[:, :2].astype(np.intp)
    heap = [2 - 2 * n_rows]
    for left, right in children[:-n_clusters:-1].tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    # Following first children, with the stride doubled each time, leads to a row of each node.
    a_row = np.concatenate([np.arange(n_rows), children[:, 0]])
    while a_row.max() >= n_rows:
        a_row = a_row[a_row]
    nodes = np.negative(heap if is_whole else sorted(heap, reverse=True))
    labels = cut(merges, n_clusters)
    numbers: Counts = labels[a_row[nodes]].argsort()
    return numbers[labels]
