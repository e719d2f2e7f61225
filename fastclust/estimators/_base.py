"""What the estimators share: scikit-learn's protocol around the package's own reading of data."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs  # type: ignore[import-untyped]
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fastclust._base.parameters import check_integer
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices, Reals
from fastclust._base.warnings import ClusteringWarning
from fastclust._inputs.libraries import in_memory, is_a, is_frame, is_sparse
from fastclust._inputs.points import Points
from fastclust._inputs.points.floats import float_type
from fastclust._inputs.table.source import has_names
from fastclust._native.space import distances
from fastclust._spaces.metrics import METRICS, facts_of
from fastclust._spaces.space import read_space
from fastclust.estimators._reading import PAIRWISE, Fitted, is_table, read_numbers, read_table


class TooFewClustersWarning(ClusteringWarning, ConvergenceWarning):  # type: ignore[misc]
    """Filters written for either library catch it."""


def warn_of_too_few(message: str, stacklevel: int) -> None:
    warnings.warn(message, TooFewClustersWarning, stacklevel=stacklevel + 1)


def count_threads(n_jobs: int | None) -> int | None:
    if n_jobs is None:
        return None
    return int(effective_n_jobs(check_integer(n_jobs, "n_jobs", low=-(2**31))))


def check_columns(estimator: Any, X: Any, *, reset: bool = False) -> None:
    """scikit-learn's check takes longer than a small call, so columns that match go without."""
    names = getattr(estimator, "feature_names_in_", None)
    if type(X) is np.ndarray:
        fits = names is None and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
    elif names is not None and is_a(X, "pandas.DataFrame", "polars.DataFrame"):
        fits = (X.columns if type(X.columns) is list else X.columns.tolist()) == names.tolist()
    else:
        fits = False
    if reset or not fits:
        validate_data(estimator, X, reset=reset, skip_check_array=True)


class Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The base of them all.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray
        Only after a fit on a frame whose column names are text.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "metric", None) in PAIRWISE
        if getattr(self, "metric", None) == "gower":
            tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.positive_only = getattr(self, "metric", None) == "precomputed"
        return tags

    def _check_fitted(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            check_is_fitted(self, attribute)

    def _read_points(
        self, X: Any, *, reset: bool, min_rows: int = 1, packed: bool = False
    ) -> Points:
        """Dense rows. `reset` records their columns; otherwise they must be the recorded ones."""
        X, read = in_memory(X, "X"), partial(read_numbers, estimator=self, packed=packed)
        if reset:
            points = read(X, fitted=None, min_rows=min_rows)
            self._fitted = Fitted(points.n_columns, points.columns, points.schema)
            validate_data(self, X if is_frame(X) else points.values, skip_check_array=True)
            return points
        fitted = getattr(self, "_fitted", None)  # a user may have set the centres without a fit
        names = np.asarray(getattr(self, "feature_names_in_", ())).tolist()
        columns = fitted.columns if fitted else None
        if has_names(X):
            if is_frame(X) and (names or not columns):
                check_columns(self, X)
            return read(X, fitted=fitted)
        if columns and {*columns} < {*names} and np.shape(X)[1:] == (len(names),):
            check_columns(self, X)
            without_ids = np.asanyarray(X)[:, list(map(names.index, columns))]
            return read(without_ids, fitted=fitted)
        points = read(X, fitted=fitted)
        if fitted is None or fitted.n_columns == self.n_features_in_:
            check_columns(self, points.values)
        return points

    def _read_measured(self, X: Any, metric: str | None, *, reset: bool, min_rows: int = 1) -> Any:
        """Rows for one of the package's metrics: a sparse matrix stays one, and so does a table."""
        reads = METRICS[metric].reads if metric in METRICS else None
        if reads == "table":
            X = in_memory(X, "X")
            X = X if is_table(X) else np.asarray(X, object)
            check_columns(self, X, reset=reset)
            return X
        # With a quarter of the cells stored, a dense copy is about as small, and can be indexed.
        is_thin = is_sparse(X) and 4 * X.nnz < X.shape[0] * X.shape[-1]
        if reads == "points" and is_thin and X.shape[0] >= min_rows:
            return self._read_sparse(X, reset=reset)
        return self._read_points(X, reset=reset, min_rows=min_rows, packed=reads == "points")

    def _forget(self, *names: str) -> None:
        """Drop attributes of an earlier fit that this one doesn't set."""
        for name in vars(self).keys() & names:
            delattr(self, name)

    def _read_sparse(self, X: Any, *, reset: bool) -> Any:
        """A sparse matrix that stays one."""
        if reset:
            self._fitted = Fitted(X.shape[-1], None, None)
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=("csr", "csc", "coo"),
            ensure_all_finite=not self.__sklearn_tags__().input_tags.pairwise,
        )


class ResultClusterer(Clusterer):
    """An estimator whose parameters are those of a function, and whose model is its result."""

    def predict(self, X: Any) -> Indices:
        """The cluster of each new row."""
        rows = self._read_new(X)
        labels: Indices = self.result_.predict(rows, n_threads=self.n_threads)
        return labels

    def _fit_with(self, function: Any, rows: Any, **more: Any) -> Any:
        options = self.get_params(deep=False) | more
        if self.random_state is None:  # in scikit-learn, that is NumPy's global generator
            options["random_state"] = check_random_state(None)
        self.result_ = function(rows, **options)
        self.labels_ = self.result_.labels.copy()
        return self.result_

    def _read(self, X: Any, *, reset: bool) -> Any:
        return self._read_points(X, reset=reset, packed=True)

    def _read_new(self, X: Any) -> Any:
        self._check_fitted("result_")
        return self._read(X, reset=False)


class MetricClusterer(ResultClusterer):
    """One that takes the package's metrics, and so sets as well as points."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = self.metric in ("jaccard", "gower")
        return tags

    def _read(self, X: Any, *, reset: bool) -> Any:
        if self.metric != "jaccard":
            if is_sparse(X) and self.__sklearn_tags__().input_tags.pairwise:
                return self._read_sparse(X, reset=reset)
            name = self.metric if self.metric == "similarity" else facts_of(self.metric).name
            return self._read_measured(X, name, reset=reset)
        X = read_table(in_memory(X, "X"), self)
        if is_table(X):
            check_columns(self, X, reset=reset)
        elif reset:  # baskets have no columns
            self._forget("n_features_in_", "feature_names_in_")
        return X


class DistanceTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):  # type: ignore[misc]
    """For estimators whose `transform` gives a column of distances for each centre."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def distances_to(
    points: Points, centers: Floats, metric: str = "euclidean", n_threads: int | None = None
) -> Reals:
    """From each row to each centre, in the rows' precision."""
    with start_run(n_threads) as run:
        matrix = distances(run, read_space(points, metric), read_space(centers, metric))
    return np.asarray(matrix, float_type(points.values.dtype))
