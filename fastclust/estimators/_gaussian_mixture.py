"""A stand-in for scikit-learn's GaussianMixture."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from fastclust._base import parameters
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices
from fastclust._centers.lloyd import choose_start, lloyd, mean_variance
from fastclust._centers.steps import Rows, nearest_centers
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import Points
from fastclust._mixture.components import Cells, Components, Scores
from fastclust._mixture.family import Family
from fastclust._native.mixture import LEAST_VARIANCE, exp, log
from fastclust._native.run import Run
from fastclust.estimators._base import Clusterer

_FINEST_UNIT = 2.0**-60  # of the widest column's range, so that no square overflows


class GaussianMixture(mixture.GaussianMixture):  # type: ignore[misc]
    """scikit-learn's class, with its parameters, whose steps of EM run in fastclust's core.

    From the same `weights_init`, `means_init` and `precisions_init` it takes the same steps. Its
    own starts use other random draws, `verbose` prints nothing, and all work is in float64.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : ndarray
    converged_, n_iter_, lower_bound_, lower_bounds_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclust.estimators import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[0.0], [1], [2], [10], [11], [12]])
    >>> sorted(model.means_.ravel().round(6).tolist())
    [1.0, 11.0]
    """

    def _read_points(self, X: Any, *, reset: bool, min_rows: int = 1) -> Points:
        if is_sparse(X):
            check_array(X, estimator=self)  # refuses it, in scikit-learn's words
        return Clusterer._read_points(self, X, reset=reset, min_rows=min_rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the parameters by EM. `y` is ignored."""
        self._validate_params()
        resumes = self.warm_start and hasattr(self, "converged_")
        points = self._read_points(X, reset=not resumes, min_rows=2)
        if len(points) < self.n_components:
            raise ValueError(
                "Expected n_samples >= n_components but got "
                f"n_components = {self.n_components}, n_samples = {len(points)}"
            )
        origin = points.values[0].astype(float)
        unit = _choose_unit(float((points.high - points.low).max()), self.reg_covar)
        cells, random_state = _scaled(points, origin, unit), check_random_state(self.random_state)
        kind = self.covariance_type.replace("diag", "diagonal")
        family = Family(kind, False, np.zeros(points.n_columns), np.empty(0, np.int32))
        with start_run() as run:
            given = self._given(run, origin, unit, resumes)
            fits = [
                self._climb(run, family, points, cells, unit, given, random_state, resumes)
                for _ in range(1 if resumes else self.n_init)
            ]
            model, self.lower_bounds_, self.converged_ = max(fits, key=lambda fit: fit[1][-1:])
            self.weights_ = exp(run, model.log_shares)
        self.n_iter_, self.lower_bound_ = (
            len(self.lower_bounds_),
            [-np.inf, *self.lower_bounds_][-1],
        )
        self.means_ = origin + unit * model.means
        self._set_covariances(unit * unit * model.covariances)
        if not self.converged_ and self.max_iter:
            message = "Best performing initialization did not converge: raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Indices:
        """Fit, and give each row's likeliest component."""
        return self.fit(X).predict(X)

    def predict(self, X: Any) -> Indices:
        """Each row's likeliest component."""
        return self._score(X).labels

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability in each component."""
        return self._score(X, probabilities=True).probabilities

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-density."""
        return self._score(X).log_densities

    def _climb(
        self,
        run: Run,
        family: Family,
        points: Points,
        cells: Cells,
        unit: float,
        given: dict[str, Floats],
        random_state: Any,
        resumes: bool,
    ) -> tuple[Components, list[float], bool]:
        """The model, the mean log-likelihood before each step, and whether that settled."""
        no_blur, model = family.flat.blur, family.blank(self.n_components)
        prior = family.flat._replace(blur=no_blur + self.reg_covar / unit**2)
        if len(given) < 3:
            labels = self._first_labels(run, points, parameters.check_random_state(random_state))
            members = np.zeros(len(model), np.intp)
            np.maximum.at(members, labels, np.arange(len(cells)))
            model = replace(model, means=cells.numbers[members])  # so that few digits cancel
            model = family.maximize(run, model, model.sum_up(run, cells, no_blur, labels), prior)
        model, bounds = replace(model, **given), [self.lower_bound_ if resumes else -np.inf]
        log_volume = float(len(no_blur) * log(run, unit))
        for _ in range(self.max_iter):
            sums = model.sum_up(run, cells, no_blur)
            model = family.maximize(run, model, sums, prior)
            bounds.append(sums.log_likelihood / len(cells) - log_volume)
            if abs(bounds[-1] - bounds[-2]) < self.tol:
                return model, bounds[1:], True
        return model, bounds[1:], False

    def _first_labels(self, run: Run, points: Points, rng: np.random.Generator) -> Indices:
        rows, k = Rows(points.values), self.n_components
        if self.init_params == "random":
            return rng.permutation(np.arange(len(points), dtype=np.int32) % k)
        how = "random" if self.init_params == "random_from_data" else "k-means++"
        start = choose_start(run, rows, k, how, rng)
        if self.init_params != "kmeans":
            return nearest_centers(run, rows, start)
        labels: Indices = lloyd(run, rows, start, 300, 1e-4 * mean_variance(run, rows)).labels
        return labels

    def _given(self, run: Run, origin: Floats, unit: float, fitted: bool) -> dict[str, Floats]:
        """The fitted parameters, or else those to start from that were given, as `Components`'."""
        k, d, kind = self.n_components, len(origin), self.covariance_type
        shape = {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[kind]
        names = ("weights_", "means_", "covariances_" if fitted else "precisions_")
        shares, means, spreads = (
            _checked(self, name if fitted else f"{name}init", wanted)
            for name, wanted in zip(names, [(k,), (k, d), shape], strict=True)
        )
        given = {}
        if shares is not None:
            if shares.min() < 0 or abs(shares.sum() - 1) > 1e-6:
                raise ValueError("the weights must be normalized, and none may be negative")
            given["log_shares"] = log(run, shares)
        if means is not None:
            given["means"] = (means - origin) / unit
        if spreads is not None:
            is_matrix = kind in ("full", "tied")
            if not fitted:
                if (np.linalg.eigvalsh(spreads) if is_matrix else spreads).min() <= 0:
                    raise ValueError("precisions_init must be positive-definite")
                spreads = np.asarray(np.linalg.inv(spreads) if is_matrix else 1 / spreads, float)
            spreads = spreads[:, None] if kind == "spherical" else spreads
            given["covariances"] = spreads / np.full((k, d, d) if is_matrix else (k, d), unit**2)
        return given

    def _set_covariances(self, covariances: Floats) -> None:
        kind = self.covariance_type
        own = {"tied": covariances[0], "spherical": covariances[:, 0]}.get(kind, covariances)
        self.covariances_ = own.copy()
        if kind in ("diag", "spherical"):
            self.precisions_, self.precisions_cholesky_ = 1 / own, 1 / np.sqrt(own)
            return
        try:
            lower = np.tril(np.linalg.inv(np.linalg.cholesky(own)))
        except np.linalg.LinAlgError as error:
            raise ValueError(
                "some components have ill-defined empirical covariance: lower n_components, or "
                "raise reg_covar"
            ) from error
        self.precisions_cholesky_ = np.ascontiguousarray(lower.swapaxes(-1, -2))
        self.precisions_ = self.precisions_cholesky_ @ lower

    def _score(self, X: Any, *, probabilities: bool = False) -> Scores:
        check_is_fitted(self, "means_")
        cells, origin = (
            _scaled(self._read_points(X, reset=False), self.means_[0], 1),
            self.means_[0],
        )
        with start_run() as run:
            no_items = np.empty((0, self.n_components))
            model = Components(log_chances=no_items, **self._given(run, origin, 1, True))
            return model.score(run, cells, probabilities=probabilities)


def _choose_unit(widest_range: float, reg_covar: float) -> float:
    """A power of two, in which the core's least variance is below `reg_covar` if it can be."""
    fine_enough = math.sqrt(reg_covar / LEAST_VARIANCE) / 2
    unit = max(min(fine_enough, widest_range), widest_range * _FINEST_UNIT)
    return math.ldexp(1, math.frexp(unit or fine_enough)[1])


def _scaled(points: Points, origin: Floats, unit: float) -> Cells:
    numbers = np.subtract(points.values, origin, dtype=float)
    numbers /= unit
    return Cells(numbers, None, is_complete=True)


def _checked(model: Any, name: str, shape: tuple[int, ...]) -> Floats | None:
    if getattr(model, name) is None:
        return None
    values = np.array(getattr(model, name), float, order="C")
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite and have the shape {shape}, not {values.shape}")
    return values
