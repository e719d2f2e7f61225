from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.types import Counts, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._native.run import Run

def factorize_few(
    run: Run, arrays: list[NDArray[Any]], n_rows: int
) -> list[tuple[NDArray[np.uint8], Indices] | None]: ...
def factorize(run: Run, array: NDArray[Any]) -> tuple[Indices, Indices]: ...
def survey_matrix(run: Run, values: NDArray[Any], mirrored: bool) -> tuple[float, float, float]: ...
def flatten_integers(groups: list[Any], total: int) -> Counts | None: ...
def floats_of_objects(
    cells: NDArray[Any], out: Floats, convert: Callable[[Any, int, int], float]
) -> None: ...
def factorize_objects(groups: list[Any], total: int) -> tuple[Indices, NDArray[Any]]: ...
def rows_of_columns(
    run: Run, codes: list[NDArray[Any]], items: list[Indices], n_rows: int
) -> tuple[Counts, Indices]: ...
def rows_of_baskets(
    run: Run,
    offsets: Counts,
    codes: Indices,
    items: Indices | None = None,
    item_starts: Counts | None = None,
) -> tuple[Counts, Indices]: ...
def group_by_row(
    run: Run, rows: Indices, codes: Indices, n_rows: int
) -> tuple[Counts, Indices]: ...
def gather_rows(indices: Indices, starts: Counts, indptr: Counts) -> Indices: ...
def profile(
    run: Run, rows: ItemRows, labels: Indices, n_clusters: int, n_top: int
) -> tuple[Counts, Indices, Indices, Indices, Indices]: ...
def rank_cells(
    run: Run, clusters: Counts, inside: Floats, overall: Floats, sizes: Counts, n_top: int
) -> Counts: ...
