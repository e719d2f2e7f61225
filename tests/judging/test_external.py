import math
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk

from fastclust import metrics

SCORES = [
    metrics.purity,
    metrics.adjusted_rand,
    metrics.normalized_mutual_info,
    metrics.adjusted_mutual_info,
]


@pytest.mark.parametrize("seed", range(12))
def test_scores_match_scikit_learn_and_plain_counting(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 200))
    truth = rng.integers(-1, rng.integers(0, 9), n)
    labels = np.where(rng.random(n) < 0.5, truth + 1, rng.integers(rng.choice([1, 5, 300]), size=n))
    assert metrics.adjusted_rand(truth, labels) == pytest.approx(
        sk.adjusted_rand_score(truth, labels), abs=1e-14
    )
    assert metrics.normalized_mutual_info(truth, labels) == pytest.approx(
        sk.normalized_mutual_info_score(truth, labels), abs=1e-12
    )
    assert metrics.adjusted_mutual_info(truth, labels) == pytest.approx(
        sk.adjusted_mutual_info_score(truth, labels), abs=1e-10
    )
    mixes = [Counter(truth[labels == label]).values() for label in set(labels)]
    bits = sum(count * math.log2(sum(mix) / count) for mix in mixes for count in mix)
    assert metrics.purity(truth, labels) == sum(map(max, mixes)) / n
    assert metrics.entropy(truth, labels) == pytest.approx(bits / n)
    for shown in (labels, labels - 1):
        table = metrics.contingency_table(truth, shown)
        np.testing.assert_array_equal(table, sk.cluster.contingency_matrix(truth, shown))


@pytest.mark.parametrize("noise", ["miss", "cluster"])
def test_adjusted_mutual_info_is_zero_over_all_shufflings(noise):
    truth, labels = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, -1, -1]
    scores = [
        metrics.adjusted_mutual_info(truth, own, noise=noise) for own in set(permutations(labels))
    ]
    assert np.mean(scores) == pytest.approx(0, abs=1e-12) and max(scores) > 0.1


def test_adjusted_mutual_info_on_many_rows():
    rng = np.random.default_rng(0)
    truth, labels = rng.zipf(2, 200_000) % 5, rng.integers(20_000, size=200_000)
    assert abs(metrics.adjusted_mutual_info(truth, labels)) < 1e-3
    assert metrics.normalized_mutual_info(truth, labels) > 0.02
    assert metrics.adjusted_mutual_info(np.arange(999), np.arange(999)) == 1


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", ">i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("end", ["min", "max"])
def test_integer_labels_at_the_ends_of_their_type(dtype, end):
    edge, step = getattr(np.iinfo(dtype), end), 1 if end == "min" else -1
    offsets = np.append(np.arange(9000) % 3, [70, 5, 70])  # late values, and gaps
    values = np.array([edge + step * offset for offset in offsets.tolist()], dtype)
    table = metrics.contingency_table(values, offsets - 2)
    assert table.classes == tuple(sorted(set(values.tolist())))
    assert table.clusters == (-1, 0, 3, 68)
    np.testing.assert_array_equal(
        table, sk.cluster.contingency_matrix(values, np.maximum(offsets, 1))
    )


def test_pair_counts_pass_64_bits():
    truth = np.arange(300_000) % 2
    labels = np.arange(300_000) % 4
    assert metrics.adjusted_rand(truth, labels) == pytest.approx(0.5, abs=1e-5)


def test_calling_rows_noise_is_not_rewarded():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=400)
    labels = np.where(rng.random(400) < 0.9, truth, rng.integers(4, size=400))
    for dropped in (truth == 2, labels == 0, rng.random(400) < 0.2):
        noisy = np.where(dropped, -1, labels)
        for score in SCORES:
            assert score(truth, noisy) < score(truth, labels)
        assert metrics.entropy(truth, noisy) > metrics.entropy(truth, labels)
    for known in (truth, truth - 1, np.zeros(400), np.arange(400)):
        assert [score(known, np.full(400, -1)) for score in SCORES] == [0, 0, 0, 0]
    assert metrics.entropy(truth, np.full(400, -1)) == 2


def test_each_noise_rule():
    truth, labels = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([0, 0, -1, 1, 1, 0, -1, -1])
    alone = np.where(labels < 0, 10 + np.arange(8), labels)
    kept = labels >= 0
    for noise, pair in [
        ("miss", (truth, alone)),
        ("cluster", (truth, labels)),
        ("omit", (truth[kept], labels[kept])),
    ]:
        expected = sk.adjusted_rand_score(*pair)
        assert metrics.adjusted_rand(truth, labels, noise=noise) == pytest.approx(expected)
    assert metrics.purity(truth, labels) == 4 / 8
    assert metrics.purity(truth, labels, noise="omit") == 4 / 5


def test_minus_one_in_the_truth_is_noise_if_both_say_so_and_otherwise_a_class():
    for score in SCORES:
        assert score([-1, -1, 0, 0, 1, 1], [-1, -1, 1, 1, 0, 0]) == 1
        assert score([-1, -1, 1, 1], [0, 0, 1, 1]) == 1


@pytest.mark.parametrize(
    "truth",
    [
        ["a", "a", "b", None, "c"],
        [1, 1, "1", pd.NA, (2, 3)],
        np.array([0.5, 0.5, 3, np.nan, 7]),
        np.ma.array([1, 1, 2, 2, 3], mask=[0, 0, 0, 1, 0]),
        np.array(["2020", "2020", "2021", "NaT", "2022"], "datetime64[D]"),
        pd.Series(["a", "a", "b", None, "c"], dtype="category", index=[4, 3, 2, 1, 0]),
        pd.Series([2**60, 2**60, 2**60 + 1, None, 0], dtype="Int64"),
        pd.DataFrame({"class": ["a", "a", "b", None, "c"]}),
        pl.Series([2**60, 2**60, 2**60 + 1, None, 0]),
        pl.Series(["a", "a", "b", None, "c"]),
        pa.chunked_array([["a", "a"], ["b", None, "c"]]),
        pa.array([2**60, 2**60, 2**60 + 1, None, 0]),
    ],
    ids=lambda truth: type(truth).__name__,
)
def test_labels_of_any_type(truth):
    assert metrics.adjusted_rand(truth, [5, 5, 6, 5, 7]) == 1
    table = metrics.contingency_table([0, 0, 1, 2, 3], truth)
    assert table.clusters[0] == -1 and len(table.clusters) == 4
    assert table.counts[:, 0].tolist() == [0, 0, 1, 0]


def test_many_classes_take_linear_memory_and_their_table_is_refused():
    rows = np.arange(100_000)
    assert metrics.normalized_mutual_info(rows, rows[::-1]) == pytest.approx(1)
    with pytest.raises(MemoryError, match="80 GB"):
        metrics.contingency_table(rows, rows, memory="1GB")


def test_table_shows_text_as_text():
    table = metrics.contingency_table(["<b>", "<b>", "a\nb"], [0, -1, 1])
    assert repr(table).splitlines()[1:] == [
        "  class  noise  0  1",
        "  <b>        1  1  0",
        "  a\\nb       0  0  1",
    ]
    assert "&lt;b&gt;" in table._repr_html_()


@pytest.mark.parametrize(
    ("truth", "labels", "message"),
    [
        ([0, 1], [0, 1, 2], "labels has 3 values, but there are 2 rows"),
        ([], [], "truth has no rows"),
        (np.zeros((2, 2)), [0, 1], "one column"),
        ("ab", [0, 1], "one label for each row, not str"),
        ([[0], [1]], [0, 1], "hashable"),
        ([None, None], [0, 1], "no row is left"),
    ],
)
def test_refusals(truth, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        metrics.purity(truth, labels)
