"""The CF tree under bad input, interruption, failed allocations, threads and pickling."""

import copy
import dataclasses
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust._native.run import fail_allocation, live_blocks
from tests.birch.cftree_checks import assert_same_tree, assert_valid, blobs
from tests.helpers import col

X = blobs(3_000, 2, 6, 0, noise=0.03)[0]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"threshold": -1}, ValueError, "threshold must be at least 0"),
        ({"threshold": np.nan}, ValueError, "threshold"),
        ({"branching": 1}, ValueError, "branching must be at least 2"),
        ({"leaf_size": 10**6}, ValueError, "leaf_size must be at most"),
        ({"max_entries": 0}, ValueError, "max_entries must be at least 1"),
        ({"max_entries": 1.5}, TypeError, "max_entries must be an integer"),
        ({"memory": "lots"}, ValueError, "memory"),
        ({"absorb": "size"}, ValueError, "absorb must be one of"),
        ({"distance": "euclidean"}, ValueError, "distance must be one of 'D0'"),
        ({"page_size": 1024, "branching": 9}, ValueError, "either it or them"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        fc.CFTree(**options)


@pytest.mark.parametrize(
    ("chunk", "weights", "message"),
    [
        ([[1, 2], [3, np.nan]], None, "NaN.* row 1, column 1"),
        ([[1, 2], [3, 1e300]], None, "too large to square"),
        ([[1, 2, 3]], None, "3 columns"),
        ([[1, 2], [3, 4]], [1, -1], "negative"),
        ([[1, 2], [3, 4]], [1], "one for each row"),
    ],
)
def test_a_bad_chunk_is_refused_whole(chunk, weights, message):
    tree = fc.CFTree().insert(X)
    before = tree.copy()
    with pytest.raises(ValueError, match=message):
        tree.insert(chunk, weights)
    assert_same_tree(tree, before)


def test_underflow_is_judged_across_chunks():
    with pytest.raises(ValueError, match="underflow"):
        fc.CFTree().insert(col(1e-200)).insert(col(5e-200))
    assert fc.CFTree().insert(col(0, 1)).insert(col(1e-200, 5e-200)).n_rows == 4


def test_empty_trees_and_chunks():
    tree = fc.CFTree().insert(X[:0])
    assert (tree.n_rows, tree.n_entries, tree.outlier_weight, len(tree.radii)) == (0, 0, 0, 0)
    tree = tree.copy().insert(X[:5], np.zeros(5)).copy()
    assert (tree.n_rows, tree.centers.shape) == (5, (0, 2))
    assert repr(tree.insert(X[:2])) == "CFTree: 7 rows in 2 entries of radius at most 0"


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "b"])
    tree = fc.CFTree().insert(frame[:100]).insert(frame[100:][["b", "a"]])
    assert_valid(tree, X)
    with pytest.raises(ValueError, match="same columns"):
        tree.merge(fc.CFTree().insert(frame[["b", "a"]]))


def test_only_matching_trees_merge():
    tree = fc.CFTree().insert(X)
    with pytest.raises(ValueError, match="same number of columns: 2, 1"):
        tree.merge(fc.CFTree().insert(col(1)))
    with pytest.raises(ValueError, match="same absorb"):
        tree.merge(fc.CFTree(absorb="diameter").insert(X))
    with pytest.raises(TypeError, match="must be a CFTree"):
        tree.merge(X)


def test_what_was_read_is_not_the_trees_own():
    tree = fc.CFTree().insert(X)
    tree.weights[:] = tree.centers[:] = 0
    assert_valid(tree, X)


@pytest.mark.parametrize("limit", [{"max_entries": 30}, {"memory": 14_000}])
def test_after_any_failed_allocation_the_tree_is_valid_and_can_go_on(limit):
    rows, options = X[:150], {"branching": 4, "leaf_size": 4} | limit
    whole = fc.CFTree(**options).insert(rows)
    assert whole.n_rebuilds > 1
    blocks = live_blocks()
    for nth in itertools.count(1):
        tree = fc.CFTree(**options)
        fail_allocation(nth)
        try:
            tree.insert(rows)
            break
        except MemoryError:
            pass
        finally:
            fail_allocation(0)
        if nth % 4 == 0 and tree.n_rows:
            assert_valid(tree, rows[: tree.n_rows])
        assert_same_tree(tree.insert(rows[tree.n_rows :]), whole)
    del tree
    assert nth > 30 and live_blocks() <= blocks


def test_a_merge_that_fails_leaves_a_valid_tree():
    other = fc.CFTree(threshold=0.1).insert(X)
    tree = fc.CFTree(threshold=0.1).insert(X[:10])
    fail_allocation(9)
    with pytest.raises(MemoryError):
        tree.merge(other)
    assert 10 < tree.n_rows < len(X) and tree.weights.sum() == tree.n_rows


def test_after_ctrl_c_the_tree_is_valid_and_can_go_on():
    rows = np.random.default_rng(0).random((1_000_000, 4))

    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    tree = fc.CFTree(max_entries=50_000, distance="D3")
    with pytest.raises(KeyboardInterrupt):
        tree.insert(rows, progress=interrupt)
    n_rows = tree.n_rows
    assert 0 < n_rows < len(rows)
    assert_valid(tree, rows[:n_rows])
    tree.insert(rows[n_rows : n_rows + 500])
    assert_same_tree(tree, fc.CFTree(**tree.params).insert(rows[: n_rows + 500]))


def test_a_progress_callback_may_count_rows_but_not_enter_the_tree():
    tree, seen = fc.CFTree(), []
    tree.insert(X, progress=lambda *_: seen.append(tree.n_rows))
    assert seen[0] == 0 and seen[-1] == len(X)
    with pytest.raises(RuntimeError, match="progress callback"):
        tree.insert(X, progress=lambda *_: tree.insert(X))
    assert_valid(tree, X)


def test_threads_cannot_corrupt_a_tree():
    tree = fc.CFTree(max_entries=200)

    def work(chunk):
        tree.insert(chunk)
        fc.CFTree().merge(tree)
        tree.merge(fc.CFTree().insert(chunk))
        return tree.levels[0].weights.sum()

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(work, np.array_split(X, 40))) > 0
    assert_valid(tree, np.vstack([X, X]))


def test_a_large_tree_pickles():
    tree = fc.CFTree(threshold=1e-9).insert(np.random.default_rng(0).random((15_000, 2)))
    assert tree.n_entries == 15_000
    for twin in pickle.loads(pickle.dumps(tree)), copy.copy(tree):
        assert_same_tree(twin, tree)
        assert twin.insert(X).n_rows == tree.n_rows + len(X)


def test_a_damaged_snapshot_is_refused():
    good = fc.CFTree(max_entries=100, branching=5, leaf_size=5).insert(X)._snapshot()
    damage = [
        {"height": good.height + 1},
        {"height": good.height - 1},
        {"counts": good.counts[:-1].copy()},
        {"counts": good.counts[::-1].copy()},
        {"counts": None},
        {"table": good.table[:-1]},
        {"table": -good.table},
        {"table": good.table * np.nan},
        {"n_outliers": good.n_outliers + 1},
        {"n_rows": -1},
        {"threshold": np.nan},
        {"bounds": good.bounds[:, :1].copy()},
        {"columns": ("a",)},
        {"options": good.options | {"leaf_size": 2}},
        {"options": good.options | {"max_entries": 8}},
        {"options": good.options | {"branching": "5"}},
        {"options": good.options | {"memory": 10}},
        {"options": {}},
    ]
    for change in damage:
        with pytest.raises(ValueError, match="invalid"):
            fc.CFTree._restore(dataclasses.replace(good, **change))
