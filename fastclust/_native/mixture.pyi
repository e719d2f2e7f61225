from collections.abc import Sequence
from typing import Any, Self

from fastclust._base.types import Counts, Floats, Indices, Reals
from fastclust._native.run import Kept, Run

MOST_BACKGROUND: float
LEAST_VARIANCE: float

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
def choose_strengths(
    run: Run, counts: Floats, frequencies: Floats, columns: Counts, totals: Floats
) -> Floats: ...
def choose_prior(
    run: Run, family: Any, sums: Any
) -> tuple[float, Floats, Floats, Floats, float]: ...
def maximize(
    run: Run, family: Any, old: Sequence[Floats], sums: Any, prior: Any
) -> list[Floats]: ...
def climb(
    run: Run,
    family: Any,
    rows: Any,
    start: Sequence[Floats],
    prior: Any,
    tol: float,
    max_steps: int,
    rival: float,
    labels: Indices | None,
) -> tuple[list[Floats], tuple[float, Floats, Floats, Floats, float], float, int, bool]: ...
