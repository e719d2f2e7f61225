"""A frame that is read in one call gives what its columns would, one by one."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastclust as fc
from fastclust._inputs.points import read_new_points, read_points
from fastclust._inputs.table.cells import cells_of
from fastclust._inputs.table.source import open_table

LIBRARIES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


def columns(*types, n_rows=5):
    return {f"c{at}": (np.arange(n_rows) / 3 + at).astype(own) for at, own in enumerate(types)}


@LIBRARIES
@pytest.mark.parametrize(
    "types", [("f4", "f4"), ("f8",), ("f4", "i1"), ("?", "f4", "u8"), ("i8", "u8"), ("?", "?")]
)
def test_plain_numbers_are_read_at_once(frame, types):
    data = columns(*types)
    matrix = open_table(frame(data), "X").floats(list(range(len(types))))
    assert matrix.dtype == (np.float32 if set(types) == {"f4"} else np.float64)
    assert np.array_equal(matrix.T, [cells.astype(float) for cells in data.values()])


@LIBRARIES
def test_no_pair_of_types_loses_a_digit(frame):
    edges = {"?": True, "f4": 0.1, "f8": 0.1, "i8": -(2**53) + 1, "u8": 2**53 - 1}
    edges |= {own: np.iinfo(own).max for own in ("i1", "u1", "i2", "u2", "i4", "u4")}
    for pair in itertools.combinations(edges, 2):
        data = {own: np.array([edges[own], 0], own) for own in pair}
        expected = [cells.astype(float) for cells in data.values()]
        assert np.array_equal(read_points(frame(data)).values.T, expected), pair


@LIBRARIES
def test_long_frames_and_columns_in_another_order(frame):
    data = columns("f8", "i4", "f4", n_rows=70_000)
    given = frame({"note": ["text"] * 70_000, **data})
    points = read_new_points(given, 2, ("c2", "c0"))
    assert np.array_equal(points.values.T, [data["c2"], data["c0"]])


@LIBRARIES
def test_faults_are_still_named(frame):
    with pytest.raises(ValueError, match="float64 can't hold in row 1, column 'b'"):
        read_points(frame({"a": [0.5, 1.5], "b": [1, 2**53 + 1]}))
    for gappy in ([1, None], [True, None], [0.5, None]):
        with pytest.raises(ValueError, match="missing value in row 1, column 'b'"):
            read_points(frame({"a": [True, False], "b": gappy}))


def test_polars_text_is_numbered_where_it_lies():
    rng = np.random.default_rng(0)
    texts = [None, "", "\0", "é" * 6, "é" * 7, "twelve bytes", "twelve bytes!"]
    texts += [f"the same start {number} and the same end" for number in range(1500)]
    texts += list(map(str, range(1500)))
    texts += ["a" * at + "b" + "a" * (n - at) for n in range(45) for at in range(n + 1)]
    cells = [texts[at] for at in rng.integers(len(texts), size=9000)] + texts
    series = pl.concat([pl.Series(cells[:4000]), pl.Series(cells[4000:])], rechunk=False)
    for given in (series, series.rechunk()[13:], series.cast(pl.Categorical), series[:0]):
        found = cells_of(given, "the column")
        assert np.append(found.values, None)[found.codes].tolist() == given.to_list()
        assert len(found.values) == given.drop_nulls().n_unique()


@pytest.mark.filterwarnings("ignore:new has categories that the fit never saw")
@pytest.mark.parametrize("fit", [fc.mixture, fc.rock])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_few_rows_of_text_get_the_labels_that_they_get_in_a_long_batch(fit, frame):
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=300)
    kinds = [("a", "b", "c"), ("07", "7", "x"), ("p", "q", None), ("True", "False", "?")]
    data = {
        f"c{at}": [own[group] for group in (groups + (rng.random(300) < 0.2)) % 3]
        for at, own in enumerate(kinds)
    } | {"amount": (groups + rng.normal(size=300)).tolist()}
    model = fit(pd.DataFrame(data), 3)
    data["c0"][11] = "unseen"
    new = dict(reversed(data.items()))
    expected = model.predict(frame(new))
    for start, stop in [(0, 1), (1, 2), (2, 9), (9, 100)]:
        few = frame({name: cells[start:stop] for name, cells in new.items()})
        assert np.array_equal(model.predict(few), expected[start:stop])
