import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy

import fastclust as fc
from tests.helpers import assert_same_partition, col
from tests.linkage.shapes import ANY_METRIC, METHODS, blobs, grid
from tests.reference.distances import distances
from tests.reference.linkage import assert_every_merge_is_closest


def chain(n):
    return sparse.eye_array(n, k=1)


def lattice(side):
    return sparse.kronsum(chain(side), chain(side), "csr")


def random_graph(n, degree, seed=0):
    return np.random.default_rng(seed).random((n, n)) < degree / n


GRAPHS = {
    "chain": chain(144).toarray(),
    "lattice": lattice(12).toarray(),
    "pieces": random_graph(144, 0.7),
    "dense": random_graph(144, 20),
    "star": np.eye(144)[[5] * 144],
    "no edges": np.zeros((144, 144)),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("X", [blobs(144, 3), grid(144, 2, 3)], ids=["blobs", "ties"])
def test_every_merge_is_the_closest_that_is_allowed(method, graph, X):
    graph = GRAPHS[graph]
    for weights in (None, 10 ** np.random.default_rng(1).uniform(-2, 2, 144)):
        Z = fc.linkage(X, method, connectivity=sparse.csr_array(graph), sample_weight=weights)
        assert_every_merge_is_closest(Z, method, distances(X, X), X, weights, graph)
        assert hierarchy.is_valid_linkage(Z)


@pytest.mark.parametrize("method", ANY_METRIC)
@pytest.mark.parametrize("metric", ["manhattan", "cosine", "jaccard", "precomputed"])
def test_other_metrics(method, metric):
    X, graph = 1 + grid(144, 4, 5), GRAPHS["pieces"]
    X = [set(row) for row in X.tolist()] if metric == "jaccard" else X
    matrix = distances(X, X, metric.replace("precomputed", "chebyshev"))
    given = matrix if metric == "precomputed" else X
    Z = fc.linkage(given, method, metric=metric, connectivity=graph)
    assert_every_merge_is_closest(Z, method, matrix, graph=graph)


@pytest.mark.parametrize("method", METHODS)
def test_a_complete_graph_changes_nothing(method):
    X = blobs(90, 40)
    Z = fc.linkage(X, method, connectivity=np.ones((90, 90)))
    np.testing.assert_allclose(Z, fc.linkage(X, method), rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_large_regions_give_the_same_bits_everywhere(method, simd, monkeypatch):
    X = blobs(40 * 40, 2)
    Z = fc.linkage(X, method, connectivity=lattice(40), n_threads=3)
    if method in ("complete", "single"):
        halves = fc.cut(Z, 2)
        across = distances(X[halves == 0], X[halves == 1])
        assert Z[-1, 2] == pytest.approx(across.max() if method == "complete" else across.min())
    monkeypatch.delenv("FASTCLUST_SIMD")
    np.testing.assert_array_equal(Z, fc.linkage(X, method, connectivity=lattice(40), n_threads=1))


def test_pieces_merge_last():
    graph = sparse.coo_array(([1, 1], ([0, 2], [1, 3])), (4, 4))
    assert_same_partition(
        fc.cut(fc.linkage(col(0, 10, 1, 11), connectivity=graph), 2), [0, 0, 1, 1]
    )


@pytest.mark.parametrize(
    ("method", "heights"), [("complete", [1, 3, 7]), ("average", [1, 2.5, 5.6666666667])]
)
def test_connectivity_only_picks_the_pairs(method, heights):
    Z = fc.linkage(col(0, 1, 3, 7), method, connectivity=chain(4))
    np.testing.assert_allclose(Z[:, 2], heights, rtol=1e-10)


def test_a_flat_area_merges_in_balanced_steps():
    Z = fc.linkage(np.zeros((64 * 64, 1)), connectivity=lattice(64))
    assert np.bincount(fc.cut(Z, 2)).tolist() == [2048, 2048]


def test_every_form_of_a_graph():
    X = grid(60, 2, 8)
    graph = fc.neighbor_graph(X, 1.5)
    dense = distances(X, X) <= 1.5
    expected = fc.linkage(X, connectivity=dense)
    forms = [sparse.csr_array(dense).asformat(form) for form in ("csc", "bsr", "lil", "dok")]
    stored_zeros = sparse.csr_matrix(np.ones((60, 60)))
    stored_zeros.data[:] = dense.ravel()
    for given in (graph, dense.tolist(), np.tril(dense), stored_zeros, *forms):
        np.testing.assert_array_equal(fc.linkage(X, connectivity=given), expected)


def test_one_row():
    assert fc.linkage([[1.0]], connectivity=[[1]]).shape == (0, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": chain(3)}, "over the 2 rows"),
        ({"connectivity": [[0, np.nan], [1, 0]]}, "none missing"),
        ({"connectivity": [["", "a"], ["a", ""]]}, "must hold numbers"),
        ({"connectivity": chain(2), "method": "genie"}, "takes no connectivity"),
        ({"connectivity": chain(2), "metric": "precomputed"}, "needs points"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        fc.linkage([[0, 1], [1, 0]], **options)
