"""Baskets and tables of categories."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from kmodes.kmodes import KModes
from scipy import sparse
from sklearn import cluster
from sklearn.preprocessing import OneHotEncoder

import fastclust as fc
from bench.sweep.case import Race, cases, close, mostly_equal
from bench.sweep.peers import one_hot_baskets
from bench.workloads import sparse_links_baseline


def _as_sets(data: Any) -> Any:
    return fc.Sets.from_baskets(data) if isinstance(data, list) else fc.Sets.from_table(data)


def _flags(sets: fc.Sets) -> Any:
    flags = np.zeros((len(sets), sets.rows.indices.max() + 1), np.float32)
    flags[np.repeat(np.arange(len(sets)), np.diff(sets.rows.indptr)), sets.rows.indices] = 1
    return flags


def _kth_by_products(flags: Any, k: int) -> Any:
    sizes, parts = flags.sum(1), []
    for start in range(0, len(flags), 256):
        shared = flags[start : start + 256] @ flags.T
        shared /= shared - sizes - sizes[start : start + 256, None]
        parts.append(1 + np.partition(shared, k - 1)[:, k - 1])
    return np.concatenate(parts)


@cases("Sets.from_baskets", "retail")
def from_baskets(baskets: Any) -> Race:
    peers = {"scikit-learn": lambda: one_hot_baskets(baskets).nnz}
    return Race(lambda: len(fc.Sets.from_baskets(baskets).rows.indices), peers, close)


@cases("Sets.from_pairs", "labels-500000x20000")
def from_pairs(pair: Any) -> Race:
    def by_pandas() -> int:
        rows, columns = (pd.factorize(values)[0] for values in pair)
        return sparse.csr_array((np.ones(len(rows), bool), (rows, columns))).nnz

    peers = {"pandas and SciPy": by_pandas}
    return Race(lambda: len(fc.Sets.from_pairs(*pair).rows.indices), peers, close)


@cases("Sets.from_table, from {}", ("mushroom", "pandas"), ("adult", "polars"))
def from_table(frame: Any, library: str) -> Race:
    frame = frame.select_dtypes(exclude="number").fillna("none")
    peers = {"scikit-learn": lambda: OneHotEncoder().fit_transform(frame).shape[1]}
    if library == "polars":
        frame = pl.from_pandas(frame)
        peers = {"to_dummies": lambda: frame.to_dummies().width}
    return Race(lambda: fc.Sets.from_table(frame).n_items, peers, close)


@cases("k_distances, jaccard", "groceries", "mushroom")
def k_distances(data: Any) -> Race:
    sets = _as_sets(data)
    flags = _flags(sets)
    peers = {"NumPy's products": lambda: _kth_by_products(flags, 5)}
    return Race(lambda: fc.k_distances(sets, 5, metric="jaccard"), peers, close)


@cases("nearest, jaccard, k {}", ("wordsets-4000x300", 10))
def nearest(baskets: Any, k: int) -> Race:
    sets, flags = _as_sets(baskets), one_hot_baskets(list(map(set, baskets))).astype(np.float32)

    def by_products() -> Any:
        shared, sizes = (flags @ flags.T).toarray(), flags.sum(1)
        return 1 + np.partition(shared / (shared - sizes - sizes[:, None]), k - 1)[:, k - 1]

    peers = {"SciPy's products": by_products}
    return Race(lambda: fc.nearest(sets, k, metric="jaccard").distances[:, -1], peers, close)


@cases("dbscan, jaccard, eps {}", ("groceries", 0.45), ("mushroom", 0.2))
def density(data: Any, eps: float) -> Race:
    sets = _as_sets(data)
    flags = _flags(sets)
    peers = {"NumPy's products, core rows alone": lambda: _kth_by_products(flags, 5) <= eps}
    return Race(lambda: fc.dbscan(sets, eps, metric="jaccard").is_core, peers, mostly_equal)


@cases("links, theta {}", ("groceries", 0.6))
def links(baskets: Any, theta: float) -> Race:
    matrix = one_hot_baskets(baskets).astype(np.int32)
    return Race(
        lambda: fc.links(matrix, theta=theta),
        {"SciPy": lambda: sparse_links_baseline(matrix, theta)},
        lambda ours, theirs: ours.data.sum() == theirs.sum() - theirs.diagonal().sum(),
    )


def _has_clusters(k: int) -> Any:
    return lambda ours, theirs: ours.n_clusters == k == len(set(theirs))


@cases("rock, k {}", ("votes", 2), ("votes", 4), ("mushroom", 10))
def rock_on_tables(frame: Any, k: int) -> Race:
    text = frame.fillna("none").to_numpy(str)
    peers = {"kmodes": lambda: KModes(k, n_init=1, random_state=0).fit_predict(text)}
    return Race(lambda: fc.rock(frame, k), peers, _has_clusters(k))


@cases("rock, k {}", ("groceries", 10), ("retail", 10), ("500 of retail", 5))
def rock_on_baskets(baskets: Any, k: int) -> Race:
    def one_hot_k_means() -> Any:
        flags = one_hot_baskets(baskets).astype(np.float32)
        return cluster.KMeans(k, n_init=10, random_state=0).fit_predict(flags)

    peers = {"one-hot k-means, 10 starts": one_hot_k_means}
    return Race(lambda: fc.rock(baskets, k), peers, _has_clusters(k))
