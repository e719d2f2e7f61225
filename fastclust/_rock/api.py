"""`rock`: checks its parameters and starts the fit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fastclust._base.parameters import (
    MAX_ROWS,
    check_flag,
    check_integer,
    check_n_clusters,
    check_random_state,
    check_sample_size,
    seed_of,
)
from fastclust._base.run import start_run
from fastclust._base.scanning import Options, Scan
from fastclust._base.types import Memory, Progress, RandomState, SampleSize
from fastclust._describe.columns import with_columns
from fastclust._inputs.points import read_weights
from fastclust._inputs.sets import read_sets
from fastclust._mixture.fit import as_counts
from fastclust._rock.fit import Request, fit
from fastclust._rock.hierarchy import Merging
from fastclust._rock.nearness import Nearness, RockMetric, check_nearness
from fastclust._rock.result import RockResult

ADVICE = "Set a smaller `sample_size`, raise theta or lower radius, or raise `memory`."


def _read_once(
    data: Any, metric: str | None, options: Options, n_threads: int | None
) -> tuple[Any, Options]:
    """So that a scan scores the sets that are clustered, with their weights and taxonomy."""
    if metric not in (None, "jaccard"):
        return data, options
    reading = {name: options.get(name) for name in ("item_weights", "taxonomy")}
    return read_sets(data, "X", n_threads=n_threads, **reading), options | dict.fromkeys(reading)


def _fits(data: Any, counts: list[int], **options: Any) -> Iterator[Any]:
    """One list of merges serves every count, unless theta is chosen or the labels are refined."""
    is_chosen = options.get("theta") is None and options.get("radius") is None
    if options.get("refine") or is_chosen:
        return (rock(data, k, **options) for k in counts)
    merged = rock(data, counts[-1], **options)
    return (merged.cut(data, k, n_threads=options["n_threads"]) for k in counts)


@Scan(fits=_fits, read=_read_once)
def rock(
    data: Any,
    n_clusters: int,
    *,
    theta: float | None = None,
    f: float | None = None,
    metric: RockMetric = "jaccard",
    radius: float | None = None,
    p: float | None = None,
    min_cluster_size: int | None = None,
    min_neighbors: int = 1,
    weed_at: int | None = None,
    weed_below: int = 3,
    sample_size: SampleSize = "auto",
    refine: bool | None = None,
    item_weights: Any = None,
    taxonomy: Any = None,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    memory: Memory = None,
) -> RockResult:
    """Cluster categorical tables and baskets by their common neighbours.

    Parameters
    ----------
    data : frame, 2-D array, baskets, sparse matrix or Sets
        With another `metric`: points, or a matrix of similarities or distances.
    n_clusters : int
        A `ClusteringWarning` says what to change if another number is found.
    theta : float, optional
        Rows at least this similar are neighbours. By default it is chosen from the data.
    f : float, optional
        A row in a cluster of n is expected to have ``n ** f`` neighbours there. The default is
        ``(1 - theta) / (1 + theta)``, or 1/3 with a radius.
    metric : str
        "jaccard"; "similarity" for a square matrix, with a theta; or any distance, with a radius.
    radius : float, optional
        Rows at most this far apart are neighbours.
    p : float, optional
        The power for "minkowski".
    min_cluster_size : int, optional
        Smaller clusters don't count toward `n_clusters`, and their rows are labelled like new
        ones. It counts merged rows, so rows of the sample. 1 is the paper's rule; by default it is
        chosen so that outliers don't use up the clusters.
    min_neighbors : int
        Rows with fewer neighbours stay out of the merging.
    weed_at, weed_below : int, optional
        When `weed_at` clusters remain, those with fewer than `weed_below` rows leave the merging.
    sample_size : int, "auto" or None
        How many random rows are merged. "auto" takes all where that is cheap; None takes all.
    refine : bool, optional
        Move every row to the cluster under which its items are most likely, until none moves. By
        default this is done only when theta is chosen, so a given theta is the paper's algorithm.
    item_weights : "idf" or mapping, optional
        Weights for weighted Jaccard.
    taxonomy : mapping, optional
        Each item's parent. Rows gain their items' ancestors, so kin are partly alike.
    sample_weight : array of shape (n_rows,), optional
        A row counts as this many copies: the merged rows are drawn by weight, and refinement counts
        by it. Weights with a mean under 1 are scaled up to that.
    random_state, n_threads, progress, memory
        As everywhere in the package.

    Returns
    -------
    RockResult

    Examples
    --------
    >>> import fastclust as fc
    >>> baskets = [{"tea", "milk"}, {"tea", "milk", "jam"}, {"tea", "jam"}] * 2
    >>> baskets += [{"beer", "nuts"}, {"beer", "nuts", "dip"}] * 2
    >>> result = fc.rock(baskets, 2)
    >>> result.labels.tolist()
    [0, 0, 0, 0, 0, 0, 1, 1, 1, 1]
    >>> result.predict([{"nuts", "dip"}, {"soap"}]).tolist()
    [1, -1]
    """
    nearness = check_nearness(metric, theta, radius, f)
    refining = check_refine(refine, nearness)
    options = check_merging(n_clusters, min_cluster_size, min_neighbors, weed_at, weed_below)
    size = check_sample_size(sample_size, options.n_clusters)
    rng = check_random_state(random_state)
    with start_run(n_threads, progress, memory) as run:
        run.advice = ADVICE
        space, sets = nearness.read(data, p, item_weights, taxonomy, run.n_threads)
        check_n_clusters(n_clusters, len(space))
        weights = as_counts(read_weights(sample_weight, len(space)))
        drawing = size or MAX_ROWS, refining, rng, seed_of(random_state), weights
        result = fit(run, Request(space, sets, nearness, options, *drawing))
        if result.description is None:
            return result
        description = with_columns(run, result.description, data, result.labels, weights)
        return replace(result, description=description)


def check_refine(refine: Any, nearness: Nearness) -> bool:
    if refine is None:
        return nearness.metric == "jaccard" and nearness.theta is None
    if check_flag(refine, "refine") and nearness.metric != "jaccard":
        raise ValueError(f"refine needs items, so metric='jaccard' and not {nearness.metric!r}")
    return bool(refine)


def check_merging(
    n_clusters: Any, min_cluster_size: Any, min_neighbors: Any, weed_at: Any, weed_below: Any
) -> Merging:
    k = check_integer(n_clusters, "n_clusters")
    return Merging(
        n_clusters=k,
        min_cluster_size=_optional(min_cluster_size, "min_cluster_size", 1),
        min_neighbors=check_integer(min_neighbors, "min_neighbors", 0),
        weed_at=_optional(weed_at, "weed_at", k),
        weed_below=check_integer(weed_below, "weed_below", 2),
    )


def _optional(value: Any, name: str, low: int) -> int | None:
    return None if value is None else check_integer(value, name, low)
