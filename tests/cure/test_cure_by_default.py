"""With sample_size="auto", CURE finds small clusters, and the seed doesn't decide the shapes."""

import tracemalloc
from contextlib import suppress
from itertools import count

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._cure.api import check_settings
from fastclust._cure.vote import Vote
from fastclust._native.cure import represent
from fastclust._native.run import fail_allocation, live_blocks
from tests.birch.test_birch_in_scatter import assert_finds, in_scatter


def with_far_cluster(n, n_far, seed, far=100):
    sizes = [n // 2, n // 2 - n_far, n_far]
    centers = np.repeat([[0, 0], [20, 0], [10, far]], sizes, axis=0)
    return centers + np.random.default_rng(seed).standard_normal((n, 2)), sizes


@pytest.mark.parametrize("seed", range(10))
def test_a_small_far_cluster(seed):
    X, sizes = with_far_cluster(100_000, 200, seed)
    assert fc.cure(X, 3, random_state=seed).sizes.tolist() == sizes


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_too_small_for_the_pool(seed):
    X, sizes = with_far_cluster(1_000_000, 12, seed, far=1_000)
    result = fc.cure(X, 3, random_state=seed)
    assert result.sizes.tolist() == sizes
    assert len(result.sample_indices) == 2_500 and (np.diff(result.sample_indices) > 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_small_cluster_beside_long_ones_that_ward_would_split_first(seed):
    rng = np.random.default_rng(seed)
    bars = [rng.uniform([0, y], [30, y + 1], (30_000, 2)) for y in (0, 12)]
    X = np.vstack([*bars, rng.normal([15, 30], 0.3, (60, 2))])
    assert fc.cure(X, 3, random_state=seed).sizes.tolist() == [30_000, 30_000, 60]


@pytest.mark.parametrize("seed", range(3))
def test_a_sparse_ring_around_a_dense_core_is_no_scatter(seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, 1_000)
    ring = 20 * np.c_[np.cos(angles), np.sin(angles)]
    X = np.vstack([np.zeros((20_000, 2)), ring]) + rng.normal(0, 0.5, (21_000, 2))
    result = fc.cure(X, 2, n_representatives=40, shrink=0.1, random_state=seed)
    assert result.sizes.tolist() == [20_000, 1_000]


@pytest.mark.parametrize("seed", [0, 1, 2, 12, 13, 20, 38, 39])
def test_the_shapes_of_the_paper(data_dir, seed):
    table = pd.read_csv(data_dir / "cure-shapes.csv")
    truth = table.pop("class")
    known = truth.isin(list("01234")).to_numpy()
    labels = fc.cure(table, 5, random_state=seed).labels
    assert fc.metrics.adjusted_rand(truth[known], labels[known]) >= 0.93


@pytest.mark.parametrize(("n", "n_scattered"), [(1_500, 900), (50_000, 20_000)])
def test_much_scatter(n, n_scattered):
    X, blobs, truth = in_scatter(n, n_scattered, 0)
    assert_finds(fc.cure(X, 10), blobs, truth)


def test_the_vote_outlasts_two_fits_that_share_little():
    """The first sample's fit has an index of 0.07."""
    rng = np.random.default_rng(20)
    truth = rng.integers(10, size=6000)
    X = rng.normal(0, 1.1, (10, 20))[truth] + rng.normal(size=(6000, 20))
    assert fc.metrics.adjusted_rand(truth, fc.cure(X, 10, random_state=0)) > 0.3


@pytest.mark.parametrize("k", [4, 1000])
def test_the_vote_finds_the_typical_fit_in_linear_memory(k):
    rng = np.random.default_rng(0)
    typical, vote = np.arange(20 * k, dtype=np.int32) // 20, Vote(k)
    shifted = [np.roll(typical, by) for by in (-2, 2, 0)]  # only the last is like both others
    tracemalloc.start()
    for labels in (rng.permutation(typical), typical // 2, *shifted):
        vote.add(rng.permutation(k).astype(np.int32)[labels])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (vote.winner, vote.most_alike) == (4, 3)
    assert peak < 100_000 + 400 * len(typical)


def test_a_given_sample_size_is_the_papers_uniform_sample():
    X = with_far_cluster(100_000, 200, 0)[0]
    uniform = np.sort(np.random.default_rng(7).choice(len(X), 2_500, replace=False, shuffle=False))
    result = fc.cure(X, 3, sample_size=2_500, random_state=7)
    np.testing.assert_array_equal(result.sample_indices, uniform)
    np.testing.assert_array_equal(result.merges, fc.cure(X[uniform], 3, sample_size=None).merges)


def test_a_small_cluster_in_columns_that_are_sketched():
    X = np.random.default_rng(0).standard_normal((36_000, 260), np.float32)
    X[:18_000, :50] += 6
    X[-12:, -3:] += 120
    assert fc.cure(X, 3).sizes.tolist() == [18_000, 17_988, 12]


@pytest.mark.parametrize("n_partitions", [1, 2])
def test_fitting_ahead_changes_neither_the_fit_nor_the_generator(n_partitions):
    X = np.random.default_rng(0).standard_cauchy((3000, 2))
    rngs = {n_threads: np.random.default_rng(1) for n_threads in (1, 2, 4)}
    fits = [
        fc.cure(X, 6, n_partitions=n_partitions, random_state=rng, n_threads=n)
        for n, rng in rngs.items()
    ]
    assert len({fit.merges.tobytes() + fit.sample_indices.tobytes() for fit in fits}) == 1
    assert len({rng.random() for rng in rngs.values()}) == 1


def test_any_allocation_may_fail_among_fits_side_by_side():
    X, before = np.random.default_rng(0).normal(size=(40, 2)), live_blocks()
    settings, given = (
        check_settings(40, 2, 3, 0.3, None, 1, False),
        [(X, np.zeros(40, np.int32))] * 2,
    )
    for nth in count(1):
        fail_allocation(nth)
        with suppress(MemoryError), start_run(2) as run:
            first, second = represent(run, given, settings)
            break
    assert fail_allocation(0) > 0, "a failed allocation went unreported"
    assert nth > 20
    np.testing.assert_array_equal(first[3], second[3])
    del first, second
    assert live_blocks() == before
