"""Streams: a first pass draws a sample, which gives the number of clusters and their profiles."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.parameters import check_random_state
from fastclust._base.result import Clustering
from fastclust._base.warnings import warn
from fastclust._birch.api import birch, new_tree
from fastclust._cluster.points import cluster_points
from fastclust._cluster.request import Request, explained
from fastclust._cluster.trial import JUDGED_ROWS
from fastclust._describe.rows import describe_sample
from fastclust._inputs.kinds import recognise_numbers
from fastclust._inputs.points.chunks import Chunks
from fastclust.metrics import adjusted_rand

_UNLIKE = 0.5  # adjusted Rand index


def cluster_stream(request: Request, source: Any) -> Clustering:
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
        sample = recognise_numbers(run, values)
    weights, why = None if sample_weight is None else masses, "birch, which needs little memory"
    judged = None
    if k is None:
        judged = cluster_points(replace(request, sample_weight=weights), sample, "euclidean")
        k, why = judged.n_clusters, f"{why}, with the k that {len(rows):,} of the rows show"
    result = request.call(birch, source, k) if tree is None else request.call(tree.cluster, k)
    labels = result.predict(values, n_threads=request.n_threads)
    if judged is not None and adjusted_rand(judged.labels, labels) < _UNLIKE:
        warn(
            "birch finds round clusters in one unit, and a sample of this stream shows others: "
            "rescale the columns, or pass the rows whole or to fastclust.dask.cluster"
        )
    description = describe_sample(result, values, chunks.columns, labels, rows, weights)
    call = request.spell(birch, "data", k, **{} if tree is None else {"refine_passes": 0})
    return explained(replace(result, description=description), "a stream of numbers", why, call)
