"""BIRCH's first phase: the CF tree as a Python object."""

from __future__ import annotations

import threading
from typing import Any, Self

import numpy as np

from fastclust._base.record import Saveable
from fastclust._base.run import start_run
from fastclust._base.text import plural
from fastclust._base.types import Floats, Memory, Progress
from fastclust._birch.backlog import Backlog
from fastclust._birch.features import ANCHOR, Features, split_levels
from fastclust._birch.options import (
    Absorb,
    Distance,
    check_options,
    native_options,
    node_sizes,
    require_memory,
)
from fastclust._birch.snapshot import TreeSnapshot
from fastclust._inputs.points import (
    SMALLEST_SPREAD,
    Points,
    read_new_points,
    read_points,
    read_weights,
)
from fastclust._inputs.points.chunks import has_no_rows
from fastclust._native.birch import Tree
from fastclust._native.run import Run


class FeatureTree(Saveable):
    """All of `CFTree` but the later phases, which are built on this."""

    def __init__(
        self,
        *,
        threshold: float = 0.0,
        max_entries: int | None = None,
        memory: Memory = None,
        branching: int = 50,
        leaf_size: int = 50,
        page_size: int | None = None,
        absorb: Absorb = "radius",
        distance: Distance = "D0",
    ) -> None:
        self._options = check_options(locals())
        self._lock = threading.RLock()
        self._built: Tree | None = None  # made when the number of columns is known
        self._backlog = Backlog()  # only in the tree of a result of `birch`
        self._columns: tuple[str, ...] | None = None
        self._bounds: Floats = np.empty((2, 0))
        self._view: tuple[tuple[Features, ...], Features] | None = None
        self._is_borrowed = False  # `_native` is a result's, and is copied before any change

    def insert(self, X: Any, sample_weight: Any = None, *, progress: Progress = False) -> Self:
        """Add a chunk of rows, in order, and return the tree.

        A bad chunk is refused whole. After Ctrl-C or a MemoryError, `n_rows` tells how far the
        insertion got. A frame's columns are matched by name to those of the first chunk.
        """
        with self._lock, start_run(1, progress) as run:
            if has_no_rows(X) and (sample_weight is None or np.shape(sample_weight) == (0,)):
                return self
            if self._native is None:
                points = read_points(X, packed=True)
            else:
                points = read_new_points(X, self._bounds.shape[1], self._columns, "X", packed=True)
            self._insert(run, points, read_weights(sample_weight, len(points), all_zero=True))
        return self

    def merge(self, other: FeatureTree, *, progress: Progress = False) -> Self:
        """Add all that another tree holds, and return this tree.

        An entry can't be divided, so the threshold becomes the larger of the two.
        """
        if not isinstance(other, FeatureTree):
            raise TypeError(f"other must be a CFTree, not {type(other).__name__}")
        first, second = (self, other) if id(self) < id(other) else (other, self)  # so no deadlock
        with first._lock, second._lock, start_run(1, progress) as run:
            other = self.copy() if other is self else other
            if other._native is not None:
                self._check_match(other)
                self._prepare(run, other._bounds, other._columns).merge(run, other._native)
        return self

    def copy(self) -> Self:
        """An independent tree in the same state."""
        return self._restore(self._snapshot())

    @property
    def threshold(self) -> float:
        """The present bound on an entry's radius or diameter."""
        with self._lock:
            return self._native.threshold if self._native else float(self._options["threshold"])

    @property
    def n_rows(self) -> int:
        """How many rows the tree has taken, with those set aside and those of weight 0."""
        with self._lock:
            return self._backlog.n_rows or (self._built.n_rows if self._built else 0)

    @property
    def n_entries(self) -> int:
        """The number of leaf entries."""
        with self._lock, start_run(1) as run:
            return self._native.count_entries(run) if self._native else 0

    @property
    def n_rebuilds(self) -> int:
        """How often a limit made the threshold grow."""
        with self._lock:
            return self._native.n_rebuilds if self._native else 0

    @property
    def peak_bytes(self) -> int:
        """The most memory that the tree has held."""
        with self._lock:
            return self._native.peak_bytes if self._native else 0

    @property
    def params(self) -> dict[str, Any]:
        """The options in force. `threshold` is the one that the tree started with."""
        params = dict(self._options)
        if self._built:
            params["branching"], params["leaf_size"] = node_sizes(params, self._bounds.shape[1])
        return params

    @property
    def levels(self) -> tuple[Features, ...]:
        """The entries of each level, from the root's to the leaves': a hierarchy of the data."""
        return self._read()[0]

    @property
    def outliers(self) -> Features:
        """The sparse entries that were set aside at a rebuild, and that no entry can absorb."""
        return self._read()[1]

    @property
    def outlier_weight(self) -> float:
        """The weight of `outliers`. With `weights` it makes up all that was inserted."""
        return float(self.outliers.weights.sum())

    @property
    def weights(self) -> Floats:
        """The total weight of each leaf entry."""
        return self.levels[-1].weights

    @property
    def centers(self) -> Floats:
        """The mean of each leaf entry."""
        return self.levels[-1].centers

    @property
    def radii(self) -> Floats:
        """The root mean squared distance of each leaf entry's rows from their mean."""
        return self.levels[-1].radii

    @property
    def diameters(self) -> Floats:
        """The root mean squared distance between each leaf entry's rows."""
        return self.levels[-1].diameters

    def classic(self) -> tuple[Floats, Floats, Floats]:
        """The leaf entries as the paper's (N, LS, SS): weight, linear sum and sum of squares."""
        return self.levels[-1].classic()

    def __repr__(self) -> str:
        with self._lock:
            return (
                f"CFTree: {plural(self.n_rows, 'row')} in "
                f"{plural(self.n_entries, 'entry', 'entries')} of {self._options['absorb']}"
                f" at most {self.threshold:.6g}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._restore, (self._snapshot(),)

    @property
    def _native(self) -> Tree | None:
        with self._lock:
            if self._built and self._backlog.n_rows:
                with start_run(1) as run:
                    self._backlog.hand_over(run, self._built)
            return self._built

    def _lend(self) -> Self:
        """A copy that costs nothing until it changes. This tree must never change again."""
        lent = object.__new__(type(self))
        vars(lent).update(vars(self), _is_borrowed=True)
        return lent

    def _insert(self, run: Run, points: Points, weights: Floats | None, room: int = 0) -> None:
        """`insert` for checked rows. Up to `room` may wait, if none would be absorbed."""
        with self._lock:
            native = self._prepare(run, np.array([points.low, points.high]), points.columns)
            options = self._options
            if not (
                native.n_rows or options["threshold"] or options["memory"]
            ) and self.n_rows + len(points) <= min(room, options["max_entries"]):
                self._backlog.add(points.values, weights)
            else:
                self._backlog.hand_over(run, native)
                native.insert(run, points.values, weights)

    def _prepare(self, run: Run, bounds: Floats, columns: tuple[str, ...] | None) -> Tree:
        """The native tree, about to take rows that lie within these bounds."""
        if self._is_borrowed:
            self._built, self._backlog, self._is_borrowed = self.copy()._built, Backlog(), False
        if self._built is None:
            options = native_options(self._options, bounds.shape[1])
            require_memory(options)
            self._bounds, self._columns = bounds, columns
            self._built = Tree(run, options, self._options["threshold"])
        low, high = np.minimum(self._bounds[0], bounds[0]), np.maximum(self._bounds[1], bounds[1])
        spread = (high - low).max()
        if 0 < spread < SMALLEST_SPREAD:
            raise ValueError(
                f"the rows differ by at most {spread:.3g}, so their squares underflow: "
                "multiply the data by a constant"
            )
        self._bounds, self._view = np.array([low, high]), None
        return self._built

    def _check_match(self, other: FeatureTree) -> None:
        pairs = {"absorb": (self._options["absorb"], other._options["absorb"])}
        if self._native:
            pairs["number of columns"] = self._bounds.shape[1], other._bounds.shape[1]
        if self._columns and other._columns:
            pairs["columns"] = self._columns, other._columns
        for what, (ours, theirs) in pairs.items():
            if ours != theirs:
                raise ValueError(f"trees to merge must have the same {what}: {ours!r}, {theirs!r}")

    def _read(self) -> tuple[tuple[Features, ...], Features]:
        """(levels, outliers) of a copy, so that looking at the tree doesn't change its future."""
        with self._lock:
            if self._native is None:
                nothing = Features.of(np.empty((0, ANCHOR)))
                return (nothing,), nothing
            if self._view is None:
                with start_run(1) as run:
                    self._view = split_levels(*self._native.flatten(run, True))
            return self._view

    def _snapshot(self) -> TreeSnapshot:
        with self._lock, start_run(1) as run:
            if self._native is None:
                return TreeSnapshot(options=dict(self._options), threshold=self.threshold)
            height, counts, table, n_outliers = self._native.flatten(run, False)
            return TreeSnapshot(
                options=dict(self._options),
                threshold=self.threshold,
                guards=self._native.guards,
                n_rows=self.n_rows,
                n_rebuilds=self.n_rebuilds,
                height=height,
                n_outliers=n_outliers,
                columns=self._columns,
                bounds=self._bounds.copy(),
                counts=counts,
                table=table,
            )

    @classmethod
    def _restore(cls, snapshot: TreeSnapshot) -> Self:
        if not isinstance(snapshot, TreeSnapshot):
            raise ValueError("invalid state of a CF tree")
        snapshot._validate()
        tree = cls(**snapshot.options)
        if snapshot.bounds is not None:
            tree._bounds, tree._columns = snapshot.bounds, snapshot.columns
            options = native_options(tree._options, snapshot.bounds.shape[1])
            with start_run(1) as run:
                tree._built = Tree(run, options, snapshot.threshold)
                tree._built.unflatten(run, snapshot)
        return tree
