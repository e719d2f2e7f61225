"""A mixture's place in `evaluate`, `choose_k` and the plots."""

import matplotlib.figure
import numpy as np
import pytest

import fastclust as fc
from tests.mixture.inputs import customers

FRAME, TRUTH = customers(400, 3, apart=3)
TABLES = {"mixed": FRAME, "numbers with gaps": FRAME.filter(like="amount")}
TABLES["points"] = TABLES["numbers with gaps"].fillna(0).iloc[:, 1:] / [10, 100, 1000]


@pytest.fixture
def ax():
    return matplotlib.figure.Figure().subplots()


@pytest.mark.parametrize("name", TABLES)
def test_evaluate_and_choose_k(name, ax):
    table = TABLES[name]
    result = fc.mixture(table, 3)
    scores = fc.evaluate(table, result, truth=TRUTH).scores
    assert scores["silhouette"] > 0.1 and scores["adjusted_rand"] > 0.8
    scan = fc.choose_k(table, [2, 3, 6], method=fc.mixture)
    assert scan.n_clusters.tolist() == [2, 3, 6] and scan.silhouettes[1] > scan.silhouettes[2]
    assert fc.plot.silhouettes(table, result, ax=ax).collections


def test_the_profile_shows_each_clusters_columns(ax):
    result = fc.mixture(FRAME.rename(columns={"amount 1": "$x^$"}), 3)
    fc.plot.column_profile(result, n_columns=8, ax=ax).figure.draw_without_rendering()
    differences = [column.difference for own in result.describe() for column in own.columns]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], differences)
    assert [label.get_text() for label in ax.get_yticklabels()].count("$x^$") == 3
    assert fc.plot.column_profile(fc.rock(FRAME, 3), ax=ax)
    with pytest.raises(TypeError, match="item_profile"):
        fc.plot.column_profile(fc.rock(FRAME.filter(like="kind"), 3), ax=ax)


def test_the_scan_rings_its_choice(ax):
    curve, ring = fc.plot.mixture_scan(result := fc.mixture(FRAME), ax=ax).lines
    assert curve.get_xdata().tolist() == result.scan.candidates.tolist()
    assert ring.get_xydata().tolist() == [[3, 0]]
    with pytest.raises(ValueError, match="was given"):
        fc.plot.mixture_scan(fc.mixture(FRAME, 2), ax=ax)
