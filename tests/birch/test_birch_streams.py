"""BIRCH on data that comes in chunks."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust._inputs.points import chunks as chunk_reader
from tests.birch.cftree_checks import assert_same_tree, blobs

X = blobs(2_000, 3, 5, 0)[0]
PARTS = np.split(X, [1, 1, 700, 1_500])  # one of them is empty
FRAMES = [pd.DataFrame(rows, columns=["a", "b", "c"]) for rows in PARTS]
BATCHES = [pa.RecordBatch.from_pandas(frame) for frame in FRAMES]


def fit(source, **options):
    return fc.birch(source, 5, max_entries=100, **options)


class Reopens:
    def __iter__(self):
        yield from PARTS


@pytest.mark.parametrize(
    "source",
    [
        X.tolist(),
        list(X),
        PARTS,
        [rows.tolist() for rows in PARTS if len(rows)],
        Reopens(),
        lambda: iter(PARTS),
        lambda: X,
        [FRAMES[0], *(frame[["c", "b", "a"]] for frame in FRAMES[1:])],
        lambda: map(pl.from_pandas, FRAMES),
        BATCHES,
        pa.Table.from_batches(BATCHES),
    ],
    ids=lambda source: type(source).__name__,
)
def test_every_source_gives_the_result_of_the_array(source):
    weights = np.arange(len(X)) % 3
    result, expected = fit(source, sample_weight=weights), fit(X, sample_weight=weights)
    assert_array_equal(result.labels, expected.labels)
    assert_allclose(result.centers, expected.centers, rtol=1e-12)
    assert_allclose(result.radii, expected.radii, rtol=1e-12)
    assert_array_equal(result.predict(source), expected.labels)


def test_a_memory_map_is_converted_a_slice_at_a_time(tmp_path, monkeypatch):
    rows = (100 * blobs(20_000, 32, 5, 0)[0]).astype(np.int16)
    np.save(tmp_path / "rows.npy", rows)
    expected = fit(rows)
    monkeypatch.setattr(chunk_reader, "_CELLS_PER_SLICE", 20_000)
    tracemalloc.start()
    result = fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows.size / 3
    assert_array_equal(result.labels, expected.labels)


@pytest.mark.parametrize(
    "open_source",
    [lambda: iter(PARTS), lambda: pa.RecordBatchReader.from_batches(BATCHES[0].schema, BATCHES)],
)
def test_an_iterator_gets_one_pass_and_says_so(open_source):
    with pytest.warns(fc.ClusteringWarning, match="only once"):
        result = fit(open_source())
    expected = fit(X, refine_passes=0)
    assert result.labels is None and "only once" in repr(result)
    assert result.params["refine_passes"] == 0
    assert_array_equal(result.centers, expected.centers)
    assert_array_equal(result.sizes, expected.sizes)
    assert_array_equal(result.predict(X), expected.labels)
    assert_same_tree(fit(iter(PARTS), refine_passes=0).tree, expected.tree)
    result._validate()


def test_predict_matches_columns_by_name():
    result = fit(FRAMES)
    assert_array_equal(result.predict(pd.concat(FRAMES)[["c", "b", "a"]]), result.labels)


def test_a_source_that_changes_between_passes_is_refused():
    spent = iter(PARTS)
    with pytest.raises(ValueError, match="2,000 rows on the first pass and 0 on a later one"):
        fit(lambda: spent)
    growing = iter([PARTS, PARTS * 2])
    with pytest.raises(ValueError, match="more on a later one"):
        fit(lambda: next(growing))


@pytest.mark.parametrize(
    ("source", "weights", "message"),
    [
        ([X, X * np.nan], None, "chunk 1 of X has NaN"),
        ([X, X[:, :2]], None, "chunk 1 of X has 2 columns"),
        (iter([]), None, "X has no rows"),
        ([X[:0]], None, "X has no rows"),
        ([X[:2], X[:2]], None, "number of rows is only 4"),
        (PARTS, np.ones(1_999), "1,999 values, but X has more rows"),
        (PARTS, np.ones(2_001), "2,001 values, but X has 2,000 rows"),
    ],
)
def test_bad_streams(source, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(source, sample_weight=weights)
