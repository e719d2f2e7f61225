"""`fc.rock` given only the number of clusters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._rock.refinement import fit_model
from tests.rock.inputs import random_sets


def likelihoods(sets, labels, k, pseudo):
    """Each row's log-likelihood in each cluster, straight from the definition."""
    has = np.zeros((len(sets), sets.n_items))
    has[np.repeat(np.arange(len(sets)), np.diff(sets.rows.indptr)), sets.rows.indices] = 1
    counts = np.stack([has[labels == c].sum(0) for c in range(k)])
    columns = sets.encoding.item_columns
    scores = np.zeros((len(sets), k))
    if columns is not None:
        scores += np.log(np.bincount(labels + 1, minlength=k + 1)[1:] + 1) / 2
    for column in [None] if columns is None else set(columns):
        items = counts.any(0) & (True if columns is None else columns == column)
        smoothed = counts[:, items] + pseudo(counts[:, items])
        scores += has[:, items] @ np.log(smoothed / smoothed.sum(1, keepdims=True)).T
    return np.where(has @ counts.T > 0, scores, -np.inf)


@pytest.mark.parametrize("form", ["table", "baskets", "too large for a table"])
def test_rows_go_to_the_likeliest_cluster(simd, form):
    rng = np.random.default_rng(0)
    if form == "table":
        sets, k = fc.Sets.from_table(fc.datasets.make_table(300, 4, missing=0.3)[0]), 11
    else:
        n_items, k = (40, 5) if form == "baskets" else (100_000, 300)
        baskets = random_sets(rng, 600, n_items, 4)
        sets = fc.Sets.from_baskets([*baskets, set(range(-4000 if k > 5 else -1, 0))])
    labels = rng.integers(-1, k, len(sets)).astype(np.int32)
    labels[-1] = -1
    with start_run() as run:
        found = fit_model(run, sets.rows, sets.encoding, labels, k)[0].likeliest(run, sets.rows)
    scores = likelihoods(sets, labels, k, lambda counts: np.clip(counts.mean() / 2, 1e-3, 1))
    placed = np.isfinite(scores.max(1))
    np.testing.assert_array_equal(found >= 0, placed)
    np.testing.assert_allclose(scores[placed, found[placed]], scores[placed].max(1))


def test_zeros_count_in_a_dense_binary_table(simd):
    rng = np.random.default_rng(0)
    has = rng.random((300, 12)) < 0.5
    sets, labels = fc.Sets.from_matrix(has), rng.integers(0, 9, 300).astype(np.int32)
    with start_run() as run:
        found = fit_model(run, sets.rows, sets.encoding, labels, 9).model.likeliest(run, sets.rows)
    sizes = np.bincount(labels)
    chances = np.stack([has[labels == c].sum(0) + 1 for c in range(9)], axis=1) / (sizes + 2)
    scores = has @ np.log(chances) + ~has @ np.log1p(-chances) + np.log(sizes + 1) / 2
    np.testing.assert_allclose(scores[np.arange(300), found], scores.max(1))


@pytest.mark.parametrize("k", [11, 20_000], ids=["table", "too large for a table"])
def test_handicaps_leave_a_row_out_of_its_own_counts(simd, k):
    rng = np.random.default_rng(0)
    sets = fc.Sets.from_table(rng.integers(0, 5, (200, 12)))
    labels = rng.integers(0, 11, 200).astype(np.int32)
    with start_run() as run:
        model, _, handicaps, _ = fit_model(run, sets.rows, sets.encoding, labels, k)
        found = model.likeliest(run, sets.rows, None, labels, handicaps)
    pseudo, priors = np.clip(20 / k, 1e-3, 1), np.log(np.bincount(labels) + 1) / 2
    for row in range(0, 200, 10):
        others = np.where(np.arange(200) == row, -1, labels)
        scores = likelihoods(sets, others, 11, lambda _: pseudo)[row]
        scores += priors - np.log(np.bincount(others + 1)[1:] + 1) / 2
        assert scores[found[row]] == pytest.approx(scores.max())


@pytest.mark.filterwarnings("ignore:left out column")
def test_beats_one_hot_k_means_and_k_modes_on_public_tables(data_dir):
    scores = []
    for name in ["votes", "mushroom", "zoo", "soybean-small", "breast-cancer"]:
        table = pd.read_csv(data_dir / f"{name}.csv")
        truth = table.pop("class")
        scores.append(adjusted_rand_score(truth, fc.rock(table, truth.nunique()).labels))
    assert np.mean(scores) > 0.77  # the better of the two, k-means, has 0.754


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sizes", [[20, 5, 1], [8, 6, 4, 3, 2, 1], [1] * 12])
def test_uneven_sizes_noise_columns_and_missing_cells(seed, sizes):
    table, truth = fc.datasets.make_table(
        3000, len(sizes), sizes=sizes, noise_columns=12, missing=0.15, random_state=seed
    )
    assert adjusted_rand_score(truth, fc.rock(table, len(sizes)).labels) > 0.93


def test_groups_that_differ_in_how_often_they_say_yes():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 1000)
    answers = rng.random((1000, 40)) < np.array([0.85, 0.45, 0.12])[truth, None]
    assert adjusted_rand_score(truth, fc.rock(answers, 3).labels) > 0.9


def test_overlapping_clusters_do_not_collapse_into_one():
    result = fc.rock(np.random.default_rng(0).integers(0, 5, (4000, 15)), 6)
    assert result.sizes[0] < 2000


@pytest.mark.parametrize(
    ("shares", "n_items"), [([0.8, 0.1, 0.05, 0.03, 0.02], 1000), ([1 / 8] * 8, 5000)]
)
def test_uneven_segments_and_large_catalogues(shares, n_items):
    rng = np.random.default_rng(0)
    truth, orders = rng.choice(len(shares), 6000, p=shares), np.repeat(np.arange(6000), 10)
    own = rng.integers(0, n_items, (len(shares), n_items // 12))
    popular = (n_items ** rng.random(len(orders))).astype(int)
    typical = own[truth[orders], rng.integers(0, own.shape[1], len(orders))]
    sets = fc.Sets.from_pairs(orders, np.where(rng.random(len(orders)) < 0.6, typical, popular))
    assert adjusted_rand_score(truth, fc.rock(sets, len(shares)).labels) > 0.9


def test_baskets_with_best_sellers():
    baskets, truth = fc.datasets.make_baskets(4000, 8)
    labels = fc.rock(baskets, 8).labels
    assert adjusted_rand_score(truth[truth >= 0], labels[truth >= 0]) > 0.95


@pytest.mark.parametrize("item_weights", [None, "idf"])
def test_groceries_give_balanced_segments(data_dir, item_weights):
    lines = (data_dir / "groceries.txt").read_text(encoding="utf-8").splitlines()
    result = fc.rock([line.split(",") for line in lines], 8, item_weights=item_weights)
    assert result.sizes.sum() > 0.99 * len(lines)
    assert result.sizes[0] < 5 * result.sizes[-1]
    assert all(max(lift for _, _, lift in cluster.items[:5]) > 1.5 for cluster in result.describe())


def test_predict_follows_the_fit_and_leaves_strangers_out():
    baskets = [*fc.datasets.make_baskets(3000, 4)[0], set(), {"moon rock"}]
    result = fc.rock(baskets, 4)
    np.testing.assert_array_equal(result.predict(baskets), result.labels)
    assert list(result.labels[-2:]) == list(result.predict([set(), {"anvil"}])) == [-1, -1]


def test_the_scan_is_kept_and_the_best_theta_used():
    table = fc.datasets.make_table(500, 3)[0]
    result = fc.rock(table, 3)
    scan = result.scan
    assert len(scan.thetas) == len(scan.scores) == len(scan.coverage) == len(scan.sizes) > 3
    assert result.theta == result.params["theta"] == scan.thetas[scan.best]
    assert scan.scores[scan.best] == pytest.approx(scan.scores.max())
    assert list(scan.sizes[scan.best]) == list(result.sizes)
    assert f"* {result.theta:g}" in repr(scan)


def test_refinement_is_on_only_when_theta_is_chosen_or_when_asked():
    table, truth = fc.datasets.make_table(600, 3, fidelity=0.6)
    chosen = fc.rock(table, 3, refine=False)
    given = fc.rock(table, 3, theta=chosen.theta)
    refined = fc.rock(table, 3, theta=chosen.theta, refine=True)
    assert given.scan is None and not given.params["refine"]
    np.testing.assert_array_equal(chosen.labels, given.labels)
    assert adjusted_rand_score(truth, refined.labels) > adjusted_rand_score(truth, given.labels)


def test_every_row_is_merged_when_asked():
    table = fc.datasets.make_table(2500, 3)[0]
    assert len(fc.rock(table, 3).sample_indices) == 2000
    assert len(fc.rock(table, 3, sample_size=None).sample_indices) == 2500


def test_the_unit_of_the_weights_does_not_matter():
    table = pd.DataFrame(fc.datasets.make_table(400, 3, fidelity=0.5)[0]).add_prefix("c")
    labels = [
        fc.rock(table, 3, item_weights={c: unit * (i % 3) for i, c in enumerate(table)}).labels
        for unit in (1, 1024)
    ]
    np.testing.assert_array_equal(*labels)


@pytest.mark.parametrize(
    ("baskets", "k", "expected"),
    [
        ([{1}] * 3 + [{2}] * 3, 4, [0, 0, 0, 1, 1, 1]),
        ([{1}, {2}, {3}], 2, [-1, -1, -1]),
        ([{1, 2}] * 5, 2, [0] * 5),
    ],
)
def test_fewer_clusters_than_asked_warn(baskets, k, expected):
    with pytest.warns(fc.ClusteringWarning, match=f"and not {k}"):
        assert list(fc.rock(baskets, k).labels) == expected


def test_a_handful_of_rows():
    assert list(fc.rock([{1, 2}, {1, 2, 3}, {7, 8}, {7, 8, 9}], 2).labels) == [0, 0, 1, 1]
