"""What all five methods share: input, errors, lazy labels, saving, and the loss of a worker."""

import os
import pickle
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from tests.dask.inputs import as_array, as_frame, blobs, lengths

FITS = {
    "birch": partial(fc.dask.birch, n_clusters=3),
    "cure": partial(fc.dask.cure, n_clusters=3, sample_size=200),
    "dbscan": partial(fc.dask.dbscan, eps=0.5, n_regions=3),
    "kmeans": partial(fc.dask.kmeans, n_clusters=3),
    "rock": partial(fc.dask.rock, n_clusters=3, metric="euclidean", radius=2.0, sample_size=200),
}
each_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
X = blobs(600, 3)[0]


@pytest.mark.parametrize(
    ("name", "filesystem"), [*((name, "arrow") for name in FITS), ("birch", "fsspec")]
)
def test_labels_line_up_with_parquet_files(name, filesystem, tmp_path):
    whole = pd.DataFrame(X, columns=["x", "y"]).assign(row=np.arange(len(X)), a=0, b=0, c=0, d="d")
    for number in range(6):
        whole[100 * number :][:100].to_parquet(tmp_path / f"{number}.parquet", index=False)
    frame = dd.read_parquet(tmp_path, filesystem=filesystem)
    frame = frame[frame["row"] % 7 > 0]
    result = FITS[name](frame[["x", "y"]])
    labels, whole = result.labels.compute(), frame.compute()
    assert result.labels.npartitions == 6 and labels.dtype == np.int32
    assert np.array_equal(result.predict(frame).compute(), result.predict(whole))
    assert (labels == result.predict(whole)).mean() > 0.99

    labelled = fc.dask.assign(frame, cluster=result.labels)
    chosen = labelled[labelled["cluster"] == 1]["row"].compute()
    assert chosen.tolist() == whole["row"][labels == 1].tolist()
    assert fc.dask.birch(labelled[["cluster"]], 1).centers == pytest.approx(labels.mean())


def test_assign_keeps_the_frame_and_refuses_other_rows():
    whole = pd.DataFrame({"x": X[:, 0], "items": [[1, 2]] * len(X)})
    frame = as_frame(whole)
    labels = fc.dask.birch(frame[["x"]], 3).labels
    assert fc.dask.assign(frame, cluster=labels).compute()["items"].tolist() == [[1, 2]] * len(X)
    with pytest.raises(ValueError, match="filter it afterwards"):
        fc.dask.assign(frame[frame["x"] > 5], cluster=labels).compute()
    with pytest.raises(ValueError, match="a block for each of the frame's 2 partitions"):
        fc.dask.assign(frame.repartition(npartitions=2), cluster=labels)


@each_fit
def test_results_pickle_save_and_predict(fit, tmp_path):
    result = fit(as_array(X))
    labels, predicted = result.labels.compute(), result.predict(X + 0.1)
    assert "in 600 rows" in repr(result) and predicted.max() >= 2
    assert np.array_equal(pickle.loads(pickle.dumps(result)).labels.compute(), labels)

    with pytest.raises(MemoryError, match="raise `memory`"):
        result.save(tmp_path / "model.npz", memory=1000)
    result.save(tmp_path / "model.npz")
    loaded = fc.load(tmp_path / "model.npz")
    assert isinstance(result, type(loaded)) and repr(loaded) == repr(result)
    assert np.array_equal(loaded.labels, labels)
    assert np.array_equal(fc.dask.predict(loaded, as_array(X + 0.1)).compute(), predicted)

    if not isinstance(result, fc.DBSCANResult):
        result.save(tmp_path / "model.npz", labels=False, memory=1000)
        loaded = fc.load(tmp_path / "model.npz")
        assert loaded.labels is None and np.array_equal(loaded.predict(X + 0.1), predicted)


@each_fit
def test_nan_in_one_partition(client, fit):
    frame = pd.DataFrame(X, columns=["x", "y"], copy=True)
    frame.loc[sum(lengths(len(X))[:4]) + 7, "y"] = np.nan
    with pytest.raises(ValueError, match=r"in partition 4, \w+ has NaN .* row 7, column 'y'"):
        fit(as_frame(frame))


def dying(X, folder, at_read):
    """The worker that reads one of the partitions for that time ends on the spot."""
    driver = os.getpid()

    def read(block, block_id=None):
        if block_id[0] == 4 and os.getpid() != driver:
            count = len(os.listdir(folder)) + 1
            (folder / str(count)).touch()
            if count == at_read:
                os._exit(1)
        return block

    return as_array(X).map_blocks(read, meta=X[:0])


# DBSCAN's third read is that of the shuffle.
@pytest.mark.parametrize(("name", "at_read"), [("birch", 1), ("dbscan", 3), ("kmeans", 5)])
def test_a_worker_killed_part_way_changes_nothing(client, tmp_path, name, at_read):
    client.wait_for_workers(2)
    before = set(client.nthreads())
    expected = FITS[name](as_array(X))
    expected_labels = expected.labels.compute()
    result = FITS[name](dying(X, tmp_path, at_read))
    assert len(os.listdir(tmp_path)) > at_read and before - set(client.nthreads())
    assert np.array_equal(result.labels.compute(), expected_labels)
    assert repr(result) == repr(expected)
    # What the lost worker held of the earlier result is computed again.
    assert np.array_equal(expected.predict(X), result.predict(X))
    assert np.array_equal(expected.labels.compute(), expected_labels)


def test_weights_in_any_form_and_partitions():
    weights = np.random.default_rng(0).integers(0, 5, len(X))
    frame = as_frame(pd.DataFrame(X, columns=["x", "y"]).assign(w=weights))
    expected = fc.kmeans(X, 3, init=X[::200], max_iter=1, tol=0, sample_weight=weights).centers
    unknown = as_array(weights)[as_array(weights) >= 0]
    for given in (frame["w"], frame["w"].astype("Int64"), da.from_array(weights, 77), unknown):
        options = {"init": X[::200], "max_iter": 1, "tol": 0, "sample_weight": given}
        assert np.allclose(fc.dask.kmeans(frame[["x", "y"]], 3, **options).centers, expected)


def test_an_array_of_unknown_length_in_column_blocks():
    array = da.from_array(X, chunks=(100, 1))
    kept = array[array[:, 0] > 10]
    labels = fc.dask.cure(kept, 2).labels
    assert np.array_equal(labels.compute(), fc.cure(X[X[:, 0] > 10], 2).labels)


@each_fit
def test_bad_input_is_named(fit):
    frame = as_frame(pd.DataFrame(X, columns=["x", "y"]))
    for data, error, message in [
        (X, TypeError, "must be a Dask array or frame, not ndarray"),
        (as_array(X[:, 0]), ValueError, "must be 2-D, not 1-D"),
        (frame[frame["x"] > 1e9], ValueError, "has no rows"),
        (frame.assign(name="a"), ValueError, "column 'name' of .* is text"),
        (as_array(X * 1e-200), ValueError, "squares underflow"),
        (frame.shuffle("x"), ValueError, r"comes from a shuffle.*persist\(\)"),
    ]:
        with pytest.raises(error, match=message):
            fit(data)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cure", {"sample_size": None}, "would gather every row"),
        ("rock", {"sample_size": None}, "would gather every row"),
        ("rock", {"metric": "precomputed"}, "needs a matrix of all pairs"),
        ("dbscan", {"metric": "jaccard"}, "no space to cut"),
        ("dbscan", {"metric": "haversine"}, r"in partition \d, .*metric='geographic'"),
        ("dbscan", {"sample_weight": np.zeros(600)}, "zero in every row"),
        ("birch", {"sample_weight": np.zeros(600)}, "no rows of positive weight"),
        ("birch", {"sample_weight": np.ones(599)}, r"must have shape \(600,\)"),
        ("kmeans", {"sample_weight": -np.ones(600)}, r"in partition \d, sample_weight is negative"),
        ("kmeans", {"n_clusters": 601}, "the number of rows is only 600"),
    ],
)
def test_bad_parameters_are_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        FITS[name](as_array(X), **options)


def test_a_persisted_shuffle_is_accepted(client):
    shuffled = as_frame(pd.DataFrame(X, columns=["x", "y"])).shuffle("x")
    for data in (shuffled, shuffled.to_dask_array()):
        with pytest.raises(ValueError, match="comes from a shuffle"):
            fc.dask.birch(data, 3)
    rechunked = da.from_array(X, chunks=(300, 1)).rechunk((200, 2), method="p2p")
    assert np.array_equal(fc.dask.birch(rechunked, 3).sizes, fc.birch(X, 3).sizes)
    shuffled = shuffled.persist()
    result = fc.dask.birch(shuffled, 3)
    found = fc.dask.assign(shuffled, cluster=result.labels).compute()
    assert np.array_equal(found["cluster"], result.predict(found))


@each_fit
def test_progress_names_the_passes(fit):
    calls = []
    fit(as_array(X), progress=lambda *call: calls.append(call))
    assert len({stage for stage, _, _ in calls}) > 1 and calls[-1][1] == calls[-1][2]
