from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from fastclust.datasets import make_baskets, make_blobs, make_table

MAKERS = [make_baskets, make_table, make_blobs]


@pytest.mark.parametrize("make", MAKERS)
def test_sizes_outliers_and_seeds(make):
    data, labels = make(200, 3, sizes=[6, 3, 1], outliers=0.25)
    assert (len(data), labels.dtype) == (200, np.int32)
    assert np.bincount(labels + 1).tolist() == [50, 90, 45, 15]
    assert np.array_equal(make(200, 3, sizes=[6, 3, 1], outliers=0.25)[0], data)
    assert not np.array_equal(make(200, 3, sizes=[6, 3, 1], outliers=0.25, random_state=1)[0], data)
    assert np.bincount(make(5, 3, sizes=[1e-9, 1, 1e-9], outliers=0)[1]).tolist() == [1, 3, 1]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_rows": 2, "n_clusters": 3}, "only 2 rows"),
        ({"n_clusters": 3, "sizes": [1, 2]}, "each of the 3 clusters"),
        ({"n_clusters": 2, "sizes": [1, 0]}, "each size must be above 0"),
        ({"outliers": 5}, "outliers must be"),
    ],
)
def test_bad_parameters(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


def test_baskets_have_segments_and_best_sellers():
    baskets, labels = make_baskets(3000, 12)
    assert all(baskets)
    assert Counter(item for basket in baskets for item in basket).most_common(1)[0][0] == "milk"
    for segment, item in ((0, "nappies"), (2, "flour"), (11, "aisle 12 item 1")):
        has_item = np.array([item in basket for basket in baskets])
        assert has_item[labels == segment].mean() > 0.5
        assert has_item[labels != segment].mean() < 0.02


def test_tables_follow_their_prototypes_except_in_noise_columns():
    table, labels = make_table(4000, 2, n_columns=3, noise_columns=2, fidelity=0.75, missing=0.1)
    assert np.isnan(table).mean() == pytest.approx(0.1, abs=0.01)
    columns = [column[column == column].astype(int) for column in table[labels == 0].T]
    commonest = [np.bincount(column).max() / len(column) for column in columns]
    assert commonest == pytest.approx([0.8, 0.8, 0.8, 0.2, 0.2], abs=0.04)


@pytest.mark.parametrize("n_columns", [1, 2, 50])
def test_blobs_keep_their_distance(n_columns):
    X, labels = make_blobs(4000, 20, n_columns=n_columns, separation=8)
    centers = np.array([X[labels == cluster].mean(axis=0) for cluster in range(20)])
    assert pdist(centers).min() > 7.7
    assert (X - centers[labels]).std() == pytest.approx(1, abs=0.05)
