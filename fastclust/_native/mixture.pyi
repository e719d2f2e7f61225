from collections.abc import Callable, Sequence
from typing import Any, Self

from fastclust._base.types import Counts, Floats, Indices
from fastclust._native.run import Kept, Run

MOST_BACKGROUND: float
LEAST_VARIANCE: float

def exp(run: Run, values: Any) -> Floats: ...
def log(run: Run, values: Any) -> Floats: ...
def multiply(run: Run, left: Floats, right: Floats) -> Floats: ...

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
def maximize(
    run: Run, family: Any, old: Sequence[Floats], sums: Any, prior: Any
) -> list[Floats]: ...

_Prior = tuple[float, Floats, Floats, Floats, float]

def climb_by_passes(
    run: Run,
    family: Any,
    sum_up: Callable[[list[Floats], Floats], Any],
    start: Sequence[Floats],
    prior: _Prior,
    tol: float,
    max_steps: int,
) -> tuple[list[Floats], _Prior, float, int, bool]: ...

class Fitting:
    def __new__(
        cls,
        family: Any,
        k: int,
        start: Indices | None,
        model: Sequence[Floats] | None,
        prior: _Prior | None,
    ) -> Self: ...
    @property
    def model(self) -> list[Floats]: ...
    @property
    def labels(self) -> Indices: ...
    @property
    def prior(self) -> _Prior: ...
    @property
    def outcome(self) -> tuple[float, int, bool]: ...

def start_fit(run: Run, rows: Any, fit: Fitting, keeps_prior: bool) -> None: ...
def climb_fits(
    run: Run, rows: Any, fits: list[Fitting], tol: float, max_steps: int, rival: float
) -> None: ...
def halve(
    run: Run, rows: Any, groups: Indices, first_weights: Floats, halves: Fitting
) -> Floats: ...
def draw_partitions(
    run: Run,
    points: Floats,
    weights: Floats | None,
    k: int,
    n_trials: int,
    n_steps: int,
    random_seeds: Any,
) -> Indices: ...
