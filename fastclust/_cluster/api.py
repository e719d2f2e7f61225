"""`cluster`: sends each kind of data to the method that suits it."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import check_integer, check_n_clusters, check_random_state
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.text import plural
from fastclust._base.types import Progress, RandomState
from fastclust._cluster.choice import is_even
from fastclust._cluster.gaps import cluster_with_gaps
from fastclust._cluster.points import cluster_points
from fastclust._cluster.request import Request, explained
from fastclust._cluster.streams import cluster_stream
from fastclust._cluster.tables import fit_mixture
from fastclust._cluster.trial import JUDGED_ROWS, Trial
from fastclust._communities.api import communities
from fastclust._density.hdbscan import hdbscan
from fastclust._inputs.kinds import NARROW, Reading, is_flat_numbers, recognise, recognise_numbers
from fastclust._inputs.points import are_sparse, read_weights
from fastclust._inputs.sets import read_sets
from fastclust._native.run import Run
from fastclust._neighbors.nearest import nearest
from fastclust._rock import rock
from fastclust._spaces.metrics import Metric, facts_of, lists_metrics

_PARALLEL = 0.9  # the mean cosine of rows with their mean, past which they differ little in angle
_DEGREE = 111_195  # metres
_STRAY = 0.5  # the share of a community's neighbours that lie outside it


@lists_metrics()
def cluster(
    data: Any,
    n_clusters: int | None = None,
    *,
    metric: Metric | Literal["similarity"] | None = None,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Cluster any data by the method that suits it, and say which and why.

    Tables go to `mixture`, baskets to `rock`, embeddings and sparse text to `communities`, latitude
    and longitude to `hdbscan`, and streams to `birch` if it fits a sample of them. On plain numbers
    a few methods are tried on up to 10,000 rows, and the best is fitted to all.

    Parameters
    ----------
    data : frame, 2-D array, sparse matrix, baskets, or chunks as for `birch`
    n_clusters : int, optional
        By default it is chosen, and is 1 for data without clusters.
    metric : str, optional
        {metrics}
        It says what the rows are: "euclidean" for numbers in one unit, "jaccard" for baskets,
        "geographic" for places and "gower" for a table. Any other goes to `communities`, as does
        "similarity" for your own graph.
    sample_weight : array of shape (n_rows,), optional
        A row counts as this many copies. To `communities`, copies count once.
    random_state, n_threads, progress
        As everywhere in the package.

    Returns
    -------
    Clustering
        The chosen method's own result, or a `CutResult`. Each has `predict`, `save` and
        `describe()`. Its `reason` gives the reading, the candidates with their scores, and the
        call that repeats the fit.

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.cluster({"age": [21, 23, 25, 22, 61, None, 66], "plan": list("aaaabbb")}, 2)
    >>> result.labels.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    >>> print(result.reason)
    data: a table of 2 columns
    choice: mixture, which takes any units, categories and gaps
    repeat: fc.mixture(data, 2)
    """
    k = None if n_clusters is None else check_integer(n_clusters, "n_clusters")
    check_random_state(random_state)
    is_graph = isinstance(metric, str) and metric == "similarity"
    metric = None if metric is None or is_graph else facts_of(metric).name
    with start_run(n_threads, progress) as run:
        report = run.progress if progress else False  # so that all the calls share one bar
        request = Request(k, sample_weight, random_state, n_threads, report)
        if is_graph:
            return _cluster_by_graph(request, Reading("distances", data, "a graph"), "similarity")
        if metric not in (None, "euclidean") or not is_flat_numbers(data):
            return _route(request, _read(run, data, metric), metric)
        reading = _read(run, np.reshape(data, (-1, 1)), metric)
        words = f"{reading.words}, with data = np.reshape(data, (-1, 1))"
        return _route(request, reading._replace(words=words), metric)


def _read(run: Run, data: Any, metric: Metric | None) -> Reading:
    if metric is None:
        return recognise(run, data)
    if metric in ("euclidean", "geographic", "haversine") and not are_sparse(data):
        return recognise_numbers(run, data, metric)
    if metric == "jaccard":
        return Reading("baskets", data, "baskets")
    if metric == "gower":
        return Reading("table", data, "a table")
    return Reading("distances", data, f"rows under metric={metric!r}")


def _route(request: Request, reading: Reading, metric: Metric | None) -> Clustering:
    k = request.n_clusters
    if reading.with_gaps is not None:
        return cluster_with_gaps(request, reading, partial(_route, metric=metric))
    match reading.kind:
        case "table":
            why = "mixture, which takes any units, categories and gaps"
            why += "" if k else ", and chose k by its likelihood"
            result, call = fit_mixture(request, reading.rows, k)
            return explained(result, reading.words, why, call)
        case "baskets":
            return _cluster_baskets(request, reading)
        case "stream":
            return cluster_stream(request, reading.rows, metric)
        case "places" if k is None:
            return _cluster_places(request, reading, metric or "geographic")
        case "places" | "numbers":
            check_n_clusters(k or 1, len(reading.rows))
            metric = metric or ("geographic" if reading.kind == "places" else None)
            return cluster_points(request, reading, metric)
    return _cluster_by_graph(request, reading, metric or _metric_for(reading))


def _metric_for(reading: Reading) -> Metric:
    if reading.kind == "distances":
        return "precomputed"
    if reading.kind == "sparse":
        return "cosine" if reading.rows.n_columns >= NARROW else "euclidean"
    few = reading.rows.values[:: len(reading.rows) // 1000 + 1].astype(float)
    lengths = np.sqrt(np.square(few).sum(axis=1))
    is_parallel = np.sqrt(np.square(few.mean(axis=0)).sum()) >= _PARALLEL * lengths.mean()
    return "euclidean" if is_parallel else "cosine"


def _cluster_by_graph(
    request: Request, reading: Reading, metric: Metric | Literal["similarity"]
) -> Clustering:
    k, why = request.n_clusters, "communities, which find groups in the graph of nearest rows"
    if (given := request.sample_weight) is not None:
        weights = read_weights(given, len(given) if np.ndim(given) else 1)
        if weights is not None and not weights.all():
            raise ValueError(
                f"sample_weight is 0 in row {weights.argmin()}, and communities take no weights: "
                "drop such rows, and label them with predict"
            )
        why += ". Copies count once, so the weights change nothing"
    result = request.call(communities, reading.rows, k, metric=metric)
    read_weights(given, len(result.labels))
    options = {} if metric == "cosine" else {"metric": repr(metric)}
    return explained(
        result, reading.words, why, request.spell(communities, reading.code, k, **options)
    )


def _cluster_places(request: Request, reading: Reading, metric: Metric) -> Clustering:
    request, options = request.with_counts(len(reading.rows)), dict[str, Any](metric=metric)
    if step := _step_of_grid(reading.rows.values):  # else each rounded place would be a cluster
        options["epsilon"] = float(f"{1.5 * step * (_DEGREE if metric == 'geographic' else 1):.3g}")
    result, weights = request.call(hdbscan, reading.rows, **options), request.sample_weight
    why = "which leaves lone places as noise"
    if not result.n_clusters or (not step and is_even(Trial(request, reading, metric))):
        total = len(reading.rows) if weights is None else weights.sum()
        options |= {"min_cluster_size": max(int(total / 2) + 1, 2), "allow_single_cluster": True}
        why = "as one cluster, since no valley of density divides the places"
        result = request.call(hdbscan, reading.rows, **options)
    call = request.spell(
        hdbscan, reading.code, **{name: repr(own) for name, own in options.items()}
    )
    return explained(result, reading.words, f"hdbscan, {why}", call)


def _step_of_grid(places: Any) -> float:
    """0, unless far fewer latitudes and longitudes occur than places, which mostly repeat."""
    few = places[:: len(places) // JUDGED_ROWS + 1].astype(float)
    n_places, levels = len(np.unique(few[:, 0] + 1j * few[:, 1])), list(map(np.unique, few.T))
    if 2 * n_places > len(few) or not all(1 < len(own) < n_places / 2 for own in levels):
        return 0
    return float(max(np.median(np.diff(own)) for own in levels))


def _cluster_baskets(request: Request, reading: Reading) -> Clustering:
    sets, k = read_sets(reading.rows, n_threads=request.n_threads), request.n_clusters
    why = "rock, which suits sets of items"
    if k is None:
        rng = check_random_state(request.random_state)
        sample = sets.take(draw_sample(rng, len(sets), JUDGED_ROWS))
        k = _count_segments(request, sample)
        why += f", with the k that the communities of {plural(len(sample), 'row')} show"
        why += ". No segments stand out: n_clusters divides the rows all the same" if k == 1 else ""
    return explained(
        request.call(rock, sets, k), reading.words, why, request.spell(rock, "data", k)
    )


def _count_segments(request: Request, sets: Any) -> int:
    """Stray baskets form communities too, but those keep few of their rows' neighbours."""
    labels = request.call(communities, sets, metric="jaccard").labels + 1
    lists = request.call(nearest, sets, min(16, len(sets)), metric="jaccard")
    leaks = np.bincount(labels, (labels[lists.indices] != labels[:, None]).mean(axis=1))
    return max(int((leaks < _STRAY * np.bincount(labels))[1:].sum()), 1)
