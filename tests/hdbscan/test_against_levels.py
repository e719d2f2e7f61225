"""HDBSCAN equals a reference that takes the levels apart one by one."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

import fastclust as fc
from tests.hdbscan.cases import METRICS, case
from tests.helpers import assert_same_partition
from tests.reference import hdbscan as reference


def draw_options(rng, D):
    least, lengths = int(rng.choice([2, 3, 5, 12])), np.unique(D[np.inf > D])
    return {
        "min_cluster_size": least,
        "min_samples": int(rng.choice([1, 2, 3, 6])),
        "selection": str(rng.choice(["eom", "eom", "leaf"])),
        "epsilon": float(
            np.quantile(lengths, rng.uniform(0, 0.15), method="nearest") * rng.integers(2)
        ),
        "allow_single_cluster": bool(rng.random() < 0.3),
        "max_cluster_size": least + 15 if rng.random() < 0.2 else None,
    }


def by_levels(D, min_cluster_size, **options):
    return reference.hdbscan(D, min_cluster_size, **options)


def assert_agrees(result, expected, rows=slice(None)):
    assert_same_partition(result.labels[rows], expected["labels"])
    assert result.core_distances[rows].tolist() == expected["core_distances"].tolist()
    assert result.condensed_tree.row_levels[rows].tolist() == expected["levels"].tolist()
    assert len(result.condensed_tree) == expected["n_condensed"]
    for name in ("probabilities", "outlier_scores"):
        np.testing.assert_allclose(getattr(result, name)[rows], expected[name], atol=1e-12)
    labels = result.labels[rows]
    persistence = result.persistence[labels[labels >= 0]]
    np.testing.assert_allclose(persistence, expected["persistence"][labels >= 0], atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_every_metric_and_option(metric, p, seed):
    rows = case(metric, p, seed, 70)
    options = draw_options(np.random.default_rng([seed, len(metric), 1]), rows.D)
    expected = by_levels(rows.D, **options)
    result = fc.hdbscan(rows.X, **rows.options, **options)
    assert_agrees(result, expected)
    assert result.predict(rows.X).tolist() == result.labels.tolist()

    R = reference.reachability(rows.D, expected["core_distances"])
    edges = reference.spanning_tree(R, rows.D, rows.ranks)
    farthest = 1 if metric == "jaccard" else np.inf
    assigned = fc.hdbscan(rows.X, **rows.options, **options, assign_noise=True)
    assert_same_partition(assigned.labels, reference.assign_noise(result.labels, edges, farthest))
    assert assigned.predict(rows.X).tolist() == assigned.labels.tolist()
    assert assigned.probabilities.tolist() == result.probabilities.tolist()
    assert assigned.is_assigned.tolist() == ((result.labels < 0) & (assigned.labels >= 0)).tolist()
    if metric != "graph":
        single = linkage(squareform(R, checks=False), "single")
        assert cophenet(result.merges.copy()).tolist() == cophenet(single).tolist()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("metric", ["euclidean", "hamming", "jaccard", "precomputed", "graph"])
def test_weights_are_copies(metric, seed):
    rows, rng = case(metric, None, seed, 50), np.random.default_rng(seed)
    weights, options = rng.choice([0, 1, 1, 2, 5], len(rows.D)), draw_options(rng, rows.D)
    copies = np.repeat(np.arange(len(weights)), weights)
    result = fc.hdbscan(rows.X, **rows.options, **options, sample_weight=weights)
    assert_agrees(result, by_levels(rows.D[np.ix_(copies, copies)], **options), copies)
    assert result.predict(rows.X).tolist() == result.labels.tolist()
    assigned = fc.hdbscan(
        rows.X, **rows.options, **options, sample_weight=weights, assign_noise=True
    )
    assert assigned.predict(rows.X).tolist() == assigned.labels.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_fractions_of_a_row_add_up(seed):
    X = case("euclidean", None, seed).X
    whole = fc.hdbscan(X, 5, min_samples=4)
    tenths = fc.hdbscan(
        np.repeat(X, 10, axis=0), 5, min_samples=4, sample_weight=[0.1] * 10 * len(X)
    )
    assert tenths.core_distances[::10].tolist() == whole.core_distances.tolist()
    assert_same_partition(tenths.labels[::10], whole.labels)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("assign_noise", [False, True])
def test_row_order_shifts_and_scales_change_nothing(assign_noise, seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(900, 2 + seed % 3)) * 4 + 14 * rng.integers(3, size=(900, 1))).round()
    order, options = rng.permutation(len(X)), {"min_samples": 4, "assign_noise": assign_noise}
    result, moved = fc.hdbscan(X, 8, **options), fc.hdbscan(X[order] / 8 + 1.7e9, 8, **options)
    assert result.n_clusters > 1
    assert_same_partition(moved.labels, result.labels[order])
    assert moved.outlier_scores.tolist() == result.outlier_scores[order].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_a_cut_is_dbscan_without_border_rows(seed):
    rows = case("euclidean", None, seed, 200)
    result = fc.hdbscan(rows.X, 7, min_samples=3)
    for eps in np.quantile(result.merges[:, 2], [0.2, 0.6, 0.95, 1], method="nearest").tolist():
        flat = fc.dbscan(rows.X, eps, 3)
        cores = np.where(flat.is_core, flat.labels, -1)
        assert_same_partition(result.cut(eps, 1), cores)
        labels = result.cut(eps)
        assert_same_partition(labels, np.where(np.bincount(cores + 1)[cores + 1] >= 7, cores, -1))
        assert (np.diff(np.bincount(labels + 1)[1:]) <= 0).all()
