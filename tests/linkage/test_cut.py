import numpy as np
import pytest
from scipy.cluster import hierarchy

import fastclust as fc
from tests.helpers import assert_same_partition, col
from tests.linkage.shapes import METHODS, blobs

Z = fc.linkage(col(0, 1, 5, 7, 8), "single")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("X", [col(*range(6)), np.ones((6, 2)), blobs(40, 12)])
def test_exactly_k_nested_clusters(method, X):
    tree, coarser = fc.linkage(X, method), np.zeros(len(X))
    for k in range(1, len(X) + 1):
        labels = fc.cut(tree, k)
        sizes = np.bincount(labels)
        assert labels.dtype == np.int32
        assert len(sizes) == k == len(set(zip(labels, coarser, strict=True)))
        assert (np.diff(sizes) <= 0).all()
        assert sizes.min() > 0
        coarser = labels


def test_height_is_inclusive():
    assert fc.cut(Z, height=2).tolist() == [1, 1, 0, 0, 0]
    assert fc.cut(Z, height=np.nextafter(2, 0)).tolist() == [0, 0, 2, 1, 1]
    assert fc.cut(Z, height=0).tolist() == [0, 1, 2, 3, 4]
    assert fc.cut(Z, height=np.inf).tolist() == [0] * 5


def test_heights_agree_with_scipy_despite_inversions():
    tree = hierarchy.linkage(blobs(40, 12), "centroid")
    assert (np.diff(tree[:, 2]) < 0).any()
    for height in tree[:, 2]:
        expected = hierarchy.fcluster(tree, height, "distance")
        assert_same_partition(fc.cut(tree, height=height), expected)


def test_any_array_like():
    for given in (Z.tolist(), Z.astype(int), np.asfortranarray(Z), Z.astype(">f4")):
        assert fc.cut(given, 2).tolist() == [1, 1, 0, 0, 0]


def test_a_deep_chain():
    tree = fc.linkage(np.arange(100_000.0)[:, None], "single")
    assert np.bincount(fc.cut(tree, 2)).tolist() == [99_999, 1]


def damaged(row, column, value):
    copy = Z.copy()
    copy[row, column] = value
    return copy


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (Z, {}, "either n_clusters or height"),
        (Z, {"n_clusters": 2, "height": 1}, "either n_clusters or height"),
        (Z, {"n_clusters": 6}, "only 5"),
        (Z, {"n_clusters": 0}, "at least 1"),
        (Z, {"height": np.nan}, "height"),
        (Z[:, :3], {"height": 1}, "4 columns"),
        (Z[:2], {"height": 1}, "does not exist"),
        (damaged(0, 1, 5), {"height": 1}, "does not exist"),
        (damaged(0, 1, -1), {"height": 1}, "does not exist"),
        (damaged(0, 1, 0.5), {"height": 1}, "does not exist"),
        (damaged(0, 1, np.nan), {"height": 1}, "does not exist"),
        (damaged(1, 0, 0), {"height": 1}, "more than once"),
        (damaged(2, 2, np.nan), {"height": 1}, "not a distance"),
    ],
)
def test_bad_input_is_named(tree, options, message):
    with pytest.raises(ValueError, match=message):
        fc.cut(tree, **options)
