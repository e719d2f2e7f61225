"""A sparse graph over the rows."""

from typing import Any

from numpy.typing import NDArray

from fastclust._base.record import Record, record
from fastclust._base.types import Counts, Indices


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
        from scipy.sparse import csr_array

        shape = (len(self), len(self))
        return csr_array((self.data, self.indices, self.indptr), shape=shape, copy=True)
