from fastclust._base.types import Floats, Indices, Reals
from fastclust._cure.api import CureSettings
from fastclust._native.run import Run

def represent(
    run: Run, values: Reals, partitions: Indices, settings: CureSettings
) -> tuple[Indices, Indices, Floats, Floats]: ...
