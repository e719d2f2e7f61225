"""The results in Guha, Rastogi and Shim's paper."""

from collections import Counter
from itertools import combinations

import pandas as pd
import pytest

import fastclust as fc

TRIPLES = [set(c) for pool in ([1, 2, 3, 4, 5], [1, 2, 6, 7]) for c in combinations(pool, 3)]


def classes_by_cluster(result, truth, names):
    counts = Counter(zip(result.labels.tolist(), truth, strict=True))
    return sorted(tuple(counts[c, name] for name in names) for c in range(result.n_clusters))


def test_worked_link_counts():
    links = fc.links(TRIPLES, 0.5).to_scipy()
    pairs = [({1, 2, 6}, {1, 2, 7}), ({1, 2, 3}, {1, 2, 4}), ({1, 2, 3}, {1, 2, 6})]
    assert [links[TRIPLES.index(a), TRIPLES.index(b)] for a, b in pairs] == [5, 5, 3]


@pytest.mark.parametrize(("f", "sizes"), [(None, [12, 2]), (1, [10, 4])])
def test_worked_baskets(f, sizes):
    assert list(fc.rock(TRIPLES, 2, theta=0.5, f=f).sizes) == sizes


def test_votes(data_dir, simd):
    table = pd.read_csv(data_dir / "votes.csv")
    truth = table.pop("class")
    result = fc.rock(table, 2, theta=0.73, min_cluster_size=5)
    assert classes_by_cluster(result, truth, ["republican", "democrat"]) == [(5, 201), (144, 22)]
    assert (result.labels == -1).sum() == 63


@pytest.mark.parametrize("min_cluster_size", [1, None])
def test_mushroom(data_dir, simd, min_cluster_size):
    table = pd.read_csv(data_dir / "mushroom.csv")
    truth = table.pop("class")
    with pytest.warns(fc.ClusteringWarning, match="found 21 clusters and not 20"):
        result = fc.rock(table, 20, theta=0.8, min_cluster_size=min_cluster_size)
    edible = [(n, 0) for n in (1728, 768, 704, 288, 192, 192, 96, 96, 48, 48, 16)]
    poisonous = [(0, n) for n in (1728, 1296, 288, 256, 192, 36, 32, 8, 8)]
    assert classes_by_cluster(result, truth, "ep") == sorted([*edible, *poisonous, (32, 72)])
