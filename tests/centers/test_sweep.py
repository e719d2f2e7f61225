"""Many centres in a few columns are searched in sorted order."""

import numpy as np
import pytest

from fastclust._base.run import start_run
from fastclust._centers.lloyd import lloyd
from fastclust._centers.steps import Centers, Rows, nearest_centers

KINDS = {
    "even": lambda rng, shape: rng.random(shape, np.float32),
    "ties": lambda rng, shape: rng.integers(30, size=shape) + 1.7e9,
    "tails": lambda rng, shape: rng.lognormal(0, 9, shape) * rng.choice([-1, 1], shape),
    "specks": lambda rng, shape: rng.integers(3, size=shape) + 1e-7 * rng.random(shape),
}


def by_brute_force(X, centers):
    apart = (X[:, None] - centers.anchors) - centers.offsets
    return sum(apart[..., column] ** 2 for column in range(X.shape[1])).argmin(1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_columns", "k"), [(1, 400), (2, 417), (3, 801)])
def test_labels_are_exact(kind, n_columns, k, simd):
    X = KINDS[kind](np.random.default_rng(k), (k + 300, n_columns))
    X[-3:] *= np.array([[-50], [50], [1e25]], X.dtype)
    start = Centers.at(X[:k])
    with start_run() as run:
        labels = nearest_centers(run, Rows(X[-400:]), start)
        fit = lloyd(run, Rows(X[:-1]), start, 4, 0)
    np.testing.assert_array_equal(labels, by_brute_force(X[-400:], start))
    np.testing.assert_array_equal(fit.labels, by_brute_force(X[:-1], fit.centers))
