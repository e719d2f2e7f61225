import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import is_valid_linkage

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._cure.api import check_settings
from fastclust._native.cure import represent
from tests.helpers import assert_same_partition, col
from tests.linkage.shapes import AWKWARD, blobs, grid
from tests.reference.cure import Replay

PLAIN = {"sample_size": None, "drop_outliers": False}


def in_a_row(*sizes, d=2, seed=0):
    """Unit blobs 15 apart, and their labels."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(truth), d))
    X[:, 0] += 15 * truth
    return X, truth


def assert_state_matches(result, replay):
    for cluster, rows in replay.members.items():
        (label,) = set(result.sample_labels[rows])
        assert np.count_nonzero(result.sample_labels == label) == len(rows)
        ours = result.representatives[result.representative_labels == label]
        expected = replay.representatives(cluster)[np.argsort(replay.scattered[cluster])]
        np.testing.assert_allclose(ours, expected, atol=1e-10)


@pytest.mark.parametrize(("c", "shrink"), [(1, 0.5), (3, 0.3), (4, 0.0), (10, 0.8)])
@pytest.mark.parametrize(
    "X",
    [
        blobs(90, 2),
        blobs(60, 6),
        grid(100, 2, 9),
        AWKWARD["line"][:50],
        np.eye(7),
        blobs(70, 50),
        np.random.default_rng(0).random((90, 13)),
        np.random.default_rng(0).integers(2, size=(90, 9)).astype(float),
        np.pad(grid(100, 2, 9), ((0, 0), (0, 46))),
    ],
    ids=[
        "plane",
        "six columns",
        "grid",
        "line",
        "simplex",
        "wide",
        "odd columns",
        "bits",
        "wide ties",
    ],
)
def test_every_merge_is_closest(X, c, shrink):
    result, replay = (
        fc.cure(X, 3, n_representatives=c, shrink=shrink, **PLAIN),
        Replay(X, c, shrink),
    )
    assert len(result.merges) == len(X) - 1
    for merge in result.merges:
        if len(replay.members) == 3:
            assert_state_matches(result, replay)
        replay.check_and_merge(merge)


@pytest.mark.parametrize("n_columns", [4, 16, 31, 40])
def test_every_search_merges_alike(n_columns, simd):
    """The flat index or a table serves, unless a far copy makes the rows too tight for them."""
    X = np.random.default_rng(0).integers(4, size=(1000, n_columns)).astype(float)
    heights = fc.cure(X, 1, **PLAIN).merges[:, 2]
    doubled = fc.cure(np.vstack([X, X + 2**30]), 1, **PLAIN).merges[:-1, 2]
    np.testing.assert_array_equal(np.sort(doubled), np.sort(heights).repeat(2))


@pytest.mark.parametrize("n_columns", [40, 200])
def test_over_the_budget_there_is_no_table(n_columns):
    X = np.random.default_rng(0).random((1500, n_columns))
    table, peaks = 9 * len(X) ** 2, []
    for memory in (2 * table, table):
        with start_run(1) as run:
            settings = check_settings(len(X), 3, 10, 0.3, None, 1, True, memory)
            represent(run, [(X, np.zeros(len(X), np.int32))], settings)
            peaks.append(run.peak_bytes)
    assert peaks[1] < 8 * X.nbytes < table < peaks[0]
    np.testing.assert_array_equal(fc.cure(X, 3, memory="1MB").merges, fc.cure(X, 3).merges)


@pytest.mark.parametrize("n_partitions", [1, 3])
@pytest.mark.parametrize("n_added", [0, 46])
def test_partitions_and_both_rounds_replay(n_partitions, n_added):
    rng = np.random.default_rng(1)
    X = np.r_[in_a_row(80, 80)[0], rng.uniform(-30, 40, (17, 2)), blobs(3, 2) / 100 + 80]
    X = np.pad(X, ((0, 0), (0, n_added)))  # so many columns bring in the table of gaps
    result, replay = fc.cure(X, 2, n_partitions=n_partitions), Replay(X, 10, 0.3)
    partitions = np.arange(180, dtype=np.int32) % n_partitions
    np.random.default_rng(0).shuffle(partitions)
    merges, outliers = iter(result.merges), set(np.flatnonzero(result.sample_labels < 0).tolist())
    for partition in range(n_partitions):
        rows = set(np.flatnonzero(partitions == partition).tolist())
        for _ in range(len(rows) * 2 // 3):
            replay.check_and_merge(next(merges), rows)
    replay.drop(outliers, 1)
    assert min(map(len, replay.members.values())) == 2
    while len(replay.members) > 6:
        replay.check_and_merge(next(merges))
    replay.drop(outliers, 4)
    assert min(map(len, replay.members.values())) > 4
    for merge in merges:
        if len(replay.members) == 2:
            assert_state_matches(result, replay)
        replay.check_and_merge(merge)
    assert len(replay.members) == 1
    assert outliers >= {177, 178, 179}
    assert_same_partition(result.labels[:160], [0] * 80 + [1] * 80)


@pytest.mark.parametrize(
    ("method", "options"),
    [("centroid", {"shrink": 1}), ("single", {"shrink": 0, "n_representatives": 10**9})],
)
def test_the_extremes_are_centroid_and_single_linkage(method, options):
    X = blobs(500, 3)
    result, Z = fc.cure(X, 7, **options, **PLAIN), fc.linkage(X, method)
    np.testing.assert_allclose(result.merges, Z, rtol=1e-10)
    assert_same_partition(result.sample_labels, fc.cut(Z, 7))


def test_rows_take_the_nearest_representative():
    X = blobs(6000, 3)
    result = fc.cure(X, 5)
    nearest = np.linalg.norm(X[:, None] - result.representatives, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(result.labels, result.representative_labels[nearest])
    np.testing.assert_array_equal(result.predict(X), result.labels)
    assert result.sizes.tolist() == sorted(np.bincount(result.labels), reverse=True)


def test_sampling_is_seeded_and_reported():
    X = blobs(6000, 2)
    result = fc.cure(X, 5)
    assert len(set(result.sample_indices)) == result.params["sample_size"] == 2500
    assert "sample of 2,500 rows" in repr(result)
    np.testing.assert_array_equal(fc.cure(X[result.sample_indices], 5).merges, result.merges)
    np.testing.assert_array_equal(fc.cure(X, 5).sample_indices, result.sample_indices)
    assert (fc.cure(X, 5, random_state=1).sample_indices != result.sample_indices).any()
    assert fc.cure(X, 40).params["sample_size"] == 4000
    assert not fc.cure(X[:100], 5, sample_size=500).notes


def test_same_bits_on_every_instruction_set_and_thread_count(simd, monkeypatch):
    X = grid(3000, 4, 12)
    result = fc.cure(X, 6, n_partitions=4, n_threads=3)
    monkeypatch.delenv("FASTCLUST_SIMD")
    expected = fc.cure(X, 6, n_partitions=4, n_threads=1)
    np.testing.assert_array_equal(result.merges, expected.merges)
    np.testing.assert_array_equal(result.labels, expected.labels)


@pytest.mark.parametrize("move", [lambda X: X + 1.7e9, lambda X: X * 2.0**-300, np.float32])
def test_exact_shifts_and_scalings_change_nothing(move):
    X = np.round(blobs(900, 2) * 4)
    result, moved = fc.cure(X, 5), fc.cure(move(X), 5)
    np.testing.assert_array_equal(moved.merges[:, :2], result.merges[:, :2])
    np.testing.assert_array_equal(moved.labels, result.labels)
    np.testing.assert_array_equal(moved.predict(move(X)), result.labels)


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (1.7e9 + col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]),
        (col(0, 1, 10, 11, 1e12), [0, 0, 1, 1, 2]),
        (col(5), [0]),
        (col(1, 2, 4), [0, 1, 2]),
    ],
)
def test_small_inputs_lose_no_rows(X, expected):
    result = fc.cure(X, max(expected) + 1)
    assert result.labels.tolist() == result.sample_labels.tolist() == expected


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize("sizes", [(1000, 1000, 8), (1000, 1000, 40), (50, 50, 4), (10, 10, 2)])
def test_small_true_clusters_survive(sizes, d):
    X, truth = in_a_row(*sizes, d=d)
    assert_same_partition(fc.cure(X, 3).labels, truth)


def test_a_sparse_cluster_survives_beside_a_dense_one():
    X, truth = in_a_row(1800, 600)
    X[:1800] /= 100
    assert_same_partition(fc.cure(X, 2).labels, truth)


@pytest.mark.parametrize("sizes", [(400, 300), (600, 9)])
def test_a_second_thread_changes_nothing_if_lone_rows_are_spared_or_not(sizes):
    X, truth = in_a_row(*sizes)
    one, two = (fc.cure(X, 2, sample_size=None, n_threads=n) for n in (1, 2))
    np.testing.assert_array_equal(one.merges, two.merges)
    assert_same_partition(two.labels, truth)


def test_outliers_take_no_cluster():
    X, truth = in_a_row(500, 500)
    X = np.r_[X, [[0, 90], [200, 0], [-70, -70], [-70, -70.01], [-70.01, -70]]]
    result = fc.cure(X, 2)
    assert_same_partition(result.labels[:1000], truth)
    assert (result.sample_labels[1000:] == -1).all()
    assert result.labels.min() == 0
    assert fc.cure(X, 2, drop_outliers=False).sizes[1] <= 3


@pytest.mark.parametrize("n_partitions", [1, 3])
@pytest.mark.parametrize("k", [1, 4])
def test_the_hierarchy_without_outliers_can_be_cut(k, n_partitions):
    X = np.r_[np.round(blobs(3000, 2), 2), [[500, 500]] * 4]
    result = fc.cure(X, k, n_partitions=n_partitions)
    kept = result.sample_labels >= 0
    Z, rows = result.to_linkage()
    assert is_valid_linkage(Z)
    assert Z[-1, 3] == kept.sum() < len(result.merges) + 1  # some outliers had merged
    np.testing.assert_array_equal(rows, result.sample_indices[kept])
    assert_same_partition(fc.cut(Z, k), result.sample_labels[kept])
    for not_whole in (result, result.merges):
        with pytest.raises(ValueError, match="to_linkage"):
            fc.cut(not_whole, k)


@pytest.mark.parametrize("n_partitions", [1, 7, 1000])
@pytest.mark.parametrize("k", [1, 2, 3, 5, 8])
def test_dropping_never_leaves_too_few_clusters(k, n_partitions):
    X = col(*[0] * 300, 10, 10.1, 20, 40, 80, 160, 320)
    assert fc.cure(X, k, n_partitions=n_partitions).n_clusters == k


def test_too_few_distinct_rows():
    with pytest.warns(fc.ClusteringWarning, match="2 of 4 clusters.*no more distinct rows"):
        result = fc.cure(col(1, 1, 1, 2, 2, 2), 4)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]


def test_frames_are_matched_by_name():
    table = pd.DataFrame(blobs(200, 2), columns=["x", "y"])
    result = fc.cure(table, 4)
    np.testing.assert_array_equal(result.predict(table[["y", "x"]]), result.labels)


def test_the_result_is_its_own_and_can_be_stored(tmp_path):
    X = blobs(300, 2)
    result, original = fc.cure(X, 4), X.copy()
    X[:] = 0
    result.save(tmp_path / "cure")
    for copy in (result, pickle.loads(pickle.dumps(result)), fc.load(tmp_path / "cure")):
        np.testing.assert_array_equal(copy.predict(original), result.labels)
        assert not copy.representatives.flags.writeable


@pytest.mark.parametrize("field", ["representative_labels", "sample_labels", "merges"])
def test_damage_is_found(field):
    result = fc.cure(blobs(100, 2), 4)
    with pytest.raises(ValueError, match=field.replace("_", " ")):
        replace(result, **{field: getattr(result, field) + 100})._validate()


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 11},
        {"n_representatives": 0},
        {"shrink": 1.5},
        {"sample_size": 2},
        {"sample_size": "all"},
        {"n_partitions": 0},
        {"drop_outliers": "no"},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        fc.cure(blobs(10, 2), **{"n_clusters": 3} | options)
