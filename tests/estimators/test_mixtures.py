"""GaussianMixture beside scikit-learn's, and Mixture beside the function."""

import numpy as np
import pytest
from sklearn import mixture
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

import fastclust as fc
from fastclust.estimators import GaussianMixture, Mixture
from tests.mixture.inputs import customers

KINDS = ["full", "tied", "diag", "spherical"]
FITTED = "weights_ means_ covariances_ precisions_ precisions_cholesky_ lower_bound_ n_iter_"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("X", [load_iris().data, load_wine().data], ids=["iris", "wine"])
def test_the_same_start_takes_the_same_steps(X, kind):
    start = mixture.GaussianMixture(3, covariance_type=kind, tol=1e9, random_state=0).fit(X)
    options = {
        f"{name}init": getattr(start, name) for name in ("weights_", "means_", "precisions_")
    }
    ours, theirs = (
        model(3, covariance_type=kind, tol=1e-5, random_state=0, **options).fit(X)
        for model in (GaussianMixture, mixture.GaussianMixture)
    )
    newer = ["lower_bounds_"] if hasattr(theirs, "lower_bounds_") else []  # from 1.7
    for name in FITTED.split() + newer:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-9)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-6, 1e-9)
    np.testing.assert_allclose(ours.sample(9)[0], theirs.sample(9)[0], 1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reg_covar", [1e-6, 0])
@pytest.mark.parametrize("unit", [1e7, 1e15])
def test_a_wide_column_does_not_blur_a_narrow_one(kind, reg_covar, unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2)) * [unit, 0.05] + np.arange(300)[:, None] % 2 * [0, 1]
    precisions = {"spherical": np.full(2, unit**-2), "diag": np.array([[unit**-2, 9]] * 2)}
    precisions["tied"] = np.diag(precisions["diag"][0])
    precisions["full"] = np.array([precisions["tied"]] * 2)
    start = {
        "weights_init": [0.5] * 2,
        "means_init": np.eye(2),
        "precisions_init": precisions[kind],
    }
    ours, theirs = (
        model(2, covariance_type=kind, reg_covar=reg_covar, **start).fit(X)
        for model in (GaussianMixture, mixture.GaussianMixture)
    )
    np.testing.assert_allclose(ours.covariances_, theirs.covariances_, 1e-6)
    assert ours.lower_bound_ == pytest.approx(theirs.lower_bound_)


def test_one_far_row_does_not_blur_the_others():
    X, truth = fc.datasets.make_blobs(300, 2)
    labels = GaussianMixture(3, random_state=0).fit_predict(np.r_[X, X[:1] + 1e10])
    assert fc.metrics.adjusted_rand(truth, labels[:-1]) > 0.95


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random_from_data", "random"])
def test_its_own_starts_are_as_good(start):
    X = fc.datasets.make_blobs(400, 3)[0]
    ours, theirs = (
        model(3, init_params=start, n_init=10, random_state=0).fit(X).score(X)
        for model in (GaussianMixture, mixture.GaussianMixture)
    )
    assert ours > theirs - 0.15


def test_a_warm_start_goes_on():
    X = load_iris().data
    with pytest.warns(ConvergenceWarning):
        whole = GaussianMixture(3, max_iter=6, tol=0, random_state=0).fit(X)
        halves = (
            GaussianMixture(3, max_iter=3, tol=0, random_state=0, warm_start=True).fit(X).fit(X)
        )
    np.testing.assert_allclose(halves.means_, whole.means_)


@pytest.mark.parametrize(
    "bad",
    [{"means_init": [[0.0]]}, {"weights_init": [1, 1]}, {"precisions_init": [-np.eye(4)] * 2}],
)
def test_a_bad_start_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad)).removesuffix("_init")):
        GaussianMixture(2, **bad).fit(load_iris().data)


def test_mixture_takes_a_frame_as_it_is():
    frame = customers(600, 3)[0]
    model, result = Mixture(3).fit(frame), fc.mixture(frame, 3)
    np.testing.assert_array_equal(model.predict_proba(frame), result.probabilities)
    assert model.score(frame) == pytest.approx(result.log_likelihood / 600)
    assert GridSearchCV(Mixture(), {"n_clusters": [1, 3]}, cv=2).fit(frame).best_index_ == 1
