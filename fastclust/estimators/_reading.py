"""Reads the forms of data and weights that scikit-learn's estimators take."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from fastclust._base.graph import Graph, Neighbors
from fastclust._base.parameters import check_memory
from fastclust._base.types import Floats
from fastclust._inputs.libraries import is_a, is_array, is_frame, is_series, is_sparse
from fastclust._inputs.points import Points, read_new_points, read_points, read_weights
from fastclust._inputs.points.precomputed import check_distances, read_pairs
from fastclust._inputs.points.rows import bounded
from fastclust._inputs.table.source import has_names
from fastclust._inputs.table.typed import Schema
from fastclust._native.run import format_bytes

PAIRWISE = ("precomputed", "similarity")


class Fitted(NamedTuple):
    """How the fitted points were read, as `read_new_points` takes it."""

    n_columns: int
    columns: tuple[str, ...] | None
    schema: Schema | None


def read_numbers(
    X: Any, estimator: Any, fitted: Fitted | None, min_rows: int = 1, *, packed: bool = False
) -> Points:
    """The package's reader decides, since scikit-learn's lets masked cells and rounded integers
    through. For a fault that both know, the error is scikit-learn's, which programs may match.
    """
    metric = getattr(estimator, "metric", None)
    are_distances = metric == "precomputed"
    rules = {
        "estimator": estimator,
        "input_name": "X",
        "ensure_min_samples": min_rows,
        "ensure_non_negative": are_distances,
    }
    if is_sparse(X):
        X = _to_dense(X, are_distances)
    try:
        if metric in PAIRWISE:
            points = bounded(*read_pairs(X, "X", fitted))
            if are_distances:
                check_distances(points.values, points.columns, "X", partial=True)
        elif fitted is None:
            points = read_points(X, categories=metric == "hamming", packed=packed)
        else:
            points = read_new_points(
                X, fitted.n_columns, fitted.columns, "X", fitted.schema, packed=packed
            )
    except (TypeError, ValueError):
        # For other frames, scikit-learn's error doesn't name the column.
        if not has_names(X) or (is_a(X, "pandas.DataFrame") and X.to_numpy().dtype.kind in "biufc"):
            check_array(X, **rules)
            if fitted is not None:
                validate_data(estimator, X, reset=False, skip_check_array=True)
        raise
    if len(points) < min_rows:
        check_array(points.values, **rules)
    return points


def _to_dense(X: Any, are_distances: bool) -> Any:
    if are_distances:
        raise TypeError("X is sparse, and this needs the distance of every pair: give a dense one")
    require_room(
        X.shape[0] * X.shape[-1] * (4 if X.dtype == np.float32 else 8),
        "a dense copy of the sparse X",
        "Reduce its columns first, for example with TruncatedSVD.",
    )
    return X.toarray(order="C")


def require_room(n_bytes: int, what: str, advice: str) -> None:
    budget = check_memory(None)
    if n_bytes > budget:
        raise MemoryError(
            f"{what} needs {format_bytes(n_bytes)}, and the memory budget is "
            f"{format_bytes(budget)}. {advice}"
        )


def read_table(X: Any, estimator: Any) -> Any:
    """Data for Jaccard's metric. Rows of floats are a table, as they are to any estimator. Other
    lists may be baskets, and are left to the reader of sets.
    """
    if isinstance(X, list | tuple) and X and all(isinstance(row, list | tuple) for row in X):
        is_rectangle = len(set(map(len, X))) == 1
        if is_rectangle and all(isinstance(cell, float) for row in X for cell in row):
            X = np.array(X)
    elif is_array(X) and not (is_frame(X) or is_series(X)):
        X = np.asanyarray(X)
    if is_sparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biufc"):
        check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False, estimator=estimator)
    return X


def graph_as_matrix(X: Any) -> Any:
    """The package's neighbour graphs in the form that scikit-learn knows."""
    return X.to_scipy() if isinstance(X, Graph | Neighbors) else X


def is_table(X: Any) -> bool:
    return is_frame(X) or len(getattr(X, "shape", ())) == 2


def read_sample_weight(sample_weight: Any, n_rows: int) -> Floats | None:
    """As `read_weights`, but one number stands for the weight of every row."""
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    elif is_array(sample_weight) and not is_series(sample_weight):
        sample_weight = np.asanyarray(sample_weight)
    return read_weights(sample_weight, n_rows)
