import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._spaces.space import read_space
from tests.helpers import col
from tests.neighbors.cases import METHODS, METRICS, N_CASES, baskets, draw_rows, point_case
from tests.reference import neighbors as reference
from tests.reference.distances import distances


def assert_lists(found, matrix, own=False):
    if isinstance(found, fc.Neighbors):
        found = found.indices, found.distances
    indices, expected = reference.nearest(matrix, found[0].shape[1], own)
    np.testing.assert_array_equal(found[1], expected)
    np.testing.assert_array_equal(found[0], indices)


def check_space(space, matrix, k, method, step=2):
    some = np.arange(0, len(space), step)
    with start_run(1) as run:
        assert_lists(native.nearest(run, space, space, k, method), matrix, own=True)
        assert_lists(native.nearest(run, space.take(some), space, k, method), matrix[some])


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_points_against_brute_force(simd, metric, p):
    for seed in range(N_CASES):
        case = point_case(metric, p, seed)
        k = [16, 5, 1, 2, len(case.space), 40, 3, 9, 17, 30][seed]
        for method in METHODS[1:]:
            check_space(case.space, case.distances, k, method, [2, 20][seed % 3 == 0])


@pytest.mark.parametrize("shape", ["lattice", "copies", "far", "skewed"])
@pytest.mark.parametrize(("d", "k"), [(2, 16), (3, 600), (20, 7)])
def test_more_rows(shape, d, k):
    X = draw_rows(np.random.default_rng(d), 1500, d, shape)
    check_space(read_space(X), distances(X, X), k, "auto", 20)


@pytest.mark.parametrize("metric", ["hamming", "chebyshev"])
@pytest.mark.parametrize("k", [1, 4, 39])
def test_most_rows_tie(metric, k):
    X = np.random.default_rng(k).integers(2 if metric == "chebyshev" else 200, size=(600, 12))
    assert_lists(fc.nearest(X, k, metric=metric), distances(X, X, metric), own=True)


@pytest.mark.parametrize("shape", ["lattice", "copies", "skewed"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_long_lists_of_long_rows(shape, metric):
    X = draw_rows(np.random.default_rng(0), 150, 70, shape) + 1
    matrix = distances(X, X, metric)
    for k in (14, 15, 150):
        assert_lists(fc.nearest(X, k, metric=metric), matrix, own=True)
        kth = np.sort(matrix, axis=1)[:, k - 1]
        np.testing.assert_array_equal(fc.k_distances(X, k, metric=metric), kth)


@pytest.mark.parametrize(("k", "least"), [(10, 380_000), (99, 680_000)])
def test_the_matrix_leaves_room_for_every_thread(k, least):
    X = np.random.default_rng(0).normal(size=(100, 64))
    for memory in np.geomspace(least, 3e6, 20).astype(int).tolist():
        assert_lists(fc.nearest(X, k, n_threads=8, memory=memory), distances(X, X), own=True)


@pytest.mark.parametrize("k", [1, 7, 39, 40])
@pytest.mark.parametrize("step", [1, 1e-5, 1e-13])
def test_rows_that_come_ever_nearer_by_steps_too_fine_for_a_float(simd, k, step):
    X, new = 1 + step * np.arange(600.0, 0, -1)[:, None], -np.arange(12.0)[:, None]
    for method in ("scan", "tree"):
        with start_run(1) as run:
            found = native.nearest(run, read_space(new), read_space(X), k, method)
        assert_lists(found, distances(new, X))


@pytest.mark.parametrize("n_distinct", [3, 7000])
def test_few_queries_among_many_rows(n_distinct):
    rng = np.random.default_rng(0)
    X, new = rng.random((n_distinct, 2))[np.arange(7000) % n_distinct], rng.random((40, 2))
    assert_lists(fc.nearest(X, 5, queries=new), distances(new, X))


@pytest.mark.parametrize(("d", "stored"), [(2, np.array), (40, np.array), (9, sparse.csr_array)])
def test_copies_too_few_to_show_in_a_sample(d, stored):
    X = np.random.default_rng(0).random((1200, d))
    X[[5, 400, 700, 1100]] = X[9]
    assert_lists(fc.nearest(stored(X), 3), distances(X, X), own=True)


@pytest.mark.parametrize("method", ["auto", "lists", "scan"])
def test_sets(method):
    data = baskets(2)
    for k in (1, 2, 9, 60, 150):
        check_space(read_space(data, "jaccard"), distances(data, data, "jaccard"), k, method)


def test_many_sets_and_queries_with_new_items():
    data = [basket for seed in range(8) for basket in baskets(seed)]
    new = [basket | {99} for basket in baskets(9)]
    assert_lists(fc.nearest(data, 4, metric="jaccard"), distances(data, data, "jaccard"), True)
    found = fc.nearest(data, 4, queries=new, metric="jaccard")
    assert_lists(found, distances(new, data, "jaccard"))


def test_precomputed():
    matrix = point_case("euclidean", None, 0).distances
    stored = np.where(matrix <= 1.5, matrix, np.inf)
    graph = sparse.csr_array((matrix[matrix <= 1.5], np.nonzero(matrix <= 1.5)))
    for X, truth in [(matrix, matrix), (graph, stored)]:
        assert_lists(fc.nearest(X, 9, metric="precomputed"), truth, own=True)
        assert_lists(fc.nearest(X, 9, queries=X[5:50], metric="precomputed"), truth[5:50])


def test_rows_at_distance_zero_that_are_not_copies():
    X = col(1e-200, 0, 0, 2e-200, 0, 0, 0, 1)
    for k in range(1, 9):
        assert_lists(fc.nearest(X, k), distances(X, X), own=True)


def test_tied_neighbors():
    for k in range(1, 5):
        found = fc.nearest(col(1, -1, 1, -1, 2), k, queries=col(0))
        assert found.indices.tolist() == [list(range(k))]


def test_itself_among_copies():
    assert fc.nearest(col(5, 5, 5, 9), 2).indices.tolist() == [[0, 1], [1, 0], [2, 0], [3, 0]]


@pytest.mark.parametrize("d", [2, 200])
def test_copies_share_one_search(d):
    rng = np.random.default_rng(d)
    X = rng.integers(4, size=(40, d))[rng.integers(40, size=400)].astype(float)
    for k in (4, 11, 120):
        assert_lists(fc.nearest(X, k), distances(X, X), own=True)
        np.testing.assert_array_equal(fc.k_distances(X, k), np.sort(distances(X, X))[:, k - 1])


def test_a_million_copies():
    found = fc.nearest(np.zeros((1_000_000, 2)), 3)
    assert found.indices[[0, 1, -1]].tolist() == [[0, 1, 2], [1, 0, 2], [999_999, 0, 1]]
    assert not found.distances.any()


def test_far_from_the_origin():
    found = fc.nearest(1.7e9 + col(0, 1, 3, 7), 2)
    assert found.indices[:, 1].tolist() == [1, 0, 1, 2]
    assert found.distances[:, 1].tolist() == [1, 1, 2, 4]


def test_refusals():
    with pytest.raises(ValueError, match="k is 4, but the number of rows is only 3"):
        fc.nearest(col(0, 1, 2), 4)
    with pytest.raises(ValueError, match="queries"):
        fc.nearest(col(0, 1, 2), 1, queries=[[1, 2]])
    with pytest.raises(MemoryError, match="Lower `k`"):
        fc.nearest(np.zeros((100_000, 1)), 50_000, memory="1GB")


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
def test_empty_documents(stored):
    X = stored(np.array([[0.0, 0], [1, 0], [0, 3]]))
    for found in (fc.nearest(X, 3, metric="cosine"), fc.nearest(X, 3, queries=X, metric="cosine")):
        assert found.indices.tolist() == [[-1, -1, -1], [1, 2, -1], [2, 1, -1]]
        assert found.distances.tolist() == [[np.inf] * 3, [0, 1, np.inf], [0, 1, np.inf]]
        assert found.to_scipy().indptr.tolist() == [0, 0, 2, 4]
    assert fc.nearest(X, 1, queries=X[:1], metric="cosine").indices.tolist() == [[-1]]


def test_scikit_learn_takes_the_matrix():
    neighbors = pytest.importorskip("sklearn.neighbors")
    X, new = np.split(np.random.default_rng(0).random((90, 3)), [70])
    own, across = fc.nearest(X, 6).to_scipy(), fc.nearest(X, 6, queries=new).to_scipy()
    assert isinstance(own, sparse.csr_matrix)
    assert own.indices.dtype == own.indptr.dtype == np.int32
    assert fc.neighbor_graph(X, 0.3).to_scipy().indptr.dtype == np.int32
    theirs = neighbors.KNeighborsTransformer(n_neighbors=5).fit_transform(X)
    np.testing.assert_array_equal(own.indices, theirs.indices)
    np.testing.assert_allclose(own.data, theirs.data)
    models = [neighbors.KNeighborsRegressor(metric=m) for m in ("precomputed", "euclidean")]
    np.testing.assert_allclose(
        models[0].fit(own, X[:, 0]).predict(across), models[1].fit(X, X[:, 0]).predict(new)
    )


def test_the_lists_stand_for_a_sparse_matrix():
    X = col(0, 0, 0, 5, 5, 5, 5.5)
    result = fc.dbscan(fc.nearest(X, 3), 1, 3, metric="precomputed")
    assert result.labels.tolist() == [1, 1, 1, 0, 0, 0, 0]
    assert result.predict(fc.nearest(X, 2, queries=col(0.5, 9))).tolist() == [1, -1]
    assert fc.leader(fc.nearest(X, 3), 1, metric="precomputed").leader_indices.tolist() == [3, 0]


def test_short_lists_are_saved(tmp_path):
    found = fc.nearest(fc.neighbor_graph(col(0, 1, 9), 2), 2, metric="precomputed")
    found.save(tmp_path / "found.npz")
    assert fc.load(tmp_path / "found.npz").distances.tolist() == [[0, 1], [0, 1], [0, np.inf]]


def test_a_crowd_of_ties_under_hamming():
    X = np.random.default_rng(0).integers(2, size=(1200, 14))
    assert_lists(fc.nearest(X, 8, metric="hamming"), distances(X, X, "hamming"), own=True)


@pytest.mark.parametrize("longest", [6, 30])
def test_baskets_of_best_sellers(simd, longest):
    """Long lists, many ties, and more items than there are marks."""
    rng = np.random.default_rng(longest)
    data = [set((rng.zipf(1.2, rng.integers(longest)) % 900).tolist()) for _ in range(500)]
    space, matrix = read_space(data, "jaccard"), distances(data, data, "jaccard")
    np.fill_diagonal(own := matrix.copy(), 0)
    for k in (2, 7, 300):
        check_space(space, matrix, k, "auto")
        found = fc.k_distances(space, k, metric="jaccard")
        np.testing.assert_array_equal(found, np.sort(own)[:, k - 1])


@pytest.mark.parametrize("shape", ["lattice", "skewed"])
def test_long_lists_of_wide_rows(shape):
    X = draw_rows(np.random.default_rng(0), 1500, 60, shape)
    check_space(read_space(X), distances(X, X), 140, "auto")
