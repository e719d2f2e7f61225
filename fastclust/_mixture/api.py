"""`mixture`: checks its parameters, runs the fit and builds the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fastclust._base.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_n_clusters,
    check_random_state,
    check_real,
    seed_of,
)
from fastclust._base.run import start_run
from fastclust._base.scanning import Scan
from fastclust._base.types import Counts, Floats, Indices, Memory, Progress, RandomState
from fastclust._centers.kmeans import warn_if_fewer
from fastclust._centers.lloyd import check_n_init
from fastclust._describe.columns import describe_table
from fastclust._describe.table import TableDescription
from fastclust._inputs.labels import read_labels
from fastclust._inputs.points import read_weights
from fastclust._inputs.table.typed import TypedTable
from fastclust._mixture.components import Cells
from fastclust._mixture.family import COVARIANCES, Covariance
from fastclust._mixture.features import Features
from fastclust._mixture.fit import ADVICE, Fitted, Options, Start, as_counts, find_start, finish
from fastclust._mixture.model import Blocks
from fastclust._mixture.reading import choose_features, read_table
from fastclust._mixture.result import MixtureResult
from fastclust._mixture.scan import MOST_CLUSTERS
from fastclust._mixture.search import STARTS
from fastclust._native.mixture import exp, log
from fastclust._native.run import Run, number_by_size

_KEPT_PROBABILITIES = 1 << 22
_QUICK_ROWS = 10_000  # up to which the last steps are taken in the core, and report no progress
_COPIED_CELLS = 100_000
_KEPT_BYTES = 1 << 28  # of encoded rows; the rest are encoded again for each pass


@Scan(metric="gower")
def mixture(
    data: Any,
    n_clusters: int | None = None,
    *,
    max_clusters: int = MOST_CLUSTERS,
    covariance: Covariance = "full",
    prior: bool = True,
    init: Any = None,
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-5,
    sample_weight: Any = None,
    columns: Any = None,
    missing: Any = (),
    read_as: Mapping[Any, Literal["category", "number", "log"]] | None = None,
    random_state: RandomState = 0,
    n_threads: int | None = None,
    progress: Progress = False,
    memory: Memory = None,
) -> MixtureResult:
    """Segment a table of numbers, categories and gaps, with a probability for each row.

    Within a cluster the numbers are Gaussian and the categories independent. Missing cells are
    marginalised, and need no filling.

    Parameters
    ----------
    data : frame or 2-D array
    n_clusters : int, optional
        By default it is chosen, and may be 1. `.scan` then shows the curve.
    max_clusters : int
        The most that may be chosen.
    covariance : "full", "tied", "diagonal" or "spherical"
    prior : bool
        True scales the columns, takes logs of skewed ones, leaves out those that others determine,
        and draws each cluster toward the typical one. False is plain maximum likelihood.
    init : array, frame or result, optional
        Start from a label for each row, or from a row for each cluster, and search no further.
    n_init : int or "auto"
        The most starts from k-means, before clusters are split and merged. "auto" is 10.
    max_iter : int
        The most steps of EM on all rows.
    tol : float
        Those steps stop once one changes the mean log-likelihood of a row by less.
    sample_weight : array of shape (n_rows,), optional
        A row counts as this many copies. Weights with a mean under 1 are scaled up to that.
    columns : list, optional
        The columns to use. By default, all but identifiers.
    missing : value or list
        What else marks a missing cell, such as "?" or -999.
    read_as : mapping, optional
        "category", "number" or "log" for single columns, in place of the rules.
    random_state, n_threads, progress, memory
        As everywhere in the package.

    Returns
    -------
    MixtureResult

    Examples
    --------
    >>> import fastclust as fc
    >>> table = {"age": [21, 23, 25, 22, 61, None, 66], "plan": list("aaaabbb")}
    >>> result = fc.mixture(table, 2)
    >>> result.labels.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    >>> result.predict_proba({"age": [64], "plan": [None]}).round(2).tolist()
    [[0.0, 1.0]]
    """
    options = check_options(n_clusters, max_clusters, covariance, prior, n_init, max_iter, tol)
    rng = check_random_state(random_state)
    with start_run(n_threads, progress, memory) as run:
        run.advice = ADVICE
        table, given = read_table(run, data, columns, missing, read_as)
        n_rows = len(table.columns[0].cells)
        weights = read_weights(sample_weight, n_rows)
        counts = as_counts(weights)
        if n_clusters is not None:
            check_n_clusters(n_clusters, n_rows)
        features = choose_features(run, table.columns, counts, given, prior, covariance)
        known, options = read_init(run, init, table, features, options)
        start = find_start(run, table, features, counts, options, known, rng)
        blocks = Blocks(run, features, table.columns, counts, min(_KEPT_BYTES, run.budget // 4))
        is_quick = n_rows <= _QUICK_ROWS and len(blocks) == 1
        rows = next(iter(blocks))[1] if is_quick else blocks.sum_up
        fitted = finish(run, table, features, start, options, rows)
        keeps = n_rows * len(fitted.model) <= _KEPT_PROBABILITIES
        while True:  # new shares may round a tie the other way, so rows are labelled again
            labels, densities, chances = fitted.model.score(run, blocks, probabilities=keeps)
            order, sizes = number_by_size(run, labels, len(fitted.model))
            if len(order) == len(fitted.model):
                break
            fitted = without_empty(run, fitted, order)[0]
        total = n_rows if weights is None else weights.sum()
        result = build_result(
            run, fitted, start, options, order, sizes, seed_of(random_state),
            float((densities if weights is None else densities * weights).sum()), total,
            labels=labels,
            description=_describe(run, table, labels, len(order), weights),
            kept_probabilities=chances.take(order, axis=1) if keeps else None,
        )  # fmt: skip
    if not keeps:  # no field, so it is never saved
        vars(result)["_source"] = data, densities.sum()
    return result


def _describe(
    run: Run, table: TypedTable, labels: Indices, k: int, weights: Floats | None
) -> TableDescription | Callable[[], TableDescription]:
    """A small table costs far less to copy than to describe, so that waits until needed."""
    if len(labels) * len(table.columns) > _COPIED_CELLS:
        return describe_table(run, table, labels, k, weights)
    columns = [column._replace(cells=column.cells.copy()) for column in table.columns]
    own, own_weights = TypedTable(table.schema, columns, copy(table.ids)), copy(weights)

    def describe() -> TableDescription:
        with start_run(1) as later:
            return describe_table(later, own, labels, k, own_weights)

    return describe


def check_options(
    n_clusters: Any,
    max_clusters: Any,
    covariance: Any,
    prior: Any,
    n_init: Any,
    max_iter: Any,
    tol: Any,
) -> Options:
    return Options(
        n_clusters=None if n_clusters is None else check_integer(n_clusters, "n_clusters"),
        max_clusters=check_integer(max_clusters, "max_clusters"),
        covariance=check_choice(covariance, "covariance", COVARIANCES),
        has_prior=check_flag(prior, "prior"),
        n_starts=check_n_init(n_init) or STARTS,
        max_iter=check_integer(max_iter, "max_iter", 0),
        tol=check_real(tol, "tol"),
    )


def read_init(
    run: Run, init: Any, table: TypedTable, features: Features, options: Options
) -> tuple[Indices | Cells | None, Options]:
    """A label for each row or a row for each cluster, and the options with their number."""
    if init is None:
        return None, options
    known: Indices | Cells
    if isinstance(init, Mapping) or np.ndim(getattr(init, "sizes", init)) == 2:
        known = features.encode(run, table.schema.read(run, init, "init"), slice(None))[0]
        k = len(known)
    else:
        groups = read_labels(init, len(table.columns[0].cells), "init")
        known, k = groups.codes, len(groups)
    if not k or options.n_clusters not in (None, k):
        raise ValueError(f"init has {k} clusters, but n_clusters is {options.n_clusters}")
    return known, replace(options, n_clusters=k, n_starts=1)


def without_empty(run: Run, fitted: Fitted, order: Indices) -> tuple[Fitted, Indices]:
    """Only the clusters in `order`, with shares that add up to 1 again, and their new order."""
    model, kept = fitted.model, np.sort(order)
    components = model.components.take(np.r_[kept, len(model) : len(model.components)])
    shares = components.log_shares - log(run, exp(run, components.log_shares).sum())
    components = replace(components, log_shares=shares)
    fitted = fitted._replace(model=replace(model, components=components))
    return fitted, kept.searchsorted(order).astype(np.int32)


def build_result(
    run: Run,
    fitted: Fitted,
    start: Start,
    options: Options,
    order: Indices,
    sizes: Counts,
    seed: int | None,
    log_likelihood: float,
    total_weight: float,
    **of_rows: Any,
) -> MixtureResult:
    wanted = start.scan.best if start.scan else options.n_clusters
    assert wanted is not None
    notes = warn_if_fewer(
        len(order), wanted, "" if start.n_searched else ", or init left some empty"
    )
    if 0 < start.n_searched < sizes.sum():
        notes += (f"searched a sample of {start.n_searched:,} rows; all rows were then fitted",)
    if not fitted.has_settled:
        notes += ("The fit took all max_iter steps, and may not have settled.",)
    params = {
        "n_clusters": wanted,
        "covariance": options.covariance,
        "prior": options.has_prior,
        "n_init": options.n_starts,
        "max_iter": options.max_iter,
        "tol": options.tol,
        "random_state": seed,
    }
    if start.scan:
        params["max_clusters"] = options.max_clusters
    n_parameters = start.family.count_parameters(len(order))
    return MixtureResult(
        sizes=sizes,
        params=params,
        notes=notes,
        log_likelihood=log_likelihood,
        bic=float(n_parameters * log(run, total_weight) - 2 * log_likelihood),
        n_parameters=n_parameters,
        n_iter=fitted.n_iter,
        scan=start.scan,
        model=fitted.model,
        order=order,
        **of_rows,
    )
