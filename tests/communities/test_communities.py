"""What `communities` takes, and what its result gives."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import fastclust as fc
from tests.helpers import assert_same_partition

X, TRUTH = fc.datasets.make_blobs(400, 4, n_columns=20)
DISTANCES = cdist(X, X, "cosine")
WORDS = [f"word {column}" for column in range(60)]


def documents():
    """Each topic has 15 words of its own."""
    own = np.arange(60) // 15 == TRUTH[:, None]
    return sparse.csr_array(np.random.default_rng(0).poisson(np.where(own, 0.8, 0.02)))


@pytest.mark.parametrize(
    ("data", "metric"),
    [
        (X, "cosine"),
        (X.astype("f2"), "euclidean"),
        (documents(), "cosine"),
        (fc.Sets.from_matrix(documents() > 0), "jaccard"),
        (DISTANCES, "precomputed"),
        (fc.nearest(X, 12), "cosine"),
        (fc.nearest(X, 12).to_scipy(), "precomputed"),
        (np.exp(-20 * DISTANCES), "similarity"),
        (sparse.csr_array(np.triu(TRUTH[:, None] == TRUTH)), "similarity"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
@pytest.mark.parametrize("k", [None, 4])
def test_each_kind_of_input(data, metric, k, tmp_path):
    result = fc.communities(data, k, metric=metric)
    assert_same_partition(result.labels, TRUTH)
    result.save(tmp_path / "topics")
    assert (fc.load(tmp_path / "topics").cut(7).labels == result.cut(7).labels).all()


@pytest.mark.parametrize("k", [1, 2, 9, 150, 400])
def test_a_cut_is_the_fit_with_that_number(k):
    cut = fc.communities(X).cut(k)
    assert cut.n_clusters == cut.params["n_clusters"] == k and not cut.is_chosen
    assert (cut.labels == fc.communities(X, k).labels).all()


@pytest.mark.parametrize("n_rows", range(1, 10))
def test_a_few_rows(n_rows):
    assert fc.communities(X[:n_rows] + 50).labels.min() == 0
    for k in range(1, n_rows + 1):
        assert fc.communities(X[:n_rows], k).n_clusters == k


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(fc.ClusteringWarning, match="distinct rows is only 2"):
        assert fc.communities(X[[0, 1, 0, 0]], 3).labels.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("form", ["longer", "distances", "lists"])
def test_copies_that_only_their_distances_show(form):
    rows = np.append(np.arange(400), np.repeat(np.arange(5), 30))
    data = {
        "longer": X[rows] * np.arange(1, 551)[:, None],
        "distances": DISTANCES[np.ix_(rows, rows)].round(9),
        "lists": fc.nearest(X[rows], 16),
    }[form]
    result = fc.communities(data, metric="cosine" if form == "longer" else "precomputed")
    assert_same_partition(result.labels, TRUTH[rows])


@pytest.mark.parametrize(
    ("distinct", "metric"),
    [
        (np.random.default_rng(0).normal(size=(3, 100)), "cosine"),
        (np.random.default_rng(0).normal(size=(6, 100)), "cosine"),
        (np.eye(3), "euclidean"),
        (sparse.eye_array(40, format="csr"), "cosine"),
    ],
)
def test_a_few_rows_that_are_repeated_are_the_clusters(distinct, metric):
    rows = np.arange(240) % distinct.shape[0]
    result = fc.communities(distinct[rows], metric=metric)
    assert_same_partition(result.labels, rows)
    assert (result.predict(distinct[rows]) == result.labels).all()
    assert fc.communities(distinct[rows], 2, metric=metric).labels.min() == 0


def test_a_repeated_basket_that_shares_nothing_is_no_noise():
    baskets = [["a", "b"]] * 50 + [["c", "d"]] * 40 + [["a", "b", "e"], ["f"]]
    assert fc.communities(baskets, metric="jaccard").labels.tolist() == [0] * 50 + [1] * 40 + [
        0,
        -1,
    ]
    assert fc.cluster(baskets).n_clusters == 2


def test_a_chain_of_small_cliques():
    graph = sparse.block_diag([np.ones((6, 6))] * 30) + sparse.eye_array(180, k=1)
    assert_same_partition(fc.communities(graph, metric="similarity").labels, np.arange(180) // 6)


def test_empty_rows_and_strangers_are_noise():
    rows = sparse.block_diag([documents(), [[0, 0], [0, 3]]], "csr")
    result = fc.communities(rows)
    assert result.labels[-2:].tolist() == result.leaves[-2:].tolist() == [-1, -1]
    assert_same_partition(result.labels[:-2], TRUTH)
    assert (result.predict(rows) == result.labels).all()
    assert result.describe().n_rows == 402


@pytest.mark.parametrize("k", [None, 1])
@pytest.mark.parametrize(
    ("data", "metric"),
    [
        (np.eye(30), "cosine"),
        (np.eye(30), "similarity"),
        ([[item] * (1 + item % 2) for item in range(30)], "jaccard"),
        (sparse.block_diag(list(np.random.default_rng(0).random((30, 1, 2000)))), "cosine"),
    ],
)
def test_rows_that_share_nothing_are_one_cluster(data, metric, k):
    result = fc.communities(data, k, metric=metric)
    assert result.sizes.tolist() == [30] and result.cut(3).n_clusters == 3


def test_copies_weigh_in_sizes_exemplars_and_description():
    plain = fc.communities(X)
    row = np.setdiff1d(np.flatnonzero(plain.labels == 2), plain.exemplars)[0]
    rows = np.append(np.arange(400), [row] * 200)
    result = fc.communities(X[rows])
    assert_same_partition(result.labels, plain.labels[rows])
    assert result.sizes[0] == plain.sizes[2] + 200 and result.exemplars[0, 0] == row
    for column in result.describe()[0].columns:
        assert column.inside.median in X[row]


def test_a_dict_is_a_table_unless_it_has_an_entry_for_each_row():
    result, kinds = fc.communities(X), np.array(["a", "b", "c", "d"])[TRUTH]
    table = result.describe(data={"kind": kinds, "size": X[:, 0]})
    assert "kind = a" in str(table) and "medians" in str(table)
    baskets = result.describe(data={row: {kind} for row, kind in enumerate(kinds.tolist())})
    assert sorted(topic.items[0].name for topic in baskets) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("form", ["lists", "matrix", "similarities"])
def test_other_forms_give_the_graph_of_the_rows(form):
    found, expected = fc.nearest(X, 8, metric="cosine"), fc.communities(X, n_neighbors=7)
    if form == "similarities":
        result = fc.communities(2 - DISTANCES, metric="similarity", n_neighbors=7)
        assert (result.predict(2 - DISTANCES) == result.labels).all()
    else:
        result = fc.communities(
            found if form == "lists" else found.to_scipy(), metric="precomputed"
        )
    assert np.array_equal(result.ties.others, expected.ties.others)
    assert result.params["n_neighbors"] == 7


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_a_full_matrix_of_cosines_may_have_negative_ones(form, monkeypatch):
    monkeypatch.setattr("fastclust._base.blocks._CELLS_PER_BLOCK", 10_000)
    cosines = form(0.5 - DISTANCES)
    result = fc.communities(cosines, metric="similarity")
    assert cosines.min() < 0 and np.array_equal(result.ties.others, fc.communities(X).ties.others)
    assert (result.predict(cosines) == result.labels).all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_full_matrix_must_be_finite(value):
    cosines = 1 - DISTANCES
    cosines[391, 5] = value
    with pytest.raises(ValueError, match="row 391, column 5"):
        fc.communities(cosines, metric="similarity")


@pytest.mark.parametrize("graph", [np.ones((400, 400)), sparse.csr_array(2 - DISTANCES)], ids=type)
def test_a_graph_beyond_the_budget_is_refused(graph):
    with pytest.raises(MemoryError, match="strongest ties"):
        fc.communities(graph, metric="similarity", memory="1MB")


def test_similarities_vote_by_weight():
    result = fc.communities(np.exp(-20 * DISTANCES), metric="similarity")
    new, (first, second) = np.zeros((3, 400)), result.exemplars[:2]
    new[:2, first[0]], new[0, second[:2]], new[1, second[:2]] = 1, 0.4, 0.6
    assert result.predict(new).tolist() == [0, 1, -1]


def test_a_table_about_the_rows_is_described_in_its_own_units():
    text = str(fc.communities(X).describe(data=X[:, :2]))
    assert "medians" in text and " < " not in text


def test_describe_names_each_topics_words():
    fitted = fc.communities(documents()).describe(WORDS)
    embedded = fc.communities(X).describe(WORDS, data=documents())
    for topic in (*fitted, *embedded):
        assert {WORDS.index(item.name) // 15 for item in topic.items} == {TRUTH[topic.typical_row]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.communities(X, 401), "n_clusters"),
        (lambda: fc.communities(X, n_neighbors=0), "n_neighbors"),
        (lambda: fc.communities(0 * X), "every row of X is all zeros"),
        (lambda: fc.communities(-DISTANCES, metric="similarity"), "at least 0"),
        (lambda: fc.communities(abs(X), metric="similarity"), "square"),
        (lambda: fc.communities(sparse.csr_array(abs(X)), metric="similarity"), "square"),
        (lambda: fc.communities(fc.nearest(X, 3, queries=X)), "without `queries`"),
        (lambda: fc.communities(X).cut(401), "400 leaves"),
        (lambda: fc.communities(X).describe(WORDS), "pass some as `data`"),
        (lambda: fc.communities(X).describe(data=documents()[:9]), "9 rows"),
        (lambda: fc.communities(documents()).describe(WORDS[:9]), "9 names for 60 columns"),
        (lambda: fc.plot.community_map(fc.communities(X), ["a"]), "1 entries for 4"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_judging():
    report = fc.evaluate(X, fc.communities(X), truth=TRUTH)
    assert report.metric == "cosine" and report.adjusted_rand == 1
    assert fc.choose_k(X, range(2, 7), method=fc.communities).best == 4


def test_dask_labels_new_rows():
    dask_array = pytest.importorskip("dask.array")
    result = fc.communities(X)
    labels = fc.dask.predict(result, dask_array.from_array(X + 0.01, (150, 20)))
    assert (labels.compute(scheduler="sync") == result.labels).all()


def test_the_dendrogram_counts_rows():
    from matplotlib.figure import Figure

    result = fc.communities(np.vstack([X, X, 0 * X]))
    ax = fc.plot.dendrogram(result, max_leaves=4, ax=Figure().subplots())
    assert ["200" in label.get_text() for label in ax.get_xticklabels()] == [True] * 4


@pytest.mark.parametrize("k", [1, 4])
def test_the_map_keeps_clusters_apart_and_names_them(k):
    from matplotlib.figure import Figure

    names = ["$5 or $6", "-1", "c", "d"][:k]
    result = fc.communities(np.vstack([X, 0 * X[:1]]), k)
    ax = fc.plot.community_map(result, names, ax=Figure().subplots())
    assert sorted(text.get_text() for text in ax.texts) == names
    dots = ax.collections[1]
    xy, colors = np.asarray(dots.get_offsets()), dots.get_facecolors()
    assert len(xy) == 400 and len(np.unique(colors, axis=0)) == k
    assert (colors[fc.nearest(xy, 2).indices[:, 1]] == colors).all()
