"""Which columns are data, and how fields and values are matched to the fitted ones."""

import datetime as dt
import io
import sqlite3
from collections import namedtuple
from dataclasses import make_dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import fastclust as fc
from fastclust import estimators as fe
from tests.helpers import assert_same_partition

ALTERNATING = [0, 1] * 3
GAPPED = pd.DataFrame({"x": [0, 10, 1, 11, 2, 12]}, index=[0, 1, 3, 100, 101, 104])
from_table = fc.Sets.from_table


def leaves_out(column):
    return pytest.warns(fc.ClusteringWarning, match=f"left out.* '{column}'")


@pytest.mark.parametrize("read", [pq.read_table, pl.read_parquet])
def test_an_index_stored_in_parquet_is_not_data(read, tmp_path):
    GAPPED.to_parquet(tmp_path / "x.parquet")
    stored = read(tmp_path / "x.parquet")
    with leaves_out("__index_level_0__"):
        result = fc.kmeans(stored, 2)
    assert_same_partition(result.labels, ALTERNATING)
    assert (result.predict(stored) == result.predict(GAPPED)).all()
    with leaves_out("__index_level_0__"):
        assert_same_partition(fc.kmeans(GAPPED.to_numpy(), 2).predict(stored), ALTERNATING)
    with leaves_out("__index_level_0__"):
        assert from_table(stored).ids.tolist() == GAPPED.index.tolist()


def test_batches_of_parquet_lose_their_index_too(tmp_path):
    GAPPED.to_parquet(tmp_path / "x.parquet")
    with pq.ParquetFile(tmp_path / "x.parquet") as file, leaves_out("__index_level_0__") as caught:
        result = fc.birch(lambda: file.iter_batches(2), 2)
    assert_same_partition(result.labels, ALTERNATING)
    assert len(caught) == 1


def test_arrow_knows_an_index_by_any_name():
    with leaves_out("customer"):
        assert fc.kmeans(pa.table(GAPPED.rename_axis("customer")), 2).columns == ("x",)


def test_stored_labels_are_no_part_of_distances_or_series():
    line = GAPPED.to_numpy()
    distances = pd.DataFrame(abs(line - line.T), index=list("abcdef"), columns=list("abcdef"))
    with leaves_out("__index_level_0__"):
        labels = fc.dbscan(pa.table(distances), 1, 2, metric="precomputed").labels
    assert_same_partition(labels, ALTERNATING)
    assert list(fc.Sets.from_series(pa.table(distances))) == list(fc.Sets.from_series(distances))


@pytest.mark.parametrize("name", ["customer_id", "id", "OrderID", "user id", "index"])
@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "object", "category"])
def test_identifiers_are_left_out_of_points(name, dtype):
    frame = pd.DataFrame({name: pd.Series(range(1000, 1100), dtype=dtype), "x": [0, 10] * 50})
    with leaves_out(name):
        result = fc.kmeans(frame, 2)
    assert_same_partition(result.labels, [0, 1] * 50)
    assert (result.predict(frame[["x"]]) == result.labels).all()


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, pa.csv.read_csv])
@pytest.mark.parametrize("index", [range(6), GAPPED.index, [0, 1, 2] * 2, list("abcdef")], ids=str)
def test_the_row_labels_of_a_csv_file_are_left_out(read, index):
    frame = read(io.BytesIO(GAPPED.set_axis(index).to_csv().encode()))
    with leaves_out("(Unnamed: 0)?"):
        assert fc.kmeans(frame, 2).columns == ("x",)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("paid", range(6)),
        ("year", range(6)),
        ("id_1", range(6)),
        ("store_id", [1, 1, 2, 2, 3, 3]),
        ("id", np.arange(6) / 4),
        ("index", [103, 98, 120, 99, 101, 97]),
        ("Unnamed: 0", [0, 10] * 3),
    ],
)
def test_other_columns_are_data(name, cells):
    assert fc.kmeans(GAPPED.assign(**{name: cells}), 2).columns == ("x", name)


def test_a_lone_identifier_was_meant():
    assert fc.kmeans(GAPPED["x"].rename("id"), 2).columns == ("id",)


@pytest.mark.parametrize("model", [fe.KMeans(2), fe.DBSCAN(1, min_samples=2), fe.KMedoids(2)])
def test_estimators_leave_identifiers_out(model):
    frame = GAPPED.rename_axis("row_id").reset_index()
    with leaves_out("row_id"):
        assert_same_partition(model.fit_predict(frame), ALTERNATING)
    assert (model.predict(frame) == model.labels_).all()
    with pytest.warns(UserWarning, match="valid feature names"):
        assert (model.predict(frame.to_numpy()) == model.labels_).all()


@pytest.mark.parametrize("top", [200, 100_000])
def test_a_name_alone_changes_no_reading(top):
    cells = np.random.default_rng(0).integers(100, top, (300, 4))
    for names in (["NO", "NO2", "Mach number", "lines of code"], ["key", "nr", "Unnamed: 2", "d"]):
        assert from_table(pd.DataFrame(cells, columns=names)).n_items == 16
    codes = 1000 + np.arange(300) % 40
    for name in ("store_id", "zip", "Postal Code"):
        assert from_table({name: codes}).n_items == 40


Pair = namedtuple("Pair", "b a")
FITTED = pd.DataFrame({"a": [0, 0, 0, 9, 9, 9], "b": [9, 9, 9, 1, 1, 1]})


def sqlite_rows(frame):
    database = sqlite3.connect(":memory:")
    frame.to_sql("t", database)
    database.row_factory = sqlite3.Row
    rows = database.execute("select b, a from t").fetchall()
    database.close()
    return rows


NAMED = {
    "series": lambda frame: [row[::-1] if at % 2 else row for at, row in frame.iterrows()],
    "dicts": lambda frame: frame[["b", "a"]].assign(note="x").to_dict("records"),
    "columns": lambda frame: frame[["b", "a"]].to_dict("list"),
    "named tuples": lambda frame: list(map(Pair, frame["b"], frame["a"])),
    "itertuples": lambda frame: frame[["b", "a"]].itertuples(),
    "data classes": lambda frame: list(map(make_dataclass("Row", "ba"), frame["b"], frame["a"])),
    "structured": lambda frame: frame[["b", "a"]].to_records(),
    "sqlite": sqlite_rows,
}
MODELS = {
    "kmeans": lambda: fc.kmeans(FITTED, 2),
    "birch": lambda: fc.birch(FITTED, 2),
    "cure": lambda: fc.cure(FITTED, 2),
    "dbscan": lambda: fc.dbscan(FITTED, 1, 2),
    "rock": lambda: fc.rock(FITTED, 2),
    "estimator": lambda: fe.KMeans(2).fit(FITTED),
}


@pytest.mark.parametrize("fit", MODELS.values(), ids=MODELS)
def test_fields_are_matched_by_name(fit):
    model = fit()
    expected = model.predict(FITTED).tolist()
    assert_same_partition(expected, [0, 0, 0, 1, 1, 1])
    for kind, form in NAMED.items():
        assert model.predict(form(FITTED)).tolist() == expected, kind
    for one in ({"b": 1, "a": 9}, Pair(1, 9), pd.Series({"b": 1, "a": 9})):
        assert model.predict(one).tolist() == expected[-1:]
    with pytest.raises(ValueError, match="lacks the columns 'b'"):
        model.predict([{"a": 9, "c": 1}])


def test_fields_that_cannot_be_matched_are_refused():
    model = MODELS["kmeans"]()
    with pytest.raises(ValueError, match="missing value in row 1, column 'b'"):
        model.predict([{"a": 9, "b": 1}, {"a": 9}])
    with pytest.raises(TypeError, match="row 1 of new has no field names"):
        model.predict([{"a": 9, "b": 1}, [9, 1]])
    with pytest.raises(ValueError, match="fields with the same name"):
        model.predict([pd.Series([1, 2, 3], list("aab"))])
    with pytest.raises(ValueError, match="different indexes"):
        model.predict({"a": FITTED["a"], "b": FITTED["b"][::-1]})


def test_a_series_is_a_column_unless_it_names_the_fields():
    for column in (GAPPED["x"], pd.Series(GAPPED["x"].to_numpy())):
        model = fc.kmeans(column.to_frame(), 2)
        assert (model.predict(column) == model.labels).all()


NOON = ["2024-01-01 12:00:00", "2024-06-01 12:00:00"]
TIMES = pd.to_datetime(NOON)
SAME_VALUES = {
    "precision": ([0.1, 0.3], np.float32([0.1, 0.3]), ["0.1", "0.3"]),
    "thirds": ([1 / 3, 2 / 3], np.float32([1 / 3, 2 / 3])),
    "flags": ([True, False], ["True", "False"], ["true", "false"], ["TRUE", "FALSE"]),
    "codes": ([7, 8], ["7", "8"], [7.0, 8.0], np.array([7, "8"], object)),
    "times": (NOON, TIMES, TIMES.tz_localize("UTC"), TIMES.strftime("%Y-%m-%dT%H:%MZ")),
    "days": (
        ["2024-01-01", "2024-06-01"],
        TIMES.normalize(),
        [dt.date(2024, m, 1) for m in (1, 6)],
    ),
}


@pytest.mark.parametrize("forms", SAME_VALUES.values(), ids=SAME_VALUES)
def test_the_type_that_a_value_travels_in_changes_nothing(forms):
    frames = [pd.DataFrame({"v": form}) for form in forms]
    for fitted in frames:
        rows = fitted.iloc[[0, 0, 0, 1, 1, 1]]
        model = fc.rock(from_table(rows), 2, theta=1.0)
        for new in frames:
            spells_otherwise = all(isinstance(own["v"][0], str) for own in (fitted, new))
            if forms is not SAME_VALUES["flags"] or not spells_otherwise:
                assert model.predict(new).tolist() == model.labels[2:4].tolist()


def test_flags_as_text_are_present_or_not():
    frame = pd.DataFrame({"tea": [True] * 3 + [False] * 3, "jam": [False] * 3 + [True] * 3})
    model = fc.rock(frame, 2)
    assert (model.predict(frame.astype(str)) == model.labels).all()


def test_two_spellings_of_a_code_stay_apart():
    model = fc.rock(from_table({"zip": ["0123"] * 3 + ["9"] * 3}), 2, theta=1.0)
    assert model.predict({"zip": ["123"]}).tolist() == [-1]


def test_float32_does_not_move_a_value_off_its_edge():
    for cells in (np.array([0.6, 0.7]), np.float32([0.6, 0.7])):
        assert list(from_table({"x": cells}, bins={"x": [0.7]})) == [("x < 0.7",), ("x >= 0.7",)]


def test_a_near_miss_draws_a_warning():
    colours = ["red"] * 3 + ["sky blue"] * 3
    table, baskets = fc.rock(pd.DataFrame({"c": colours}), 2), fc.rock([{c} for c in colours], 2)
    with pytest.warns(fc.ClusteringWarning, match="'c' of new has 'Red' where .* has 'red'"):
        assert table.predict({"c": "Red"}).tolist() == [-1]
    with pytest.warns(fc.ClusteringWarning, match="'sky  blue' where .* has 'sky blue'"):
        baskets.predict([{"sky  blue"}])
    assert table.predict({"c": "green"}).tolist() == [-1]


def test_lists_that_a_file_turned_into_text_draw_a_warning():
    with pytest.warns(fc.ClusteringWarning, match="lists as text"):
        from_table({"basket": ["['tea', 'jam']", "['tea']"]})
    assert from_table({"age": ["[0, 17]", "[18, 64]"]}).n_items == 2
