"""ROCK reads and refines all partitions as one table."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._describe.items import profile_clusters
from fastclust._rock.recipe import Tally
from tests.dask.inputs import as_array, as_frame, table
from tests.helpers import assert_same_partition


@pytest.fixture
def small_pool(monkeypatch):
    """So that small data is mostly outside the pool."""
    monkeypatch.setattr("fastclust.dask._rock._POOLED_ROWS", 300)


def assert_same(result, local):
    assert np.array_equal(result.labels.compute(), local.labels)
    assert np.array_equal(result.sizes, local.sizes)
    assert np.array_equal(result.sample_indices, local.sample_indices)
    assert (result.params, result.criterion) == (local.params, local.criterion)


def assert_describes_all_rows(result, data, **reading):
    labels, sets = result.labels.compute(), fc.Sets.from_table(data, **reading)
    with start_run() as run:
        expected = profile_clusters(run, sets, labels, result.n_clusters)
    for found, cluster in zip(result.describe(), expected, strict=True):
        assert found[:4] == cluster[:4]
        assert labels[found.typical_row] == found.cluster
        assert found.typical_items == sets[found.typical_row]


def assert_rests_on(model, tally):
    """An item's odds in each cluster are its counts there, over one pseudo-count."""
    items, _, counts = (by_entry[tally.groups < len(model)] for by_entry in tally[:3])
    pseudo_counts = counts / np.expm1(model.gains[model.clusters < len(model)])
    np.testing.assert_allclose(pseudo_counts, pseudo_counts[items.searchsorted(items)])


def test_weights_count_in_every_partition(small_pool):
    data, weights = table(purity=0.45)[0], np.arange(1500) % 4 * 0.7
    result = fc.dask.rock(as_frame(data), 3, sample_weight=weights)
    labels = result.labels.compute()
    assert np.bincount(labels).tolist() == result.sizes.tolist()
    order, rows = np.argsort(result.label_of[:-1]).astype(np.int32), fc.Sets.from_table(data).rows
    with start_run() as run:
        assert_rests_on(result.labeller, Tally.of(run, rows, order[labels], 3, weights))


def test_votes_on_a_cluster_equal_the_local_ones(client):
    data = table()[0]
    options = {"theta": 0.5, "sample_size": 400, "random_state": 1}
    result, local = fc.dask.rock(as_frame(data), 3, **options), fc.rock(data, 3, **options)
    assert_same(result, local)
    assert (local.labels < 0).any()
    assert result.describe().to_frame().equals(local.describe().to_frame())
    assert np.array_equal(result.compute().cut(data, 2), local.cut(data, 2))


def test_an_untuned_fit_within_the_pool_is_the_local_one():
    data = table(purity=0.45)[0]
    result, local = fc.dask.rock(as_frame(data), 3), fc.rock(data, 3)
    assert_same(result, local)
    assert repr(result.describe()) == repr(local.describe())


@pytest.mark.parametrize("item_weights", [None, "idf"])
def test_refinement_settles_on_the_counts_of_all_rows(client, small_pool, item_weights):
    data, truth = table(purity=0.45)
    data.loc[1400:1403, "c0"] = ["rare", "rare", "rarer", None]
    result = fc.dask.rock(as_frame(data), 3, item_weights=item_weights)
    labels, sets = result.labels.compute(), fc.Sets.from_table(data, item_weights=item_weights)
    assert fc.metrics.adjusted_rand(truth, labels) > 0.7
    assert result.describe().encoding.item_names == sets.item_names

    order = np.argsort(result.label_of[:-1]).astype(np.int32)
    with start_run() as run:
        tally = Tally.of(run, sets.rows, np.append(order, np.int32(-1))[labels], 3)
    assert_rests_on(result.labeller, tally)
    assert np.array_equal(result.predict(data), labels)
    assert_describes_all_rows(result, data, item_weights=item_weights)


def test_values_of_any_type_that_the_pool_lacks(small_pool):
    data, truth = table(3000)
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(truth, "D")
    data["code"], data["kind"] = truth.astype(float), pd.Categorical(truth)
    data.loc[2998, ["day", "code"]] = pd.Timestamp("1999-05-05 10:30"), 0.5
    result = fc.dask.rock(as_frame(data), 3)
    assert result.describe().encoding.item_names == fc.Sets.from_table(data).item_names


def test_one_cell_outside_the_pool_makes_presence_a_table(small_pool):
    flags = (table(3000)[0] == "a").astype(int)
    for convert in (as_frame, as_array):
        assert "presence of 8 items" in repr(fc.dask.rock(convert(flags), 1))
    flags.iloc[2998, 3] = 2
    for convert in (as_frame, as_array):
        assert "a table of 8 columns" in repr(fc.dask.rock(convert(flags), 1))


def test_a_row_counter_is_left_out_though_the_pool_has_gaps(small_pool):
    data = table(3000)[0].assign(line=np.arange(3000) + 7)
    with pytest.warns(fc.ClusteringWarning, match="left out column 'line'"):
        result = fc.dask.rock(as_frame(data), 3)
    assert [own.typical_id for own in result.describe()] == [
        own.typical_row + 7 for own in result.describe()
    ]


def test_read_as_chooses_the_reading(small_pool):
    data = table()[0]
    reading = {"missing": "e", "columns": ["c0", "c1", "c2", "c3"], "taxonomy": {"d": "other"}}
    result = fc.dask.rock(as_frame(data), 3, read_as=partial(fc.Sets.from_table, **reading))
    assert_describes_all_rows(result, data, **reading)
    with pytest.raises(TypeError, match="read_as must return a Sets"):
        fc.dask.rock(as_frame(data), 3, read_as=len)


def test_baskets_with_a_long_tail(small_pool):
    rng = np.random.default_rng(0)
    truth = np.arange(1200) % 2
    baskets = [[*(10 * t + rng.choice(6, 4, replace=False)), 100 + i] for i, t in enumerate(truth)]
    result = fc.dask.rock(as_frame(pd.Series(baskets)), 2)
    assert_same_partition(result.labels.compute(), truth)
    assert result.describe().encoding.n_items == 12 + 1200


def test_sparse_blocks_and_points():
    flags = pd.get_dummies(table(500)[0]).to_numpy()
    blocks = as_array(flags).map_blocks(scipy.sparse.csr_matrix)
    assert_same(fc.dask.rock(blocks, 3, theta=0.5), fc.rock(flags, 3, theta=0.5))

    X = np.random.default_rng(0).normal(size=(600, 2)) + 9 * (np.arange(600) % 3)[:, None]
    options = {"metric": "euclidean", "radius": 1.0, "sample_size": 200}
    assert_same(fc.dask.rock(as_array(X), 3, **options), fc.rock(X, 3, **options))
