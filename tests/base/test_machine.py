import os
import sys

import pytest

from fastclust._base import machine as _machine
from tests.interpreter import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's limits")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sixteen processors, in a cgroup tree that the test lays out."""

    def lay_out(own_groups, files):
        for name, text in {"own": own_groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(os.fsencode(text + "\n"))

    monkeypatch.setattr(_machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(_machine, "_OWN_CGROUPS", tmp_path / "own")
    for cached in ("_cpu_quotas", "_memory_limits"):
        monkeypatch.setattr(_machine, cached, getattr(_machine, cached).__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return lay_out


@pytest.mark.parametrize(
    ("asked", "expected"),
    [("3", 3), (" 4,2", 4), ("99", 16), ("", 16), ("0", 16), ("-1", 16), ("many", 16)],
)
def test_omp_num_threads(machine, monkeypatch, asked, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert _machine.default_threads() == expected


def test_affinity(machine, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {2, 5, 7})
    assert _machine.default_threads() == 3


V1_PERIOD = {"cpu/job/cpu.cfs_period_us": "100000"}
SHARED_MOUNT = {
    "cpu,cpuacct/job/cpu.cfs_quota_us": "600000",
    "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
}


@pytest.mark.parametrize(
    ("own_groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "400000 100000"}, 4),
        ("0::/not/mounted:here", {"cpu.max": "200000 100000"}, 2),
        ("4:cpuset:/\n3:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": "500000"} | V1_PERIOD, 5),
        ("3:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": "-1"} | V1_PERIOD, 16),
        ("3:cpu,cpuacct:/job", SHARED_MOUNT, 6),
        ("3:cpuacct,cpu:/job", SHARED_MOUNT, 6),
        ("0::/caf\udce9\x0c", {"caf\udce9\x0c/cpu.max": "700000 100000"}, 7),
    ],
)
def test_cgroup_quota(machine, own_groups, files, expected):
    machine(own_groups, files)
    assert _machine.default_threads() == expected


@pytest.mark.parametrize(
    ("own_groups", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000000"}),
        ("0::/a", {"a/memory.max": "9000000", "a/memory.high": "5000000"}),
        ("7:memory:/job", {"memory/job/memory.limit_in_bytes": "5000000"}),
    ],
)
def test_cgroup_memory(machine, own_groups, files):
    assert _machine.usable_memory() > 10**8
    machine(own_groups, files)
    assert _machine.usable_memory() == 5_000_000


def test_address_space_limit(machine, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda which: (7_000_000, -1))
    assert _machine.usable_memory() == 7_000_000


LIMITS = """
import {}
base = fastclust._base
base.machine.usable_processors = base.threadpoolctl.usable_processors = lambda: 8
def show(n_threads=None):
    from fastclust._base.run import start_run
    with start_run(n_threads) as run:
        print(run.n_threads)
with threadpoolctl.threadpool_limits(3):
    show()
    with threadpoolctl.threadpool_limits(1, user_api="fastclust"):
        show()
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        show()
    show(5)
show()
fastclust._base.machine.usable_processors = lambda: 12
show()
"""


@pytest.mark.parametrize("imports", ["fastclust, threadpoolctl", "threadpoolctl, fastclust"])
def test_threadpoolctl_limits_the_default_until_its_block_ends(imports):
    assert run_python("-c", LIMITS.format(imports)).split() == ["3", "1", "3", "5", "8", "12"]


@pytest.mark.parametrize("before", [{}, {"KMP_DUPLICATE_LIB_OK": "False"}])
def test_importing_leaves_the_environment_alone(before):
    program = f"""
import os, sys
os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
os.environ.update({before})
before = dict(os.environ)
from fastclust import *
print("threadpoolctl" in sys.modules, os.environ.items() ^ before.items())
"""
    assert run_python("-c", program) == "True set()\n"
