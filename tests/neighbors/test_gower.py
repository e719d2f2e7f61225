import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fastclust as fc
import fastclust.estimators as fe
from tests.helpers import assert_same_partition, col
from tests.reference.gower import gower


def customers(seed, n_rows=90):
    """Three segments, with ties and gaps in every kind of column."""
    rng = np.random.default_rng(seed)
    segment = rng.integers(3, size=n_rows)
    sizes = np.array(["small", "medium", "large"])[(segment + (rng.random(n_rows) < 0.2)) % 3]
    frame = pd.DataFrame(
        {
            "spend": np.round(30 * segment + rng.normal(0, 9, n_rows)),
            "town": np.array(list("abcd"), object)[segment + (rng.random(n_rows) < 0.2)],
            "size": pd.Categorical(sizes, ["small", "medium", "large", "huge"], ordered=True),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(9, size=n_rows), "D"),
            "fee": 2.5,
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.15)


def between(new, fitted):
    found = fc.nearest(fitted, len(fitted), queries=new, metric="gower")
    return np.take_along_axis(found.distances, found.indices.argsort(), 1)


@pytest.mark.parametrize("seed", range(4))
def test_distances_have_the_bits_of_the_reference(simd, seed):
    fitted, new = customers(seed, 70 + seed), customers(seed + 9, 30 + seed)
    new["spend"] *= 2
    new.loc[:5, ["town", "size", "fee"]] = "z", "huge", 3.0
    expected = gower(new, fitted)
    assert_array_equal(between(new, fitted), expected)
    graph = fc.neighbor_graph(fitted, 1, metric="gower")  # measured one pair at a time
    assert_array_equal(graph.to_scipy().toarray(), gower(fitted, fitted))


@pytest.mark.parametrize(
    "X",
    [
        col(-2, -1, 0),
        1.7e9 + col(0, 1, 2),
        [[-2], [-1], [0]],
        pd.DataFrame({"a": pd.Categorical.from_codes([0, 1, 2], ["lo", "mid", "hi"], True)}),
        pl.DataFrame({"a": pl.Series(["lo", "mid", "hi"], dtype=pl.Enum(["lo", "mid", "hi"]))}),
    ],
)
def test_a_gap_counts_as_its_share_of_the_range(X):
    assert between(X, X)[0].tolist() == [0, 0.5, 1]


def test_a_missing_cell_leaves_its_column_out():
    X = pd.DataFrame({"a": list("uvu"), "b": [0, np.nan, 2]})
    assert between(X, X)[0].tolist() == [0, 1, 0.5]
    apart = pd.DataFrame({"a": [1, None, 2], "b": [None, 1, 2]})
    assert between(apart, apart)[0, 1] == 1


@pytest.mark.parametrize("new", [col(1), col(1, 10)])
def test_ranges_are_those_of_the_fit(new):
    assert between(new, col(0, 1, 2))[0].tolist() == [0.5, 0, 0.5]


def test_every_method_agrees_with_the_matrix():
    fitted, new = customers(5).dropna(subset="spend"), customers(6, 40).dropna(subset="spend")
    matrix, to_new = gower(fitted, fitted), gower(new, fitted)
    for fit in (
        lambda X, metric: fc.dbscan(X, 0.02, 3, metric=metric),
        lambda X, metric: fc.kmedoids(X, 3, metric=metric),
        lambda X, metric: fc.rock(X, 3, metric=metric, radius=0.15),
    ):
        found, expected = fit(fitted, "gower"), fit(matrix, "precomputed")
        assert found.n_clusters > 1
        assert_array_equal(found.labels, expected.labels)
        assert_array_equal(found.predict(fitted), found.predict(pl.from_pandas(fitted)))
        assert (found.predict(new) == expected.predict(to_new)).mean() > 0.9  # ties aside
    for method in ("single", "average"):
        found = fc.linkage(fitted, method, metric="gower")
        assert_array_equal(found, fc.linkage(matrix, method, metric="precomputed"))


def test_a_result_is_judged_in_its_own_terms():
    frame = customers(7)
    result = fc.kmedoids(frame, 3, metric="gower")
    report = fc.evaluate(frame, result)
    expected = fc.metrics.silhouette(gower(frame, frame), result.labels, metric="precomputed")
    assert report.silhouette == pytest.approx(expected)
    assert "town=a" in " ".join(report.clusters["traits"])
    assert fc.choose_k(frame, range(2, 6), method=fc.kmedoids, metric="gower").has_clusters
    assert fc.metrics.hopkins(frame.dropna(), metric="gower", n_probes=30) > 0.55


@pytest.mark.parametrize(
    ("estimator", "fit"),
    [
        (fe.KMedoids(3), lambda X: fc.kmedoids(X, 3, metric="gower").labels),
        (fe.DBSCAN(0.02, min_samples=3), lambda X: fc.dbscan(X, 0.02, 3, metric="gower").labels),
        (fe.HDBSCAN(5), lambda X: fc.hdbscan(X, 5, metric="gower").labels),
        (
            fe.AgglomerativeClustering(3, linkage="average"),
            lambda X: fc.cut(fc.linkage(X, "average", metric="gower"), 3),
        ),
    ],
)
def test_estimators_take_the_frame(estimator, fit):
    frame = customers(8).dropna(subset="spend")
    assert_same_partition(estimator.set_params(metric="gower").fit_predict(frame), fit(frame))


def test_a_row_without_cells_has_no_neighbours():
    X = col(0, 1, np.nan, 9, 10)
    result = fc.dbscan(X, 0.2, 2, metric="gower")
    assert result.labels.tolist() == result.predict(X).tolist() == [0, 0, -1, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_categories_that_tell_nothing_are_no_clusters(seed):
    rng, frame = np.random.default_rng(seed), customers(seed, 200)
    frame["spend"] = rng.normal(size=200)
    # With only two related columns among the noise, one draw in four passes for chance.
    frame["shop"] = frame["town"].where(rng.random(200) < 0.9, "a")
    shuffled = frame.apply(lambda cells: cells.sample(frac=1, random_state=rng, ignore_index=True))
    options = {"method": fc.kmedoids, "metric": "gower"}
    assert fc.choose_k(frame, range(1, 5), **options).has_clusters
    assert fc.choose_k(shuffled, range(1, 5), **options).best == 1


def test_a_row_without_cells_is_not_judged():
    frame = customers(7)
    frame.iloc[3] = None
    assert fc.evaluate(frame, fc.mixture(frame, 3, n_init=1)).coverage == 89 / 90
    options = {"metric": "gower", "n_probes": 30}
    assert fc.metrics.hopkins(frame, **options) == fc.metrics.hopkins(frame.drop(3), **options)


def test_infinity_is_refused():
    with pytest.raises(ValueError, match="infinit"):
        fc.kmedoids(col(0, 1, np.inf), 2, metric="gower")
