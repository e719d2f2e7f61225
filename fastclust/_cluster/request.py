"""One call of `cluster`: its arguments, the calls that it makes, and how it explains them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Progress, RandomState
from fastclust._inputs.points import read_weights
from fastclust._mixture.fit import weight_of_a_copy

_Result = TypeVar("_Result")
_signature = lru_cache(inspect.signature)


@dataclass(frozen=True, eq=False)
class Request:
    n_clusters: int | None
    sample_weight: Floats | None
    random_state: RandomState
    n_threads: int | None
    progress: Progress
    weight_code: str = "sample_weight"

    def with_counts(self, n_rows: int) -> Request:
        """Weights that are shares are scaled up, since methods of density count rows by them."""
        weights = read_weights(self.sample_weight, n_rows)
        if weights is None or (unit := weight_of_a_copy(weights.sum(), (weights > 0).sum())) == 1:
            return replace(self, sample_weight=weights)
        return replace(self, sample_weight=weights / unit, weight_code=f"sample_weight / {unit!r}")

    def run(self) -> Any:
        return start_run(self.n_threads, self.progress)

    def call(self, function: Callable[..., _Result], *arguments: Any, **options: Any) -> _Result:
        """With those of the shared keywords that the function takes."""
        return function(*arguments, **self._shared(function) | options)

    def spell(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> str:
        """That call as code. The arguments are code already, and None is left out."""
        shared = self._shared(function)
        parts = [str(argument) for argument in arguments if argument is not None]
        parts += [f"{name}={value}" for name, value in options.items()]
        if shared.get("sample_weight") is not None:
            parts.append(f"sample_weight={self.weight_code}")
        if seed := shared.get("random_state"):
            parts.append(f"random_state={seed if isinstance(seed, int) else 'random_state'}")
        return f"fc.{function.__name__}({', '.join(parts)})"

    def _shared(self, function: Callable[..., Any]) -> dict[str, Any]:
        takes = _signature(function).parameters
        names = "sample_weight", "random_state", "n_threads", "progress"
        return {name: getattr(self, name) for name in names if name in takes}


def explained(result: Clustering, reading: str, why: str, call: str) -> Clustering:
    """The result is new, so it is completed in place, and keeps what it has cached."""
    object.__setattr__(result, "reason", f"data: {reading}\nchoice: {why}\nrepeat: {call}")
    return result


def parts_of_reason(result: Clustering) -> list[str]:
    """What `explained` was given."""
    return [line.partition(": ")[2] for line in result.reason.splitlines()]
