"""Latitude and longitude, checked and turned into unit vectors."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.run import start_run
from fastclust._base.types import Floats
from fastclust._inputs.points import Points
from fastclust._inputs.table.names import is_longitude_first
from fastclust._native.space import unit_vectors
from fastclust._spaces.metrics import MetricFacts


def on_the_sphere(points: Points, facts: MetricFacts, name: str, n_threads: int | None) -> Floats:
    angles = _check_angles(points, facts, name).values
    with start_run(n_threads) as run:
        return unit_vectors(run, angles, facts.in_degrees)


def _check_angles(points: Points, facts: MetricFacts, name: str) -> Points:
    """The points as latitude and longitude. A frame's names may say that they come reversed."""
    if points.n_columns != 2:
        raise ValueError(
            f"metric={facts.name!r} needs 2 columns, latitude and longitude, but {name} has "
            f"{points.n_columns}"
        )
    if points.columns and is_longitude_first(*points.columns):
        swapped = np.ascontiguousarray(points.values[:, ::-1])
        points = Points(
            swapped, points.columns[::-1], points.low[::-1], points.high[::-1], points.size
        )
    quarter = 90.0 if facts.in_degrees else float(np.float32(math.pi / 2))
    for column, (what, bound) in enumerate([("latitude", quarter), ("longitude", 4 * quarter)]):
        if max(-points.low[column], points.high[column]) > bound:
            row = int(np.abs(points.values[:, column]).argmax())
            advice = "give latitude, then longitude, in degrees"
            if not facts.in_degrees:
                advice = "'haversine' takes radians; for degrees, use metric='geographic'"
            raise ValueError(
                f"row {row} of {name} has the {what} {points.values[row, column]:g}, outside "
                f"-{bound:.4g} to {bound:.4g}: {advice}"
            )
    return points
