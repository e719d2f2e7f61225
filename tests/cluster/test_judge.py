"""On plain numbers, `cluster` picks the method that finds the planted clusters."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._cluster import points, trial
from fastclust._cluster.judge import Judge
from fastclust._spaces.space import read_space
from tests.cluster import shapes
from tests.cluster.shapes import score

PLANTED = [
    shapes.rings,
    shapes.rings_and_far_rows,
    shapes.rings_in_unlike_units,
    shapes.touching_and_unequal,
    shapes.measurements,
    shapes.thin_spirals,
    shapes.heavy_tails,
    shapes.one_column,
    shapes.bridged_discs,
    shapes.along_one_axis,
    shapes.joined_by_density,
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
    "long Gaussian": lambda rng: rng.normal(size=(1000, 4)) * [6, 1, 1, 1],
    "one factor": lambda rng: 2 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 60)),
    "wide zeros": lambda rng: np.zeros((50, 64)),
    "square": lambda rng: rng.random((500, 2)),
    "disc": lambda rng: (X := rng.uniform(-1, 1, (1200, 2)))[np.hypot(*X.T) < 1],
    "line": lambda rng: rng.random((500, 1)),
    "thin ring": lambda rng: shapes.ring(rng, 900, 0.02),
    "exact ring": lambda rng: shapes.ring(rng, 900, 0),
    "wave": lambda rng: np.c_[(x := rng.uniform(0, 9, 700)), np.sin(x) + rng.normal(0, 0.05, 700)],
    "counts": lambda rng: rng.negative_binomial(1, 0.2, (500, 4)),
    "repeated column": lambda rng: rng.normal(size=(500, 2))[:, [0, 1, 0]],
    "copies of one row": lambda rng: np.ones((50, 2)),
}


@pytest.mark.parametrize("name", WITHOUT_CLUSTERS)
def test_no_structure_is_one_cluster(name):
    X = WITHOUT_CLUSTERS[name](np.random.default_rng(0))
    assert fc.cluster(X).sizes.tolist() == [len(X)]


def test_a_ring_stays_whole_though_hdbscan_breaks_it():
    rng = np.random.default_rng(1)
    X, truth = shapes.stacked(shapes.ring(rng, 180, 0.1), rng.normal(0, 0.13, (90, 2)))
    assert fc.hdbscan(X).n_clusters > 2
    assert score(fc.cluster(X), truth) == 1


def test_gaussians_that_cross_are_not_cut_at_their_thinnest():
    rng = np.random.default_rng(0)
    X, truth = shapes.stacked(*(rng.normal(0, spread, (400, 2)) for spread in ([3, 0.3], [0.3, 3])))
    assert score(fc.cluster(X, 2), truth) > 0.7


@pytest.mark.parametrize("k", [2, None])
def test_scattered_rows_let_no_mixture_cut_across_the_valleys(k):
    rng = np.random.default_rng(0)
    arcs = np.exp(1j * rng.uniform(0, np.pi, (2, 1500))) * [[1], [-1]] + [[0], [1 + 0.5j]]
    moons = (np.c_[arc.real, arc.imag] + rng.normal(0, 0.1, (1500, 2)) for arc in arcs)
    X, truth = shapes.stacked(*moons, noise=rng.uniform([-1.5, -1], [2.5, 1.5], (450, 2)))
    assert score(fc.cluster(X, k), truth) > 0.95


def test_a_long_row_of_clusters_is_in_one_unit():
    truth = np.arange(4000) % 40
    X = np.random.default_rng(0).normal(np.c_[22 * truth, 25 * np.sin(truth / 3)])
    result = fc.cluster(X)
    assert "unlike" not in result.reason and score(result, truth) == 1


def test_a_few_far_rows_hide_no_clusters_among_many_columns():
    X, truth = shapes.topics(600, 20)
    X, truth = np.vstack([X, X[:30] / 9 + 40]), np.append(truth, np.full(30, -1))
    assert score(fc.cluster(X), truth) > 0.9


@pytest.mark.parametrize("k", [2, None])
def test_a_clear_cut_ends_the_trial(k):
    tried = fc.cluster(shapes.rings()[0], k).reason.splitlines()[1]
    assert "communities" not in tried and tried.count("mixture") == tried.count("mixture from") == 1


@pytest.mark.parametrize("width", [2, 64])
def test_row_numbers_leave_an_array_as_they_leave_a_frame(width):
    X, truth = shapes.rings() if width == 2 else shapes.topics()
    numbered, k = np.c_[np.arange(len(X)), X], truth.max() + 1
    with pytest.warns(fc.ClusteringWarning):
        result, of_frame = fc.cluster(numbered, k), fc.cluster(pd.DataFrame(numbered), k)
    assert score(result, truth) > 0.9 and (result.labels == of_frame.labels).all()
    assert (result.labels == repeated(result, numbered)).all()
    assert (result.labels == result.predict(X)).all()


def test_the_levels_of_a_rating_are_no_clusters():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=900)
    X = np.c_[rng.normal(5.0 * truth), rng.integers(7, size=900)]
    assert score(fc.cluster(X, 2), truth) > 0.9


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(trial, "JUDGED_ROWS", 500)


@pytest.mark.parametrize("k", [2, None])
def test_large_data_is_judged_on_a_sample_and_fitted_whole(k, small_samples):
    X, truth = shapes.rings(4000)
    result = fc.cluster(X, k)
    assert score(result, truth) == 1 and "judged on 500 rows" in result.reason
    assert getattr(result, "sample_indices", None) is None
    assert (repeated(result, X) == result.labels).all()


@pytest.mark.parametrize("k", [3, None])
def test_a_mixture_that_won_on_a_sample_is_fitted_whole(k, small_samples):
    X, truth = fc.datasets.make_blobs(3000, 3)
    result = fc.cluster(X, k)
    assert score(result, truth) > 0.95 and result.reason.endswith("fc.mixture(data, 3)")
    assert (repeated(result, X) == result.labels).all()


def test_a_sample_stands_where_all_rows_would_bridge_its_gap(small_samples, monkeypatch):
    X, truth = shapes.rings(4000)
    monkeypatch.setattr(points, "cut", lambda tree, k: fc.cut(tree, 1))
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
    X = np.random.default_rng(0).normal(0, 1, (900, 2))
    X[300:, 0] += 5
    X[600:, 0] += 40
    halves = (np.arange(900) // 300 * 2 + (X[:, 1] > 0)).astype(np.int32)
    with start_run(1) as run:
        judge = Judge(run, read_space(X), None)
    assert [judge.count_apart(halves, 10, depth) for depth in (-99, 3, 99)] == [6, 3, 2]


@pytest.mark.parametrize("shape", [(8, 2), (3, 3), (5, 4)])
def test_chance_lumps_in_many_separate_blobs_are_no_clusters(shape):
    rng = np.random.default_rng(0)
    X = 8 * rng.integers(0, shape, (2000, 2)) + rng.normal(size=(2000, 2))
    assert fc.cluster(X).n_clusters == shape[0] * shape[1]
