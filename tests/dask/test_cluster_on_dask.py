"""`fc.dask.cluster` chooses on a sample, and labels every row lazily."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust.dask import _cluster
from tests.cluster import shapes


def table(n_rows):
    X, truth = shapes.topics(n_rows, 6)
    return pd.DataFrame(X, columns=list("abcdef")).assign(kind=truth.astype(str)), truth


def baskets(n_rows):
    rows, truth = fc.datasets.make_baskets(n_rows, 3)
    items = sorted(set().union(*rows))
    return np.array([[item in row for item in items] for row in rows]), truth


def places(n_rows):
    truth = np.arange(n_rows) % 3
    fixes = np.random.default_rng(0).normal(np.array([[48, 2], [52, 13], [41, 12]])[truth], 0.05)
    return pd.DataFrame(fixes, columns=["lat", "lon"]), truth


@pytest.mark.parametrize(
    ("make", "k", "kind"),
    [
        (shapes.rings, 2, fc.CutResult),
        (shapes.rings, None, fc.CutResult),
        (shapes.topics, None, fc.CutResult),
        (places, None, fc.CutResult),
        (table, 4, fc.MixtureResult),
        (baskets, 3, fc.RockResult),
    ],
)
def test_each_kind_of_data(make, k, kind, monkeypatch, tmp_path):
    monkeypatch.setattr(_cluster, "_SAMPLED_ROWS", 600)
    data, truth = make(1500)
    lazy = da.from_array(data, (400, -1)) if type(data) is np.ndarray else dd.from_pandas(data, 4)
    result = fc.dask.cluster(lazy, k)
    assert isinstance(result, kind) and isinstance(result.labels, da.Array)
    assert "sample of 600 rows" in result.reason
    result.save(tmp_path / "result.npz")
    loaded = fc.load(tmp_path / "result.npz")
    assert shapes.score(loaded, truth) > 0.9 and loaded.reason == result.reason
    assert np.bincount(loaded.labels + 1)[1:].tolist() == sorted(result.sizes, reverse=True)
    assert (loaded.predict(data) == loaded.labels).all()
    assert loaded.labels[result.describe().typical_rows].tolist() == list(range(len(result.sizes)))


def test_a_mixture_keeps_the_start_that_won():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=1000)
    X = rng.uniform(-1.2, 1.2, (5, 30))[truth] + rng.normal(size=(1000, 30))
    result = fc.dask.cluster(da.from_array(X, (400, -1)), 5)
    assert "choice: mixture from communities" in result.reason
    assert shapes.score(result, truth) > 0.8


def test_a_mixture_keeps_a_cluster_that_lies_within_another():
    normal = np.random.default_rng(0).normal
    shell = normal(size=(500, 3))
    shell *= normal(9, 0.3, (500, 1)) / np.linalg.norm(shell, axis=1, keepdims=True)
    X, truth = shapes.stacked(shell, normal([2, 0, 0], 0.3, (300, 3)))
    result = fc.dask.cluster(da.from_array(X, (300, -1)), 2)
    assert isinstance(result, fc.MixtureResult) and shapes.score(result, truth) == 1
    assert result.predict_proba(X).argmax(axis=1).tolist() == truth.tolist()
