"""Streams: a first pass draws a sample, whose clusters stand unless birch finds them too."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.parameters import check_random_state
from fastclust._base.result import Clustering
from fastclust._base.types import Indices
from fastclust._base.warnings import muted
from fastclust._birch.api import birch, new_tree
from fastclust._cluster.choice import are_alike
from fastclust._cluster.cuts import as_cut
from fastclust._cluster.points import cluster_points
from fastclust._cluster.request import Request, explained, parts_of_reason
from fastclust._cluster.trial import JUDGED_ROWS, ROWS_PER_CLUSTER
from fastclust._describe.rows import describe_sample
from fastclust._hierarchy.result import CutResult, of_larger_data
from fastclust._inputs.kinds import recognise_numbers
from fastclust._inputs.points import read_points
from fastclust._inputs.points.chunks import Chunks
from fastclust._mixture.result import MixtureResult
from fastclust._spaces.metrics import Metric


def cluster_stream(request: Request, source: Any, metric: Metric | None) -> Clustering:
    sample_weight = request.sample_weight
    chunks, k = Chunks(source, sample_weight, "data"), request.n_clusters
    tree = new_tree(k or 1, {}) if chunks.is_one_shot else None
    rng, n_rows = check_random_state(request.random_state), 0
    held: list[Any] = []  # the rows with the lowest keys so far: key, number, weight and cells
    with request.run() as run:
        for points, weights in chunks:
            if tree is not None:
                tree._insert(run, points, weights)
            keys = rng.random(len(points))
            limit = held[0][-1] if held and len(held[0]) == JUDGED_ROWS else 1
            new = np.flatnonzero((keys < limit) & (True if weights is None else weights > 0))
            masses = np.ones(len(new)) if weights is None else weights[new]
            parts = [keys[new], n_rows + new, masses, points.values[new].astype(float)]
            parts = list(map(np.concatenate, zip(held, parts, strict=True))) if held else parts
            lowest = np.argsort(parts[0], kind="stable")[:JUDGED_ROWS]
            held, n_rows = [part[lowest] for part in parts], n_rows + len(points)
        rows, masses, values = (part[np.argsort(held[1])] for part in held[1:])
        sample = recognise_numbers(run, replace(read_points(values), columns=chunks.columns))
    weights, why = None if sample_weight is None else masses, "birch, which needs little memory"
    judged = None
    if k is None or k <= min(len(rows), JUDGED_ROWS // ROWS_PER_CLUSTER):
        with muted():
            judged = cluster_points(replace(request, sample_weight=weights), sample, metric)
        why += "" if k else f", with the k that {len(rows):,} of the rows show"
        k = k or judged.n_clusters
    result: Any = request.call(birch, source, k) if tree is None else request.call(tree.cluster, k)
    call = request.spell(birch, "data", k, **{} if tree is None else {"refine_passes": 0})
    labels = result.predict(values, n_threads=request.n_threads)
    if judged is not None and not are_alike(judged.labels, labels):
        _, why, call = parts_of_reason(judged)
        why += f". Birch missed these clusters of {len(rows):,} rows, which the others follow"
        call += "  # with the sample as data"
        result, labels = _of_stream(request, judged, chunks, rows, n_rows)
    if not isinstance(result, CutResult):
        description = describe_sample(result, values, chunks.columns, labels, rows, weights)
        result = replace(result, description=description)
    return explained(result, "a stream of numbers", why, call)


def _of_stream(
    request: Request, judged: Any, chunks: Chunks, rows: Indices, n_rows: int
) -> tuple[Clustering, Indices]:
    """The sample's result as that of the stream, and the sample's labels in it."""
    model = judged if isinstance(judged, MixtureResult) else as_cut(judged)
    note, labels = f"fitted to a sample of {len(rows):,} rows", None
    if chunks.is_one_shot:
        sizes = np.diff(model.sizes.cumsum() * n_rows // model.sizes.sum(), prepend=0)
        note += ", which also gives the sizes. An iterator is read once, so use predict for labels"
    else:
        parts = [request.call(model.predict, own.values.astype(float)) for own, _ in chunks]
        labels = np.concatenate(parts)
        sizes = np.bincount(labels + 1, minlength=model.n_clusters + 1)[1:]
    order = np.argsort(-sizes, kind="stable").astype(np.int32)
    numbers = np.append(np.argsort(order), -1).astype(np.int32)
    labels, sizes = None if labels is None else numbers[labels], sizes[order].astype(np.int64)
    if isinstance(model, CutResult):
        model = of_larger_data(model, order, sizes, rows, labels)
    else:
        model = replace(model, order=model.order[order], kept_probabilities=None)
    return replace(model, labels=labels, sizes=sizes, notes=(note,)), numbers[judged.labels]
