"""Phases 2 and 3 of BIRCH: from a tree's entries to clusters. Neither reads the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fastclust._base.parameters import check_choice, check_flag, check_integer
from fastclust._base.types import Flags, Indices
from fastclust._birch.features import Features
from fastclust._birch.outliers import FEWEST_WITNESSES, Sparseness, Trial, link_entries
from fastclust._birch.tree import FeatureTree
from fastclust._hierarchy.cut import cut
from fastclust._native.run import Run

Method = str | Callable[..., Any]

ENTRIES_PER_CLUSTER = 20  # so that phase 3 has a choice, however many clusters are wanted
_CONDENSED_ENTRIES = 10_000
_METHODS = ("ward", "centroid", "average", "complete", "single")
_Tree = TypeVar("_Tree", bound=FeatureTree)
_MOST_TRIALS = 4
_CLEAR_LOSS = 0.25  # nats a row
_PREVIEWED_ENTRIES, _MANY_COLUMNS = 300, 32


@dataclass(frozen=True)
class Plan:
    """The checked parameters of phases 2 and 3."""

    n_clusters: int
    method: Method
    condense_to: int
    drop_outliers: bool

    @classmethod
    def check(cls, n_clusters: Any, method: Any, condense_to: Any, drop_outliers: Any) -> Plan:
        n_clusters = check_integer(n_clusters, "n_clusters")
        if condense_to is None:
            condense_to = max(_CONDENSED_ENTRIES, ENTRIES_PER_CLUSTER * n_clusters)
        return cls(
            n_clusters,
            method if callable(method) else check_choice(method, "method", _METHODS),
            check_integer(condense_to, "condense_to", n_clusters, 2**62),
            check_flag(drop_outliers, "drop_outliers"),
        )

    @property
    def params(self) -> dict[str, Any]:
        name = getattr(self.method, "__name__", type(self.method).__name__)
        return vars(self) | {"method": self.method if isinstance(self.method, str) else name}


def condense(run: Run, tree: _Tree, max_entries: int) -> _Tree:
    """Phase 2: a smaller tree of the same rows, or the tree itself if it is small enough."""
    if tree.n_rows <= max_entries or tree.n_entries <= max_entries:
        return tree
    # Merging hands on the threshold. Given as an option, it would turn the guards off.
    options: dict[str, Any] = tree._options | {"max_entries": max_entries, "threshold": 0.0}
    return type(tree)(**options).merge(tree, progress=run.progress)


def all_entries(run: Run, tree: FeatureTree) -> Features:
    """The leaf entries, and then those that were set aside."""
    if tree._backlog.n_rows:
        return tree._backlog.entries(run)
    levels, outliers = tree._read()
    leaves = levels[-1].table
    return Features.of(np.vstack([leaves, outliers.table]) if len(outliers) else leaves)


def label_entries(run: Run, entries: Features, n_clusters: int, method: Method) -> Indices:
    """Phase 3: a cluster for each entry, weighted by its size. Only a callable gives -1."""
    if len(entries) <= n_clusters:
        return np.arange(len(entries), dtype=np.int32)
    if callable(method):
        found = method(entries.centers, n_clusters, sample_weight=entries.weights)
        return _check_labels(getattr(found, "labels", found), len(entries))
    return cut(link_entries(run, entries, method, entries.weights), n_clusters)


def _check_labels(found: Any, n_entries: int) -> Indices:
    labels = np.asarray(found)
    if labels.shape != (n_entries,) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"method must return an integer label for each of the {n_entries:,} entries, not "
            f"{labels.dtype} of shape {labels.shape}"
        )
    if labels.min() < -1 or labels.max() < 0:
        raise ValueError("method must return labels from 0 up, and -1 only for some outliers")
    return np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1]).astype(np.int32)


def cluster_entries(run: Run, entries: Features, plan: Plan) -> tuple[Features, Features]:
    """A feature for each cluster, and the entries that were dropped, of a condensed tree's."""
    if not len(entries):
        raise ValueError("the tree has no rows of positive weight: insert some first")
    return best_clusters(run, entries, Sparseness(run, entries), plan)


def best_clusters(
    run: Run, entries: Features, sparseness: Sparseness, plan: Plan
) -> tuple[Features, Features]:
    """`cluster_entries`, for a caller that keeps the sparseness."""

    if plan.drop_outliers and len(entries) > plan.n_clusters:
        best = _best_trial(run, entries, sparseness, plan)
    else:
        best = _try_without(run, entries, np.zeros(len(entries), bool), plan)
    return best.clusters, best.dropped


def _try_without(run: Run, entries: Features, dropped: Flags, plan: Plan) -> Trial:
    labels = np.full(len(entries), -1, np.int32)
    labels[~dropped] = label_entries(run, entries._take(~dropped), plan.n_clusters, plan.method)
    return Trial(run, entries, labels)


def _best_trial(run: Run, entries: Features, sparseness: Sparseness, plan: Plan) -> Trial:
    """The clusters without the light entries, unless scatter shapes those and a fit without it is
    likelier. That keeps a loose cluster beside a tight one from passing for scatter."""
    k = plan.n_clusters
    most, light = len(entries) - k, sparseness.light()
    best = _try_without(run, entries, light & (light.sum() <= most), plan)
    if not best.may_hold_scatter():
        return best

    def is_scatter(trial: Trial, witnesses: int) -> bool:
        width = 2 * np.median(trial.clusters.radii)
        is_shown = witnesses == FEWEST_WITNESSES or sparseness.count_gaps(width) > k + 2
        return is_shown and trial.drops_scatter()

    # Scatter that comes in clumps or copies takes more witnesses, which a small cluster lacks too.
    enough = max(int(entries.sizes.sum()) // (3 * k), FEWEST_WITNESSES)
    tried: set[bytes] = set()
    for witnesses in sorted({min(FEWEST_WITNESSES**power, enough) for power in (1, 2, 3)}):
        suspects = filter(best.is_shaped_by, sparseness.scattered(witnesses))
        too_costly = np.inf  # from here, the scatter that a trial takes back has begun to tell
        for dropped in islice((s for s in suspects if s.sum() <= most), _MOST_TRIALS):
            if dropped.tobytes() in tried:
                continue
            tried.add(dropped.tobytes())
            preview = _preview(run, sparseness.sketched, dropped, plan)
            if preview is not None and not is_scatter(preview, witnesses):
                continue
            trial = _try_without(run, entries, dropped, plan)
            if trial.cost > too_costly:
                break
            if trial.cost < best.cost and is_scatter(trial, witnesses):
                best, too_costly = trial, trial.cost + _CLEAR_LOSS * entries.weights.sum()
    return best


def _preview(run: Run, entries: Features, dropped: Flags, plan: Plan) -> Trial | None:
    """A trial on a sample of the entries, where no index would speed up one on them all."""
    size = max(_PREVIEWED_ENTRIES, ENTRIES_PER_CLUSTER * plan.n_clusters)
    if entries._halves()[0].shape[1] < _MANY_COLUMNS or np.count_nonzero(~dropped) < 2 * size:
        return None
    chosen = np.zeros(len(entries), bool)
    for side, count in ((~dropped, size), (dropped, size // 4)):
        running = entries.weights[side].cumsum()
        if len(running):  # at even steps of weight, so that no heavy entry is missed
            steps = (np.arange(count) + 0.5) / count * running[-1]
            chosen[np.flatnonzero(side)[np.searchsorted(running, steps)]] = True
    if np.count_nonzero(chosen & ~dropped) < size // 2:
        return None
    return _try_without(run, entries._take(chosen), dropped[chosen], plan)
