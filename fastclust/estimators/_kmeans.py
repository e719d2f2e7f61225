"""k-means with scikit-learn's interface."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state as legacy_generator

from fastclust._base.kept import keep
from fastclust._base.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_random_state,
    check_real,
)
from fastclust._base.run import start_run
from fastclust._base.types import Indices, Reals
from fastclust._centers.columns import UsedColumns, narrowed, share_of, widened
from fastclust._centers.lloyd import (
    Fit,
    best_of_starts,
    check_n_init,
    lloyd,
    mean_variance,
    read_init,
)
from fastclust._centers.reading import read_rows
from fastclust._centers.steps import Centers, Rows, cluster_errors, nearest_centers
from fastclust._centers.transform import center_distances
from fastclust._inputs.libraries import is_sparse
from fastclust._inputs.points import Values, read_new_points, read_points, read_sparse_points
from fastclust._inputs.points.floats import float_type
from fastclust._spaces.space import Space
from fastclust.estimators._base import Clusterer, DistanceTransformer, warn_of_too_few
from fastclust.estimators._metrics import values_of
from fastclust.estimators._reading import read_sample_weight

_RANDOM_STARTS = 10


class KMeans(DistanceTransformer, Clusterer):
    """`fastclust.kmeans` in place of `sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random", array of shape (n_clusters, n_columns) or callable
        A callable is given (X, n_clusters, random_state=...) and returns centres.
    n_init : int or "auto"
        The number of starts. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int
        The most steps of a start.
    tol : float
        Stop once the centres' squared moves add up to at most this times the mean variance.
    verbose : int
        Anything but 0 draws a progress bar.
    random_state : int, RandomState or None
        None is NumPy's global generator. A seed draws other rows than it does in scikit-learn.
    copy_x : bool
        X is never changed, whichever this is.
    algorithm : {"lloyd", "elkan"}
        Both name the same steps, which are taken with fastclust's own bounds.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_columns)
        If you change them, `predict`, `transform` and `score` follow.
    labels_ : ndarray
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int

    Examples
    --------
    >>> from fastclust.estimators import KMeans
    >>> model = KMeans(2, init=[[0], [9]]).fit([[0], [1], [2], [10], [11]])
    >>> model.cluster_centers_.tolist(), model.inertia_, model.transform([[4]]).tolist()
    ([[1.0], [10.5]], 2.5, [[3.0, 6.5]])
    """

    _used: UsedColumns | None = None  # those of `_model`, if it lacks some

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres of X, each row counting as `sample_weight` copies. `y` is ignored."""
        k = check_integer(self.n_clusters, "n_clusters")
        check_flag(self.copy_x, "copy_x")
        check_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
        self._n_init = self._count_starts()
        rows = self._read_measured(X, "euclidean", reset=True)
        points = read_rows(rows)
        if len(points) < k:
            raise ValueError(f"n_samples={len(points)} should be >= n_clusters={k}")
        fit, self._used = self._best_fit(
            rows, points, read_sample_weight(sample_weight, len(points)), k
        )

        found = len(fit.centers)
        if found < k:
            warn_of_too_few(
                f"Number of distinct clusters ({found}) is below n_clusters ({k}): there are too "
                "few distinct rows with any weight, or max_iter is too low to fill the clusters",
                stacklevel=2,
            )
        # Copies of the last centre make up the number. Ties go to the first, so they get no rows.
        self._model = fit.centers.take(np.arange(k).clip(max=found - 1))
        self.cluster_centers_ = self._shown_centers(float_type(points.points.dtype))
        self.labels_, self.inertia_, self.n_iter_ = fit.labels, fit.cost, fit.n_iter
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Indices:
        """`fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Reals:
        """`fit`, and then `transform` the same rows."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Indices:
        """The nearest centre of each row."""
        values, centers, used = self._read_new(X)
        with start_run() as run:
            return centers.label(run, Rows(narrowed(values, used)))

    def transform(self, X: Any) -> Reals:
        """The distance from each row to each centre."""
        values, centers, used = self._read_new(X)
        dtype = float_type(values.dtype)
        with start_run() as run:
            matrix = center_distances(run, values, centers, used, dtype == np.float32)
        return np.asarray(matrix, dtype)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their nearest centres."""
        values, centers, used = self._read_new(X)
        return -cost_of(values, centers, sample_weight, used=used)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _count_starts(self) -> int:
        wanted = check_n_init(self.n_init)
        if callable(self.init) or isinstance(self.init, str):
            return wanted or (1 if self.init == "k-means++" else _RANDOM_STARTS)
        if wanted not in (None, 1):
            message = f"init holds the centres, so there is one start and not n_init={wanted}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return 1

    def _best_fit(
        self, X: Any, points: Space, weights: Any, k: int
    ) -> tuple[Fit, UsedColumns | None]:
        max_iter, tol = check_integer(self.max_iter, "max_iter"), check_real(self.tol, "tol")
        starts = []
        if not isinstance(self.init, str):
            generator = legacy_generator(self.random_state)
            starts = [self._given_start(X, points, k, generator) for _ in range(self._n_init)]
        used = UsedColumns.of(points.points, *starts)
        rows = Rows(narrowed(points.points, used), weights)
        with start_run(progress=bool(self.verbose)) as run:
            least_shift = tol and tol * share_of(used) * mean_variance(run, rows)
            if not starts:
                init = check_choice(self.init, "init", ("k-means++", "random"))
                seed = legacy_generator(None) if self.random_state is None else self.random_state
                rng = check_random_state(seed)
                return best_of_starts(
                    run, rows, k, init, self._n_init, max_iter, least_shift, rng, reports=True
                ), used
            given = (Centers.at(narrowed(start, used)) for start in starts)
            fits = (lloyd(run, rows, at, max_iter, least_shift, reports=True) for at in given)
            return min(fits, key=lambda fit: fit.cost), used

    def _given_start(self, X: Any, points: Space, k: int, generator: Any) -> Values:
        init = self.init
        if callable(init):
            init = init(
                values_of(X).astype(float_type(points.points.dtype)), k, random_state=generator
            )
        if not is_sparse(init):
            given = read_points(init, "init")
            init = init if set(given.columns or ()) == set(points.columns or ()) else given.values
        start = read_init(init, points.n_columns, points.columns, k)
        assert not isinstance(start, str)
        return start

    def _shown_centers(self, dtype: Any) -> Reals:
        return np.asarray(widened(self._model.positions, self._used), dtype)

    def _read_new(self, X: Any) -> tuple[Values, Centers, UsedColumns | None]:
        """The rows, and the centres: unrounded, unless `cluster_centers_` has been changed."""
        self._check_fitted("cluster_centers_")
        rows, shown = (
            self._read_measured(X, "euclidean", reset=False),
            np.asarray(self.cluster_centers_),
        )
        values = read_sparse_points(rows, "X", rows.shape[1]) if is_sparse(rows) else rows.values
        dtype = np.float32 if shown.dtype == np.float32 else np.float64
        if hasattr(self, "_model"):
            fitted = keep(self._model, f"_shown {dtype.__name__}", self._shown_centers, dtype)
            if np.array_equal(fitted, shown):
                return values, self._model, self._used
        given = read_new_points(shown, values.shape[1], None, "cluster_centers_")
        return values, Centers.at(given.values), None


def cost_of(
    values: Values,
    centers: Centers,
    sample_weight: Any,
    n_threads: int | None = None,
    used: UsedColumns | None = None,
) -> float:
    """The weighted sum of the rows' errors against their nearest centres."""
    weights = read_sample_weight(sample_weight, len(values))
    rows = Rows(narrowed(values, used), weights)
    with start_run(n_threads) as run:
        cost = cluster_errors(run, rows, nearest_centers(run, rows, centers), centers).sum()
    if used is not None:
        cost += (used.squares_outside(values) * (1 if weights is None else weights)).sum()
    return float(cost)
