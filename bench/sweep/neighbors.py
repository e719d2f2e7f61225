"""The neighbour searches, and the methods that stand on them."""

from typing import Any

import dbscan
import faiss
import numpy as np
import quitefastmst
from hdbscan import HDBSCAN
from scipy import sparse
from scipy.spatial import KDTree
from sklearn import cluster, neighbors
from sparse_dot_topn import sp_matmul_topn

import fastclust as fc
from bench.harness import Call
from bench.sweep.case import Race, cases, close, mostly_equal, no_dearer
from bench.sweep.peers import is_narrow
from bench.workloads import radius_for
from fastclust._base.machine import default_threads


def _kth_distances(X: Any, k: int) -> dict[str, Call]:
    """Sparse rows are of unit length, and are compared by cosine."""

    def by_products() -> Any:
        top = sp_matmul_topn(X, X.T.tocsr(), k, sort=True, n_threads=default_threads())
        return np.where(np.diff(top.indptr) == k, 1 - top.data[top.indptr[1:] - 1], 1)

    if sparse.issparse(X):
        return {"sparse_dot_topn": by_products}
    if not is_narrow(X):
        return {"faiss": lambda: np.sqrt(faiss.knn(X, X, k)[0][:, -1].clip(0))}
    return {
        "quitefastmst": lambda: quitefastmst.knn_euclid(X, k - 1)[0][:, -1],
        "SciPy": lambda: KDTree(X).query(X, k, workers=default_threads())[0][:, -1],
    }


def _metric(X: Any) -> Any:
    return "cosine" if sparse.issparse(X) else "euclidean"


@cases(
    "nearest, k {}",
    ("iris", 5),
    ("towns-200000x2", 10),
    ("heavy-20000x8", 16),
    ("copies-50000x4", 30),
    ("uniform-5000x3", 500),
    ("pendigits", 10),
    ("tweets", 15),
    ("patches-3000", 10),
    ("flat-200x20000", 10),
    ("topics-1000x768", 100),
    ("topics-5000x64", 1000),
    ("coded-8000x256", 10),
    ("hot-8000x300", 10),
    ("bbc-tfidf", 16),
    ("stackoverflow-tfidf", 16),
    ("documents-10000", 16),
)
def nearest(X: Any, k: int) -> Race:
    peers = _kth_distances(X, k)
    return Race(lambda: fc.nearest(X, k, metric=_metric(X)).distances[:, -1], peers, close)


@cases("nearest, k {}, euclidean", ("dated-10000", 10))
def nearest_of_any_length(X: Any, k: int) -> Race:
    search = neighbors.NearestNeighbors(n_neighbors=k, n_jobs=default_threads())
    peers = {"scikit-learn": lambda: search.fit(X).kneighbors(X)[0][:, -1]}
    return Race(lambda: fc.nearest(X, k).distances[:, -1], peers, close)


@cases("k_distances, k {}", ("sorted-100000x3", 5), ("digits", 5))
def k_distances(X: Any, k: int) -> Race:
    return Race(lambda: fc.k_distances(X, k), _kth_distances(X, k), close)


@cases(
    "nearest to {} queries",
    ("towns-200000x3", 1000),
    ("topics-20000x384", 100),
    ("topics-50000x384", 10),
)
def queries(X: Any, count: int) -> Race:
    asking = X[:count] * X.dtype.type(1.01)
    peers = (
        {"SciPy": lambda: KDTree(X, balanced_tree=False).query(asking, 10)[0]}
        if is_narrow(X)
        else {"faiss": lambda: np.sqrt(faiss.knn(asking, X, 10)[0])}
    )
    return Race(lambda: fc.nearest(X, 10, queries=asking).distances, peers, close)


@cases("neighbor_graph, {} neighbours", ("towns-50000x3", 10), ("bbc", 20))
def graph(X: Any, count: int) -> Race:
    radius = radius_for(X, count)
    peers = {"scikit-learn": lambda: neighbors.radius_neighbors_graph(X, radius).nnz}
    if is_narrow(X):
        peers["SciPy"] = lambda: 2 * len(KDTree(X).query_pairs(radius, output_type="ndarray"))
    return Race(lambda: len(fc.neighbor_graph(X, radius).indices), peers, close)


@cases("leader, {} neighbours", ("towns-50000x2", 100))
def leader(X: Any, count: int) -> Race:
    radius = radius_for(X, count)

    def by_tree() -> int:
        tree, taken, n_leaders = KDTree(X), np.zeros(len(X), bool), 0
        for row in range(len(X)):
            if not taken[row]:
                taken[tree.query_ball_point(X[row], radius)] = True
                n_leaders += 1
        return n_leaders

    return Race(lambda: fc.leader(X, radius).n_clusters, {"SciPy": by_tree}, close)


def _cores(X: Any, eps: float, estimator: Any = cluster.DBSCAN, **options: Any) -> Any:
    rows = estimator(eps, n_jobs=default_threads(), **options).fit(X).core_sample_indices_
    return np.bincount(rows, minlength=X.shape[0]) > 0


@cases("dbscan of a sparse graph of {} neighbours", ("normal-100000x3", 30))
def density_of_a_graph(X: Any, k: int) -> Race:
    graph, eps = fc.nearest(X, k).to_scipy(), radius_for(X, 10) * 1.0001
    peers = {"scikit-learn": lambda: _cores(graph, eps, metric="precomputed")}
    return Race(lambda: fc.dbscan(graph, eps, metric="precomputed").is_core, peers, mostly_equal)


@cases(
    "dbscan, {} neighbours",
    ("iris", 10),
    ("joensuu", 30),
    ("towns-300000x2", 20),
    ("sorted-50000x5", 20),
    ("copies-50000x4", 60),
    ("heavy-10000x8", 10),
    ("pendigits", 10),
    ("tweets", 10),
    ("patches-3000", 10),
)
def density(X: Any, count: int) -> Race:
    eps = radius_for(X, count) * 1.0001  # off the ties
    peers = {"scikit-learn": lambda: _cores(X, eps)} if X.size < 10**5 or X.shape[1] > 5 else {}
    if X.shape[1] <= 5:
        peers["dbscan"] = lambda: dbscan.DBSCAN(X, eps, 5)[1]
    return Race(lambda: fc.dbscan(X, eps).is_core, peers, mostly_equal)


@cases(
    "DBSCAN.fit, eps {}, {}",
    ("blobs-10000x3", 0.5, "manhattan"),
    ("stackoverflow-tfidf", 0.4, "cosine"),
)
def density_estimator(X: Any, eps: float, metric: str) -> Race:
    peers = {"scikit-learn": lambda: _cores(X, eps, metric=metric)}
    return Race(lambda: _cores(X, eps, fc.estimators.DBSCAN, metric=metric), peers, mostly_equal)


@cases("suggest_eps", "towns-100000x2", "tweets", "heavy-3000x40")
def suggest_eps(X: Any) -> Race:
    """The peers only draw the curve, and leave the choice to the reader."""
    return Race(
        lambda: fc.suggest_eps(X),
        _kth_distances(X, 5),
        lambda eps, curve: np.quantile(curve, 0.3) < eps <= curve.max(),
    )


@cases(
    "hdbscan",
    "iris",
    "a3",
    "sorted-100000x3",
    "copies-20000x4",
    "crowds-10000x64",
    "pendigits",
    "bbc",
)
def hdbscan(X: Any) -> Race:
    return Race(
        lambda: fc.hdbscan(X).core_distances,
        {"quitefastmst, the tree alone": lambda: quitefastmst.mst_euclid(X, M=4)[2][:, -1]},
        lambda ours, theirs: np.allclose(ours, theirs, atol=1e-4),
    )


@cases("HDBSCAN.fit", "towns-5000x4")
def hdbscan_estimator(X: Any) -> Race:
    def check(ours: Any, theirs: Any) -> bool:
        """The peer's clusters depend on how its sort breaks ties, and cuts of its tree don't."""
        radii = np.quantile(fc.k_distances(X, 20), [0.1, 0.5, 0.9]) * 1.001
        cuts = ((ours.dbscan_clustering(r), theirs.dbscan_clustering(r)) for r in radii)
        is_same_tree = all(fc.metrics.adjusted_rand(*pair) == 1 for pair in cuts)
        return is_same_tree and fc.metrics.adjusted_rand(ours.labels_, theirs.labels_) > 0.85

    peers = {"scikit-learn": lambda: cluster.HDBSCAN(20, copy=True).fit(X)}
    return Race(lambda: fc.estimators.HDBSCAN(20).fit(X), peers, check)


@cases("communities, k {}", ("tweets", 50), ("bbc-tfidf", 5))
def communities(X: Any, k: int) -> Race:
    def spectral() -> Any:
        options = {"affinity": "nearest_neighbors", "n_neighbors": 15, "random_state": 0}
        return cluster.SpectralClustering(k, **options).fit_predict(X)

    return Race(
        lambda: fc.communities(X, k).labels,
        {"scikit-learn's spectral clustering": spectral},
        lambda ours, theirs: fc.metrics.normalized_mutual_info(theirs, ours) > 0.6,
    )


@cases("nearest, approximate", "topics-20000x128", "crowds-20000x64")
def approximate(X: Any) -> Race:
    def by_graph() -> Any:
        index = faiss.IndexHNSWFlat(X.shape[1], 16)
        index.add(X)
        return np.sqrt(index.search(X, 10)[0]).mean()

    peers = {"faiss HNSW": by_graph}
    return Race(lambda: fc.nearest(X, 10, exact=False).distances.mean(), peers, no_dearer)


@cases("cluster", "a3", "blobs-10000x8", "bbc", "blobs-500x4", "iris")
def automatic(X: Any) -> Race:
    """HDBSCAN is the usual answer to an unknown number of clusters."""

    def check(ours: Any, theirs: Any) -> bool:
        return fc.metrics.normalized_mutual_info(theirs[theirs >= 0], ours[theirs >= 0]) > 0.4

    peers = {"hdbscan": lambda: HDBSCAN(15, core_dist_n_jobs=1).fit_predict(X)}
    return Race(lambda: fc.cluster(X).labels, peers, check)
