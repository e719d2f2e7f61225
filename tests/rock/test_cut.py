import numpy as np
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._rock.cut import Forest
from tests.reference import rock as reference
from tests.rock.inputs import merge, random_graph


def cliques(*sizes):
    """Groups of equal baskets, with nothing in common between groups."""
    return [{group} for group, size in enumerate(sizes) for _ in range(size)]


@pytest.mark.parametrize("seed", range(20))
def test_cut_is_the_last_point_with_enough_large_clusters(seed):
    rng = np.random.default_rng(seed)
    near = random_graph(rng, 60)
    merging = near.sum(1) >= seed % 3
    with start_run() as run:
        merges = merge(run, near, [0.3, 1.0][seed % 2], merging)
    forest = Forest(leaf_of=np.where(merging, np.arange(60, dtype=np.int32), -1), merges=merges)
    for k in (1, 3, 8, 50):
        for min_size in (1, 2, 5, 61):
            labels, sizes = forest.cut(k, min_size)
            found = [np.flatnonzero(labels == label).tolist() for label in range(len(sizes))]
            expected = reference.cut(merges, 60, k, min_size, merging)
            assert sorted(found) == sorted(map(sorted, expected))
            assert list(sizes) == sorted(map(len, found), reverse=True)


def test_default_size_is_a_tenth_of_an_even_share_if_that_gives_k():
    result = fc.rock(cliques(100, 100, 4, 3), 2, theta=0.5)
    assert (result.params["min_cluster_size"], list(result.sizes)) == (10, [100, 100])


def test_default_returns_every_cluster_of_three_when_links_run_out():
    with pytest.warns(fc.ClusteringWarning, match="found 4 clusters and not 3.*lower theta"):
        result = fc.rock(cliques(200, 200, 4, 3, 2), 3, theta=0.5)
    assert list(result.sizes) == [200, 200, 4, 3]
    assert list(result.labels[-2:]) == [-1, -1]  # an isolated pair has no link


def test_default_halves_the_size_until_k_is_reached():
    clique = [{-1, -2, row} for row in range(200)]
    result = fc.rock(clique, 2, theta=0.5)  # one cluster takes in the rows one at a time
    assert (result.params["min_cluster_size"], list(result.sizes)) == (1, [199, 1])


def test_too_few_clusters_warn_with_what_to_change():
    with pytest.warns(fc.ClusteringWarning, match="found 1 cluster and not 2.*min_cluster_size"):
        assert fc.rock(cliques(9, 4), 2, theta=0.5, min_cluster_size=5).n_clusters == 1
    with pytest.warns(fc.ClusteringWarning, match="found 0 clusters.*lower theta"):
        result = fc.rock(cliques(1, 1, 1), 2, theta=0.5)
    assert list(result.labels) == list(result.predict([{0}, {1}, {2}])) == [-1, -1, -1]


def test_theta_one_groups_equal_rows():
    result = fc.rock([{1, 2}, {1}, {1, 2}, {1}, {1, 2}, {3}, set(), set()], 2, theta=1)
    assert list(result.labels) == [0, 1, 0, 1, 0, -1, -1, -1]
    assert result.merges.shape == (0, 4)


def test_weeding_keeps_tiny_clusters_from_using_up_k():
    baskets = cliques(30, 20, 3, 3)
    with pytest.warns(fc.ClusteringWarning, match="found 4"):
        fc.rock(baskets, 2, theta=0.5, min_cluster_size=1)
    weeded = fc.rock(baskets, 2, theta=0.5, min_cluster_size=1, weed_at=4, weed_below=4)
    assert list(weeded.labels) == [0] * 30 + [1] * 20 + [-1] * 6


@pytest.mark.parametrize("sample_size", [None, 150])
def test_cutting_again_equals_fitting_again(sample_size):
    table = fc.datasets.make_table(400, 5, fidelity=0.7)[0]
    fits = [fc.rock(table, k, theta=0.3, sample_size=sample_size) for k in (2, 5)]
    np.testing.assert_array_equal(fits[0].cut(table, 5), fits[1].labels)
    with pytest.raises(ValueError, match="400 fitted rows"):
        fits[0].cut(table[:9], 5)
