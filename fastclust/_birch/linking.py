"""Hierarchies of a tree's entries, and their clusters without some of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastclust._base.types import Flags, Floats, Indices
from fastclust._birch.features import Features
from fastclust._hierarchy.linkage import linkage
from fastclust._inputs.points import LARGEST_VALUE
from fastclust._native.birch import link_both, ward_without
from fastclust._native.linkage import flatten, link
from fastclust._native.run import Run, number_by_size
from fastclust._spaces.space import Space

Method = str | Callable[..., Any]

_LEAST_WEIGHT = 1e-100  # relative to the greatest
_FEW_CELLS = 2**15  # among which one linkage leaves a second thread idle
_ON_A_MATRIX = ("average", "complete")


def _in_range(run: Run, entries: Features) -> tuple[Floats, float]:
    """The centres, and the power of two that they were divided by. Differences can leave the
    range that inputs must keep to."""
    centers, size = entries._relative_centers(run)
    return (centers / 4, 4.0) if size > LARGEST_VALUE else (centers, 1.0)


def _scale_weights(weights: Floats) -> Floats:
    scaled: Floats = np.ldexp(weights, -np.frexp(weights.max())[1])
    return np.maximum(scaled, _LEAST_WEIGHT)


def _link(run: Run, centers: Floats, method: str, weights: Floats | None) -> Floats:
    if method in _ON_A_MATRIX:  # which needs a run with a budget
        options: dict[str, Any] = {"n_threads": run.n_threads, "progress": run.progress}
        return linkage(centers, method, sample_weight=weights, **options)
    space = Space(
        metric="euclidean", n_rows=len(centers), n_columns=centers.shape[1], values=centers
    )
    return link(run, space, method, weights, None, False)[0]


def link_entries(run: Run, entries: Features, method: str) -> Floats:
    """The linkage matrix of the entries, which count alike."""
    centers, unit = _in_range(run, entries)
    merges = _link(run, centers, method, None)
    merges[:, 2] *= unit
    return merges


class Labeller:
    """Phase 3: a cluster for each entry, weighted by its size, and -1 for those that are dropped.

    Ward's first hierarchy guides the later ones, which share most of its merges. No later one
    stands in for it, since which those are depends on the threads.
    """

    def __init__(self, run: Run, entries: Features, n_clusters: int, method: Method) -> None:
        self._run, self._entries, self._k, self._method = run, entries, n_clusters, method
        self.n_at_once = run.n_threads if method == "ward" else 1  # that `without_each` can use
        self._weights = _scale_weights(entries.weights)
        self._guide: tuple[Floats, Floats, Flags, Floats] | None = None
        self._single: Floats | None = None
        self._has_labelled = False

    def single_linkage(self) -> Floats:
        if self._single is None:
            self._single = link_entries(self._run, self._entries, "single")
        return self._single

    def without_each(self, choices: Sequence[Flags]) -> Iterator[Indices]:
        """`without`, for choices that each leave at least n_clusters."""
        if self._guide is None or not choices:
            return map(self.without, choices)
        lines = ward_without(self._run, *self._guide, np.array(choices), self._k)
        return (
            labels if labels.max() >= 0 else self.without(dropped)
            for labels, dropped in zip(lines, choices, strict=True)
        )

    def without(self, dropped: Flags) -> Indices:
        labels = np.full(len(dropped), -1, np.int32)
        labels[~dropped] = self._label(dropped)
        self._has_labelled = True
        return labels

    def _label(self, dropped: Flags) -> Indices:
        run, kept = self._run, ~dropped if dropped.any() else slice(None)
        weights = self._weights[kept]
        if len(weights) <= self._k:
            return np.arange(len(weights), dtype=np.int32)
        if callable(self._method):
            entries = self._entries._take(~dropped)
            found = self._method(entries.centers, self._k, sample_weight=entries.weights)
            return _check_labels(getattr(found, "labels", found), len(entries))
        if self._method == "ward" and not self._has_labelled:
            merges = self._link_guide(dropped)
        else:
            merges = _link(run, _in_range(run, self._entries)[0][kept], self._method, weights)
        labels, _ = flatten(run, merges[: len(weights) - self._k], len(weights), np.inf)
        number_by_size(run, labels, self._k)
        return labels

    def _link_guide(self, dropped: Flags) -> Floats:
        """Ward's linkage, with single linkage on the side if that costs no time."""
        run, weights = self._run, self._weights
        centers, unit = _in_range(run, self._entries)
        has_idle_thread = run.n_threads > 1 and centers.size <= _FEW_CELLS
        if dropped.any():
            merges = _link(run, centers[~dropped], "ward", weights[~dropped])
        elif has_idle_thread and self._single is None and unit == 1:
            merges, self._single = link_both(run, centers, weights)
        else:
            merges = _link(run, centers, "ward", weights)
        self._guide = centers, weights, dropped, merges
        return merges


def _check_labels(found: Any, n_entries: int) -> Indices:
    labels = np.asarray(found)
    if labels.shape != (n_entries,) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"method must return an integer label for each of the {n_entries:,} entries, not "
            f"{labels.dtype} of shape {labels.shape}"
        )
    if labels.min() < -1 or labels.max() < 0:
        raise ValueError("method must return labels from 0 up, and -1 only for some outliers")
    numbers: Indices = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    return numbers - 1 if labels.min() < 0 else numbers
