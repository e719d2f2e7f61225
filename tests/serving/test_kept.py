"""What `predict` keeps: built once, shared by threads, never stored, and safe to interrupt."""

import copy
import gc
import itertools
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._base.kept import kept
from fastclust._base.run import start_run
from fastclust._native import neighbors as native
from fastclust._native.run import fail_allocation, live_blocks, simd_levels
from fastclust._spaces.space import read_space
from tests.contract.calls import EVERY_PATH, fits, result_of
from tests.interpreter import run_python
from tests.neighbors.cases import nearest_cores

FITTED = [name for name, call in EVERY_PATH.items() if fits(call)]
pytestmark = pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")


def unused(name):
    """A result that has built nothing yet, and rows for it."""
    return copy.deepcopy(result_of(name)), EVERY_PATH[name].data


@pytest.mark.parametrize("name", FITTED)
def test_threads_that_start_together_get_the_labels_of_a_fresh_result(name):
    (result, new), together = unused(name), threading.Barrier(4)
    pickled = pickle.dumps(result)

    def predict(n_threads):
        together.wait()
        return [result.predict(new, n_threads=n_threads) for _ in range(2)]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(predict, (1, 2, 1, 3)))
    assert (np.array(found) == unused(name)[0].predict(new)).all()
    assert len(pickle.dumps(result)) == len(pickled)


@pytest.mark.parametrize("name", FITTED)
def test_a_failed_or_interrupted_first_call_leaves_the_result_usable(name):
    gc.collect(0)
    result, new = unused(name)
    stages = {}
    fail_allocation(10**9)
    expected = result.predict(new, n_threads=1, progress=lambda stage, *_: stages.setdefault(stage))
    count = 10**9 - fail_allocation(0)
    del result
    before = live_blocks()
    for nth in range(1, count + 1):
        result = unused(name)[0]
        fail_allocation(nth)
        with pytest.raises(MemoryError):
            result.predict(new, n_threads=1)
        assert np.array_equal(result.predict(new, n_threads=1), expected)
    for last in stages:

        def interrupt(stage, done, total, last=last):
            if stage == last:
                signal.default_int_handler(signal.SIGINT, None)

        result = unused(name)[0]
        with pytest.raises(KeyboardInterrupt):
            result.predict(new, progress=interrupt)
        assert np.array_equal(result.predict(new), expected)
    result = None
    assert live_blocks() <= before


def lattice(n_rows, n_columns, levels=12, seed=0):
    """Whole numbers, so that copies and ties abound."""
    return np.random.default_rng(seed).integers(levels, size=(n_rows, n_columns)).astype(float)


SEARCHES = {
    "tree": (lambda n, seed: lattice(n, 2, 60, seed), "euclidean", None, 1.5),
    "tree-manhattan": (lambda n, seed: lattice(n, 3, 20, seed), "manhattan", None, 2.0),
    "tree-minkowski": (lambda n, seed: lattice(n, 3, 20, seed), "minkowski", 3, 1.5),
    "sphere": (lambda n, seed: lattice(n, 2, 60, seed), "geographic", None, 150.0),
    "join": (lambda n, seed: lattice(n, 64, 2, seed), "euclidean", None, 20**0.5),
    "join-all-tied": (
        lambda n, seed: np.eye(400)[lattice(n, 1, 400, seed)[:, 0].astype(int)] * (1 + seed),
        "euclidean",
        None,
        3.0,
    ),
    "join-cosine": (lambda n, seed: lattice(n, 30, 3, seed), "cosine", None, 0.12),
    "pivots": (lambda n, seed: lattice(n, 60, 3, seed), "manhattan", None, 37.0),
    "hamming": (lambda n, seed: lattice(n, 8, 3, seed), "hamming", None, 0.13),
    "postings": (
        lambda n, seed: sparse.csr_array(lattice(n, 40, 9, seed) // 8),
        "euclidean",
        None,
        2.0,
    ),
    "sets": (lambda n, seed: lattice(n, 14, 2, seed) > 0, "jaccard", None, 0.2),
    "sets-crowded": (lambda n, seed: lattice(n, 14, 2, seed) > 0, "jaccard", None, 0.6),
    "baskets": (lambda n, seed: lattice(n, 90, 25, seed) == 0, "jaccard", None, 0.9),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_kept_index_finds_what_a_scan_does_for_batches_of_any_size(name):
    make, metric, p, radius = SEARCHES[name]
    rows = read_space(make(1300, 0), metric, p).keep(np.arange(1300))
    for n_new in (1, 40, 150):
        queries, fitted = rows.meet(make(n_new, n_new % 3))
        with start_run(2) as run:
            expected = nearest_cores(run, queries, fitted, radius, "scan")
            assert np.array_equal(rows.nearest_within(run, queries, radius), expected)
            for k in (1, 5):
                lists = native.nearest(run, queries, fitted, k, "scan")
                assert np.array_equal(rows.nearest(run, queries, k, 5), lists)
    assert (expected >= 0).any()


@pytest.mark.parametrize("n_items", [12, 3000])
def test_a_kept_index_of_weighted_sets_serves_every_radius(n_items):
    baskets = np.random.default_rng(0).zipf(1.1, (2100, 4)) % n_items
    space = read_space(fc.Sets.from_baskets(baskets[100:], item_weights="idf"), "jaccard")
    rows = space.keep(np.arange(2000))
    queries, fitted = rows.meet(baskets[:100].tolist())
    with start_run(2) as run:
        expected = native.nearest(run, queries, fitted, 5, "scan")
        assert np.array_equal(rows.nearest(run, queries, 5), expected)
        expected = nearest_cores(run, queries, fitted, 0.9, "scan")
        assert np.array_equal(rows.nearest_within(run, queries, 0.9), expected)


@pytest.mark.parametrize("n_columns", [3, 70])
def test_one_result_serves_every_type_and_instruction_set(n_columns, monkeypatch):
    X = lattice(300, n_columns)
    results = fc.kmeans(X, 40, n_init=1), fc.hdbscan(X, 5), fc.leader(X, n_columns / 1.8)
    forms = X.astype(np.uint8), X, sparse.csr_array(X), X.astype(np.float32)
    for result, level, new in itertools.product(results, simd_levels(), forms):
        monkeypatch.setenv("FASTCLUST_SIMD", level)
        assert np.array_equal(result.predict(new), result.labels)
        assert result.predict(new[7:8]) == result.labels[7]


@pytest.mark.parametrize("name", ["tree", "join", "pivots", "postings", "sets"])
def test_ctrl_c_inside_a_build_leaves_nothing_behind(name):
    make, metric, p, radius = SEARCHES[name]
    rows = read_space(make(1300, 0), metric, p).keep(np.arange(1300))
    (queries, fitted), is_armed = rows.meet(make(9, 1)), False

    def interrupt(stage, done, total):
        if is_armed:
            raise KeyboardInterrupt

    gc.collect(0)
    before = live_blocks()
    with pytest.raises(KeyboardInterrupt) as caught, start_run(2, interrupt) as run:
        expected = nearest_cores(run, queries, fitted, radius, "scan")
        time.sleep(0.04)  # the core's next check is then due to report
        is_armed = True
        rows.nearest_within(run, queries, radius)
    assert "keep" in [entry.name for entry in caught.traceback]
    assert live_blocks() <= before
    with start_run(2) as run:
        assert np.array_equal(rows.nearest_within(run, queries, radius), expected)


@pytest.mark.parametrize("fit", [fc.hdbscan, lambda X: fc.dbscan(X, 1), lambda X: fc.kmeans(X, 9)])
def test_only_the_first_call_builds_and_the_result_frees_it(fit):
    X = lattice(500, 2, 30)
    result = fit(X)
    gc.collect()
    before = live_blocks()
    result.predict(X[:1])
    built = live_blocks()
    result.predict(X)
    assert before < built == live_blocks()
    del result
    assert live_blocks() <= before


class Slow:
    def __init__(self):
        self.builds, self.started, self.may_end = [], threading.Event(), threading.Event()

    @kept
    def value(self):
        self.builds.append(os.getpid())
        self.started.set()
        if len(self.builds) == 1:
            self.may_end.wait()
        return object()


def test_threads_wait_for_one_build():
    owner = Slow()
    with ThreadPoolExecutor(4) as pool:
        values = [pool.submit(lambda: owner.value) for _ in range(4)]
        owner.started.wait()
        owner.may_end.set()
    assert len({value.result() for value in values}) == len(owner.builds) == 1


def fork_during_a_build():
    owner = Slow()
    threading.Thread(target=lambda: owner.value).start()
    owner.started.wait()
    if os.fork() == 0:
        signal.alarm(60)  # a child that hangs must not hang the suite
        os._exit(owner.value is None)
    print(os.wait()[1])
    owner.may_end.set()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_build_makes_its_own():
    program = f"from {__name__} import fork_during_a_build as main; main()"
    assert run_python("-c", program).strip() == "0"
