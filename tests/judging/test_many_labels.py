"""Long arrays of integers are counted without codes, to the same scores."""

import numpy as np
import pytest

import fastclust as fc


@pytest.mark.parametrize("noise", ["miss", "omit", "cluster"])
@pytest.mark.parametrize(
    ("dtype", "step", "stray"),
    [("i8", 1, 0), ("i4", 3, 0), ("i8", 1, 10**15), ("i4", 1, -9), ("i8", 2**59, 0)],
)
def test_as_when_each_row_has_a_code(noise, dtype, step, stray):
    rng = np.random.default_rng(0)
    truth = rng.integers(-2, 6, 200_002)
    labels = np.where(rng.random(len(truth)) < 0.7, truth, rng.integers(-3, 9, len(truth))) * step
    labels[-2] = stray
    truth, labels = truth[::2], labels[::2].astype(dtype)
    for measure in fc.metrics.adjusted_rand, fc.metrics.purity, fc.metrics.adjusted_mutual_info:
        assert measure(truth, labels, noise=noise) == measure(truth[:, None], labels, noise=noise)
