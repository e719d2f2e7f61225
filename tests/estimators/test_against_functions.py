"""The four classes that scikit-learn lacks give what their functions give."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastclust as fc
from fastclust import estimators as fe

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2)) + 5 * RNG.integers(2, size=(200, 2))
WEIGHTS = RNG.integers(3, size=len(X))
KIND = RNG.integers(3, size=150)
TABLE = pd.DataFrame(
    {name: np.where(RNG.random(150) < 0.9, np.array(list("abc"))[KIND], None) for name in "uvwxyz"}
)
BASKETS = [
    {f"{name}={value}" for name, value in row.dropna().items()} for _, row in TABLE.iterrows()
]


@pytest.mark.parametrize("name", ["ROCK", "CURE", "KMedians", "KMedoids"])
def test_parameters_are_the_functions(name):
    def defaults(function):
        others = ("X", "data", "n_clusters", "sample_weight", "progress")
        found = inspect.signature(function).parameters
        return {key: found[key].default for key in found if key not in others}

    assert defaults(getattr(fe, name)) == defaults(getattr(fc, name.lower()))


def test_cure():
    model, result = fe.CURE(4, shrink=0.5).fit(X), fc.cure(X, 4, shrink=0.5)
    assert (model.labels_ == result.labels).all()
    assert (model.representatives_ == result.representatives).all()
    assert (model.representative_labels_ == result.representative_labels).all()


@pytest.mark.parametrize(
    ("model", "function", "metric"),
    [
        (fe.KMedians(4), fc.kmedians, "cityblock"),
        (fe.KMedoids(4), fc.kmedoids, "euclidean"),
        (
            fe.KMedoids(4, metric="cosine"),
            lambda *a, **k: fc.kmedoids(*a, metric="cosine", **k),
            "cosine",
        ),
    ],
)
def test_centres(model, function, metric):
    result = function(X, 4, sample_weight=WEIGHTS)
    assert (model.fit_predict(X, sample_weight=WEIGHTS) == result.labels).all()
    assert model.inertia_ == result.cost
    assert model.score(X, sample_weight=WEIGHTS) == pytest.approx(-result.cost)
    apart = model.transform(X)
    assert apart == pytest.approx(cdist(X, model.cluster_centers_, metric))
    assert (apart.argmin(axis=1) == result.labels).all()


@pytest.mark.parametrize("data", [TABLE, TABLE.to_numpy(), BASKETS, pd.Series(BASKETS)], ids=type)
def test_sets_need_no_encoder(data):
    rock, medoids = make_pipeline(fe.ROCK(3)).fit(data), fe.KMedoids(3, metric="jaccard").fit(data)
    result = fc.rock(data, 3)
    assert (rock[0].theta_, rock[0].n_clusters_) == (result.theta, 3)
    assert (rock[0].labels_ == result.labels).all()
    assert (rock.predict(data[:20]) == result.predict(data[:20])).all()
    assert (medoids.labels_ == fc.kmedoids(data, 3, metric="jaccard").labels).all()
    assert medoids.score(data) == pytest.approx(-medoids.inertia_)
    search = GridSearchCV(fe.ROCK(), {"n_clusters": [3]}, scoring="adjusted_rand_score", cv=2)
    assert search.fit(data, KIND).best_score_ > 0.95


def test_baskets_leave_no_columns_behind():
    model = fe.ROCK(3).fit(TABLE)
    assert model.feature_names_in_.tolist() == list("uvwxyz")
    assert not hasattr(model.fit(fc.Sets.from_baskets(BASKETS)), "n_features_in_")
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("rows", [[[1, 2], [2, 1], [3, 4]], [["a", "b"], ["b", "a"], ["c", "d"]]])
def test_lists_that_could_be_baskets_are_not_taken_for_a_table(rows):
    with pytest.raises(ValueError, match=r"Sets\.from_baskets"):
        fe.ROCK().fit(rows)


def test_the_result_saves_with_its_column_names(tmp_path):
    frame = pd.DataFrame(X, columns=["x", "y"])
    model = fe.KMedoids(4).fit(frame)
    model.result_.save(tmp_path / "model.npz")
    assert (fc.load(tmp_path / "model.npz").predict(frame[["y", "x"]]) == model.labels_).all()
