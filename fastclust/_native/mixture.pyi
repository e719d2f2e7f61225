from typing import Any, Self

from fastclust._base.types import Floats, Indices, Reals
from fastclust._native.run import Kept, Run

def exp(run: Run, values: Any) -> Floats: ...
def log(run: Run, values: Any) -> Floats: ...
def log_gamma(run: Run, values: Any) -> Floats: ...
def multiply(run: Run, left: Floats, right: Floats) -> Floats: ...
def scale(run: Run, columns: list[Reals], scales: Floats, n_rows: int) -> tuple[Floats, Floats]: ...

class KeptMixture(Kept):
    def __new__(cls, run: Run, model: Any) -> Self: ...

def expect(
    run: Run,
    model: Any,
    blur: Floats,
    rows: Any,
    groups: Indices | None = None,
    span: int = 1,
    sums: tuple[Floats, ...] | None = None,
    labels: Indices | None = None,
    log_densities: Floats | None = None,
    probabilities: Floats | None = None,
) -> float: ...
