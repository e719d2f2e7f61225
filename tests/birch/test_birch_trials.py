"""The parts of phase 3's trials that are in C, against obvious versions."""

import numpy as np
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._birch.features import Features
from fastclust._birch.linking import Labeller
from fastclust._birch.outliers import Groups, Trial
from fastclust._native.birch import ward_without


def entries_at(X, weights):
    totals = np.c_[weights, np.zeros(len(X)), np.ones(len(X))]
    return Features.of(np.hstack([totals, X, np.zeros_like(X)]))


@pytest.mark.parametrize("d", [1, 2, 5, 13, 40])
@pytest.mark.parametrize("k", [1, 7, 60])
def test_guided_ward_is_ward_of_the_rows_that_are_left(d, k, simd):
    rng = np.random.default_rng(d)
    X, weights = rng.lognormal(size=(400, d)), rng.uniform(0.1, 9, 400)
    unlinked = rng.random(400) < 0.05
    merges = fc.linkage(X[~unlinked], "ward", sample_weight=weights[~unlinked])
    choices = np.array([unlinked, X[:, 0] > 2, *(rng.random(400) < p for p in (0, 0.02, 0.7))])
    with start_run(2) as run:
        lines = ward_without(run, X, weights, unlinked, merges, choices, k)
    for labels, dropped in zip(lines, choices, strict=True):
        expected = fc.cut(fc.linkage(X[~dropped], "ward", sample_weight=weights[~dropped]), k)
        np.testing.assert_array_equal(labels[~dropped], expected)
        assert (labels[dropped] == -1).all()


def test_clusters_too_tight_for_the_guide_are_linked_anew():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) + 1e9 * rng.integers(3, size=(300, 1))
    dropped = rng.random(300) < 0.2
    with start_run(2) as run:
        labeller = Labeller(run, entries_at(X, np.ones(300)), 8, "ward")
        labeller.without(np.zeros(300, bool))
        (labels,) = labeller.without_each([dropped])
    np.testing.assert_array_equal(labels[~dropped], fc.cut(fc.linkage(X[~dropped], "ward"), 8))


@pytest.mark.parametrize("d", [2, 12])
def test_threads_change_no_trial_among_ties(d):
    X = np.random.default_rng(0).lognormal(1, 1.2, (700, d)).round()
    one, three = (fc.birch(X, 6, n_threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.centers, three.centers)
    assert one.dropped_weight == three.dropped_weight


def test_groups_know_their_entries():
    rng = np.random.default_rng(0)
    merges, values = fc.linkage(rng.normal(size=(40, 2)), "single"), rng.random(40)
    members = [[entry] for entry in range(40)]
    for a, b in merges[:, :2].astype(int):
        members.append(members[a] + members[b])
    groups, chosen = Groups(merges, np.zeros(40), 2), rng.choice(70, 15, replace=False)
    np.testing.assert_allclose(groups.sums(values), [values[each].sum() for each in members])
    holders = [max((g for g in chosen if entry in members[g]), default=-1) for entry in range(40)]
    assert groups.outermost(chosen).tolist() == holders
    firsts = [min(g for g, m in enumerate(members) if e in m and len(m) >= 5) for e in range(40)]
    spacings = groups.spacings(groups.sums(np.ones(40)), 5)
    np.testing.assert_array_equal(spacings, groups.heights[firsts])


@pytest.mark.parametrize(
    ("gap", "dropped_at", "expected"),
    [(0, [8], False), (0, [8, -8], True), (0, [80], True), (12, [25], True)],
    ids=["a tail", "around", "far", "valleys"],
)
def test_what_counts_as_scatter(gap, dropped_at, expected):
    X = np.random.default_rng(0).normal(size=(420, 9))
    labels = (X[:, 0] > 0).astype(np.int32)
    X[:400, 0] += gap * labels[:400]
    X[400:, 0], labels[400:] = np.resize(dropped_at, 20), -1
    with start_run(1) as run:
        assert Trial(run, entries_at(X, np.ones(420)), labels).drops_scatter() is expected


def test_batches_change_no_labels_after_a_first_fit_without_merges():
    rng = np.random.default_rng(0)
    X = np.indices((15, 15)).reshape(2, -1).T.astype(float)
    choices, found = list(rng.random((4, len(X))) < 0.1), []
    with start_run(4) as run:
        for batches in ([choices], [[each] for each in choices]):
            labeller = Labeller(run, entries_at(X, np.ones(len(X))), 9, "ward")
            labeller.without(np.arange(len(X)) >= 9)
            found.append([labels for batch in batches for labels in labeller.without_each(batch)])
    np.testing.assert_array_equal(*found)


def test_no_linkage_is_made_for_nothing_if_light_entries_go(monkeypatch):
    monkeypatch.delattr("fastclust._birch.linking.link_both")
    X = np.random.default_rng(0).normal(size=(3000, 2))
    assert fc.birch(X, 3, max_entries=200, n_threads=2).dropped_weight > 0
