"""On plain numbers, `cluster` picks the method that finds the planted clusters."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._cluster import points
from fastclust._cluster.judge import Judge, count_apart
from fastclust._spaces.space import read_space
from tests.cluster import shapes
from tests.cluster.shapes import score

PLANTED = [
    shapes.rings,
    shapes.rings_and_far_rows,
    shapes.rings_in_unlike_units,
    shapes.touching_and_unequal,
    shapes.measurements,
]


def repeated(result, data, **names):
    """The labels from the call that the reason gives."""
    code = result.reason.splitlines()[-1].removeprefix("repeat: ")
    again = eval(code, {"fc": fc, "np": np, "data": data, "result": result, **names})
    return getattr(again, "labels", again)


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize("make", PLANTED)
def test_planted_clusters_are_found_and_the_call_repeats_them(make, is_given):
    X, truth = make()
    result = fc.cluster(X, truth.max() + 1 if is_given else None)
    assert score(result, truth) > 0.9
    assert (repeated(result, X) == result.labels).all()
    assert (result.predict(X) == result.labels).all()
    assert "mixture" in result.reason and result.reason.splitlines()[1] in repr(result)


@pytest.mark.parametrize("k", [2, None])
def test_a_frame_and_its_array_get_one_answer(k):
    X, _ = shapes.rings_in_unlike_units()
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(customer_id=np.arange(len(X)))
    with pytest.warns(fc.ClusteringWarning, match="customer_id") as caught:
        result = fc.cluster(frame, k)
    assert len(caught) == 1
    assert (result.labels == fc.cluster(X, k).labels).all()
    assert (result.labels == repeated(result, frame)).all()
    assert (result.labels == result.predict(frame[["b", "customer_id", "a"]])).all()
    (wide,) = (column for column in result.describe()[0].columns if column.name == "b")
    assert wide.inside.median == np.median(X[result.labels == 0, 1])


WITHOUT_CLUSTERS = {
    "Gaussian": lambda rng: rng.normal(size=(500, 2)),
    "wide Gaussian": lambda rng: rng.normal(size=(500, 9)),
    "square": lambda rng: rng.random((500, 2)),
    "disc": lambda rng: (X := rng.uniform(-1, 1, (1200, 2)))[np.hypot(*X.T) < 1],
    "line": lambda rng: rng.random((500, 1)),
    "counts": lambda rng: rng.negative_binomial(1, 0.2, (500, 4)),
    "repeated column": lambda rng: rng.normal(size=(500, 2))[:, [0, 1, 0]],
    "copies of one row": lambda rng: np.ones((50, 2)),
}


@pytest.mark.parametrize("name", WITHOUT_CLUSTERS)
def test_no_structure_is_one_cluster(name):
    X = WITHOUT_CLUSTERS[name](np.random.default_rng(0))
    assert fc.cluster(X).sizes.tolist() == [len(X)]


def test_the_levels_of_a_rating_are_no_clusters():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=900)
    X = np.c_[rng.normal(5.0 * truth), rng.integers(7, size=900)]
    assert score(fc.cluster(X, 2), truth) > 0.9


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(points, "JUDGED_ROWS", 500)


@pytest.mark.parametrize("k", [2, None])
def test_large_data_is_judged_on_a_sample_and_fitted_whole(k, small_samples):
    X, truth = shapes.rings(4000)
    result = fc.cluster(X, k)
    assert score(result, truth) == 1 and "judged on 500 rows" in result.reason
    assert getattr(result, "sample_indices", None) is None
    assert (repeated(result, X) == result.labels).all()


def test_a_sample_stands_where_all_rows_would_bridge_its_gap(small_samples, monkeypatch):
    X, truth = shapes.rings(4000)
    monkeypatch.setattr(points, "cut", lambda tree, k: fc.cut(tree, k if len(tree) < 500 else 1))
    result = fc.cluster(X, 2)
    assert score(result, truth) == 1 and len(result.sample_indices) == 500
    assert score(repeated(result, X), result.labels[result.sample_indices]) == 1
    assert [truth[own.typical_row] for own in result.describe()] == [0, 1]


def test_rows_without_weight_shape_nothing():
    X, truth = shapes.rings()
    bridge = np.linspace([1, 0], [3, 0], 60)
    weights = np.append(np.ones(len(X)), np.zeros(60))
    result = fc.cluster(np.vstack([X, bridge]), 2, sample_weight=weights)
    assert score(result.labels[: len(X)], truth) == 1
    assert (result.labels[len(X) :] == result.predict(bridge)).all()


def test_the_leak_is_the_mean_share_of_neighbours_outside():
    rng = np.random.default_rng(0)
    X, counts = rng.random((80, 2)), rng.integers(1, 4, 80)
    labels = (X[:, 0] * 3).astype(np.int32)
    outside = (labels[cdist(X, X).argsort(axis=1)[:, 1:16]] != labels[:, None]).mean(axis=1)
    expected = np.mean([np.average(outside, weights=counts * (labels == c)) for c in range(3)])
    with start_run(1) as run:
        weighted = Judge(run, read_space(X), counts.astype(float))
        copied = Judge(run, read_space(X.repeat(counts, axis=0)), None)
    assert weighted.leak(labels) == pytest.approx(expected)
    assert copied.leak(labels.repeat(counts)) == pytest.approx(expected)


def test_clusters_without_a_valley_between_them_count_once():
    depths = np.random.default_rng(0).random((30, 30))
    depths = np.maximum(depths, depths.T)
    for depth in (0.1, 0.2, 0.3):
        assert count_apart(depths, depth) == connected_components(depths < depth)[0]
