import numpy as np
import pytest

from fastclust._base.run import start_run
from fastclust._native.rock import set_graph
from tests.reference import rock as reference
from tests.rock.inputs import item_rows, random_sets, to_lists

THETAS = [0.0, 1e-9, 0.1, 0.25, 1 / 3, 0.5, 0.6, 0.75, 1.0]


def assert_join(sets, n_items, queries, n_query_items, weights=None, items_per_step=0):
    """Both indexes give the reference's lists, within the rows and from other rows."""
    options = {"weights": weights, "items_per_step": items_per_step}
    rows = item_rows(sets, n_items, None if weights is None else weights[:n_items], items_per_step)
    asking = item_rows(queries, n_query_items, **options)
    within = reference.similarities(sets, sets, **options)
    np.fill_diagonal(within, np.nan)
    across = reference.similarities(queries, sets, **options)
    on_the_boundary = np.unique(within[within > 0])[::40][:4]
    with start_run() as run:
        for theta in [*THETAS, *on_the_boundary, *np.nextafter(on_the_boundary, 2)]:
            for method in ("planes", "inverted", "auto"):
                for new, expected in ((None, within), (asking, across)):
                    graph = set_graph(run, rows, theta, new, method)
                    np.testing.assert_equal(graph, to_lists(expected >= theta))


@pytest.mark.parametrize(("n_items", "length"), [(6, 2), (40, 7), (3000, 20), (300, 140)])
@pytest.mark.parametrize("weighted", [False, True])
def test_join_equals_the_definition(simd, n_items, length, weighted):
    rng = np.random.default_rng(n_items)
    sets = random_sets(rng, 50, n_items, length)
    queries = [row | {n_items + i % 3} if i % 2 else row for i, row in enumerate(sets[:20])]
    weights = rng.choice([0, 0.1, 0.3, 1, 7.7], n_items + 3) if weighted else None
    assert_join(sets, n_items, [*queries, set(), {n_items}], n_items + 3, weights)


@pytest.mark.parametrize("weighted", [False, True])
def test_series_are_compared_on_common_steps(simd, weighted):
    rng = np.random.default_rng(0)
    sets = [
        {
            3 * step + rng.integers(2 + step % 2)
            for step in range(*np.sort(rng.integers(13, size=2)))
        }
        for _ in range(70)
    ]
    queries = [row | {37} for row in sets[:9]]
    assert_join(sets, 36, queries, 39, rng.random(39) if weighted else None, items_per_step=3)


@pytest.mark.parametrize("method", ["planes", "inverted"])
def test_rows_past_one_vector_and_long_lists(simd, method):
    present = np.random.default_rng(1).random((1100, 12)) < 0.4
    shared = present @ present.T.astype(float)
    sizes = present.sum(1)
    near = shared / np.maximum(sizes[:, None] + sizes - shared, 1) >= 0.4
    np.fill_diagonal(near, False)
    rows = item_rows([set(np.flatnonzero(row)) for row in present], 12)
    with start_run() as run:
        np.testing.assert_equal(set_graph(run, rows, 0.4, method=method), to_lists(near))


def test_best_sellers_have_sorted_lists(simd):
    rng = np.random.default_rng(0)
    sets = [set((rng.zipf(1.3, rng.integers(8)) % 150).tolist()) for _ in range(200)]
    assert_join(sets, 150, [row | {150} for row in sets[:20]], 151)


@pytest.mark.parametrize("theta", [0.2, 0.25, 1 / 3, 1.0])
def test_long_rows_of_more_items_than_have_room_for_planes(simd, theta):
    rng = np.random.default_rng(0)
    sets = [set((rng.zipf(1.1, rng.integers(300)) % 9000).tolist()) for _ in range(600)]
    sets[300:] = [row ^ {i} if i % 2 else row for i, row in enumerate(sets[:300])]
    queries = [row | {9000} for row in sets[:40]]
    rows, asking = item_rows(sets, 9000), item_rows(queries, 9001)
    present = np.zeros((640, 9001), np.float32)
    for line, row in zip(present, sets + queries, strict=True):
        line[list(row)] = 1
    shared, sizes = (present @ present[:600].T).astype(float), present.sum(1, float)
    near = shared / np.maximum(sizes[:, None] + sizes[:600] - shared, 1) >= theta
    np.fill_diagonal(near, False)
    with start_run(2, memory=2**21) as run:  # planes may take a quarter, and would need 0.9 MB
        np.testing.assert_equal(set_graph(run, rows, theta), to_lists(near[:600]))
        np.testing.assert_equal(set_graph(run, rows, theta, asking), to_lists(near[600:]))


def test_rows_of_more_lengths_than_have_room_for_head_starts():
    rng = np.random.default_rng(0)
    sizes = [*range(1, 300), *[8] * 6000]
    rows = item_rows([set(rng.permutation(300)[:size].tolist()) for size in sizes], 300)
    with start_run(1) as run:
        expected, peak = set_graph(run, rows, 0.7), run.peak_bytes
    assert peak > 2_000_000
    with start_run(1, memory=2_000_000) as run:
        np.testing.assert_equal(set_graph(run, rows, 0.7), expected)
