import numpy as np
import pytest
from sklearn import metrics as sk

from fastclust import metrics
from tests.helpers import col
from tests.reference import judging as reference

MEASURES = [
    metrics.sse,
    metrics.ssb,
    metrics.sae,
    metrics.calinski_harabasz,
    metrics.davies_bouldin,
]


def test_sums_of_squares_add_up():
    X = col(1, 2, 4, 5)
    assert (metrics.sse(X, [0, 0, 0, 0]), metrics.ssb(X, [0, 0, 0, 0])) == (10, 0)
    assert (metrics.sse(X, list("aabb")), metrics.ssb(X, list("aabb"))) == (1, 9)


@pytest.mark.parametrize("seed", range(8))
def test_measures_match_their_references_without_the_noise(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(900, rng.integers(1, 20))).astype([np.float32, np.float64][seed % 2])
    labels = rng.integers(-1, [3, 400][seed // 4], len(X))
    wide, kept = X[labels >= 0].astype(float), labels[labels >= 0]
    expected = [
        reference.sse(wide, kept),
        reference.sse(wide, kept * 0) - reference.sse(wide, kept),
        reference.sae(wide, kept),
        sk.calinski_harabasz_score(wide, kept),
        sk.davies_bouldin_score(wide, kept),
    ]
    assert [measure(X, labels) for measure in MEASURES] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
def test_weights_are_copies_and_an_exact_shift_changes_nothing(measure):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(50, size=(80, 3)), rng.integers(-1, 5, 80)
    copies = rng.integers(4, size=80) * (labels != 0)
    expected = measure(X.repeat(copies, axis=0), labels.repeat(copies))
    assert measure(X + 1.7e9, labels, sample_weight=copies) == pytest.approx(expected, rel=1e-12)


def test_davies_bouldin_far_from_the_origin_and_at_a_tiny_scale():
    far = 1.7e9 + col(0, 1, 2, 10, 11, 12)
    assert metrics.davies_bouldin(far, [0, 0, 0, 1, 1, 1]) == pytest.approx(0.1333333333, abs=1e-10)
    tiny = col(0, 2, 3, 5) * 1e-9
    assert metrics.davies_bouldin(tiny, [0, 0, 1, 1]) == pytest.approx(0.6666666667, abs=1e-10)


def test_davies_bouldin_of_many_clusters_and_of_near_ones_far_from_the_rest():
    X, labels = np.random.default_rng(0).normal(size=(2100, 3)), np.arange(2100) % 700
    assert metrics.davies_bouldin(X, labels) == pytest.approx(sk.davies_bouldin_score(X, labels))
    X = col(*[-1e15] * 4, 0, 0.2, 0.3, 0.5)
    assert metrics.davies_bouldin(X, [0, 0, 0, 0, 1, 1, 2, 2]) == pytest.approx(4 / 9, rel=1e-12)


def test_degenerate_scores_are_infinite():
    assert metrics.davies_bouldin(col(0, 4, 1, 3), [0, 0, 1, 1]) == np.inf
    assert metrics.davies_bouldin(col(1, 1, 1, 1), [0, 0, 1, 1]) == np.inf
    assert metrics.calinski_harabasz(col(0.1, 0.1, 0.1, 0.7, 0.7), [0, 0, 0, 1, 1]) == np.inf


def test_noise_as_singletons():
    X = col(0, 1, 10, 11, -50, 60)
    alone = metrics.ssb(X, [0, 0, 1, 1, -1, -1], noise="singletons")
    assert alone == metrics.ssb(X, [0, 0, 1, 1, 2, 3])


def test_refusals():
    X = col(0, 1, 2)
    with pytest.raises(ValueError, match="every row is noise"):
        metrics.sse(X, [-1, -1, -1])
    with pytest.raises(ValueError, match="only one cluster"):
        metrics.davies_bouldin(X, [0, 0, -1])
    with pytest.raises(ValueError, match="more rows"):
        metrics.calinski_harabasz(X, [0, 1, 2])
    with pytest.raises(ValueError, match="positive in at least 2"):
        metrics.davies_bouldin(X, [0, 0, 1], sample_weight=[1, 1, 0])
    with pytest.raises(ValueError, match="2 values, but there are 3 rows"):
        metrics.sae(X, [0, 1])
