"""Checks of single parameters. Each returns the plain Python value, or names the fault."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from fastclust._base.machine import default_threads, usable_memory
from fastclust._base.types import Memory, RandomState, SampleSize

MAX_ROWS = 2**31 - 1
_MAX_THREADS = 1024


def check_integer(value: Any, name: str, low: int = 1, high: int = MAX_ROWS) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= int(value) <= high:
        bound = f"at least {low}" if int(value) < low else f"at most {high}"
        raise ValueError(f"{name} must be {bound}, not {value}")
    return int(value)


def check_real(
    value: Any, name: str, low: float = 0.0, high: float = math.inf, *, above: bool = False
) -> float:
    """A finite number in [low, high], or in (low, high] with `above`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        upper = f"at most {high:g}" if high < math.inf else "finite"
        lower = "above" if above else "at least"
        raise ValueError(f"{name} must be {lower} {low:g} and {upper}, not {value}")
    return number


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return str(value)


def check_n_clusters(value: Any, n_rows: int) -> int:
    n_clusters = check_integer(value, "n_clusters")
    if n_clusters > n_rows:
        raise ValueError(f"n_clusters is {n_clusters}, but the number of rows is only {n_rows}")
    return n_clusters


def check_sample_size(sample_size: Any, least: int = 1) -> SampleSize:
    if not isinstance(sample_size, str):
        return None if sample_size is None else check_integer(sample_size, "sample_size", least)
    if sample_size != "auto":
        raise ValueError(f"sample_size must be 'auto', None or an integer, not {sample_size!r}")
    return "auto"


def check_threads(n_threads: Any) -> int:
    """None, or -1 as in scikit-learn, is every processor that the process may use."""
    if type(n_threads) is int and 0 < n_threads <= _MAX_THREADS:
        return n_threads
    if n_threads is None or (isinstance(n_threads, numbers.Integral) and int(n_threads) == -1):
        return default_threads()
    return check_integer(n_threads, "n_threads", high=_MAX_THREADS)


def check_memory(memory: Memory) -> int:
    """Bytes, from a number or a size such as "500MB" or "2 GiB". None is half of what we have."""
    if memory is None:
        return usable_memory() // 2
    if isinstance(memory, str):
        size = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", memory.lower())
        if not size:
            raise ValueError(f"memory must be bytes or a size such as '500MB', not {memory!r}")
        power = " kmgt".index(size[2] or " ")
        memory = float(size[1]) * (1024 if size[3] else 1000) ** power
    return min(int(check_real(memory, "memory", low=1)), 2**62)


def check_seed(random_state: RandomState) -> RandomState:
    """For a call that may draw nothing: making a generator takes as long as a small search."""
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return random_state
    return check_integer(random_state, "random_state", 0, 2**128)


def check_random_state(random_state: RandomState) -> np.random.Generator:
    """A generator from a seed, from another generator, or from fresh entropy for None."""
    seed = check_seed(random_state)
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31, size=4, dtype=np.int64))
    return np.random.default_rng(seed)


def seed_of(random_state: RandomState) -> int | None:
    """What a result keeps of a random state: a generator is no part of one."""
    return int(random_state) if isinstance(random_state, int | np.integer) else None
