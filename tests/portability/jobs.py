"""Calls that together reach every kernel. Each takes a row count and keywords to pass on.

Only NumPy is needed, and no BLAS, so these also run on emulated processors.
"""

from dataclasses import replace
from functools import partial

import numpy as np

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.lloyd import cluster_each
from fastclust._inputs.points import SparsePoints
from fastclust._native.encode import order_columns
from fastclust._native.validity import mean_silhouettes
from fastclust._spaces.metrics import METRICS

# Widths on both sides of each vector length, and of the switches from grid to tree to tiles.
SHAPES = [(1, "f8"), (2, "f8"), (2, "f4"), (3, "f8"), (7, "f4"), (12, "f8"), (37, "f4"), (70, "f8")]
METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median", "genie"]


def points(n_rows, n_columns, dtype):
    """Five blobs. Rounding gives ties and duplicates."""
    rng = np.random.default_rng(n_columns)
    X = rng.uniform(10, 22, (5, n_columns))[np.arange(n_rows) % 5]
    X += rng.standard_normal(X.shape)
    X[::2] = X[::2].round()
    return X.astype(dtype)


def table(n_rows, n_columns, n_values, keep=0.8):
    rng = np.random.default_rng(n_values)
    prototypes = rng.integers(n_values, size=(5, n_columns))[np.arange(n_rows) % 5]
    noise = rng.integers(n_values, size=prototypes.shape)
    return np.where(rng.random(noise.shape) < keep, prototypes, noise)


def baskets(n_rows, **options):
    rng = np.random.default_rng(0)
    pools = rng.integers(100_000, size=(n_rows // 20, 12))
    items = pools[np.arange(n_rows)[:, None] % len(pools), rng.integers(12, size=(n_rows, 9))]
    return fc.Sets.from_baskets(items, **options)


def with_predictions(result, new, n_threads):
    return result, result.predict(new, n_threads=n_threads)


def by_centers(method, shape, n_rows, n_threads):
    X = points(n_rows, *shape)
    return with_predictions(getattr(fc, method)(X, 19, n_threads=n_threads), X + 0.25, n_threads)


def by_table(method, n_rows, n_threads):
    return by_centers(method, (1031, "f4"), min(n_rows, 100), n_threads)


def by_distances(X, n_threads, **metric):
    """All that takes a metric."""
    options = {"n_threads": n_threads, **metric}
    reach = fc.k_distances(X, 6, **options)
    eps = float(np.quantile(reach, 0.7)) or 0.5
    return (
        reach,
        fc.nearest(X, 9, **options),
        with_predictions(fc.leader(X, eps, order="density", **options), X, n_threads),
        fc.neighbor_graph(X, eps, **options),
        with_predictions(fc.dbscan(X, eps, 6, **options), X, n_threads),
        with_predictions(fc.hdbscan(X, assign_noise=True, **options), X, n_threads),
        fc.metrics.dbcv(X, np.arange(len(X)) % 5, dimensions=3, **options),
        with_predictions(fc.kmedoids(X, 5, **options), X, n_threads),
        fc.metrics.silhouette_samples(X, np.arange(len(X)) % 5, **options),
        fc.metrics.incidence_correlation(X, np.arange(len(X)) % 5, **options),
        fc.metrics.cophenetic_correlation(X, fc.linkage(X, "average", **options), **options),
        fc.linkage(X, "single", **options),
    )


def euclidean(shape, n_rows, n_threads):
    X = points(n_rows, *shape)
    trees = [fc.linkage(X, method, n_threads=n_threads) for method in METHODS]
    return by_distances(X, n_threads), tuple(trees), fc.metrics.hopkins(X, n_threads=n_threads)


def other_metric(metric, n_rows, n_threads):
    X = points(n_rows, 2 if METRICS[metric].reads == "angles" else 19, "f8")
    if metric == "haversine":
        X = np.radians(X)
    if metric == "precomputed":
        X = np.abs(X[:, :1] - X[:, 0])
    return by_distances(
        X, n_threads, metric=metric, **{"p": 3} if METRICS[metric].takes_power else {}
    )


def by_pivots(metric, n_rows, n_threads):
    """Over a thousand wide rows are indexed by pivots, or filtered in cells."""
    X, options = points(n_rows + 1100, 77, "f4"), {"metric": metric, "n_threads": n_threads}
    reach = fc.k_distances(X, 6, **options)
    result = fc.dbscan(X, float(np.median(reach)), 6, **options)
    return reach, fc.hdbscan(X, **options), with_predictions(result, X[:100] + 0.25, n_threads)


def sparse_points(metric, n_rows, n_threads):
    X = points(n_rows, 90, "f4")
    X[np.random.default_rng(0).random(X.shape) > 4 / (2 + np.arange(90))] = 0
    rows, options = SparsePoints.of_dense(X), {"metric": metric, "n_threads": n_threads}
    centers = with_predictions(fc.kmeans(rows, 19, **options), rows, n_threads)
    return by_distances(rows, n_threads, metric=metric), fc.nearest(rows, 6, **options), centers


def short_texts(n_rows, n_threads):
    """Few words in common, so that some lists end in strangers."""
    X = points(n_rows, n_rows, "f4")
    X[np.random.default_rng(0).random(X.shape) > 3 / n_rows] = 0
    rows = SparsePoints.of_dense(X)
    return tuple(fc.nearest(rows, k, metric="cosine", n_threads=n_threads) for k in (3, 9))


def unsorted_columns(n_rows, n_threads):
    """Short rows and long ones, which are sorted in different ways."""
    X = points(n_rows, 150, "f4")
    X[::2, 9:] = 0
    forms = SparsePoints.of_dense(X), SparsePoints.of_dense(X.astype(float))
    with start_run(n_threads) as run:
        return tuple(
            order_columns(run, replace(rows, indices=149 - rows.indices)) for rows in forms
        )


def long_lists(n_rows, n_threads):
    """Each query is nearer to every row than to the one before. The longest lists are thinned."""
    X, new = np.arange(n_rows + 300.0)[:, None], np.arange(9000.0, 9020)[:, None]
    return tuple(fc.nearest(X, k, queries=new, n_threads=n_threads) for k in (39, 40))


def few_queries(n_rows, n_threads):
    """By exact tiles, by the sieve and by the join, each in several blocks."""
    shapes = [(2100, 3, "f8", 5), (2100, 13, "f8", 5), (2100, 13, "f4", 5), (1100, 500, "f4", 20)]
    tables = [(points(n_rows + n, d, dtype), count) for n, d, dtype, count in shapes]
    return tuple(
        fc.nearest(X, 4, queries=X[:count] + 0.25, n_threads=n_threads) for X, count in tables
    )


def diffuse(k, n_rows, n_threads):
    X = points(n_rows + 520, 600, "f4")
    X[np.random.default_rng(0).random(X.shape) > 0.03] = 0
    rows = SparsePoints.of_dense(X)
    return fc.kmeans(rows, k, n_threads=n_threads), fc.divisive(rows, 4, n_threads=n_threads)


def many_centers(n_columns, n_rows, n_threads):
    X = points(n_rows + 1200, n_columns, "f8")
    result = fc.kmeans(X, 810, n_init=1, max_iter=3, n_threads=n_threads)
    return with_predictions(result, X + 0.25, n_threads)


def wide_transform(n_rows, n_threads):
    X = points(n_rows, 131, "f4")
    return fc.kmeans(X, 11, n_init=1, max_iter=1).transform(X, n_threads=n_threads)


def chance(n_rows, n_threads):
    """The copies themselves come from LAPACK, whose bits depend on the processor."""
    sets = points(3 * n_rows, 5, "f8").reshape(3, n_rows, 5)
    with start_run(n_threads) as run:
        labels = cluster_each(run, sets, [2, 9], 2)
        return labels, mean_silhouettes(run, sets, np.arange(3.0), labels, 9)


def by_products(n_rows, n_threads):
    X = points(n_rows + 1, 150, "f8") - 16
    X[np.random.default_rng(0).random(X.shape) > 14 / (2 + np.arange(150))] = 0
    X[::9] = X[0] * 1.01 ** X[::9]  # too close for products
    rows, options = SparsePoints.of_dense(X), {"n_threads": n_threads}
    by_cosine = [
        fc.linkage(form, method, metric="cosine", **options)
        for form in (X, rows)
        for method in ("average", "complete")
    ]
    by_cosine.append(fc.linkage(points(210, 40, "f4") - 16, "average", metric="cosine", **options))
    return (*by_cosine, fc.linkage(rows, "ward", **options), fc.linkage(rows, "average", **options))


def in_many_columns(n_columns, n_rows, n_threads):
    """The flat index in 46 columns, and in 260 a table of gaps and a sketch."""
    X = points(n_rows, n_columns, "f4")
    X[::11] *= 1 + np.arange(len(X))[::11, None] % 7
    trees = [fc.linkage(X, method, n_threads=n_threads) for method in ("ward", "median")]
    return *trees, fc.birch(X, 5, n_threads=n_threads), fc.cure(X, 5, n_threads=n_threads)


def by_scans(n_rows, n_threads):
    """Too many columns for the flat index, and too many rows or too little memory for a table."""
    X = np.random.default_rng(0).normal(size=(n_rows + 1540, 66))
    fit = fc.cure(X[:n_rows], 5, sample_size=None, memory=1, n_threads=n_threads)
    return fc.linkage(X, "ward", n_threads=n_threads), fit


def cure_by_vote(n_rows, n_threads):
    return fc.cure(points(n_rows + 2500, 2, "f8"), 5, n_threads=n_threads)


def jaccard(n_rows, n_threads):
    return by_distances(fc.Sets.from_table(table(n_rows, 12, 4)), n_threads, metric="jaccard")


def cf_tree(distance, n_rows, n_threads):
    tree = fc.CFTree(max_entries=n_rows // 4, branching=9, leaf_size=21, distance=distance)
    tree.insert(points(n_rows, 5, "f8"))
    return tree


def rock(make_sets, theta, n_rows, n_threads, **options):
    sets = make_sets(n_rows)
    result = fc.rock(sets, 5, theta=theta, n_threads=n_threads, **options)
    return with_predictions(result, sets, n_threads), fc.links(sets, theta, n_threads=n_threads)


def communities(n_columns, k, n_rows, n_threads):
    """Enough rows to be grouped into leaves."""
    X = points(n_rows + 1100, n_columns, "f4")
    result = fc.communities(X, k, metric="euclidean", n_threads=n_threads)
    return with_predictions(result, X[:50] + 0.25, n_threads), result.cut(40, n_threads=n_threads)


def mixture(n_columns, k, n_rows, n_threads, **options):
    """With gaps, a skewed column and one of codes."""
    X = points(2 * n_rows, n_columns, "f8")
    X[:, 0], X[:, 1] = X[:, 0] ** 2 * X[:, 1] ** 2 * X[:, 2] ** 2, X[:, 1].round() % 4
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    result = fc.mixture(X, k, n_init=2, max_iter=5, n_threads=n_threads, **options)
    return result, result.score_rows(X * 1.5, n_threads=n_threads), result.covariances


def cluster(k, n_rows, n_threads):
    """The reason holds every candidate's score."""
    X = points(n_rows, 2, "f8") * [1, 64]
    return with_predictions(fc.cluster(X, k, n_threads=n_threads), X + 0.25, n_threads)


JOBS = {
    "jaccard": jaccard,
    "short-texts": short_texts,
    "few-queries": few_queries,
    "long-lists": long_lists,
    "unsorted-columns": unsorted_columns,
    "chance": chance,
    "wide-transform": wide_transform,
    "diffuse-3": partial(diffuse, 3),
    "diffuse-70": partial(diffuse, 70),
    "many-centers-2": partial(many_centers, 2),
    "many-centers-3": partial(many_centers, 3),
    "cluster": partial(cluster, 3),
    "cluster-chosen": partial(cluster, None),
}
for shape in SHAPES:
    JOBS["euclidean-{}{}".format(*shape)] = partial(euclidean, shape)
    for method in ("kmeans", "kmedians", "divisive", "birch", "cure"):
        JOBS["{}-{}{}".format(method, *shape)] = partial(by_centers, method, shape)
JOBS |= {name: partial(other_metric, name) for name in METRICS if METRICS[name].reads != "sets"}
JOBS |= {f"pivots-{m}": partial(by_pivots, m) for m in ("euclidean", "manhattan", "cosine")}
JOBS |= {f"sparse-{m}": partial(sparse_points, m) for m in ("euclidean", "cosine")}
JOBS |= {"linkage-products": by_products, "linkage-scans": by_scans, "cure-voted": cure_by_vote}
JOBS |= {f"{m}-by-table": partial(by_table, m) for m in ("kmeans", "divisive")}
JOBS |= {f"hierarchies-{d}": partial(in_many_columns, d) for d in (46, 260)}
JOBS |= {f"tree-D{number}": partial(cf_tree, f"D{number}") for number in range(5)}
JOBS |= {
    "communities": partial(communities, 12, None),
    "communities-given": partial(communities, 37, 7),
    "mixture": partial(mixture, 8, 11),
    "mixture-scanned": partial(mixture, 4, None, covariance="diagonal"),
    "mixture-plain": partial(mixture, 5, 3, covariance="tied", prior=False),
    "mixture-wide": partial(mixture, 45, 3),
    "rock-dense": partial(rock, lambda n: table(n, 12, 3), 0.25),
    "rock-wide": partial(rock, lambda n: table(n, 90, 9), 0.4),
    "rock-refined": partial(rock, lambda n: table(n, 12, 4), 0.4, sample_size=150, refine=True),
    "rock-sparse": partial(rock, baskets, 0.4),
    "rock-weighted": partial(rock, partial(baskets, item_weights="idf"), 0.4),
}
