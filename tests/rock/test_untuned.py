"""`fc.rock` given only the number of clusters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._rock.recipe import Recipe, Tally
from fastclust._rock.refinement import Refiner
from tests.rock.inputs import random_sets


def estimate(sets, labels, k, weights=None):
    with start_run() as run:
        recipe = Recipe.of(sets.rows, sets.encoding)
        refiner = Refiner(run, sets.rows, recipe, None, weights).with_evidence(labels, k)
        return refiner.recipe, refiner.estimate(labels, k).model()


def likeliest(model, *arguments):
    with start_run() as run:
        return model.likeliest(run, *arguments)


def likelihoods(sets, labels, k, strengths, weights=None):
    """Each row's log-likelihood in each cluster, straight from the definition."""
    has = np.zeros((len(sets), sets.n_items))
    has[np.repeat(np.arange(len(sets)), np.diff(sets.rows.indptr)), sets.rows.indices] = 1
    weights = np.ones(len(sets)) if weights is None else weights
    counts = np.stack([weights[labels == c] @ has[labels == c] for c in range(k)])
    columns, overall = sets.encoding.item_columns, weights @ has
    scores = np.zeros((len(sets), k))
    if columns is None:
        columns, overall = np.zeros(sets.n_items), overall > 0
    else:
        scores += np.log(np.bincount(labels + 1, weights, k + 1)[1:] + 1) / 2
    for column, strength in enumerate(strengths):
        items = columns == column
        smoothed = counts[:, items] + strength * overall[items] / overall[items].sum()
        chances = (smoothed / smoothed.sum(1, keepdims=True))[:, counts[:, items].any(0)]
        scores += has[:, items & counts.any(0)] @ np.log(chances).T
    return np.where(has @ counts.T > 0, scores, -np.inf)


@pytest.mark.parametrize("form", ["table", "weighted", "baskets", "too large for a table"])
def test_rows_go_to_the_likeliest_cluster(simd, form):
    rng = np.random.default_rng(0)
    if form in ("table", "weighted"):
        sets, k = fc.Sets.from_table(fc.datasets.make_table(300, 4, missing=0.3)[0]), 11
    else:
        n_items, k = (40, 5) if form == "baskets" else (100_000, 300)
        baskets = random_sets(rng, 600, n_items, 4)
        sets = fc.Sets.from_baskets([*baskets, set(range(-4000 if k > 5 else -1, 0))])
    labels = rng.integers(-1, k, len(sets)).astype(np.int32)
    labels[-1] = -1
    weights = rng.integers(0, 4, 300) * 0.7 if form == "weighted" else None
    recipe, model = estimate(sets, labels, k, weights)
    found, scores = (
        likeliest(model, sets.rows),
        likelihoods(sets, labels, k, recipe.strengths, weights),
    )
    placed = np.isfinite(scores.max(1))
    np.testing.assert_array_equal(found >= 0, placed)
    np.testing.assert_allclose(scores[placed, found[placed]], scores[placed].max(1))


def test_zeros_count_in_a_dense_binary_table(simd):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 9, 300).astype(np.int32)
    has = rng.random((300, 12)) < rng.uniform(0.2, 0.8, (9, 12))[labels]
    sets = fc.Sets.from_matrix(has)
    recipe, model = estimate(sets, labels, 9)
    sizes, strengths = np.bincount(labels), recipe.strengths[:, None]
    counts = np.stack([has[labels == c].sum(0) for c in range(9)], axis=1)
    chances = (counts + strengths * (has.sum(0)[:, None] + 0.5) / 301) / (sizes + strengths)
    scores = has @ np.log(chances) + ~has @ np.log1p(-chances) + np.log(sizes + 1) / 2
    np.testing.assert_allclose(scores[np.arange(300), likeliest(model, sets.rows)], scores.max(1))


@pytest.mark.parametrize("k", [11, 20_000], ids=["table", "too large for a table"])
def test_handicaps_leave_a_row_out_of_its_own_counts(simd, k):
    rng = np.random.default_rng(0)
    sets = fc.Sets.from_table(rng.integers(0, 5, (200, 12)))
    labels = rng.integers(0, 11, 200).astype(np.int32)
    recipe = estimate(sets, labels, k)[0]
    with start_run() as run:
        found = Refiner(run, sets.rows, recipe, rng).drawn(labels, k, np.zeros(1))
    priors = np.log(np.bincount(labels) + 1) / 2
    for row in range(0, 200, 10):
        others = np.where(np.arange(200) == row, -1, labels)
        scores = likelihoods(sets, others, 11, recipe.strengths)[row]
        scores += priors - np.log(np.bincount(others + 1)[1:] + 1) / 2
        assert scores[found[row]] == pytest.approx(scores.max())


def log_chance(recipe, has, weights, row, members):
    """Of a row's items in the cluster of these members, less one copy of the row; and in all."""
    counts, in_all = (weights * members) @ has - has[row], weights @ has
    strengths = recipe.strengths[recipe.column_of]
    if recipe.kind == "yes or no":
        overall, size = (in_all + 0.5) / (weights.sum() + 1), weights @ members
        yes = (counts + strengths * overall) / (size + strengths)
        no = 1 - (counts + has[row] + strengths * overall) / (size + strengths)
        return np.log(np.where(has[row], yes / overall, no / (1 - overall))) @ recipe.weights
    same = recipe.column_of[:, None] == recipe.column_of
    overall = in_all / (same @ in_all)
    base = np.full(len(overall), 1 / len(overall)) if recipe.kind == "baskets" else overall
    relative = recipe.weights * (same @ in_all) / (same @ (in_all * recipe.weights))
    rooms = same @ (relative * (counts + has[row] + strengths * base)) - relative
    chances = (counts + strengths * base) / rooms
    return np.log(chances / overall) @ (recipe.weights * has[row])


@pytest.mark.parametrize("item_weights", [None, "idf"])
@pytest.mark.parametrize("kind", ["table", "baskets", "yes or no"])
def test_a_cluster_fits_as_its_rows_do_without_themselves(simd, kind, item_weights):
    rng = np.random.default_rng(0)
    if kind == "table":
        codes = rng.integers(0, 4, (90, 6)) * [1, 1, 1, 1, 1, 0]
        sets = fc.Sets.from_table(codes, item_weights=item_weights)
    elif kind == "baskets":
        sets = fc.Sets.from_baskets(random_sets(rng, 90, 60, 4), item_weights=item_weights)
    else:
        sets = fc.Sets.from_matrix(rng.random((90, 9)) < 0.4, item_weights=item_weights)
    labels, weights = rng.integers(-1, 3, 90).astype(np.int32), rng.uniform(1, 3, 90)
    has = np.zeros((90, sets.n_items))
    has[sets.rows.row_of_each, sets.rows.indices] = 1
    recipe = estimate(sets, labels, 3, weights)[0]
    assert recipe.kind == kind
    with start_run() as run:
        fits = Refiner(run, sets.rows, recipe, rng, weights).estimate(labels, 3).fits()
    for cluster in range(3):
        members = labels == cluster
        share = np.log((weights @ members + 1) / (weights.sum() + 4))
        by_row = [log_chance(recipe, has, weights, row, members) for row in np.flatnonzero(members)]
        assert fits[cluster] == pytest.approx(weights[members] @ (share + np.array(by_row)))


def test_the_background_is_mostly_even_and_partly_what_no_cluster_owns(simd):
    rng = np.random.default_rng(0)
    sets = fc.Sets.from_baskets(random_sets(rng, 90, 60, 4))
    labels = rng.integers(-1, 3, 90).astype(np.int32)
    has = np.zeros((90, sets.n_items))
    has[sets.rows.row_of_each, sets.rows.indices] = 1
    counts = np.stack([has[labels == c].sum(0) for c in range(3)])
    owners, in_all = (counts / (counts.sum(1, keepdims=True) + 10)).argmax(0), has.sum(0)
    owned = counts[owners, np.arange(sets.n_items)]
    unowned = (in_all - owned) / (has.sum() - counts.sum(1)[owners] * (owned > 0) + 1)
    chances = 0.75 / sets.n_items + 0.25 * unowned / unowned.sum()
    share = np.log((np.sum(labels < 0) + 1) / 94)
    recipe = Recipe.of(sets.rows, sets.encoding).with_background()
    with start_run() as run:
        fits = Refiner(run, sets.rows, recipe, rng).estimate(labels, 3).fits()
    assert fits[3] == pytest.approx(
        (has[labels < 0] @ np.log(chances * has.sum() / in_all) + share).sum()
    )


def test_clusters_are_drawn_by_their_chances(simd):
    sets = fc.Sets.from_table(np.zeros((4000, 1), int))
    labels = (np.arange(4000) < 400).astype(np.int32)
    with start_run() as run:
        recipe = Recipe.of(sets.rows, sets.encoding)
        drawn = Refiner(run, sets.rows, recipe, np.random.default_rng(0)).drawn(
            labels, 2, np.ones(1)
        )
    assert drawn.mean() == pytest.approx(1 / (1 + 3), abs=0.03)  # by the roots of the sizes


@pytest.mark.parametrize("k", [5, 70])
def test_lumping_the_items_of_one_basket_changes_no_draw(simd, k):
    rng = np.random.default_rng(0)
    baskets = [{-1, *(5000 ** rng.random(n)).astype(int)} for n in rng.integers(1, 20, 300)]
    sets = fc.Sets.from_baskets([*baskets, {-2}, {-3, -4}, set()])
    labels = np.append(rng.integers(-1, k, 300), [-1, 1, -1]).astype(np.int32)
    recipe = estimate(sets, labels, k)[0]
    with start_run() as run:
        lumped, plain = (
            Refiner(run, sets.rows, recipe, np.random.default_rng(0), weights).drawn(
                labels, k, np.ones(1)
            )
            for weights in (None, np.ones(303))
        )
    np.testing.assert_array_equal(lumped, plain)
    assert (lumped != labels).mean() > 0.5 and list(lumped[-3:]) == [-1, 1, -1]


@pytest.mark.parametrize("weed_at", [None, 40])
def test_thetas_side_by_side_give_what_they_do_in_turn(weed_at):
    baskets = fc.datasets.make_baskets(300, 4)[0]
    together, in_turn = (
        fc.rock(baskets, 4, weed_at=weed_at, n_threads=3, memory=memory) for memory in (1e9, 1e7)
    )
    np.testing.assert_array_equal(together.scan.scores, in_turn.scan.scores)
    np.testing.assert_array_equal(together.merges, in_turn.merges)


@pytest.mark.parametrize("k", [1, 63, 64])
def test_items_are_counted_by_group(simd, k):
    rng = np.random.default_rng(0)
    rows = fc.Sets.from_baskets(random_sets(rng, 300, 50, 4)).rows
    labels, weights = rng.integers(-1, k, 300).astype(np.int32), rng.integers(0, 3, 300) / 4
    expected = np.zeros((rows.n_items, k + 1))
    np.add.at(expected, (rows.indices, labels[rows.row_of_each]), weights[rows.row_of_each])
    with start_run() as run:
        tally = Tally.of(run, rows, labels, k, weights)
    np.testing.assert_array_equal(tally[:3], [*expected.nonzero(), expected[expected > 0]])
    np.testing.assert_array_equal(tally.sizes, np.bincount(labels % (k + 1), weights, k + 1))


def test_refining_repeats_the_model_until_no_row_moves(simd):
    rng = np.random.default_rng(0)
    sets = fc.Sets.from_table(fc.datasets.make_table(300, 4, missing=0.5)[0])
    start = labels = rng.integers(0, 4, 300).astype(np.int32)
    with start_run() as run:
        refiner = Refiner(run, sets.rows, Recipe.of(sets.rows, sets.encoding), rng)
        for _ in range(40):
            labels = refiner.estimate(labels, 4).model().likeliest(run, sets.rows)
        found = refiner.refine(start, 4)
        halves = refiner.drawn(start, 4, np.ones(3), within_pairs=True)
    assert found.is_stable and np.array_equal(found.labels, labels)
    assert np.array_equal(halves >> 1, start >> 1) and not np.array_equal(halves, start)


def test_columns_that_say_nothing_get_a_strong_prior():
    table, truth = fc.datasets.make_table(1000, 4, noise_columns=5)
    strengths = estimate(fc.Sets.from_table(table), truth, 4)[0].strengths
    assert strengths[:-5].max() < 10 < strengths[-5:].min()


def read_table(path):
    table = pd.read_csv(path)
    return table, table.pop("class")


@pytest.mark.filterwarnings("ignore:left out column")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "least"), [("soybean-small", 1), ("zoo", 0.92)])
def test_purity_holds_as_k_grows(data_dir, name, least, seed):
    table, truth = read_table(data_dir / f"{name}.csv")
    for k in (8, 10, 14):
        result = fc.rock(table, k, random_state=seed)
        assert result.n_clusters == k and fc.metrics.purity(truth, result.labels) >= least


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["table", "baskets"])
def test_rare_values_empty_no_cluster(form, seed):
    codes = np.random.default_rng(seed).zipf(1.5, (300, 40)) % 50
    sets = fc.Sets.from_table(codes) if form == "table" else fc.Sets.from_baskets(codes)
    result = fc.rock(sets, 24, random_state=seed)
    assert result.n_clusters == 24
    np.testing.assert_array_equal(result.predict(sets), result.labels)


@pytest.mark.parametrize("seed", range(3))
def test_as_many_clusters_as_distinct_rows(seed):
    distinct = np.unique(np.random.default_rng(seed).integers(3, size=(12, 4)), axis=0)
    table = distinct.repeat(np.arange(len(distinct)) * 3 + 1, axis=0)
    assert fc.rock(table, len(distinct), random_state=seed).n_clusters == len(distinct)


@pytest.mark.parametrize("seed", range(3))
def test_outliers_do_not_swell_a_small_segment(seed):
    sizes = [0.995 / 3] * 3 + [0.005]
    baskets, truth = fc.datasets.make_baskets(20_000, 4, sizes=sizes, random_state=seed)
    result = fc.rock(baskets, 4, random_state=seed)
    assert (result.labels[truth < 0] < 0).mean() > 0.8
    assert result.sizes[3] < 120 and (result.labels[truth == 3] == 3).mean() > 0.9
    np.testing.assert_array_equal(result.predict(baskets), result.labels)


@pytest.mark.parametrize("form", ["table", "baskets"])
def test_heavy_items_make_no_outliers(form):
    if form == "baskets":
        data, truth = fc.datasets.make_baskets(3000, 4)
    else:
        data, truth = fc.datasets.make_table(600, 4)
        data[:30], truth[:30] = (
            np.random.default_rng(0).integers(data.max() + 1, size=data[:30].shape),
            -1,
        )
    is_noise = fc.rock(data, 4, item_weights="idf").labels < 0
    assert is_noise[truth < 0].mean() > 0.8 and is_noise[truth >= 0].mean() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_the_background_starves_no_cluster_of_a_few_baskets(data_dir, seed):
    lines = (data_dir / "retail.txt").read_text(encoding="utf-8").splitlines()[:500]
    result = fc.rock([line.split() for line in lines], 5, random_state=seed)
    assert (result.labels < 0).mean() <= 0.25 and result.sizes[2] >= 10


def test_seeds_agree_on_a_census(data_dir):
    sets = fc.Sets.from_table(read_table(data_dir / "adult.csv")[0])
    first, *others = (fc.rock(sets, 5, random_state=seed).labels for seed in range(4))
    assert min(adjusted_rand_score(first, labels) for labels in others) > 0.9


def test_public_tables_are_well_clustered_and_nearly_free_of_noise(data_dir):
    scores = []
    for table, truth in map(read_table, sorted((data_dir / "tables").glob("*.csv"))):
        labels = fc.rock(table, truth.nunique()).labels
        assert (labels < 0).mean() < 0.02
        scores.append(adjusted_rand_score(truth, labels))
    assert np.mean(scores) > 0.53


def test_weights_decide_which_groups_get_clusters():
    table, truth = fc.datasets.make_table(3000, 4)
    for ignored in range(2):
        weights = np.where(truth == ignored, 1e-3, 1234.5)
        labels = fc.rock(table, 3, sample_weight=weights).labels
        assert adjusted_rand_score(truth[truth != ignored], labels[truth != ignored]) > 0.98


def test_binned_measures_are_described_in_their_own_units():
    codes, truth = fc.datasets.make_table(600, 2)
    gains = np.where(truth, 0, 5000 + np.arange(600) * 1.5)
    description = fc.rock(pd.DataFrame(codes[:, :4]).assign(gain=gains), 2).describe()
    lines = [line.split()[:2] for line in description.to_text(10).splitlines()]
    assert ["gain", "0"] in lines and "gain <" not in repr(description)
    assert description.by_column.sizes.tolist() == description.sizes.tolist()
    assert "overall" in description._repr_html_() and "lift" in description.to_frame()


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
