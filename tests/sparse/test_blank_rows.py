"""An all-zero row has no direction, and so under cosine no neighbours: it is noise."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy

import fastclust as fc
from tests.sparse.cases import FORMS, topics, widened

COSINE = {"metric": "cosine"}
BLANK = [0, 7, 119]


@pytest.fixture(params=["dense", "narrow", "sparse", "zeros stored", "wide"])
def data(request):
    """Rows with blank ones, the same without them, and where the others are."""
    X = topics(0, 120, 64)
    if request.param == "narrow":
        X = 1 + X[:, :2]
    X[BLANK] = 0
    forms = {"sparse": sparse.csr_array, "wide": widened, "zeros stored": FORMS["zeros stored"]}
    store, kept = forms.get(request.param, np.array), np.flatnonzero(X.any(axis=1))
    return store(X), store(X[kept]), kept


def test_they_are_nobodys_neighbour(data):
    X, without, kept = data
    found, expected = fc.nearest(X, 4, **COSINE), fc.nearest(without, 4, **COSINE)
    assert_array_equal(found.indices[kept], kept[expected.indices])
    assert_array_equal(found.distances[kept], expected.distances)
    assert found.indices[BLANK].tolist() == [[-1] * 4] * 3
    assert_array_equal(fc.k_distances(X, 4, **COSINE), found.distances[:, -1])
    assert fc.nearest(X, 2, queries=X[:1], **COSINE).indices.tolist() == [[-1, -1]]
    assert (fc.nearest(X, 120, **COSINE).indices[kept, 116:] < 0).tolist() == [[0, 1, 1, 1]] * 117
    graph = fc.neighbor_graph(X, 2, **COSINE).to_scipy().toarray()
    assert not graph[BLANK].any()
    expected = fc.neighbor_graph(without, 2, **COSINE).to_scipy().toarray()
    assert_array_equal(graph[kept][:, kept], expected)


FITS = {
    "dbscan": lambda X, **options: fc.dbscan(X, 0.45, 1, **options),
    "kmeans": lambda X, **options: fc.kmeans(X, 4, **options),
    "kmedoids": lambda X, **options: fc.kmedoids(X, 4, **options),
}


@pytest.mark.parametrize("name", FITS)
def test_they_are_noise_and_change_no_cluster(data, name):
    X, without, kept = data
    weights = 1 + np.arange(120) % 3
    found = FITS[name](X, sample_weight=weights, **COSINE)
    expected = FITS[name](without, sample_weight=weights[kept], **COSINE)
    assert_array_equal(found.labels[kept], expected.labels)
    assert found.labels[BLANK].tolist() == [-1] * 3
    assert_array_equal(found.predict(X), found.labels)
    assert found.predict(X[:1]).tolist() == [-1]
    if name == "kmedoids":
        assert_array_equal(found.medoid_indices, kept[expected.medoid_indices])


@pytest.mark.parametrize("method", ["single", "average", "genie"])
def test_they_join_a_hierarchy_last_and_are_cut_as_noise(data, method):
    X, without, kept = data
    found, expected = fc.linkage(X, method, **COSINE), fc.linkage(without, method, **COSINE)
    assert hierarchy.is_valid_linkage(found)
    for how in ({"n_clusters": 4}, {"height": 0.5}):
        labels = fc.cut(found, **how)
        assert_array_equal(labels[kept], fc.cut(expected, **how))
        assert labels[BLANK].tolist() == [-1] * 3


def test_measures_leave_them_out_whatever_their_label(data):
    X, without, kept = data
    labels = np.arange(120) % 3 + 1
    labels[0] = 0
    expected = fc.metrics.silhouette(without, labels[kept], **COSINE)
    assert fc.metrics.silhouette(X, labels, noise="singletons", **COSINE) == pytest.approx(expected)
    report = fc.evaluate(X, labels, **COSINE)
    assert (report.silhouette, report.coverage) == pytest.approx((expected, 117 / 120))
    assert (fc.choose_k(X, [2, 3], **COSINE).coverage == 117 / 120).all()


def test_nothing_but_blank_rows_is_an_error():
    with pytest.raises(ValueError, match="every row of X is all zeros"):
        fc.dbscan(sparse.csr_array((4, 9)), 0.5, **COSINE)
