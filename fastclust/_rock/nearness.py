"""What makes two rows neighbours. The rest of ROCK sees only the graph."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from fastclust._base.parameters import check_choice, check_real
from fastclust._base.record import Record, expect, record
from fastclust._base.types import Counts, Indices
from fastclust._inputs.sets import Sets, read_sets
from fastclust._native.rock import set_graph
from fastclust._native.run import Run
from fastclust._neighbors.graph import rows_within
from fastclust._rock.similarity import read_similarity
from fastclust._spaces.metrics import ALIASES, METRICS, Metric, facts_of
from fastclust._spaces.space import KeptRows, Space, read_space

RockMetric: TypeAlias = Metric | Literal["similarity"]
Lists: TypeAlias = tuple[Counts, Indices]  # a graph's indptr and indices

_F_FOR_DISTANCES = 1 / 3
_LARGEST_F = 10.0  # n ** (1 + 2f) stays finite for any number of rows


@record
class Nearness(Record):
    metric: str
    theta: float | None  # for "jaccard" and "similarity"; None while it is still to be chosen
    radius: float | None  # for the others
    given_f: float | None

    @property
    def f(self) -> float:
        """A row in a cluster of n is expected to have n ** f neighbours in it."""
        if self.given_f is not None:
            return self.given_f
        return _F_FOR_DISTANCES if self.theta is None else (1 - self.theta) / (1 + self.theta)

    def read(
        self, data: Any, p: Any, item_weights: Any, taxonomy: Any, n_threads: int | None
    ) -> tuple[Space, Sets | None]:
        if self.metric == "jaccard":
            sets = read_sets(
                data, item_weights=item_weights, taxonomy=taxonomy, n_threads=n_threads
            )
            return read_space(sets, self.metric, p, "data"), sets
        if item_weights is not None or taxonomy is not None:
            raise ValueError(
                f"item_weights and taxonomy need metric='jaccard', not {self.metric!r}"
            )
        if self.theta is None:
            return read_space(data, self.metric, p, "data", allow_sparse=True), None
        if p is not None:
            raise ValueError("p goes with metric='minkowski', not with 'similarity'")
        return read_similarity(data, self.theta, "data"), None

    def read_new(self, new: Any, kept: KeptRows, n_threads: int | None) -> Space:
        if kept.encoding is not None:
            rows = kept.encoding.encode(new, n_threads=n_threads)
            return Space(metric="jaccard", n_rows=len(rows), sets=rows)
        if self.theta is not None:
            return read_similarity(new, self.theta, "new", kept)
        return kept.read_new(new, allow_sparse=True)

    def graph(self, run: Run, space: Space, queries: Space | None = None) -> Lists:
        """The neighbours in `space` of each query; by default of its own rows, not themselves."""
        if space.sets is not None:
            assert self.theta is not None
            return set_graph(run, space.sets, self.theta, None if queries is None else queries.sets)
        return rows_within(run, space, self.radius or 0.0, queries)

    def _validate(self) -> None:
        expect((self.theta is None) != (self.radius is None), "theta or radius")
        try:
            check_nearness(self.metric, self.theta, self.radius, self.given_f)
        except TypeError as error:
            raise ValueError(str(error)) from error


def check_nearness(metric: Any, theta: Any, radius: Any, f: Any) -> Nearness:
    metric = check_choice(metric, "metric", (*METRICS, *ALIASES, "similarity"))
    metric = metric if metric == "similarity" else facts_of(metric).name
    if metric in ("jaccard", "similarity"):
        if radius is not None:
            raise ValueError(
                f"metric={metric!r} takes theta, not radius; radius goes with a distance, such as "
                "metric='euclidean'"
            )
        if metric == "similarity" and theta is None:
            raise ValueError("metric='similarity' needs theta, the least similarity of neighbours")
    elif radius is None or theta is not None:
        raise ValueError(
            f"metric={metric!r} is a distance: give radius, the greatest distance between "
            "neighbours, and no theta"
        )
    return Nearness(
        metric=metric,
        theta=None if theta is None else check_real(theta, "theta", 0, 1),
        radius=None if radius is None else check_real(radius, "radius"),
        given_f=None if f is None else check_real(f, "f", 1e-100, _LARGEST_F),
    )
