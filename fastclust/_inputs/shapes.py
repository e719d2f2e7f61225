"""Checks of shape that every reader makes, and lists of names for messages."""

from collections.abc import Iterable, Sequence
from typing import Any

from fastclust._base.graph import Neighbors
from fastclust._base.parameters import MAX_ROWS
from fastclust._base.text import first_few


def check_shape(n_rows: int, n_columns: int, name: str) -> None:
    if n_rows == 0 or n_columns == 0:
        raise ValueError(f"{name} has no {'rows' if n_rows == 0 else 'columns'}")
    if (count := max(n_rows, n_columns)) > MAX_ROWS:
        what = "rows" if count == n_rows else "columns"
        raise ValueError(f"{name} has {count:,} {what}, and one call takes at most {MAX_ROWS:,}")


def compressed_rows(X: Any, name: str) -> Any:
    """A sparse matrix as CSR, which may be X itself. SciPy trusts the indices that it converts."""
    check_2d(X.ndim, name)
    check_shape(X.shape[0], X.shape[1], name)
    if X.format in ("csr", "csc"):
        count, width = X.shape if X.format == "csr" else X.shape[::-1]
        starts, places = X.indptr, X.indices[: X.indptr[-1]]
        if not (
            len(starts) == count + 1
            and starts[0] == 0
            and len(places) == starts[-1] <= len(X.data)
            and (starts[:-1] <= starts[1:]).all()
            and 0 <= places.min(initial=0) <= places.max(initial=0) < width
        ):
            raise ValueError(f"{name} is a damaged sparse matrix: its indices are out of range")
    return X.tocsr()


def check_own_lists(found: Neighbors, name: str) -> None:
    if found.of_queries:
        raise ValueError(
            f"{name} lists the neighbours of queries, and this needs those of the rows themselves: "
            "call fastclust.nearest without `queries`"
        )


def listed(values: Sequence[Any], limit: int = 12) -> str:
    return first_few(list(map(repr, values[: limit + 1])), limit)


def one_or_many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def check_2d(n_axes: int, name: str) -> None:
    if n_axes == 1:
        shown = name if name.isidentifier() else "..."
        raise ValueError(
            f"{name} must be 2-D, not 1-D: use numpy.array({shown}).reshape(-1, 1) for one column, "
            "or .reshape(1, -1) for one row"
        )
    if n_axes != 2:
        raise ValueError(f"{name} must be 2-D, not {n_axes}-D")
