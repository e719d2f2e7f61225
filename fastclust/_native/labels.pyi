from typing import Any

from numpy.typing import NDArray

from fastclust._base.types import Counts, Indices
from fastclust._native.run import Run

def number_integers(
    run: Run, values: NDArray[Any], from_zero: bool
) -> tuple[Indices, Counts] | None: ...
def count_cells(
    run: Run, classes: Indices, n_classes: int, clusters: Indices, width: int
) -> tuple[Counts, Counts]: ...
def count_pairs(
    run: Run, first: NDArray[Any], second: NDArray[Any]
) -> tuple[Counts, Counts, Indices] | None: ...
def expected_bits(run: Run, class_sizes: Counts, cluster_sizes: Counts) -> float: ...
