import tracemalloc
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from ml_dtypes import bfloat16

import fastclust as fc
from tests.helpers import assert_same_partition

TRUTH = np.arange(60) % 2
FRAME = pd.DataFrame({"x": 10.0 * TRUTH + np.arange(60) / 60})
FITS = {
    "kmeans": lambda data: fc.dask.kmeans(data, 2),
    "birch": lambda data: fc.dask.birch(data, 2),
    "cure": lambda data: fc.dask.cure(data, 2),
    "dbscan": lambda data: fc.dask.dbscan(data, 1, metric="l2"),
    "rock": lambda data: fc.dask.rock(data, 2, metric="euclidean", radius=1),
}
each_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def keeping_objects():
    return dask.config.set({"dataframe.convert-string": False})


@each_fit
def test_identifiers_are_left_out(fit):
    frame = dd.from_pandas(FRAME.assign(customer_id=np.arange(60) * 100), 3)
    with pytest.warns(fc.ClusteringWarning, match="left out 'customer_id'") as caught:
        result = fit(frame)
    assert len(caught) == 1
    assert_same_partition(result.labels.compute(), TRUTH)


def test_ids_that_repeat_in_any_partition_are_data():
    frame = FRAME.assign(store_id=np.minimum(np.arange(60), 50))
    assert fc.dask.kmeans(dd.from_pandas(frame, 3), 2).columns == ("x", "store_id")


@each_fit
def test_a_series_and_a_column_of_vectors(fit):
    with keeping_objects():
        vectors = dd.from_pandas(pd.DataFrame({"v": [[x, 0.0] for x in FRAME["x"]]}), 3)
    for data in (dd.from_pandas(FRAME, 3)["x"], vectors):
        assert_same_partition(fit(data).labels.compute(), TRUTH)


def test_lists_that_dask_turned_into_text_are_refused():
    frame = pd.DataFrame({"basket": [["tea", "jam"], ["ale", "nuts", "dip"]] * 30})
    printed = dd.from_pandas(frame, 3)
    for fit, data in [
        (fc.dask.rock, printed),
        (fc.dask.rock, printed["basket"]),
        (fc.dask.kmeans, printed),
    ]:
        with pytest.raises(ValueError, match=r"'basket' .* become text.*convert-string\": False"):
            fit(data, 2)
    with keeping_objects():
        kept = dd.from_pandas(frame, 3)
    assert_same_partition(fc.dask.rock(kept["basket"], 2).labels.compute(), TRUTH)


@each_fit
def test_delayed_partitions_without_a_check_of_their_types(fit):
    parts = [dask.delayed(FRAME[start : start + 20].copy)() for start in (0, 20, 40)]
    frame = dd.from_delayed(parts, meta=FRAME[:0], verify_meta=False)
    labelled = fc.dask.assign(frame, cluster=fit(frame).labels)
    assert_same_partition(labelled.compute()["cluster"], TRUTH)


def test_a_function_named_barrier_is_no_shuffle():
    def barrier(block):
        return block + 1

    rows = da.from_array(FRAME.to_numpy(), 20).map_blocks(barrier)
    assert_same_partition(fc.dask.kmeans(rows, 2).labels.compute(), TRUTH)


@pytest.mark.parametrize("metric", ["hamming", "gower"])
def test_text_is_read_as_in_one_process(metric, monkeypatch):
    monkeypatch.setattr("fastclust.dask._rock._POOLED_ROWS", 30)
    frame = pd.DataFrame({name: np.array(["low", "high"])[TRUTH] for name in "abcd"})
    frame.loc[40:, "a"] = list("ABCDEFGHIJKLMNOPQRST")  # most of which the pool lacks
    data = dd.from_pandas(frame, 3)
    result = fc.dask.rock(data, 2, metric=metric, radius=0.3, sample_size=30)
    assert_same_partition(result.labels.compute(), TRUTH)
    assert_same_partition(result.predict(frame), TRUTH)


@each_fit
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.uint8])
def test_narrow_types_give_the_labels_of_their_values(fit, dtype):
    X = np.c_[250 * TRUTH + np.arange(60) % 3, np.arange(60) // 30].astype(dtype)
    result = fit(da.from_array(X, (20, 2)))
    assert_same_partition(result.labels.compute(), TRUTH)
    assert_same_partition(result.compute().predict(X.astype(float)), TRUTH)


def test_narrow_blocks_are_not_widened():
    X = np.random.default_rng(0).integers(256, size=(4000, 512), dtype=np.uint8)
    data = da.from_array(X, -1)
    fc.dask.kmeans(data[:9], 2, init=X[:2], max_iter=1)  # imports
    tracemalloc.start()
    try:
        fc.dask.kmeans(data, 2, init=X[:2], max_iter=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes


@pytest.mark.parametrize("n_regions", [1, 3])
def test_rows_without_a_direction_are_noise(n_regions):
    X = np.eye(2)[TRUTH] + np.random.default_rng(0).uniform(0, 0.05, (60, 2))
    X[3] = X[20:41] = 0  # one whole partition among them
    weights = 1.0 + np.arange(60) % 3
    data, options = da.from_array(X, (20, 2)), {"metric": "cosine", "sample_weight": weights}
    local = fc.dbscan(X, 5e-5, 9, **options)
    with warnings.catch_warnings(action="ignore", category=fc.ClusteringWarning):  # of wide halos
        result = fc.dask.dbscan(data, 5e-5, 9, n_regions=n_regions, **options)
    assert local.n_clusters > 1
    np.testing.assert_array_equal(result.is_core, local.is_core)
    for labels in (result.labels, result.predict(data), result.predict(X)):
        np.testing.assert_array_equal(labels, local.labels)
    assert result.predict(X[20:22]).tolist() == [-1, -1]
