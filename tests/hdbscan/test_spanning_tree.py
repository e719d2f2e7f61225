"""Every method finds the one tree that the order of the edges defines."""

import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._density.reachability import ends_of
from fastclust._native.hdbscan import spanning_tree
from fastclust._spaces.space import read_space
from tests.hdbscan.cases import METRICS, SHAPES, case
from tests.neighbors.cases import draw_rows
from tests.reference import hdbscan as reference

METHODS = ["auto", "tree", "pivots", "scan", "lists", "bytes", "halves"]


def tree_of(space, cores, min_samples, method, n_threads=2):
    with start_run(n_threads) as run:
        edges = spanning_tree(run, space, cores, min_samples, method)
    return [
        (*ends, length)
        for ends, length in zip(ends_of(edges).tolist(), edges[:, 1].tolist(), strict=True)
    ]


def finite_and_sorted(edges):
    return sorted((e for e in edges if e[2] < np.inf), key=lambda edge: (edge[2], *edge[:2]))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_mutual_reachability(metric, p, seed):
    rows = case(metric, p, seed, 200)
    space, min_samples = (
        read_space(rows.X, allow_sparse=True, **rows.options),
        [1, 2, 5, 9, 40][seed // 2],
    )
    cores = reference.core_distances(rows.D, min_samples)
    expected = reference.spanning_tree(reference.reachability(rows.D, cores), rows.D, rows.ranks)
    for method in METHODS:
        found = np.empty(len(space))
        edges = tree_of(space, found, min_samples, method)
        assert found.tolist() == cores.tolist(), method
        assert [e for e in edges if e[2] < np.inf] == finite_and_sorted(expected), method
        assert len(edges) == len(space) - 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", METHODS)
def test_any_given_cores(method, seed):
    """Copies get unequal ones too."""
    rows = case("euclidean", None, seed, 200)
    cores = np.random.default_rng(seed).choice(
        np.quantile(rows.D, [0, 0.02, 0.2, 0.6]), len(rows.D)
    )
    expected = reference.spanning_tree(reference.reachability(rows.D, cores), rows.D, rows.ranks)
    assert tree_of(read_space(rows.X), cores, 0, method) == finite_and_sorted(expected)


@pytest.mark.parametrize("min_samples", [0, 7, 50])
@pytest.mark.parametrize(("shape", "d"), [(shape, d) for shape in SHAPES for d in (2, 5, 24)])
def test_searches_agree_with_prim_on_many_rows(shape, d, min_samples):
    space = read_space(draw_rows(np.random.default_rng(d), 2600, d, shape))
    cores = np.empty(len(space)) if min_samples else None
    expected = tree_of(space, cores, min_samples, "scan")
    for n_threads, method in enumerate(["tree", "pivots", "bytes", "halves"], 1):
        assert tree_of(space, cores, min_samples, method, n_threads) == expected, method


@pytest.mark.parametrize("min_samples", [0, 7, 50])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev", "jaccard"])
@pytest.mark.parametrize("seed", range(2))
def test_sparse_rows_and_sets_agree_with_prim(seed, metric, min_samples):
    """Counts of words in topics, which with the second seed share none."""
    rng = np.random.default_rng(seed)
    words = rng.zipf(1.4, (700, 7)) % 40 + rng.integers(9, size=(700, 1)) * [25, 40][seed]
    X = sparse.coo_array((np.ones(words.size), (np.arange(words.size) // 7, words.ravel()))).tocsr()
    space = read_space(fc.Sets.from_matrix(X) if metric == "jaccard" else X, metric)
    cores = np.empty(len(space)) if min_samples else None
    assert tree_of(space, cores, min_samples, "auto") == tree_of(space, cores, min_samples, "scan")


@pytest.mark.parametrize("min_samples", [0, 7])
@pytest.mark.parametrize("shape", SHAPES)
def test_manhattan_in_many_columns_agrees_with_prim(shape, min_samples):
    space = read_space(draw_rows(np.random.default_rng(0), 1100, 30, shape), "manhattan")
    cores = np.empty(len(space)) if min_samples else None
    expected = tree_of(space, cores, min_samples, "scan")
    assert tree_of(space, cores, min_samples, "auto") == expected
    assert tree_of(space, cores, min_samples, "pivots", 3) == expected
