"""A small model of each kind that can be saved, with new data for it.

The data comes from arithmetic, since NumPy's random streams may change between versions.
"""

import numpy as np

import fastclust as fc


def scrambled(n_rows, n_columns, start):
    cells = np.arange(start, start + n_rows * n_columns).reshape(n_rows, n_columns)
    return cells**2 * 7919 % 1009


def points(n_rows, start=0):
    return scrambled(n_rows, 3, start) / 1024 + 3 * np.eye(3)[np.arange(n_rows) % 3]


def codes(n_rows, start=0):
    noise = scrambled(n_rows, 6, start)
    return np.where(noise % 8 == 0, noise % 3, np.arange(n_rows)[:, None] % 3)


def baskets(n_rows, start=0):
    fruit = ["pêche", "梨", "fig"]
    return [
        {f"{fruit[code]} {place}" for place, code in enumerate(row)} for row in codes(n_rows, start)
    ]


def strays(n_rows):
    return [{f"odd {code % 40}" for code in row} | {"fig 0"} for row in scrambled(n_rows, 6, 0)]


def mixed(n_rows, start=0):
    """Words, a column of numbers to be binned, and missing cells."""
    table = np.array(["red", "green", "blue"], object)[codes(n_rows, start)]
    table[:, 0] = points(n_rows, start)[:, 0]
    table[::7, 1] = None
    return table


def wide(n_rows, start=0):
    return scrambled(n_rows, 42, start) / 1024 + np.arange(n_rows)[:, None] % 3


def series(n_rows, start=0):
    return np.cumsum(codes(n_rows, start) - 1.0, axis=1)


def frames(n_rows):
    """The edges of two squares, one inside the other, in unlike units."""
    along = (np.arange(n_rows) + scrambled(n_rows, 1, 0)[:, 0] / 1024) * 8 / n_rows
    edges = np.clip(2 * np.abs((along[:, None] + [0, 2]) % 8 - 4) - 4, -2, 2)
    edges = edges + scrambled(n_rows, 2, 7) / 4096
    return edges * np.where(np.arange(n_rows) % 4, 8, 1)[:, None] * [1, 64]


def distances(new):
    return np.abs(new[:, None] - X).sum(axis=2)


def named(table):
    import pandas as pd

    return pd.DataFrame(table, columns=list("abcdef")[: table.shape[1]]).infer_objects()


def thinned(X, n_empty=3):
    """Sparse, with empty columns after its own."""
    from scipy import sparse

    return sparse.csr_array(np.hstack([np.where(X > 0.5, X, 0), np.zeros((len(X), n_empty))]))


def tree():
    made = fc.CFTree(max_entries=30, branching=3, leaf_size=3)
    made.insert(named(X))
    return made


def weighted_baskets():
    taxonomy = {"fig 0": "figs", "fig 1": "figs", "figs": "fruit"}
    return fc.rock(baskets(60), 3, theta=0.5, taxonomy=taxonomy, item_weights={"fruit": 0.5})


X, NEW = points(60), points(20, start=500) * 1.1
NEW_BASKETS = [*baskets(19, 500), {"never seen"}]

MODELS = {
    "rock-table": (lambda: fc.rock(named(mixed(60)), 3, theta=0.4), mixed(20, 500)),
    "rock-baskets": (weighted_baskets, NEW_BASKETS),
    "rock-presence": (lambda: fc.rock(codes(60) == 1, 3, theta=0.5), codes(20, 500) == 1),
    "rock-series": (
        lambda: fc.rock(fc.Sets.from_series(series(60)), 3, theta=0.5),
        series(20, 500),
    ),
    "rock-points": (lambda: fc.rock(X, 3, metric="euclidean", radius=1.0), NEW),
    "rock-untuned-table": (lambda: fc.rock(named(mixed(90)), 3), mixed(20, 500)),
    "rock-untuned-baskets": (lambda: fc.rock(baskets(90), 3), NEW_BASKETS),
    "rock-outliers": (lambda: fc.rock([*baskets(90), *strays(9)], 3), [*NEW_BASKETS, *strays(2)]),
    "dbscan": (lambda: fc.dbscan(named(X), 0.5, 3), NEW),
    "dbscan-jaccard": (lambda: fc.dbscan(baskets(60), 0.3, 3, metric="jaccard"), NEW_BASKETS),
    "dbscan-precomputed": (
        lambda: fc.dbscan(distances(X), 0.8, 3, metric="precomputed"),
        distances(NEW),
    ),
    "dbscan-hamming": (
        lambda: fc.dbscan(named(codes(60).astype(str)), 0.2, 3, metric="hamming"),
        codes(20, 500).astype(str),
    ),
    "dbscan-sparse": (lambda: fc.dbscan(thinned(X), 0.01, 3, metric="cosine"), thinned(NEW)),
    "hdbscan": (lambda: fc.hdbscan(named(X), 6, sample_weight=np.arange(60) % 4), NEW),
    "communities": (lambda: fc.communities(named(X)), NEW),
    "communities-sparse": (lambda: fc.communities(thinned(X), 3), thinned(NEW)),
    "cut": (lambda: fc.cluster(named(frames(160)), 2), frames(20) * 1.1),
    "birch-described": (lambda: fc.cluster(lambda: [X[:30], X[30:]], 3), NEW),
    "birch": (lambda: fc.birch(named(X), 3), NEW),
    "cure": (lambda: fc.cure(named(X), 3, n_representatives=3), NEW),
    "kmeans": (lambda: fc.kmeans(named(X.astype(np.float32)), 3), NEW),
    "kmeans-sparse": (lambda: fc.kmeans(thinned(X, 5000), 3, metric="cosine"), thinned(NEW, 5000)),
    "kmedoids-gower": (lambda: fc.kmedoids(named(mixed(60)), 3, metric="gower"), mixed(20, 500)),
    "kmedians": (lambda: fc.kmedians(named(X), 3), NEW),
    "kmedoids": (lambda: fc.kmedoids(named(X), 3, metric="minkowski", p=3), NEW),
    "divisive": (lambda: fc.divisive(named(X), 3), NEW),
    "mixture": (lambda: fc.mixture(named(mixed(90))), mixed(20, 500)),
    "mixture-wide": (lambda: fc.mixture(wide(60), 3, covariance="diagonal"), wide(20, 500)),
    "tree": (tree, NEW),
    "tree-empty": (fc.CFTree, NEW),
    "evaluation": (lambda: fc.evaluate(X, np.arange(60) % 3, truth=np.arange(60) % 2), None),
    "leader": (lambda: fc.leader(named(X), 0.7), NEW),
    "neighbors": (lambda: fc.nearest(X, 3), None),
    "k-scan": (lambda: fc.choose_k(X, [2, 3, 4]), None),
    "comparison": (
        lambda: fc.evaluate(X, {"thirds": np.arange(60) % 3, "halves": np.arange(60) // 30}),
        None,
    ),
    "contingency-table": (
        lambda: fc.metrics.contingency_table(mixed(60)[:, 2], np.arange(60) % 4 - 1),
        None,
    ),
}


def answers(name, model):
    """What a saved model must go on giving, as plain values. This feeds a tree the new rows."""
    new = MODELS[name][1]
    if isinstance(model, fc.CFTree):
        before = model.centers.tolist()
        model.insert(new)
        return {"centers": before, "weight after": model.weights.sum() + model.outlier_weight}
    if isinstance(model, fc.Clustering):
        return {"sizes": model.sizes.tolist(), "predictions": model.predict(new).tolist()}
    return {"summary": repr(model)}
