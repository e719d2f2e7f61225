"""What is asked of a clustering afterwards: the lesser measures, descriptions and pictures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn import metrics

import fastclust as fc
from bench.sweep.case import Race, cases, close
from bench.sweep.peers import rough_labels


@cases("silhouette_samples, k 10", "pendigits")
def silhouettes(X: Any) -> Race:
    labels = rough_labels(X, 10)
    peers = {"scikit-learn": lambda: metrics.silhouette_samples(X, labels)}
    return Race(lambda: fc.metrics.silhouette_samples(X, labels), peers, close)


@cases("cohesion by graph, k 10", "towns-10000x8")
def cohesion(X: Any) -> Race:
    labels = rough_labels(X, 10)
    peers = {"SciPy": lambda: sum(pdist(X[labels == c]).sum() for c in range(10))}
    return Race(lambda: fc.metrics.cohesion(X, labels, by="graph"), peers, close)


@cases("separation by graph, k 10", "tweets")
def separation(X: Any) -> Race:
    labels = rough_labels(X, 10)

    def by_products() -> float:
        return metrics.pairwise_distances(X).sum(where=labels[:, None] != labels, dtype=float) / 2

    peers = {"scikit-learn": by_products}
    return Race(lambda: fc.metrics.separation(X, labels, by="graph"), peers, close)


@cases("incidence_correlation, k 10", "heavy-3000x8")
def incidence(X: Any) -> Race:
    labels = rough_labels(X, 10)
    peers = {"SciPy": lambda: np.corrcoef(pdist(X), pdist(labels[:, None]) == 0)[0, 1]}
    return Race(lambda: fc.metrics.incidence_correlation(X, labels), peers, close)


@cases("ssb, k 20", "towns-200000x8")
def between(X: Any) -> Race:
    labels = rough_labels(X, 20)

    def by_numpy() -> float:
        sizes = np.bincount(labels)
        means = np.array([np.bincount(labels, column) for column in X.T]) / sizes
        return (sizes * np.square(means - (means @ sizes / len(X))[:, None])).sum()

    return Race(lambda: fc.metrics.ssb(X, labels), {"NumPy": by_numpy}, close)


@cases("cophenetic_distances", "towns-4000x8")
def cophenetic(X: Any) -> Race:
    Z = fc.linkage(X, "average")
    peers = {"SciPy": lambda: hierarchy.cophenet(Z)}
    return Race(lambda: fc.metrics.cophenetic_distances(Z), peers, np.array_equal)


@cases("contingency_table", "labels-300000x50")
def contingency(pair: Any) -> Race:
    peers = {"scikit-learn": lambda: metrics.cluster.contingency_matrix(*pair)}
    return Race(lambda: fc.metrics.contingency_table(*pair), peers, np.array_equal)


@cases("plot.dendrogram, 30 leaves", "towns-20000x2")
def dendrogram(X: Any) -> Race:
    Z = fc.linkage(X)

    def by_scipy() -> Any:
        return hierarchy.dendrogram(Z, 30, "lastp", ax=Figure().subplots())["ivl"]

    return Race(
        lambda: fc.plot.dendrogram(Z, max_leaves=30, ax=Figure().subplots()),
        {"SciPy": by_scipy},
        lambda ours, theirs: (
            [own.get_text().replace(",", "") for own in ours.get_xticklabels()] == theirs
        ),
    )
