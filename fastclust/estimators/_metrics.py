"""scikit-learn's metrics in the package's terms."""

from __future__ import annotations

import numbers
from typing import Any

from fastclust._inputs.points import Points
from fastclust._inputs.sets import Sets
from fastclust._spaces.metrics import (
    ALIASES,
    METRICS,
    Metric,
)


def native_metric(metric: Any, options: dict[str, Any]) -> tuple[Metric, Any] | None:
    """The package's (metric, p), or None if only scikit-learn can measure this distance."""
    if not (isinstance(metric, str) or callable(metric)):
        raise TypeError(f"metric must be a name or a callable, not {metric!r}")
    name = ALIASES.get(metric, metric) if isinstance(metric, str) else None
    if name not in METRICS or options.keys() - {"p"}:
        return None
    if not METRICS[name].takes_power:
        return METRICS[name].name, None
    p = 2 if options.get("p") is None else options["p"]
    return None if isinstance(p, numbers.Real) and p < 1 else (METRICS[name].name, p)


def as_measured(rows: Any, metric: str) -> Any:
    """Points or a sparse matrix for `metric`. scikit-learn's Jaccard is on the non-zero cells."""
    if metric != "jaccard":
        return rows
    return Sets.from_matrix(values_of(rows))


def values_of(rows: Any) -> Any:
    """An array, a sparse matrix or a table."""
    return rows.values if isinstance(rows, Points) else rows
