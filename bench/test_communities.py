"""The peers that find topics compile for minutes, so the yardstick is our own neighbour search."""

import os

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from bench.harness import Bench
from bench.report import TIMES
from bench.workloads import SEED, real_vectors, topics

DENSE = ["banking77", "bbc", "mnist", "pendigits", "stackoverflow", "tweet"]
JOB = "Communities, all defaults"


def score(truth, labels):
    """Each noise row is a cluster of its own."""
    return fc.metrics.adjusted_rand(
        truth, np.where(labels < 0, len(labels) + np.arange(len(labels)), labels)
    )


def test_beside_its_search(bench: Bench, data_dir):
    X = real_vectors(data_dir, "sentences")
    whole, result = bench.time(lambda: fc.communities(X))
    search, _ = bench.time(lambda: fc.nearest(X, 16, metric="cosine"))
    assert result.n_clusters > 1
    bench.figure(JOB, "sentences", "time", whole, "s")
    bench.figure(JOB, "sentences", "time over that of nearest", whole / search, at_most=2.5)


@pytest.mark.parametrize("names", [DENSE, ["bbc-tfidf", "stackoverflow-tfidf"]], ids=len)
def test_quality(bench: Bench, data_dir, names):
    given, chosen, folder = [], [], data_dir / "vectors"
    for name in names:
        with np.load(folder / f"{name.removesuffix('-tfidf')}.npz") as file:
            X = file["X"] if name in DENSE else sparse.load_npz(folder / f"{name}.npz")
            truth = file["y"]
        for seed in range(3):
            result = fc.communities(X, random_state=seed)
            chosen.append(score(truth, result.labels))
            given.append(score(truth, result.cut(len(set(truth))).labels))
    data = f"{len(names)} public sets of {'vectors' if names is DENSE else 'TF-IDF'}, 3 seeds"
    bench.figure("Communities, k given", data, "mean ARI", np.mean(given), at_least=0.71)
    bench.figure(JOB, data, "mean ARI", np.mean(chosen), at_least=0.64)


def test_one_class_dominates(bench: Bench, data_dir):
    rng, scores = np.random.default_rng(SEED), []
    for name in ("bbc", "mnist", "pendigits", "stackoverflow"):
        with np.load(data_dir / "vectors" / f"{name}.npz") as file:
            X, truth = file["X"], file["y"]
        for _ in range(10):
            first, *others = (
                np.flatnonzero(truth == own) for own in rng.permutation(np.unique(truth))[:4]
            )
            rows = np.concatenate(
                [first, *(rng.permutation(own)[: len(first) // 9] for own in others)]
            )
            scores.append(score(truth[rows], fc.communities(X[rows], 4).labels))
    data = "40 draws from 4 public sets, one class 9 times each of 3 others"
    bench.figure("Communities, k given", data, "mean ARI", np.mean(scores), at_least=0.7)


def test_two_columns(bench: Bench):
    X, truth = fc.datasets.make_blobs(20_000, 10, n_columns=2)
    seconds, result = bench.time(lambda: fc.communities(X, metric="euclidean"))
    bench.figure("Communities, Euclidean", "blobs, 20,000 by 2", "time", seconds, "s")
    assert score(truth, result.labels) > 0.99


@pytest.mark.skipif("BENCH_HUGE" not in os.environ, reason="takes minutes and 6 GB: set BENCH_HUGE")
def test_a_million_rows(bench: Bench):
    small, large = topics(100_000, 384, SEED), topics(1_000_000, 384, SEED, k=2_000)
    X, data = large["X"], "topics-1Mx384"
    fits = (lambda: fc.communities(small["X"]), lambda: fc.communities(X))
    (before, _), (after, result) = bench.time(fits[0]), bench.time_once(fits[1])
    bench.figure(JOB, data, "time, once", after, "s")
    bench.figure(JOB, data, "over that of 100,000 rows", after / before, TIMES, at_most=20)
    bench.figure(JOB, data, "ARI", score(large["y"], result.labels))
    bench.memory(JOB, data, fits[1], limit=X.nbytes)
