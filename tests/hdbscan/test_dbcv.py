"""DBCV against its definition, and on inputs whose answers are known."""

import numpy as np
import pytest

import fastclust as fc
from tests.hdbscan.cases import case
from tests.helpers import col
from tests.reference import hdbscan as reference
from tests.reference.distances import metrics_on

FOURS = np.repeat([0, 1], 4)


@pytest.mark.parametrize("scale", [1, 0.01, 100])
@pytest.mark.parametrize(("n_zeros", "expected"), [(0, 0.9368421053), (383, 0.9473128181)])
def test_the_power_does_not_overflow(n_zeros, expected, scale, simd):
    X = np.c_[col(0, 1, 2, 3, 20, 21, 22, 23), np.zeros((8, n_zeros))] * scale
    assert fc.metrics.dbcv(X, FOURS) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("n_rows", [8, 400])
def test_the_order_of_the_rows_changes_no_bit(n_rows):
    rng = np.random.default_rng(0)
    X, labels = col(0, 3, 4, 7, 20, 23, 24, 27), FOURS
    if n_rows > 8:
        labels = rng.integers(3, size=n_rows)
        X = rng.integers(9, size=(n_rows, 2)) + 10.0 * labels[:, None]
    orders = [rng.permutation(n_rows) for _ in range(30)]
    assert len({fc.metrics.dbcv(X[order], labels[order]) for order in orders}) == 1


@pytest.mark.parametrize("seed", [1, 3, 4, 6, 8, 9])
@pytest.mark.parametrize(
    ("metric", "p"), [*metrics_on("points", "angles"), ("jaccard", None), ("precomputed", None)]
)
def test_against_the_definition(metric, p, seed):
    rows, dimensions = case(metric, p, seed, 50), 1 + seed % 4
    labels = rows.D[:, :4].argmin(axis=1)
    labels[[5, 6, 7, 8, 9, 10, 11, 12]] = -1, 4, 5, 5, 6, 6, 6, -1
    found = fc.metrics.dbcv(rows.X, labels, **rows.options, dimensions=dimensions)
    assert found == pytest.approx(reference.dbcv(rows.D, labels, dimensions, rows.ranks), abs=1e-9)


def test_it_prefers_rings_to_halves():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    X = np.vstack([ring, 3 * ring])
    assert fc.metrics.dbcv(X, np.repeat([0, 1], 200)) > 0.7 > 0 > fc.metrics.dbcv(X, X[:, 0] > 0)


def test_a_trail_of_outliers_stays_at_the_tips():
    """If each joined its nearest row, they would be inner rows, whose edges count."""
    rng = np.random.default_rng(0)
    blob = np.r_[rng.normal(size=(200, 2)), [[5, 0], [7, 0], [9, 0]]]
    assert fc.metrics.dbcv(np.r_[blob, blob + np.array([0, 20])], np.repeat([0, 1], 203)) > 0.8


def test_refusals():
    X = col(0, 1, 2, 3, 20, 21, 22, 23)
    with pytest.raises(ValueError, match="pass `dimensions`"):
        fc.metrics.dbcv(np.abs(X - X.T), FOURS, metric="precomputed")
    with pytest.raises(ValueError, match="two clusters of more than one row"):
        fc.metrics.dbcv(X, [0, 0, 0, 0, 1, 2, -1, -1])


def test_evaluate_shows_it_only_with_noise():
    X, labels = col(0, 1, 2, 3, 20, 21, 22, 23, 90), np.append(FOURS, -1)
    report = fc.evaluate(X, labels)
    assert report.dbcv == fc.metrics.dbcv(X, labels) == pytest.approx(0.9368421053 * 8 / 9)
    assert "dbcv" in repr(report)
    assert "dbcv" not in fc.evaluate(X[:8], FOURS).scores
    assert fc.evaluate(X, {"with": labels, "without": np.append(FOURS, 1)})["without"].dbcv > 0
