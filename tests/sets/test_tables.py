import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import fastclust as fc
from fastclust._inputs.sets import read_sets
from tests.reference.sets import named, numbered, table_items

LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]
from_table = fc.Sets.from_table


def sizes_of_items(sets):
    return dict(zip(sets.item_names, np.bincount(sets.rows.indices).tolist(), strict=True))


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "i8", "u8", "f2", "f4", ">f8", "g", "O"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda a: a[::-1, ::-2]])
def test_arrays_of_every_type_and_layout(dtype, layout):
    rng = np.random.default_rng(0)
    table = rng.integers(7, size=(700, 70)).astype(dtype)
    if table.dtype.kind in "fO":
        table[rng.random(table.shape) < 0.1] = np.nan
    table = layout(table)[:, :35]
    assert numbered(read_sets(table).rows) == table_items(table.tolist())


@pytest.mark.parametrize("n_values", [254, 255, 256, 257, 3000])
@pytest.mark.parametrize("dtype", ["i8", "f8", "U2", "U5", "O"])
def test_columns_around_the_limit_of_narrow_codes(n_values, dtype):
    cells = np.random.default_rng(1).permutation(np.arange(6000) % n_values)
    table = np.c_[cells, cells % 3].astype(dtype)
    assert numbered(from_table(table, bins=None).rows) == table_items(table.tolist())


def test_threads_change_nothing():
    table, _ = fc.datasets.make_table(60_000, 3, n_columns=20, missing=0.05)
    one, three = (from_table(table, n_threads=count).rows for count in (1, 3))
    assert np.array_equal(one.indptr, three.indptr)
    assert np.array_equal(one.indices, three.indices)
    assert np.array_equal(np.diff(one.indptr), (table == table).sum(axis=1))


def test_mixed_and_missing_categories():
    frame = pd.DataFrame({"a": [1, "u", None, pd.NA, np.nan, pd.NaT, "", 1.0, "1"]})
    sets = read_sets(frame)
    assert numbered(sets.rows) == [[0], [2], [], [], [], [], [], [0], [1]]


def test_other_forms_of_a_table():
    expected = [[0, 2], [1]]
    masked = np.ma.array([[1, 5], [2, 6]], mask=[[0, 0], [0, 1]])
    structured = np.array([("a", 1.5), ("b", np.nan)], dtype=[("x", "U1"), ("y", "f8")])
    rows, columns = [("a", "x"), ("b", None)], {"p": ["a", "b"], "q": np.array([3, np.nan])}
    batch = pa.record_batch({"p": ["a", "b"], "q": [3, None]})
    for table in (masked, structured, rows, columns, batch):
        assert numbered(from_table(table).rows) == expected


def test_every_column_type_reads_alike_in_each_library():
    day, noon = dt.date(2024, 1, 3), dt.datetime(2024, 1, 3, 12, tzinfo=dt.UTC)
    arrow = pa.table(
        {
            "text": ["b", None, "a", "b"],
            "category": pa.DictionaryArray.from_arrays([2, 0, None, 2], ["z", "unused", "y"]),
            "flag": [True, None, False, True],
            "whole": [3, None, 2, 3],
            "real": [0.5, None, float("nan"), -0.0],
            "decimal": [Decimal("1.50"), None, Decimal("2"), Decimal("2")],
            "day": [day, None, day, day],
            "moment": pa.array([noon, None, noon, noon], pa.timestamp("us", "Asia/Tokyo")),
            "wait": [dt.timedelta(hours=1), None, None, None],
            "clock": [dt.time(9), None, None, None],
            "bytes": [b"x", None, None, None],
            "nothing": [None] * 4,
        }
    )
    chunked = pa.concat_tables([arrow[:1], arrow[1:]])
    frames = [arrow, chunked, pl.from_arrow(arrow), arrow.to_pandas()]
    frames += [frames[-1].convert_dtypes(), arrow.to_pandas(types_mapper=pd.ArrowDtype)]
    first = read_sets(arrow)
    assert first[0] == (
        *("text=b", "category=y", "flag=True", "whole=3", "real=0.5", "decimal=1.5"),
        *("day=2024-01-03", "moment=2024-01-03T12:00", "wait=1:00:00", "clock=09:00:00", "bytes=x"),
    )
    assert first[1] == ("category=z",)
    for frame in frames:
        sets = read_sets(frame)
        assert (sets.item_names, list(sets)) == (first.item_names, list(first))
        assert numbered(first.encoding.encode(frame)) == numbered(first.rows)


def test_large_integers_with_gaps_stay_apart():
    cells = [2**62, 2**62 + 1, None]
    frames = [pl.DataFrame({"a": cells}), pa.table({"a": cells})]
    for frame in (*frames, pd.DataFrame({"a": pd.array(cells, "Int64")}), {"a": cells}):
        assert numbered(from_table(frame).rows) == [[0], [1], []]
    assert from_table({"a": pl.Series([2**70, None], dtype=pl.Int128)})[0] == (f"a={2**70}",)
    assert from_table(np.array([[2**64 - 1], [1]], "u8"))[0] == (f"column 0={2**64 - 1}",)


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("file", ["adult", "votes", "zoo", "breast-cancer"])
def test_public_tables_read_alike_in_each_library(data_dir, file):
    first, *others = (read_sets(lib.read_csv(data_dir / f"{file}.csv")) for lib in (pd, pl, pa.csv))
    for sets in others:
        assert sets.item_names == first.item_names
        assert np.array_equal(sets.rows.indptr, first.rows.indptr)
        assert np.array_equal(sets.rows.indices, first.rows.indices)


def test_tables_of_zeros_and_ones_are_read_as_presence():
    frame = pd.DataFrame({"tea": [True, False], "jam": [1.0, 1.0], "oil": [0, 0]})
    assert list(read_sets(frame)) == [("tea", "jam"), ("jam",)]
    assert numbered(read_sets(frame.to_numpy(float)).rows) == [[0, 1], [1]]
    assert from_table(frame)[1] == ("tea=False", "jam=1", "oil=0")
    for cell in (np.nan, 2):
        changed = frame.assign(oil=[0, cell])
        assert read_sets(changed).encoding.kind == "table"
        assert read_sets(changed.to_numpy(float)).encoding.kind == "table"
    assert read_sets(pl.DataFrame({"a": [True, None]})).encoding.kind == "table"


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("who", [f"person {min(row, 97)}" for row in range(100)]),
        ("n", [(37 * row) % 100 + 500 for row in range(100)]),
        ("customerID", [7 * min(row, 89) for row in range(100)]),
        ("Sample code number", [float(row**2) for row in range(100)]),
    ],
)
def test_identifiers_are_left_out_and_become_ids(library, name, cells):
    frame = library({name: cells, "tea": [0, 1] * 50})
    with pytest.warns(fc.ClusteringWarning, match=f"left out column '{name}'"):
        sets = read_sets(frame)
    assert (sets.encoding.kind, sets.item_names) == ("presence", ("tea",))
    assert sets.ids.tolist() == cells
    assert len(from_table(frame, columns=[name, "tea"])[0]) == 2


def test_what_is_no_identifier():
    assert read_sets(pd.DataFrame({"rank": [1, 2, 3], "name": list("abc")})).n_items == 6
    table = {"paid": np.arange(200) ** 2, "store_id": 100 + np.arange(200) % 40}
    assert from_table(table).n_items == 4 + 40
    with pytest.raises(ValueError, match=r"every column of table is an identifier.*columns="):
        from_table({"id": range(50)})


def test_a_pandas_index_gives_the_ids():
    frame = pd.DataFrame({"a": list("xyx")}, index=["p", "q", "r"])
    assert read_sets(frame).ids.tolist() == ["p", "q", "r"]
    assert read_sets(frame.reset_index(drop=True)).ids is None
    assert read_sets(frame.reset_index(drop=True)[1:]).ids.tolist() == [1, 2]


@pytest.mark.parametrize("library", LIBRARIES)
def test_measures_are_cut_at_quantiles(library):
    sets = read_sets(library({"x": [row / 2 for row in range(400)] + [None]}))
    expected = ["x < 50", "x in [50, 100)", "x in [100, 150)", "x >= 150"]
    assert sizes_of_items(sets) == dict.fromkeys(expected, 100)
    new = library({"x": [-np.inf, 49.9, 50.0, 1e9, None]})
    assert numbered(sets.encoding.encode(new)) == [[0], [0], [1], [3], []]


def test_edges_are_round_numbers_that_make_the_same_cut():
    sets = from_table({"x": np.sqrt(np.arange(100) + 0.5)}, bins=2)
    assert sizes_of_items(sets) == {"x < 7.1": 50, "x >= 7.1": 50}
    for cells in (1 + np.arange(100) * 2.0**-52, np.r_[[-np.inf] * 50, np.arange(49) / 3, np.inf]):
        assert np.bincount(from_table({"x": cells}, bins=2).rows.indices).tolist() == [50, 50]


def test_a_column_of_mostly_zeros_parts_them_from_the_rest():
    sets = from_table({"gain": [0] * 950 + list(range(100, 600, 10))})
    assert sizes_of_items(sets) == {"gain = 0": 950, "gain >= 100": 50}


def test_codes_stay_categories():
    codes = np.r_[np.arange(200) % 50, np.nan]
    assert from_table({"state": codes}).item_names[:2] == ("state=0", "state=1")
    assert from_table({"year": 2000 + codes % 15}).n_items == 15
    assert from_table({"age": 18 + codes}).n_items == 4
    assert from_table({"age": pd.Series(18 + codes, dtype="category")}).n_items == 50
    assert from_table({"x": np.float32([0.1, 0.25])}).item_names == ("x=0.1", "x=0.25")


def test_dates_are_binned_however_they_are_held():
    days = np.datetime64("2024-01-01") + np.arange(40)
    forms = [days, days.astype("M8[ns]"), days.tolist(), days.astype(str), pl.Series(days)]
    forms.append(pd.Series(days).dt.to_period("D"))
    first = from_table({"day": days}, bins=2)
    assert sizes_of_items(first) == {"day < 2024-01-21": 20, "day >= 2024-01-21": 20}
    for form in forms:
        assert list(from_table({"day": form}, bins=2)) == list(first)
        assert numbered(first.encoding.encode({"day": form[19:21]})) == [[0], [1]]
    waits = from_table({"wait": days - days[0]}, bins=2)
    assert waits.item_names[0] == "wait < 20 days, 0:00:00"


def test_bins_can_be_chosen_by_column():
    cells = np.arange(100) * 3
    bins = {"a": 2, "b": [10, 20.5], "c": None}
    sets = from_table(dict.fromkeys("abcd", cells), bins=bins)
    assert np.bincount(sets.encoding.item_columns).tolist() == [2, 3, 100, 4]
    assert sets[4] == ("a < 150", "b in [10, 20.5)", "c=12", "d < 75")
    days = {"day": [dt.date(2020, 1, 1), dt.date(2025, 1, 1)]}
    assert from_table(days, bins={"day": ["2022-06-01"]})[1] == ("day >= 2022-06-01",)


def test_missing_markers():
    table = {"job": ["cook", " ?"], "kids": [2, -999], "born": ["1980-01-01", "1900-01-01"]}
    table["died"] = np.array(table["born"], "M8[D]")
    sets = from_table(table, missing=["?", -999, "1900-01-01"])
    assert [len(row) for row in sets] == [4, 0]
    assert numbered(sets.encoding.encode(table)) == numbered(sets.rows)


def test_numbers_that_a_marker_turned_into_text():
    ages = [*range(20, 80)] * 2
    clean, marked = {"age": [*ages, None]}, {"age": [*map(str, ages), "?"]}
    assert list(from_table(marked, missing="?")) == list(from_table(clean))
    with pytest.warns(fc.ClusteringWarning, match=r"'age' of table holds numbers and also '\?'"):
        from_table(marked)
    with pytest.raises(ValueError, match=r"'age' of new is cut into bins.*such as '\?'"):
        from_table(clean).encoding.encode(marked)


def test_differences_that_cannot_be_seen_are_none():
    cities = ["São Paulo", " São Paulo\t", "Sa\u0303o Paulo", "São\xa0Paulo", " ", 7]
    expected = [[1], [1], [1], [1], [], [0]]
    assert numbered(from_table({"city": cities}).rows) == expected
    assert numbered(from_table({"city": cities[::5]}).encoding.encode({"city": cities})) == expected


def test_two_spellings_of_a_word_draw_a_warning():
    with pytest.warns(fc.ClusteringWarning, match="'plan' of table has both 'Free' and 'free'"):
        assert from_table({"plan": ["free", "Free"]}).n_items == 2
    with pytest.warns(fc.ClusteringWarning, match="both ' milk' and 'milk'"):
        assert read_sets([{"milk"}, {"tea", " milk"}]).n_items == 3
    for twin in ("free.", "\uff46ree"):
        with pytest.warns(fc.ClusteringWarning, match="has both 'free' and"):
            from_table({"plan": ["free", twin]})
    assert from_table({"allele": ["Aa", "aa", "AA"]}).n_items == 3
    assert read_sets([{"the ", " the"}]).n_items == 2


@pytest.mark.parametrize(
    ("pattern", "what"),
    [
        *[(date, "dates") for date in ("{}/01/2024", "{}.1.24", "{} Mar 2024", "May {}, 2024")],
        *[(number, "numbers") for number in ("{},000.5", "{},5", "${}", "{}%", "{}.5")],
    ],
)
def test_numbers_and_dates_held_as_text_draw_a_warning(pattern, what):
    cells = [pattern.format(day) for day in range(1, 29)] * 2
    with pytest.warns(fc.ClusteringWarning, match=f"'x' of table seems to hold {what} as text"):
        from_table({"x": cells})
    for codes in (pd.Series(cells, dtype="category"), list(map(str, range(28))) * 2):
        assert from_table({"x": codes}).n_items == 28


def test_the_input_is_neither_changed_nor_shared():
    table = {"id": np.arange(50), "x": np.arange(50) / 7}
    with pytest.warns(fc.ClusteringWarning):
        sets = from_table(table)
    before = named(sets)
    for cells in table.values():
        cells[:] = 0
    assert (named(sets), sets.ids[7]) == (before, 7)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (np.zeros((0, 3)), {}, "no rows"),
        (pd.DataFrame(index=[1]), {}, "no columns"),
        (np.arange(3), {}, "must be 2-D"),
        (np.ones((2, 2), complex), {}, "column 0 of table holds complex"),
        ([[1, 2], [3]], {}, "same length"),
        ({"a": [1], "b": [1, 2]}, {}, "same length"),
        (["ab", "cd"], {}, "list or tuple of cells"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "same name"),
        (pl.LazyFrame({"a": [1]}), {}, "collect"),
        *[(lib({"a": [[1], [2]]}), {}, "'a' of table.*from_baskets") for lib in LIBRARIES],
        ({"a": [1]}, {"columns": ["b"]}, "lacks the columns 'b'"),
        ({"a": [1]}, {"columns": ["a", "a"]}, "only once"),
        ({"a": [1]}, {"bins": {"b": 2}}, "lacks the columns 'b'"),
        ({"a": [1]}, {"bins": 1}, "bins must be at least 2"),
        ({"a": [1]}, {"bins": {"a": [3, 2]}}, "rising order"),
        ({"a": [1]}, {"bins": {"a": "auto"}}, "bins for column 'a'"),
        ({"a": ["x"]}, {"bins": {"a": 2}}, "holds text"),
    ],
)
def test_bad_tables_are_refused_by_name(table, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_table(table, **options)
