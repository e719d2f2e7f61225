from fastclust._base.types import Counts, Floats, Indices
from fastclust._native.run import Run
from fastclust._spaces.space import Space

METHODS: dict[str, int]

def link(
    run: Run,
    source: Space,
    method: str,
    weights: Floats | None,
    edges: tuple[Indices, Indices] | None,
    along_edges: bool,
) -> tuple[Floats, int]: ...
def link_by_genie(
    run: Run, source: Space, thresholds: Floats, weights: Floats | None
) -> Floats: ...
def first_fault(run: Run, merges: Floats, n_rows: int) -> tuple[str | None, int, int]: ...
def flatten(run: Run, merges: Floats, n_rows: int, limit: float) -> tuple[Indices, Counts]: ...
