"""The quick clusterings and scores behind `choose_k`'s verdict."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.lloyd import cluster_each
from fastclust._judging.clouds import Cloud
from fastclust._native.validity import mean_silhouettes
from fastclust._spaces.space import read_space


def test_each_set_is_clustered_and_scored_at_each_count(simd):
    sets = np.random.default_rng(0).normal(size=(3, 70, 4))
    sets[:, :20] = sets[:, 20:40]
    sets[2] = sets[2, 0]
    rests, counts = np.array([0.0, 3.0, 1.0]), [2, 5, 30]
    with start_run(3) as run:
        labels = cluster_each(run, sets, counts, 2)
        scores = mean_silhouettes(run, sets, rests, labels, 30)
    assert not labels[2].any() and not scores[2].any()
    for X, rest, own_labels, own_scores in zip(sets[:2], rests, labels, scores, strict=False):
        squares = squareform(pdist(X, "sqeuclidean"))
        apart = np.sqrt(squares + rest * (squares > 0))
        for k, found, score in zip(counts, own_labels, own_scores, strict=True):
            means = [X[found == label].mean(0) for label in range(k)]
            assert (fc.kmeans(X, k, init=means).labels == found).all()
            assert score == pytest.approx(fc.metrics.silhouette(apart, found, metric="precomputed"))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_cloud_keeps_the_distances_of_wide_rows(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 500)) + rng.normal(size=(200, 500))
    with start_run() as run:
        cloud = Cloud.of(run, read_space(form(X))).condensed()
    ratios = np.sqrt(pdist(cloud.points, "sqeuclidean") + cloud.rest) / pdist(X)
    assert cloud.n_axes == 31 and ratios.std() < 0.03 * ratios.mean()


WIDE = {
    "skewed": lambda rng: rng.exponential(size=(200, 80)),
    "related": lambda rng: np.exp(rng.normal(0, 0.5, (200, 1)) + rng.normal(0, 0.5, (200, 80))),
    "flags": lambda rng: (rng.random((200, 80)) < 0.2) * 1.0,
    "sparse": lambda rng: sparse.csr_array((rng.random((200, 900)) < 0.05) * 1.0),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", WIDE)
def test_wide_rows_without_structure_are_one_cluster(kind, seed):
    assert fc.choose_k(WIDE[kind](np.random.default_rng(seed)), range(1, 6)).best == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_faint_clusters_in_many_columns_are_found(form):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 0.35, (4, 300))[np.arange(240) % 4] + rng.normal(size=(240, 300))
    assert fc.choose_k(form(X), range(1, 8)).best == 4
