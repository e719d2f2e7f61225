"""How far apart the pieces of a graph lie, measured on a few rows of each.

Ranks can't tell a gap between two classes from one between two parts of a class. Distances can.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._base.types import Counts, Floats, Indices
from fastclust._native.run import Run
from fastclust._native.space import distances
from fastclust._native.validity import sparse_score_matrix
from fastclust._spaces.space import Space

_ROWS, _LEAST_OF_PIECE = 600, 3
_NEAR = 0.65  # of the pairs. The others count as equally far
_LEAST_EVENNESS = 0.25


class Voters(NamedTuple):
    """The distinct rows that a result keeps."""

    space: Space
    nodes: Indices  # by row, or -1


class Spacing(NamedTuple):
    nodes: Indices  # a sample, piece after piece
    starts: Counts  # of each piece in it
    weights: Floats  # how many nodes each stands for
    apart: Floats  # their distances, capped, and with a mean of 1

    def between_pieces(self) -> Floats:
        """Mean distances, in standard deviations above the least."""
        counts = np.diff(self.starts, append=len(self.nodes))
        sums = np.add.reduceat(np.add.reduceat(self.apart, self.starts), self.starts, axis=1)
        means = sums / (counts[:, None] * counts)
        others = means[~np.eye(len(means), dtype=bool)]
        scaled: Floats = np.maximum(means - others.min(), 0) / max(others.std(), 1e-6)
        return scaled

    def evenness(self, labels: Indices) -> float:
        """How tight the large clusters are beside the rest, up to 1. Lumped classes are loose."""
        own, weights = labels[self.nodes], self.weights
        fellows = (own[:, None] == own) * weights
        np.fill_diagonal(fellows, 0)
        sizes = fellows.sum(axis=1)
        tightness = (fellows * (1 - self.apart)).sum(axis=1) / np.maximum(sizes, 1)
        by_row = (weights * tightness).sum() / weights.sum()
        by_pair = (weights * sizes * tightness).sum() / max((weights * sizes).sum(), 1)
        return float(np.clip(by_pair / by_row, _LEAST_EVENNESS, 1)) if by_row > 0 else 1.0


def measure_spacing(run: Run, voters: Voters, pieces: Indices, seed: int) -> Spacing | None:
    """None if the rows can't tell."""
    if voters.space.facts.reads == "distances":
        return None
    rows, sizes = np.flatnonzero(voters.nodes >= 0), np.bincount(pieces)
    rows = np.random.default_rng(seed).permutation(rows)
    homes = pieces[voters.nodes[rows]]
    rows = rows[np.argsort(homes.astype(np.uint16), kind="stable")]
    counts = np.bincount(homes, minlength=len(sizes))
    if not counts.all():
        return None
    taken = np.minimum(counts, max(_ROWS // len(sizes), _LEAST_OF_PIECE))
    starts = taken.cumsum() - taken
    rows = rows[np.arange(taken.sum()) + np.repeat(counts.cumsum() - counts - starts, taken)]
    sample, weights = voters.space.take(rows), np.repeat(sizes / taken, taken)
    by_products = sample.sparse is not None and sample.metric in ("euclidean", "cosine")
    apart = sparse_score_matrix(run, sample) if by_products else distances(run, sample, sample)
    # Scattered rows are far from all, and would make the rest look like one tight cluster.
    some = apart[::3, ::3].ravel()
    np.minimum(apart, np.partition(some, at := int(_NEAR * len(some)))[at] or np.inf, out=apart)
    total = ((apart * weights).sum(axis=1) * weights).sum()
    if not 0 < total < np.inf:
        return None
    apart /= total / (weights * (weights.sum() - weights)).sum()
    return Spacing(voters.nodes[rows], starts, weights, apart)
