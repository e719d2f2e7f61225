import os
import subprocess
import sys
import uuid
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._inputs.sets import read_sets
from tests.reference.sets import basket_items, numbered, series_items

BASKETS = [["tea", "jam", "tea"], [], None, ["oil", None, "jam"]]
EXPECTED = [("jam", "tea"), (), (), ("jam", "oil")]


@pytest.mark.parametrize("spell", [int, str, float, lambda i: (i % 7, i), lambda i: i * 2**70])
@pytest.mark.parametrize("n_items", [5, 6000])
def test_baskets_of_any_length_and_item_type(spell, n_items):
    rng = np.random.default_rng(2)
    lengths = [*range(120), 3000]
    baskets = [[spell(i) for i in rng.integers(-2, n_items, size).tolist()] for size in lengths]
    assert numbered(read_sets(baskets).rows) == basket_items(baskets)


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        pd.Series,
        pl.Series,
        pa.array,
        lambda rows: pa.chunked_array([rows[:1], rows[1:]]),
        lambda rows: pa.array([["other"], *rows])[1:],
        lambda rows: pd.Series(rows, dtype=pd.ArrowDtype(pa.list_(pa.string()))),
        lambda rows: pa.array(rows).to_pandas(),
        lambda rows: np.fromiter(rows, object),
        lambda rows: [Counter(row) for row in rows],
        lambda rows: [iter(row or ()) for row in rows],
        lambda rows: dict(enumerate(rows)),
    ],
)
def test_every_form_of_baskets(form):
    assert list(read_sets(form(BASKETS))) == EXPECTED


def test_items_of_mixed_types():
    sets = read_sets([{1, "1", ("a", None), 2.5}, {1.0, np.int8(1), np.str_("1"), frozenset("ba")}])
    assert sets.item_names == ("1", "2.5", "1", "('a', None)", "('a', 'b')")
    assert numbered(sets.rows) == [[0, 1, 2, 3], [0, 2, 4]]


def test_baskets_may_all_be_empty():
    sets = read_sets([set(), set()], item_weights="idf")
    assert (sets.n_items, numbered(sets.rows)) == (0, [[], []])
    assert numbered(sets.encoding.encode([{"a"}])) == [[0]]


def test_numbering_is_free_of_the_hash_seed():
    code = (
        "import fastclust as fc; baskets, _ = fc.datasets.make_baskets(50);"
        "sets = fc.Sets.from_baskets(baskets, taxonomy={'milk': {'dairy', 'drinks', 'cold'}});"
        "print(sets.item_names, sets.rows.indices, sets.encoding.encode([set('abc')]).indices)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("rows", [[[1, 2], [2, 1]], [("a", "b")], list(np.eye(2))])
def test_lists_of_equal_length_are_ambiguous(rows):
    with pytest.raises(ValueError, match=r"Sets\.from_table.*Sets\.from_baskets"):
        read_sets(rows)
    assert len(fc.Sets.from_table(rows)) == len(fc.Sets.from_baskets(rows)) == len(rows)


def test_sets_of_equal_size_and_padded_arrays_are_baskets():
    assert list(read_sets([{1, 2}, {2, 3}])) == [("1", "2"), ("2", "3")]
    assert list(fc.Sets.from_baskets(np.array([[7, np.nan], [8, 7]]))) == [("7",), ("7", "8")]


class Nameless:
    pass


class Namesake:
    def __str__(self):
        return "item"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no rows"),
        (None, "not NoneType"),
        ("orders.csv", "read the file"),
        (["tea,jam", "oil"], "row 0 of data is 'tea,jam', not a basket"),
        (pd.Series(["tea"]), "not a basket"),
        ([{1}, 2], "row 1 of data is 2"),
        ({"tea", "jam"}, "no order"),
        ([{"colour": "red"}, {"tea": 2}], "are dicts"),
        ([[[1]], []], "can't be an item"),
        ([{Nameless()}], "no name"),
        ([{Namesake()}, {Namesake()}], "all print as 'item'"),
    ],
)
def test_bad_baskets_are_refused_by_name(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_sets(data)


@pytest.mark.parametrize("table", [pd.DataFrame({"a": [1]}), np.eye(3), sparse.eye(3)])
def test_a_table_is_not_taken_for_baskets(table):
    with pytest.raises(TypeError, match="not a table or matrix"):
        fc.Sets.from_baskets(table)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Index, pl.Series, pa.array])
@pytest.mark.parametrize("ids", [[9, 7, 9, 8, 9], ["z", "x", "z", "y", "z"]])
def test_pairs_keep_their_ids(form, ids):
    sets = fc.Sets.from_pairs(form(ids), form(["tea", "jam", "jam", None, "tea"]))
    assert sets.ids.tolist() == sorted(set(ids))
    assert list(sets) == [("jam",), (), ("jam", "tea")]


def test_many_pairs():
    ids, items = np.random.default_rng(3).integers(3000, size=(2, 9000)) * 11
    groups = pd.Series(items).groupby(ids).agg(set)
    sets = fc.Sets.from_pairs(ids, items)
    assert numbered(sets.rows) == basket_items(groups) == numbered(read_sets(groups).rows)
    assert sets.ids.tolist() == groups.index.tolist() == read_sets(groups).ids.tolist()


def test_ids_come_back_as_the_user_holds_them():
    keys = [uuid.UUID(int=1), uuid.UUID(int=2)]
    times = pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02"]).tz_localize("Asia/Tokyo"))
    for ids in (keys, pd.Series(keys), np.array(keys), times, [("ann", 1), ("ann", 2)]):
        assert fc.Sets.from_pairs(ids, [1, 2]).ids.tolist() == list(ids)


@pytest.mark.parametrize(
    ("ids", "items", "message"),
    [
        ([1, None], [1, 2], "ids is missing in row 1"),
        ([1], [1, 2], "same length"),
        ([], [], "no rows"),
        ("order", "item", "ids must be a list"),
        (pd.DataFrame({"a": [1]}), [1], "ids must be a list"),
    ],
)
def test_bad_pairs_are_refused_by_name(ids, items, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fc.Sets.from_pairs(ids, items)


@pytest.mark.parametrize(
    "form",
    [
        *(np.asarray, np.asfortranarray, pd.DataFrame, pl.DataFrame, np.ndarray.tolist),
        *(sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix),
    ],
)
def test_each_nonzero_of_a_matrix_is_an_item(form):
    matrix = np.random.default_rng(4).choice([0, 0, 0, 1, -2.5, np.nan], (40, 9))
    expected = [np.flatnonzero(np.nan_to_num(row)).tolist() for row in matrix]
    assert numbered(fc.Sets.from_matrix(form(matrix)).rows) == expected


def test_a_dense_matrix_of_several_chunks():
    matrix = np.random.default_rng(5).integers(50, size=(2500, 1000), dtype=np.int8) == 0
    rows, expected = read_sets(matrix).rows, sparse.csr_array(matrix)
    assert np.array_equal(rows.indptr, expected.indptr)
    assert np.array_equal(rows.indices, expected.indices)


@pytest.mark.parametrize(("data", "items"), [([1, 1, 1, 1], [0, 1, 2]), ([1, 1, -1, 0], [0])])
def test_sparse_entries_may_be_unsorted_repeated_or_zero(data, items):
    matrix = sparse.csr_array((data, [2, 0, 2, 1], [0, 4]), shape=(1, 3))
    assert numbered(read_sets(matrix).rows) == [items]
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([2, 0, 2, 1], data)


def test_a_very_wide_sparse_matrix_costs_only_its_cells():
    def matrix(*columns):
        return sparse.csr_array((np.ones(2), columns, [0, 2]), shape=(1, 2**31 - 1))

    sets = read_sets(matrix(5, 2**30), item_weights="idf")
    assert sets.item_names == ("column 5", f"column {2**30}")
    for new in (matrix(6, 2**30), read_sets(matrix(6, 2**30))):
        assert numbered(sets.encoding.encode(new)) == [[1, 2]]


def test_bad_matrices_are_refused_by_name():
    with pytest.raises(ValueError, match="damaged"):
        read_sets(sparse.csr_array(([1], [7], [0, 1]), shape=(1, 3)))
    with pytest.raises(ValueError, match="2 different names"):
        fc.Sets.from_matrix(np.eye(2), item_names=["a", "a"])
    with pytest.raises(ValueError, match="column 'a' of matrix holds text"):
        fc.Sets.from_matrix(pd.DataFrame({"a": ["yes"]}))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_series_become_moves(form):
    series = np.random.default_rng(6).choice([1, 1.5, 2, np.nan], (300, 12))
    sets = fc.Sets.from_series(form(series))
    assert numbered(sets.rows) == series_items(series)
    assert (sets.rows.items_per_step, sets.encoding.reading) == (3, "series of 11 steps")


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_series_with_names_and_a_tolerance(library):
    frame = library({"fund": ["a", "b"], "May": [5, None], "June": [6, 9], "July": [8, 8]})
    sets = fc.Sets.from_series(frame, tolerance=1)
    assert list(sets) == [("unchanged at June", "up at July"), ("unchanged at July",)]
    assert sets.ids.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([[1, 2, 3], [1, 2]], "differ in length"),
        ([[1], [2]], "at least two times"),
        ([[1, np.inf]], "column 1 of X has infinity in row 0"),
        (np.array([["1", "2", "3"]]), "must be numbers"),
        (pd.DataFrame(np.eye(2), index=pd.date_range("2024", periods=2)), "transpose"),
        (pd.DataFrame(np.eye(2), index=["2024-01-01", "2024-01-02"]), "transpose"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], [1, 2])}, "times may differ"),
        (pd.DataFrame({"day": ["2024-01-01"], "a": [1], "b": [2]}), "transpose"),
    ],
)
def test_bad_series_are_refused_by_name(series, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fc.Sets.from_series(series)


def test_series_by_id_and_by_date():
    sets = fc.Sets.from_series({"a": [1, 2], "b": np.array([2, 1])})
    assert (sets.ids.tolist(), numbered(sets.rows)) == (["a", "b"], [[2], [0]])
    prices = pd.DataFrame({"a": [1, 2]}, index=pd.date_range("2024", periods=2))
    assert list(fc.Sets.from_series(prices.T)) == [("up at 2024-01-02",)]


def test_order_lines_passed_as_a_table_draw_a_warning():
    lines = pd.DataFrame({"order_id": np.arange(90) // 3, "product": list("abcde") * 18})
    with pytest.warns(fc.ClusteringWarning, match=r"repeats ids.*Sets\.from_pairs"):
        read_sets(lines)
    assert len(fc.Sets.from_table(lines)) == 90
