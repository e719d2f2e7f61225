"""Matrices and graphs of distances, and the rules that all functions share."""

import datetime as dt
import enum
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

import fastclust as fc
from fastclust import estimators as fe
from fastclust._inputs.points.precomputed import read_sparse
from tests.helpers import assert_same_partition, col

V = col(0, 1, 2, 10, 11, 12)
D = abs(V - V.T)
TWO = [0, 0, 0, 1, 1, 1]
silhouette = fc.metrics.silhouette


def dbscan(matrix, eps=1.5, min_samples=2):
    return fc.dbscan(matrix, eps, min_samples, metric="precomputed")


def filled_line(fill, dtype):
    line = np.arange(60.0)
    apart = abs(line[:, None] - line)
    return np.where(apart > 2, fill, apart).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fill", [1e6, 1e30, np.inf])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_fill_value_switches_off_no_check(form, fill, dtype):
    for cells, value, message in [
        ((0, 1), 9, r"not symmetric: \[0, 1\] is 9 and \[1, 0\] is 1"),
        (([0, 1], [1, 0]), -1, "negative distance in row 0, column 1"),
        ((3, 3), 1, "diagonal in row 3"),
    ]:
        matrix = filled_line(fill, dtype)
        matrix[cells] = value
        with pytest.raises(ValueError, match=message):
            dbscan(form(matrix))


@pytest.mark.parametrize("held_as", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [0.5, 0.02])
def test_rounding_of_float32_cosines_is_accepted(spread, held_as):
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    rows = rng.normal(size=(2, 384))[truth] + spread * rng.normal(size=(200, 384))
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    cosines = rows @ rows.T
    chords, gaps = np.sqrt(np.maximum(2 - 2 * cosines, 0)), 1 - cosines
    chords[0, 0], gaps[0, 0] = 1e-3, -(2.0**-22)
    for matrix, eps in ((chords, 1), (gaps, 0.5)):
        matrix = matrix.astype(held_as)
        assert_same_partition(dbscan(matrix, eps).predict(matrix), truth)
        assert_same_partition(fe.KMedoids(2, metric="precomputed").fit_predict(matrix), truth)
        assert silhouette(matrix, truth, metric="precomputed") > 0.4


@pytest.mark.parametrize("far", [np.inf, np.finfo(float).max])
def test_infinity_is_far(far):
    matrix = np.where(D > 5, far, D)
    for form in (matrix, squareform(matrix), sparse.csr_array(matrix), pd.DataFrame(matrix)):
        result = dbscan(form)
        assert result.labels.tolist() == result.predict(matrix).tolist() == TWO
    for form in (matrix, sparse.csr_array(matrix)):
        assert fe.DBSCAN(1.5, min_samples=2, metric="precomputed").fit_predict(form).tolist() == TWO
    assert fc.rock(matrix, 2, metric="precomputed", radius=2).labels.tolist() == TWO
    assert fc.neighbor_graph(matrix, 3, metric="precomputed").to_scipy().nnz == 12
    assert fc.k_distances(matrix, 4, metric="precomputed").tolist() == [far] * 6
    assert 1 <= fc.suggest_eps(matrix, 2, metric="precomputed") <= 2


def test_a_pair_stored_one_way_counts_both_ways():
    graph = kneighbors_graph(col(0, 0, 0, 5, 5, 5, 5.5), 2, mode="distance")
    expected = [0, 0, 0, 1, 1, 1, 1]
    assert_same_partition(dbscan(graph, 1, 3).labels, expected)
    assert fe.DBSCAN(1, min_samples=3, metric="precomputed").fit_predict(graph).tolist() == expected
    half = sparse.csr_array(np.tril(D < 5, -1).astype(float))
    assert fc.rock(half, 2, metric="similarity", theta=0.5).labels.tolist() == TWO


@pytest.mark.parametrize("share", [0, 0.05, 0.5, 1])
def test_the_upper_triangle_of_a_graph_wins_within_rounding(share):
    rng = np.random.default_rng(0)
    upper = np.triu(rng.choice([0, 1, 2.5, 1e9, np.inf], (40, 40)), 1)
    values, stored = upper + upper.T * (1 + 1e-9), rng.random((40, 40)) < share
    graph = sparse.coo_array((values[stored], stored.nonzero()), (40, 40))
    expected = np.triu(np.where(stored, values, values.T))
    found, either = read_sparse(graph, "X"), stored | stored.T
    assert found.indptr.tolist() == [0, *either.sum(1).cumsum()]
    assert found.indices.tolist() == either.nonzero()[1].tolist()
    assert found.data.tolist() == (expected + expected.T)[either].tolist()


def test_the_first_lopsided_pair_of_a_graph_is_named():
    matrix = D.copy()
    matrix[5, 1], matrix[3, 2] = 70, np.inf
    with pytest.raises(ValueError, match=rf"\[1, 5\] is {D[1, 5]:g} and \[5, 1\] is 70"):
        dbscan(sparse.csr_matrix(matrix))


def test_a_labelled_matrix_is_read_by_its_labels():
    frame = pd.DataFrame(D, list("abcdef"), list("abcdef"))[list("fbdace")]
    result = dbscan(frame)
    assert result.labels.tolist() == result.predict(frame).tolist() == TWO
    assert result.predict(frame.loc["e"]).tolist() == [1]


def test_a_subclass_of_a_sparse_matrix_is_sparse():
    class Documents(sparse.csr_array):
        pass

    rows = Documents(np.eye(4)[[0, 0, 1, 1]])
    assert fc.dbscan(rows, 0.5, 2, metric="jaccard").labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_dense_counts_are_not_taken_for_codes(form):
    counts = np.kron(np.eye(2), [[1, 2], [2, 1], [3, 3]])
    with pytest.raises(ValueError, match=r"Sets\.from_matrix .* Sets\.from_table"):
        fc.dbscan(form(counts), 0.1, 2, metric="jaccard")
    for rows in (sparse.csr_array(counts), fc.Sets.from_matrix(form(counts))):
        assert fc.dbscan(rows, 0.1, 2, metric="jaccard").labels.tolist() == TWO


def test_empty_rows_are_like_nothing_everywhere():
    flags = np.repeat([[False] * 3, [True] * 3], 3, axis=0)
    assert silhouette(flags, TWO, metric="jaccard") == 0.5
    expected = [-1, -1, -1, 0, 0, 0]
    assert fc.dbscan(flags, 0.5, 2, metric="jaccard").labels.tolist() == expected
    assert fe.DBSCAN(min_samples=2, metric="jaccard").fit_predict(flags).tolist() == expected
    tree = fe.AgglomerativeClustering(metric="jaccard", linkage="single", compute_distances=True)
    heights = fc.linkage(flags, "single", metric="jaccard")[:, 2]
    assert tree.fit(flags).distances_.tolist() == heights.tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("noise", [(-3, -3), (-1, -2), ("-1", "-1"), (-1.0, None)], ids=str)
def test_every_negative_label_is_noise(noise):
    labels = [type(noise[0])(label) for label in (0, 0, 1, 1)] + list(noise)
    for form in (labels, np.array(labels), pd.Series(labels), pd.Series(labels, dtype="category")):
        assert silhouette(col(0, 1, 10, 11, -50, 60), form) == pytest.approx(0.8997493734)


@pytest.mark.parametrize(
    ("alias", "name"), [("cityblock", "manhattan"), ("l1", "manhattan"), ("l2", "euclidean")]
)
def test_aliases_work_everywhere(alias, name):
    X = np.c_[V, V**2]
    for call in [
        lambda metric: fc.dbscan(X, 30, 2, metric=metric).params,
        lambda metric: fc.kmedoids(X, 2, metric=metric).cost,
        lambda metric: fc.linkage(X, "average", metric=metric).tolist(),
        lambda metric: fc.k_distances(X, 2, metric=metric).tolist(),
        lambda metric: fc.evaluate(X, TWO, metric=metric).scores,
        lambda metric: fc.metrics.hopkins(X, metric=metric),
        lambda metric: fc.choose_k(X, [2, 3], method=fc.kmedoids, metric=metric).metric,
        lambda metric: fe.KMedoids(2, metric=metric).fit(X).inertia_,
    ]:
        assert call(alias) == call(name)


WORDS = [list(word) for word in ("acgt", "acga", "acgg", "ttac", "ttaa", "ttag")]


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
def test_hamming_compares_text(form, tmp_path):
    rows, new = form(WORDS), form([list("ttax"), list("xxxx")])
    fc.dbscan(rows, 0.25, 2, metric="hamming").save(tmp_path / "model")
    result = fc.load(tmp_path / "model")
    assert (result.labels.tolist(), result.predict(new).tolist()) == (TWO, [1, -1])
    for model in (
        fe.DBSCAN(0.25, min_samples=2, metric="hamming"),
        fe.KMedoids(2, metric="hamming"),
    ):
        assert model.fit(rows).predict(new)[0] == model.labels_[3] != model.labels_[0]
    assert fc.metrics.hopkins(rows, metric="hamming") > 0
    assert "=a " in fc.evaluate(rows, result).clusters["traits"][0]
    with pytest.raises(ValueError, match="missing value in row 0"):
        result.predict([["t", None, "a", "c"]])


@pytest.mark.parametrize("metric", ["euclidean", "canberra", "precomputed", "jaccard"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_dbscan_estimator_predicts(metric, form):
    X, new = col(50, 10, 11, 100, 101, 102), col(100.5, 10.5, 500)
    eps = {"canberra": 0.1, "jaccard": 0.1}.get(metric, 1.5)
    if metric == "precomputed":
        X, new = pairwise_distances(X), pairwise_distances(new, X)
    if metric == "jaccard":
        X, new = np.eye(4)[[0, 1, 1, 2, 2, 2]], np.eye(4)[[2, 1, 3]]
    model = fe.DBSCAN(eps, min_samples=2, metric=metric).fit(form(X))
    assert model.labels_.tolist() == [-1, 0, 0, 1, 1, 1]
    assert model.predict(form(new)).tolist() == [1, 0, -1]
    assert model.set_params(min_samples=9).fit(form(X)).predict(form(new)).tolist() == [-1] * 3


def test_a_mixed_frame_is_judged_as_a_table():
    frame = pd.DataFrame({"x": V[:, 0], "gap": [np.nan, *TWO[1:]], "town": list("aaabbb")})
    frame.insert(0, "day", pd.to_datetime([None, *TWO[1:]], unit="D"))
    report = fc.evaluate(frame, TWO)
    assert report.scores == fc.evaluate(frame, TWO, metric="jaccard").scores
    assert "town=a" in report.clusters["traits"][0]
    on_x = fc.kmeans(frame[["x"]], 2)
    assert fc.evaluate(frame, on_x).scores == fc.evaluate(V, on_x).scores


Kind = enum.Enum("Kind", "LOW HIGH")
CLASSES = {
    "bytes": ([b"a", b"b"], ("a", "b")),
    "dates": ([dt.date(2024, 1, 1), dt.date(2024, 1, 2)], ("2024-01-01", "2024-01-02")),
    "times": (np.array(["2024-01-01", "2024-01-02"], "M8[ns]"), ("2024-01-01", "2024-01-02")),
    "decimals": ([Decimal("1.5"), Decimal(2)], (1.5, 2)),
    "UUIDs": (own := [uuid.UUID(int=1), uuid.UUID(int=2)], tuple(map(str, own))),
    "enums": (list(Kind), ("Kind.LOW", "Kind.HIGH")),
    "bins": (pd.cut([1, 3], [0, 2, 4]), ("(0, 2]", "(2, 4]")),
}


@pytest.mark.parametrize(("classes", "saved"), CLASSES.values(), ids=CLASSES)
def test_reports_with_any_classes_are_saved(classes, saved, tmp_path):
    truth = pd.Series(classes).iloc[TWO]
    fc.evaluate(V, {classes[0]: TWO}, truth=truth).save(tmp_path / "report")
    assert fc.load(tmp_path / "report")[saved[0]].clusters["class"] == saved
    fc.evaluate(V, truth).save(tmp_path / "report")
    assert set(fc.load(tmp_path / "report").clusters["cluster"]) == set(saved)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [2, 192, 193, 800])
def test_a_bad_cell_is_found_anywhere(simd, n_rows, dtype):
    rng = np.random.default_rng(n_rows)
    good = squareform(1 + rng.random(n_rows * (n_rows - 1) // 2)).astype(dtype)
    last = n_rows - 1
    for i, j in [
        (0, last),
        (last, 0),
        (last - 1, last),
        (last, last - 1),
        rng.permutation(n_rows)[:2],
    ]:
        for value, message in [
            (np.nan, f"NaN.* row {i}, column {j}:"),
            (3, "not symmetric"),
            (np.inf, "not symmetric"),
        ]:
            matrix = good.copy()
            matrix[i, j] = value
            with pytest.raises(ValueError, match=message):
                fc.dbscan(matrix, 1, metric="precomputed", n_threads=3)
    flat = squareform(good)
    flat[-1] = -1
    with pytest.raises(ValueError, match=f"negative distance at position {len(flat) - 1}"):
        fc.dbscan(flat, 1, metric="precomputed", n_threads=3)


@pytest.mark.parametrize("graph", [fc.neighbor_graph(V, 3), fc.nearest(V, 3)], ids=["radius", "k"])
def test_a_graph_is_not_taken_for_one_record(graph):
    for call in (fc.hdbscan, lambda X: fc.kmeans(X, 1), lambda X: fc.mixture(X, 1)):
        with pytest.raises(TypeError, match=r"holds distances.*metric='precomputed'"):
            call(graph)
    assert fc.dbscan(graph, 1.5, 2, metric="precomputed").labels.tolist() == TWO


def test_a_result_is_not_taken_for_one_record():
    with pytest.raises(TypeError, match="not KMeansResult"):
        fc.dbscan(fc.kmeans(V, 2), 1)


def test_nearest_rows_are_a_connectivity_even_among_copies():
    found = fc.nearest(col(0, 0, 0, 5, 5, 5), 2)
    Z = fc.linkage(col(0, 10, 20, 1, 11, 21), connectivity=found)
    assert fc.cut(Z, 2).tolist() == TWO


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    "call",
    [
        lambda X: fc.dbscan(X, 1),
        lambda X: fc.dbscan(X, 1, metric="jaccard"),
        lambda X: fc.dbscan(X, 1, metric="precomputed"),
        lambda X: fc.linkage(V, connectivity=X),
        lambda X: fc.rock(X, 2, metric="similarity", theta=0.5),
        lambda X: fc.rock(D < 5, 2, metric="similarity", theta=0.5).predict(X),
    ],
    ids=["points", "sets", "distances", "connectivity", "similarities", "new similarities"],
)
def test_a_damaged_sparse_matrix_is_refused_before_it_is_converted(call, layout):
    matrix = layout(D)
    matrix.indices[3] = 2**30
    with pytest.raises(ValueError, match="damaged sparse matrix"):
        call(matrix)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
@pytest.mark.parametrize(
    "classes",
    [
        list(pd.cut([0, 9], 2)),
        list(pd.period_range("2024-01", periods=2, freq="M")),
        list(enum.Enum("Size", "small large")),
        [("a", 1), ("b", 2)],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [2**70, 2**71],
    ],
    ids=["intervals", "periods", "enums", "tuples", "uuids", "long integers"],
)
def test_classes_without_a_column_type_are_text_in_a_frame(classes, library):
    frame = fc.evaluate(V, [classes[at] for at in TWO]).to_frame(library)
    assert set(np.asarray(frame["cluster"])) == set(map(str, classes))


def test_lists_that_cannot_stand_for_the_rows_own_are_refused():
    of_queries = fc.nearest(V, 2, queries=V[::-1])
    with pytest.raises(ValueError, match="without `queries`"):
        fc.dbscan(of_queries, 1.5, 2, metric="precomputed")
    with pytest.raises(ValueError, match="without `queries`"):
        fc.linkage(V, connectivity=of_queries)
    with pytest.raises(ValueError, match="a k of at least 3"):
        fc.hdbscan(fc.nearest(V, 2), 3, min_samples=3, metric="precomputed")
    result = fc.hdbscan(fc.nearest(V, 3), 3, min_samples=3, metric="precomputed")
    assert result.core_distances.tolist() == [2, 1, 2, 2, 1, 2]


@pytest.mark.parametrize("dtype", [np.float16, np.uint8, np.int8])
def test_sparse_queries_meet_narrow_rows(dtype):
    found = fc.nearest(V.astype(dtype), 2, queries=sparse.csr_array([[2.5]]))
    assert (found.indices.tolist(), found.distances.tolist()) == ([[2, 1]], [[0.5, 1.5]])


@pytest.mark.parametrize("metric", ["hamming", "gower", "jaccard"])
@pytest.mark.parametrize("cells", [np.add(TWO, 5), list("uuuvvv")], ids=["codes", "text"])
def test_a_few_rows_lose_their_ids_whatever_else_they_hold(cells, metric):
    frame = pd.DataFrame({"user_id": np.arange(6) * 100, "kind": cells})
    with pytest.warns(fc.ClusteringWarning, match=r"left out .*'user_id'"):
        assert fc.dbscan(frame, 0.1, 2, metric=metric).labels.tolist() == TWO
