"""Each reading, as a user meets it in `rock`, `predict` and `describe`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import fastclust as fc
from tests.helpers import assert_same_partition
from tests.interpreter import ROOT, run_python


def purity(labels, truth):
    table = pd.crosstab(labels, np.asarray(truth))
    return table.max(axis=1).sum() / len(labels)


def test_adult_goes_in_as_it_is_from_every_library(data_dir):
    frames = [library.read_csv(data_dir / "adult.csv") for library in (pd, pl, pyarrow.csv)]
    first, *others = (fc.rock(frame, 4, sample_size=600) for frame in frames)
    assert "a table of 15 columns (5 cut into bins)" in repr(first)
    assert first.n_clusters == 4 and first.sizes.sum() > 0.95 * len(first.labels)
    for result in others:
        assert np.array_equal(result.labels, first.labels)
        assert repr(result.describe()) == repr(first.describe())
    oldest = frames[0].nlargest(50, "age")
    for new in (oldest, oldest.iloc[:, ::-1], fc.Sets.from_table(oldest, columns=list(oldest))):
        assert np.array_equal(first.predict(new), first.labels[oldest.index])


@pytest.mark.parametrize(
    ("file", "column", "k"), [("zoo", "animal", 7), ("breast-cancer", "id", 2)]
)
def test_identifiers_change_nothing_and_name_the_typical_rows(data_dir, file, column, k):
    frame = pd.read_csv(data_dir / f"{file}.csv")
    truth = frame.pop("class")
    with pytest.warns(fc.ClusteringWarning, match=f"left out column '{column}'"):
        result = fc.rock(frame, k)
    bare = frame.drop(columns=column)
    assert np.array_equal(result.labels, fc.rock(bare, k).labels)
    assert np.array_equal(result.labels, result.predict(bare))
    assert purity(result.labels, truth) > 0.85
    for cluster in result.describe():
        assert cluster.typical_id == frame[column][cluster.typical_row]
        assert result.labels[cluster.typical_row] == cluster.cluster


def test_segments_are_found_in_the_long_format_and_described():
    baskets, truth = fc.datasets.make_baskets(600, 3, outliers=0)
    lines = pd.DataFrame([(f"#{n}", item) for n, basket in enumerate(baskets) for item in basket])
    orders = fc.Sets.from_pairs(lines[0], lines[1])
    result = fc.rock(orders, 3)
    labels = pd.Series(result.labels, orders.ids)[[f"#{n}" for n in range(600)]]
    assert purity(labels.to_numpy(), truth) > 0.98
    for cluster, item in zip(result.describe(), ["nappies", "charcoal", "yeast"], strict=True):
        assert item in [own.name for own in cluster.items[:8]]
        assert "milk" not in [own.name for own in cluster.items[:8]]
    new = [["nappies", "bibs", "rusks", "baby food", "caviar"], ["caviar"], []]
    assert result.predict(new).tolist() == [0, -1, -1]


def test_a_taxonomy_joins_rows_that_share_no_item():
    taxonomy = {f"{kind} {brand}": kind for kind in ("cola", "shirt") for brand in range(7)}
    baskets = [{item} for item in taxonomy if "6" not in item]
    assert not len(fc.links(baskets, 0.3).indices)
    result = fc.rock(baskets, 2, theta=0.3, taxonomy=taxonomy)
    assert_same_partition(result.labels, [0] * 6 + [1] * 6)
    assert result.predict([{"shirt 6"}, {"hat"}]).tolist() == [result.labels[-1], -1]
    assert {cluster.items[0].name for cluster in result.describe()} == {"cola", "shirt"}


def test_weights_decide_which_columns_matter():
    frame = pd.DataFrame({"colour": list("rg") * 10, "shape": list("ooxx") * 5})
    for column in frame:
        result = fc.rock(frame, 2, theta=0.6, item_weights={column: 9})
        assert_same_partition(result.labels, pd.factorize(frame[column])[0])


@pytest.mark.parametrize("theta", [0.9, None])
def test_series_are_compared_on_the_steps_that_both_have(theta):
    rng = np.random.default_rng(0)
    truth = np.arange(60) % 3
    prices = (rng.standard_normal((3, 60))[truth] * rng.uniform(1, 2, (60, 1))).cumsum(axis=1)
    prices[np.arange(60) < rng.integers(40, size=(60, 1))] = np.nan
    result = fc.rock(fc.Sets.from_series(prices), 3, theta=theta)
    assert_same_partition(result.labels, truth)
    prices[:, :45] = np.nan
    assert np.array_equal(result.predict(prices), result.labels)


@pytest.mark.parametrize("theta", [0.5, None])
def test_mixed_categories_reordered_columns_and_unseen_rows(theta):
    frame = pd.DataFrame({"a": [1, 1, None, "u", "u", pd.NA] * 3, "b": list("xxxyyy") * 3})
    result = fc.rock(frame, 2, theta=theta)
    assert_same_partition(result.labels, [0, 0, 0, 1, 1, 1] * 3)
    assert np.array_equal(result.predict(frame[["b", "a"]]), result.labels)
    assert result.predict(pd.DataFrame({"a": [2, None], "b": ["z", None]})).tolist() == [-1, -1]


def test_the_demo_segments_a_file(tmp_path):
    table, _ = fc.datasets.make_table(90, 3, n_columns=6, fidelity=1, sizes=[4, 3, 2])
    pd.DataFrame(table, columns=list("abcdef")).to_csv(tmp_path / "table.csv", index=False)
    printed = run_python(ROOT / "docs/examples/segment.py", tmp_path / "table.csv", "-k", "3")
    assert "cluster 0: 40 rows" in printed and "cluster 2: 20 rows" in printed
