"""Wide rows: the tree is put off while it would absorb none, and previews use a sketch."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._birch.backlog import Backlog
from fastclust._birch.sketch import sketch
from tests.helpers import assert_same_partition
from tests.linkage.shapes import blobs


@pytest.mark.parametrize("max_entries", [150, 400])
def test_the_tree_is_that_of_plain_insertion(max_entries):
    X, weights = blobs(300, 50), np.arange(300) % 4.0
    X[200:220] = X[:20]
    expected = fc.CFTree(max_entries=max_entries).insert(X, weights)
    whole = fc.birch(X, 4, sample_weight=weights, max_entries=max_entries, refine_passes=0)
    result = fc.birch(
        np.split(X, 3), 4, sample_weight=weights, max_entries=max_entries, refine_passes=0
    )
    assert_array_equal(result.centers, whole.centers)
    assert_same_partition(result.labels, expected.cluster(4).predict(X))
    more = X[:9] + 1
    X[:] = weights[:] = 0
    assert result.tree.insert(more).n_rows == 309
    for tree in (result.tree, pickle.loads(pickle.dumps(whole)).tree):
        assert tree.n_rows == 300
        assert_array_equal(tree.levels[-1].table, expected.levels[-1].table)


def test_a_backlog_goes_on_where_it_was_stopped():
    X, backlog = blobs(90, 50), Backlog()
    for chunk in np.split(X, 3):
        backlog.add(chunk, None)
    tree = fc.CFTree().insert(X[:40])
    with start_run(1) as run:
        backlog.hand_over(run, tree._native)
    assert_array_equal(tree.centers, fc.CFTree().insert(X).centers)


def test_chunks_may_differ_in_type():
    X = np.random.default_rng(0).integers(100, size=(60, 50))
    chunks = [X[:30].astype(np.int8), X[30:].astype(np.uint8)]
    assert_array_equal(fc.birch(chunks, 3).labels, fc.birch(X, 3).labels)


def test_copies_are_one_entry():
    with pytest.warns(fc.ClusteringWarning, match="no more distinct rows"):
        assert fc.birch(np.eye(50)[[0, 1, 1, 0, 0]], 3).sizes.tolist() == [3, 2]


def test_a_sketch_keeps_distances_and_ignores_exact_shifts():
    X = np.random.default_rng(0).integers(9, size=(200, 700)) + np.arange(200.0)[:, None] % 2 * 5
    with start_run(2) as run:
        folded = sketch(run, X, X[0])
        assert_array_equal(sketch(run, X + 2.0**50, X[0] + 2.0**50), folded)
    ours, exact = (np.linalg.norm(np.diff(rows, axis=0), axis=1) for rows in (folded, X))
    assert_allclose(ours, exact, rtol=0.25)


def test_no_two_columns_cancel_in_a_sketch():
    X = np.r_[np.eye(300), -np.eye(300)]
    with start_run(1) as run:
        assert pdist(sketch(run, X, np.zeros(300))).min() > 0.99


def test_scatter_takes_no_cluster():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 4
    X = rng.normal(0, 2, (4, 260))[truth] + rng.normal(size=(900, 260))
    scatter = rng.uniform(-40, 40, (90, 260))
    assert_same_partition(fc.birch(np.r_[X, scatter], 4).labels[:900], truth)
