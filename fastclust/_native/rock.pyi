from typing import Any, Self

import numpy as np

from fastclust._base.types import Counts, Flags, Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._native.run import Kept, Run

JOIN_METHODS: dict[str, int]
LINK_METHODS: dict[str, int]

def set_graph(
    run: Run, rows: ItemRows, theta: float, queries: ItemRows | None = None, method: str = "auto"
) -> tuple[Counts, Indices]: ...
def set_graphs(run: Run, rows: ItemRows, thetas: Floats) -> list[tuple[Counts, Indices]]: ...
def merge_each(
    run: Run,
    tasks: list[tuple[tuple[Counts, Indices], float, Flags, int]],
    weed_below: int = 0,
    method: str = "auto",
) -> list[Floats]: ...
def count_links(
    run: Run, graph: tuple[Counts, Indices], method: str = "auto"
) -> tuple[Counts, Indices, Indices]: ...
def components(run: Run, graph: tuple[Counts, Indices]) -> Indices: ...
def links_inside(run: Run, graph: tuple[Counts, Indices], labels: Indices, k: int) -> Floats: ...
def vote_graph(
    run: Run, graph: tuple[Counts, Indices], cluster_of: Indices, expected: Floats
) -> Indices: ...

class KeptVoters(Kept):
    def __new__(cls, run: Run, voting_rows: ItemRows, theta: float) -> Self: ...
    def vote(
        self,
        run: Run,
        cluster_of: Indices,
        expected: Floats,
        queries: ItemRows,
        rows: Indices,
        labels: Indices,
    ) -> None: ...

def count_items(
    run: Run, rows: ItemRows, labels: Indices, k: int, weights: Floats | None = None
) -> tuple[Indices, Indices, Floats, Floats]: ...

class Chances:
    def __new__(cls, run: Run, recipe: Any, tally: Any) -> Self: ...
    @property
    def frequencies(self) -> Floats: ...
    @property
    def even(self) -> Floats: ...
    def fits(self, run: Run, tally: Any) -> tuple[Floats, Floats]: ...
    def model(self, run: Run, tally: Any) -> dict[str, Any]: ...
    def likeliest(self, run: Run, tally: Any, rows: ItemRows) -> Indices: ...
    def refine(
        self,
        run: Run,
        rows: ItemRows,
        weights: Floats | None,
        labels: Indices,
        k: int,
        n_passes: int,
        few_moved: int,
        least_filled: int,
        reports: bool,
    ) -> tuple[tuple[Indices, Indices, Floats, Floats], int, int]: ...
    def draw(
        self,
        run: Run,
        rows: ItemRows,
        weights: Floats | None,
        labels: Indices,
        k: int,
        rng: np.random.Generator,
        temperatures: Floats,
        within_pairs: bool,
    ) -> None: ...

def likeliest(
    run: Run,
    rows: ItemRows,
    graph: tuple[Counts, Indices],
    gains: Floats,
    column_of: Indices,
    costs: Floats,
    priors: Floats,
    weights: Floats,
    has_background: bool,
    own: Indices | None,
    handicaps: Floats | None,
) -> Indices: ...
