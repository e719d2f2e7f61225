"""k-medoids by FasterPAM, on all rows or on repeated samples (Schubert and Rousseeuw, 2021)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.draws import draw_repeated
from fastclust._base.parameters import (
    check_memory,
    check_n_clusters,
    check_random_state,
    check_sample_size,
    seed_of,
)
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.text import plural
from fastclust._base.types import Floats, Indices, Memory, Progress, RandomState, SampleSize
from fastclust._centers.kmeans import check_numbering, warn_if_fewer
from fastclust._centers.lloyd import check_n_init
from fastclust._native.centers import nearest_medoids, swap_medoids
from fastclust._native.run import Run, number_by_size
from fastclust._native.space import distances
from fastclust._native.validity import sparse_score_matrix
from fastclust._spaces.metrics import (
    Metric,
    lists_metrics,
)
from fastclust._spaces.space import KeptRows, Space, read_space

_SMALL_ROWS = 2_000
_SEVERAL_STARTS = 5
_USUAL_SAMPLE = 10_000
_BOUNDED_COLUMNS = 128
_MODEST_ROWS, _MODEST_COLUMNS = 6_000, 32  # bounds gain less here, but take little memory
_COSTLY_COLUMNS = 256  # from here on, reading a distance back beats computing it again


@record
class KMedoidsResult(Clustering):
    """The result of `kmedoids`.

    Attributes
    ----------
    medoid_indices : ndarray of int32
        The row of X at the centre of each cluster.
    cost : float
        The weighted sum of distances from all rows to their medoids.

    Internal
    --------
    model, model_labels
    """

    _title = "k-medoids"

    medoid_indices: Indices
    cost: float
    model: KeptRows  # the medoids in row order, which is what breaks ties
    model_labels: Indices  # the cluster number of each of those

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster whose medoid is nearest to each new row.

        For `metric="precomputed"`, `new` holds the distances from the new rows to all fitted ones.
        """
        space, medoids = self.model.meet(new)
        everyone = np.arange(self.n_clusters, dtype=np.int32)
        with start_run(n_threads, progress) as run:
            nearest, _ = nearest_medoids(run, space, medoids, everyone, True)
        return space.spread(self.model_labels[nearest])

    def transform(self, new: Any, *, n_threads: int | None = None) -> Floats:
        """The distance from each new row to each cluster's medoid."""
        space, medoids = self.model.meet(new, n_threads=n_threads)
        with start_run(n_threads) as run:
            matrix = distances(run, space, medoids.take(self.model_labels.argsort()))
        return space.spread(matrix, np.inf)

    def _details(self) -> list[str]:
        reading = [f"read as {self.model.encoding.reading}"] if self.model.encoding else []
        return [*reading, f"cost: {self.cost:.6g} (sum of distances)"]

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        expect(isinstance(self.model, KeptRows), "model")
        self.model._validate()
        expect(len(self.model) == k > 0, "model")
        check_numbering(self.model_labels, k)
        expect_array(self.medoid_indices, "medoid_indices", np.int32, (k,), low=0)
        expect(isinstance(self.cost, float), "cost")


@Scan(has_own_cost=True)
@lists_metrics()
def kmedoids(
    X: Any,
    n_clusters: int,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    n_init: int | str = "auto",
    sample_size: SampleSize = "auto",
    sample_weight: Any = None,
    memory: Memory = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
) -> KMedoidsResult:
    """Choose rows as centres so that no single swap lowers the sum of distances to them.

    Parameters
    ----------
    X : array, data frame, sets or distance matrix
        Whatever `metric` reads. "jaccard" takes tables of categories and baskets.
    n_clusters : int
        With fewer distinct rows than this, fewer clusters come back, with a warning.
    metric : str
        {metrics}
    p : float, optional
        The power of "minkowski".
    n_init : int or "auto"
        The number of random starts, each on a new sample if there is sampling. The lowest cost over
        all rows is kept. "auto" is 5 with samples or up to 2,000 rows, and otherwise 1.
    sample_size : int, "auto" or None
        "auto" uses every row if the distances of all pairs would fit in `memory`, and samples
        otherwise. None always uses every row, in quadratic time and linear memory.
    sample_weight : array of shape (n_rows,), optional
        A row counts as this many copies.
    memory : int or str, optional
        Bytes, or a size such as "500MB". By default, half of what the process may use.
    random_state, n_threads, progress
        As for `kmeans`.

    Returns
    -------
    KMedoidsResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.kmedoids([[0.0], [1.0], [2.0], [3.0], [9.0], [50.0], [51.0], [53.0]], 2)
    >>> result.medoid_indices.tolist(), result.cost
    ([2, 6], 14.0)
    """
    space = read_space(X, metric, p, skips_blank=True)
    weights = space.read_weights(sample_weight)
    k = check_n_clusters(n_clusters, len(space))
    budget, rng = check_memory(memory), check_random_state(random_state)
    n_rows = len(space) if weights is None else int(np.count_nonzero(weights))
    size = _choose_sample_size(sample_size, space, n_rows, k, budget)
    n_init = check_n_init(n_init) or (_SEVERAL_STARTS if size or n_rows <= _SMALL_ROWS else 1)

    with start_run(n_threads, progress) as run:
        if size:
            best = _search_samples(run, space, weights, k, n_init, size, budget, rng)
        else:
            best = _search_all_rows(run, space, weights, k, n_init, budget, rng)
        best = _fill_up(run, space, weights, best, k)
        order, sizes = number_by_size(run, best.labels, len(best.medoids))

    notes = warn_if_fewer(len(sizes), k)
    if size:
        sampled = (
            f"The medoids come from {plural(n_init, 'sample')} of {size:,} rows, and every row is "
            "labelled. sample_size=None searches all rows."
        )
        notes = (sampled, *notes)
    return KMedoidsResult(
        labels=space.spread(best.labels),
        sizes=sizes,
        params={
            "n_clusters": k,
            **space.params,
            "n_init": n_init,
            "sample_size": size,
            "random_state": seed_of(random_state),
        },
        notes=notes,
        medoid_indices=space.given_rows(best.medoids[order]),
        cost=best.cost,
        model=space.keep(best.medoids),
        model_labels=np.argsort(order).astype(np.int32),
    )


def _choose_sample_size(wanted: Any, space: Space, n_rows: int, k: int, budget: int) -> int | None:
    """None stands for every row."""
    size = check_sample_size(wanted, k)
    if size is None:
        return None
    if size == "auto":
        if space.metric == "precomputed" or 4 * n_rows * (n_rows - 1) <= budget:
            return None
        size = max(min(math.isqrt(budget // 8), max(_USUAL_SAMPLE, 40 * k)), 80 + 4 * k)
    return size if size < n_rows else None


@dataclass(frozen=True, eq=False)
class _Fit:
    medoids: Indices  # rising
    labels: Indices
    distances: Floats  # 0 for rows without weight
    cost: float


@dataclass(frozen=True, eq=False)
class _Part:
    """The rows among which swaps are tried."""

    rows: Indices
    space: Space
    weights: Floats | None
    with_floors: bool = False

    def find_medoids(
        self, run: Run, k: int, n_starts: int, rng: np.random.Generator, reports: bool
    ) -> Indices:
        """Their places among these rows, from the best start."""
        n_rows = len(self.rows)
        draws = [rng.choice(n_rows, min(k, n_rows), replace=False) for _ in range(n_starts)]
        starts = np.array(draws, np.int32)
        costs = swap_medoids(run, self.space, self.weights, starts, self.with_floors, reports)
        best: Indices = starts[costs.argmin()]
        return best


def _search_all_rows(
    run: Run,
    space: Space,
    weights: Floats | None,
    k: int,
    n_init: int,
    budget: int,
    rng: np.random.Generator,
) -> _Fit:
    if weights is None:
        part = _take(run, space, np.arange(len(space)), None, budget)
    else:
        part = _take(run, space, np.flatnonzero(weights), weights[weights > 0], budget)
    return _label(run, space, weights, part.rows[part.find_medoids(run, k, n_init, rng, True)])


def _search_samples(
    run: Run,
    space: Space,
    weights: Floats | None,
    k: int,
    n_init: int,
    size: int,
    budget: int,
    rng: np.random.Generator,
) -> _Fit:
    best = None
    for start in range(n_init):
        if n_init > 1:
            run.progress("samples", start, n_init)
        part = _sample(run, space, weights, size, best, budget, rng)
        fit = _label(run, space, weights, part.rows[part.find_medoids(run, k, 1, rng, n_init == 1)])
        best = fit if best is None or fit.cost < best.cost else best
    assert best is not None
    return best


def rough_distances(run: Run, space: Space) -> Floats:
    """Those of all pairs, good to 9 digits."""
    by_products = space.sparse is not None and space.metric in ("euclidean", "cosine")
    return sparse_score_matrix(run, space) if by_products else distances(run, space, space)


def _take(run: Run, space: Space, rows: Any, weights: Floats | None, budget: int) -> _Part:
    """With their distances, or bounds on them, stored if few or slow and there is room."""
    n = len(rows)
    space = space.take(rows) if n < len(space) else space
    sums_squares = (space.facts.has_means or space.facts.by_direction) and space.values is not None
    is_wide = space.n_columns >= (_BOUNDED_COLUMNS if n > _MODEST_ROWS else _MODEST_COLUMNS)
    if sums_squares and is_wide and _SMALL_ROWS < n <= math.isqrt(budget // 4):
        return _Part(rows.astype(np.int32), space, weights, with_floors=True)
    costly = (
        n <= _SMALL_ROWS
        or space.facts.takes_power
        or space.sparse is not None
        or space.n_columns >= _COSTLY_COLUMNS
    )
    if costly and space.metric != "precomputed" and 8 * n * n <= budget:
        # A swap is judged by a sum of many distances. The labels and the cost are measured anew.
        space = Space(
            metric="precomputed", n_rows=n, n_columns=n, values=rough_distances(run, space)
        )
    return _Part(rows.astype(np.int32), space, weights)


def _sample(
    run: Run,
    space: Space,
    weights: Floats | None,
    size: int,
    best: _Fit | None,
    budget: int,
    rng: np.random.Generator,
) -> _Part:
    """The best medoids so far, and rows drawn by weight. A row weighs as often as it was drawn."""
    kept = np.empty(0, np.int32) if best is None else best.medoids
    if weights is None:
        drawn = rng.choice(len(space), size - len(kept), replace=False)
    else:
        drawn = draw_repeated(weights, size - len(kept), rng)
    rows, counts = np.unique(np.concatenate([kept, drawn]), return_counts=True)
    return _take(run, space, rows, None if weights is None else counts.astype(float), budget)


def _label(run: Run, space: Space, weights: Floats | None, medoids: Indices) -> _Fit:
    """Medoids that serve no weight, being copies of others, are dropped."""
    medoids = np.sort(medoids)
    labels, apart = nearest_medoids(run, space, space, medoids, False)
    serving, cost = np.zeros(len(medoids), bool), 0.0
    for block in row_blocks(len(labels)):
        if weights is None:
            serving[labels[block]] = True
            cost += float(apart[block].sum())
        else:
            serving[labels[block][weights[block] > 0]] = True
            apart[block] *= weights[block] > 0
            cost += float((apart[block] * weights[block]).sum())
    if not serving.all():
        return _label(run, space, weights, medoids[serving])
    return _Fit(medoids, labels, apart, cost)


def _fill_up(run: Run, space: Space, weights: Floats | None, fit: _Fit, k: int) -> _Fit:
    """Adds the farthest rows, where the samples missed some of a few distinct values."""
    for _ in range(k - len(fit.medoids)):
        farthest = np.int32(fit.distances.argmax())
        if fit.distances[farthest] == 0:
            break
        fit = _label(run, space, weights, np.append(fit.medoids, farthest))
    return fit
