"""How many processors and how much memory this process may use."""

import ctypes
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
    limits = [os.cpu_count() or 1, *_cpu_quotas()]
    if sys.platform == "linux":
        limits.append(len(os.sched_getaffinity(0)))
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        limits.append(int(asked))
    return min(limits)


def usable_memory() -> int:
    """The least of the machine's memory, the cgroup's limit and the address-space limit."""
    if sys.platform == "win32":
        kilobytes = ctypes.c_uint64()
        ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return kilobytes.value * 1024
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_memory_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(limits)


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
    files = [folder / "memory.max" for folder in _cgroup_folders("")]
    files += [folder / "memory.limit_in_bytes" for folder in _cgroup_folders("memory")]
    return [limit for file in files for limit in _numbers(file)]


def _cgroup_folders(controller: str) -> list[Path]:
    """Our group and those above it, whose limits bind too. Version 2 names no controller."""
    for line in _text(_OWN_CGROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            return [_CGROUP_ROOT / controller / part for part in (own, *own.parents)]
    return []


def _numbers(file: Path) -> list[int]:
    """A file's numbers. "max" and -1, which mean no limit, give none."""
    return [int(word) for word in _text(file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8")
    except OSError:
        return ""
