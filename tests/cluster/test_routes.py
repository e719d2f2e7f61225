"""Each kind of data reaches its method, and gives a result that predicts, saves and describes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fastclust as fc
from fastclust._cluster import streams
from tests.cluster import shapes
from tests.cluster.shapes import score
from tests.cluster.test_judge import repeated

BASKETS, SEGMENTS = fc.datasets.make_baskets(400, 3)
LISTS = [sorted(basket) for basket in BASKETS]
ITEMS = sorted(set().union(*BASKETS))
ONE_HOT = np.array([[item in basket for item in ITEMS] for basket in BASKETS])
VECTORS, TOPICS = shapes.topics()
MEASURES, CLASSES = shapes.measurements()
TOWNS = np.arange(300) % 3
PLACES = np.random.default_rng(0).normal(np.array([[48, 2], [52, 13], [41, 12]])[TOWNS], 0.05)
WITH_GAPS = np.where(np.arange(3000).reshape(300, 10) % 23, MEASURES, np.nan)
CHUNKS = np.array_split(PLACES, 4)

ROUTES = {
    "mixed frame": (pd.DataFrame(MEASURES).assign(kind=CLASSES.astype(str)), CLASSES, "Mixture"),
    "gaps": (WITH_GAPS, CLASSES, "Mixture"),
    "sets": (BASKETS, SEGMENTS, "Rock"),
    "ragged lists": (LISTS, SEGMENTS, "Rock"),
    "series of lists": (pl.Series(LISTS), SEGMENTS, "Rock"),
    "frame of lists": (pd.DataFrame({"items": LISTS}), SEGMENTS, "Rock"),
    "frame of sets": (pd.DataFrame({"items": BASKETS}), SEGMENTS, "Rock"),
    "Arrow table of lists": (pa.table({"items": LISTS}), SEGMENTS, "Rock"),
    "Arrow lists": (pa.array(LISTS), SEGMENTS, "Rock"),
    "baskets by id": (dict(enumerate(LISTS)), SEGMENTS, "Rock"),
    "sparse flags": (sparse.csr_array(ONE_HOT), SEGMENTS, "Rock"),
    "dense flags": (pd.DataFrame(ONE_HOT, columns=ITEMS), SEGMENTS, "Rock"),
    "dense 0 and 1": (ONE_HOT.astype(int), SEGMENTS, "Rock"),
    "embeddings": (VECTORS.astype(np.float16), TOPICS, "Communities"),
    "frame of embeddings": (pd.DataFrame(VECTORS), TOPICS, "Communities"),
    "column of embeddings": (pl.DataFrame({"vector": VECTORS.tolist()}), TOPICS, "Communities"),
    "bits of embeddings": (shapes.topics(300, 128)[0] > 0, TOPICS, "Communities"),
    "far from the origin": (VECTORS + 1000, TOPICS, "Communities"),
    "sparse text": (sparse.csr_array(VECTORS * (VECTORS > 1)), TOPICS, "Communities"),
    "chunks": (CHUNKS, TOWNS, "Birch"),
    "function": (lambda: iter(CHUNKS), TOWNS, "Birch"),
}


def assert_serves(result, data, folder):
    result.save(folder / "result.npz")
    loaded = fc.load(folder / "result.npz")
    assert loaded.reason == result.reason != ""
    assert (loaded.predict(data) == result.labels).mean() > 0.95
    description = loaded.describe()
    assert description.sizes.tolist() == result.sizes.tolist() and "typical" in repr(description)
    assert result.labels[description.typical_rows].tolist() == list(range(result.n_clusters))


@pytest.mark.parametrize("name", ROUTES)
def test_routes(name, tmp_path):
    data, truth, method = ROUTES[name]
    result = fc.cluster(data, truth.max() + 1)
    assert type(result).__name__ == f"{method}Result" and score(result, truth) > 0.9
    assert (repeated(result, data) == result.labels).all()
    assert_serves(result, data, tmp_path)


@pytest.mark.parametrize("name", ["mixed frame", "sets", "embeddings", "sparse text", "chunks"])
def test_the_number_of_clusters_is_chosen(name):
    data, truth, _ = ROUTES[name]
    result = fc.cluster(data)
    assert result.n_clusters == truth.max() + 1 and score(result, truth) > 0.9


@pytest.mark.parametrize("k", [3, None])
def test_places_are_known_by_name_and_measured_in_metres(k, tmp_path):
    frame = pd.DataFrame({"lng": PLACES[:, 1], "Latitude": PLACES[:, 0]})
    result = fc.cluster(frame, k)
    assert result.params["metric"] == "geographic" and score(result, TOWNS) == 1
    assert (result.labels == fc.cluster(PLACES, k, metric="geographic").labels).all()
    assert (repeated(result, frame) == result.labels).all()
    assert_serves(result, frame, tmp_path)
    medians = {own.name: own.inside.median for own in result.describe()[result.labels[0]].columns}
    assert medians == pytest.approx({"latitude": 48, "longitude": 2}, abs=0.05)


@pytest.mark.parametrize("spread", ["random", "standard_normal"])
def test_places_without_structure_are_one_cluster(spread):
    places = 50 + getattr(np.random.default_rng(0), spread)((800, 2)) / 10
    result = fc.cluster(places, metric="geographic")
    assert result.sizes.tolist() == [800] and (repeated(result, places) == 0).all()


def test_rounded_places_are_no_clusters_by_themselves():
    towns = np.arange(4000) % 4
    places = np.random.default_rng(0).normal(np.c_[50 + towns / 5, towns % 2], 0.01).round(2)
    result = fc.cluster(places, metric="geographic")
    assert score(result, towns) > 0.99 and (repeated(result, places) == result.labels).all()


@pytest.mark.parametrize("metric", [None, "geographic"])
def test_weights_that_are_shares_count_as_rows(metric):
    X, truth = shapes.rings()
    shares = np.random.default_rng(0).dirichlet(np.full(len(X), 9))
    result = fc.cluster(X, metric=metric, sample_weight=shares)
    assert score(result, truth) > 0.95
    assert (repeated(result, X, sample_weight=shares) == result.labels).all()


def beside_wide_noise():
    return np.c_[PLACES, np.random.default_rng(1).normal(0, 1000, 300)], TOWNS


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize("make", [shapes.rings, beside_wide_noise])
def test_a_sample_labels_the_stream_that_birch_misfits(make, is_given, tmp_path, monkeypatch):
    X, truth = make()
    monkeypatch.setattr(streams, "JUDGED_ROWS", len(X) * 9 // 10)
    chunks, k = np.array_split(X, 3), truth.max() + 1 if is_given else None
    result, once = fc.cluster(chunks, k), fc.cluster(iter(chunks), k)
    assert score(result, truth) > 0.99 and "Birch missed" in result.reason
    assert result.sizes.tolist() == sorted(np.bincount(result.labels), reverse=True)
    assert_serves(result, X, tmp_path)
    once.save(tmp_path / "once.npz")
    assert once.labels is None and fc.load(tmp_path / "once.npz").describe().n_rows == len(X)
    assert score(once.predict(X), truth) > 0.99


@pytest.mark.parametrize("k", [2, None])
def test_a_few_gaps_leave_shapes_to_be_judged(k, tmp_path):
    X, truth = shapes.rings()
    X = np.c_[X, X.sum(axis=1)] * [1, 1, 500]
    X[::40, 0] = X[1::40, 2] = X[2] = np.nan
    frame = pd.DataFrame(X, columns=list("abc"))
    result = fc.cluster(frame, k)
    assert result.n_clusters == 2 and score(result, truth) > 0.95
    assert np.flatnonzero(result.labels < 0).tolist() == [2]
    assert (result.predict(frame[["c", "b", "a"]]) == result.labels).all()
    assert_serves(result, X, tmp_path)


def test_a_winning_mixture_takes_the_gaps_itself():
    X = MEASURES.copy()
    X[::30, 0] = np.nan
    result = fc.cluster(X, CLASSES.max() + 1)
    assert isinstance(result, fc.MixtureResult) and "gaps in 10 rows" in result.reason
    assert score(result, CLASSES) > 0.9 and (repeated(result, X) == result.labels).all()
    assert len(fc.cluster(X[:12], 12).labels) == 12


@pytest.mark.parametrize("k", [3, None])
def test_a_place_with_a_gap_is_noise(k, tmp_path):
    frame = pd.DataFrame({"lon": PLACES[:, 1], "lat": [None, *PLACES[1:, 0]]})
    result = fc.cluster(frame, k, sample_weight=1 + TOWNS)
    assert result.params["metric"] == "geographic" and result.labels[0] == -1
    assert score(result.labels[1:], TOWNS[1:]) == 1 and result.predict(frame)[0] == -1
    assert_serves(result, frame, tmp_path)


def test_flat_numbers_are_one_column():
    for column in (PLACES[:, 0], PLACES[:, 0].tolist()):
        assert score(fc.cluster(column), TOWNS) == 1


@pytest.mark.parametrize("columns", [{"vector": list(VECTORS)}, dict(enumerate(VECTORS.T))])
def test_the_call_leaves_out_an_identifier_in_few_words(columns):
    frame = pd.DataFrame(columns).assign(id=range(len(VECTORS)))
    with pytest.warns(fc.ClusteringWarning, match="'id'"):
        result = fc.cluster(frame)
    assert (repeated(result, frame) == result.labels).all() and len(result.reason) < 250


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("ids", [list(range(400)), [f"o{row}" for row in range(400)]])
def test_an_identifier_beside_baskets_is_left_out(frame, ids):
    orders = frame({"order_id": ids, "item_ids": LISTS})
    with pytest.warns(fc.ClusteringWarning, match="left out 'order_id'"):
        result = fc.cluster(orders, 3)
    assert (result.labels == fc.rock(LISTS, 3).labels).all()
    assert (result.predict(orders[:2]) == result.predict(LISTS[:2])).all()
    assert all(own.typical_id == ids[own.typical_row] for own in result.describe())


@pytest.mark.parametrize(
    ("data", "metric"),
    [
        (fc.nearest(VECTORS, 16), None),
        (np.corrcoef(VECTORS).clip(0), "similarity"),
        (VECTORS, "correlation"),
    ],
)
def test_a_graph_is_described_by_its_exemplars(data, metric):
    result = fc.cluster(data, 4, metric=metric)
    assert score(result, TOPICS) > 0.9 and (repeated(result, data) == result.labels).all()
    found = result.describe()
    assert [own.size for own in found] == result.sizes.tolist()
    assert found.to_frame()["exemplar"].tolist() == result.exemplars.ravel().tolist()
    assert "rows {}, {}".format(*result.exemplars[3]) in repr(found) and found._repr_html_()


def test_copies_of_a_place_are_not_divided():
    with pytest.warns(fc.ClusteringWarning, match="rows are only 1"):
        assert fc.cluster(PLACES[[0] * 40], 2, metric="geographic").sizes.tolist() == [40]


def test_iterators_are_read_once():
    result = fc.cluster(iter(CHUNKS))
    assert result.labels is None and score(result.predict(PLACES), TOWNS) == 1
    assert len(result.describe()) == 3
    assert (fc.cluster(iter(BASKETS), 3).labels == fc.rock(BASKETS, 3).labels).all()


def test_a_metric_says_what_the_rows_are():
    assert fc.cluster(VECTORS, 4, metric="l1").params["metric"] == "manhattan"
    assert isinstance(fc.cluster(PLACES, 3, metric="gower"), fc.MixtureResult)
    assert isinstance(fc.cluster(ONE_HOT[:, :9], 2, metric="jaccard"), fc.RockResult)
    assert "unlike" not in fc.cluster(PLACES * [1, 99], 3, metric="euclidean").reason
    assert score(fc.cluster(fc.nearest(VECTORS, 16), 4), TOPICS) > 0.9


def test_another_cut_is_not_what_was_chosen():
    assert fc.cluster(VECTORS).cut(2).reason == ""


def test_other_tables_describe_the_clusters():
    towns = {"town": np.array(["Paris", "Berlin", "Rome"])[TOWNS]}
    for result in (fc.hdbscan(PLACES), fc.birch(PLACES, 3)):
        assert result.describe(data=towns)[result.labels[1]].columns[0].value == "Berlin"
        with pytest.raises(ValueError, match="9 rows, but 300"):
            result.describe(data=PLACES[:9])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.cluster("rows.csv"), "read the file"),
        (lambda: fc.cluster(["tea, milk", "beer"]), "text in each row.*embeddings.*split"),
        (lambda: fc.cluster(pl.DataFrame({"a": LISTS, "b": 1})), r"data\['a'\] holds baskets"),
        (lambda: fc.cluster([]), "no rows"),
        (lambda: fc.cluster([[1.5, 2.0], [1.0]]), "same length"),
        (lambda: fc.cluster(PLACES, 301), "n_clusters"),
        (lambda: fc.cluster(PLACES, 0), "n_clusters"),
        (lambda: fc.cluster(PLACES, metric="nearness"), "metric"),
        (lambda: fc.cluster(PLACES * [1, np.inf]), "infinit"),
        (lambda: fc.cluster(VECTORS, sample_weight=np.arange(300)), "0 in row 0"),
        (lambda: fc.birch(PLACES, 3).describe(), "`data`"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_skewed_segment_stays_whole():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=3000)
    table = {"age": rng.normal(25 + 18 * kind, 4), "spend": rng.lognormal(3 + kind % 2, 0.3)}
    table["plan"] = np.where(rng.random(3000) < 0.1 + 0.4 * kind, "pro", "free")
    result = fc.cluster(table)
    assert result.n_clusters == 3 and (repeated(result, table) == result.labels).all()


@pytest.mark.filterwarnings("error")
def test_a_result_of_float32_rows_is_evaluated_in_silence():
    X = PLACES.astype(np.float32)
    assert fc.evaluate(X, fc.cluster(X, 3), truth=TOWNS).adjusted_rand == 1


@pytest.mark.parametrize(("size", "is_plain"), [(20, True), (250, False)])
def test_a_few_rows_of_plain_gaussians_need_no_communities(size, is_plain):
    truth, centers = np.arange(10 * size) % 10, 12 * np.vstack([np.eye(5), -np.eye(5)])
    data = centers[truth] + np.random.default_rng(0).normal(size=(len(truth), 5))
    result = fc.cluster(data)
    assert ("communities" not in result.reason) == is_plain
    assert fc.metrics.adjusted_rand(truth, result.labels) == 1
    again = eval(result.reason.partition("repeat: ")[2], {"fc": fc, "data": data})
    np.testing.assert_array_equal(again.labels, result.labels)


@pytest.mark.parametrize("seed", [9, 18])  # draws in which HDBSCAN's finest clusters join the two
def test_two_near_gaussians_of_few_rows_are_not_taken_for_one(seed):
    truth, centers = np.repeat([0, 1, 2], [60, 20, 20]), np.zeros((3, 7))
    centers[1, 0], centers[2, 1] = 5, 15
    data = centers[truth] + np.random.default_rng(seed).normal(size=(100, 7))
    assert fc.metrics.adjusted_rand(truth, fc.cluster(data).labels) > 0.85
