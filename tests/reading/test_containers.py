"""The same rows, in every container and column type, give the same labels at every entry point."""

import datetime as dt
import io
import json
import uuid
from collections import deque
from decimal import Decimal
from functools import cache
from types import MappingProxyType

import ml_dtypes
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import fastclust as fc
from fastclust import estimators as fe
from fastclust._inputs.points import read_points
from tests.helpers import assert_same_partition

TRUTH = np.arange(30) ** 2 % 7 % 3
# Small whole numbers, which are exact in every type.
X = (1 + 30 * np.eye(3)[TRUTH] + np.random.default_rng(0).integers(2, size=(30, 3))).astype(float)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(30) ** 2)
ARROW = pa.table(FRAME.reset_index(drop=True))

pytestmark = pytest.mark.filterwarnings(
    "ignore:left out.* '__index_level_0__'", "ignore:X is an iterator"
)


def in_parquet(frame):
    return io.BytesIO(frame.to_parquet())


def arrow_of(kind):
    cells = [[Decimal(cell) for cell in column] for column in X.T]
    if pa.types.is_decimal(kind):
        return pa.table([pa.array(column, kind) for column in cells], ARROW.column_names)
    return ARROW.cast(pa.schema(dict.fromkeys(ARROW.column_names, kind)))


def lists_of(kind):
    return pa.table({"vector": pa.array(X.tolist(), kind)})


def reusing_one_buffer():
    row = np.empty(3)
    for row[:] in X:
        yield row


TABLES = {
    "array": lambda: X,
    "bfloat16": lambda: X.astype(ml_dtypes.bfloat16),
    "objects": lambda: X.astype(object),
    "structured": lambda: FRAME.to_records(index=False),
    "pandas": lambda: FRAME,
    "pandas nullable": FRAME.convert_dtypes,
    "pandas on Arrow": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "pandas sparse": lambda: FRAME.astype(pd.SparseDtype(float, 1)),
    "polars": lambda: pl.from_arrow(ARROW),
    "polars Int128": lambda: pl.from_arrow(ARROW).cast(pl.Int128),
    "polars decimals": lambda: pl.from_arrow(ARROW).cast(pl.Decimal(9, 2)),
    "narwhals": lambda: nw.from_native(FRAME),
    "Arrow": lambda: ARROW,
    "Arrow in chunks": lambda: pa.concat_tables([ARROW[:7], ARROW[7:7], ARROW[7:]]),
    "Arrow batch": lambda: ARROW.to_batches()[0],
    "Arrow reader": lambda: ARROW.to_reader(8),
    "Arrow float16": lambda: arrow_of(pa.float16()),
    "Arrow decimal64": lambda: arrow_of(pa.decimal64(9, 2)),
    "Parquet to pandas": lambda: pd.read_parquet(in_parquet(FRAME)),
    "Parquet to polars": lambda: pl.read_parquet(in_parquet(FRAME)),
    "Parquet to Arrow": lambda: pq.read_table(in_parquet(FRAME)),
    "dicts": lambda: FRAME.to_dict("records"),
    "other mappings": lambda: list(map(MappingProxyType, FRAME.to_dict("records"))),
    "named tuples": lambda: list(FRAME.itertuples(index=False)),
    "series": lambda: [row for _, row in FRAME.iterrows()],
    "stream of dicts": lambda: iter(FRAME.to_dict("records")),
}
POINTS = TABLES | {
    "lists": X.tolist,
    "deque": lambda: deque(X),
    "values of a dict": lambda: dict(enumerate(X)).values(),
    "stream of rows": reusing_one_buffer,
    "pandas lists": lambda: pd.Series(X.tolist()),
    "pandas arrays": lambda: pd.DataFrame({"vector": list(X.astype(np.float32))}),
    "pandas arrays, bare": lambda: pd.Series(list(X)).to_numpy(),
    "pandas arrays, 2-D": lambda: pd.DataFrame({"a": X[:, 0], "id": list(X[:, 1:])}).to_numpy(),
    "pandas Arrow lists": lambda: lists_of(None).to_pandas(types_mapper=pd.ArrowDtype),
    "lists beside a number": lambda: pl.DataFrame({"a": X[:, 0], "id": X[:, 1:].tolist()}),
    "polars lists": lambda: pl.Series(X.tolist()),
    "polars arrays": lambda: pl.DataFrame({"vector": X}),
    "Arrow lists": lambda: lists_of(pa.large_list(pa.float32())),
    "Arrow list views": lambda: lists_of(pa.list_view(pa.float32())),
    "Arrow fixed lists": lambda: pa.array([[0] * 3, *X.tolist()], pa.list_(pa.float32(), 3))[1:],
    "Arrow tensors": lambda: pa.table({"vector": pa.FixedShapeTensorArray.from_numpy_ndarray(X)}),
}
SPARSE = {"CSR": lambda: sparse.csr_array(X), "COO": lambda: sparse.coo_matrix(X)}

FITS = {
    "kmeans": lambda data: fc.kmeans(data, 3),
    "kmedians": lambda data: fc.kmedians(data, 3),
    "kmedoids": lambda data: fc.kmedoids(data, 3),
    "divisive": lambda data: fc.divisive(data, 3),
    "birch": lambda data: fc.birch(data, 3),
    "CFTree": lambda data: fc.CFTree().insert(data).cluster(3),
    "cure": lambda data: fc.cure(data, 3),
    "dbscan": lambda data: fc.dbscan(data, 3),
    "rock": lambda data: fc.rock(data, 3, metric="euclidean", radius=3),
}
ESTIMATORS = {
    "KMeans": lambda data: fe.KMeans(3, random_state=0).fit(data),
    "KMedians": lambda data: fe.KMedians(3).fit(data),
    "KMedoids": lambda data: fe.KMedoids(3).fit(data),
    "Birch": lambda data: fe.Birch().fit(data),
    "CURE": lambda data: fe.CURE(3).fit(data),
    "DBSCAN": lambda data: fe.DBSCAN(3).fit(data),
    "ROCK": lambda data: fe.ROCK(3, metric="euclidean", radius=3).fit(data),
}
FIGURES = {
    "linkage": fc.linkage,
    "Agglomerative": lambda data: fe.AgglomerativeClustering(3).fit_predict(data),
    "k_distances": lambda data: fc.k_distances(data, 3),
    "neighbor_graph": lambda data: fc.neighbor_graph(data, 3).indices,
    "nearest": lambda data: fc.nearest(data, 3).distances,
    "suggest_eps": fc.suggest_eps,
    "evaluate": lambda data: list(fc.evaluate(data, TRUTH).scores.values()),
    "silhouette": lambda data: fc.metrics.silhouette(data, TRUTH),
    "sse": lambda data: fc.metrics.sse(data, TRUTH),
    "hopkins": fc.metrics.hopkins,
}


def each(forms):
    return pytest.mark.parametrize("make", forms.values(), ids=forms)


@cache
def labels_from_the_array(fit):
    return fit(X).predict(X).tolist()


def assert_fits(fits, make):
    for name, fit in fits.items():
        labels = fit(make()).predict(make())
        assert labels.tolist() == labels_from_the_array(fit), name
        assert_same_partition(labels, TRUTH)


@each(POINTS)
def test_functions_on_points(make):
    assert_fits(FITS, make)
    for name, figure in FIGURES.items():
        np.testing.assert_allclose(figure(make()), figure(X), rtol=1e-6, err_msg=name)


def mixture(data):
    return fc.mixture(data, 3, n_init=1)


@each(POINTS)
def test_mixture(make):
    assert mixture(make()).predict(make()).tolist() == labels_from_the_array(mixture)
    assert mixture(X).predict(make()).tolist() == labels_from_the_array(mixture)


@each(SPARSE)
def test_functions_on_sparse_points(make):
    assert_fits(
        {name: FITS[name] for name in ("kmeans", "kmedoids", "divisive", "dbscan", "rock")}, make
    )


@each(POINTS | SPARSE)
def test_estimators_on_points(make):
    assert_fits(ESTIMATORS, make)


@each(TABLES)
def test_tables(make):
    options = {"metric": "jaccard"}
    for fit in (
        lambda data: fc.rock(data, 3, theta=0.4),
        lambda data: fc.dbscan(data, 0.5, 2, **options),
        lambda data: fe.KMedoids(3, **options).fit(data),
    ):
        assert fit(make()).predict(make()).tolist() == fit(X).predict(X).tolist()
    assert fc.rock(FRAME, 3).predict(make()).tolist() == fc.rock(X, 3).labels.tolist()


@pytest.mark.parametrize("series", [pd.Series, pl.Series, pa.array, pd.Index, pd.array])
def test_a_series_is_one_column(series):
    column = X[:, 0] + 2 * X[:, 1]
    for fit in (FITS | ESTIMATORS).values():
        assert_same_partition(fit(series(column)).predict(series(column)), TRUTH)


@pytest.mark.parametrize(
    "stream",
    [
        lambda: iter(X[:, 0]),
        lambda: (row for _, row in FRAME[["a"]].iterrows()),
        lambda: iter([FRAME["a"][:0], FRAME["a"][:9], FRAME["a"][9:]]),
        lambda: iter([[], X[:9, :1].tolist(), *X[9:, :1]]),
    ],
    ids=["numbers", "rows of a frame", "parts of a column", "chunks and rows"],
)
def test_streams(stream):
    assert_same_partition(fc.birch(stream, 2).labels, TRUTH == 0)


def test_a_column_of_vectors_is_read_in_place():
    flat = pa.array(X.astype(np.float32).ravel())
    values = read_points(pa.table({"v": pa.FixedSizeListArray.from_arrays(flat, 3)})).values
    assert np.shares_memory(values, flat.to_numpy())


def test_vectors_of_another_length_are_refused():
    model = fc.kmeans(lists_of(None), 3)
    with pytest.raises(ValueError, match="2 columns, but the model has 3"):
        model.predict(pa.table({"vector": X[:, :2].tolist()}))


CODES = [0, 1, None, 0]


def coded(*values):
    return [None if code is None else values[code] for code in CODES]


def extension(kind, *values):
    return pa.ExtensionArray.from_storage(kind, pa.array(coded(*values), kind.storage_type))


IDS = uuid.UUID(int=1), uuid.UUID(int=2)
COLUMNS = {
    "UUID": (extension(pa.uuid(), *(own.bytes for own in IDS)), coded(*IDS)),
    "bool8": (extension(pa.bool8(), 1, 0), coded(True, False)),
    "JSON": (extension(pa.json_(), *map(json.dumps, "ab")), coded('"a"', '"b"')),
    "decimal64": (pa.array(coded(Decimal("1.5"), 2), pa.decimal64(5, 1)), coded(1.5, 2)),
    "string view": (pa.array(coded(*"ab"), pa.string_view()), coded(*"ab")),
    "dictionary of views": (
        pa.DictionaryArray.from_arrays(CODES, pa.array(list("abc"), pa.string_view())),
        coded(*"ab"),
    ),
    "two dictionaries": (
        pa.chunked_array([pa.array(part).dictionary_encode() for part in ("ab", [None, "a"])]),
        coded(*"ab"),
    ),
    "run ends": (pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], coded(*"ab")), coded(*"ab")),
    "clock": (pa.array(coded(dt.time(9), dt.time(10))), coded("09:00:00", "10:00:00")),
    "bins": (pa.array(pd.cut(pd.Series(coded(1, 3)), [0, 2, 4])), coded("(0, 2]", "(2, 4]")),
    "Int128": (pl.Series(coded(2**70, 1), dtype=pl.Int128), coded(2**70, 1)),
    "polars objects": (pl.Series(coded(*IDS), dtype=pl.Object), coded(*IDS)),
    "polars clock": (pl.Series(coded(dt.time(9), dt.time(10))), coded("09:00:00", "10:00:00")),
}


@pytest.mark.parametrize(("column", "plain"), COLUMNS.values(), ids=COLUMNS)
def test_column_types(column, plain):
    frame = (pl.DataFrame if isinstance(column, pl.Series) else pa.table)({"v": column})
    assert list(fc.Sets.from_table(frame)) == list(fc.Sets.from_table({"v": plain}))
    assert fc.metrics.adjusted_rand(column, [0, 1, 2, 0]) == 1
    with pytest.raises(ValueError, match="column 'v'"):
        fc.kmeans(frame, 1)
