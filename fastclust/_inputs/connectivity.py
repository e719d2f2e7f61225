"""Reads a graph that says which rows are adjacent."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.graph import Graph, Neighbors
from fastclust._base.types import Indices
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.shapes import check_own_lists, compressed_rows

_MOST_EDGES = 2**30 - 1


def read_connectivity(graph: Any, n_rows: int) -> tuple[Indices, Indices]:
    """The lower and the higher row of each edge. An edge that is given both ways comes twice."""
    columns: Any
    if not isinstance(graph, Graph | Neighbors):
        graph = compressed_rows(graph, "connectivity") if is_sparse(graph) else np.asanyarray(graph)
    shape = (len(graph), len(graph)) if isinstance(graph, Graph | Neighbors) else graph.shape
    if isinstance(graph, Neighbors):
        check_own_lists(graph, "connectivity")
    if shape != (n_rows, n_rows):
        raise ValueError(
            f"connectivity must be a square matrix over the {n_rows:,} rows of X, not of shape "
            f"{shape}"
        )
    if isinstance(graph, Graph):
        rows, columns = np.repeat(np.arange(n_rows), np.diff(graph.indptr)), graph.indices
    elif isinstance(graph, Neighbors):
        rows, columns = np.nonzero(graph.indices >= 0)[0], graph.indices[graph.indices >= 0]
    else:
        cells = graph.data if is_sparse(graph) else np.asarray(graph)
        if cells.dtype.kind not in "biuf" or np.isnan(cells).any() or np.ma.is_masked(graph):
            raise ValueError("connectivity must hold numbers, none missing, with 0 for no edge")
        rows, columns = (graph if is_sparse(graph) else cells).nonzero()
    low, high = np.minimum(rows, columns), np.maximum(rows, columns)
    if max(len(low), n_rows) > _MOST_EDGES:
        raise ValueError(f"connectivity may have at most {_MOST_EDGES:,} rows and edges")
    if len(low) and not 0 <= low.min() <= high.max() < n_rows:
        raise ValueError(f"connectivity has an edge to a row outside 0 to {n_rows - 1:,}")
    apart = low < high
    return low[apart].astype(np.int32, copy=False), high[apart].astype(np.int32, copy=False)
