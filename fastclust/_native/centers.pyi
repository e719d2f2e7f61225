from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastclust._base.types import Counts, Floats, Indices
from fastclust._centers.steps import Centers, Rows
from fastclust._native.run import Kept, Run
from fastclust._spaces.space import Space

def nearest(run: Run, rows: Rows, centers: Centers, reports: bool) -> Indices: ...
def fill_means(run: Run, rows: Rows, labels: Indices, means: Centers) -> Floats: ...
def errors(run: Run, rows: Rows, labels: Indices, centers: Centers, by_row: bool) -> Floats: ...
def distance_matrix(run: Run, rows: Rows, centers: Centers, rounded: bool) -> Floats: ...
def choose_seeds(
    run: Run, rows: Rows, k: int, n_trials: int, random_seed: int, manhattan: bool, reports: bool
) -> Indices: ...
def lloyd(
    run: Run,
    rows: Rows,
    centers: Centers,
    max_iter: int,
    least_shift: float,
    cluster_tol: float,
    reports: bool,
) -> tuple[Indices, Counts, Floats, int]: ...
def breathe(
    run: Run, rows: Rows, centers: Centers, random_seed: int, patience: int, reports: bool
) -> None: ...
def search_diffuse(
    run: Run, rows: Rows, centers: Centers, random_seed: int, reports: bool
) -> float | None: ...
def try_starts(
    run: Run,
    rows: Rows,
    k: int,
    n_trials: int,
    random_seeds: NDArray[np.uint64],
    manhattan: bool,
    max_iter: int,
    least_shift: float,
    cluster_tol: float,
    reports: bool,
) -> Floats: ...
def cluster_each(
    run: Run,
    sets: Floats,
    ks: Indices,
    n_trials: int,
    random_seeds: NDArray[np.uint64],
    max_iter: int,
    cluster_tol: float,
) -> Indices: ...
def halve(
    run: Run,
    rows: Rows,
    mean: Centers,
    random_seed: int,
    most_rows: int,
    n_passes: int,
    pair: Centers,
) -> float: ...
def divide(
    run: Run, rows: Rows, k: int, n_starts: int, max_iter: int, tol: float, random_seed: int
) -> tuple[Indices, Counts, Floats, Floats, Floats, Floats, Floats]: ...
def pair_table(
    run: Run, rows: Rows, origin: Centers, scale: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...
def search_table(
    run: Run,
    table: NDArray[np.float32],
    n_rows: int,
    weights: Floats | None,
    k: int,
    random_seed: int,
    patience: int,
    reports: bool,
) -> tuple[Indices, float]: ...
def fill_cells(
    run: Run, rows: Rows, labels: Indices, starts: Counts, random_seed: int, means: Centers
) -> Floats: ...
def swap_medoids(
    run: Run,
    space: Space,
    weights: Floats | None,
    starts: Indices,
    with_floors: bool,
    reports: bool,
) -> Floats: ...
def nearest_medoids(
    run: Run, space: Space, others: Space, medoids: Indices, reports: bool
) -> tuple[Indices, Floats]: ...

class KeptCenters(Kept):
    def __new__(cls, run: Run, rows: Rows, centers: Centers) -> Self: ...
    def nearest(self, run: Run, rows: Rows, reports: bool) -> Indices: ...
