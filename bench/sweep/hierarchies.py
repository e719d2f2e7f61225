"""Linkage, BIRCH and CURE."""

from typing import Any

import betulars
import fastcluster
import genieclust
import numpy as np
import quitefastmst
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import fastclust as fc
from bench.sweep.case import Race, cases, close
from bench.sweep.peers import is_narrow, linkages


def _is_greedy(X: Any, Z: Any, method: str, metric: str) -> bool:
    """Whether each merge is of a closest pair, at its height. Lance and Williams's updates follow
    our merges, so this holds however ties are broken."""
    on_centres = method in ("ward", "centroid", "median")
    if is_narrow(X):
        between = squareform(pdist(X, metric))
    else:
        between = pairwise_distances(X.astype(float), metric=metric)
    power, n = 1 + on_centres, len(between)
    between **= power
    slack = 1e-12 * between.max()
    np.fill_diagonal(between, np.inf)
    places, sizes, nearest = list(range(n)), np.ones(n), between.argmin(axis=1)
    live = np.arange(n)
    for left, right, height, _ in Z:
        a, b = places[int(left)], places[int(right)]
        cost, to_a, to_b = between[a, b], between[a, live], between[b, live]
        least = between[live, nearest[live]].min()
        if not np.allclose([cost, height**power], least, rtol=1e-9, atol=slack):
            return False
        both, others = sizes[a] + sizes[b], sizes[live]
        share = 0.5 if method in ("weighted", "median") else sizes[b] / both
        if method in ("single", "complete"):
            joined = np.minimum(to_a, to_b) if method == "single" else np.maximum(to_a, to_b)
        elif method == "ward":
            joined = (sizes[a] + others) * to_a + (sizes[b] + others) * to_b - others * cost
            joined /= both + others
        else:
            joined = (1 - share) * to_a + share * to_b - on_centres * share * (1 - share) * cost
        between[a, live] = between[live, a] = joined
        between[live, b] = between[a, a] = np.inf
        live, sizes[a] = live[live != b], both
        places.append(a)
        stale = live[(nearest[live] == a) | (nearest[live] == b) | (live == a)]
        nearest[stale] = between[stale].argmin(axis=1)
    return len(live) == 1


@cases(
    "linkage, {}, {}",
    ("iris", "ward", "euclidean"),
    ("a3", "ward", "euclidean"),
    ("copies-8000x4", "ward", "euclidean"),
    ("coded-3000x24", "ward", "euclidean"),
    ("tweets", "ward", "euclidean"),
    ("uniform-3000x1536", "ward", "euclidean"),
    ("heavy-5000x8", "centroid", "euclidean"),
    ("pendigits", "median", "euclidean"),
    ("grid-70x70", "average", "euclidean"),
    ("grid-70x70", "complete", "euclidean"),
    ("sorted-5000x5", "complete", "cityblock"),
    ("small digits", "weighted", "euclidean"),
    ("tweets", "average", "cosine"),
    ("bbc-tfidf", "average", "cosine"),
    ("documents-3000", "average", "cosine"),
    ("patches-3000", "single", "euclidean"),
    ("bbc-tfidf", "complete", "cosine"),
    ("bbc-tfidf", "average", "euclidean"),
    ("topics-1000x768", "average", "cosine"),
    ("topics-1000x768", "complete", "cosine"),
    ("flat-200x20000", "ward", "euclidean"),
)
def linkage(X: Any, method: Any, metric: Any) -> Race:
    peers = linkages(X, method, metric)

    def check(ours: Any, theirs: Any) -> bool:
        """The peer's heights, or else ties or the peer's float32 have led it another way."""
        is_same = np.allclose(ours[:, 2:], theirs[:, 2:], rtol=1e-9, atol=0)
        return is_same or _is_greedy(X, ours, method, metric)

    return Race(lambda: fc.linkage(X, method, metric=metric), peers, check)


@cases("linkage, single", "towns-200000x2", "heavy-20000x8")
def single(X: Any) -> Race:
    peers = {"quitefastmst": lambda: quitefastmst.mst_euclid(X)[0]}
    return Race(lambda: fc.linkage(X, "single")[:, 2], peers, close)


@cases(
    "linkage, {}, precomputed",
    ("towns-4000x8", "single"),
    ("towns-4000x8", "average"),
    ("blobs-2000x8", "ward"),
)
def precomputed(X: Any, method: Any) -> Race:
    condensed = pdist(X)
    peers = {"fastcluster": lambda: fastcluster.linkage(condensed, method)}
    return Race(lambda: fc.linkage(condensed, method, metric="precomputed"), peers, close)


@cases("linkage, genie, cut at {}", ("birch-grid", 100))
def genie(X: Any, k: int) -> Race:
    return Race(
        lambda: fc.cut(fc.linkage(X, "genie"), k),
        {"genieclust": lambda: genieclust.Genie(k, gini_threshold=0.3).fit_predict(X)},
        lambda ours, theirs: adjusted_rand_score(ours, theirs) > 0.9,
    )


@cases("AgglomerativeClustering.fit, k {}", ("blobs-3000x16", 20))
def agglomerative(X: Any, k: int) -> Race:
    return Race(
        lambda: fc.estimators.AgglomerativeClustering(k).fit_predict(X),
        {"scikit-learn": lambda: cluster.AgglomerativeClustering(k).fit_predict(X)},
        lambda ours, theirs: adjusted_rand_score(ours, theirs) == 1,
    )


@cases("cut, k {}", ("towns-100000x2", 50))
def cut(X: Any, k: int) -> Race:
    Z = fc.linkage(X)
    peers = {"SciPy": lambda: hierarchy.fcluster(Z, k, "maxclust")}
    return Race(lambda: fc.cut(Z, k), peers, lambda a, b: adjusted_rand_score(a, b) == 1)


@cases(
    "{}, k 10",
    *(
        (data, method)
        for method in ("birch", "cure")
        for data in ("towns-10000x3", "pendigits", "patches-3000", "uniform-3000x1536")
    ),
    ("cancer", "birch"),
    ("heavy-3000x40", "birch"),
    ("cancer", "cure"),
    ("moons", "cure"),
    ("uniform-3000x20", "cure"),
)
def summarised(X: Any, method: str) -> Race:
    """No library is faster at these than Ward's linkage of all the rows."""

    def check(ours: Any, _: Any) -> bool:
        kept = ours.labels >= 0
        return ours.n_clusters == 10 and np.array_equal(ours.predict(X[kept]), ours.labels[kept])

    return Race(lambda: getattr(fc, method)(X, 10), linkages(X, "ward"), check)


@cases("Birch.fit, k {}", ("blobs-20000x2", 20))
def birch_estimator(X: Any, k: int) -> Race:
    return Race(
        lambda: fc.estimators.Birch(n_clusters=k).fit_predict(X),
        {"scikit-learn": lambda: cluster.Birch(n_clusters=k).fit_predict(X)},
        lambda ours, theirs: adjusted_rand_score(ours, theirs) > 0.5,
    )


@cases("CFTree.insert, radius {}", ("sorted-200000x5", 1.5), ("tweets", 0.7))
def cf_tree(X: Any, radius: float) -> Race:
    doubles = X.astype(float)
    options = {"capacity": 50, "maxleaves": 10**6, "threshold": radius**2, "absorption": "radius"}
    return Race(
        lambda: fc.CFTree(threshold=radius).insert(X).n_entries,
        {"betulars": lambda: betulars.Betula(doubles, **options).num_clusters},
        lambda ours, theirs: 0.7 < ours / theirs < 1.4,
    )
