"""The one table of metrics. Other modules ask it what a metric can do, and don't list names."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

from fastclust._base.parameters import check_choice, check_real

# Type checkers can't read the table, so a test holds this to it.
Metric: TypeAlias = Literal[
    "euclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "cosine",
    "correlation",
    "hamming",
    "gower",
    "jaccard",
    "haversine",
    "geographic",
    "precomputed",
]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class MetricFacts:
    name: Metric
    reads: Literal["points", "angles", "table", "sets", "distances"]  # angles become unit vectors
    input: str  # this and `distance` are its line in docs/distances.md
    distance: str
    aliases: tuple[str, ...] = ()
    power: float | None = None  # the p at which Minkowski's metric is this one
    takes_power: bool = False
    by_direction: bool = False  # a row counts as its unit vector
    is_centred: bool = False  # once its own mean is taken off
    in_degrees: bool = False
    of_categories: bool = False  # a share of items or columns, which are only equal or not
    has_means: bool = False  # a cluster's mean is the point with the least squared distances
    has_regions: bool = True  # near rows are near in each coordinate, so space can be cut up


_TABLE = (
    MetricFacts("euclidean", "points", "points", "√Σ(a − b)²", ("l2",), power=2, has_means=True),
    MetricFacts("manhattan", "points", "points", "Σ|a − b|", ("l1", "cityblock"), power=1),
    MetricFacts("chebyshev", "points", "points", "max |a − b|", ("infinity",), power=math.inf),
    MetricFacts(
        "minkowski",
        "points",
        "points, and `p` ≥ 1",
        "(Σ|a − b|ᵖ)^(1/p). With `p` of 1, 2 or infinity it is one of the three above.",
        ("p",),
        takes_power=True,
    ),
    MetricFacts(
        "cosine",
        "points",
        "points",
        "1 − the cosine of the angle, from 0 to 2",
        by_direction=True,
    ),
    MetricFacts(
        "correlation",
        "points",
        "points, none constant",
        "1 − Pearson's correlation between the two rows, from 0 to 2",
        by_direction=True,
        is_centred=True,
        has_regions=False,
    ),
    MetricFacts(
        "hamming",
        "points",
        "points, or a table of categories",
        "the share of columns that differ",
        of_categories=True,
        has_regions=False,
    ),
    MetricFacts(
        "gower",
        "table",
        "a table of numbers, times and categories, with gaps",
        "the mean difference over the columns that both rows fill, from 0 to 1",
        has_regions=False,
    ),
    MetricFacts(
        "jaccard",
        "sets",
        "anything that becomes `fc.Sets`",
        "1 − shared items / items in either",
        of_categories=True,
        has_regions=False,
    ),
    MetricFacts(
        "haversine",
        "angles",
        "latitude and longitude in radians",
        "the angle along the great circle",
    ),
    MetricFacts(
        "geographic",
        "angles",
        "latitude and longitude in degrees",
        "metres along the great circle",
        in_degrees=True,
    ),
    MetricFacts("precomputed", "distances", "a matrix of distances", "as given", has_regions=False),
)
METRICS: dict[str, MetricFacts] = {facts.name: facts for facts in _TABLE}
ALIASES = {alias: facts.name for facts in _TABLE for alias in facts.aliases}
_BY_POWER = {facts.power: facts.name for facts in _TABLE}


def facts_of(metric: Any) -> MetricFacts:
    if callable(metric):
        raise TypeError(
            "metric must be a name, not a function. Work out the distances first, as with "
            "scipy.spatial.distance.pdist(X, metric), and pass them with metric='precomputed'"
        )
    metric = ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    return METRICS[check_choice(metric, "metric", METRICS)]


def check_metric(metric: Any, p: Any) -> tuple[Metric, float | None]:
    """The metric and its power. Minkowski's goes by another name where it has one."""
    facts = facts_of(metric)
    if not facts.takes_power:
        if p is not None:
            raise ValueError(f"p goes with metric='minkowski', not with {metric!r}")
        return facts.name, None
    if p is None:
        raise ValueError(f"metric={facts.name!r} needs p, a power of at least 1")
    power = math.inf if isinstance(p, float) and p == math.inf else check_real(p, "p", low=1)
    return (_BY_POWER[power], None) if power in _BY_POWER else (facts.name, power)


def lists_metrics(
    where: Callable[[MetricFacts], bool] = bool,
) -> Callable[[_Function], _Function]:
    """Writes the names of the metrics in place of a docstring's line `{metrics}`."""
    *names, last = (f'"{facts.name}"' for facts in _TABLE if where(facts))

    def fill_in(function: _Function) -> _Function:
        before, found, after = (function.__doc__ or "").partition("{metrics}")
        if found:
            lines = textwrap.wrap(f"{', '.join(names)} or {last}.", 88)
            function.__doc__ = before + before[before.rfind("\n") :].join(lines) + after
        return function

    return fill_in
