from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._communities.ties import Ties
from fastclust._native.run import Run
from fastclust._spaces.space import Space

PLACE: int

def first_copies(run: Run, space: Space) -> Indices: ...
def tie_by_rank(run: Run, lists: Indices) -> tuple[Counts, Indices, Reals, Floats]: ...
def renumber_ties(
    run: Run, graph: Ties, numbers: Indices
) -> tuple[Counts, Indices, Reals, Floats]: ...
def smooth(run: Run, graph: Ties, start: Reals, n_steps: int, spread: float | None) -> Reals: ...
def settle(run: Run, graph: Ties, labels: Indices, k: int, max_sweeps: int) -> float: ...
def weights_between(run: Run, graph: Ties, labels: Indices, k: int) -> Floats: ...
def cut_silhouette(
    run: Run,
    places: Reals,
    leaves: Indices,
    centers: Floats,
    sizes: Floats,
    clusters: Indices,
    k: int,
) -> float: ...
