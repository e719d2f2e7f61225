"""Bad input, short memory and interruption, for linkage and CURE."""

from functools import partial

import numpy as np
import pytest

import fastclust as fc
from fastclust._native.run import fail_allocation, live_blocks
from tests.helpers import col
from tests.linkage.shapes import METHODS, blobs, grid

X = blobs(40, 2)
CALLS = {method: partial(fc.linkage, method=method) for method in METHODS} | {
    "genie": partial(fc.linkage, method="genie"),
    "scan": partial(fc.linkage, method="single", metric="hamming"),
    "cure": partial(fc.cure, n_clusters=2, n_partitions=2),
}


@pytest.mark.parametrize("method", ["centroid", "median", "ward"])
@pytest.mark.parametrize(
    ("metric", "p"),
    [("manhattan", None), ("jaccard", None), ("minkowski", 3)],
)
def test_centroids_need_euclidean_points(method, metric, p):
    with pytest.raises(ValueError, match=f"metric='euclidean', not '{metric}'"):
        fc.linkage(X, method, metric=metric, p=p)


def test_minkowski_with_p_2_is_euclidean():
    np.testing.assert_array_equal(fc.linkage(X, metric="minkowski", p=2), fc.linkage(X))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X, {"method": "mean"}, "method must be one of"),
        (X, {"gini_threshold": 0.3}, "goes with method='genie'"),
        (X, {"method": "genie", "gini_threshold": 30}, "at most 1"),
        (X, {"sample_weight": np.arange(40)}, "0 in row 0"),
        (X, {"sample_weight": -np.ones(40)}, "negative"),
        (X, {"memory": "plenty"}, "memory"),
        (np.arange(6.0), {"method": "average"}, "metric='precomputed'"),
        (col(0, np.nan), {}, "NaN"),
        (np.triu(1 - np.eye(4)), {"method": "single", "metric": "precomputed"}, "not symmetric"),
        ([[48.85, 2.35], [0, 0]], {"method": "single", "metric": "haversine"}, "geographic"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        fc.linkage(data, **options)


def test_a_distance_matrix_given_as_points_is_pointed_out():
    matrix = np.abs(np.subtract.outer(X[:, 0], X[:, 0]))
    with pytest.warns(fc.ClusteringWarning, match="metric='precomputed'"):
        fc.linkage(matrix, "average")


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("scale", "message"), [(1e300, "too large"), (1e-200, "underflow")])
def test_squares_out_of_range(call, scale, message):
    with pytest.raises(ValueError, match=message):
        CALLS[call](col(1, 1.1, 5, 5.1) * scale)


@pytest.mark.parametrize("method", ["complete", "average"])
def test_the_matrix_is_checked_against_memory_first(method):
    stages = []
    with pytest.raises(MemoryError, match=r"400 MB.*100 MB.*fc\.birch or fc\.cure"):
        fc.linkage(blobs(10_000, 2), method, memory="100MB", progress=lambda *a: stages.append(a))
    assert not stages


@pytest.mark.parametrize("method", ["complete", "average"])
def test_one_matrix_is_enough(method):
    assert len(fc.linkage(blobs(1000, 40), method, memory="4.6MB", n_threads=2)) == 999


@pytest.mark.parametrize("method", ["single", "centroid", "ward"])
def test_linear_methods_ignore_the_budget(method):
    assert len(fc.linkage(X, method, memory=1)) == 39


@pytest.mark.parametrize("call", CALLS)
def test_any_allocation_may_fail(call):
    data, before, nth = grid(1024 if call == "average" else 150, 2, 12), live_blocks(), 0
    while True:
        nth += 1
        fail_allocation(nth)
        try:
            CALLS[call](data, n_threads=1)
        except MemoryError:
            continue
        assert fail_allocation(0) > 0, "a failed allocation went unreported"
        break
    assert nth > 5
    assert live_blocks() == before


@pytest.mark.parametrize("call", CALLS)
def test_each_stage_can_be_interrupted(call):
    data, before, stages = blobs(1100, 2), live_blocks(), {}
    CALLS[call](data, progress=lambda stage, done, total: stages.update({stage: total - done}))
    assert set(stages.values()) == {0}
    for last in stages:

        def interrupt(stage, done, total, last=last):
            if stage == last:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            CALLS[call](data, progress=interrupt)
    assert live_blocks() == before
