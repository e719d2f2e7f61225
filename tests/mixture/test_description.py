"""`describe()` on tables, beside what pandas computes."""

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._describe.columns import describe_table
from fastclust._inputs.table.typed import read_typed
from tests.mixture.inputs import customers


def describe(data, labels, weights=None):
    labels = np.asarray(labels, np.int32)
    with start_run() as run:
        return describe_table(run, read_typed(run, data), labels, labels.max() + 1, weights)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_figures_are_those_of_the_rows(is_weighted):
    frame, labels = customers(400, 3)
    labels[::11] = -1
    counts = np.arange(400) % 4 if is_weighted else np.ones(400, int)
    description = describe(frame, labels, counts.astype(float) if is_weighted else None)
    rows = np.repeat(np.arange(400), counts)
    for cluster in description:
        every, own = frame.iloc[rows], frame.iloc[rows[labels[rows] == cluster.cluster]]
        assert cluster.share == pytest.approx(len(own) / len(every))
        assert labels[cluster.typical_row] == cluster.cluster and counts[cluster.typical_row]
        assert len(cluster.columns) == 8 and (np.diff([c[2] for c in cluster.columns]) <= 0).all()
        for column in cluster.columns:
            sides = [(own[column.name], column.inside), (every[column.name], column.overall)]
            for cells, spread in sides:
                if column.kind == "category":
                    assert spread.share == pytest.approx((cells == column.value).mean())
                    continue
                tenths = np.nanquantile(cells, [0.1, 0.5, 0.9], method="averaged_inverted_cdf")
                assert spread == pytest.approx((*tenths, cells.isna().mean()))
            if column.kind == "category":
                inside, overall = (c.fillna("").value_counts(normalize=True) for c, _ in sides)
                moved = inside.sub(overall, fill_value=0).abs().sum() / 2
                assert column.difference == pytest.approx(moved)


def shop():
    return pd.DataFrame(
        {
            "spent": [0, 0, 0, 0, 1200.5, 15_000, 98_000, np.nan],
            "<b>plan</b>": ["free"] * 4 + [None] * 3 + ["free"],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 30, 60, 90] * 2, "D"),
            "wait": pd.to_timedelta([1, 2, 3, 4, 300, 300, 300, 300], "min"),
        },
        index=list("abcdefgh"),
    )


def test_it_prints_in_the_columns_own_units():
    description = describe(shop(), [0] * 4 + [1] * 4)
    lines = [" ".join(line.split()) for line in repr(description).splitlines()]
    assert "spent 0 0 (0 to 98,000)" in lines
    assert "<b>plan</b> is missing 75% 38%" in lines
    assert any(line.startswith("joined 2020-02-15 (2020-01-01 to 2020-03-31)") for line in lines)
    assert any(line.startswith("wait 5 h ") for line in lines)
    assert description[0].typical_id in "bc"
    assert "<b>" not in description._repr_html_() and "&lt;b&gt;plan" in description._repr_html_()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames(library):
    frame = describe(shop(), [0] * 4 + [1] * 4).to_frame(library)
    frame = frame if library == "pandas" else frame.to_pandas()
    line = frame.query("cluster == 1 and column == 'spent'").iloc[0]
    assert line[["size", "median", "share", "overall_median"]].tolist() == [4, 15_000, 0.25, 0]


def test_the_column_that_differs_comes_first_and_empty_clusters_print():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2 * 2
    X = rng.normal(size=(600, 50)) * 10.0 ** rng.integers(-3, 4, 50)
    X[:, 41] = 1e-6 * rng.normal(3 * labels)
    description = describe(X, labels)
    assert [c.columns[0].name for c in description if c.size] == ["41", "41"]
    assert "cluster 1: 0 rows" in repr(description)


def test_a_large_table_is_described_by_samples():
    labels = (np.arange(150_000) < 7).astype(int)
    description = describe(np.arange(150_000.0)[:, None] / 2, labels)
    assert description[1].columns[0].inside.median == 1.5 and "sample" in repr(description)
    assert description[0].columns[0].inside.median == pytest.approx(37_500, rel=0.02)


def test_a_mixture_describes_its_own_labels():
    frame = customers(300, 3)[0]
    result = fc.mixture(frame, 3)
    assert repr(result.describe()) == repr(describe(frame, result.labels))


def test_a_description_is_of_the_data_as_it_was_fitted():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 3)) + 6 * rng.integers(2, size=(200, 1)), 1 + rng.random(200)
    expected = str(fc.mixture(X, 2, sample_weight=weights).describe())
    result = fc.mixture(X, 2, sample_weight=weights)
    X[:], weights[:100] = 0, 0
    assert str(result.describe()) == expected
    assert result.describe() is result.describe()
