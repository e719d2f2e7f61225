"""Opens the run context of a call from its `n_threads`, `progress` and `memory`."""

import os
import platform
import sys

import numpy as np

from fastclust._base import VERSION
from fastclust._base.parameters import check_memory, check_threads
from fastclust._base.types import Memory, Progress
from fastclust._native.run import Run, format_bytes, popcount_level, simd_levels

UNLIMITED = 2**62  # the budget of calls that need only linear memory
_LEVELS = simd_levels()
_BEST_LEVEL = list(_LEVELS)[-1]


class _RunWithBar(Run):
    def close(self) -> None:
        super().close()
        print(file=sys.stderr)


def start_run(
    n_threads: int | None = None, progress: Progress = False, memory: Memory = UNLIMITED
) -> Run:
    """A run for a `with` block. Its threads and scratch memory end with the block."""
    budget = UNLIMITED if memory is UNLIMITED else check_memory(memory)
    settings = check_threads(n_threads), _LEVELS[simd_level()], budget
    if progress is False or callable(progress):
        return Run(*settings, progress if callable(progress) else None)
    if not isinstance(progress, bool | np.bool_ | None):
        raise TypeError(f"progress must be True, False or a callable, not {progress!r}")
    return _RunWithBar(*settings, _draw_bar) if progress else Run(*settings, None)


def simd_level() -> str:
    """The best instruction set of this processor, or the one that FASTCLUST_SIMD forces."""
    level = os.environ.get("FASTCLUST_SIMD") or _BEST_LEVEL
    if level not in _LEVELS:
        raise ValueError(
            f"FASTCLUST_SIMD is {level!r}, but this processor has {', '.join(_LEVELS)}"
        )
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
        "SIMD": f"{level} (available: {', '.join(_LEVELS)})",
        "popcount": popcount_level(_LEVELS[level]),
        "threads": check_threads(None),
        "memory budget": format_bytes(check_memory(None)),
    }
    print("\n".join(f"{name:<14} {value}" for name, value in facts.items()))
