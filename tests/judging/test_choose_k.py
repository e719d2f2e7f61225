import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust import metrics
from tests.helpers import col

X, TRUTH = fc.datasets.make_blobs(400, 4, separation=15)


def test_finds_15_on_s1(data_dir):
    scan = fc.choose_k(pd.read_csv(data_dir / "s1.csv").drop(columns="class"), range(2, 21))
    assert (scan.best, scan.elbow) == (15, 15)


@pytest.mark.parametrize(
    "method",
    [fc.kmeans, fc.kmedians, fc.kmedoids, fc.divisive, fc.birch, fc.cure, fc.linkage, "average"],
    ids=lambda method: getattr(method, "__name__", method),
)
def test_every_method_finds_the_blobs(method):
    scan = fc.choose_k(X, range(1, 9), method=method)
    assert (scan.best, scan.elbow) == (4, 4)
    assert scan.n_clusters.tolist() == list(range(1, 9)) and np.isnan(scan.silhouettes[0])
    assert metrics.adjusted_rand(TRUTH, scan.labels) == 1
    assert scan.silhouettes[3] == pytest.approx(metrics.silhouette(X, TRUTH))
    by_method = {fc.kmedians: metrics.sae(X, TRUTH), fc.kmedoids: fc.kmedoids(X, 4).cost}
    assert scan.errors[3] == pytest.approx(by_method.get(method, metrics.sse(X, TRUTH)))


def test_rock_on_a_table():
    table, truth = fc.datasets.make_table(300, 3)
    scan = fc.choose_k(table, [2, 3, 4], method=fc.rock)
    assert (scan.best, scan.metric, scan.error_name) == (3, "jaccard", "dispersion")
    assert metrics.adjusted_rand(truth, scan.labels) > 0.95
    within = metrics.cohesion(table, scan.labels, by="graph", metric="jaccard", per_cluster=True)
    assert scan.errors[1] == pytest.approx((2 * within / np.bincount(scan.labels)).sum())


def test_cutting_rocks_merges_is_fitting_again():
    table, _ = fc.datasets.make_table(300, 4, fidelity=0.7)
    options = {"theta": 0.3, "item_weights": "idf"}
    sets = fc.Sets.from_table(table, item_weights="idf")
    expected = [metrics.silhouette(sets, fc.rock(table, k, **options).labels) for k in (2, 3, 4)]
    scan = fc.choose_k(table, [2, 3, 4], method=fc.rock, **options)
    assert scan.silhouettes == pytest.approx(expected)


def test_a_hierarchy_is_built_once_with_the_options_given(monkeypatch):
    linkage, calls = fc.linkage, []

    def spy(X, method, metric, n_threads):
        calls.append((method, metric))
        return linkage(X, method, metric=metric)

    monkeypatch.setattr(sys.modules[linkage.__module__], "linkage", spy)
    scan = fc.choose_k(
        X, [5, 3, 4, 4], method=partial(linkage, method="single"), metric="manhattan"
    )
    assert calls == [("single", "manhattan")] and scan.candidates.tolist() == [3, 4, 5]


def test_coverage_stands_beside_the_score():
    def drops_rows(X, k):
        return np.where((k > TRUTH) & (np.arange(400) % k == 0), TRUTH, -1) if k < 4 else TRUTH % 3

    scan = fc.choose_k(X, [2, 4], method=drops_rows)
    assert scan.best == 2 and scan.coverage.tolist() == [np.mean(drops_rows(X, 2) >= 0), 1]
    assert "flatters" in repr(scan) and "100.0%" in repr(scan)
    assert scan.to_frame()["clusters"].tolist() == [2, 3]


def test_large_inputs_are_sampled_and_the_scan_says_so():
    stages = []
    scan = fc.choose_k(X, [3, 4, 5], sample_size=200, progress=lambda *step: stages.append(step))
    assert scan.best == 4 and f"from a sample of {scan.sample_size}" in repr(scan)
    assert stages[-1] == ("scanning", 3, 3)
    assert fc.choose_k(X, [3, 4]).sample_size is None


def test_curves_without_an_ordinary_bend():
    assert (lambda scan: (scan.best, scan.elbow))(fc.choose_k(X, [1])) == (None, None)
    with pytest.warns(fc.ClusteringWarning):
        scan = fc.choose_k(col(1, 1, 1, 2, 2, 2), [1, 2, 3, 4], method=fc.divisive)
    assert (scan.best, scan.elbow) == (2, 2)
    assert fc.choose_k(col(0, 1, 20, 21, 40, 41), range(1, 7)).elbow == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": 5}, "such as range"),
        ({"candidates": []}, "empty"),
        ({"candidates": [2, 401]}, "only 400"),
        ({"candidates": [0]}, "at least 1"),
        ({"method": fc.dbscan}, "suggest_eps"),
        ({"method": "kmeans"}, "ward"),
        ({"method": fc.estimators.KMeans}, "fit_predict"),
        ({"sample_weight": np.ones(399)}, "sample_weight"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fc.choose_k(X, **{"candidates": [2, 3]} | options)


def shuffled_table(rng):
    table = np.c_[fc.datasets.make_blobs(600, 3, separation=2)[0], rng.poisson(2, 600)]
    return rng.permuted(np.c_[table, rng.lognormal(0, 0.7, 600)], axis=0)


STRUCTURELESS = {
    "gaussian": lambda rng: rng.normal(size=(2000, 2)),
    "few rows": lambda rng: rng.normal(size=(60, 3)),
    "wide": lambda rng: rng.normal(size=(150, 200)),
    "tilted": lambda rng: rng.normal(size=(800, 3)) @ rng.normal(size=(3, 3)),
    "square": lambda rng: rng.random((2000, 2)),
    "line": lambda rng: rng.random((500, 1)),
    "skewed": lambda rng: rng.exponential(size=(800, 3)),
    "long tails": lambda rng: rng.lognormal(0, 1.5, (1500, 2)),
    "wide, long tails": lambda rng: rng.lognormal(size=(200, 20)),
    "codes": lambda rng: rng.integers(4, size=(600, 6)),
    "shuffled": shuffled_table,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", STRUCTURELESS)
def test_structureless_data_is_one_cluster(kind, seed):
    rows = STRUCTURELESS[kind](np.random.default_rng(seed))
    scan = fc.choose_k(rows, range(1, 9), random_state=seed)
    assert (scan.best, scan.has_clusters) == (1, False) and not scan.labels.any()


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_table_of_categories_is_one_cluster(seed):
    table, _ = fc.datasets.make_table(300, 3, random_state=seed)
    shuffled = np.random.default_rng(seed).permuted(table, axis=0)
    for options in ({"method": fc.rock}, {"method": fc.kmedoids, "metric": "hamming"}):
        assert fc.choose_k(table, range(1, 5), **options).best == 3
        assert fc.choose_k(shuffled, range(1, 5), **options).best == 1


@pytest.mark.parametrize("metric", ["precomputed", "cosine", "manhattan", "geographic"])
def test_one_cluster_under_other_metrics_and_methods(metric):
    cloud = np.random.default_rng(0).normal(size=(400, 2))
    for rows, k in ((cloud + np.array([0, 60]), 1), (cloud + [[0, 60], [30, 50]] * 200, 2)):
        data = np.linalg.norm(rows[:, None] - rows, axis=2) if metric == "precomputed" else rows
        assert fc.choose_k(data, range(1, 6), method="average", metric=metric).best == k


def test_without_1_among_the_candidates_the_scan_says_so():
    scan = fc.choose_k(STRUCTURELESS["square"](np.random.default_rng(0)), range(2, 6))
    assert scan.best in range(2, 6) and "No k stands out" in repr(scan)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("apart", "n_other"), [(4.5, 1000), (30, 40), (1000, 2)])
def test_close_or_small_clusters_are_not_put_down_to_chance(seed, apart, n_other):
    rows = np.random.default_rng(seed).normal(size=(2000, 2))
    rows[:n_other, 0] += apart
    assert fc.choose_k(rows, range(1, 6), random_state=seed).best == 2


@pytest.mark.parametrize("seed", range(3))
def test_groups_of_groups_do_not_hide_the_clusters(data_dir, seed):
    rows = pd.read_csv(data_dir / "shapes" / "sipu-unbalance.csv").drop(columns="class")
    assert fc.choose_k(rows, range(1, 13), random_state=seed).best == 8


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedoids, fc.birch])
def test_weights_are_copies(method):
    weights = np.where(TRUTH == 0, 0, 1 + np.arange(400) % 3)
    weighted = fc.choose_k(X, [1, 2, 3], method=method, sample_weight=weights)
    copied = fc.choose_k(np.repeat(X, weights, axis=0), [1, 2, 3], method=method)
    assert (weighted.best, weighted.sample_size, len(weighted.labels)) == (3, None, 400)
    assert weighted.silhouettes[1:] == pytest.approx(copied.silhouettes[1:])
    assert weighted.errors == pytest.approx(copied.errors)


def test_fractional_and_heavy_weights_make_no_clusters():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(150, 2)), rng.uniform(0.2, 1, 150)
    for scale in (1e-6, 1, 1e6):
        scan = fc.choose_k(rows, range(1, 6), sample_weight=weights * scale, sample_size=1500)
        assert scan.best == 1 and "estimated" in repr(scan)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_tight_and_far_rows_are_a_cluster(seed):
    X = np.random.default_rng(seed).normal(size=(2010, 2))
    X[:10] += 60
    assert fc.choose_k(X, range(1, 5)).best == 2
