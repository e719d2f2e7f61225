"""One report on a clustering, or on several side by side."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np

from fastclust._base.parameters import check_random_state, seed_of
from fastclust._base.run import start_run
from fastclust._base.types import Progress, RandomState, SampleSize
from fastclust._inputs.labels import Groups, read_classes
from fastclust._judging.report import Comparison, Evaluation
from fastclust._judging.traits import describe_clusters
from fastclust._native.run import Run
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space
from fastclust.metrics._centroids import measure_scatter, rows_of
from fastclust.metrics._dbcv import density_validities, dimensions_of, mean_validity
from fastclust.metrics._external import count_agreement
from fastclust.metrics._pairs import choose_sample_size, measure_pairs, sample_groups
from fastclust.metrics._reading import MeasureOptions, read_groups, read_judged_space

__all__ = ["Comparison", "Evaluation", "evaluate"]


class _Options(MeasureOptions, total=False):
    truth: Any
    sample_size: SampleSize
    random_state: RandomState


@overload
def evaluate(X: Any, labels: Mapping[Any, Any], **options: Unpack[_Options]) -> Comparison: ...
@overload
def evaluate(X: Any, labels: object, **options: Unpack[_Options]) -> Evaluation: ...
def evaluate(
    X: Any,
    labels: Any,
    *,
    truth: Any = None,
    metric: Metric | None = None,
    p: float | None = None,
    sample_size: SampleSize = "auto",
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Evaluation | Comparison:
    """Score a clustering overall and by cluster, and say what sets each cluster apart.

    Parameters
    ----------
    X : array-like, data frame or Sets
        The rows that were clustered.
    labels : array-like, Clustering, or a mapping from names to those
        Negative and missing values are noise, which the measures without `truth` leave out.
    truth : array-like, optional
        Known classes. Against them, a noise row counts as a miss.
    metric : str, optional
        By default, the metric that a result was fitted with. Otherwise it is "euclidean" for
        numbers, and "jaccard" for other tables and for `Sets`. `p` is the power for "minkowski".
    sample_size : int, "auto" or None
        Above this many rows, silhouettes are estimated from a sample, and the report says so.
        "auto" is 20,000, 10,000 for sets and above 64 columns, or 3,000 for sparse points. None
        takes every row.

    Returns
    -------
    Evaluation, or Comparison for a mapping

    Examples
    --------
    >>> import fastclust as fc
    >>> report = fc.evaluate([[0], [1], [10], [11], [60]], [0, 0, 1, 1, -1])
    >>> round(report.silhouette, 2), report.coverage
    (0.9, 0.8)
    """
    several = isinstance(labels, Mapping)
    given = {f"labels[{k!r}]": v for k, v in labels.items()} if several else {"labels": labels}
    if not given:
        raise ValueError("labels is an empty mapping")
    space = read_judged_space(X, given.values(), metric, p, n_threads, or_table=True)
    classes = None if truth is None else read_classes(truth, len(space))
    clusterings = [read_groups(each, space, name) for name, each in given.items()]
    size = choose_sample_size(sample_size, space)
    seed = int(check_random_state(random_state).integers(2**63))
    has_noise = any(groups.coverage < 1 for groups in clusterings)
    with start_run(n_threads, progress) as run:
        reports = [
            _evaluate(run, space, groups, classes, size, seed, has_noise) for groups in clusterings
        ]
    reports = [replace(report, random_state=seed_of(random_state)) for report in reports]
    return Comparison(reports=dict(zip(labels, reports, strict=True))) if several else reports[0]


def _evaluate(
    run: Run,
    space: Space,
    groups: Groups,
    classes: Groups | None,
    size: int | None,
    seed: int,
    with_dbcv: bool,
) -> Evaluation:
    scores: dict[str, float] = {}
    clusters: dict[str, Any] = {"cluster": groups.names, "size": groups.sizes}
    clusters["share"] = groups.sizes / len(space)
    notes = []
    if groups.coverage < 1:
        missed = "" if classes is None else ", and counts as a miss against the truth"
        notes.append(f"Noise is left out of the measures on distances{missed}.")
    if len(groups) < 2:
        notes.append("Most measures need at least two clusters.")
    if len(groups):
        sample = sample_groups(groups, size, np.random.default_rng(seed))
        _add_pair_measures(run, space, groups, sample, scores, clusters)
        if with_dbcv and (dimensions := dimensions_of(space)):
            validities = density_validities(run, space, sample, dimensions)
            if validities is not None:
                scores["dbcv"] = mean_validity(validities, groups)
        if sample is not groups:
            sampled = "DBCV, silhouettes" if "dbcv" in scores else "Silhouettes"
            notes.append(
                f"{sampled} and spreads are estimated from a sample of {sample.n_covered:,} "
                "rows. sample_size=None takes them all."
            )
        if space.facts.has_means:
            scatter = measure_scatter(run, rows_of(space.points), groups)
            if 1 < len(groups) < groups.n_covered:
                scores["calinski_harabasz"] = scatter.calinski_harabasz()
                scores["davies_bouldin"] = scatter.davies_bouldin(run)
            scores |= {"sse": scatter.sse(), "ssb": scatter.ssb()}
            clusters["sse"] = scatter.squares
    if classes is not None:
        _add_agreement(classes, groups, scores, clusters)
    if traits := describe_clusters(run, space, groups):
        clusters["traits"] = traits
    return Evaluation(
        metric=space.metric, n_rows=len(space), scores=scores, clusters=clusters, notes=tuple(notes)
    )


def _add_pair_measures(
    run: Run,
    space: Space,
    groups: Groups,
    sample: Groups,
    scores: dict[str, float],
    clusters: dict[str, Any],
) -> None:
    # The sample favours small clusters, which would bias a correlation over its pairs.
    sums = measure_pairs(run, space, sample, squares=sample is groups)
    if len(groups) > 1:
        clusters["silhouette"] = sums.cluster_silhouettes()
        scores["silhouette"] = float(np.average(clusters["silhouette"], weights=groups.sizes))
    if sample is groups and not math.isnan(correlation := sums.incidence_correlation()):
        scores["incidence_correlation"] = correlation
    clusters["spread"] = sums.spreads()


def _add_agreement(
    classes: Groups, groups: Groups, scores: dict[str, float], clusters: dict[str, Any]
) -> None:
    agreement = count_agreement(classes, groups)
    scores["adjusted_rand"] = agreement.adjusted_rand()
    scores["normalized_mutual_info"] = agreement.normalized_mutual_info()
    scores["purity"] = agreement.purity()
    scores["entropy"] = agreement.entropy()
    majorities, counts = agreement.majorities()
    known = np.where(majorities < 0, np.nan, agreement.cluster_sizes)
    clusters["class"] = tuple(classes.names[i] if i >= 0 else None for i in majorities)
    clusters["purity"] = counts / known
    clusters["entropy"] = agreement.cluster_bits() / known
