from fastclust._base.types import Floats, Indices, Reals
from fastclust._hierarchy.cure import CureSettings
from fastclust._native.run import Run
from fastclust._spaces.space import Space

METHODS: dict[str, int]

def link(run: Run, source: Space, method: str, weights: Floats | None) -> Floats: ...
def flatten(run: Run, merges: Floats, n_rows: int, limit: float) -> tuple[Indices, int]: ...
def represent(
    run: Run, values: Reals, partitions: Indices, settings: CureSettings
) -> tuple[Indices, Indices, Floats, Floats]: ...
