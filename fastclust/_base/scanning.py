"""How a method tells `choose_k` to scan it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

Options: TypeAlias = dict[str, Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Scan:
    """Decorates a method that departs from the default: one call for each number of clusters."""

    # Given (X, rising counts, **options), a result or labels for each count.
    fits: Callable[..., Iterable[Any]] | None = None
    # Given (X, metric, options, n_threads), X as the method reads it and the options left to apply.
    read: Callable[[Any, str | None, Options, int | None], tuple[Any, Options]] | None = None
    title: Callable[[Options], str] | None = None
    metric: str | None = None  # what its clusters are scored by, if it takes none itself
    metrics: tuple[str, ...] = ()  # those that it takes, if not all
    has_own_cost: bool = False  # its results' `cost` is not the sum of squared errors
    refusal: str | None = None  # why it can't be scanned

    def __call__(self, function: _Function) -> _Function:
        vars(function)["_scan"] = self
        return function

    @staticmethod
    def of(function: Callable[..., Any]) -> Scan:
        """A user's wrapper may have copied the attributes of a method, and must still be called."""
        scan = None if hasattr(function, "__wrapped__") else getattr(function, "_scan", None)
        return scan if isinstance(scan, Scan) else Scan()
