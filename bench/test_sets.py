"""Reading data as sets, beside one-hot encoding, which is how other clusterers take categories."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import MultiLabelBinarizer, OneHotEncoder

import fastclust as fc
from bench.workloads import workload


def same_cells(sets, one_hot):
    one_hot.sort_indices()
    assert np.array_equal(sets.rows.indptr, one_hot.indptr)
    assert np.array_equal(sets.rows.indices, one_hot.indices)


def test_table_of_text(bench):
    codes = workload("rock-1M")["X"][:200_000]
    words = pd.array(["amber", "blue", "cyan", "green", "orange", "red"], dtype="str")
    frame = pd.DataFrame({f"c{c}": words.take(codes[:, c]) for c in range(codes.shape[1])})
    bench.ratio(
        "Reading a table of text",
        "200,000 x 22 pandas frame",
        lambda: fc.Sets.from_table(frame),
        lambda: OneHotEncoder().fit_transform(frame),
        peer_name="scikit-learn OneHotEncoder",
        check=same_cells,
    )


def test_baskets(bench):
    baskets, _ = fc.datasets.make_baskets(200_000, 50)
    bench.ratio(
        "Reading baskets",
        "200,000 Python sets",
        lambda: fc.Sets.from_baskets(baskets),
        lambda: MultiLabelBinarizer(sparse_output=True).fit_transform(baskets),
        peer_name="scikit-learn MultiLabelBinarizer",
        check=same_cells,
    )
