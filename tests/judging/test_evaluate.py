import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import fastclust as fc
from fastclust import metrics
from tests.helpers import col

X, TRUTH = fc.datasets.make_blobs(300, 3, n_columns=3, outliers=0.1)


def test_scores_are_those_of_the_measures():
    labels = np.where(np.arange(300) % 7, TRUTH, np.arange(300) % 4 - 1)
    report = fc.evaluate(X, labels, truth=TRUTH)
    assert len(report.scores) == 11
    for name, score in report.scores.items():
        against_truth = name in ("purity", "entropy", "adjusted_rand", "normalized_mutual_info")
        expected = getattr(metrics, name)(TRUTH if against_truth else X, labels)
        assert getattr(report, name) == score == pytest.approx(expected)
    assert report.coverage == np.mean(labels >= 0) and f"{report.coverage:.1%}" in repr(report)
    scores = metrics.silhouette_samples(X, labels)
    for row in report.to_frame().to_dict("records"):
        own = labels == row["cluster"]
        assert (row["size"], row["class"]) == (own.sum(), row["cluster"])
        assert row["silhouette"] == pytest.approx(scores[own].mean())
        assert row["spread"] == pytest.approx(pdist(X[own]).mean())
        assert row["purity"] == np.mean(TRUTH[own] == row["cluster"])


def test_numeric_traits_name_the_columns_that_differ():
    frame = pd.DataFrame({"same": [3.0] * 5, "time": 1.7e9 + np.array([0, 0, 10, 10, 999])})
    traits = fc.evaluate(frame, ["a", "a", "b", "b", None]).clusters["traits"]
    assert traits == ("time 1700000000.00 (-1.0 sd)", "time 1700000010.00 (+1.0 sd)")


def test_traits_of_categories_and_places():
    labels = [0, 0, 1, 1]
    baskets = [{"tea"}, {"tea", "jam"}, {"beer"}, {"beer", "jam"}]
    assert (
        fc.evaluate(baskets, labels, metric="jaccard").clusters["traits"][0] == "tea (100%, 2.0x)"
    )
    assert (
        fc.evaluate(col(7, 7, 9, 9), labels, metric="hamming").clusters["traits"][1][:4] == "x0=9"
    )
    places = [[0, 179], [0, -177], [10, 0], [10, 0]]
    traits = fc.evaluate(places, labels, metric="geographic").clusters["traits"]
    assert traits == ("around (0.00000, -179.00000)", "around (10.00000, 0.00000)")


def test_a_result_is_judged_by_its_own_metric_and_reading():
    fit = fc.dbscan(X, 3, metric="minkowski", p=3)
    expected = metrics.silhouette(X, fit.labels, metric="minkowski", p=3)
    assert fc.evaluate(X, fit).silhouette == pytest.approx(expected)
    baskets, _ = fc.datasets.make_baskets(200, 3)
    sets = fc.Sets.from_baskets(baskets, item_weights="idf")
    rock = fc.rock(sets, 3)
    assert fc.evaluate(baskets, rock).silhouette == metrics.silhouette(sets, rock.labels)
    with pytest.raises(ValueError, match="different metrics"):
        fc.evaluate(X, {"a": fit, "b": fc.dbscan(X, 3)})
    with pytest.raises(ValueError) as caught:
        fc.evaluate(baskets, rock.labels)
    assert "metric='jaccard'" in caught.value.__notes__[0]


def test_side_by_side_with_clusterings_that_cannot_be_scored():
    given = {"true": TRUTH, 1: np.zeros(300), "none": np.full(300, -1), "all": np.arange(300)}
    comparison = fc.evaluate(X, given, truth=TRUTH)
    assert list(comparison) == list(given)
    assert comparison["true"].scores == fc.evaluate(X, TRUTH, truth=TRUTH).scores
    assert math.isnan(comparison[1].silhouette) and comparison["none"].adjusted_rand == 0
    lines = repr(comparison).splitlines()
    assert lines[1].split() == ["measure", "true", "1", "none", "all"]
    assert lines[3].split()[:5] == [
        "coverage",
        f"{np.mean(TRUTH >= 0):.1%}",
        "100.0%",
        "0.0%",
        "100.0%",
    ]
    assert comparison.to_frame("polars")["n_clusters"].to_list() == [3, 1, 0, 300]
    assert "240 more" in repr(comparison["all"]) and "0 clusters" in repr(comparison["none"])


def test_a_sample_is_declared():
    exact, sampled = fc.evaluate(X, TRUTH), fc.evaluate(X, TRUTH, sample_size=120)
    assert "sample" not in repr(exact) and "from a sample of 1" in repr(sampled)
    assert sampled.silhouette == pytest.approx(exact.silhouette, abs=0.03)
    assert sampled.sse == exact.sse


def test_user_text_stays_text():
    frame = pd.DataFrame({"<img>": [0.0, 1, 8, 9]})
    report = fc.evaluate(frame, ["<i>", "<i>", "\x1b[2J", "\x1b[2J"], truth=list("<<&&"))
    page = report._repr_html_() + fc.evaluate(frame, {"<u>": [0, 0, -1, 1]})._repr_html_()
    assert "&lt;img&gt;" in page and not any(tag in page for tag in ("<img", "<i>", "<u>"))
    assert "\x1b" not in repr(report)


def test_reports_are_read_only_and_can_be_kept(tmp_path):
    comparison = fc.evaluate(X, {"a": TRUTH}, truth=TRUTH)
    for report in (comparison, comparison["a"], fc.choose_k(X, [1, 2, 3])):
        report.save(tmp_path / "report")
        assert repr(fc.load(tmp_path / "report")) == repr(report)
        assert repr(pickle.loads(pickle.dumps(report))) == repr(report)
    with pytest.raises(ValueError, match="read-only"):
        comparison["a"].clusters["size"][0] = 0
