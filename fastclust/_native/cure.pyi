from fastclust._base.types import Floats, Indices, Reals
from fastclust._cure.api import CureSettings
from fastclust._native.run import Run

def represent(
    run: Run, given: list[tuple[Reals, Indices]], settings: CureSettings
) -> list[tuple[Indices, Indices, Floats, Floats]]: ...
