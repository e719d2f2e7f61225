"""What can't be computed from the table of metrics is held to it."""

from pathlib import Path
from typing import get_args

import pytest

import fastclust as fc
from fastclust._spaces.metrics import ALIASES, METRICS, Metric


def test_the_type_lists_the_table():
    assert get_args(Metric) == tuple(METRICS)
    assert not ALIASES.keys() & METRICS.keys()


def test_the_manual_shows_the_table():
    page = (Path(__file__).parents[2] / "docs" / "distances.md").read_text(encoding="utf-8")
    for facts in METRICS.values():
        distance = facts.distance.replace("|", r"\|")
        assert f"| `{facts.name}` | {facts.input} | {distance} |" in page


@pytest.mark.parametrize("function", [fc.dbscan, fc.kmedoids, fc.linkage])
def test_docstrings_name_every_metric(function):
    assert all(f'"{name}"' in function.__doc__ for name in METRICS)
