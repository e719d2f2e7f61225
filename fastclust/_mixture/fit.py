"""The steps of one fit: search a pool of rows, then finish on all of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fastclust._base.draws import draw_repeated
from fastclust._base.types import Floats, Indices
from fastclust._inputs.table.typed import TypedTable
from fastclust._mixture.components import Cells, Components, Sums
from fastclust._mixture.copies import damped
from fastclust._mixture.em import Em, climb
from fastclust._mixture.family import Family, Prior
from fastclust._mixture.features import Features
from fastclust._mixture.filling import with_every_cluster_filled
from fastclust._mixture.model import MixtureModel
from fastclust._mixture.reading import sample_rows
from fastclust._mixture.scan import MOST_CLUSTERS, MixtureScan, scan_counts
from fastclust._mixture.search import pool_size, search, search_size
from fastclust._mixture.starts import nearest_of
from fastclust._mixture.subspace import MOST_NUMBERS
from fastclust._native.run import Run

ADVICE = "Use covariance='diagonal', fewer clusters or columns, or raise `memory`."
_COPIES_OF_A_MODEL = 12  # the sums of its parts, and what the M step makes


@dataclass(frozen=True)
class Options:
    n_clusters: int | None
    covariance: str
    has_prior: bool
    n_starts: int
    max_iter: int
    tol: float
    max_clusters: int = MOST_CLUSTERS


class Start(NamedTuple):
    """Where the passes over all rows begin."""

    family: Family
    components: Components
    prior: Prior
    pool: Cells
    scan: MixtureScan | None = None
    n_searched: int = 0


class Fitted(NamedTuple):
    model: MixtureModel
    n_iter: int
    has_settled: bool


def weight_of_a_copy(total: Any, n_weighted: Any) -> float:
    """Weights that are shares would drown in a prior, so the mean row counts at least once."""
    return min(float(total / n_weighted), 1.0)


def as_counts(weights: Floats | None) -> Floats | None:
    if weights is None:
        return None
    return weights / weight_of_a_copy(weights.sum(), np.count_nonzero(weights))


def find_start(
    run: Run,
    table: TypedTable,
    features: Features,
    weights: Floats | None,
    options: Options,
    init: Indices | Cells | None,
    rng: np.random.Generator,
) -> Start:
    """`init` is a label for each row, or a row for each cluster."""
    k, n_rows = options.n_clusters, len(table.columns[0].cells)
    family = Family(options.covariance, options.has_prior, features.rounding, features.column_of)
    per_cluster = family.count_parameters(2) - family.count_parameters(1)
    if not family.is_diagonal:
        per_cluster += len(features.rounding) ** 2
    run.require(8 * _COPIES_OF_A_MODEL * max(k or 1, 4) * per_cluster)
    rows: Any = slice(None)
    if init is None or n_rows > pool_size(k or 1):
        rows, weights = _draw_pool(rng, n_rows, weights, k or 1)
    cells, log_slopes = features.encode(run, table.columns, rows)
    plain = Em(run, family, replace(cells, weights=weights), rng)
    if init is not None:
        assert k is not None
        labels = nearest_of(run, cells, init) if isinstance(init, Cells) else init[rows]
        model, prior = plain.start(labels, k)
        if plain.needs_background(model, prior, labels):
            plain = plain.with_background()
            model, prior = plain.start(labels, k)
        return Start(plain.family, model, prior, plain.cells)

    # Without a prior the likeliest clusters are those that collapse, so the search always has one.
    is_wide = len(features.rounding) > MOST_NUMBERS and not family.is_diagonal
    searched = replace(
        family, has_prior=True, covariance="diagonal" if is_wide else family.covariance
    )
    pool, scan, known = replace(plain, family=searched, cells=damped(plain.cells)), None, []
    if k is None:
        offset = np.average(log_slopes, weights=weights)
        scan, scanned = scan_counts(pool, options.n_starts, options.max_clusters, offset)
        k, known = scan.best, [scanned.model]
    em, fit = search(pool, k, options.n_starts, known)
    if options.has_prior:
        return Start(em.family, fit.model, fit.prior, em.cells, scan, len(cells))
    return Start(
        family, *replace(em, family=family).start(fit.labels, fit.k), em.cells, scan, len(cells)
    )


def _draw_pool(
    rng: np.random.Generator, n_rows: int, weights: Floats | None, k: int
) -> tuple[Any, Floats | None]:
    """Rows in a random order, with their weights. Many weighted rows are drawn by their weight."""
    if weights is not None and (n_weighted := int(np.count_nonzero(weights))) > search_size(k):
        return draw_repeated(weights, min(pool_size(k), 2 * n_weighted), rng), None
    rows = rng.permutation(sample_rows(rng, n_rows, weights, pool_size(k)))
    return rows, None if weights is None else weights[rows]


def finish(
    run: Run,
    table: TypedTable,
    features: Features,
    start: Start,
    options: Options,
    rows: Cells | Callable[[Components, Floats], Sums],
) -> Fitted:
    """`rows` are all of them, or a function that makes a pass over them."""
    family, passes = start.family, count()

    def report_and_sum(components: Components, blur: Floats) -> Sums:
        assert callable(rows)
        run.progress("fitting", next(passes), options.max_iter + 1)
        return rows(components, blur)

    run.progress("fitting", 0, options.max_iter + 1)
    source = rows if isinstance(rows, Cells) else report_and_sum
    found = climb(run, family, source, *start[1:3], options.tol, options.max_iter)
    k = len(found.model) - family.has_background
    components = found.model
    if start.n_searched:
        components = with_every_cluster_filled(run, components, k, start.pool, family.column_of)
    model = MixtureModel(
        schema=table.schema,
        features=features,
        components=components,
        has_background=family.has_background,
    )
    return Fitted(model, found.n_steps, found.has_settled)
