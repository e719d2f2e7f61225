"""How the measures without ground truth choose a metric, read labels and treat noise."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, TypedDict

from fastclust._base.parameters import check_choice
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Progress
from fastclust._inputs.labels import Groups, read_labels
from fastclust._inputs.libraries import in_memory
from fastclust._inputs.points import read_new_points
from fastclust._inputs.sets import Sets
from fastclust._inputs.table.vectors import NotNumbersError
from fastclust._mixture.result import MixtureResult
from fastclust._spaces.metrics import Metric
from fastclust._spaces.space import Space, read_space

Noise: TypeAlias = Literal["omit", "singletons"]


class MeasureOptions(TypedDict, total=False):
    """The keywords that the measures on distances share."""

    metric: Metric | None
    p: float | None
    n_threads: int | None
    progress: Progress


def read_groups(labels: Any, space: Space, name: str = "labels") -> Groups:
    """A blank row has no distances, and so is noise whatever its label."""
    return read_labels(labels, len(space), name).without(space.fillers)


def read_clusters(labels: Any, space: Space, noise: Noise, at_least: int = 1) -> Groups:
    check_choice(noise, "noise", ("omit", "singletons"))
    groups = read_groups(labels, space)
    if noise == "singletons":
        groups = groups.with_singletons().without(space.fillers)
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
    *,
    or_table: bool = False,
) -> Space:
    """Without a metric, measure as the results were fitted, where they agree on that.

    With `or_table`, rows that can't be points are read as sets.
    """
    X, clusterings = in_memory(X, "X"), list(clusterings)
    if metric is not None or isinstance(X, Sets):
        return _filled_up(X, default_metric(X) if metric is None else metric, p, n_threads)
    results = [r for r in clusterings if isinstance(r, Clustering) and "metric" in r.params]
    fitted = {(result.params["metric"], result.params.get("p")) for result in results}
    if len(fitted) > 1:
        raise ValueError("the results were fitted with different metrics: choose one `metric`")
    if not fitted and (mixtures := [r for r in clusterings if isinstance(r, MixtureResult)]):
        with start_run(n_threads) as run:  # like the fit, Gower's distance takes gaps and any units
            return _filled_up(mixtures[0].model.as_read(run, X), "gower", p, n_threads)
    if not fitted:
        try:
            return read_space(X, default_metric(X), p)
        except ValueError as error:
            if columns := _fitted_columns(clusterings):
                return read_space(read_new_points(X, len(columns), columns, "X"), "euclidean", p)
            if or_table and isinstance(error, NotNumbersError):
                return read_space(X, "jaccard", p, n_threads=n_threads)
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
    return _filled_up(X, fitted_metric, fitted_p if p is None else p, n_threads)


def _filled_up(X: Any, metric: Metric, p: float | None, n_threads: int | None) -> Space:
    return read_space(X, metric, p, skips_blank=True, n_threads=n_threads).filled_up()


def _fitted_columns(clusterings: list[Any]) -> tuple[str, ...] | None:
    """The columns that all of these results were fitted on."""
    found = {
        getattr(own, "columns", None) if isinstance(own, Clustering) else None
        for own in clusterings
    }
    return found.pop() if len(found) == 1 else None
