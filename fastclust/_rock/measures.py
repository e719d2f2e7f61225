"""ROCK's links and criterion function on their own."""

from __future__ import annotations

from typing import Any

from fastclust._base.graph import Graph
from fastclust._base.run import start_run
from fastclust._base.types import Memory, Progress
from fastclust._inputs.labels import read_labels
from fastclust._native.rock import count_links
from fastclust._native.run import Run
from fastclust._rock.hierarchy import criterion
from fastclust._rock.nearness import Lists, Nearness, RockMetric, check_nearness
from fastclust._rock.sampling import require_room


def links(
    data: Any,
    theta: float | None = None,
    *,
    metric: RockMetric = "jaccard",
    radius: float | None = None,
    p: float | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    memory: Memory = None,
) -> Graph:
    """The number of common neighbours of each pair of rows that has any.

    The parameters are those of `rock`. A row is not its own neighbour.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.links([{1, 2}, {2, 3}, {3, 4}], 0.3).to_scipy().toarray().tolist()
    [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    """
    nearness = check_nearness(metric, theta, radius, None)
    with start_run(n_threads, progress, memory) as run:
        indptr, indices, counts = count_links(run, _whole_graph(run, data, nearness, p))
    return Graph(indptr=indptr, indices=indices, data=counts)


def rock_criterion(
    data: Any,
    labels: Any,
    theta: float | None = None,
    *,
    f: float | None = None,
    metric: RockMetric = "jaccard",
    radius: float | None = None,
    p: float | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    memory: Memory = None,
) -> float:
    """ROCK's criterion function for any labels: higher is better.

    It is the sum over clusters of ``n * (links inside) / n ** (1 + 2f)``, with each pair counted
    once. Noise is no cluster, but still counts among the common neighbours. The other parameters
    are those of `rock`.

    Examples
    --------
    >>> import fastclust as fc
    >>> round(fc.metrics.rock_criterion([{1, 2}, {1, 2}, {1, 2}], [0, 0, 0], 0.5, f=0.5), 6)
    1.0
    """
    nearness = check_nearness(metric, theta, radius, f)
    with start_run(n_threads, progress, memory) as run:
        graph = _whole_graph(run, data, nearness, p)
        groups = read_labels(labels, len(graph[0]) - 1)
        return criterion(run, graph, groups.codes, len(groups), nearness.f)


def _whole_graph(run: Run, data: Any, nearness: Nearness, p: float | None) -> Lists:
    if nearness.theta is None and nearness.radius is None:
        raise ValueError("theta is needed: the least similarity of neighbours, from 0 to 1")
    run.advice = "Raise theta or lower radius, pass fewer rows, or raise `memory`."
    space = nearness.read(data, p, None, None, run.n_threads)[0]
    require_room(run, space, nearness)
    return nearness.graph(run, space)
