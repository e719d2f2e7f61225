"""How many rows ROCK can afford to merge, judged from the neighbours of a few."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._base.types import Indices
from fastclust._native.run import Run
from fastclust._rock.nearness import Nearness
from fastclust._spaces.space import Space

_ALWAYS_CHEAP = 10_000  # rows: under a second even if all are neighbours
_NEVER_CHEAP = 1_000_000
_CHEAP_PATHS = 1e10  # counting links follows each path of two steps
_SAMPLE_PATHS = 4e8
_LEAST_SAMPLE = 5_000
_ROWS_PER_CLUSTER = 30
_PROBES = 512
_PROBED_ROWS = 30_000


class Degrees(NamedTuple):
    """Estimates for the whole data."""

    mean: float
    mean_square: float


def subset(space: Space, rows: Indices) -> Space:
    return space if len(rows) == len(space) else space.take(rows)


def estimate_degrees(run: Run, space: Space, nearness: Nearness) -> Degrees:
    # A generator of its own, so that whether the data is sampled doesn't depend on random_state.
    rows = np.random.default_rng(0).choice(
        len(space), min(len(space), _PROBES + _PROBED_ROWS), replace=False
    )
    probes, others = np.sort(rows[:_PROBES]), np.sort(rows[_PROBES:])
    found = nearness.graph(run, space.take(probes), space.take(others))[1]
    counts = np.bincount(found, minlength=_PROBES).astype(float)
    scale = len(space) / len(others)
    mean = counts.mean() * scale
    return Degrees(mean, (counts * (counts - 1)).mean() * scale**2 + mean)


def affordable_size(run: Run, space: Space, nearness: Nearness, n_clusters: int) -> int:
    """Every row where that is cheap, and else a sample that shows each cluster well."""
    n_rows = len(space)
    if n_rows <= _ALWAYS_CHEAP:
        return n_rows
    paths = n_rows * estimate_degrees(run, space, nearness).mean_square
    if paths <= _CHEAP_PATHS and n_rows <= _NEVER_CHEAP:
        return n_rows
    # A share s of the rows has s ** 3 of the paths.
    size = min(n_rows * (_SAMPLE_PATHS / max(paths, 1)) ** (1 / 3), _NEVER_CHEAP)
    return min(n_rows, max(int(round(size, -3)), _LEAST_SAMPLE, _ROWS_PER_CLUSTER * n_clusters))


def require_room(run: Run, space: Space, nearness: Nearness) -> None:
    """Refuse at once a graph that can't fit, before the time goes into finding it."""
    if len(space) > _ALWAYS_CHEAP and 4.0 * len(space) ** 2 > run.budget:
        run.require(4 * len(space) * estimate_degrees(run, space, nearness).mean)
