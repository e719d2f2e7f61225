"""Whether data has any structure, judged against data that has none."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from fastclust._base.parameters import check_flag, check_integer, check_real, seed_of
from fastclust._base.record import Record, record
from fastclust._base.run import start_run
from fastclust._base.tables import format_cell
from fastclust._base.types import Floats, Progress, RandomState
from fastclust._base.warnings import ClusteringWarning
from fastclust._inputs.labels import read_labels
from fastclust._inputs.points import Points
from fastclust._native.neighbors import k_distances, nearest
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import read_space
from fastclust.metrics._centroids import calinski_harabasz, davies_bouldin, sae, ssb, sse
from fastclust.metrics._cohesion import cohesion, separation, validity
from fastclust.metrics._cophenetic import cophenetic_correlation
from fastclust.metrics._pairs import incidence_correlation, silhouette
from fastclust.metrics._reading import default_metric
from fastclust.metrics._structureless import (
    as_given,
    draw_like,
    own_stream,
    read_with_reference,
)

Reference: TypeAlias = Literal["uniform", "shuffled"]

_HIGHER_IS_BETTER = (
    silhouette,
    ssb,
    calinski_harabasz,
    separation,
    validity,
    cophenetic_correlation,
)
_LOWER_IS_BETTER = (sse, sae, davies_bouldin, cohesion, incidence_correlation)
_NEED_TWO_CLUSTERS = (silhouette, calinski_harabasz, davies_bouldin, incidence_correlation)


def hopkins(
    X: Any,
    *,
    metric: Metric | None = None,
    p: float | None = None,
    reference: Reference | None = None,
    n_probes: int | None = None,
    power: float = 1.0,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """Hopkins's statistic: about 0.5 for structureless data, and near 1 for concentrated data.

    It is u / (u + w), where u adds the distances from structureless probes to their nearest row,
    and w those from as many rows to their nearest other row. A single round cluster also scores
    high, so only a low value is conclusive: see `compare_with_random`.

    Parameters
    ----------
    X : array-like, data frame or Sets
    metric : str, optional
        Any but "precomputed". By default "jaccard" for `Sets`, and otherwise "euclidean".
    reference : {"uniform", "shuffled"}, optional
        Probes are uniform in the bounding box, or take each column from a different row. The
        default is "uniform", and "shuffled" for sets, categories, "gower" and sparse points.
    n_probes : int, optional
        By default a tenth of the rows, from 10 to 1,000.
    power : float
        Of each distance. Hopkins's own test uses the number of columns.

    Examples
    --------
    >>> import numpy as np, fastclust as fc
    >>> round(fc.metrics.hopkins(np.random.default_rng(1).random((5000, 2))), 1)
    0.5
    """
    data, kind = read_with_reference(X, metric, reference)
    space = read_space(
        data, metric or default_metric(data), p, skips_blank=True, n_threads=n_threads
    )
    rng, n_rows = own_stream(random_state), len(space)
    power = check_real(power, "power", above=True)
    if n_rows < 2:
        raise ValueError("X needs at least two rows")
    if n_probes is None:
        n_probes = min(max(n_rows // 10, 10), 1000, n_rows)
    n_probes = check_integer(n_probes, "n_probes", high=n_rows)
    rows = rng.choice(n_rows, n_probes, replace=False).astype(np.int32)
    probes = draw_like(data, n_probes, kind, rng)
    if isinstance(data, Points) and isinstance(probes, Points):  # one search serves both
        probes = replace(probes, values=np.r_[probes.values, data.values[space.given_rows(rows)]])
    made = read_space(probes, space.metric, space.p, "the structureless probes", skips_blank=True)
    with start_run(n_threads, progress) as run:
        if isinstance(data, Points):
            apart = nearest(run, made, space, 2)[1]
            from_probes, from_rows = (
                apart[:-n_probes, 0],
                apart[-n_probes:, 1][: len(made) - n_probes],
            )
        else:
            from_probes = nearest(run, made, space, 1)[1][:, 0]
            from_rows = k_distances(run, space, 2, rows[: len(made)])
    if not len(from_probes):
        raise ValueError("every structureless probe is blank: raise n_probes")
    unit = max(from_probes.max(), from_rows.max())
    if unit == 0:
        return 0.5
    u, w = ((from_probes / unit) ** power).sum(), ((from_rows / unit) ** power).sum()
    return float(u / (u + w))


@record
class RandomComparison(Record):
    """A score beside those that the same method gets on structureless data.

    Attributes
    ----------
    score : float
    random_scores : ndarray
        One for each trial. NaN where the method found too few clusters to score.
    p_value : float
        The share of all runs, the real one included, that scored at least as well as it.
    z_score : float
        By how many standard deviations of the trials the score is better than their mean.
    higher_is_better : bool
    reference : str
        The kind of structureless data: "uniform" or "shuffled".
    random_state : int or None
        The seed, if it was given as a number.
    """

    score: float
    random_scores: Floats
    higher_is_better: bool
    reference: str
    random_state: int | None = None

    @property
    def _scored(self) -> Floats:
        return self.random_scores[~np.isnan(self.random_scores)]

    @property
    def p_value(self) -> float:
        trials = self.random_scores
        as_good = trials >= self.score if self.higher_is_better else trials <= self.score
        return (1 + int(as_good.sum())) / (1 + len(trials))

    @property
    def z_score(self) -> float:
        if len(self._scored) < 2:
            return math.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            z = float((self.score - self._scored.mean()) / self._scored.std(ddof=1))
        return z if self.higher_is_better else -z

    def __repr__(self) -> str:
        scored, n_trials = self._scored, len(self.random_scores)
        found = []
        if len(scored):
            found.append(f"{format_cell(scored.min())} to {format_cell(scored.max())}")
        if len(scored) < n_trials:
            found.append(f"too few clusters to score in {n_trials - len(scored)}")
        z = "" if math.isnan(self.z_score) else f", z = {self.z_score:.1f}"
        return (
            f"Score {format_cell(self.score)} ({'higher' if self.higher_is_better else 'lower'} "
            f"is better), p = {self.p_value:.2g}{z}\n"
            f"  on {self.reference} data, in {n_trials} trials: {', and '.join(found)}"
        )


def compare_with_random(
    X: Any,
    method: Callable[[Any], Any],
    score: Callable[[Any, Any], float] = silhouette,
    *,
    higher_is_better: bool | None = None,
    metric: Metric | None = None,
    p: float | None = None,
    reference: Reference | None = None,
    n_trials: int = 19,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> RandomComparison:
    """Cluster and score the data, then do the same to structureless data of its size.

    Parameters
    ----------
    X : array-like, data frame or Sets
    method : callable
        Takes an array or a `Sets`, and returns labels or a result.
    score : callable
        Takes the data and what `method` returned, as the measures of this module do. With the
        default, noise rows score 0, or a few chance clumps among noise would beat real clusters.
    higher_is_better : bool, optional
        Needed for a score of your own.
    metric, p : optional
        "jaccard" reads `X` as sets. They are passed on to `silhouette`, but to no other score.
    reference : {"uniform", "shuffled"}, optional
        Uniform points in the bounding box, or the data's own columns shuffled apart. The default
        is "uniform", and "shuffled" for sets, categories, "gower" and sparse points.
    n_trials : int
        The least p-value is 1 / (n_trials + 1).
    n_threads : int, optional
        For the default score. `method`, and any other score, choose their own.

    Examples
    --------
    >>> import numpy as np, fastclust as fc
    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + 8 * (np.arange(200) % 2)[:, None]
    >>> fc.metrics.compare_with_random(X, lambda X: fc.kmeans(X, 2)).p_value
    0.05
    """
    if not (callable(method) and callable(score)):
        raise TypeError("method and score must be functions, such as lambda X: fc.kmeans(X, 3)")
    measure = getattr(score, "func", score)  # sees through functools.partial
    is_ours = measure in _HIGHER_IS_BETTER + _LOWER_IS_BETTER
    if higher_is_better is None and not is_ours:
        raise ValueError("say higher_is_better=True or False for this score")
    higher = measure in _HIGHER_IS_BETTER if higher_is_better is None else higher_is_better
    higher, n_trials = check_flag(higher, "higher_is_better"), check_integer(n_trials, "n_trials")
    data, kind = read_with_reference(X, metric, reference)
    rng, least_clusters = own_stream(random_state), 2 if measure in _NEED_TWO_CLUSTERS else 1

    def judge(rows: Any, is_trial: bool) -> float:
        with warnings.catch_warnings():
            if is_trial:  # advice on data that the user never sees would only mislead
                warnings.simplefilter("ignore", ClusteringWarning)
            found = method(rows)
        if is_trial and np.ndim(found) < 2 and len(read_labels(found)) < least_clusters:
            return math.nan
        if score is silhouette:
            mean = silhouette(rows, found, metric=metric, p=p, n_threads=n_threads)
            return mean * read_labels(found).coverage
        return float(score(rows, found))

    trials = np.empty(n_trials)
    with start_run(n_threads, progress) as run:
        real = judge(as_given(data), False)
        if math.isnan(real):
            raise ValueError("score returned NaN for X")
        for trial in range(n_trials):
            run.progress("random trials", trial, n_trials)
            trials[trial] = judge(as_given(draw_like(data, len(data), kind, rng)), True)
    return RandomComparison(
        score=real,
        random_scores=trials,
        higher_is_better=higher,
        reference=kind,
        random_state=seed_of(random_state),
    )
