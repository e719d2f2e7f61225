from typing import Any

from fastclust._base.types import Flags, Floats, Indices
from fastclust._density.condensed import CondensedTree
from fastclust._native.run import Run
from fastclust._spaces.space import Space

METHODS: dict[str, int]

def spanning_tree(
    run: Run,
    space: Space,
    cores: Floats | None,
    min_samples: int = 0,
    method: str = "auto",
    prefers_dense: bool = False,
) -> Floats: ...
def merges(run: Run, edges: Floats) -> Floats: ...
def condense(
    run: Run, edges: Floats, cores: Floats, weights: Floats | None, least_size: float
) -> dict[str, Any]: ...
def select(
    run: Run,
    tree: CondensedTree,
    takes_leaves: bool,
    takes_root: bool,
    greatest_size: float,
    epsilon: float,
) -> Flags: ...
def count_at_size(run: Run, tree: CondensedTree, least_size: float) -> int: ...
def label(
    run: Run, tree: CondensedTree, selected: Flags, limit: float
) -> tuple[Indices, Indices]: ...
def assign_noise(run: Run, space: Space, edges: Floats, limit: float, labels: Indices) -> None: ...
def all_points_cores(run: Run, space: Space, dimensions: int) -> Floats: ...
