"""The CF tree against the paper's definitions, and its invariants."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from tests.birch.cftree_checks import assert_same_tree, assert_valid, blobs
from tests.helpers import col
from tests.reference.birch import DISTANCES, ReferenceTree, diameter, radius


def assert_matches(tree, reference):
    for level, groups in zip(tree.levels, reference.levels(), strict=True):
        assert_array_equal(level.weights, [len(rows) for rows in groups])
        assert_allclose(level.centers, [rows.mean(axis=0) for rows in groups], atol=1e-12)
        assert_allclose(level.radii, [radius(rows) for rows in groups], atol=1e-12)
        assert_allclose(level.diameters, [diameter(rows) for rows in groups], atol=1e-12)


def test_the_classic_view():
    N, LS, SS = fc.CFTree(threshold=4).insert([[20, 20], [21, 26]]).classic()
    assert (N.tolist(), LS.tolist(), SS.tolist()) == ([2], [[41, 46]], [1917])


@pytest.mark.parametrize("absorb", ["radius", "diameter"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_the_tree_is_the_papers(distance, absorb):
    X = np.random.default_rng(1).standard_normal((250, 2))
    options = dict(threshold=0.12, branching=5, leaf_size=4, absorb=absorb, distance=distance)
    reference = ReferenceTree(**options).insert(X)
    assert len(reference.levels()) > 2
    assert_matches(fc.CFTree(**options).insert(X), reference)


def test_the_merging_refinement_joins_and_splits_again():
    X = np.random.default_rng(0).standard_cauchy((300, 2))
    options = dict(threshold=0.01, branching=8, leaf_size=4)
    reference = ReferenceTree(**options).insert(X)
    assert reference.n_joins and reference.n_resplits
    assert_matches(fc.CFTree(**options).insert(X), reference)


@pytest.mark.parametrize(
    ("d", "threshold", "size"), [(1, 0.01, 2), (3, 0.3, 70), (19, 2.3, 20), (53, 4.4, 9)]
)
@pytest.mark.parametrize("distance", ["D0", "D1", "D4"])
def test_other_widths_and_node_sizes(d, threshold, size, distance):
    X = np.random.default_rng(d).standard_normal((150, d))
    options = dict(threshold=threshold, branching=size, leaf_size=size, distance=distance)
    assert_matches(fc.CFTree(**options).insert(X), ReferenceTree(**options).insert(X))


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("d", [2, 3, 21, 61])
def test_every_instruction_set_builds_the_same_tree(d, distance, simd, monkeypatch):
    X = np.random.default_rng(d).integers(30, size=(2000, d))  # full of ties
    tree = fc.CFTree(max_entries=300, distance=distance).insert(X)
    monkeypatch.setenv("FASTCLUST_SIMD", "baseline")
    assert_same_tree(tree, fc.CFTree(max_entries=300, distance=distance).insert(X))


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("far", [0, 1e9])
def test_a_call_too_close_for_float32_is_decided_in_float64(far, distance, simd):
    for nudge, weights in [(1e-6, [1, 2]), (-1e-6, [2, 1]), (0, [2, 1])]:
        tree = fc.CFTree(threshold=300, distance=distance)
        tree.insert(col(-1e5, far, far + 1000, far + 500 + nudge))
        assert tree.weights[1:].tolist() == weights


@pytest.mark.parametrize(("absorb", "threshold"), [("radius", 0.5), ("diameter", 1.0)])
def test_the_threshold_includes_its_boundary(absorb, threshold):
    assert fc.CFTree(threshold=threshold, absorb=absorb).insert(col(0, 1)).n_entries == 1
    assert fc.CFTree(threshold=threshold - 1e-9, absorb=absorb).insert(col(0, 1)).n_entries == 2


def random_case(seed):
    rng = np.random.default_rng(seed)
    d = int(rng.choice([1, 2, 3, 5, 17]))
    X = blobs(2500, d, 8, seed, noise=0.03)[0]
    X = [X, X[np.argsort(X[:, 0])], X.round()][seed % 3]
    weights = [None, rng.integers(4, size=len(X)) * 1.0, rng.random(len(X)) ** 4][seed // 3 % 3]
    limits = [
        {"threshold": 0.4 * d**0.5},
        {"max_entries": int(rng.choice([1, 2, 7, 60, 300]))},
        {"memory": 12_000 * (d + 2)},
        {"threshold": 0.01, "max_entries": 200, "memory": 15_000 * (d + 2)},
    ]
    options = limits[seed % 4] | {
        "branching": int(rng.integers(2, 20)),
        "leaf_size": int(rng.integers(2, 20)),
        "absorb": str(rng.choice(["radius", "diameter"])),
        "distance": str(rng.choice(list(DISTANCES))),
    }
    return X, weights, options, np.sort(rng.integers(1, len(X), size=3)).tolist()


def part(weights, start, end):
    return None if weights is None else weights[start:end]


@pytest.mark.parametrize("seed", range(36))
def test_invariants_hold_and_neither_chunks_nor_reading_nor_copying_change_the_tree(seed):
    X, weights, options, cuts = random_case(seed)
    tree = fc.CFTree(**options)
    for start, end in zip([0, *cuts], [*cuts, len(X)], strict=True):
        tree.insert(X[start:end], part(weights, start, end))
        assert_valid(tree, X[:end], part(weights, 0, end))
        tree = tree.copy() if end == cuts[1] else tree
    assert_same_tree(tree, fc.CFTree(**options).insert(X, weights))


@pytest.mark.parametrize("seed", range(36))
def test_invariants_hold_after_a_merge(seed):
    X, weights, options, (_, cut, _) = random_case(seed)
    tree = fc.CFTree(**options).insert(X[:cut], part(weights, 0, cut))
    other = fc.CFTree(**options).insert(X[cut:], part(weights, cut, None))
    before = other.copy()
    assert tree.merge(other) is tree
    assert_valid(tree, X, weights)
    assert_same_tree(other, before)


def test_merging_with_itself_and_with_empty_trees():
    X = blobs(500, 2, 3, 0)[0]
    tree = fc.CFTree().merge(fc.CFTree(threshold=0.5).insert(X)).merge(fc.CFTree())
    assert tree.threshold == 0.5
    assert_valid(tree.merge(tree), np.vstack([X, X]))


def test_a_given_threshold_stays_and_otherwise_an_entry_limit_applies():
    X = np.random.default_rng(0).random((12_000, 2))
    fixed, free = fc.CFTree(threshold=1e-7).insert(X), fc.CFTree().insert(X)
    assert (fixed.threshold, fixed.n_rebuilds, fixed.n_entries) == (1e-7, 0, 12_000)
    assert free.threshold > 0 and 2_000 < free.n_entries <= free.params["max_entries"] == 5_000


def test_the_least_budget_that_the_error_names_is_enough():
    X = blobs(5_000, 4, 5, 0)[0]
    for branching, leaf_size in [(50, 50), (2, 200), (200, 2)]:
        options = {"branching": branching, "leaf_size": leaf_size}
        with pytest.raises(MemoryError, match=r"needs at least [\d.]+ kB.*Raise `memory`") as error:
            fc.CFTree(memory=1000, **options).insert(X)
        needed = float(str(error.value).split("at least ")[1].split()[0])
        assert_valid(fc.CFTree(memory=needed * 1010, **options).insert(X), X)


def test_a_budget_is_used_and_not_wasted():
    tree = fc.CFTree(memory="1MB").insert(np.random.default_rng(0).random((60_000, 2)))
    assert tree.n_rebuilds and 800_000 < tree.peak_bytes <= 1_000_000


def test_sparse_entries_are_set_aside_and_taken_back_when_they_fit():
    X = np.vstack([[[500.0, 500.0]], np.random.default_rng(0).standard_normal((5_000, 2))])
    tree = fc.CFTree(max_entries=100).insert(X)
    assert [500, 500] in tree.outliers.centers.tolist()
    assert 0 < len(tree.outliers) <= 25 and tree.centers.max() < 10

    n_rebuilds = tree.n_rebuilds
    tree.insert([[500, 500]])
    assert tree.n_rebuilds == n_rebuilds  # so it is reading that brings the outlier back
    assert tree.weights[tree.centers[:, 0] == 500].tolist() == [2]
    assert_valid(tree, np.vstack([X, [[500, 500]]]))


def test_page_size_sets_the_node_sizes():
    X = blobs(3_000, 2, 5, 0)[0]
    tree = fc.CFTree(page_size=1024, threshold=0.05).insert(X)
    assert (tree.params["branching"], tree.params["leaf_size"]) == (25, 31)
    assert_valid(tree, X)
    with pytest.raises(ValueError, match="page_size must be at least 80 bytes"):
        fc.CFTree(page_size=64).insert(X)


@pytest.mark.parametrize("absorb", ["radius", "diameter"])
def test_weights_count_as_copies(absorb):
    weighted = fc.CFTree(threshold=9, absorb=absorb).insert(col(1, 2, 1e6, 6), [3, 1, 0, 5])
    copies = fc.CFTree(threshold=9, absorb=absorb).insert(col(1, 1, 1, 2, 6, 6, 6, 6, 6))
    for name in ("weights", "centers", "radii", "diameters"):
        assert_allclose(getattr(weighted, name), getattr(copies, name))


def test_light_rows_have_a_diameter():
    tree = fc.CFTree(threshold=1.1, absorb="diameter").insert(col(0, 1, 5), [0.01] * 3)
    assert_allclose(tree.diameters, [1, 0])


def test_far_from_the_origin():
    tree = fc.CFTree(threshold=0.5).insert(1.7e9 + col(0, 0.25, 10, 10.25, 20, 20.25))
    assert_array_equal(tree.centers, 1.7e9 + col(0.125, 10.125, 20.125))
    assert_array_equal(tree.radii, [0.125] * 3)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1.7e9), (2.0**-300, 0), (2.0**300, 0)])
def test_an_exact_shift_or_scaling_changes_nothing(scale, shift):
    X = (8 * blobs(4_000, 3, 6, 0, noise=0.02)[0]).round()
    tree, moved = (fc.CFTree(max_entries=200).insert(rows) for rows in (X, X * scale + shift))
    assert_array_equal(moved.weights, tree.weights)
    assert_array_equal(moved.radii, tree.radii * scale)


@pytest.mark.parametrize("far", [1e12, 9.97e36, 1e129])
def test_a_far_first_row_costs_the_others_no_precision(far, simd):
    tree = fc.CFTree(threshold=1e-3).insert(col(far, 0, 0.001, 0.01, 0.011))
    assert_allclose(tree.centers, col(far, 0.0005, 0.0105), rtol=1e-14)


@pytest.mark.parametrize("threshold", [0.0, 1e-5])
def test_duplicates_make_one_entry(threshold):
    X = np.tile(np.float32([48.85, 2.35, 1000.1]), (300, 1))
    tree = fc.CFTree(threshold=threshold).insert(X)
    assert (tree.weights.tolist(), tree.radii.tolist()) == ([300], [0])


def test_float32_rows_give_the_tree_of_their_values():
    X = blobs(3_000, 9, 5, 0)[0].astype(np.float32)
    assert_same_tree(*(fc.CFTree(max_entries=99).insert(rows) for rows in (X, X.astype(float))))


def test_the_threshold_does_not_overshoot_in_many_dimensions():
    X = np.random.default_rng(0).standard_normal((4_000, 256))
    tree = fc.CFTree(max_entries=300).insert(X)
    assert tree.n_entries > 100 and tree.weights.max() < 400


@pytest.mark.parametrize("extra", [17, 49])
@pytest.mark.parametrize("far", [0, 1e9, 1e60])
def test_the_float32_filter_of_long_rows_changes_no_split(far, extra, simd):
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(600, 2)) + 1e-9 * rng.random((600, 2))  # full of near ties
    X[::7] += far
    options = {"threshold": 1e-12, "branching": 6, "leaf_size": 9}
    short = fc.CFTree(**options).insert(X)
    long = fc.CFTree(**options).insert(np.pad(X, [(0, 0), (extra, 0)]))
    assert_array_equal(long.centers[:, extra:], short.centers)
