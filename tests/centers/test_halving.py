import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.reading import read_rows
from fastclust._centers.steps import Rows, cluster_means
from fastclust._native.centers import halve


def halved(X, weights=None, seed=0):
    rows = Rows(read_rows(X).points, weights)
    with start_run() as run:
        mean, _ = cluster_means(run, rows, np.zeros(len(rows), np.int32), 1)
        pair = mean.take([0, 0])
        gain = halve(run, rows, mean, seed, 512, 20, pair)
    return pair.positions, gain


def error(X, weights):
    return weights @ ((X - np.average(X, 0, weights)) ** 2).sum(1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [1, 5, 37])
def test_no_row_gains_by_changing_sides(form, n_columns, simd):
    rng = np.random.default_rng(n_columns)
    X, weights = rng.poisson(0.8, (40, n_columns)) * rng.random((40, 1)), rng.uniform(1, 3, 40)
    X[:, 0] += 1e6
    pair, gain = halved(form(X), weights)
    sides = ((X[:, None] - pair) ** 2).sum(2).argmin(1)

    def cost(sides):
        return sum(error(X[sides == s], weights[sides == s]) for s in set(sides))

    means = [np.average(X[sides == s], 0, weights[sides == s]) for s in (0, 1)]
    assert_allclose(pair, means, rtol=0, atol=1e-5)
    assert gain == pytest.approx(error(X, weights) - cost(sides), rel=1e-4)
    assert min(cost(sides ^ (np.arange(40) == row)) for row in range(40)) > cost(sides)


@pytest.mark.parametrize("scale", [1, 2.0**400, 2.0**-400])
def test_a_few_far_rows_outlast_the_sample(scale):
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    X[7:10, 0] += 150
    for seed in range(5):
        assert halved(X * scale, seed=seed)[0][:, 0].max() > 140 * scale


@pytest.mark.parametrize("n_rows", [1, 5, 900])
def test_copies_are_not_cut(n_rows):
    pair, gain = halved(np.full((n_rows, 2), 0.1))
    assert gain == 0 and (pair == 0.1).all()


@pytest.mark.parametrize("light", [1e-9, 1e-30])
def test_divisive_parts_rows_of_any_weight(light):
    X = np.r_[np.zeros(600), 1, 2][:, None]
    assert fc.divisive(X, 3, sample_weight=np.r_[np.ones(600), light, light]).cost == 0


def test_divisive_is_as_good_as_ten_starts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 50))[rng.integers(30, size=900)] + rng.normal(size=(900, 50))
    ours, ten = (
        np.mean([fc.divisive(X, 6, n_init=n_init, random_state=seed).cost for seed in range(5)])
        for n_init in ("auto", 10)
    )
    assert ours < 1.005 * ten


@pytest.mark.parametrize("method", [fc.kmeans, fc.divisive])
@pytest.mark.parametrize(("n_far", "distance"), [(1, 80), (3, 40)])
def test_a_small_far_group_of_wide_rows_is_split_off(method, n_far, distance):
    X = np.random.default_rng(0).standard_normal((1200, 400), np.float32)
    X[5 : 5 + n_far] += distance / 20
    for seed in range(6):
        assert method(X, 2, random_state=seed).sizes[1] == n_far


@pytest.mark.parametrize("data_seed", range(4))
def test_two_wide_clusters_are_the_best_division_of_tight_groups(data_seed):
    rng = np.random.default_rng(data_seed)
    groups = rng.choice(6, 200, p=rng.dirichlet(np.full(6, 2)))
    X = 3 * rng.standard_normal((6, 300))[groups] + rng.standard_normal((200, 300))
    divisions = (chosen >> groups & 1 for chosen in range(1, 32))
    least = min(
        sum(X[sides == side].var(axis=0).sum() * np.sum(sides == side) for side in set(sides))
        for sides in divisions
    )
    for seed in range(10):
        assert fc.kmeans(X, 2, random_state=seed).cost == pytest.approx(least)
