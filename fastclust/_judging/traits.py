"""A line of text for each cluster, on what sets it apart."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.types import Reals
from fastclust._centers.steps import Rows, cluster_means
from fastclust._describe.items import profile_clusters
from fastclust._inputs.labels import Groups
from fastclust._inputs.sets import Sets
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._native.run import Run
from fastclust._spaces.space import Space

_TRAITS_SHOWN = 3
_LEAST_DEVIATION = 0.25  # in standard deviations
_CELLS_PER_CHUNK = 1 << 16


def describe_clusters(run: Run, space: Space, groups: Groups) -> tuple[str, ...]:
    """Empty where the rows have no columns or items to speak of."""
    if space.facts.reads == "distances" or len(groups) == 0:
        return ()
    if space.sets is not None and space.encoding is not None:
        return _item_traits(run, Sets(rows=space.sets, encoding=space.encoding), groups)
    assert space.values is not None
    names = space.columns or tuple(f"x{column}" for column in range(space.n_columns))
    if space.facts.of_categories:
        table = dict(zip(names, space.values.T, strict=True))
        for column, known in zip(names, space.schema.values if space.schema else (), strict=False):
            table[column] = Vocabulary(known).values[table[column].astype(np.intp)]
        sets = Sets.from_table(table, columns=list(names), bins=None, n_threads=run.n_threads)
        return _item_traits(run, sets, groups)
    if space.facts.reads == "angles":
        return _places(run, space.values, groups, in_degrees=space.facts.in_degrees)
    return _column_traits(run, space.values, names, groups)


def _item_traits(run: Run, sets: Sets, groups: Groups) -> tuple[str, ...]:
    return tuple(
        ", ".join(
            f"{item.name} ({item.support:.0%}, {item.lift:.1f}x)"
            for item in cluster.items[:_TRAITS_SHOWN]
        )
        for cluster in profile_clusters(run, sets, groups.codes, len(groups))
    )


def _places(run: Run, vectors: Reals, groups: Groups, *, in_degrees: bool) -> tuple[str, ...]:
    x, y, z = cluster_means(run, Rows(vectors), groups.codes, len(groups))[0].positions.T
    angles = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    angles = np.degrees(angles) if in_degrees else angles
    return tuple(f"around ({lat:.5f}, {lon:.5f})" for lat, lon in angles)


def _column_traits(
    run: Run, values: Reals, names: tuple[str, ...], groups: Groups
) -> tuple[str, ...]:
    """The columns in which a cluster's mean is farthest from that of all clustered rows."""
    means, _ = cluster_means(run, Rows(values), groups.codes, len(groups))
    middle, _ = cluster_means(run, Rows(values), np.minimum(groups.codes, 0), 1)
    squares, step = np.zeros(len(names)), _CELLS_PER_CHUNK // len(names) + 1
    for start in range(0, len(values), step):
        rows = values[start : start + step].compress(groups.codes[start : start + step] >= 0, 0)
        apart = rows - middle.anchors - middle.offsets
        squares += np.einsum("ij,ij->j", apart, apart)
    deviations = np.sqrt(squares / groups.n_covered)
    scores = means.minus(middle) / np.where(deviations > 0, deviations, np.inf)
    leading = np.argsort(-np.abs(scores), axis=1, kind="stable")[:, :_TRAITS_SHOWN]
    return tuple(
        ", ".join(
            f"{names[c]} {_to_precision(mean[c], deviations[c])} ({score[c]:+.1f} sd)"
            for c in columns
            if abs(score[c]) >= _LEAST_DEVIATION
        )
        for mean, score, columns in zip(means.positions, scores, leading, strict=True)
    )


def _to_precision(value: float, deviation: float) -> str:
    """With the digits that tell one cluster from another, however far from 0 they are."""
    decimals = 2 - math.floor(math.log10(deviation))
    if -9 <= decimals <= 6:
        return f"{value:.{max(decimals, 0)}f}"
    return f"{value:.{3 + int(math.log10(max(abs(value) / deviation, 1)))}g}"
