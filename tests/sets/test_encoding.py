"""Weights, taxonomies, and reading new rows as the fitted ones were read."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._inputs.sets import read_sets
from fastclust._native.run import fail_allocation, live_blocks
from tests.reference.sets import ancestors, named, numbered

DRINKS = {"coke": "cola", "pepsi": "cola", "fanta": "soda", "cola": "soda", "soda": "drinks"}
SHOP = [{"coke", "shirt"}, {"pepsi"}, {"cola"}, {"shirt"}]
PEOPLE = pd.DataFrame({"job": list("abc") * 20, "age": np.arange(60) / 2, "kids": [0, 1] * 30})


def names_of(encoding, new):
    names = encoding.item_names
    rows = numbered(encoding.encode(new))
    return [[names[item] if item < len(names) else "?" for item in row] for row in rows]


def weights_of(sets):
    return dict(zip(sets.item_names, sets.rows.weights.tolist(), strict=True))


def test_idf_weights():
    sets = read_sets([{"a", "b"}, {"a"}, {"a"}], item_weights="idf")
    assert weights_of(sets) == pytest.approx({"a": np.log(4 / 3), "b": np.log(4)})
    assert sets.encoding.encode([{"new"}]).weights[2] == pytest.approx(np.log(4))


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_given_weights_reach_unseen_items(form):
    sets = read_sets([{"a", "b"}], item_weights=form({"a": 3, "z": 0.5}))
    assert weights_of(sets) == {"a": 3, "b": 1}
    assert sets.encoding.encode([{"y", "z"}]).weights.tolist() == [3, 1, 1, 0.5]


def test_weights_of_tables_matrices_and_series():
    weights = {"job": 2, ("job", "b"): 3, "job=c": 4, "age": 0}
    assert read_sets(PEOPLE, item_weights=weights).rows.weights.tolist() == [
        2,
        3,
        4,
        *[0] * 4,
        1,
        1,
    ]
    table = np.array([[2, 3]])
    assert read_sets(table, item_weights={1: 5}).rows.weights.tolist() == [1, 5]
    for matrix in (np.eye(2), pd.DataFrame(np.eye(2))):
        assert read_sets(matrix, item_weights={1: 5}).rows.weights.tolist() == [1, 5]
    series = fc.Sets.from_series(table, item_weights={"unchanged": 0.5})
    assert series.rows.weights.tolist() == [1, 0.5, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item_weights": "tfidf"}, "must be 'idf' or a mapping"),
        ({"item_weights": [1, 2]}, "must be 'idf' or a mapping"),
        ({"item_weights": {"coke": -1}}, r"item_weights\['coke'\] must be at least 0"),
        ({"item_weights": {"coke": np.nan}}, r"item_weights\['coke'\]"),
        ({"item_weights": {"Coke": 2}}, "names no item of the data"),
        ({"item_weights": dict.fromkeys(set().union(*SHOP), 0)}, "zero for every item"),
        ({"taxonomy": {"coke": "coke"}}, "cycle: 'coke' -> 'coke'"),
        ({"taxonomy": DRINKS | {"drinks": "cola"}}, "cycle: .*'soda' -> 'drinks'"),
        ({"taxonomy": {"clothes": ["shirt"]}}, "maps each item to its parent"),
        ({"taxonomy": {"clothes": {"shirt": {}}}}, "not a nested"),
        ({"taxonomy": [("coke", "cola")]}, "must be a mapping"),
    ],
)
def test_bad_weights_and_taxonomies_are_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_sets(SHOP, **options)


def test_a_taxonomy_adds_ancestors():
    rng = np.random.default_rng(0)
    taxonomy = {item: int(rng.integers(item)) for item in range(1, 60) if rng.random() < 0.8}
    baskets = [set(rng.integers(20, 70, size).tolist()) for size in rng.integers(6, size=200)]
    expected = [row.union(*(ancestors(item, taxonomy) for item in row)) for row in baskets]
    sets = read_sets(baskets, taxonomy=taxonomy)
    assert named(sets) == [set(map(str, row)) for row in expected]
    assert numbered(sets.encoding.encode(baskets)) == numbered(sets.rows)


def test_a_deep_taxonomy_and_several_parents():
    assert read_sets([{0}], taxonomy={i: i + 1 for i in range(5000)}).n_items == 5001
    taxonomy = pd.Series(["cola", "cold", None], index=["coke", "coke", "shirt"])
    for parents in (taxonomy, {"coke": ["cola", "cold"]}):
        assert named(read_sets(SHOP, taxonomy=parents))[0] == {"coke", "cola", "cold", "shirt"}


def test_unseen_items_have_their_ancestors():
    sets = read_sets(SHOP, taxonomy=DRINKS | {"sock": "clothes"}, item_weights={"drinks": 0.5})
    new = [{"fanta"}, {"drinks"}, {"sock"}]
    assert names_of(sets.encoding, new) == [["drinks", "soda", "?"], ["drinks"], ["?", "?"]]
    assert weights_of(sets)["drinks"] == 0.5


def test_a_taxonomy_of_a_table_stays_within_each_column():
    frame = pd.DataFrame({"lunch": ["coke", "tea"], "dinner": ["tea", "pepsi"]})
    sets = read_sets(frame, taxonomy={"coke": "cola", "pepsi": "cola", ("lunch", "tea"): "hot"})
    assert named(sets) == [
        {"lunch=coke", "lunch=cola", "dinner=tea"},
        {"lunch=tea", "lunch=hot", "dinner=pepsi", "dinner=cola"},
    ]
    assert sets.encoding.item_columns is None


def test_options_given_with_a_sets_replace_its_own():
    sets = read_sets(SHOP, taxonomy=DRINKS, item_weights={"coke": 2})
    assert read_sets(sets) is sets
    assert weights_of(read_sets(sets, item_weights={"soda": 3}))["soda"] == 3
    other = read_sets(sets, taxonomy={"shirt": "clothes"})
    assert weights_of(other) == {"coke": 2, "cola": 1, "pepsi": 1, "shirt": 1, "clothes": 1}
    with pytest.raises(ValueError, match="series can't have a taxonomy"):
        read_sets(fc.Sets.from_series([[1, 2]]), taxonomy=DRINKS)


def test_new_columns_are_matched_by_name_or_position():
    sets = read_sets(PEOPLE)
    forms = [PEOPLE.iloc[:, ::-1].assign(extra=1), pl.from_pandas(PEOPLE), PEOPLE.to_numpy()]
    for new in (*forms, PEOPLE.to_numpy().tolist()):
        assert numbered(sets.encoding.encode(new)) == numbered(sets.rows)
    with pytest.raises(ValueError, match="new lacks the columns 'age'"):
        sets.encoding.encode(PEOPLE.drop(columns="age"))
    with pytest.raises(ValueError, match="new has 2 columns, but the model has 3"):
        sets.encoding.encode([["a", 1]])


def test_unseen_values_are_numbered_after_the_known_ones():
    encoding = read_sets(PEOPLE).encoding
    rows = encoding.encode({"job": ["z", "a"], "age": [None, None], "kids": [1.0, 5]})
    assert (numbered(rows), rows.n_items) == ([[8, 9], [0, 10]], 11)


def test_new_rows_keep_the_reading():
    table = read_sets(np.array([[0, 1], [2, 1]])).encoding
    assert names_of(table, np.array([[0, 1]])) == [["column 0=0", "column 1=1"]]
    presence = read_sets(pd.DataFrame({"a": [0, 1], "b": [1, 1]})).encoding
    forms = [pd.DataFrame({"b": [3], "a": [None]}), [[0, 3]], sparse.csr_array([[0, 3]]), [{"b"}]]
    for new in forms:
        assert names_of(presence, new) == [["b"]]
    assert names_of(read_sets(SHOP).encoding, [["shirt", "coke"]]) == [["coke", "shirt"]]
    with pytest.raises(ValueError, match="3 columns, but the model has 2"):
        presence.encode(sparse.eye(3))


def test_a_code_matches_whether_it_was_parsed_as_text_or_as_a_number():
    text, numbers = {"size": ["10", "12", "XL"]}, {"size": [10, 12, 14]}
    assert names_of(fc.Sets.from_table(text).encoding, numbers) == [["size=10"], ["size=12"], ["?"]]
    assert names_of(fc.Sets.from_table(numbers).encoding, text) == [["size=10"], ["size=12"], ["?"]]


def test_a_table_built_apart_is_read_with_the_fitted_bins():
    encoding = read_sets(PEOPLE, item_weights="idf").encoding
    new = PEOPLE[35:].assign(job=list("bcdbc") * 5).iloc[:, ::-1]
    new.loc[40, "age"] = np.nan
    apart = fc.Sets.from_table(new, bins=3, taxonomy={"b": "a"})
    expected = numbered(encoding.encode(new))
    assert numbered(encoding.encode(apart)) == expected
    assert numbered(encoding.encode(apart.take([7, 5, 0]))) == [expected[r] for r in (7, 5, 0)]
    with pytest.raises(ValueError, match="built without column 'age'"):
        encoding.encode(fc.Sets.from_table(new, columns=["job", "kids"]))


def test_baskets_and_matrices_built_apart():
    baskets = read_sets(SHOP).encoding
    matrix = fc.Sets.from_matrix(np.eye(2), item_names=["shirt", "coke"]).encoding
    pairs = fc.Sets.from_pairs([1, 1], ["hat", "shirt"], taxonomy={"hat": "coke"})
    ones = fc.Sets.from_matrix([[1, 0, 1]], item_names=["hat", "coke", "shirt"])
    for encoding in (baskets, matrix):
        for new in (pairs, ones):
            assert names_of(encoding, new) == [["shirt", "?"]]
    assert names_of(matrix, read_sets(np.array([[0, 1]]))) == [["coke"]]
    with pytest.raises(ValueError, match="presence of 3 items, but the model"):
        matrix.encode(read_sets(np.eye(3)))
    with pytest.raises(ValueError, match=r"was read as a table.*Sets\.from_baskets"):
        baskets.encode(read_sets(PEOPLE))


def test_series_built_apart_are_lined_up_by_time():
    encoding = fc.Sets.from_series(pd.DataFrame({"a": [1], "b": [2], "c": [3]})).encoding
    later = fc.Sets.from_series(pd.DataFrame({"b": [5], "c": [4], "d": [9]}))
    assert names_of(encoding, later) == [["down at c"]]
    assert names_of(encoding, [[1, 1, None]]) == [["unchanged at b"]]
    with pytest.raises(ValueError, match="tolerance=1"):
        encoding.encode(fc.Sets.from_series([[1, 2, 3]], tolerance=1))
    with pytest.raises(ValueError, match="1 steps"):
        encoding.encode(fc.Sets.from_series([[1, 2]]))


def test_take():
    sets = fc.Sets.from_baskets(dict(zip("wxyz", SHOP, strict=True)))
    for rows in ([1, -1], slice(1, None, 2), np.array([False, True, False, True])):
        taken = sets.take(rows)
        assert (list(taken), taken.ids.tolist()) == ([("pepsi",), ("shirt",)], ["x", "z"])
    assert len(sets.take([])) == 0
    with pytest.raises(IndexError):
        sets.take([4])
    with pytest.raises(TypeError, match="row numbers"):
        sets.take([0.5])


def every_reading():
    days = np.datetime64("2024-01-01") + np.arange(60)
    table = PEOPLE.assign(day=days, month=days.astype("M8[M]").astype("M8[s]"), flag=True)
    odd = [{("a", 1), 2**70, 0.5, "é", np.inf}, {True}]
    return [
        (fc.Sets.from_table(table, missing=["?", -1], item_weights={("job", "a"): 2}), table),
        (read_sets(SHOP, taxonomy=DRINKS, item_weights="idf"), SHOP),
        (read_sets(odd), odd),
        (fc.Sets.from_matrix(np.eye(2), item_names=["a", "b"]), np.eye(2)),
        (read_sets(sparse.eye(2, 2**22)), sparse.eye(2, 2**22)),
        (fc.Sets.from_series([[1, 2, 2]], tolerance=0.5), [[1, 2, 2]]),
    ]


def test_sets_pickle():
    for sets, data in every_reading():
        copy = pickle.loads(pickle.dumps(sets))
        copy._validate()
        assert (list(copy), copy.item_names) == (list(sets), sets.item_names)
        assert numbered(copy.encoding.encode(data)) == numbered(sets.rows)
        assert numbered(copy.encoding.encode(sets)) == numbered(sets.rows)


@pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")
def test_results_keep_their_reading_in_a_file(tmp_path):
    for sets, data in every_reading():
        result = fc.rock(sets.take(np.arange(len(sets)).repeat(4)), 1, theta=1)
        result.save(tmp_path / "result")
        loaded = fc.load(tmp_path / "result")
        assert list(loaded.describe()) == list(result.describe())
        encoding = loaded.describe().encoding
        assert encoding.item_names == sets.item_names
        rows = encoding.encode(data)
        assert numbered(rows) == numbered(sets.rows)
        assert np.array_equal(rows.weights, sets.rows.weights)


def test_damaged_encodings_fail_validation():
    table, baskets = (sets.encoding for sets, _ in every_reading()[:2])
    items = table.items
    damaged = [
        replace(table, items=None),
        replace(table, items=replace(items, values=items.values[:-1])),
        replace(table, items=replace(items, values=tuple(v[::-1] for v in items.values))),
        replace(table, items=replace(items, layout=replace(items.layout, used=(9,) * 6))),
        replace(table, weighting=baskets.weighting),
        replace(baskets, taxonomy=replace(baskets.taxonomy, added=("coke", "soda"))),
    ]
    for encoding in damaged:
        with pytest.raises(ValueError, match="invalid"):
            encoding._validate()


def test_every_failed_allocation_is_reported_and_leaks_nothing():
    def read():
        read_sets(SHOP, taxonomy=DRINKS)
        fc.Sets.from_pairs(np.arange(5000), np.arange(5000) % 3)
        read_sets(np.array([[2, 3]]))

    before = live_blocks()
    fail_allocation(10**6)
    read()
    count = 10**6 - fail_allocation(0)
    assert count > 10
    for nth in range(1, count + 1):
        fail_allocation(nth)
        with pytest.raises(MemoryError):
            read()
    assert live_blocks() <= before
