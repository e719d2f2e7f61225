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
        ({"sample_weight": np.ones(400)}, "no weights"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fc.choose_k(X, **{"candidates": [2, 3]} | options)
