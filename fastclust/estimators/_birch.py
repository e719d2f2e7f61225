"""BIRCH with scikit-learn's interface."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from fastclust._base.parameters import check_flag, check_integer, check_real
from fastclust._base.run import start_run
from fastclust._base.types import Counts, Reals
from fastclust._birch.linking import link_entries
from fastclust._birch.options import LARGEST_NODE
from fastclust._birch.result import CFTree
from fastclust._centers.steps import Rows
from fastclust._inputs.points import Points
from fastclust._inputs.points.floats import float_type
from fastclust.estimators._agglomerative import cut_as_sklearn
from fastclust.estimators._base import Clusterer, DistanceTransformer, distances_to, warn_of_too_few
from fastclust.estimators._birch_nodes import Node, build_nodes


class Birch(DistanceTransformer, Clusterer):
    """A `fastclust.CFTree` in place of `sklearn.cluster.Birch`.

    As there, the leaf entries are clustered as plain points, and a row takes the label of its
    nearest entry. `fastclust.birch` also weighs the entries, refines, and needs no threshold.

    Parameters
    ----------
    threshold : float
        The largest radius of a leaf entry.
    branching_factor : int
        The most entries in a node, from 2 to 2,048.
    n_clusters : int, clusterer or None
        A number for Ward's linkage of the entries, an estimator that clusters them, or None to
        make each a cluster.
    compute_labels : bool
        Whether a fit sets `labels_`.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each row of the last X.
    subcluster_centers_, subcluster_labels_ : ndarray
        The mean and the cluster of each leaf entry.
    tree_ : CFTree
    root_, dummy_leaf_
        A copy of the tree as linked nodes, made each time that one is read.

    Examples
    --------
    >>> from fastclust.estimators import Birch
    >>> model = Birch(threshold=1, n_clusters=None).partial_fit([[0], [1]]).partial_fit([[9]])
    >>> model.subcluster_centers_.tolist(), model.predict([[8], [2]]).tolist()
    ([[0.5], [9.0]], [1, 0])
    """

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        branching_factor: int = 50,
        n_clusters: Any = 3,
        compute_labels: bool = True,
    ) -> None:
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.n_clusters = n_clusters
        self.compute_labels = compute_labels

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build a new tree from the rows of X, and cluster its entries. `y` is ignored."""
        return self._grow(X, afresh=True)

    def partial_fit(self, X: Any = None, y: Any = None) -> Self:
        """Add the rows of X, if any, to the tree, and cluster its entries again."""
        if X is not None:
            return self._grow(X, afresh=not hasattr(self, "tree_"))
        self._check_fitted("tree_")
        self._check_options()
        self._cluster_entries(stacklevel=3)
        return self

    def predict(self, X: Any) -> Counts:
        """The cluster of each row's nearest leaf entry."""
        self._check_fitted("subcluster_labels_")
        return self._label(self._read_points(X, reset=False, packed=True))

    def transform(self, X: Any) -> Reals:
        """The distance from each row to each leaf entry."""
        self._check_fitted("subcluster_labels_")
        return distances_to(self._read_points(X, reset=False, packed=True), self._means.positions)

    @property
    def root_(self) -> Node:
        self._check_fitted("tree_")
        return build_nodes(self.tree_)[0]

    @property
    def dummy_leaf_(self) -> Node:
        self._check_fitted("tree_")
        return build_nodes(self.tree_)[1]

    def _check_options(self) -> None:
        check_real(self.threshold, "threshold", above=True)
        check_integer(self.branching_factor, "branching_factor", 2, LARGEST_NODE)
        check_flag(self.compute_labels, "compute_labels")
        if self.n_clusters is not None and not hasattr(self.n_clusters, "fit_predict"):
            check_integer(self.n_clusters, "n_clusters, unless it is a clusterer or None,")

    def _grow(self, X: Any, *, afresh: bool) -> Self:
        self._check_options()
        points = self._read_points(X, reset=afresh, packed=True)
        if afresh:
            size = self.branching_factor
            self.tree_ = CFTree(threshold=self.threshold, branching=size, leaf_size=size)
            self._dtype = float_type(points.values.dtype)
        self.tree_.insert(points)
        self._cluster_entries(stacklevel=4)
        self._forget("labels_")
        if self.compute_labels:
            self.labels_ = self._label(points)
        return self

    def _cluster_entries(self, stacklevel: int) -> None:
        entries, wanted = self.tree_.levels[-1], self.n_clusters
        centers, labels = entries.centers.astype(self._dtype), np.arange(len(entries))
        if hasattr(wanted, "fit_predict"):
            labels = wanted.fit_predict(centers)
        elif wanted is not None and len(entries) < wanted:
            message = f"Birch found {len(entries)} of the {wanted} clusters asked for"
            warn_of_too_few(
                f"{message}, since the tree has no more entries: lower threshold", stacklevel
            )
        elif wanted is not None and len(entries) > 1:
            with start_run() as run:
                labels = cut_as_sklearn(link_entries(run, entries, "ward"), wanted)
        self._means, self._n_features_out = entries._means(), len(entries)
        self.subcluster_centers_, self.subcluster_labels_ = centers, labels

    def _label(self, points: Points) -> Counts:
        with start_run() as run:
            return self.subcluster_labels_[self._means.label(run, Rows(points.values))]
