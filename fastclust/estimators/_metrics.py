"""scikit-learn's metrics in the package's terms."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from scipy import sparse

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
    """Points or a sparse matrix, as `metric` must be given them to mean what it does there.

    scikit-learn's Jaccard distance is on the non-zero cells, and is 0 between rows that have none.
    Those rows therefore get an item of their own.
    """
    if metric != "jaccard":
        return rows
    present = sparse.csr_array((rows.values if isinstance(rows, Points) else rows) != 0)
    is_empty = sparse.csr_array((np.diff(present.indptr) == 0)[:, None])
    return Sets.from_matrix(sparse.hstack([present, is_empty], format="csr"))
