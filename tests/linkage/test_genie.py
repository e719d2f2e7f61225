import numpy as np
import pytest
from scipy.cluster import hierarchy

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native.linkage import link_by_genie
from fastclust._spaces.space import read_space
from tests.helpers import assert_same_partition, col
from tests.linkage.shapes import AWKWARD, blobs, grid
from tests.reference.distances import distances
from tests.reference.linkage import genie


@pytest.mark.parametrize("threshold", [0, 0.1, 0.3, 0.7, 1])
@pytest.mark.parametrize("shape", ["blobs", "grid", "line", "widening gaps", "all equal", "star"])
def test_follows_the_paper(threshold, shape):
    X = AWKWARD.get(shape, blobs(200, 2))
    Z = fc.linkage(X, "genie", gini_threshold=threshold)
    np.testing.assert_allclose(Z, genie(distances(X, X), threshold), rtol=1e-12)
    assert hierarchy.is_valid_linkage(Z)


@pytest.mark.parametrize("whole", [False, True])
def test_weights_are_the_first_sizes(whole):
    X, weights = blobs(200, 3), 10 ** np.random.default_rng(0).uniform(0, 1, 200)
    weights = weights.round() if whole else weights
    Z = fc.linkage(X, "genie", sample_weight=weights)
    np.testing.assert_allclose(Z, genie(distances(X, X), 0.3, weights), rtol=1e-12)


def test_any_metric():
    X = grid(120, 5, 4)
    matrix = distances(X, X, "manhattan")
    for given, metric in [(X, "manhattan"), (matrix, "precomputed")]:
        np.testing.assert_array_equal(fc.linkage(given, "genie", metric=metric), genie(matrix, 0.3))


def test_a_far_row_does_not_take_a_cluster():
    X = col(*range(10), *range(15, 25), 100)
    assert_same_partition(fc.cut(fc.linkage(X, "genie"), 2), [0] * 10 + [1] * 11)
    assert_same_partition(fc.cut(fc.linkage(X, "single"), 2), [0] * 20 + [1])


def test_thresholds_share_one_tree():
    X, thresholds = blobs(300, 2), np.array([0.1, 0.5, 1])
    with start_run(1) as run:
        trees = link_by_genie(run, read_space(X), thresholds, None)
    for Z, threshold in zip(trees, thresholds, strict=True):
        np.testing.assert_array_equal(Z, fc.linkage(X, "genie", gini_threshold=threshold))
    np.testing.assert_array_equal(trees[-1], fc.linkage(X, "single"))


def test_one_row():
    assert fc.linkage([[1.0]], "genie").shape == (0, 4)
