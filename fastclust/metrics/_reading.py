"""How the measures without ground truth choose a metric, read labels and treat noise."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, TypedDict

from fastclust._base.parameters import check_choice
from fastclust._base.result import Clustering
from fastclust._base.types import Progress
from fastclust._inputs.labels import Groups, read_labels
from fastclust._inputs.sets import Sets
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space, read_space

Noise: TypeAlias = Literal["omit", "singletons"]


class MeasureOptions(TypedDict, total=False):
    """The keywords that the measures on distances share."""

    metric: Metric | None
    p: float | None
    n_threads: int | None
    progress: Progress


def read_clusters(labels: Any, n_rows: int, noise: Noise, at_least: int = 1) -> Groups:
    check_choice(noise, "noise", ("omit", "singletons"))
    groups = read_labels(labels, n_rows)
    if noise == "singletons":
        groups = groups.with_singletons()
    if len(groups) == 0:
        raise ValueError("labels has no cluster to score: every row is noise")
    if len(groups) < at_least:
        raise ValueError("labels has only one cluster, noise aside, and this measure needs two")
    return groups


def default_metric(X: Any) -> Metric:
    return "jaccard" if isinstance(X, Sets) else "euclidean"


def read_judged_space(
    X: Any,
    clusterings: Iterable[Any],
    metric: Metric | None,
    p: float | None,
    n_threads: int | None,
) -> Space:
    """Without a metric, measure as the results were fitted, where they agree on that."""
    if metric is not None or isinstance(X, Sets):
        return read_space(
            X, default_metric(X) if metric is None else metric, p, n_threads=n_threads
        )
    results = [r for r in clusterings if isinstance(r, Clustering) and "metric" in r.params]
    fitted = {(result.params["metric"], result.params.get("p")) for result in results}
    if len(fitted) > 1:
        raise ValueError("the results were fitted with different metrics: choose one `metric`")
    if not fitted:
        try:
            return read_space(X, default_metric(X), p)
        except (TypeError, ValueError) as error:
            error.add_note("X was read as points. Categories and baskets need metric='jaccard'.")
            raise
    fitted_metric, fitted_p = fitted.pop()
    if fitted_metric == "similarity":
        raise ValueError(
            "the result was fitted on similarities, and this needs distances: pass "
            "1 - similarity, with metric='precomputed'"
        )
    if len(results) == 1 and (description := getattr(results[0], "description", None)):
        # ROCK's own reading has the bins, weights and taxonomy of the fit.
        rows = description.encoding.encode(X, "X", n_threads=n_threads)
        if rows.n_items == description.encoding.n_items:
            X = Sets(rows=rows, encoding=description.encoding)
    return read_space(X, fitted_metric, fitted_p if p is None else p, n_threads=n_threads)
