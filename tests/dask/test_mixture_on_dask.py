"""A mixture's sums over partitions are those of all rows."""

import numpy as np
import pytest

import fastclust as fc
from tests.dask.inputs import as_array, as_frame
from tests.mixture.inputs import customers


@pytest.fixture
def small_pool(monkeypatch):
    monkeypatch.setattr("fastclust.dask._mixture._POOLED_ROWS", 300)
    monkeypatch.setattr("fastclust.dask._mixture.pool_size", lambda k: 300)


@pytest.mark.parametrize("weights", [None, np.arange(900) % 3 / 7])
def test_a_fit_within_the_pool_is_the_local_one(client, weights):
    frame = customers(900, 3)[0]
    parts = as_frame(frame)
    result = fc.dask.mixture(parts, 3, sample_weight=weights)
    local = fc.mixture(frame, 3, sample_weight=weights)
    np.testing.assert_array_equal(result.labels.compute(), local.labels)
    assert result.bic == pytest.approx(local.bic, rel=1e-9)
    assert repr(result.describe()) == repr(local.describe())
    np.testing.assert_allclose(
        result.predict_proba(parts).compute(), local.probabilities, atol=1e-9
    )
    np.testing.assert_allclose(result.score_rows(parts).compute(), local.score_rows(frame))
    np.testing.assert_array_equal(fc.dask.predict(local, parts).compute(), local.labels)


def test_all_rows_are_fitted_and_not_only_the_pool(small_pool, tmp_path):
    X = customers(3000, 3, apart=3)[0].filter(regex="amount [123]").to_numpy()
    result = fc.dask.mixture(as_array(X), 3, prior=False, tol=1e-9)
    local = fc.mixture(X, 3, prior=False, tol=1e-9)
    np.testing.assert_allclose(result.means, local.means, rtol=1e-3)
    assert result.log_likelihood == pytest.approx(local.log_likelihood, rel=1e-8)
    labels = result.labels.compute()
    assert [labels[own.typical_row] for own in result.describe()] == [0, 1, 2]
    result.save(tmp_path / "mixture.npz")
    assert fc.load(tmp_path / "mixture.npz").describe().sizes.tolist() == local.sizes.tolist()


def test_the_likelihood_is_that_of_the_clusters_that_have_rows():
    X = np.random.default_rng(0).normal(size=(600, 1))
    with pytest.warns(fc.ClusteringWarning, match="init left some empty"):
        result = fc.dask.mixture(as_array(X), init=[[0.0], [0.01], [0.02], [0.03]])
    assert result.log_likelihood == pytest.approx(result.score_rows(X).sum(), rel=1e-9)


def test_a_row_counter_and_a_category_that_the_pool_lacks(small_pool):
    frame = customers(3000, 3, apart=3)[0].assign(line=np.arange(3000) + 7)
    frame.loc[2998, "kind 0"] = "rare"
    with pytest.warns(fc.ClusteringWarning, match="left out column 'line'"):
        result = fc.dask.mixture(as_frame(frame))
    assert result.n_clusters == 3 and len(result.labels.compute()) == 3000
