"""Sparse graphs over the rows: all near pairs, and each row's nearest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.record import Record, Saveable, expect, expect_array, record
from fastclust._base.types import Counts, Floats, Indices


@record
class Graph(Record):
    """A symmetric graph in compressed sparse rows, with no edge from a row to itself.

    Row ``i`` has the neighbours ``indices[indptr[i]:indptr[i + 1]]``, in rising order, and
    ``data`` holds the value of each edge.

    Attributes
    ----------
    indptr : ndarray of int64
    indices : ndarray of int32
    data : ndarray
    """

    indptr: Counts
    indices: Indices
    data: NDArray[Any]

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __repr__(self) -> str:
        return f"Graph: {len(self):,} rows, {len(self.indices) // 2:,} pairs"

    def to_scipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_array`. An edge whose value is 0 stays stored."""
        return to_csr(self.data, self.indices, self.indptr, len(self))


@record
class Neighbors(Record, Saveable):
    """The result of `nearest`. With ``metric="precomputed"``, it can stand for a sparse matrix.

    Attributes
    ----------
    indices : ndarray of int32
        One line of k rows for each row or query, nearest first. -1 where there are too few.
    distances : ndarray of float64
        The distance to each of those. Infinite beside -1.
    n_rows : int
        The number of rows that were searched.
    of_queries : bool
        Whether the lines are those of `queries`, and not of the rows themselves.
    recall : float
        The share of the true neighbours that are listed: 1 for an exact search, and else as
        measured on a sample.
    params : dict
        The parameter values that were really used.
    notes : tuple of str
        What else a reader of the result should know.
    """

    indices: Indices
    distances: Floats
    n_rows: int
    of_queries: bool
    recall: float = 1.0
    params: dict[str, Any]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        head = f"Neighbors: the {self.indices.shape[1]:,} nearest of {self.n_rows:,} rows to each "
        head += f"of {len(self):,} queries" if self.of_queries else "of them"
        params = ", ".join(f"{k}={v!r}" for k, v in self.params.items() if v is not None)
        return "\n  ".join([head, f"parameters: {params}", *self.notes])

    def to_scipy(self) -> Any:
        """The distances as a `scipy.sparse.csr_matrix`, with a column for each searched row.

        As scikit-learn wants, each line is stored nearest first, and a distance of 0 stays stored,
        that from a row to itself included.
        """
        from scipy.sparse import csr_matrix  # igraph refuses a csr_array

        found = self.indices >= 0
        indptr = np.append(0, np.count_nonzero(found, axis=1).cumsum())
        return csr_matrix(to_csr(self.distances[found], self.indices[found], indptr, self.n_rows))

    def _validate(self) -> None:
        super()._validate()
        expect(type(self.n_rows) is int and 0 < self.n_rows < 2**31, "row count")
        expect(type(self.of_queries) is bool, "of_queries")
        shape = (None if self.of_queries else self.n_rows, None)
        expect_array(self.indices, "indices", np.int32, shape, -1, self.n_rows - 1)
        expect(np.shape(self.distances) == self.indices.shape, "shape of distances")
        expect_array(self.distances[self.indices >= 0], "distances", np.float64, (None,), low=0)
        expect(type(self.recall) is float and 0 <= self.recall <= 1, "recall")
        expect(isinstance(self.params, dict), "params")
        expect(isinstance(self.notes, tuple), "notes")
        expect(all(isinstance(note, str) for note in self.notes), "notes")


def to_csr(data: NDArray[Any], indices: Indices, indptr: Counts, n_columns: int) -> Any:
    """A copy for SciPy, with 32-bit indices where they fit, since many libraries take no others."""
    from scipy.sparse import csr_array

    starts = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr
    return csr_array((data, indices, starts), shape=(len(indptr) - 1, n_columns), copy=True)
