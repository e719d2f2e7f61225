import numpy as np
import pytest

from fastclust._base.run import start_run
from fastclust._native.space import count_distinct
from fastclust._spaces.space import read_space


def count(data, metric):
    with start_run() as run:
        return count_distinct(run, read_space(data, metric))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_rows_are_equal_by_value_whatever_the_sign_of_zero(dtype, n_columns):
    X = np.random.default_rng(0).choice([-1, -0.0, 0.0, 1], (400, n_columns)).astype(dtype)
    assert count(X, "euclidean") == len(set(map(tuple, X.tolist())))


def test_parallel_rows_are_distinct():
    assert count([[1.0, 2], [2, 4], [1, 2]], "cosine") == 2


def test_empty_sets_count_once():
    assert count([{"a", "b"}, set(), {"b", "a"}, set(), {"a"}], "jaccard") == 3


def test_all_rows_of_a_matrix_are_distinct():
    assert count(np.zeros((4, 4)), "precomputed") == 4
