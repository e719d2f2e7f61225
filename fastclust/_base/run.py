"""Opens the run context of a call from its `n_threads`, `progress` and `memory`."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fastclust._base import VERSION
from fastclust._base.parameters import check_memory, check_threads
from fastclust._base.types import Memory, Progress
from fastclust._native.run import Run, format_bytes, popcount_level, simd_levels

UNLIMITED = 2**62  # the budget of calls that need only linear memory


@contextmanager
def start_run(
    n_threads: int | None = None, progress: Progress = False, memory: Memory = UNLIMITED
) -> Iterator[Run]:
    """A run for the `with` block. Its threads and scratch memory end with the block."""
    if not (isinstance(progress, bool | np.bool_ | None) or callable(progress)):
        raise TypeError(f"progress must be True, False or a callable, not {progress!r}")
    report = progress if callable(progress) else _draw_bar if progress else None
    run = Run(check_threads(n_threads), simd_levels()[simd_level()], check_memory(memory), report)
    try:
        yield run
        run.finish_stage()
    finally:
        run.close()
        if report is _draw_bar:
            print(file=sys.stderr)


def simd_level() -> str:
    """The best instruction set of this processor, or the one that FASTCLUST_SIMD forces."""
    levels = list(simd_levels())
    level = os.environ.get("FASTCLUST_SIMD") or levels[-1]
    if level not in levels:
        raise ValueError(f"FASTCLUST_SIMD is {level!r}, but this processor has {', '.join(levels)}")
    return level


def _draw_bar(stage: str, done: int, total: int) -> None:
    share = done / total if total else 0.0
    bar = "#" * round(30 * share)
    print(f"\r{stage:<24} [{bar:<30}] {share:4.0%}", end="", file=sys.stderr, flush=True)


def show_config() -> None:
    """Print the versions, instruction set, thread count and memory budget that calls will use."""
    level = simd_level()
    facts = {
        "fastclust": VERSION,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__,
        "SIMD": f"{level} (available: {', '.join(simd_levels())})",
        "popcount": popcount_level(simd_levels()[level]),
        "threads": check_threads(None),
        "memory budget": format_bytes(check_memory(None)),
    }
    print("\n".join(f"{name:<14} {value}" for name, value in facts.items()))
