import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastclust._base.run import start_run
from fastclust._inputs.table.typed import UNSEEN, read_typed

SIZES = ["lo", "mid", "hi", "top"]
FRAME = pd.DataFrame(
    {
        "age": [30.5, None, 61.0],
        "kids": [0, 2, 1],
        "job": ["cook", "?", "baker"],
        "size": pd.Categorical(["hi", "lo", None], SIZES, ordered=True),
        "seen": [dt.datetime(1970, 1, 2), None, dt.datetime(1970, 1, 1, 0, 0, 1)],
    }
)


def read(data, **options):
    with start_run(1) as run:
        return read_typed(run, data, **options)


def read_new(schema, new):
    with start_run(1) as run:
        return schema.read(run, new)


@pytest.mark.parametrize(
    "frame",
    [FRAME, pa.table(FRAME), pl.from_pandas(FRAME).cast({"size": pl.Enum(SIZES)})],
    ids=["pandas", "arrow", "polars"],
)
def test_each_column_gets_its_role(frame):
    schema, columns, _ = read(frame, missing="?")
    schema._validate()
    assert schema.roles == ("number", "number", "category", "ordered", "time")
    expected = [[30.5, np.nan, 61], [0, 2, 1], [1, -1, 0], [2, 0, -1], [86400, np.nan, 1]]
    for typed in (columns, read_new(schema, frame)):
        np.testing.assert_array_equal([column.cells for column in typed], expected)
        assert [column.values for column in typed[2:4]] == [("baker", "cook"), tuple(SIZES)]


def test_new_rows_are_read_in_the_fitted_layout():
    new = {"seen": [None], "size": ["top"], "job": ["pilot"], "kids": ["7"], "age": [None]}
    columns = read_new(read(FRAME).schema, new)
    assert [column.name for column in columns] == list(FRAME)
    cells = [column.cells[0] for column in columns]
    np.testing.assert_array_equal(cells, [np.nan, 7, UNSEEN, 3, np.nan])


def test_roles_can_be_chosen():
    assert read(FRAME[["kids"]], few_are_categories=True).schema.roles == ("category",)
    (kids,) = read(FRAME, columns="kids", roles={"kids": "ordered"}).columns
    assert (kids.role, kids.values, kids.cells.tolist()) == ("ordered", (0, 1, 2), [0, 2, 1])
    with pytest.raises(ValueError, match="'job' of data is read as numbers or dates, but holds"):
        read(FRAME, roles={"job": "number"})
    with pytest.raises(ValueError, match="infinity in row 1"):
        read({"x": [0.5, np.inf]})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_measures_in_a_float_array_are_not_copied(dtype):
    X = np.c_[np.arange(300) / 7, np.arange(300) % 2].astype(dtype)
    schema, columns, _ = read(X, few_are_categories=True)
    assert schema.roles == ("number", "category")
    for measure, flag in (columns, read_new(schema, X)):
        assert np.shares_memory(measure.cells, X) and np.array_equal(measure.cells, X[:, 0])
        assert np.array_equal(flag.cells, X[:, 1])
    X[299, 0] = np.inf
    with pytest.raises(ValueError, match="infinity in row 299"):
        read(X)


def test_a_column_of_vectors_is_that_many_columns():
    table = {"v": [[0.5, 1], [2, None]], "tags": [["a"], []], "job": ["cook", "baker"]}
    schema, columns, _ = read(table, columns=["job", "v"])
    assert [column.name for column in columns] == ["job", "v[0]", "v[1]"]
    for typed in (columns, read_new(schema, pa.table(table))):
        np.testing.assert_array_equal([own.cells for own in typed], [[1, 0], [0.5, 2], [1, np.nan]])
