"""Hierarchical clustering of real wide data, where no index prunes."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

import fastclust as fc
from bench.workloads import real_vectors

INPUTS = {"digits": "digits", "sentences": "4,000 sentences"}


def rows_of(data_dir, name):
    X = real_vectors(data_dir, name)
    return X if name == "digits" else X[np.random.default_rng(0).permutation(len(X))[:4_000]]


def blas_linkage(X, method):
    import fastcluster
    from scipy.spatial.distance import squareform

    condensed = squareform(pairwise_distances(X), checks=False).astype(float)
    return fastcluster.linkage(condensed, method, preserve_input=False)


def same_heights(ours, theirs):
    """The peer's float32 distances put copies slightly apart, and can turn a close call."""
    heights = np.sort(ours[:, 2])
    close = np.isclose(heights, np.sort(theirs[:, 2]), rtol=1e-4, atol=1e-3 * np.median(heights))
    return close.mean() > 0.99


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("method", ["single", "ward", "centroid", "average", "complete"])
def test_beside_blas(bench, data_dir, method, name):
    X = rows_of(data_dir, name)
    bench.ratio(
        f"{method.capitalize()} linkage",
        INPUTS[name],
        lambda: fc.linkage(X, method),
        lambda: blas_linkage(X, method),
        peer_name="BLAS linkage",
        target=2,
        check=same_heights,
    )


@pytest.mark.parametrize("method", ["ward", "centroid"])
def test_threads_and_memory(bench, data_dir, method):
    X, job = real_vectors(data_dir, "sentences"), f"{method.capitalize()} linkage"
    one, two = bench.threads(
        job, "sentences", lambda n: fc.linkage(X, method, n_threads=n), target=None
    )
    np.testing.assert_array_equal(one, two)
    bench.memory(job, "sentences", lambda: fc.linkage(X, method))


def test_ward_with_weights(bench, data_dir):
    X = real_vectors(data_dir, "digits")
    weights = np.random.default_rng(0).geometric(0.3, len(X))
    one, two = bench.threads(
        "Ward linkage, weighted",
        "digits",
        lambda n: fc.linkage(X, sample_weight=weights, n_threads=n),
        target=None,
    )
    np.testing.assert_array_equal(one, two)
    squares = weights @ (X - np.average(X.astype(float), 0, weights)) ** 2
    assert (one[:, 2] ** 2).sum() / 2 == pytest.approx(squares.sum())
