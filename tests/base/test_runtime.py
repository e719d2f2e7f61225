import warnings

import numpy as np
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._base.warnings import warn
from fastclust._native.run import number_by_size
from tests.interpreter import run_python


def test_show_config_tells_what_calls_will_use(simd, monkeypatch, capsys):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    fc.show_config()
    facts = {line[:14].strip(): line[15:] for line in capsys.readouterr().out.splitlines()}
    assert facts["fastclust"] == fc.__version__
    assert facts["SIMD"].startswith(f"{simd} (available: baseline")
    assert facts["threads"] == "1"
    assert facts["memory budget"].endswith("B")


def test_a_level_that_the_processor_lacks_is_refused(monkeypatch):
    monkeypatch.setenv("FASTCLUST_SIMD", "mmx")
    with pytest.raises(ValueError, match="FASTCLUST_SIMD is 'mmx', but this"), start_run():
        pass


def test_each_stage_is_reported_to_its_end():
    reports = []
    with start_run(progress=lambda *report: reports.append(report)) as run:
        run.progress("first", 1, 4)
        run.progress("second", 0, 2)
    assert reports == [("first", 1, 4), ("first", 4, 4), ("second", 0, 2), ("second", 2, 2)]


def test_a_bar_is_drawn_only_when_asked(capsys):
    with start_run() as run:
        run.progress("links", 1, 4)
    assert tuple(capsys.readouterr()) == ("", "")
    with start_run(progress=True) as run:
        run.progress("links", 1, 4)
    out, bar = capsys.readouterr()
    assert out == "" and "links" in bar and "25%" in bar and bar.endswith("100%\n")
    with pytest.raises(TypeError, match="progress must be"), start_run(progress="yes"):
        pass


def test_the_budget_names_the_need_and_the_way_out():
    with start_run(memory="1MB") as run:
        run.advice = "Take a sample."
        run.require(10**6)
        with pytest.raises(MemoryError, match=r"2\.5 GB, .* budget is 1 MB\. Take a sample"):
            run.require(2.5e9)


@pytest.mark.parametrize("seed", range(20))
def test_clusters_are_numbered_by_falling_size(seed):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(0, 30))
    old = rng.integers(-1, k, rng.choice([1, 10, 100, 200_000]), dtype=np.int32)
    counts = np.bincount(old[old >= 0], minlength=k)
    expected = sorted(np.flatnonzero(counts).tolist(), key=lambda cluster: -counts[cluster])
    labels = old.copy()
    with start_run(2) as run:
        order, sizes = number_by_size(run, labels, k)
    assert order.tolist() == expected
    assert sizes.tolist() == counts[expected].tolist()
    assert np.array_equal(np.append(order, np.int32(-1))[labels], old)


def test_a_warning_points_at_the_caller():
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn("change this")
    assert (caught[0].category, caught[0].filename) == (fc.ClusteringWarning, __file__)


def test_importing_loads_no_other_package():
    program = """
import sys
sys.modules["threadpoolctl"] = None  # as if it were not installed
before = set(sys.modules)
import fastclust
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = {name for name in run_python("-c", program).split() if "cython" not in name}
    assert loaded == {"fastclust"}
