"""How the measures without ground truth choose a metric, read labels and treat noise."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from fastclust._inputs.labels import Groups, read_labels
from fastclust._inputs.parameters import check_choice
from fastclust._inputs.sets import Sets
from fastclust._inputs.space import Space, read_space
from fastclust._result import Clustering

Noise: TypeAlias = Literal["omit", "singletons"]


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


def read_judged_space(
    X: Any, clusterings: Iterable[Any], metric: str | None, p: float | None
) -> Space:
    """Without a metric, measure as the results were fitted, where they agree on that."""
    results = [each for each in clusterings if isinstance(each, Clustering)]
    if metric is None:
        fitted = {(r.params["metric"], r.params.get("p")) for r in results if "metric" in r.params}
        if isinstance(X, Sets):
            metric = "jaccard"
        elif len(fitted) > 1:
            raise ValueError("the results were fitted with different metrics: choose one `metric`")
        elif fitted and p is None:
            metric, p = fitted.pop()
        else:
            metric = "euclidean"
        if metric == "similarity":
            raise ValueError(
                "the result was fitted on similarities, and this needs distances: pass "
                "1 - similarity, with metric='precomputed'"
            )
    return read_space(X, metric, p)
