"""Numbers or places with a few gaps: the complete rows choose the method, and the rest follow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastclust._base.result import Clustering
from fastclust._base.text import plural
from fastclust._cluster.choice import are_alike
from fastclust._cluster.cuts import as_cut
from fastclust._cluster.request import Request, explained, parts_of_reason
from fastclust._cluster.tables import fit_mixture
from fastclust._hierarchy.result import of_larger_data
from fastclust._inputs.kinds import Reading, complete_rows
from fastclust._mixture.api import mixture
from fastclust._mixture.result import MixtureResult
from fastclust._native.run import number_by_size


def cluster_with_gaps(
    request: Request, reading: Reading, route: Callable[[Request, Reading], Clustering]
) -> Clustering:
    assert reading.with_gaps is not None
    table, is_complete = reading.with_gaps, complete_rows(reading.with_gaps)
    if (request.n_clusters or 0) > len(reading.rows):
        return route(request, Reading("table", table, f"{reading.words}, with gaps"))
    request, rows = request.with_counts(len(is_complete)), np.flatnonzero(is_complete)
    weights = None if request.sample_weight is None else request.sample_weight[rows]
    found = route(replace(request, sample_weight=weights), reading._replace(with_gaps=None))
    words, why, call = parts_of_reason(found)
    words += f", with gaps in {plural(len(is_complete) - len(rows), 'row')}"
    labels = np.full(len(is_complete), -1, np.int32)
    labels[rows] = found.labels
    if isinstance(found, MixtureResult):
        result, call = fit_mixture(request, table, request.n_clusters or found.n_clusters)
        if not are_alike(result.labels[rows], found.labels):
            result = request.call(mixture, table, init=labels)
            call = request.spell(mixture, "data", init="result.labels")
        return explained(result, words, why, call)
    cut = as_cut(found)
    others = np.column_stack([own.cells[~is_complete] for own in table.columns])
    labels[~is_complete] = request.call(cut.predict, others)
    with request.run() as run:
        order, sizes = number_by_size(run, labels, cut.n_clusters)
    if "sample_indices" not in call:
        call += "  # with the complete rows as data"
    why += ". Rows with gaps " + (
        "are noise" if reading.kind == "places" else "go with the nearest by their other columns"
    )
    whole = replace(of_larger_data(cut, order, sizes, rows, labels), notes=found.notes)
    return explained(whole, words, why, call)
