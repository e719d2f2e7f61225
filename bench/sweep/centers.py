"""The methods with centres, and mixtures."""

from typing import Any

import kmedoids
import numpy as np
import pandas as pd
import polars as pl
from sklearn import cluster, metrics, mixture

import fastclust as fc
from bench.sweep.case import Race, cases, close, no_dearer
from bench.tables import one_hot
from fastclust._base.machine import default_threads


def _peer_cost(X: Any, k: int, **options: Any) -> float:
    return cluster.KMeans(k, random_state=0, **options).fit(X).inertia_


@cases(
    "kmeans, k {}",
    ("iris", 3),
    ("blobs-1000x2", 100),
    ("uniform-4000x3", 200),
    ("a3", 50),
    ("birch-grid", 100),
    ("towns-500000x2", 2),
    ("sorted-100000x5", 30),
    ("heavy-50000x8", 20),
    ("copies-100000x4", 50),
    ("uniform-20000x32", 16),
    ("towns-20000x2", 4000),
    ("pendigits", 10),
    ("digits", 10),
    ("tweets", 100),
    ("patches-3000", 300),
    ("flat-200x20000", 8),
    ("topics-1000x768", 2),
    ("bbc-tfidf", 5),
    ("stackoverflow-tfidf", 20),
    ("documents-20000", 20),
    ("dated-50000", 30),
)
def kmeans(X: Any, k: int) -> Race:
    return Race(lambda: fc.kmeans(X, k).cost, {"scikit-learn": lambda: _peer_cost(X, k)}, no_dearer)


@cases(
    "kmeans from {}, k 8",
    ("blobs-100000x16", "pandas"),
    ("blobs-100000x16", "polars"),
    ("blobs-20000x16", "objects"),
    ("blobs-2000x16", "lists"),
)
def kmeans_from(X: Any, container: str) -> Race:
    wrap = {
        "pandas": pd.DataFrame,
        "polars": pl.DataFrame,
        "objects": lambda X: X.astype(object),
        "lists": np.ndarray.tolist,
    }
    held = wrap[container](X)
    peers = {"scikit-learn": lambda: _peer_cost(held, 8)}
    return Race(lambda: fc.kmeans(held, 8).cost, peers, no_dearer)


@cases("KMeans.fit, k {}, {} starts", ("small digits", 10, 10), ("towns-50000x16", 60, 1))
def kmeans_estimator(X: Any, k: int, n_init: int) -> Race:
    return Race(
        lambda: fc.estimators.KMeans(k, n_init=n_init, random_state=0).fit(X).inertia_,
        {"scikit-learn": lambda: _peer_cost(X, k, n_init=n_init)},
        no_dearer,
    )


@cases("kmedians, k {}, 10 steps", ("towns-20000x5", 20), ("bbc", 5))
def kmedians(X: Any, k: int) -> Race:
    def by_numpy() -> float:
        centers = X[:k]
        for _ in range(10):
            labels = metrics.pairwise_distances_argmin(X, centers, metric="manhattan")
            centers = np.array([np.median(X[labels == c], axis=0) for c in range(k)])
        return np.abs(X - centers[labels]).sum()

    peers = {"scikit-learn and NumPy": by_numpy}
    return Race(lambda: fc.kmedians(X, k, init=X[:k], max_iter=10).cost, peers, no_dearer)


@cases(
    "kmedoids, k {}, {}",
    ("iris", 3, "euclidean"),
    ("small digits", 40, "euclidean"),
    ("normal-1000x20", 200, "euclidean"),
    ("heavy-4000x8", 50, "manhattan"),
    ("tweets", 20, "cosine"),
    ("bbc-tfidf", 5, "cosine"),
)
def medoids(X: Any, k: int, metric: Any) -> Race:
    def faster_pam() -> float:
        matrix = metrics.pairwise_distances(X, metric=metric)
        return kmedoids.fasterpam(matrix, k, random_state=0, n_cpu=default_threads()).loss

    return Race(lambda: fc.kmedoids(X, k, metric=metric).cost, {"kmedoids": faster_pam}, no_dearer)


@cases(
    "divisive, k {}",
    ("a3", 50),
    ("towns-100000x8", 30),
    ("tweets", 20),
    ("documents-2000", 8),
    ("flat-1000x5000", 8),
)
def divisive(X: Any, k: int) -> Race:
    """One greedy tree may cost a tenth more than another, so the check is on several."""

    def ours(seed: int = 0) -> float:
        return fc.divisive(X, k, random_state=seed).cost

    def theirs(seed: int = 0) -> float:
        return cluster.BisectingKMeans(k, random_state=seed).fit(X).inertia_

    def check(our_cost: float, their_cost: float) -> bool:
        seeds = range(1, 5)
        return no_dearer(our_cost + sum(map(ours, seeds)), their_cost + sum(map(theirs, seeds)))

    return Race(ours, {"scikit-learn": theirs}, check)


@cases("choose_k, 2 to {}", ("iris", 6), ("blobs-5000x8", 25), ("bbc-tfidf", 8))
def choose_k(X: Any, most: int) -> Race:
    candidates = range(2, most + 1)

    def by_silhouette() -> int:
        fits = {k: cluster.KMeans(k, random_state=0).fit_predict(X) for k in candidates}
        return max(fits, key=lambda k: metrics.silhouette_score(X, fits[k]))

    return Race(
        lambda: fc.choose_k(X, candidates).best,
        {"scikit-learn": by_silhouette},
        lambda ours, theirs: abs(ours - theirs) <= 3,
    )


@cases(
    "GaussianMixture.fit, k {}, {}",
    ("iris", 3, "full"),
    ("towns-30000x4", 20, "full"),
    ("bbc", 5, "diag"),
    ("flat-200x20000", 5, "diag"),
)
def gaussian_mixture(X: Any, k: int, covariance: str) -> Race:
    options = {"covariance_type": covariance, "random_state": 0}
    return Race(
        lambda: fc.estimators.GaussianMixture(k, **options).fit(X).lower_bound_,
        {"scikit-learn": lambda: mixture.GaussianMixture(k, **options).fit(X).lower_bound_},
        lambda ours, theirs: ours >= theirs - 0.05 * abs(theirs),
    )


@cases("mixture, k {}", ("a3", 50), ("pendigits", 10), ("wine", 3))
def numeric_mixture(X: Any, k: int) -> Race:
    return Race(
        lambda: fc.mixture(X, k).labels,
        {"scikit-learn": lambda: mixture.GaussianMixture(k, random_state=0).fit_predict(X)},
        lambda ours, theirs: metrics.adjusted_rand_score(ours, theirs) > 0.4,
    )


@cases("mixture as a density, k {}", ("heavy-3000x40", 3))
def mixture_density(X: Any, k: int) -> Race:
    """Where the rows have no clusters, two fits share no labels."""
    return Race(
        lambda: fc.mixture(X, k).log_likelihood / len(X),
        {"scikit-learn": lambda: mixture.GaussianMixture(k, random_state=0).fit(X).lower_bound_},
        lambda ours, theirs: ours >= theirs - 0.01,
    )


@cases("mixture of a table, k {}", ("customers-100000", 8), ("adult", 5), ("customers-500", 4))
def table_mixture(frame: Any, k: int) -> Race:
    def one_hot_mixture() -> Any:
        model = mixture.GaussianMixture(k, covariance_type="diag", random_state=0)
        return model.fit_predict(one_hot(frame).to_numpy(float))

    return Race(
        lambda: fc.mixture(frame, k).labels,
        {"get_dummies and scikit-learn": one_hot_mixture},
        lambda ours, theirs: len(set(ours)) == k and metrics.adjusted_rand_score(ours, theirs) > 0,
    )


@cases("KMeans.transform, k {}", ("towns-100000x8", 50), ("digits", 100))
def transform(X: Any, k: int) -> Race:
    options = {"init": X[:k], "n_init": 1, "max_iter": 1}
    ours, theirs = fc.estimators.KMeans(k, **options).fit(X), cluster.KMeans(k, **options).fit(X)
    return Race(lambda: ours.transform(X), {"scikit-learn": lambda: theirs.transform(X)}, close)
