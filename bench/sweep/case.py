"""What a case is, the list of them all, and the checks that several share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Call


@dataclass(frozen=True)
class Race:
    """The peers, by name, return what `check(our result, a peer's)` needs. The fastest counts."""

    ours: Call
    peers: dict[str, Call]
    check: Callable[[Any, Any], object]


@dataclass(frozen=True)
class Case:
    job: str
    data: str
    prepare: Callable[[Any], Race]

    @property
    def name(self) -> str:
        return f"{self.job} on {self.data}"


CASES: list[Case] = []


def cases(job: str, *rows: str | tuple[Any, ...]) -> Callable[[Any], Any]:
    """Adds a case for each row: an input's name, then arguments, which also fill in `job`."""

    def add(function: Callable[..., Race]) -> Callable[..., Race]:
        for row in rows:
            data, *arguments = (row,) if isinstance(row, str) else row
            CASES.append(Case(job.format(*arguments), data, partial(_call, function, arguments)))
        return function

    return add


def _call(function: Callable[..., Race], arguments: list[Any], X: Any) -> Race:
    return function(X, *arguments)


def close(ours: Any, theirs: Any) -> bool:
    """Peers work in float32, and expand squares."""
    return bool(np.allclose(ours, theirs, rtol=1e-3, atol=2e-3 * np.abs(theirs).max()))


def no_dearer(ours: float, theirs: float) -> bool:
    """Costs of local optima, from different starts."""
    return ours <= 1.05 * theirs


def mostly_equal(ours: Any, theirs: Any) -> bool:
    return bool(np.mean(np.asarray(ours) == np.asarray(theirs)) > 0.99)
