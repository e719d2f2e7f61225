import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._centers.steps import (
    Centers,
    Rows,
    cluster_errors,
    cluster_means,
    merge_means,
    nearest_centers,
    row_errors,
)
from fastclust._centers.transform import center_distances
from tests.reference.centers import errors_to


def awkward_values(rng, kind, shape, dtype):
    normal = rng.standard_normal(shape)
    huge = 1e37 if dtype == np.float32 else 1e125
    values = {
        "normal": normal,
        "ties": rng.integers(3, size=shape),
        "near ties": rng.integers(2, size=shape) + 1e-7 * normal,
        "far": 1.7e9 + 300 * normal,
        "far groups": 1e6 * rng.integers(2, size=(shape[0], 1)) + normal,
        "huge": huge * normal,
        "tiny": normal / huge,
        "mixed scales": normal * huge ** rng.integers(-1, 2, size=(shape[0], 1)),
    }
    return values[kind].astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "kind", ["normal", "ties", "near ties", "far", "far groups", "huge", "tiny", "mixed scales"]
)
def test_nearest_centre_is_the_first_with_the_least_error(simd, kind, dtype):
    rng = np.random.default_rng(0)
    shapes = [
        (1, 1, 1),
        (99, 1, 5),
        (2100, 2, 9),
        (70, 16, 2),
        (90, 37, 12),
        (120, 25, 33),
        (70, 67, 41),
    ]
    for n, d, k in shapes:
        X = awkward_values(rng, kind, (n, d), dtype)
        anchors, others = X[rng.integers(n, size=(2, k))].astype(float)
        for share, manhattan in [(0, False), (0.5, False), (1, False), (0.5, True)]:
            offsets = share * (others - anchors)
            centers = Centers(anchors=anchors, offsets=offsets, manhattan=manhattan)
            expected = errors_to(X, anchors, offsets, manhattan)
            with start_run(1) as run:
                labels = nearest_centers(run, Rows(X), centers)
                assert_array_equal(labels, expected.argmin(1))
                assert_array_equal(row_errors(run, Rows(X), labels, centers), expected.min(1))


@pytest.mark.parametrize("d", [2, 24, 65])
def test_rows_at_every_distance_from_a_border_fall_on_the_right_side(simd, d):
    rng = np.random.default_rng(d)
    centers = rng.standard_normal((40, d))
    first = rng.integers(40, size=700)
    second = np.argsort(errors_to(centers, centers))[first, 1]
    share = 0.5 + rng.choice([-1, 1], 700) * np.logspace(-1, -13, 700)
    X = centers[first] + share[:, None] * (centers[second] - centers[first])
    with start_run(1) as run:
        labels = nearest_centers(run, Rows(X), Centers.at(centers))
    assert_array_equal(labels, errors_to(X, centers).argmin(1))


@pytest.mark.parametrize("d", [1, 2, 3, 19])
def test_means_and_errors_skip_noise_and_weightless_rows(simd, d):
    rng = np.random.default_rng(d)
    near = rng.integers(100, size=(9000, d)).astype(float)
    labels = rng.integers(-1, 4, size=9000, dtype=np.int32)
    weights = rng.integers(3, size=9000).astype(float)
    rows = Rows(near + 1.7e9, weights)
    with start_run() as run:
        means, totals = cluster_means(run, rows, labels, 5)
        errors = cluster_errors(run, rows, labels, means)
    assert totals[4] == errors[4] == 0
    for label in range(4):
        own, w = near[labels == label], weights[labels == label]
        mean = np.average(own, axis=0, weights=w)
        assert totals[label] == w.sum()
        assert_allclose(means.anchors[label] - 1.7e9 + means.offsets[label], mean, rtol=1e-14)
        assert_allclose(errors[label], w @ ((own - mean) ** 2).sum(1), rtol=1e-13)


def test_means_of_parts_merge_into_the_means_of_all():
    rng = np.random.default_rng(0)
    X = 1.7e9 + rng.standard_normal((300, 3))
    labels = np.sort(rng.integers(4, size=300, dtype=np.int32))
    with start_run() as run:
        whole, weights = cluster_means(run, Rows(X), labels, 5)
        subsets = np.split(np.arange(300, dtype=np.int32), 3)
        parts = [cluster_means(run, Rows(X, subset=part), labels[part], 5) for part in subsets]
    merged, merged_weights = merge_means(parts)
    assert_array_equal(merged_weights, weights)
    assert_allclose(merged.minus(whole), 0, atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_transform_of_wide_rows_keeps_its_digits(dtype, simd):
    rng = np.random.default_rng(0)
    X = (rng.integers(200, size=(9, 131))[np.arange(70) % 9] + rng.random((70, 131))).astype(dtype)
    X[::2, 0] += 3
    for rows in (X, X + 1.7e9 * np.ones(131), np.r_[np.full((1, 131), 1e15), X]):
        result = fc.kmeans(rows, 11, init=rows[:11], max_iter=1)
        apart = (rows[:, None] - result.model.anchors) - result.model.offsets
        found = result.transform(rows)
        np.testing.assert_allclose(found, np.linalg.norm(apart, axis=2), rtol=1e-12)
        assert (result.transform(rows[3:4]) == found[3]).all()
        with start_run() as run:
            rounded = center_distances(run, rows, result.model, rounded=True)
        assert (rounded == np.linalg.norm(apart, axis=2).astype(np.float32)).all()
