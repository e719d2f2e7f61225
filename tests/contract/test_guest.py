"""Every function is a good guest in another program: threads, fork, Ctrl-C, progress and memory."""

import contextlib
import itertools
import os
import signal
import sys
import threading
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastclust as fc
from fastclust._native.run import live_blocks
from tests.contract.calls import (
    CALLS,
    EVERY_PATH,
    PUBLIC,
    assert_same,
    each,
    made,
    points,
    with_predict,
)
from tests.interpreter import ROOT, run_python
from tests.state import state

WITH_PREDICT = with_predict(CALLS)
# These take time linear in the rows, and so need far more of them before a loop is shared out.
LINEAR = {fc.kmeans, fc.kmedians, fc.divisive, fc.birch, fc.metrics.sse, fc.metrics.ssb}
LINEAR |= {fc.metrics.calinski_harabasz, fc.metrics.davies_bouldin, fc.Sets.from_table}
LINEAR |= {fc.Sets.from_baskets, fc.Sets.from_pairs, fc.Sets.from_matrix, fc.Sets.from_series}
NO_COPY = {fc.kmedoids, fc.dbscan, fc.k_distances, fc.neighbor_graph, fc.metrics.silhouette}


def is_threaded(call):
    return call.takes("n_threads")


def reports(call):
    return call.takes("progress")


def enlarged(call):
    """With enough rows for its loops to be shared out. A fitted matrix fixes its own size."""
    is_matrix = np.shape(call.data) == (call.n_rows, call.n_rows)
    is_linear = call.function in LINEAR or call.function.__name__ == "predict"
    return call if is_matrix else call.resized(70_000 if is_linear else 1500)


def threads_now():
    return set(os.listdir("/proc/self/task")) if sys.platform == "linux" else set()


def assert_no_threads_but(before):
    # The kernel lists a joined thread for a moment longer.
    for _ in range(2000):
        if threads_now() <= before:
            return
        time.sleep(0.005)
    pytest.fail("a thread outlives its call")


@pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")
@each(WITH_PREDICT, is_threaded)
def test_threads_change_no_bit_print_nothing_and_end_with_the_call(call, capfd):
    call = enlarged(call)
    # Fractions make sums round, so that their order shows.
    data = call.data / 3 * 2.9 if call.make is points else call.data
    expected, before = call(data), threads_now()
    for n_threads in (2, 5):
        assert_same(call(data, n_threads=n_threads), expected, f"{n_threads} threads")
    assert_no_threads_but(before)
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only there are new threads moved")
def test_no_thread_stays_pinned():
    X, before = np.random.default_rng(0).random((30_000, 2)), threads_now()
    allowed, masks = os.sched_getaffinity(0), []

    def look(*_):
        for thread in threads_now() - before:
            with contextlib.suppress(ProcessLookupError):  # that of an earlier step has ended
                masks.append(os.sched_getaffinity(int(thread)))

    fc.nearest(X, 2, n_threads=3, progress=look)
    assert masks
    assert all(mask == allowed for mask in [*masks, os.sched_getaffinity(0)])


def test_calls_from_several_threads_at_once_keep_apart():
    calls = list(WITH_PREDICT.values())
    expected = [state(call(call.data)) for call in calls]
    with ThreadPoolExecutor(3) as pool:
        twice = pool.map(lambda call: state(call(call.data)), [c for c in calls for _ in "ab"])
        assert [*twice] == [result for result in expected for _ in "ab"]


def fit_fork_and_fit():
    def fit_all():
        calls = [call.resized(400) for call in with_predict(PUBLIC).values() if is_threaded(call)]
        return [state(call(call.data, n_threads=2)) for call in calls]

    warnings.simplefilter("ignore")
    expected = fit_all()
    if os.fork() == 0:
        signal.alarm(600)  # a child that hangs must not hang the suite
        os._exit(fit_all() != expected)
    print(os.wait()[1])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_with_threads():
    program = f"from {__name__} import fit_fork_and_fit; fit_fork_and_fit()"
    assert run_python("-c", program, cwd=ROOT) == "0\n"


@each(WITH_PREDICT, reports)
def test_progress_is_reported_to_its_end_on_the_callers_thread(call, capfd):
    seen = []

    def note(stage, done, total):
        assert threading.current_thread() is threading.main_thread()
        assert isinstance(stage, str) and type(done) is type(total) is int and 0 <= done <= total
        seen.append((stage, done, total))

    assert_same(call(call.data, progress=note), call(call.data))
    assert tuple(capfd.readouterr()) == ("", "")
    if call is CALLS["validity-means"]:  # two passes over the rows, with no stage to report
        return
    assert seen
    for _, stage in itertools.groupby(seen, key=lambda report: report[0]):
        *_, (_, done, total) = stage
        assert done == total
    call(call.data, progress=True)
    printed, bar = capfd.readouterr()
    assert printed == "" and bar.endswith("100%\n")


@each(with_predict(EVERY_PATH), reports)
def test_ctrl_c_at_any_stage_stops_the_call_and_leaks_nothing(call):
    data, options = call.data, {"n_threads": 2} if is_threaded(call) else {}
    # The first `predict` has stages of its own, to build what it keeps: see tests/serving.
    expected, stages = call(data), {}
    call(data, progress=lambda stage, done, total: stages.setdefault(stage), **options)
    blocks, threads = live_blocks(), threads_now()
    for last in stages:
        seen = []

        def interrupt(stage, done, total, last=last, seen=seen):
            seen.append(stage)
            if stage == last:
                signal.raise_signal(signal.SIGINT)

        with pytest.raises(KeyboardInterrupt):
            call(data, progress=interrupt, **options)
        assert seen.index(last) == len(seen) - 1
        assert live_blocks() <= blocks
    assert_no_threads_but(threads)
    assert_same(call(data), expected, "after Ctrl-C")


@pytest.fixture(autouse=True)
def python_handles_ctrl_c():
    """A job in the background of a shell starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def uniform(n_rows, n_columns):
    return np.random.default_rng(0).random((n_rows, n_columns), np.float32)


# Each would take minutes, nearly all of them in one call of the core.
ENDLESS = {
    "dbscan": lambda X, **options: fc.dbscan(X, 1.0, metric="manhattan", **options),
    "k_distances": lambda X, **options: fc.k_distances(X, 5, **options),
    "kmedoids": lambda X, **options: fc.kmedoids(X, 50, sample_size=None, **options),
    "linkage": fc.linkage,
    "silhouette": lambda X, **options: fc.metrics.silhouette(X, np.arange(len(X)) % 2, **options),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_another_thread_runs_meanwhile_and_its_ctrl_c_reaches_the_core(name):
    X, busy, seen = made(uniform, 100_000, 50), threading.Event(), []

    def note(stage, done, total):
        seen.append((stage, done == total))
        if len(seen) > 1 and seen[-1] == seen[-2]:  # only the core's own polling repeats a stage
            busy.set()

    sender = threading.Thread(target=lambda: busy.wait(600) and signal.raise_signal(signal.SIGINT))
    sender.start()
    blocks = live_blocks()
    with pytest.raises(KeyboardInterrupt):
        ENDLESS[name](X, n_threads=2, progress=note)
    sender.join()
    assert live_blocks() <= blocks


@pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")
@each(CALLS, lambda call: call.make is points and call.function in LINEAR | NO_COPY)
def test_contiguous_floats_are_not_copied_or_widened(call):
    X = points(300, 3000).astype(np.float32)
    tracemalloc.start()  # sees NumPy's arrays, and not the core's indexes
    try:
        call.resized(300)(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes


def quadratic_calls():
    X, sets = made(uniform, 20_000, 2), fc.Sets.from_table(uniform(20_000, 12) < 0.8)
    labels = np.arange(20_000)
    chain = np.column_stack([np.arange(39_998).reshape(-1, 2), labels[1:], labels[1:]])
    return {
        "rock": lambda **o: fc.rock(sets, 2, theta=0.3, sample_size=None, **o),
        "mixture": lambda **o: fc.mixture(X.reshape(100, 400), 5, prior=False, **o),
        "links": lambda **o: fc.links(sets, 0.3, **o),
        "metrics.rock_criterion": lambda **o: fc.metrics.rock_criterion(sets, labels, 0.3, **o),
        "linkage": lambda **o: fc.linkage(X, "average", **o),
        "nearest": lambda **o: fc.nearest(X, 5000, **o),
        "communities": lambda **o: fc.communities(X, n_neighbors=5000, **o),
        "neighbor_graph": lambda **o: fc.neighbor_graph(X, 0.2, **o),
        "metrics.cophenetic_distances": lambda **o: fc.metrics.cophenetic_distances(chain, **o),
        "metrics.contingency_table": lambda **o: fc.metrics.contingency_table(labels, labels, **o),
    }


# k-medoids takes a sample that fits instead, and CURE does without its table.
@pytest.mark.parametrize(
    "name",
    [
        name
        for name, call in PUBLIC.items()
        if call.takes("memory") and name not in ("kmedoids", "cure")
    ],
)
def test_work_over_the_budget_is_refused_with_the_figure_and_the_way_out(name):
    call, blocks = made(quadratic_calls)[name], live_blocks()
    with pytest.raises(MemoryError, match=r"needs .*\d [MG]B, .* budget is 20 MB\. .*`memory`"):
        call(memory="20MB")
    assert live_blocks() <= blocks
