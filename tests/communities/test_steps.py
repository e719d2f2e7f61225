"""Each step of `communities` against its slow version."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._communities import api
from fastclust._communities.cells import coarsen
from fastclust._communities.spacing import Voters, measure_spacing
from fastclust._communities.tree import bring_together
from fastclust._native import communities as native
from tests.helpers import assert_same_partition
from tests.reference import communities as slow


@pytest.fixture
def run():
    with start_run(2) as run:
        yield run


@pytest.fixture(params=[(7, 2), (45, 4), (300, 15)], ids=str)
def case(request):
    n_rows, n_neighbors = request.param
    X = np.random.default_rng(n_rows).normal(size=(n_rows, 6))
    result = fc.communities(X, 3, metric="manhattan", n_neighbors=n_neighbors)
    return X, result, slow.ties(cdist(X, X, "cityblock"), n_neighbors)


def matrix_of(ties):
    return sparse.csr_array((ties.weights, ties.others, ties.indptr), (len(ties),) * 2).toarray()


def test_ties(case):
    _, result, weights = case
    np.testing.assert_allclose(matrix_of(result.ties), weights, rtol=1e-6)
    np.testing.assert_allclose(result.ties.degrees, weights.sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda m: m.astype("f4")])
def test_ties_from_weights(form):
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 9, (60, 60)) * (rng.random((60, 60)) < 0.1)
    weights[7], weights[:, 7], weights[7, 7] = 0, 0, 99
    result = fc.communities(form(weights), 3, metric="similarity")
    np.fill_diagonal(weights, 0)
    expected = np.delete(np.delete(weights + weights.T, 7, 0), 7, 1) / 8
    assert np.array_equal(matrix_of(result.ties), expected) and result.labels[7] == -1
    assert np.array_equal(result.ties.degrees, expected.sum(axis=1))


@pytest.mark.parametrize(("n_steps", "spread"), [(1, 0.5), (2, 0), (9, 0.5)])
def test_smoothing(case, run, simd, n_steps, spread):
    X, result, weights = case
    start = np.random.default_rng(0).normal(size=(len(X), native.PLACE)).astype(np.float32)
    places = native.smooth(run, result.ties, start, n_steps, spread)
    np.testing.assert_allclose(places, slow.smooth(weights, start, n_steps, spread), atol=1e-4)


def test_moves_lower_the_leak_and_empty_no_cluster(case, run):
    X, result, weights = case
    labels = np.arange(len(X), dtype=np.int32) % 3
    before, members = slow.leak(weights, labels), np.eye(3)[labels]
    table = native.weights_between(run, result.ties, labels, 3)
    np.testing.assert_allclose(table, members.T @ weights @ members, rtol=1e-6)
    after = native.settle(run, result.ties, labels, 3, 20)
    assert after == pytest.approx(slow.leak(weights, labels), abs=1e-6) and after < before
    assert set(labels) == {0, 1, 2}


@pytest.mark.parametrize("n_leaves", [1, 2, 7, 300])
def test_the_weights_of_branches(case, run, n_leaves):
    X, result, weights = case
    leaves = np.arange(len(X), dtype=np.int32) % n_leaves
    merges = fc.linkage(X[:n_leaves], "average") if n_leaves > 1 else np.empty((0, 4))
    found = native.weigh_branches(run, result.ties, leaves, merges)
    np.testing.assert_allclose(found, slow.branches(weights, leaves, merges), 1e-6, 1e-9)


def test_rivals_settle_as_each_does_alone(case, run):
    X, result, _ = case
    rivals = np.array([np.arange(len(X)) // run_length % 3 for run_length in (1, 2, 3)], "i4")
    alone = rivals.copy()
    tables = native.settle_each(run, result.ties, rivals, 3, 2)
    for labels, own, table in zip(alone, rivals, tables, strict=True):
        native.settle(run, result.ties, labels, 3, 2)
        assert (labels == own).all()
        assert (table == native.weights_between(run, result.ties, labels, 3)).all()


@pytest.mark.parametrize("counts", [[2], [33], [50, 25, 25, 5]], ids=str)
def test_the_silhouettes_from_sums(run, simd, counts):
    places = slow.unit(np.random.default_rng(0).normal(1, 1, (200, native.PLACE))).astype("f4")
    leaves, counts = np.arange(200, dtype="i4") % 50, np.array(counts, "i8")
    cuts = (np.arange(50) % counts[:, None]).astype("i4")
    centers = places.reshape(4, 50, -1).mean(axis=0, dtype=float)
    scores = native.cut_silhouettes(run, places, leaves, centers, np.full(50, 4.0), cuts, counts)
    expected = [silhouette_score(places, own[leaves], metric="cosine") for own in cuts]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_predict_is_a_vote(case):
    X, result, _ = case
    new = np.random.default_rng(1).normal(size=(200, 6))
    expected = slow.vote(cdist(new, X, "cityblock"), result.labels, result.params["n_neighbors"])
    assert result.predict(new).tolist() == expected
    assert (result.predict(X) == result.labels).all()


def test_exemplars_have_most_weight_inside(case):
    _, result, weights = case
    inside = (weights * (result.labels[:, None] == result.labels)).sum(axis=1)
    for cluster, rows in enumerate(result.exemplars):
        best = np.sort(inside[result.labels == cluster])[::-1][:5]
        assert (result.labels[rows[: len(best)]] == cluster).all()
        np.testing.assert_allclose(inside[rows[: len(best)]], best, rtol=1e-6)
        assert (rows[len(best) :] == -1).all()


def test_renumbering_keeps_the_graph(run):
    result = fc.communities(fc.datasets.make_blobs(1200, 4, n_columns=9)[0], 4)
    ties, numbers = bring_together(run, result.ties, np.random.default_rng(0))
    assert (numbers[:-1] != np.arange(1200)).any()
    assert (matrix_of(ties)[np.ix_(numbers[:-1], numbers[:-1])] == matrix_of(result.ties)).all()


def test_halving_sums_the_ties_of_tied_pairs(case, run):
    _, result, weights = case
    (indptr, others, sums, degrees), numbers = native.halve_ties(run, result.ties)
    members = np.eye(len(degrees))[numbers]
    coarse = sparse.csr_array((sums, others, indptr)).toarray()
    np.testing.assert_allclose(coarse, members.T @ weights @ members, rtol=1e-6)
    np.testing.assert_allclose(degrees, coarse.sum(axis=1), rtol=1e-6)
    sizes = members.sum(axis=0)
    assert sizes.max() == 2 and ((coarse.diagonal() > 0) == (sizes == 2)).all()


def test_a_sealed_cluster_keeps_a_cell_of_its_own(run):
    line = sparse.eye_array(40, k=1)
    graph = sparse.block_diag([sparse.kronsum(line, line), np.ones((4, 4))], "lil")
    graph[0, -1] = 0.05  # a grid, and a weak tie from it to a clique
    coarse, cells = coarsen(run, fc.communities(graph, 1, metric="similarity").ties, 50)
    assert len(coarse) <= 50 and not set(cells[:-4]) & set(cells[-4:])
    np.testing.assert_allclose(matrix_of(coarse), matrix_of(coarse).T, rtol=1e-5)


def test_spacing_is_the_mean_capped_distance_between_pieces(case, run):
    X, result, _ = case
    pieces = np.arange(len(X), dtype=np.int32) % 4
    spacing = measure_spacing(run, Voters(result.voters.space, result.voter_nodes), pieces, 0)
    shares = np.eye(4)[pieces] / np.bincount(pieces)
    is_pair = ~np.eye(4, dtype=bool)
    apart = cdist(X, X, "cityblock")
    drawn = np.sort(apart[np.ix_(spacing.nodes[::3], spacing.nodes[::3])], axis=None)
    means = (shares.T @ np.minimum(apart, drawn[int(0.65 * len(drawn))]) @ shares)[is_pair]
    expected = (means - means.min()) / means.std()
    np.testing.assert_allclose(spacing.between_pieces()[is_pair], expected, atol=1e-9)


def test_the_ways_of_large_data(monkeypatch):
    monkeypatch.setattr(api, "_CACHED", 100)
    monkeypatch.setattr(api, "_MOST_VOTERS", 200)
    X, truth = fc.datasets.make_blobs(1500, 5, n_columns=20)
    X[7], X[9], truth[7], truth[9] = 0, X[3], -1, truth[3]
    result = fc.communities(X)
    assert_same_partition(result.labels, truth)
    assert len(result.voters) == 200 and (result.predict(X) == result.labels).all()
    assert (result.labels[result.exemplars] == np.arange(5)[:, None]).all()
