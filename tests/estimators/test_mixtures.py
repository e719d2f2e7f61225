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
