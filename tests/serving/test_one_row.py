"""One wide row meets the centres without a tile, and gets the label that it has in a batch."""

import numpy as np
import pytest

import fastclust as fc


@pytest.mark.parametrize("fit", [fc.kmeans, fc.kmedians])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("k", "d"), [(5, 17), (16, 64), (43, 130)])
def test_ties_and_far_rows(simd, fit, dtype, k, d):
    rng = np.random.default_rng(k)
    centers = rng.integers(2, size=(k, d)).astype(dtype)
    found = fit(centers, k)
    new = rng.integers(2, size=(60, d)).astype(dtype)
    new[:20] += 1e-6 * rng.normal(size=(20, d))
    new[20:25] *= np.array([[1e3], [1e9], [1e18], [1e30], [0]])
    alone = [found.predict(row[None])[0] for row in new]
    assert alone == found.predict(new).tolist()
