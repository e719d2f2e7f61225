"""Long rows far from 0 make a long origin. Short new rows must not all take on its columns."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.steps import Rows
from fastclust._spaces.space import read_space

LONG = 100 + np.random.default_rng(0).normal(size=(30, 1000))
SHORT = sparse.vstack([sparse.eye_array(1000) * value for value in (1, -50)], format="csr")
MEMORY = 4_000_000  # a sixth of SHORT, were it dense


def test_nearest_rows():
    found = fc.nearest(sparse.csr_array(LONG), 2, queries=SHORT, memory=MEMORY, n_threads=2)
    assert_array_equal(found.indices, fc.nearest(LONG, 2, queries=SHORT.toarray()).indices)


def test_centres_that_have_labelled_long_rows():
    found = fc.kmeans(sparse.csr_array(LONG), 3)
    assert_array_equal(found.predict(sparse.csr_array(LONG)), found.labels)
    with start_run(2) as run:
        found.model.label(run, Rows(read_space(SHORT, "euclidean").points))
        assert run.peak_bytes < MEMORY
    gaps = cdist(SHORT.toarray(), found.centers)
    assert_array_equal(found.predict(SHORT), gaps.argmin(axis=1))
