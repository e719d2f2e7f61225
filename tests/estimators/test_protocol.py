"""All the estimators keep scikit-learn's protocol."""

import inspect

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import fastclust as fc
from fastclust import estimators as fe
from tests.helpers import assert_same_partition, col
from tests.interpreter import run_python

X, TRUTH = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], cluster_std=0.6, random_state=0)
CLASSES = [getattr(fe, name) for name in fe.__all__]
THAT_DRAW = (fe.ROCK, fe.Mixture, fe.KMeans, fe.KMedians, fe.KMedoids)
ON_POINTS = [
    fe.ROCK(3, metric="euclidean", radius=0.9),
    fe.DBSCAN(0.9),
    fe.HDBSCAN(),
    fe.Communities(3, metric="euclidean"),
    fe.Birch(),
    fe.CURE(3),
    fe.KMeans(3, random_state=0),
    fe.KMedians(3),
    fe.KMedoids(3),
    fe.AgglomerativeClustering(3),
]
ON_DISTANCES = [
    fe.DBSCAN(metric="precomputed"),
    fe.KMedoids(metric="precomputed"),
    fe.AgglomerativeClustering(metric="precomputed", linkage="average"),
]


def name_of(model):
    return type(model).__name__


each_model = pytest.mark.parametrize("model", ON_POINTS, ids=name_of)
tiny_data = pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")


@tiny_data
@pytest.mark.parametrize(
    "model",
    [*(kind() for kind in CLASSES), ON_POINTS[0], fe.KMedoids(metric="jaccard"), *ON_DISTANCES],
    ids=repr,
)
def test_check_estimator(model):
    excused = {}
    if isinstance(model, THAT_DRAW):
        for form in ("dense", "sparse"):
            excused[f"check_sample_weight_equivalence_on_{form}_data"] = "the draws differ"
    if model in ON_DISTANCES:
        excused["check_clustering"] = "it passes points, whatever the metric"
    outcomes = estimator_checks.check_estimator(model, expected_failed_checks=excused, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) >= 40


@tiny_data
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("kind", CLASSES)
def test_column_names_and_output_frames(kind):
    checks = [estimator_checks.check_dataframe_column_names_consistency]
    if hasattr(kind, "transform"):
        checks += [
            estimator_checks.check_get_feature_names_out_error,
            estimator_checks.check_transformer_get_feature_names_out_pandas,
            estimator_checks.check_set_output_transform_pandas,
            estimator_checks.check_set_output_transform_polars,
        ]
    for check in checks:
        check(kind.__name__, kind())


@each_model
def test_pipeline(model):
    pipeline = make_pipeline(StandardScaler(), clone(model))
    assert_same_partition(pipeline.fit_predict(X * [1, 1000]), TRUTH)
    if hasattr(pipeline, "predict"):
        assert (pipeline.predict(X * [1, 1000]) == pipeline[-1].labels_).all()


@tiny_data
@each_model
def test_grid_search(model):
    def agreement(fitted, rows, truth):
        if hasattr(fitted, "predict"):
            return adjusted_rand_score(truth, fitted.predict(rows))
        return adjusted_rand_score(truth, clone(fitted).fit_predict(rows))

    grids = {fe.DBSCAN: ("eps", [20, 2]), fe.ROCK: ("radius", [20, 2])}
    grids[fe.HDBSCAN] = "min_cluster_size", [50, 10]
    name, values = grids.get(type(model), ("n_clusters", [2, 3]))
    search = GridSearchCV(model, {name: values}, scoring=agreement, cv=2, error_score="raise")
    assert search.fit(X, TRUTH).best_params_ == {name: values[1]}
    assert search.best_score_ > 0.9


def test_a_search_splits_a_matrix_of_distances_both_ways():
    def scores(metric, data):
        search = GridSearchCV(fe.KMedoids(metric=metric), {"n_clusters": [2, 3]}, cv=2)
        return search.fit(data).cv_results_["mean_test_score"]

    assert scores("precomputed", pairwise_distances(X)) == pytest.approx(scores("euclidean", X))


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers(backend):
    fit = [joblib.delayed(clone(model).fit)(X) for model in ON_POINTS]
    for model, fitted in zip(ON_POINTS, joblib.Parallel(2, backend=backend)(fit), strict=True):
        assert (fitted.labels_ == clone(model).fit(X).labels_).all()


@each_model
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_joblib_files(model, mmap_mode, tmp_path):
    fitted = clone(model).fit(X)
    joblib.dump(fitted, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode)
    assert (loaded.labels_ == fitted.labels_).all()
    for method in ("predict", "transform"):
        if hasattr(fitted, method):
            assert (getattr(loaded, method)(X + 0.1) == getattr(fitted, method)(X + 0.1)).all()


@each_model
def test_every_form_of_the_same_points(model):
    expected = clone(model).fit(X).labels_
    assert expected.flags.writeable
    frames = pd.DataFrame(X), pd.DataFrame(X).astype("Float64"), pl.DataFrame(X)
    for form in (X.tolist(), np.asfortranarray(X), sparse.csr_array(X), *frames):
        assert (clone(model).fit_predict(form) == expected).all()


@each_model
def test_far_from_the_origin(model):
    fitted = clone(model).fit(X + 1.7e9)
    assert_same_partition(fitted.labels_, clone(model).fit(X).labels_)
    if hasattr(fitted, "transform"):
        near = clone(model).fit(X).transform(X)
        assert fitted.transform(X + 1.7e9) == pytest.approx(near, abs=1e-5)


@each_model
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.ma.masked_greater(X, 10), "masked cell"),
        (np.arange(2**60, 2**60 + 9)[:, None], "integer that float64 can't hold"),
        (col(1, 1.1, 5, 5.1) * 1e300, "too large to square"),
        (pd.DataFrame({"x": X[:, 0], "town": "Ayr"}), "column 'town'"),
    ],
)
def test_what_would_be_misread_is_refused(model, bad, message):
    with pytest.raises(ValueError, match=message):
        clone(model).fit(bad)


def test_a_sparse_matrix_too_large_to_copy_is_refused():
    with pytest.raises(MemoryError, match="TruncatedSVD"):
        fe.Birch().fit(sparse.csr_array((10**6, 10**9)))


@tiny_data
@pytest.mark.parametrize("kind", CLASSES)
def test_every_parameter_is_checked(kind):
    for name in inspect.signature(kind).parameters.keys() - {"verbose"}:
        with pytest.raises((TypeError, ValueError)):
            kind(**{name: object()}).fit(X)


def test_importing_without_scikit_learn_names_the_extra():
    program = """
import sys
sys.modules["sklearn"] = None
import fastclust
try:
    fastclust.estimators
except ImportError as error:
    print(error)
"""
    assert "`sklearn` extra" in run_python("-c", program)
    assert fc.estimators is fe
