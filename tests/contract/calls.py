"""A small call of every public function, and of each of its internal paths.

The tests of this folder run over these, and `test_interface` fails if a public name has none.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native.neighbors import nearly_nearest
from fastclust._spaces.space import read_space
from tests.portability.jobs import baskets, table
from tests.state import state

N_ROWS = 90


def truth(n_rows):
    return np.arange(n_rows) ** 2 % 7 % 3


def points(n_rows=N_ROWS, n_columns=3):
    """Three blobs of unequal size that touch. Small whole numbers are exact in every type."""
    rng = np.random.default_rng(n_columns)
    spread = 4 * rng.standard_normal((n_rows, n_columns))
    return (30 + 13 * truth(n_rows)[:, None] + spread).round()


def rings(n_rows=N_ROWS):
    """No mixture fits these, and so `cluster` cuts a tree."""
    rows = np.arange(n_rows)
    turns = 2 * np.pi * (rows + np.random.default_rng(0).random(n_rows)) / n_rows
    return (np.c_[np.cos(turns), np.sin(turns)] * np.where(rows % 3, 900, 400)[:, None]).round()


def thin_points(n_rows=N_ROWS):
    X = points(n_rows, 40)
    return sparse.csr_array(np.where(X % 7 == 0, X, 0))


def dated_points(n_rows=N_ROWS):
    return sparse.hstack([thin_points(n_rows), 20240101.0 + np.arange(n_rows)[:, None] % 9], "csr")


def words(n_rows=N_ROWS):
    return sparse.csr_array(1.0 * (np.random.default_rng(0).random((n_rows, 600)) < 0.04))


def distances(n_rows=N_ROWS):
    X = points(n_rows)
    return np.abs(X[:, None] - X).sum(axis=2)


def runs(n_rows=N_ROWS):
    """A graph that chains each ten rows."""
    return sparse.diags_array(np.arange(1.0, n_rows) % 10, offsets=1)


def categories(n_rows=N_ROWS):
    return table(n_rows, 8, 4)


def measures(n_rows=N_ROWS):
    """Numbers, and a column of codes. Unlike points, a table may have gaps and text."""
    return np.column_stack([points(n_rows), truth(n_rows) + np.arange(n_rows) % 2])


def hierarchy(n_rows=N_ROWS):
    return fc.linkage(points(n_rows))


@cache
def made(make, *arguments):
    """Shared between tests, and so read-only."""
    data = make(*arguments)
    if isinstance(data, np.ndarray):
        data.flags.writeable = False
    return data


class Length(float):
    """An argument that scales with the data."""


@dataclass(frozen=True)
class Call:
    """`function(data, *arguments, **keywords)`, where `make(n_rows)` gives the data.

    A `ByRow` argument is made for the data's row count. `unit` scales each `Length`.
    """

    function: Callable
    make: Callable
    arguments: tuple = ()
    keywords: dict = field(default_factory=dict)
    n_rows: int = N_ROWS

    @property
    def data(self):
        return made(self.make, self.n_rows)

    def takes(self, keyword):
        return keyword in inspect.signature(self.function).parameters

    def __call__(self, data, unit=1.0, **options):
        def resolve(value):
            if isinstance(value, ByRow):
                return made(value.make, self.n_rows)
            return value * unit if isinstance(value, Length) else value

        keywords = {name: resolve(value) for name, value in self.keywords.items()} | options
        if self.takes("n_threads"):
            keywords.setdefault("n_threads", 1)
        return self.function(data, *map(resolve, self.arguments), **keywords)

    def resized(self, n_rows):
        return replace(self, n_rows=n_rows)


@dataclass(frozen=True)
class ByRow:
    make: Callable


LABELS, TREE = ByRow(truth), ByRow(hierarchy)
WEIGHTS = ByRow(lambda n_rows: 1.0 + np.arange(n_rows) % 3)


def call(function, make, *arguments, n_rows=N_ROWS, **keywords):
    return Call(function, make, arguments, keywords, n_rows)


def insert(X, sample_weight=None, *, progress=False, **options):
    tree = fc.CFTree(**{"max_entries": 30, "branching": 4, "leaf_size": 4} | options)
    tree.insert(X, sample_weight, progress=progress)
    return tree


def merge(X, *, progress=False):
    tree = insert(X)
    tree.merge(insert(X, max_entries=50), progress=progress)
    return tree


def cluster(X, *, n_threads=None, progress=False):
    return insert(X).cluster(3, condense_to=20, n_threads=n_threads, progress=progress)


def recut(data, *, n_threads=None, progress=False):
    result = fc.rock(data, 5, theta=0.3, sample_size=40)
    return result.cut(data, 3, n_threads=n_threads, progress=progress)


def cut_levels(X, eps):
    return fc.hdbscan(X, n_threads=1).cut(eps, 4)


def cut_communities(X, *, n_threads=None, progress=False):
    result = fc.communities(X, 3, metric="euclidean", n_threads=1)
    return result.cut(5, n_threads=n_threads, progress=progress)


def descend(X, *, n_threads=None, progress=False):
    """Only far more rows would make `nearest(exact=False)` take this path."""
    with start_run(n_threads, progress) as run:
        return nearly_nearest(run, read_space(X), 4, 4, 2, 0, "halves")


def describe(data):
    return fc.rock(data, 5, theta=0.4).describe()


def ask_mixture(method):
    def ask(new, *, n_threads=None, progress=False):
        return getattr(result_of("mixture"), method)(new, n_threads=n_threads, progress=progress)

    return ask


m = fc.metrics
one_start = partial(fc.kmeans, n_clusters=3, n_init=1, n_threads=1)

# By public name.
PUBLIC = {
    "cluster": call(fc.cluster, rings, 2, n_rows=240),
    "rock": call(fc.rock, categories, 5, theta=0.4),
    "RockResult.cut": call(recut, categories),
    "RockResult.describe": call(describe, categories),
    "mixture": call(fc.mixture, measures, 3, n_init=2),
    "MixtureResult.predict_proba": call(ask_mixture("predict_proba"), measures),
    "MixtureResult.score_rows": call(ask_mixture("score_rows"), measures),
    "links": call(fc.links, categories, 0.4),
    "dbscan": call(fc.dbscan, points, Length(5), 4),
    "hdbscan": call(fc.hdbscan, points, 8),
    "HDBSCANResult.cut": call(cut_levels, points, Length(5)),
    "communities": call(fc.communities, points, 3, metric="euclidean"),
    "CommunitiesResult.cut": call(cut_communities, points),
    "birch": call(fc.birch, points, 3, max_entries=30),
    "cure": call(fc.cure, points, 3),
    "kmeans": call(fc.kmeans, points, 3, n_init=2),
    "kmedians": call(fc.kmedians, points, 3, n_init=2),
    "kmedoids": call(fc.kmedoids, points, 3, n_init=2),
    "divisive": call(fc.divisive, points, 3, n_init=1),
    "linkage": call(fc.linkage, points),
    "cut": call(fc.cut, hierarchy, 4),
    "CFTree.insert": call(insert, points),
    "CFTree.merge": call(merge, points),
    "CFTree.cluster": call(cluster, points),
    "neighbor_graph": call(fc.neighbor_graph, points, Length(5)),
    "k_distances": call(fc.k_distances, points, 4),
    "leader": call(fc.leader, points, Length(15)),
    "nearest": call(fc.nearest, points, 4),
    "suggest_eps": call(fc.suggest_eps, points),
    "evaluate": call(fc.evaluate, points, LABELS, truth=LABELS),
    "choose_k": call(fc.choose_k, points, [2, 3], n_init=1),
    "Sets.from_table": call(fc.Sets.from_table, categories),
    "Sets.from_baskets": call(fc.Sets.from_baskets, lambda n: categories(n) * 7),
    "Sets.from_pairs": call(fc.Sets.from_pairs, lambda n: np.arange(n) // 3, LABELS),
    "Sets.from_matrix": call(fc.Sets.from_matrix, lambda n: categories(n) % 2),
    "Sets.from_series": call(fc.Sets.from_series, partial(points, n_columns=9)),
    "metrics.rock_criterion": call(m.rock_criterion, categories, LABELS, 0.4),
    "metrics.cophenetic_correlation": call(m.cophenetic_correlation, points, TREE),
    "metrics.cophenetic_distances": call(m.cophenetic_distances, hierarchy),
    "metrics.dbcv": call(m.dbcv, points, LABELS),
    "metrics.adjusted_mutual_info": call(
        m.adjusted_mutual_info, lambda n: np.arange(n) % 4, LABELS
    ),
    "metrics.hopkins": call(m.hopkins, points),
    "metrics.compare_with_random": call(m.compare_with_random, points, one_start, n_trials=2),
}
for score in (
    *(m.sse, m.ssb, m.sae, m.calinski_harabasz, m.davies_bouldin),
    *(m.silhouette, m.silhouette_samples, m.incidence_correlation),
):
    PUBLIC[f"metrics.{score.__name__}"] = call(score, points, LABELS)
for score in (m.cohesion, m.separation, m.validity):
    PUBLIC[f"metrics.{score.__name__}"] = call(score, points, LABELS, by="graph")
for score in (m.purity, m.entropy, m.adjusted_rand, m.normalized_mutual_info, m.contingency_table):
    PUBLIC[f"metrics.{score.__name__}"] = call(score, lambda n: np.arange(n) % 4, LABELS)

# Other ways through the same functions, which read and keep their rows differently.
VARIANTS = {
    "kmedoids-gower": call(fc.kmedoids, categories, 3, metric="gower", n_init=1),
    "cluster-chosen": call(fc.cluster, rings, n_rows=240),
    "rock-untuned": call(fc.rock, categories, 5),
    "rock-sampled": call(fc.rock, categories, 5, theta=0.3, sample_size=60),
    "rock-points": call(fc.rock, points, 3, metric="euclidean", radius=Length(9)),
    "rock-precomputed": call(fc.rock, distances, 3, metric="precomputed", radius=Length(14)),
    "links-points": call(fc.links, points, metric="euclidean", radius=Length(5)),
    "dbscan-precomputed": call(fc.dbscan, distances, Length(7), 4, metric="precomputed"),
    "dbscan-jaccard": call(fc.dbscan, categories, 0.45, 4, metric="jaccard"),
    "hdbscan-untuned": call(fc.hdbscan, points, assign_noise=True),
    "hdbscan-precomputed": call(fc.hdbscan, distances, 8, metric="precomputed"),
    "hdbscan-jaccard": call(fc.hdbscan, categories, 8, metric="jaccard"),
    "communities-chosen": call(fc.communities, distances, metric="precomputed"),
    "communities-jaccard": call(fc.communities, categories, 5, metric="jaccard"),
    "leader-density": call(fc.leader, points, Length(15), order="density"),
    "leader-precomputed": call(fc.leader, distances, Length(25), metric="precomputed"),
    "cure-sampled": call(fc.cure, points, 3, sample_size=60, n_partitions=2),
    "kmedoids-sampled": call(fc.kmedoids, points, 3, sample_size=40, n_init=2),
    "kmedoids-precomputed": call(fc.kmedoids, distances, 3, metric="precomputed", n_init=1),
    "kmedoids-jaccard": call(fc.kmedoids, categories, 5, metric="jaccard", n_init=1),
    **{
        f"linkage-{method}-connected": call(fc.linkage, points, method, connectivity=ByRow(runs))
        for method in ("single", "average", "ward")
    },
    "linkage-lines": call(fc.linkage, distances, "single", metric="precomputed"),
    "linkage-squares": call(fc.linkage, distances, "ward", metric="precomputed"),
    "linkage-precomputed": call(fc.linkage, distances, "average", metric="precomputed"),
    **{
        f"linkage-{method}": call(fc.linkage, points, method)
        for method in ("single", "complete", "average", "centroid", "genie")
    },
    "silhouette-precomputed": call(m.silhouette, distances, LABELS, metric="precomputed"),
    "validity-means": call(m.validity, points, LABELS),
    "evaluate-jaccard": call(fc.evaluate, categories, LABELS, metric="jaccard"),
}
CALLS = PUBLIC | VARIANTS


def crowds(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 50))
    return X[np.arange(n_rows) % 3] + 1e-5 * X


def one_hot(n_rows):
    codes = np.random.default_rng(0).integers(50, size=(n_rows, 2))
    return np.eye(50)[codes].reshape(n_rows, 100)


def columns(n_columns):
    return partial(points, n_columns=n_columns)


def unclustered(n_rows):
    return np.random.default_rng(0).random((n_rows, 66))


def heavy_tails(n_rows):
    return np.random.default_rng(0).standard_cauchy((n_rows, 3))


def signs(n_rows):
    return np.random.default_rng(0).integers(2, size=(n_rows, 40)) * 2.0 - 1


def rare_items(n_rows):
    """Groups of four rows, with so few items in common that the join goes by prefixes."""
    rows = np.arange(n_rows)[:, None]
    return fc.Sets.from_baskets(np.hstack([rows // 4, rows // 4 + n_rows, rows + 2 * n_rows]))


def line(n_rows):
    return np.arange(n_rows, dtype=np.float32)[:, None]


def many(n_rows):
    """Enough labels to be sorted by radix."""
    return np.arange(n_rows) // 2


# Paths that differ only inside the core: by index, kernel or store.
PATHS = {
    "rock-lists": call(fc.rock, baskets, 15, theta=0.4, n_rows=300),
    "rock-idf": call(fc.rock, categories, 5, theta=0.3, item_weights="idf", weed_at=20),
    "rock-series": call(fc.rock, lambda n: fc.Sets.from_series(points(n, 6)), 3, theta=0.6),
    "rock-refined-sample": call(fc.rock, categories, 4, theta=0.3, sample_size=60, refine=True),
    "rock-similarity": call(
        fc.rock, lambda n: 1 / (1 + distances(n)), 3, metric="similarity", theta=0.07
    ),
    "links-lists": call(fc.links, baskets, 0.4, n_rows=300),
    "criterion-prefixes": call(m.rock_criterion, rare_items, LABELS, 0.5, n_rows=12_000),
    "rock-equal-rows": call(fc.rock, lambda n: categories(n)[:, :1], 4, theta=1.0),
    "rock-long-chain": call(fc.rock, line, 2, metric="euclidean", radius=3, n_rows=1100),
    "rock-one-component": call(fc.rock, line, 2, metric="euclidean", radius=30, n_rows=600),
    "dbscan-dense": call(fc.dbscan, columns(8), 25, 300, n_rows=1100),
    "dbscan-grid": call(fc.dbscan, columns(2), 2, sample_weight=WEIGHTS, n_rows=600),
    "dbscan-tree": call(fc.dbscan, columns(8), 13, n_rows=300),
    "dbscan-scan": call(fc.dbscan, columns(40), 33),
    "dbscan-pivots": call(fc.dbscan, columns(20), 20, n_rows=1200),
    "dbscan-cosine": call(fc.dbscan, points, 0.001, metric="cosine"),
    "dbscan-geographic": call(fc.dbscan, columns(2), 3e5, metric="geographic"),
    "dbscan-lists": call(fc.dbscan, baskets, 0.6, metric="jaccard", n_rows=300),
    "dbscan-graph": call(
        fc.dbscan, lambda n: fc.neighbor_graph(points(n), 5).to_scipy(), 5, metric="precomputed"
    ),
    "hdbscan-weighted": call(fc.hdbscan, points, 8, sample_weight=WEIGHTS),
    "hdbscan-join": call(fc.hdbscan, columns(40), 8, n_rows=200),
    "hdbscan-pivots": call(fc.hdbscan, crowds, 8, n_rows=1100),
    "hdbscan-one-hot": call(fc.hdbscan, one_hot, 8, n_rows=520),
    "hdbscan-graph": call(
        fc.hdbscan, lambda n: fc.nearest(points(n), 6).to_scipy(), 8, metric="precomputed"
    ),
    "graph-pivots": call(fc.neighbor_graph, columns(20), 15, n_rows=1100),
    "graph-jaccard": call(fc.neighbor_graph, categories, 0.5, metric="jaccard"),
    "nearest-queries": call(fc.nearest, points, 4, queries=points(3), n_rows=200),
    "nearest-few-queries": call(fc.nearest, points, 4, queries=points(33), n_rows=1600),
    "nearest-matrix": call(fc.nearest, columns(64), 12),
    "nearest-descent": call(descend, columns(12), n_rows=100),
    "leader-halves": call(fc.leader, columns(20), 25, order="density", n_rows=400),
    "k_distances-pivots": call(fc.k_distances, columns(20), 4, n_rows=1100),
    "k_distances-jaccard": call(fc.k_distances, categories, 4, metric="jaccard"),
    "k_distances-precomputed": call(fc.k_distances, distances, 4, metric="precomputed"),
    "birch-outliers": call(fc.birch, points, 3, max_entries=12, outlier_factor=2, refine_passes=2),
    "birch-memory": call(fc.birch, columns(20), 3, memory="60kB", branching=4, leaf_size=4),
    "mixture-wide": call(fc.mixture, columns(45), 2, n_init=1),
    "mixture-scanned": call(fc.mixture, measures, prior=False, covariance="tied", n_init=1),
    "cure-wide": call(fc.cure, columns(40), 3),
    "kmeans-searched": call(fc.kmeans, points, 2, n_rows=1100),
    "kmedians-searched": call(fc.kmedians, columns(33), 3, sample_weight=WEIGHTS),
    "kmeans-transform": call(
        lambda X, **options: one_start(X).transform(X, **options), columns(130)
    ),
    "kmeans-by-table": call(fc.kmeans, columns(130), 3),
    "divisive-wide": call(fc.divisive, columns(4100), 3, n_rows=30),
    "kmeans-diffuse": call(fc.kmeans, words, 4),
    "kmeans-swept": call(fc.kmeans, points, 800, init="random", n_init=1, max_iter=1, n_rows=1100),
    "divisive-sampled": call(fc.divisive, points, 3, n_rows=600),
    "divisive-sparse": call(fc.divisive, thin_points, 3),
    "kmeans-coarse": call(fc.kmeans, columns(33), 40, n_init=1, max_iter=3, n_rows=300),
    "kmeans-weighted": call(fc.kmeans, points, 3, init="random", n_init=1, sample_weight=WEIGHTS),
    "kmeans-emptied": call(fc.kmeans, points, 3, init=[[30] * 3, [50] * 3, [900] * 3]),
    "kmedians-weighted": call(fc.kmedians, points, 3, n_init=1, sample_weight=WEIGHTS),
    "kmedoids-stored": call(fc.kmedoids, points, 3, metric="minkowski", p=3, n_init=1),
    "linkage-prim": call(fc.linkage, columns(20), "single", metric="manhattan"),
    "linkage-blocks": call(fc.linkage, columns(1), "average", n_rows=1024),
    "linkage-scan": call(fc.linkage, unclustered, n_rows=1560),
    "linkage-scan-centroid": call(fc.linkage, unclustered, "centroid", n_rows=1560),
    "linkage-wide": call(fc.linkage, columns(40), sample_weight=WEIGHTS),
    "linkage-table": call(fc.linkage, columns(48)),
    "birch-guided": call(fc.birch, heavy_tails, 3, n_rows=200),
    "birch-put-off": call(fc.birch, columns(48), 3),
    "cure-table": call(fc.cure, columns(256), 3),
    "linkage-products": call(fc.linkage, columns(40), "average", metric="cosine"),
    "linkage-chain": call(fc.linkage, columns(40), "average", metric="cosine", n_rows=200),
    "linkage-farthest": call(
        fc.linkage, lambda n: sparse.csr_array(columns(40)(n)), "complete", metric="cosine"
    ),
    "linkage-close-call": call(fc.linkage, signs, "average", metric="cosine"),
    "linkage-sparse-blocks": call(fc.linkage, lambda n: sparse.csr_array(signs(n) / 3), "average"),
    "linkage-postings": call(fc.linkage, lambda n: sparse.csr_array(signs(n)), "average"),
    "cut-many": call(fc.cut, hierarchy, 70),
    "choose_k-birch": call(fc.choose_k, points, [2, 3], method=fc.birch),
    "silhouette-cosine": call(m.silhouette, points, LABELS, metric="cosine"),
    "silhouette-near": call(m.silhouette, columns(8), LABELS, n_rows=1024),
    "silhouette-matrix": call(m.silhouette, columns(130), LABELS),
    "silhouette-many": call(m.silhouette, points, ByRow(many), n_rows=200),
    "validity-medoids": call(m.validity, points, LABELS, metric="manhattan"),
    "hopkins-jaccard": call(m.hopkins, categories, metric="jaccard"),
    "baskets-many-items": call(
        fc.Sets.from_baskets, lambda n: np.arange(n * 99).reshape(n, 99) ** 3
    ),
    "table-text": call(fc.Sets.from_table, lambda n: categories(n).astype(str)),
    "table-objects": call(fc.Sets.from_table, lambda n: categories(n).astype(str).astype(object)),
    "table-bins": call(fc.Sets.from_table, lambda n: points(n) / 7, item_weights="idf"),
    "baskets-taxonomy": call(
        fc.Sets.from_baskets, lambda n: list(map(set, categories(n).tolist())), taxonomy={0: 9}
    ),
}
PATHS |= {
    "nearest-sparse": call(fc.nearest, thin_points, 4, metric="cosine"),
    "nearest-unsorted": call(fc.nearest, lambda n: thin_points(n)[:, np.arange(40) * 7 % 40], 4),
    "dbscan-sparse": call(fc.dbscan, thin_points, 0.2, 4, metric="cosine"),
    "communities-sparse": call(fc.communities, thin_points, 3),
    "communities-leaves": call(fc.communities, columns(8), 3, n_neighbors=4, n_rows=1100),
    "communities-flat": call(fc.communities, columns(2), metric="euclidean", n_rows=1300),
    "communities-similarity": call(fc.communities, runs, metric="similarity"),
    "kmeans-sparse": call(fc.kmeans, thin_points, 3, n_init=1),
    "kmeans-shifted": call(fc.kmeans, dated_points, 3, n_init=1),
    "dbscan-shifted": call(fc.dbscan, dated_points, 30, 4),
    "silhouette-shifted": call(m.silhouette, dated_points, LABELS),
    "kmeans-cosine": call(fc.kmeans, points, 3, metric="cosine", n_init=1),
}
EVERY_PATH = CALLS | PATHS

_FITS = (
    fc.rock,
    fc.hdbscan,
    fc.communities,
    fc.dbscan,
    fc.birch,
    fc.cure,
    fc.kmeans,
    fc.kmedians,
    fc.kmedoids,
    fc.divisive,
)


def fits(call):
    """Whether the call gives a `Clustering`."""
    return call.function in (*_FITS, fc.leader, fc.mixture, fc.cluster, cluster)


@cache
def result_of(name):
    call = EVERY_PATH[name]
    return call(call.data)


@cache
def _predict_of(name):
    def predict(new, *, n_threads=None, progress=False):
        return result_of(name).predict(new, n_threads=n_threads, progress=progress)

    return predict


def with_predict(calls):
    """The calls, and `predict` on the result of each that has one."""
    return calls | {
        f"{name}.predict": Call(_predict_of(name), call.make, n_rows=call.n_rows)
        for name, call in calls.items()
        if fits(call)
    }


def each(calls, holds=lambda call: True):
    """Runs a test for each call of which something holds."""
    chosen = {name: call for name, call in calls.items() if holds(call)}
    return pytest.mark.parametrize("call", chosen.values(), ids=chosen)


def reads(*makers):
    return lambda call: call.make in makers


def assert_same(result, expected, what=""):
    same = state(result) == state(expected)  # too long for pytest to show
    assert same, f"the results differ: {what}"
