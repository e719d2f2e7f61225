"""The core's steps, beside the slow reference."""

import numpy as np
import pytest
from scipy import special

from fastclust._base.run import start_run
from fastclust._centers.lloyd import choose_start, lloyd
from fastclust._centers.steps import Rows
from fastclust._inputs.item_rows import ItemRows
from fastclust._mixture.components import Cells
from fastclust._mixture.em import Em, climb
from fastclust._mixture.evidence import choose_strengths
from fastclust._mixture.family import COVARIANCES, Family
from fastclust._native import mixture as core
from fastclust._native.run import simd_levels
from tests.reference import mixture as reference

# Clusters, numbers and columns of categories, on both sides of the widths of vectors and pairs.
SHAPES = [(1, 1, 0), (3, 0, 3), (2, 2, 1), (5, 5, 2), (9, 7, 0), (17, 4, 1)]
STRENGTHS = 0.3 * 3 ** np.arange(10)


def problem(k, d, n_coded, n_rows=None, has_gaps=True):
    rng, n_rows = np.random.default_rng(k), n_rows or 30 * k + 7
    labels = np.arange(n_rows, dtype=np.int32) % k
    numbers = rng.normal(size=(k, d))[labels] + rng.normal(size=(n_rows, d)) @ rng.random((d, d))
    numbers += 0.3 * rng.normal(size=numbers.shape)
    if has_gaps:
        numbers[rng.random(numbers.shape) < 0.25 * rng.integers(2, size=(n_rows, 1))] = np.nan
        numbers[3] = np.nan
    codes = rng.integers(3, size=(n_rows, n_coded)) + 3 * np.arange(n_coded)
    items = [row[rng.random(n_coded) < 0.8] for row in codes]
    indptr = np.cumsum([0, *map(len, items)])
    listed = ItemRows(
        indptr=indptr, indices=np.concatenate(items).astype("i4"), n_items=3 * n_coded
    )
    cells = Cells(numbers, listed if n_coded else None, rng.random(n_rows) * 3)
    return cells, items, labels, np.repeat(np.arange(n_coded, dtype=np.int32), 3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("covariance", "has_prior"), [*((c, True) for c in COVARIANCES), ("full", False)]
)
def test_each_step_is_the_references(shape, covariance, has_prior):
    k, d, _ = shape
    cells, items, labels, column_of = problem(*shape, n_rows=10 * k + 7 if has_prior else None)
    family = Family(covariance, has_prior, np.zeros(d), column_of)
    with start_run() as run:
        model, prior = Em(run, family, cells, None).start(labels, k)
        for _ in range(2 if k < 9 else 1):
            rows = cells.numbers, items, cells.weights, column_of
            log_likelihood, chances, expected = reference.step(model, *rows, covariance, prior)
            scores = model.score(run, cells, prior.blur, probabilities=True)
            np.testing.assert_allclose(scores.probabilities, chances, atol=1e-9)
            np.testing.assert_array_equal(scores.labels, scores.probabilities.argmax(axis=1))
            sums = model.sum_up(run, cells, prior.blur)
            assert sums.log_likelihood == pytest.approx(log_likelihood, rel=1e-11)
            model = family.maximize(run, model, sums, prior)
            found = (
                np.exp(model.log_shares),
                model.means,
                model.covariances,
                np.exp(model.log_chances),
            )
            for ours, theirs in zip(found, expected, strict=True):
                np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES[1:])
@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("has_prior", [True, False])
def test_the_objective_never_falls(shape, covariance, has_prior):
    k, d, _ = shape
    cells, _, labels, column_of = problem(*shape, n_rows=150 * k)
    family, objectives = Family(covariance, has_prior, np.full(d, 0.02), column_of), []
    with start_run() as run:
        shuffled = np.random.default_rng(0).permutation(labels)
        model, prior = Em(run, family, cells, None).start(shuffled, k)
        for _ in range(25):
            sums = model.sum_up(run, cells, prior.blur)
            objectives.append(sums.log_likelihood + reference.log_prior(model, prior))
            model = family.maximize(run, model, sums, prior)
    assert np.diff(objectives).min() > -1e-9 and objectives[-1] > objectives[0]


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_the_prior_is_the_references(covariance):
    cells, _, labels, column_of = problem(5, 4, 0, has_gaps=False)
    cells.numbers[labels == 2, 0] *= 30  # a diffuse cluster
    cells.numbers[:, 1] /= 100  # and a tight column
    rounding = np.array([0, 0, 0.5, 0])
    with start_run() as run:
        prior = Em(run, Family(covariance, True, rounding, column_of), cells, None).start(
            labels, 5
        )[1]
    typical, blur = reference.typical_covariance(cells.numbers, cells.weights, labels, rounding)
    np.testing.assert_allclose(prior.blur, blur, rtol=1e-6)
    expected = typical if covariance == "full" else np.diag(typical)
    np.testing.assert_allclose(prior.covariance, expected, rtol=1e-6)


@pytest.mark.parametrize("has_prior", [True, False])
def test_a_climb_is_the_same_by_passes_and_only_a_prior_gives_it_momentum(has_prior):
    numbers = np.random.default_rng(0).normal(size=(900, 2))
    numbers[:300, 0] += 3
    cells = Cells(numbers, None)
    labels = np.digitize(numbers @ [0.2, 1], [-0.3, 0.7]).astype(np.int32)  # across the clusters
    family = Family("full", has_prior, np.zeros(2), np.empty(0, np.int32))
    with start_run() as run:
        model, prior = Em(run, family, cells, None).start(labels, 3)
        found, by_passes = (
            climb(run, family, rows, model, prior, 0, 12)
            for rows in (cells, lambda own, blur: own.sum_up(run, cells, blur))
        )
        for _ in range(12):
            model = family.maximize(run, model, model.sum_up(run, cells, found.prior.blur), prior)
        plain, last = (
            own.sum_up(run, cells, found.prior.blur).log_likelihood / cells.total
            for own in (model, found.model)
        )
    np.testing.assert_equal(found.model.arrays, by_passes.model.arrays)
    assert found[2:] == by_passes[2:] == (pytest.approx(last), 12, False)
    assert last > plain + 0.01 if has_prior else last == plain


@pytest.mark.parametrize("has_background", [False, True])
def test_fits_side_by_side_are_those_alone(has_background):
    cells, _, labels, column_of = problem(4, 3, 2, n_rows=700)
    partitions = [(labels, 4), (labels % 3, 3), (np.sort(labels), 4), (labels // 2, 2)]
    with start_run(2) as run:
        em = Em(run, Family("full", True, np.zeros(3), column_of, has_background), cells, None)
        for fit, own in zip(em.settle_each(partitions, -np.inf, 100), partitions, strict=True):
            alone = em.resume(*em.start(*own))
            np.testing.assert_equal((fit.model.arrays, *fit[1:]), (alone.model.arrays, *alone[1:]))


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_halves_part_the_cluster_that_is_two(covariance):
    rng, truth = np.random.default_rng(0), np.arange(300, dtype=np.int32) % 3
    cells = Cells(np.eye(3)[truth] * 3 + rng.normal(0, 0.3, (300, 3)), None)
    family = Family(covariance, True, np.zeros(3), np.empty(0, np.int32))
    with start_run() as run:
        halves, gains = Em(run, family, cells, rng).halve(truth // 2, 2)
    np.testing.assert_array_equal(halves >> 1, truth // 2)
    assert {frozenset(halves[truth == c]) for c in (0, 1)} == {frozenset([0]), frozenset([1])}
    assert gains[0] > 5 * abs(gains[1])


def test_there_is_nothing_to_halve_if_the_background_has_every_row():
    cells, _, labels, column_of = problem(4, 3, 2, n_rows=40)
    family = Family("full", True, np.zeros(3), column_of, has_background=True)
    with start_run() as run:
        em = Em(run, family, cells, np.random.default_rng(0))
        halves, gains = em.halve(np.full_like(labels, -1), 0)
    assert (halves == -1).all() and gains.tolist() == [-np.inf]


def test_drawn_partitions_are_those_of_k_means():
    cells = problem(5, 4, 0, has_gaps=False)[0]
    rows, seeds = (
        Rows(cells.numbers, cells.weights),
        np.random.default_rng(0).integers(2**63, size=3),
    )
    with start_run(2) as run:
        found = core.draw_partitions(run, rows.values, rows.weights, 5, 3, 10, seeds.astype("u8"))
        rng = np.random.default_rng(0)
        for labels in found:
            start = choose_start(run, rows, 5, "k-means++", rng)
            np.testing.assert_array_equal(labels, lloyd(run, rows, start, 10, 0.0).labels)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_rows_that_differ_only_in_the_gaps_of_late_columns(simd, covariance):
    cells, items, labels, column_of = problem(2, 70, 1, n_rows=40, has_gaps=False)
    cells.numbers[:, 62:][np.random.default_rng(0).random((40, 8)) < 0.15] = np.nan
    with start_run() as run:
        family = Family(covariance, True, np.zeros(70), column_of)
        model, prior = Em(run, family, cells, None).start(labels, 2)
        found = model.score(run, cells, prior.blur).log_densities
    scores = reference.log_joint(model, cells.numbers, items, prior.blur)
    np.testing.assert_allclose(found, special.logsumexp(scores, axis=1), rtol=1e-10)


def test_rows_stay_in_their_groups(simd):
    cells, items, labels, column_of = problem(10, 3, 2, n_rows=70)
    groups = np.where(np.arange(70) % 9, labels // 2, -1).astype(np.int32)
    with start_run() as run:
        family = Family("full", True, np.zeros(3), column_of)
        model, prior = Em(run, family, cells, None).start(labels, 10)
        found = model.score(run, cells, prior.blur, groups, 2, probabilities=True).probabilities
        sizes = model.sum_up(run, cells, prior.blur, groups, 2).sizes
    scores = reference.log_joint(model, cells.numbers, items, prior.blur)[groups >= 0]
    scores[np.arange(10) // 2 != groups[groups >= 0, None]] = -np.inf
    np.testing.assert_allclose(found[groups >= 0], special.softmax(scores, axis=1), atol=1e-12)
    np.testing.assert_allclose(sizes, cells.weights[groups >= 0] @ found[groups >= 0])


@pytest.mark.parametrize(("k", "d"), [(1, 9), (3, 14), (6, 16), (10, 21)])
@pytest.mark.parametrize("span", [None, 1, 2])
def test_sums_of_many_numbers_without_gaps(monkeypatch, k, d, span):
    cells, items, labels, column_of = problem(k, d, 1, n_rows=43, has_gaps=False)
    with start_run() as run:
        model, prior = Em(run, Family("full", True, np.zeros(d), column_of), cells, None).start(
            labels, k
        )
    groups = labels // span if span else None
    scores = reference.log_joint(model, cells.numbers, items, prior.blur)
    if span:
        scores[np.arange(k) // span != groups[:, None]] = -np.inf
    masses = cells.weights[:, None] * special.softmax(scores, axis=1)
    offsets, found = cells.numbers[:, None] - model.means, []
    for level in simd_levels():
        monkeypatch.setenv("FASTCLUST_SIMD", level)
        with start_run() as run:
            found.append(sums := model.sum_up(run, cells, prior.blur, groups, span or 1))
        np.testing.assert_equal(sums, found[0])
    log_likelihood = np.nan if span == 1 else cells.weights @ special.logsumexp(scores, axis=1)
    np.testing.assert_allclose(sums.log_likelihood, log_likelihood, rtol=1e-6)
    np.testing.assert_allclose(sums.deviations, np.einsum("rc,rci->ci", masses, offsets), atol=1e-8)
    expected = np.einsum("rc,rci,rcj->cij", masses, offsets, offsets)
    np.testing.assert_allclose(sums.scatters, expected, atol=1e-8)
    assert not sums.gaps.any()


def test_the_strength_is_the_one_with_the_most_evidence():
    rng = np.random.default_rng(0)
    chances = [rng.dirichlet(np.full(4, strength), 6) for strength in (0.05, 2, 1e6)]
    columns = [np.array([rng.multinomial(200, p) for p in own], float).T for own in chances]
    frequencies = [counts.sum(axis=1) / counts.sum() for counts in columns]
    items, clusters = np.nonzero(counts := np.vstack(columns))
    entries = counts[items, clusters], np.concatenate(frequencies)[items], items // 4
    with start_run() as run:
        chosen = choose_strengths(run, *entries, np.full((3, 6), 200.0))
    expected = [
        max(STRENGTHS, key=lambda strength: reference.evidence(*column, strength))
        for column in zip(columns, frequencies, strict=True)
    ]
    assert chosen.tolist() == expected and chosen[0] < chosen[1] < chosen[2]


def test_elementary_functions(simd):
    rng = np.random.default_rng(0)
    powers, sizes = rng.uniform(-700, 700, 5001), 10 ** rng.uniform(-290, 290, 5001)
    sizes[::2], powers[::2] = rng.uniform(0, 20, 2501), rng.uniform(-1, 1, 2501)
    with start_run() as run:
        np.testing.assert_allclose(core.exp(run, powers), np.exp(powers), rtol=5e-16)
        np.testing.assert_allclose(core.log(run, sizes), np.log(sizes), rtol=5e-16)
        assert core.exp(run, 0) == 1 and core.log(run, 1) == 0


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 300, 9), (70, 5, 32)])
def test_products(simd, shape):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    with start_run() as run:
        for held in (left, np.asfortranarray(left)):
            np.testing.assert_allclose(core.multiply(run, held, right), left @ right, atol=1e-12)
