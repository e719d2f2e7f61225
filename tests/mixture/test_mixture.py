"""`fc.mixture` on inputs whose answers are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid

import fastclust as fc
from fastclust._mixture import api
from fastclust._mixture.family import COVARIANCES
from fastclust.metrics import adjusted_rand
from tests.helpers import assert_same_partition, col
from tests.mixture.inputs import customers
from tests.state import state

V, TWO = col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]
WORDS = np.repeat([["a"] * 3, ["b"] * 3], [6, 2], axis=0)


@pytest.mark.parametrize("X", [V, V + 1.7e9, (V + 1e4).astype(np.float32)])
@pytest.mark.parametrize("covariance", ["full", "diagonal", "spherical"])
def test_variances_do_not_cancel(X, covariance):
    result = fc.mixture(X, 2, covariance=covariance, prior=False)
    assert_same_partition(result.labels, TWO)
    np.testing.assert_allclose(result.covariances.ravel(), 2 / 3, rtol=1e-9)
    assert result.log_likelihood == pytest.approx(-11.45611896, abs=1e-8)
    assert result.bic == pytest.approx(31.87103526, abs=1e-7)


def test_means_are_in_the_columns_units():
    result = fc.mixture(V * 1e-5, 2, prior=False)
    np.testing.assert_allclose(np.sort(result.means.ravel()), [1e-5, 11e-5], rtol=1e-9)
    frame, truth = customers(3000, 3, apart=3)
    result = fc.mixture(frame, 3)
    medians = frame.groupby(result.labels)[list(result.number_columns)].median()
    np.testing.assert_allclose(result.means[:, 0], medians["amount 0"], rtol=0.15)
    np.testing.assert_allclose(result.means[:, 3], medians["amount 3"], atol=150)
    np.testing.assert_allclose(result.covariances[:, 3, 3], 1e6, rtol=0.25)
    np.testing.assert_allclose(result.shares, np.sort(np.bincount(truth))[::-1] / 3000, atol=0.01)


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize(("column", "unit"), [("amount 0", 1e-7), ("amount 2", 12345.6)])
def test_a_columns_unit_changes_no_label(prior, column, unit):
    frame = customers(500, 3)[0]
    rescaled = frame.assign(**{column: frame[column] * unit})
    assert_same_partition(*(fc.mixture(data, 3, prior=prior).labels for data in (frame, rescaled)))


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_a_cluster_of_copies_stays_finite(prior, covariance):
    X = col(0, 0, 0, 10, 11, 12)
    result = fc.mixture(X, 2, prior=prior, covariance=covariance)
    assert_same_partition(result.labels, TWO)
    figures = result.bic, result.covariances, result.probabilities, result.score_rows(X * 1e200)
    assert all(np.isfinite(values).all() for values in figures)


@pytest.mark.parametrize(
    ("data", "weights"),
    [
        (WORDS, None),
        (WORDS[5:7], [6, 2]),
        *((np.where(WORDS == "a", a, b), None) for a, b in [(0, 1), (1, 2), (0, 9)]),
        (np.array([[0, 0, 0], [9, 9, 9]]), [6, 2]),
    ],
)
def test_the_codes_of_categories_do_not_matter(data, weights):
    result = fc.mixture(data, 2, prior=False, sample_weight=weights)
    assert result.log_likelihood == pytest.approx(-4.49868116, abs=1e-7)
    assert result.bic == pytest.approx(23.55345311, abs=1e-7)


def test_new_rows_with_gaps_and_unseen_categories():
    result = fc.mixture(WORDS, 2, prior=False)
    np.testing.assert_allclose(result.predict_proba([[None] * 3]), [[0.75, 0.25]], atol=1e-8)
    assert result.score_rows([[None] * 3]) == pytest.approx(0, abs=1e-12)
    with pytest.warns(fc.ClusteringWarning, match="never saw, in '2'"):
        assert result.predict([["b", "b", "unseen"]]).tolist() == [1]


@pytest.mark.parametrize("seed", range(4))
def test_planted_segments_are_found_as_from_the_truth(seed):
    frame, truth = customers(1500, 3 + seed, seed)
    found, known = fc.mixture(frame, 3 + seed), fc.mixture(frame, init=truth)
    assert adjusted_rand(truth, found.labels) > adjusted_rand(truth, known.labels) - 0.01 > 0.7


def test_the_result_agrees_with_itself():
    frame = customers(800, 3)[0]
    weights = np.arange(800) % 3
    result = fc.mixture(frame, 3, sample_weight=weights)
    np.testing.assert_array_equal(result.predict(frame), result.labels)
    np.testing.assert_array_equal(result.predict_proba(frame), result.probabilities)
    np.testing.assert_array_equal(result.probabilities.argmax(axis=1), result.labels)
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1)
    assert result.score_rows(frame) @ weights == pytest.approx(result.log_likelihood)
    assert fc.mixture(frame, init=result, sample_weight=weights).n_iter < 10


def test_the_density_of_a_logged_and_limited_column_adds_up_to_one():
    rng = np.random.default_rng(0)
    X = np.exp(rng.standard_t(4, (2000, 1)))
    result, grid = fc.mixture(X, 2), np.geomspace(1e-12, 1e40, 200_000)
    assert "logs of" in repr(result)
    assert trapezoid(np.exp(result.score_rows(grid[:, None])), grid) == pytest.approx(1, abs=2e-3)


def test_an_odd_row_scores_lowest():
    frame = customers(1000, 3, missing=0)[0]
    result = fc.mixture(frame, 3)
    frame.loc[7, "amount 1"] = 1e4
    assert result.score_rows(frame).argmin() == 7


def test_weights_are_copies_and_shares_are_scaled_up():
    frame = customers(300, 3)[0]
    counts = np.random.default_rng(0).integers(4, size=300)
    weighted = fc.mixture(frame, 3, sample_weight=counts, tol=1e-9)
    copied = fc.mixture(frame.iloc[np.repeat(np.arange(300), counts)], 3, tol=1e-9)
    assert weighted.bic == pytest.approx(copied.bic, rel=1e-6)
    assert_same_partition(weighted.labels.repeat(counts), copied.labels)
    as_shares = fc.mixture(frame, 3, sample_weight=np.full(300, 1 / 300))
    assert_same_partition(as_shares.labels, fc.mixture(frame, 3).labels)


def test_a_heavy_row_of_a_large_table_is_not_missed():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60_000, 2)), np.ones(60_000)
    X[123], weights[123] = 9, 20_000
    assert fc.mixture(X, 2, sample_weight=weights).sizes.tolist() == [59_999, 1]


def structureless(kind, rng, n_rows):
    if kind == "gaussian":
        return rng.normal(size=(n_rows, 4)) @ rng.normal(size=(4, 4))
    if kind == "uniform":
        return rng.random((n_rows, 2))
    if kind == "counts":
        return rng.negative_binomial([1, 1, 2], [0.3, 0.1, 0.02], (n_rows, 3))
    table = pd.DataFrame({f"c{j}": rng.choice(list("abcd"), n_rows) for j in range(4)})
    amount = rng.normal(size=n_rows)
    return table.assign(again=table["c0"].str.upper(), metres=amount, feet=amount / 0.3048)


@pytest.mark.parametrize(("seed", "n_rows"), [(0, 150), (1, 600), (2, 2500)])
@pytest.mark.parametrize("kind", ["gaussian", "uniform", "counts", "repeated column"])
def test_no_structure_gives_one_cluster(kind, seed, n_rows):
    result = fc.mixture(structureless(kind, np.random.default_rng(seed), n_rows))
    assert result.n_clusters == result.scan.best == 1
    assert "no clusters" in repr(result.scan)


@pytest.mark.parametrize("k", [2, 3, 5, 7, 10])
def test_the_planted_number_is_chosen(k):
    result = fc.mixture(customers(2000, k, k, apart=2)[0])
    scan = result.scan
    assert result.n_clusters == scan.best == scan.candidates[scan.scores.argmin()] == k
    assert {k - 1, k + 1} <= set(scan.to_frame()["k"])


@pytest.mark.parametrize(("n_rows", "d", "k"), [(600, 24, 8), (1500, 3, 20)])
def test_clear_clusters_of_few_rows_are_all_counted(n_rows, d, k):
    rng, truth = np.random.default_rng(0), np.arange(n_rows) % k
    X = rng.normal(0, 60 / d, (k, d))[truth] + rng.normal(size=(n_rows, d))
    assert adjusted_rand(truth, fc.mixture(X).labels) > 0.97


@pytest.mark.parametrize("k", [4, 9])
@pytest.mark.parametrize("kind", ["gaussian", "counts", "repeated column"])
def test_no_cluster_is_left_empty(kind, k):
    data = structureless(kind, np.random.default_rng(0), 300)
    result = fc.mixture(data, k)
    assert result.n_clusters == k
    np.testing.assert_array_equal(result.predict(data), result.labels)


@pytest.mark.parametrize("data", [col(1, 1, 1, 2, 2, 2), WORDS[3:], WORDS[3:, :1]])
def test_more_clusters_than_distinct_rows(data):
    with pytest.warns(fc.ClusteringWarning, match="Only 2 of the 4"):
        assert_same_partition(fc.mixture(data, 4).labels, TWO[: len(data)])


@pytest.mark.parametrize("data", [np.full((30, 2), 0.1), col(5), {"a": ["x"], "b": [None]}])
@pytest.mark.parametrize("k", [1, None])
def test_rows_that_are_all_equal(data, k):
    result = fc.mixture(data, k)
    assert not result.labels.any() and np.isfinite(result.bic)


@pytest.mark.parametrize("k", [3, 5])
def test_clusters_that_the_rows_lack_do_not_spoil_the_density(k):
    X = np.random.default_rng(0).normal(size=(8000, 1))
    found = fc.mixture(X, k)
    assert found.n_clusters == k
    assert found.log_likelihood > fc.mixture(X, 1).log_likelihood - 0.01 * len(X)


@pytest.mark.parametrize(
    ("column", "k"),
    [
        (lambda rng: rng.normal(size=3000), 12),
        (lambda rng: rng.normal(size=3000).round(1), 12),
        (lambda rng: rng.integers(0, 40, 3000).astype(str), 30),
    ],
)
def test_filling_one_cluster_empties_no_other(column, k):
    data = {"only": column(np.random.default_rng(3))}
    result = fc.mixture(data, k, covariance="tied", n_init=1, random_state=3)
    assert result.n_clusters == k
    np.testing.assert_array_equal(result.predict(data), result.labels)


def test_a_cluster_that_init_leaves_empty_takes_no_density_with_it():
    X = np.random.default_rng(0).normal(size=(3000, 1))
    with pytest.warns(fc.ClusteringWarning, match="init left some empty"):
        result = fc.mixture(X, init=np.arange(3000) % 3 * (np.arange(3000) > 200))
    grid = np.linspace(-4, 4, 801)
    assert trapezoid(np.exp(result.score_rows(grid[:, None])), grid) == pytest.approx(1, abs=0.01)
    assert result.n_parameters == 3 * result.n_clusters - 1


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_extreme_scales(scale):
    assert_same_partition(fc.mixture(V * scale, 2).labels, TWO)


def test_how_columns_are_read():
    frame = customers(600, 3, missing=0)[0]
    rng = np.random.default_rng(0)
    frame["region"] = frame["kind 3"] < "level 2"
    frame["stars"] = rng.integers(1, 6, 600)
    frame["refund"] = np.where(rng.random(600) < 0.8, 0, rng.normal(50, 5, 600))
    result = fc.mixture(frame, 3)
    assert "logs of 'amount 0'; left out 'region'" in repr(result)
    assert result.number_columns == ("amount 0", "amount 1", "amount 2", "amount 3", "refund")
    np.testing.assert_allclose(result.means[:, -1], 50, atol=3)  # of those that got one
    readings = {"amount 0": "number", "amount 1": "log", "stars": "number", "region": "category"}
    result = fc.mixture(frame, 3, read_as=readings)
    assert "logs of 'amount 1'\n" in repr(result) and "stars" in result.number_columns


def test_markers_and_chosen_columns():
    frame = customers(300, 3)[0]
    marked = frame.fillna({"kind 0": "?", "amount 1": -999}).assign(other=np.arange(300) % 7)
    result = fc.mixture(marked, 3, columns=list(frame), missing=["?", -999])
    assert result.log_likelihood == fc.mixture(frame, 3).log_likelihood


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_wide_rows(covariance):
    rng = np.random.default_rng(0)
    truth = np.arange(240) % 4
    X = (0.6 * rng.normal(size=(4, 500))[truth] + rng.normal(size=(240, 500))).astype(np.float32)
    X[rng.random(X.shape) < 0.02] = np.nan
    result = fc.mixture(X, 4, covariance=covariance)
    assert adjusted_rand(truth, result.labels) == 1 and "principal axes" in repr(result)
    means = [np.nanmean(X[result.labels == c], axis=0) for c in range(4)]
    np.testing.assert_allclose(result.means, means, atol=0.2)
    assert result.covariances.shape[:2] == (4, 500)
    X[5] = 3 * rng.normal(size=500)
    assert result.score_rows(X).argmin() == 5


def test_more_columns_than_rows_without_a_prior():
    truth = np.arange(30) % 2
    X = np.random.default_rng(0).normal(3 * truth[:, None], size=(30, 60))
    result = fc.mixture(X, 2, prior=False)
    assert adjusted_rand(truth, result.labels) == 1 and np.isfinite(result.bic)


def test_a_large_table_is_searched_on_a_sample_and_keeps_a_small_far_cluster():
    rng = np.random.default_rng(0)
    sizes = [50_000, 49_900, 100]
    X = np.repeat([[0, 0], [20, 0], [10, 100]], sizes, axis=0) + rng.normal(size=(100_000, 2))
    for seed in range(3):
        result = fc.mixture(X, 3, random_state=seed)
        assert result.sizes.tolist() == sizes and "sample" in result.notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_far_rows_take_no_cluster_from_blobs_that_touch(seed):
    rng, truth = np.random.default_rng(seed), np.arange(1800) % 6
    X = 3.5 * np.r_[np.eye(3), -np.eye(3)][truth] + rng.normal(size=(1800, 3))
    X[:18] *= 30
    for result in (fc.mixture(X, 6, random_state=seed), fc.mixture(X, init=truth)):
        assert adjusted_rand(truth, result.labels) > 0.9


def test_many_probabilities_are_computed_when_asked_for(monkeypatch):
    frame = customers(300, 3)[0]
    kept = fc.mixture(frame, 3)
    monkeypatch.setattr(api, "_KEPT_PROBABILITIES", 100)
    result, stale = fc.mixture(frame, 3), fc.mixture(frame, 3)
    assert result.kept_probabilities is None
    np.testing.assert_array_equal(result.probabilities, kept.probabilities)
    with pytest.raises(AttributeError, match="predict_proba"):
        _ = pickle.loads(pickle.dumps(result)).probabilities
    frame.loc[0, "amount 1"] = 5.0
    with pytest.raises(ValueError, match="has changed"):
        _ = stale.probabilities


def test_rows_that_do_not_fit_in_memory_are_encoded_again(monkeypatch):
    frame = customers(300, 3)[0]
    monkeypatch.setattr("fastclust._mixture.model._CELLS_PER_BLOCK", 1000)
    expected = state(fc.mixture(frame, 3))
    monkeypatch.setattr(api, "_KEPT_BYTES", 5000)
    assert state(fc.mixture(frame, 3)) == expected


def test_starts_take_turns_where_memory_is_short():
    codes = np.random.default_rng(0).integers(200, size=(20, 1000))
    table = {f"kind {c}": own for c, own in enumerate(codes)}
    options = {"n_init": 4, "read_as": dict.fromkeys(table, "category"), "memory": "5MB"}
    one, many = (state(fc.mixture(table, 9, n_threads=count, **options)) for count in (1, 4))
    assert many == one


@pytest.mark.parametrize("seed", [29, 30, 87])
def test_labels_are_the_models_after_empty_clusters_are_dropped(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 2)) * [1, 1e20]
    X[rng.random(30) < 0.6, 1] = np.nan  # these rows are all but tied between clusters
    X = np.c_[X, rng.poisson(1, (30, 2))]
    with pytest.warns(fc.ClusteringWarning, match="could be formed"):
        result = fc.mixture(X, 29, covariance="spherical", prior=False)
    np.testing.assert_array_equal(result.predict(X), result.labels)


def categories_of(truth, rng):
    k, shape = truth.max() + 1, (6, len(truth))
    codes = np.where(rng.random(shape) < 0.9, truth, rng.integers(k, size=shape))
    return {f"c{j}": [f"v{code}" for code in column] for j, column in enumerate(codes)}


@pytest.mark.parametrize("k", [12, None])
@pytest.mark.parametrize("share_of_first", [0, 0.2])
def test_one_far_number_leaves_clusters_of_categories_alone(k, share_of_first):
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(600) < share_of_first, 0, np.arange(600) % 12)
    table = categories_of(truth, rng)
    table["x"] = np.r_[6, rng.normal(size=599)]  # by it, small clusters look like mere scatter
    assert adjusted_rand(truth, fc.mixture(table, k).labels) > 0.97


def test_numbers_of_noise_do_not_hide_many_clusters_of_categories():
    rng, truth = np.random.default_rng(0), np.arange(1500) % 25
    table = categories_of(truth, rng) | {name: rng.normal(size=1500) for name in "xyz"}
    assert adjusted_rand(truth, fc.mixture(table).labels) > 0.97


def test_scattered_numbers_do_not_hide_many_clusters_of_categories():
    rng, truth = np.random.default_rng(3), np.arange(800) % 20
    spreads = np.where(np.arange(800) < 32, 3, 1)
    table = categories_of(truth, rng) | {name: rng.normal(0, spreads) for name in "xyz"}
    assert adjusted_rand(truth, fc.mixture(table).labels) > 0.9


def test_columns_of_noise_do_not_hide_a_grid_of_clusters():
    truth, X = np.arange(1120) % 14, np.random.default_rng(0).normal(size=(1120, 6))
    X[:, :2] += 8 * np.c_[truth % 4, truth // 4]
    assert adjusted_rand(truth, fc.mixture(X).labels) > 0.97


def test_scattered_rows_take_none_of_a_few_clusters():
    truth = np.arange(300) % 3
    for rng in map(np.random.default_rng, range(16)):
        X = rng.normal(size=(300, 6)) + 7 * rng.normal(size=(3, 6))[truth]
        X[:24] = rng.normal(0, 1.5 * X.std(axis=0), (24, 6))
        assert adjusted_rand(truth[24:], fc.mixture(X, 3).labels[24:]) > 0.97


def test_a_start_from_rows():
    frame, truth = customers(600, 3, missing=0, apart=4)
    rows = frame.iloc[np.unique(truth, return_index=True)[1], ::-1]
    assert adjusted_rand(truth, fc.mixture(frame, init=rows).labels) > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance": "diag"}, "'diagonal'"),
        ({"n_clusters": 7}, "only 6"),
        ({"n_clusters": 3, "init": TWO}, "init has 2 clusters"),
        ({"init": TWO[1:]}, "init"),
        ({"read_as": {0: "logs"}}, "read_as"),
        ({"read_as": {"x": "log"}}, "lacks the columns"),
        ({"data": V * np.nan}, "every cell"),
        ({"data": V + col(0, 0, np.inf, 0, 0, 0)}, "infinity in row 2"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fc.mixture(**{"data": V} | options)


def test_covariances_that_cannot_fit_are_refused_at_once():
    with pytest.raises(MemoryError, match="covariance='diagonal'"):
        fc.mixture(np.random.default_rng(0).random((20, 300)), 5, prior=False, memory="10MB")


def test_public_tables(data_dir):
    scores = []
    for path in sorted((data_dir / "tables").glob("*.csv")):
        table = pd.read_csv(path)
        truth = table.pop("class")
        scores.append(adjusted_rand(truth, fc.mixture(table, truth.nunique()).labels))
    assert np.mean(scores) > 0.58


def test_seeds_agree_on_a_census(data_dir):
    table = pd.read_csv(data_dir / "adult.csv").drop(columns="class")
    first, *others = (fc.mixture(table, 5, random_state=seed).labels for seed in range(4))
    assert min(adjusted_rand(first, labels) for labels in others) > 0.9


@pytest.mark.parametrize("n_rows", [4, 5, 6, 9, 12])
def test_a_few_rows_do_not_each_become_a_cluster(n_rows):
    truth = np.arange(n_rows) % 2
    points = 12 * truth[:, None] + np.random.default_rng(1).normal(size=(n_rows, 3))
    assert fc.metrics.adjusted_rand(truth, fc.mixture(points).labels) == 1


@pytest.mark.parametrize("n_columns", [1, 3])
def test_survey_weights_and_repeated_rows_do_not_inflate_k(n_columns):
    rng = np.random.default_rng(0)
    points = 12 * (np.arange(60) % 2)[:, None] + rng.normal(size=(60, n_columns))
    assert fc.mixture(points, sample_weight=rng.uniform(500, 1500, 60)).n_clusters == 2
    assert fc.mixture(points.repeat(10, axis=0)).n_clusters == 2


def test_survey_weights_make_no_clusters_of_random_answers():
    rng = np.random.default_rng(0)
    answers = {question: rng.choice(list("abcd"), 300) for question in "uvwxyz"}
    assert fc.mixture(answers, sample_weight=rng.uniform(500, 1500, 300)).n_clusters == 1


def test_groups_in_one_column_are_not_lost_in_the_noise_of_many():
    rng = np.random.default_rng(1)
    truth, X = rng.integers(3, size=1000), rng.normal(size=(1000, 20))
    X[:, 0] += 20 * truth
    assert fc.metrics.adjusted_rand(truth, fc.mixture(X)) == 1


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_heavy_tails_in_many_columns_are_one_cluster(seed):
    assert fc.mixture(np.random.default_rng(seed).standard_t(3, (800, 12))).n_clusters == 1
