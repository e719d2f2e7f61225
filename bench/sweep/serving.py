"""Fitted models on new rows."""

from typing import Any

import hdbscan
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn import cluster, compose, mixture, pipeline, preprocessing

import fastclust as fc
from bench.sweep.case import Race, cases, mostly_equal
from bench.workloads import radius_for


@cases(
    "kmeans predict, k {}, {} rows of {}",
    ("blobs-1000x2", 8, 1, "an array"),
    ("digits", 1000, 1, "an array"),
    ("digits", 10, 1, "a frame"),
    ("tweets", 100, 100, "an array"),
    ("towns-300000x8", 64, 300_000, "a frame"),
    ("documents-10000", 20, 10_000, "a matrix"),
)
def kmeans(X: Any, k: int, count: int, container: str) -> Race:
    start = X[:k].toarray() if container == "a matrix" else X[:k]
    X = pd.DataFrame(X).add_prefix("x") if container == "a frame" else X
    ours, new = fc.kmeans(X, k, init=start, max_iter=1), X[:count]
    theirs = cluster.KMeans(k, init=start, max_iter=1).fit(X)
    theirs.cluster_centers_[:] = ours.centers
    peers = {"scikit-learn": lambda: theirs.predict(new)}
    return Race(lambda: ours.predict(new), peers, mostly_equal)


@cases("dbscan predict, {} rows", ("towns-300000x2", 100), ("towns-50000x5", 20_000))
def dbscan(X: Any, count: int) -> Race:
    eps, new = radius_for(X, 20), X[:count] * 1.001
    ours = fc.dbscan(X, eps)
    tree, labels = KDTree(X[ours.is_core]), np.append(ours.labels[ours.is_core], -1)
    peers = {"a kept SciPy tree": lambda: labels[tree.query(new, distance_upper_bound=eps)[1]]}
    return Race(lambda: ours.predict(new), peers, mostly_equal)


@cases("GaussianMixture.predict, {} rows", ("blobs-50000x8", 1), ("blobs-50000x8", 50_000))
def gaussian_mixture(X: Any, count: int) -> Race:
    options = {"means_init": X[:10], "weights_init": np.full(10, 0.1), "max_iter": 2}
    options["precisions_init"] = np.array([np.eye(X.shape[1])] * 10)
    ours = fc.estimators.GaussianMixture(10, **options).fit(X[:2000])
    theirs, new = mixture.GaussianMixture(10, **options).fit(X[:2000]), X[:count]
    peers = {"scikit-learn": lambda: theirs.predict(new)}
    return Race(lambda: ours.predict(new), peers, mostly_equal)


@cases("hdbscan predict, {} rows", ("towns-20000x2", 1), ("towns-20000x2", 2000))
def density(X: Any, count: int) -> Race:
    ours, new = fc.hdbscan(X, 50, min_samples=5), X[:count] * 1.0001
    theirs = hdbscan.HDBSCAN(50, min_samples=4, prediction_data=True).fit(X)
    return Race(
        lambda: ours.predict(new),
        {"hdbscan": lambda: hdbscan.approximate_predict(theirs, new)[0]},
        lambda ours, theirs: fc.metrics.adjusted_rand(theirs, ours, noise="cluster") > 0.9,
    )


@cases(
    "{} predict, {} rows",
    *(("adult", name, n) for name in ("mixture", "rock") for n in (1, 30_000)),
)
def table(frame: Any, name: str, count: int) -> Race:
    frame = frame.fillna("none")
    ours, new = (
        getattr(fc, name)(frame[::10], 5),
        frame[::10].sample(count, replace=True, random_state=0),
    )
    texts = compose.make_column_selector(dtype_exclude="number")
    encoder = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), texts), remainder=preprocessing.StandardScaler()
    )
    theirs = pipeline.make_pipeline(encoder, cluster.KMeans(5, random_state=0)).fit(frame[::10])
    return Race(
        lambda: ours.predict(new),
        {"one-hot k-means": lambda: theirs.predict(new)},
        lambda labels, _: np.array_equal(labels, ours.labels[new.index // 10]),
    )
