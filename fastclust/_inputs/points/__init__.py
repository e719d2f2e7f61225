"""Reads rows of numbers: points, their weights, streams of them, and matrices of distances."""

from fastclust._inputs.points.floats import LARGEST_VALUE
from fastclust._inputs.points.rows import (
    SMALLEST_SPREAD,
    Points,
    read_new_points,
    read_points,
    read_weights,
)

__all__ = [
    "LARGEST_VALUE",
    "SMALLEST_SPREAD",
    "Points",
    "read_new_points",
    "read_points",
    "read_weights",
]
