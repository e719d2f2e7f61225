from collections import Counter
from functools import partial

import numpy as np
import pytest

import fastclust as fc
from fastclust import metrics
from fastclust.metrics._structureless import shuffle_sets
from tests.reference.distances import POINT_METRICS

RNG = np.random.default_rng(0)
UNIFORM, ROUND = RNG.random((3000, 2)), RNG.normal(size=(3000, 2))
BLOBS = ROUND + np.array([[0, 0], [20, 20], [40, 40]])[np.arange(3000) % 3]


@pytest.mark.parametrize(("metric", "p"), POINT_METRICS[:4])
def test_hopkins_measures_to_the_nearest_other_row(metric, p):
    """Shuffled probes of one column are rows, and so are at distance 0. Copies are too."""
    X = np.arange(50.0)[:, None]
    assert metrics.hopkins(X, metric=metric, p=p, reference="shuffled") == 0
    assert metrics.hopkins(np.vstack([X, X]), metric=metric, p=p) == 1


def test_hopkins_sees_concentration_and_not_clusters():
    assert metrics.hopkins(UNIFORM) == pytest.approx(0.5, abs=0.04)
    assert metrics.hopkins(UNIFORM + 1.7e9, power=2) == pytest.approx(0.5, abs=0.06)
    assert metrics.hopkins(ROUND) == pytest.approx(0.86, abs=0.06)
    assert metrics.hopkins(ROUND, reference="shuffled") == pytest.approx(0.5, abs=0.08)
    assert metrics.hopkins(BLOBS, reference="shuffled") > 0.95
    assert metrics.hopkins(BLOBS, metric="geographic") > 0.95
    assert metrics.hopkins(np.ones((5, 2))) == 0.5


def test_hopkins_on_tables():
    table, _ = fc.datasets.make_table(1000, 4)
    sets = fc.Sets.from_table(table)
    assert metrics.hopkins(sets) == metrics.hopkins(table, metric="jaccard") > 0.6
    assert metrics.hopkins(shuffle_sets(sets, RNG)) == pytest.approx(0.5, abs=0.03)


def test_shuffling_keeps_each_items_count_and_one_value_a_column():
    rng = np.random.default_rng(1)
    cells = rng.choice(np.array(["a", "b", None]), (200, 4))
    baskets = [{0, *rng.integers(90, size=4).tolist()} for _ in range(200)]
    for sets in (fc.Sets.from_table(cells), fc.Sets.from_baskets(baskets)):
        shuffled = shuffle_sets(sets, rng)
        shuffled._validate()
        assert list(shuffled) != list(sets)
        assert Counter(sum(shuffled, ())) == Counter(sum(sets, ()))
    for row in shuffle_sets(fc.Sets.from_table(cells), rng):
        assert len({item.partition("=")[0] for item in row}) == len(row)
    kin = shuffle_sets(fc.Sets.from_baskets(baskets, taxonomy={1: "odd", 3: "odd"}), rng)
    kin._validate()
    assert all(("odd" in row) == ("1" in row or "3" in row) for row in kin)


def test_only_real_clusters_beat_structureless_data():
    compare = partial(metrics.compare_with_random, method=lambda X: fc.kmeans(X, 3, n_init=2))
    found = compare(BLOBS[:300])
    assert found.p_value == 0.05 and found.z_score > 10 and len(found.random_scores) == 19
    assert compare(ROUND[:300]).p_value > 0.2
    by_error = compare(BLOBS[:300], score=metrics.sse, reference="shuffled", n_trials=4)
    assert by_error.p_value == 0.2 and by_error.z_score > 3 and "lower is better" in repr(by_error)


def test_trials_without_clusters_score_worse():
    def only_if_gaps(X):
        return X[:, 0] // 10 if (np.abs(X[:, 0] - 10) > 4).all() else np.full(len(X), -1)

    found = metrics.compare_with_random(BLOBS[:90], lambda X: only_if_gaps(X) // 2, n_trials=3)
    assert found.p_value == 0.25 and "too few clusters to score in 3" in repr(found)


def test_chance_clumps_among_noise_do_not_beat_real_clusters():
    found = metrics.compare_with_random(BLOBS[:600], lambda X: fc.dbscan(X, 1, 4))
    assert found.p_value == 0.05 and np.nanmax(found.random_scores) < 0.5 < found.score


def test_comparing_sets_and_hierarchies():
    table, _ = fc.datasets.make_table(150, 3)
    method = lambda sets: fc.cut(fc.linkage(sets, "average", metric="jaccard"), 3)  # noqa: E731
    assert metrics.compare_with_random(table, method, metric="jaccard", n_trials=3).z_score > 5
    trees = metrics.compare_with_random(BLOBS[:90], fc.linkage, metrics.cophenetic_correlation)
    assert trees.p_value == 0.05


def test_refusals():
    with pytest.raises(ValueError, match="pass the rows instead"):
        metrics.hopkins(np.zeros((3, 3)), metric="precomputed")
    with pytest.raises(ValueError, match="no uniform reference"):
        metrics.hopkins([{1}, {2}], metric="jaccard", reference="uniform")
    with pytest.raises(ValueError, match="higher_is_better"):
        metrics.compare_with_random(ROUND, len, lambda X, found: 0.0)


def test_the_comparison_passes_on_minkowski_s_power():
    X = np.random.default_rng(0).normal(size=(60, 3))
    labels = fc.kmeans(X, 2).labels
    options = {"metric": "minkowski", "p": 3}
    found = fc.metrics.compare_with_random(X, lambda _: labels, n_trials=1, **options)
    assert found.score == fc.metrics.silhouette(X, labels, **options)
