from fastclust._cure import CureSettings
from fastclust._inputs.space import Space
from fastclust._native.run import Run
from fastclust._types import Floats, Indices, Reals

METHODS: dict[str, int]

def link(run: Run, source: Space, method: str, weights: Floats | None) -> Floats: ...
def flatten(run: Run, merges: Floats, n_rows: int, limit: float) -> tuple[Indices, int]: ...
def represent(
    run: Run, values: Reals, partitions: Indices, settings: CureSettings
) -> tuple[Indices, Indices, Floats, Floats]: ...
