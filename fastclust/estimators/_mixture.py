"""`mixture` as an estimator."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from fastclust._base.types import Floats, Memory, RandomState
from fastclust._inputs.libraries import is_sparse
from fastclust._mixture.api import mixture
from fastclust._mixture.family import Covariance
from fastclust.estimators._base import ResultClusterer
from fastclust.estimators._reading import read_sample_weight, read_table


class Mixture(ResultClusterer):
    """`fastclust.mixture` as an estimator, with that function's parameters.

    X is a table of numbers, categories and gaps, and needs no encoder, imputer or scaler in front.

    Attributes
    ----------
    labels_ : ndarray
    n_clusters_, n_iter_ : int
    result_ : MixtureResult
        It has `describe()`, the means and the scan of k.

    Examples
    --------
    >>> from fastclust.estimators import Mixture
    >>> Mixture(2).fit_predict([[0.0], [1], [2], [3], [10], [11], [12]]).tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        covariance: Covariance = "full",
        prior: bool = True,
        init: Any = None,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-5,
        columns: Any = None,
        missing: Any = (),
        read_as: Any = None,
        memory: Memory = None,
        random_state: RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance = covariance
        self.prior = prior
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.columns = columns
        self.missing = missing
        self.read_as = read_as
        self.memory = memory
        self.random_state = random_state
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = True
        inputs.sparse = False
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Segment the rows of X. `y` is ignored."""
        rows = self._read(X, reset=True)
        weights = read_sample_weight(sample_weight, np.shape(rows)[0])
        result = self._fit_with(mixture, rows, sample_weight=weights)
        self.n_clusters_, self.n_iter_ = result.n_clusters, result.n_iter
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each new row's probability of belonging to each cluster."""
        rows = self._read_new(X)
        return np.asarray(self.result_.predict_proba(rows, n_threads=self.n_threads))

    def score_samples(self, X: Any) -> Floats:
        """Each new row's log-density."""
        rows = self._read_new(X)
        return np.asarray(self.result_.score_rows(rows, n_threads=self.n_threads))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-density of the rows."""
        return float(self.score_samples(X).mean())

    def _read(self, X: Any, *, reset: bool) -> Any:
        if is_sparse(X):
            check_array(X, estimator=self)  # refuses it, in scikit-learn's words
        X = read_table(X, self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X
