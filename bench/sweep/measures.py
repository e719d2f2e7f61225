"""The measures of a clustering."""

from typing import Any

import hdbscan.validity
import numpy as np
from genieclust import compare_partitions
from scipy.cluster.hierarchy import cophenet
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn import metrics

import fastclust as fc
from bench.sweep.case import Race, cases, close
from bench.sweep.peers import rough_labels


@cases(
    "{}, k {}",
    ("iris", "silhouette", 3),
    ("a3", "silhouette", 50),
    ("heavy-6000x8", "silhouette", 2),
    ("tweets", "silhouette", 500),
    ("bbc-tfidf", "silhouette", 5),
    ("dated-5000", "silhouette", 8),
    ("flat-200x20000", "silhouette", 8),
    ("towns-300000x4", "davies_bouldin", 30),
    ("digits", "davies_bouldin", 10),
    ("iris", "calinski_harabasz", 3),
    ("sorted-200000x16", "calinski_harabasz", 100),
)
def internal(X: Any, name: str, k: int) -> Race:
    labels, ours = rough_labels(X, k), getattr(fc.metrics, name)
    peers = {"scikit-learn": lambda: getattr(metrics, f"{name}_score")(X, labels)}
    return Race(lambda: ours(X, labels), peers, close)


@cases("silhouette, precomputed", "towns-4000x8")
def from_a_matrix(X: Any) -> Race:
    given = metrics.pairwise_distances(X), rough_labels(X, 10)
    peers = {"scikit-learn": lambda: metrics.silhouette_score(*given, metric="precomputed")}
    return Race(lambda: fc.metrics.silhouette(*given, metric="precomputed"), peers, close)


@cases("{}, k 20", ("towns-200000x8", "sse"), ("towns-200000x8", "sae"))
def errors(X: Any, name: str) -> Race:
    labels = rough_labels(X, 20)
    middle, size = (np.mean, np.square) if name == "sse" else (np.median, np.abs)

    def by_numpy() -> float:
        clusters = (X[labels == c] for c in range(20))
        return sum(size(rows - middle(rows, axis=0)).sum() for rows in clusters)

    return Race(lambda: getattr(fc.metrics, name)(X, labels), {"NumPy": by_numpy}, close)


@cases(
    "{}, as {}",
    ("labels-200x3", "adjusted_rand", "int"),
    ("labels-1000000x20", "adjusted_rand", "int"),
    ("labels-100000x20", "adjusted_rand", "str"),
    ("labels-100000x1000", "normalized_mutual_info", "int"),
    ("labels-20000x100", "adjusted_mutual_info", "int"),
)
def external(pair: Any, name: str, kind: str) -> Race:
    truth, labels = pair.astype(kind)
    peers = {"scikit-learn": lambda: getattr(metrics, f"{name}_score")(truth, labels)}
    if kind == "int":
        theirs = getattr(compare_partitions, f"{name.replace('mutual_info', 'mi')}_score")
        peers["genieclust"] = lambda: theirs(truth, labels)
    return Race(lambda: getattr(fc.metrics, name)(truth, labels), peers, close)


@cases("purity", "labels-300000x50")
def purity(pair: Any) -> Race:
    peers = {"scikit-learn": lambda: metrics.cluster.contingency_matrix(*pair).max(0).sum()}
    return Race(lambda: fc.metrics.purity(*pair) * pair.shape[1], peers, close)


@cases("cophenetic_correlation", "towns-4000x8", "bbc")
def cophenetic(X: Any) -> Race:
    Z = fc.linkage(X, "average")
    peers = {"SciPy": lambda: cophenet(Z, pdist(X))[0]}
    return Race(lambda: fc.metrics.cophenetic_correlation(X, Z), peers, close)


@cases("dbcv", "blobs-4000x8")
def dbcv(X: Any) -> Race:
    labels = fc.dbscan(X, 3).labels
    peers = {"hdbscan": lambda: hdbscan.validity.validity_index(X, labels)}
    # Its ties make inner rows of outliers, which lowers its score.
    return Race(lambda: fc.metrics.dbcv(X, labels), peers, lambda a, b: b - 0.05 < a < 1)


@cases("hopkins, 1,000 probes", "uniform-50000x4")
def hopkins(X: Any) -> Race:
    def by_tree() -> float:
        tree, rng = KDTree(X, balanced_tree=False), np.random.default_rng([1, 2])
        empty = tree.query(rng.uniform(X.min(0), X.max(0), (1000, X.shape[1])))[0].sum()
        return empty / (empty + tree.query(rng.choice(X, 1000), 2)[0].sum())

    peers = {"SciPy": by_tree}
    return Race(lambda: fc.metrics.hopkins(X, n_probes=1000), peers, lambda a, b: abs(a - b) < 0.05)


@cases("evaluate, k {}", ("pendigits", 10))
def evaluate(X: Any, k: int) -> Race:
    labels = rough_labels(X, k)
    scores = metrics.silhouette_score, metrics.davies_bouldin_score, metrics.calinski_harabasz_score
    return Race(
        lambda: fc.evaluate(X, labels),
        {"scikit-learn": lambda: [score(X, labels) for score in scores]},
        lambda ours, theirs: close(ours.silhouette, theirs[0]),
    )
