"""Phases 2 and 3 of BIRCH: from a tree's entries to clusters. Neither reads the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any, TypeVar

import numpy as np

from fastclust._base.parameters import check_choice, check_flag, check_integer
from fastclust._base.types import Flags
from fastclust._birch.features import Features
from fastclust._birch.linking import Labeller, Method
from fastclust._birch.outliers import FEWEST_WITNESSES, Sparseness, Trial
from fastclust._birch.tree import FeatureTree
from fastclust._native.run import Run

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


def cluster_entries(run: Run, entries: Features, plan: Plan) -> tuple[Features, Features]:
    """A feature for each cluster, and the entries that were dropped, of a condensed tree's."""
    if not len(entries):
        raise ValueError("the tree has no rows of positive weight: insert some first")
    return best_clusters(run, entries, sparseness_of(run, entries, plan), plan)


def sparseness_of(run: Run, entries: Features, plan: Plan) -> Sparseness:
    return Sparseness(run, entries, Labeller(run, entries, plan.n_clusters, plan.method))


def best_clusters(
    run: Run, entries: Features, sparseness: Sparseness, plan: Plan
) -> tuple[Features, Features]:
    """`cluster_entries`, for a caller that keeps the sparseness."""
    if plan.drop_outliers and len(entries) > plan.n_clusters:
        best = _best_trial(run, entries, sparseness, plan)
    else:
        best = Trial(run, entries, sparseness.labeller.without(np.zeros(len(entries), bool)))
    return best.clusters, best.dropped


def _best_trial(run: Run, entries: Features, sparseness: Sparseness, plan: Plan) -> Trial:
    """The clusters without the light entries, unless scatter shapes those and a fit without it is
    likelier. That keeps a loose cluster beside a tight one from passing for scatter."""
    k, labeller = plan.n_clusters, sparseness.labeller
    most, light = len(entries) - k, sparseness.light()
    best = Trial(run, entries, labeller.without(light & (light.sum() <= most)))
    if not best.may_hold_scatter():
        return best

    def is_scatter(trial: Trial, witnesses: int) -> bool:
        return trial.drops_scatter() and (
            witnesses == FEWEST_WITNESSES
            or sparseness.count_gaps(2 * np.median(trial.clusters.radii)) > k + 2
        )

    def is_promising(dropped: Flags, witnesses: int) -> bool:
        preview = _preview(run, sparseness.sketched, dropped, plan)
        return preview is None or is_scatter(preview, witnesses)

    def trials(choices: list[Flags], witnesses: int) -> Iterator[Trial]:
        """Threads label some ahead, but one counts as tried only once it has been asked for."""
        for start in range(0, len(choices), labeller.n_at_once):
            batch = choices[start : start + labeller.n_at_once]
            promises = [is_promising(dropped, witnesses) for dropped in batch]
            labellings = labeller.without_each(list(compress(batch, promises)))
            for dropped, promise in zip(batch, promises, strict=True):
                tried.add(dropped.tobytes())
                if promise:
                    yield Trial(run, entries, next(labellings))

    # Scatter that comes in clumps or copies takes more witnesses, which a small cluster lacks too.
    enough = max(int(entries.sizes.sum()) // (3 * k), FEWEST_WITNESSES)
    tried: set[bytes] = set()
    for witnesses in sorted({min(FEWEST_WITNESSES**power, enough) for power in (1, 2, 3)}):
        suspects = filter(best.is_shaped_by, sparseness.scattered(witnesses))
        possible = (each for each in suspects if np.count_nonzero(each) <= most)
        choices = {each.tobytes(): each for each in islice(possible, _MOST_TRIALS)}
        too_costly = None  # from here, the scatter that a trial takes back has begun to tell
        for trial in trials([choices[key] for key in choices if key not in tried], witnesses):
            if too_costly is not None and trial.cost > too_costly:
                break
            if is_scatter(trial, witnesses) and trial.cost < best.cost:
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
    sample = entries._take(chosen)
    labeller = Labeller(run, sample, plan.n_clusters, plan.method)
    return Trial(run, sample, labeller.without(dropped[chosen]))
