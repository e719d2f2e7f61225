import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._density import eps as choice
from fastclust._density import refits
from fastclust._spaces.space import read_space
from tests.helpers import col


def blobs_in_noise(n, d, noise):
    rng = np.random.default_rng(d)
    truth = np.where(rng.random(n) < noise, -1, rng.integers(4, size=n))
    X = 20 * np.c_[truth // 2, truth % 2, np.zeros((n, d - 2))] + rng.normal(size=(n, d))
    X[truth < 0] = rng.uniform(-20, 40, (np.sum(truth < 0), d))
    return X, truth


@pytest.mark.parametrize(("n", "d", "noise"), [(30_000, 2, 0.05), (3000, 2, 0.3), (2000, 30, 0.1)])
def test_blobs_are_told_from_noise(n, d, noise):
    X, truth = blobs_in_noise(n, d, noise)
    assert adjusted_rand_score(truth, fc.dbscan(X, fc.suggest_eps(X, 15), 15).labels) > 0.85


@pytest.mark.parametrize(("d", "noise"), [(2, 0), (2, 0.1), (3, 0), (16, 0)])
def test_the_edges_of_blobs_are_not_left_in_fragments(d, noise):
    X, truth = blobs_in_noise(10_000, d, noise)
    result = fc.dbscan(X, fc.suggest_eps(X, 10), 10)
    assert result.n_clusters == 4
    assert np.mean(result.labels[truth >= 0] < 0) < 0.06


def test_copies_and_a_wild_row_hardly_move_it():
    X, _ = blobs_in_noise(3000, 2, 0.1)
    spoiled = np.r_[X, np.full((6000, 2), 500), [[1e12, 0]]]
    assert fc.suggest_eps(spoiled) == pytest.approx(fc.suggest_eps(X), rel=0.1)
    assert fc.suggest_eps(X * 1024) == fc.suggest_eps(X) * 1024


def test_degenerate_curves():
    assert fc.suggest_eps(col(1, 1, 2, 2), 2) == fc.suggest_eps(col(7), 1) == 0
    assert fc.suggest_eps(col(0, 3, 6), 1) == 3
    assert fc.suggest_eps(np.r_[np.zeros((200_000, 1)), col(4)], 2) == 4


def test_chameleon(data_dir):
    frame = pd.read_csv(data_dir / "chameleon-t4.csv")
    truth = frame.pop("class")
    assert adjusted_rand_score(truth, fc.dbscan(frame, fc.suggest_eps(frame, 15), 15).labels) >= 0.9
    assert adjusted_rand_score(truth, fc.dbscan(frame, 9, 15).labels) >= 0.965


def test_gps_fixes_with_copies_and_a_heavy_tail(data_dir):
    fixes = pd.read_csv(data_dir / "joensuu.csv")
    eps = fc.suggest_eps(fixes, metric="geographic")
    result = fc.dbscan(fixes, eps, metric="geographic")
    assert 100 < eps < 1000
    assert result.n_clusters > 20
    assert 0.02 < np.mean(result.labels < 0) < 0.2


@pytest.mark.parametrize("min_samples", [5, 10, 20])
def test_overlapping_clusters_do_not_run_together(data_dir, min_samples):
    frame = pd.read_csv(data_dir / "shapes" / "sipu-s2.csv")
    truth = frame.pop("class")
    result = fc.dbscan(frame, fc.suggest_eps(frame, min_samples), min_samples)
    assert fc.metrics.adjusted_rand(truth, result) >= 0.6


@pytest.mark.parametrize("n_rows", [4000, 30_000])
@pytest.mark.parametrize("seed", range(4))
def test_peaks_are_parted_and_an_even_square_is_not(seed, n_rows):
    rng = np.random.default_rng(seed)
    truth = rng.integers(9, size=n_rows)
    X = 5 * np.c_[truth // 3, truth % 3] + rng.normal(size=(n_rows, 2))
    result = fc.dbscan(X, fc.suggest_eps(X, 10, random_state=seed), 10)
    assert fc.metrics.adjusted_rand(truth, result) >= 0.6
    square = rng.random((n_rows, 2))
    assert fc.dbscan(square, fc.suggest_eps(square, 10), 10).sizes[0] > 0.95 * n_rows


@pytest.mark.parametrize(
    ("curve", "n_fits", "best"),
    [
        ([9, 8, 7, 6, 5, 4, 3, 2, 1], 4, None),
        ([5, 4, 9, 8, 7, 2, 1, 0, 0], 6, 2),
        ([5, 4, 3, 2, 1, 7, 6, 0, 0], 7, 5),
    ],
)
def test_narrowing_passes_over_steps_only_while_information_falls(monkeypatch, curve, n_fits, best):
    steps, tried = [1.0, *choice._NARROWINGS], [1.0]

    def fit(eps):
        tried.append(eps)
        return labels

    monkeypatch.setattr(choice, "_information", lambda *_: curve[steps.index(tried[-1])])
    labels = np.zeros(2, np.int32)
    found = choice._part_peaks(fit, 5, steps[1:], np.zeros(2), labels)
    assert (found, len(tried) - 1) == (best and steps[best], n_fits)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_graph_of_wide_rows_gives_the_eps_of_the_rows_themselves(monkeypatch, metric):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(900, 2)) + 4 * (np.arange(900) % 3)[:, None] * [1, 0]) @ rng.normal(
        size=(2, 70)
    ) + 9
    graphs, radius_graph = [], choice.native.radius_graph
    monkeypatch.setattr(
        choice.native, "radius_graph", lambda *a: graphs.append(a) or radius_graph(*a)
    )
    monkeypatch.setattr(refits, "_LONGEST_LIST", 0)
    by_graph = fc.suggest_eps(X, 10, metric=metric)
    monkeypatch.setattr(refits, "_WIDE", 99)
    assert (
        by_graph
        == fc.suggest_eps(X, 10, metric=metric)
        < choice.knee(fc.k_distances(X, 10, metric=metric))
    )
    assert len(graphs) == 1


@pytest.mark.parametrize("k", [2, 5])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("kind", ["skewed", "ties", "blobs"])
def test_refits_are_those_of_dbscan(kind, metric, k):
    rng = np.random.default_rng(0)
    X = {
        "skewed": rng.lognormal(0, 1.5, (900, 6)),
        "ties": 1.0 + rng.geometric(0.4, (900, 5)),
        "blobs": blobs_in_noise(900, 5, 0.1)[0],
    }[kind]
    space = read_space(X, metric)
    with start_run(1) as run:
        fits = refits.Refits(run, space, k)
        steps = np.quantile(fits.k_distances(), [0.8, 0.95, 1, 0.6, 0.4, 0.2], method="lower")
        expected = [choice.native.dbscan(run, space, eps, k, None)[:3] for eps in steps]
        fit, labels_at = fits.narrowing(steps[0], slice(None))
        np.testing.assert_equal(list(map(tuple, [fit, *map(fits.at, steps[1:3])])), expected[:3])
        np.testing.assert_equal(list(map(labels_at, steps[3:])), [e[0] for e in expected[3:]])


def test_one_large_cluster_takes_one_search(monkeypatch):
    X = np.random.default_rng(0).lognormal(0, 1.5, (1000, 20))
    with monkeypatch.context() as patch:
        patch.setattr(refits, "_LONGEST_LIST", 0)
        expected = fc.suggest_eps(X)
    monkeypatch.delattr(choice.native, "dbscan")
    assert fc.suggest_eps(X) == expected


def test_one_cluster_is_not_passed_over_in_silence(data_dir):
    X = np.load(data_dir / "vectors" / "banking77.npz")["X"]
    summary = repr(fc.dbscan(X, fc.suggest_eps(X)))
    assert "in one cluster" in summary and "fastclust.communities" in summary


def test_the_summary_of_one_narrow_cluster_names_hdbscan():
    assert "fastclust.hdbscan" in repr(fc.dbscan(col(0, 1, 2, 10, 11, 12), 9, 2))
    assert not fc.dbscan(col(0, 1, 2, 10, 11, 12), 1, 2).notes
