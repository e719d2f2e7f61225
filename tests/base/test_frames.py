from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastclust._inputs.points import read_new_points, read_points, read_weights

MAKERS = {
    "pandas": lambda columns: pa.table(columns).to_pandas(),
    "pandas nullable": lambda columns: pa.table(columns).to_pandas().convert_dtypes(),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda columns: pl.from_arrow(pa.table(columns)),
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
}


@pytest.fixture(params=MAKERS)
def frame(request):
    return lambda **columns: MAKERS[request.param](columns)


def test_columns_of_mixed_types(frame):
    prices = [Decimal("0.25"), Decimal("1.50")]
    points = read_points(frame(a=[1, 2], b=[0.5, 1.5], c=[True, False], d=prices))
    assert points.values.tolist() == [[1, 0.5, 1, 0.25], [2, 1.5, 0, 1.5]]
    assert points.columns == ("a", "b", "c", "d")


def test_float32_stays_only_if_every_column_is(frame):
    narrow = np.float32([0.5, 1.5])
    assert read_points(frame(a=narrow, b=narrow)).values.dtype == np.float32
    assert read_points(frame(a=narrow, b=[2**24 + 1, 0])).values.tolist()[0] == [0.5, 2**24 + 1]


def test_a_frame_of_many_blocks():
    X = np.random.default_rng(0).random((9000, 35))
    assert np.array_equal(read_points(pd.DataFrame(X)).values, X)


BAD_COLUMNS = {
    "null": ([1, None], "missing value in row 1"),
    "null flag": ([True, None], "missing value in row 1"),
    "all null": ([None, None], "row 0"),
    "NaN": ([0.5, np.nan], "missing value in row 1"),
    "infinity": ([0.5, np.inf], "infinity in row 1"),
    "text": (["1", "2"], "text"),
    "categories": (pa.array(["u", "v"]).dictionary_encode(), "categorical"),
    "times": ([datetime(2020, 1, 1)] * 2, "dates or durations"),
    "dates": ([date(2020, 1, 1)] * 2, "dates or durations"),
    "durations": ([timedelta(1)] * 2, "dates or durations"),
    "NaT": ([datetime(2020, 1, 1), None], "NaT in row 1"),
    "large integer": ([0, 2**53 + 1], "can't hold in row 1"),
    "uneven lists": ([[1.0, 2.0], [3.0]], "list of 1 values in row 1"),
}


@pytest.mark.parametrize(("values", "message"), BAD_COLUMNS.values(), ids=BAD_COLUMNS)
def test_a_bad_column_is_named(frame, values, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read_points(frame(fine=[0.5, 1.5], odd=values))
    assert "column 'odd'" in str(refusal.value)


def test_empty_frames(frame):
    with pytest.raises(ValueError, match="no rows"):
        read_points(frame(a=np.empty(0)))
    with pytest.raises(ValueError, match="no columns"):
        read_points(pd.DataFrame(index=range(3)))


def test_new_columns_are_matched_by_name(frame):
    new = frame(note=["x"], b=[2], a=[1])
    assert read_new_points(new, 2, ("a", "b")).values.tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="lacks the columns 'c'"):
        read_new_points(new, 2, ("a", "c"))


def test_without_names_on_both_sides_columns_go_by_position(frame):
    assert read_new_points(frame(b=[2], a=[1]), 2, None).values.tolist() == [[2, 1]]
    assert read_new_points([[2, 1]], 2, ("a", "b")).values.tolist() == [[2, 1]]


@pytest.mark.parametrize("names", [[1, 0], [("a", "x"), ("a", "y")], [2.5, "b"]])
def test_pandas_names_that_are_not_text(names):
    table = pd.DataFrame([[1, 2], [3, 4]], columns=pd.Index(names), index=[7, 7])
    points = read_points(table)
    assert points.values.tolist() == [[1, 2], [3, 4]]
    again = read_new_points(table.iloc[:, ::-1], 2, points.columns)
    assert again.values.tolist() == [[1, 2], [3, 4]]


def test_pandas_columns_of_other_kinds():
    columns = {"a": pd.array([1, 2.5], dtype=object), "b": pd.arrays.SparseArray([0, 3])}
    assert read_points(pd.DataFrame(columns)).values.tolist() == [[1, 0], [2.5, 3]]
    with pytest.raises(ValueError, match="column 'z' of X holds complex numbers"):
        read_points(pd.DataFrame({"z": [1j]}))


@pytest.mark.parametrize("names", [["a", "a"], [1, "1"]])
def test_repeated_names_are_refused(names):
    with pytest.raises(ValueError, match="same name"):
        read_points(pd.DataFrame([[1, 2]], columns=names))


def test_a_lazy_frame_is_not_collected_unasked():
    with pytest.raises(TypeError, match="collect it first"):
        read_points(pl.LazyFrame({"a": [1.0]}))


@pytest.mark.parametrize("series", [lambda v: pd.Series(v, dtype="Int64"), pl.Series, pa.array])
def test_weights_from_a_column(series):
    assert read_weights(series([1, 2]), 2).tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"sample_weight has .*missing.* row 1"):
        read_weights(series([1, None]), 2)
