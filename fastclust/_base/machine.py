"""How many processors and how much memory this process may use."""

import functools
import math
import os
import sys
from pathlib import Path

from fastclust._native import fastclust_threads

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def default_threads() -> int:
    """The usable processors, or fewer under threadpoolctl's limit."""
    processors = usable_processors()
    return min(processors, fastclust_threads.get_limit() or processors)


def usable_processors() -> int:
    """The least of OMP_NUM_THREADS, the affinity mask and the cgroup's quota."""
    if sys.platform == "linux":
        limits = [len(os.sched_getaffinity(0)), *_cpu_quotas()]
    else:
        limits = [os.cpu_count() or 1]
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        limits.append(int(asked))
    return min(limits)


def usable_memory() -> int:
    """The least of the machine's memory, the cgroup's limit and the address-space limit."""
    if sys.platform == "win32":
        import ctypes

        # MEMORYSTATUSEX: its own size, then totals and free bytes of memory, swap and addresses.
        status = (ctypes.c_uint64 * 8)(64)
        if not ctypes.windll.kernel32.GlobalMemoryStatusEx(status):
            raise ctypes.WinError()
        return int(min(status[1], status[5]))
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_memory_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(*limits, sys.maxsize)


@functools.cache
def _cpu_quotas() -> list[int]:
    pairs = [_numbers(folder / "cpu.max") for folder in _cgroup_folders("")]
    pairs += [
        _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        for folder in _cgroup_folders("cpu")
    ]
    return [math.ceil(pair[0] / pair[1]) for pair in pairs if len(pair) == 2]


@functools.cache
def _memory_limits() -> list[int]:
    # Past memory.high a process is not killed, but slowed to a crawl.
    names = ("memory.max", "memory.high")
    files = [folder / name for folder in _cgroup_folders("") for name in names]
    files += [folder / "memory.limit_in_bytes" for folder in _cgroup_folders("memory")]
    return [limit for file in files for limit in _numbers(file)]


def _cgroup_folders(controller: str) -> list[Path]:
    """Our group and those above it, whose limits bind too. Version 2 names no controller."""
    for line in filter(None, _text(_OWN_CGROUPS).split("\n")):
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            return [mount / part for mount in _mounts(controller) for part in (own, *own.parents)]
    return []


def _mounts(controller: str) -> list[Path]:
    """In version 1, controllers can share a folder, which is then named like cpu,cpuacct."""
    if not controller:
        return [_CGROUP_ROOT]
    return [mount for mount in _CGROUP_ROOT.glob("*") if controller in mount.name.split(",")]


def _numbers(file: Path) -> list[int]:
    """A file's numbers. "max" and -1, which mean no limit, give none."""
    return [int(word) for word in _text(file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())  # a group's name is any bytes, like a file's
    except OSError:
        return ""
