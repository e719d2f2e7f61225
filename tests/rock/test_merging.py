import numpy as np
import pytest

from fastclust._base.run import start_run
from fastclust._native import rock as core
from tests.reference import rock as reference
from tests.rock.inputs import merge, random_graph, to_lists

METHODS = ("table", "lists", "auto")


def merges_on_every_path(near, *arguments):
    found = []
    for n_threads in (1, 3):
        with start_run(n_threads) as run:
            found += [merge(run, near, *arguments, method=m) for m in METHODS]
    for other in found[1:]:
        np.testing.assert_array_equal(other, found[0])
    return found[0]


@pytest.mark.parametrize("seed", range(16))
def test_every_merge_is_the_best(simd, seed):
    rng = np.random.default_rng(seed)
    near = random_graph(rng, [3, 20, 70, 150][seed % 4])
    f = [0.02, 1 / 3, 0.5, 1.0, 2.0][seed % 5]
    merging = near.sum(1) >= rng.choice([0, 1, 4])
    reference.replay(near, merges_on_every_path(near, f, merging), f, merging)


@pytest.mark.parametrize("f", [0.2, 0.9])
def test_components_wider_than_a_tile_and_a_block(f):
    near = np.triu(np.random.default_rng(0).random((300, 300)) < 0.06, 1)
    near |= near.T
    reference.replay(near, merges_on_every_path(near, f, np.ones(300, bool)), f)


@pytest.mark.parametrize("seed", range(12))
def test_weeding_drops_small_clusters_and_merging_goes_on(seed):
    rng = np.random.default_rng(seed)
    near, f = random_graph(rng, 80), [0.3, 0.8][seed % 2]
    merging, after, below = np.ones(80, bool), int(rng.integers(70)), int(rng.integers(2, 5))
    merges = merges_on_every_path(near, f, merging, after, below)
    reference.replay(near, merges, f, merging, after, below)


def test_links_between_clusters_pass_32_bits():
    # With f = 1 every pair in a clique is equally good, and the tie rule then merges evenly.
    n = 3000
    with start_run() as run:
        merges = merge(run, ~np.eye(n, dtype=bool), 1.0, np.ones(n, bool))
    sizes = np.concatenate([np.ones(n), merges[:, 3]])
    left, right = sizes[merges[:, :2].astype(int)].T
    links = left * right * (n - 2)
    assert len(merges) == n - 1
    assert links.max() > 2**32
    np.testing.assert_allclose(merges[:, 2], links / ((left + right) ** 3 - left**3 - right**3))


@pytest.mark.parametrize(("seed", "n"), [(0, 40), (1, 130), (2, 300), (3, 2), (11, 1100)])
def test_link_counts(simd, seed, n):
    rng = np.random.default_rng(seed)
    near = random_graph(rng, n)
    if n > 1000:  # more words in a row than a byte can tally
        near = np.triu(rng.random((n, n)) < 0.05, 1)
        near[:3] = True
        near = (near | near.T) & ~np.eye(n, dtype=bool)
    expected = reference.links(near)
    labels = rng.integers(-1, 3, n).astype(np.int32)
    with start_run() as run:
        for method in METHODS:
            links = core.count_links(run, to_lists(near), method)
            np.testing.assert_equal(links, (*to_lists(expected > 0), expected[expected > 0]))
        inside = core.links_inside(run, to_lists(near), labels, 3)
    assert list(inside) == [expected[labels == c][:, labels == c].sum() / 2 for c in range(3)]
