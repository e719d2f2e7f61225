import numpy as np
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._spaces.space import read_space
from tests.neighbors.cases import draw_rows
from tests.reference.distances import distances


def descend(space, k, method, goal=0.95, n_threads=1):
    """A method that is named makes few rows take the path of many."""
    with start_run(n_threads) as run:
        return native.nearly_nearest(run, space, k, k, goal, 0, method)


def true_recall(found, space):
    reach = fc.k_distances(space, found.shape[1])
    return (found[:, 1:] <= reach[:, None]).mean()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", ["lattice", "copies", "far", "skewed", "blobs"])
def test_lists_are_true_ordered_and_nearly_whole(shape, metric):
    X = draw_rows(np.random.default_rng(1), 4000, 12, shape)
    space = read_space(X, metric)
    indices, found, recall = descend(space, 12, "bytes")
    assert (indices[:, 0] == np.arange(len(X))).all() and not found[:, 0].any()
    assert (np.diff(np.sort(indices)) > 0).all() and indices.min() >= 0
    gaps, steps = np.diff(found[:, 1:]), np.diff(indices[:, 1:])
    assert ((gaps > 0) | ((gaps == 0) & (steps > 0))).all()
    matrix = distances(X[::20], X, metric)
    np.testing.assert_array_equal(found[::20], np.take_along_axis(matrix, indices[::20], axis=1))
    assert true_recall(found, space) >= 0.95
    assert true_recall(found, space) == pytest.approx(recall or 1, abs=0.02)


@pytest.fixture(scope="module")
def structureless():
    space = read_space(np.random.default_rng(2).normal(size=(10_000, 18)).astype(np.float32))
    return space, descend(space, 10, "halves")


def test_rows_without_structure_reach_the_goal(structureless):
    space, (_, found, recall) = structureless
    assert 0.95 <= true_recall(found, space) < 1 and 0.95 <= recall <= 1


def test_clusters_that_outnumber_the_first_cells_get_their_own():
    """One round then goes far past a goal that the first cells would only creep up to."""
    rng = np.random.default_rng(4)
    X = rng.normal(size=(400, 96)).repeat(25, axis=0) + rng.normal(size=(10_000, 96))
    space = read_space(rng.permutation(X).astype(np.float32))
    assert descend(space, 10, "bytes", goal=0)[2] < 0.85
    assert true_recall(descend(space, 10, "bytes", goal=0.85)[1], space) > 0.97


def test_neither_rounding_nor_threads_matter(simd, structureless):
    space, expected = structureless
    np.testing.assert_equal(descend(space, 10, "bytes", n_threads=3), expected)


def test_a_goal_out_of_reach_ends_in_the_exact_search(structureless):
    space = structureless[0].take(np.arange(2000))
    indices, _, recall = descend(space, 10, "halves", goal=2)
    assert recall is None
    np.testing.assert_array_equal(indices, fc.nearest(space, 10).indices)


def test_the_result_reports_its_recall():
    X = draw_rows(np.random.default_rng(3), 20_000, 64, "blobs").astype(np.float32)
    found = fc.nearest(X, 3, exact=False)
    assert found.indices.shape == (20_000, 3) and not found.params["exact"]
    assert 0.95 <= found.recall <= 1 and f"{found.recall:.1%}" in repr(found)
    assert true_recall(found.distances, X) >= 0.95


@pytest.mark.parametrize("options", [{}, {"metric": "manhattan"}, {"queries": [[0, 0, 0]]}])
def test_a_search_that_gains_nothing_is_exact_and_says_so(options):
    X = np.random.default_rng(4).random((25_000, 3))
    found = fc.nearest(X, 4, exact=False, **options)
    assert found.params["exact"] and found.recall == 1 and "exact all the same" in repr(found)
    np.testing.assert_array_equal(found.indices, fc.nearest(X, 4, **options).indices)
