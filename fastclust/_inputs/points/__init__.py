"""Reads rows of numbers: points, their weights, streams of them, and matrices of distances."""

from fastclust._inputs.points.floats import LARGEST_VALUE, SMALLEST_SPREAD
from fastclust._inputs.points.rows import Points, read_new_points, read_points, read_weights
from fastclust._inputs.points.sparse import SparsePoints, Values, are_sparse, read_sparse_points

__all__ = [
    "LARGEST_VALUE",
    "SMALLEST_SPREAD",
    "Points",
    "SparsePoints",
    "Values",
    "are_sparse",
    "read_new_points",
    "read_points",
    "read_sparse_points",
    "read_weights",
]
