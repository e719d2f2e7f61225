"""A method's result as labelled rows, which can stand for larger data."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._communities.result import CommunitiesResult
from fastclust._hierarchy.result import CutResult


def as_cut(local: Any) -> CutResult:
    """HDBSCAN and communities need a label for just the rows that they were fitted to."""
    if isinstance(local, CutResult):
        return local
    rows: Any
    if isinstance(local, CommunitiesResult):
        method, kept, rows = "communities", local.voters, local._voter_rows
    else:
        weights = np.ones(len(local.labels)) if local.weights is None else local.weights
        method, kept, rows = "hdbscan", local.rows, np.flatnonzero(weights)
    assert kept is not None
    return CutResult(
        labels=local.labels,
        sizes=local.sizes,
        params={"method": method, **local.params},
        rows=kept,
        row_labels=local.labels[rows],
        sample_indices=rows.astype(np.int64),
    )
