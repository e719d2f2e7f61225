import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._neighbors import leader as module
from tests.helpers import col
from tests.neighbors.cases import METRICS, N_CASES, basket_distances, baskets, draw_rows, point_case
from tests.reference import neighbors as reference
from tests.reference.distances import distances

pytestmark = pytest.mark.parametrize("order", ["given", "density"])


@pytest.fixture
def halving(monkeypatch):
    """Makes small inputs take the path of large ones."""
    monkeypatch.setattr(module, "_FEW_ROWS", 12)
    monkeypatch.setattr(module, "_MOST_NEIGHBORS", 4)


def check(X, matrix, radius, order, tie_order, **options):
    result = fc.leader(X, radius, order=order, **options)
    expected = reference.leader(matrix, radius, order, tie_order)
    np.testing.assert_array_equal(result.leader_indices[result.labels], expected)
    return result


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_points_against_the_reference(halving, order, metric, p):
    for seed in range(N_CASES):
        case = point_case(metric, p, seed)
        for radius in (0, *case.radii):
            check(case.space, case.distances, radius, order, case.tie_order)


@pytest.mark.parametrize("shape", ["lattice", "copies", "skewed"])
@pytest.mark.parametrize("d", [2, 64])
def test_more_rows_and_predict(order, shape, d):
    X = draw_rows(np.random.default_rng(d), 1200, d, shape)
    X = X[np.argsort(X[:, 0])]
    matrix = distances(X, X)
    for radius in np.quantile(matrix, [0.004, 0.2], method="nearest"):
        result = check(X, matrix, radius, order, np.lexsort(X.T[::-1]))
        np.testing.assert_array_equal(result.predict(X), result.labels)
    assert result.predict(X[:1] + 1e9).tolist() == [-1]


def test_sets(halving, order):
    data = baskets(3)
    by_items = sorted(range(len(data)), key=lambda row: sorted(data[row]))
    sets = fc.Sets.from_matrix([[item in basket for item in range(23)] for basket in data])
    for radius in (0, 0.5, 0.75, 1):
        check(sets, basket_distances(data, data), radius, order, by_items, metric="jaccard")


def test_precomputed(halving, order):
    case = point_case("euclidean", None, 0)
    for X in (case.distances, fc.neighbor_graph(case.space, 3).to_scipy()):
        check(X, case.distances, 2, order, np.arange(len(case.space)), metric="precomputed")


def test_no_chains(order):
    leaders = fc.leader(col(0, 1, 2, 3, 4), 1, order=order).leader_indices
    assert sorted(leaders) == {"given": [0, 2, 4], "density": [1, 3]}[order]


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
def test_empty_documents(order, stored):
    X = stored(np.array([[0.0, 0], [1, 0], [0, 3], [2, 0]]))
    result = fc.leader(X, 0.1, metric="cosine", order=order)
    assert result.labels.tolist() == result.predict(X).tolist() == [-1, 0, 1, 0]
    assert result.leader_indices.tolist() == [1, 2]
    assert result.predict(X[:1]).tolist() == [-1]


def test_a_radius_whose_graph_would_fill_any_memory(order):
    X = np.random.default_rng(0).random((300_000, 2))
    assert fc.leader(X, 2, order=order).leader_indices.tolist() == [0]


def test_every_dropped_sentence_has_a_kept_one_near_it(data_dir, order):
    X = np.load(data_dir / "vectors" / "banking77.npz")["X"]
    kept = X[fc.leader(X, 0.1, metric="cosine", order=order).leader_indices]
    assert len(kept) < len(X)
    assert fc.nearest(kept, 1, queries=X, metric="cosine").distances.max() <= 0.1
    assert fc.k_distances(kept, 2, metric="cosine").min() > 0.1


def test_bad_parameters(order):
    with pytest.raises(ValueError, match="radius must be at least 0"):
        fc.leader(col(0, 1), -1, order=order)
    with pytest.raises(ValueError, match="order"):
        fc.leader(col(0, 1), 1, order=order.upper())


def test_it_is_judged_drawn_and_applied_on_dask(order):
    da, figures = pytest.importorskip("dask.array"), pytest.importorskip("matplotlib.figure")
    X, truth = fc.datasets.make_blobs(300, 3)
    result = fc.leader(X, 3, order=order)
    assert (
        fc.evaluate(X, result, truth=truth).scores
        == fc.evaluate(X, result.labels, truth=truth).scores
    )
    ax = fc.plot.clusters(X, result, ax=figures.Figure().subplots())
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 300
    lazy = fc.dask.predict(result, da.from_array(X, chunks=(100, -1)))
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), result.labels)
