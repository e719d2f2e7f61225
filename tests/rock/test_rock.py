"""`fc.rock` with a given theta or radius: the paper's algorithm from end to end."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastclust as fc
from tests.helpers import assert_same_partition, col
from tests.reference import rock as reference
from tests.reference.distances import distances
from tests.rock.inputs import random_sets

any_count = pytest.mark.filterwarnings("ignore:found .* clusters? and not")


def assert_follows_the_paper(result, near, to_fitted, predicted):
    """`near` is over all rows; `to_fitted` is from new rows, whose labels are `predicted`."""
    rows, params = result.sample_indices, result.params
    among = near[np.ix_(rows, rows)]
    merging = among.sum(1) >= params["min_neighbors"]
    reference.replay(among, result.merges, params["f"], merging)
    wanted = params["n_clusters"], params["min_cluster_size"]
    clusters = [rows[c] for c in reference.cut(result.merges, len(rows), *wanted, merging)]
    numbers = [result.labels[cluster[0]] for cluster in clusters]
    assert sorted(numbers) == list(range(result.n_clusters))
    for cluster, number in zip(clusters, numbers, strict=True):
        assert (result.labels[cluster] == number).all()
    others = np.setdiff1d(np.arange(len(near)), [row for cluster in clusters for row in cluster])
    asked = zip([*near[others], *to_fitted], [*result.labels[others], *predicted], strict=True)
    for near_row, label in asked:
        votes = reference.votes(near_row, clusters, params["f"])
        if votes.any():
            assert label >= 0 and votes[numbers.index(label)] == pytest.approx(votes.max())
        else:
            assert label == -1
    expected = reference.criterion(among, result.labels[rows], params["f"])
    assert result.criterion == pytest.approx(expected)
    assert list(result.sizes) == sorted(np.bincount(result.labels + 1)[1:], reverse=True)


@any_count
@pytest.mark.parametrize("seed", range(12))
def test_sets_follow_the_paper(simd, seed):
    rng = np.random.default_rng(seed)
    sets = random_sets(rng, 110, [12, 60, 900][seed % 3], 4)
    sets, new = sets[:90], [*sets[90:], {1000}, sets[0] | {1000}]
    theta = [0.2, 1 / 3, 0.5, 0.0][seed % 4]
    weights = rng.random(1001) if seed % 5 == 0 else None
    if weights is not None:
        weights[[item for item in range(1001) if not any(item in row for row in sets)]] = 1
    result = fc.rock(
        sets,
        3,
        theta=theta,
        min_neighbors=seed % 4,
        sample_size=[None, 60][seed % 2],
        item_weights=None if weights is None else {i: weights[i] for row in sets for i in row},
    )
    near = reference.neighbors(sets, theta, weights=weights)
    to_fitted = reference.similarities(new, sets, weights=weights) >= theta
    assert_follows_the_paper(result, near, to_fitted, result.predict(new))


@any_count
@pytest.mark.parametrize("sample_size", [None, 50])
@pytest.mark.parametrize(
    "form", ["euclidean", "manhattan", "cosine", "precomputed", "similarity", "sparse similarity"]
)
def test_distances_and_similarities_follow_the_paper(form, sample_size):
    points = np.random.default_rng(0).integers(1, 12, size=(100, 2)).astype(float)
    fitted, new, radius = points[:80], points[80:], 0.002 if form == "cosine" else 2.0
    measure = form if form in ("manhattan", "cosine") else "euclidean"
    within, across = distances(fitted, fitted, measure), distances(new, fitted, measure)
    options = {"metric": form, "radius": radius}
    if form == "precomputed":
        fitted, new = within, across
    elif form.endswith("similarity"):
        wrap = sparse.csr_array if form.startswith("sparse") else np.asarray
        fitted, new = wrap(np.maximum(1 - within / 4, 0)), wrap(np.maximum(1 - across / 4, 0))
        options = {"metric": "similarity", "theta": 0.5}
    result = fc.rock(fitted, 4, sample_size=sample_size, **options)
    assert result.params["f"] == pytest.approx(1 / 3)
    near = (within <= radius) & ~np.eye(80, dtype=bool)
    assert_follows_the_paper(result, near, across <= radius, result.predict(new))
    np.testing.assert_array_equal(
        fc.links(fitted, **options).to_scipy().toarray(), reference.links(near)
    )


@any_count
@pytest.mark.parametrize(
    ("alias", "name"), [("cityblock", "manhattan"), ("l1", "manhattan"), ("l2", "euclidean")]
)
def test_metrics_go_by_their_aliases(alias, name):
    X = np.random.default_rng(0).random((60, 2))
    for call in (
        lambda **options: fc.rock(X, 3, **options).labels,
        lambda **options: fc.estimators.ROCK(3, **options).fit(X).labels_,
        lambda **options: fc.links(X, **options).to_scipy().toarray(),
        lambda **options: fc.metrics.rock_criterion(X, np.arange(60) % 3, **options),
    ):
        np.testing.assert_array_equal(call(metric=alias, radius=0.2), call(metric=name, radius=0.2))


@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_links_and_not_edges(shift):
    result = fc.rock(shift + col(3, 6, 0, 1, 2, 7, 8, 9), 2, metric="euclidean", radius=3.5)
    assert_same_partition(result.labels, [0, 1, 0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="evaluate"):
        result.describe()


def test_criterion_for_any_labels():
    rng = np.random.default_rng(0)
    sets, labels = random_sets(rng, 70, 20, 4), rng.integers(-1, 4, 70)
    expected = reference.criterion(reference.neighbors(sets, 0.3), labels, 0.7 / 1.3)
    assert fc.metrics.rock_criterion(sets, labels, 0.3) == pytest.approx(expected)


def test_large_data_is_sampled_and_says_so():
    table, truth = fc.datasets.make_table(60_000, 4, n_columns=20, fidelity=0.9)
    result = fc.rock(table, 4, theta=0.5)
    assert len(result.sample_indices) < 10_000
    assert f"sample of {len(result.sample_indices):,} rows" in repr(result)
    assert fc.metrics.adjusted_rand(truth, result.labels) > 0.99
    again = pickle.loads(pickle.dumps(fc.rock(table, 4, theta=0.5, n_threads=3)))
    np.testing.assert_array_equal(again.merges, result.merges)
    np.testing.assert_array_equal(again.predict(table[:500]), result.predict(table[:500]))


def test_large_sparse_data_is_not_sampled():
    baskets = [{row // 4, 50_000 + row // 4, 100_000 + row} for row in range(24_000)]
    result = fc.rock(baskets, 6_000, theta=0.5, memory="100MB")
    assert len(result.sample_indices) == 24_000
    assert (result.sizes == 4).all()


def test_memory_refuses_a_given_size_and_shrinks_ours():
    table = fc.datasets.make_table(6_000, 2, fidelity=0.9)[0]
    with pytest.raises(MemoryError, match=r"needs at least \d.* 20 MB.*sample_size"):
        fc.rock(table, 2, theta=0.4, sample_size=None, memory="20MB")
    assert 500 <= len(fc.rock(table, 2, theta=0.4, memory="20MB").sample_indices) < 6_000


def test_a_graph_past_the_budget_is_refused_before_it_is_sought():
    stages = []
    with pytest.raises(MemoryError, match="160 GB"):
        fc.rock(
            np.full((200_000, 2), 7),
            2,
            theta=0.5,
            sample_size=None,
            memory="1GB",
            progress=lambda stage, done, total: stages.append((stage, total)),
        )
    assert ("finding neighbours", 200_000) not in stages


@any_count
def test_retail(data_dir):
    lines = (data_dir / "retail.txt").read_text(encoding="utf-8").splitlines()
    result = fc.rock([line.split() for line in lines], 10, theta=0.5)
    assert len(result.labels) == 88_162
    assert result.n_clusters >= 10
    assert "39" in [name for name, _, _ in result.describe()[0].items]


def test_similarity_frames_are_matched_by_name():
    names = list("abcdef")
    matrix = pd.DataFrame(np.kron(np.eye(2), np.ones((3, 3))), names, names)
    result = fc.rock(matrix, 2, metric="similarity", theta=0.5)
    assert list(result.predict(matrix[names[::-1]])) == list(result.labels)


@pytest.mark.parametrize("theta", [0, 0.5])
@pytest.mark.parametrize("wrap", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_similarities_equal_dense_ones(wrap, theta):
    rng = np.random.default_rng(0)
    upper = np.triu(rng.choice([0, 0, 0.2, 0.5, 0.9], (40, 40)))
    matrix = (upper + upper.T) * (1 + rng.uniform(-1e-7, 1e-7, upper.shape))
    found, expected = (fc.links(m, theta, metric="similarity") for m in (wrap(matrix), matrix))
    np.testing.assert_array_equal(found.to_scipy().toarray(), expected.to_scipy().toarray())


def test_sparse_similarities_cost_only_their_entries():
    triples = sparse.kron(sparse.eye(100_000), np.ones((3, 3)), "csr")
    assert len(fc.links(triples, 0.5, metric="similarity").indices) == 600_000


BASKETS = [{1}, {1, 2}, {2}]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (BASKETS, {"theta": 1.5}, "theta must be"),
        (BASKETS, {"theta": 0.5, "f": 0}, "f must be"),
        (BASKETS, {"radius": 1}, "takes theta"),
        (BASKETS, {"sample_size": "all"}, "sample_size must be"),
        (BASKETS, {"sample_size": 1}, "sample_size must be at least 2"),
        (BASKETS[:1], {}, "number of rows"),
        (np.eye(3), {"metric": "similarity"}, "needs theta"),
        (np.eye(3), {"metric": "similarity", "theta": 0.5, "refine": True}, "refine needs"),
        (np.tri(3), {"metric": "similarity", "theta": 0.5}, "not symmetric"),
        (sparse.csr_array(np.tri(3) + 1), {"metric": "similarity", "theta": 0.5}, "not symmetric"),
        (np.ones((3, 2)), {"metric": "similarity", "theta": 0.5}, "square"),
        (sparse.coo_array(np.ones(3)), {"metric": "similarity", "theta": 0.5}, "must be 2-D"),
        (sparse.csr_array(np.eye(3) * 1j), {"metric": "similarity", "theta": 0.5}, "complex"),
        (np.eye(3), {"metric": "euclidean"}, "give radius"),
        (np.eye(3), {"metric": "euclidean", "radius": 1, "item_weights": "idf"}, "jaccard"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        fc.rock(data, 2, **options)
