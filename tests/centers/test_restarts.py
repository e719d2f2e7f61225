import numpy as np
import pytest
from scipy import sparse

from fastclust._base.run import start_run
from fastclust._centers.lloyd import best_of_starts
from fastclust._centers.reading import read_rows
from fastclust._centers.steps import Rows


@pytest.mark.parametrize("kind", ["means", "medians", "sparse", "copies", "weights"])
def test_starts_abreast_give_the_best_of_single_ones(kind):
    rng = np.random.default_rng(0)
    X = rng.random((3, 4))[np.arange(300) % 3] if kind == "copies" else rng.random((300, 4))
    points = read_rows(sparse.csr_array(X) if kind == "sparse" else X).points
    rows = Rows(points, rng.integers(3, size=300) * 1.0 if kind == "weights" else None)

    def fit(n_init, rng):
        with start_run(3) as run:
            options = {"manhattan": kind == "medians", "cluster_tol": 1e-4}
            return best_of_starts(run, rows, 7, "k-means++", n_init, 50, 1e-6, rng, **options)

    rng = np.random.default_rng(1)
    expected = min((fit(1, rng) for _ in range(8)), key=lambda found: found.cost)
    found = fit(8, np.random.default_rng(1))
    assert found.cost == expected.cost
    np.testing.assert_array_equal(found.labels, expected.labels)
