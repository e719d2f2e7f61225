"""Clusters in few dimensions, counted by the narrow necks between them.

A silhouette cuts a long shape into short ones, and misses two that wind around each other. A neck
is a tie between two parts that is weak beside the ties within each, as in Chameleon (1999).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._base.blocks import renumber
from fastclust._base.types import Indices
from fastclust._communities.partition import cut_into_pieces
from fastclust._communities.ties import LEAST_NODES, Ties
from fastclust._communities.tree import PlaceTree, clusters_of_leaves
from fastclust._native import communities as native
from fastclust._native.run import Run

_MOST_PIECES, _NODES_PER_PIECE = 160, 20
_NECK, _WAIST = 0.3, 0.6
_THREAD = 0.15  # a neck so thin that it parts two in any dimension
_SLICES, _FEW_TOUCH = 24, 0.5  # the share of their pairs. Among topics, most pairs have a tie
_NECK_OF_A_LINE = 0.01  # along a line, one chance gap is a neck


class Necks(NamedTuple):
    parts: Indices  # by node
    has_waist: bool  # whether anything narrows more than data without clusters does
    is_line: bool


def find_necks(run: Run, ties: Ties, tree: PlaceTree, neck: float = _NECK) -> Necks | None:
    """Joins pieces, those with the widest border first, except across a neck. None for few rows."""
    n_pieces = min(len(ties) // _NODES_PER_PIECE, _MOST_PIECES, tree.n_leaves)
    if n_pieces < 4:
        return None
    pieces = cut_into_pieces(run, ties, tree, n_pieces)
    between, sizes = native.weights_between(run, ties, pieces, n_pieces), np.bincount(pieces)
    np.fill_diagonal(between, 0)
    is_line = bool(np.count_nonzero(between) <= 2 * n_pieces)
    neck, waist = (_NECK_OF_A_LINE, 0) if is_line else (neck, _WAIST)
    # The strongest tie within each part. That of a piece is guessed from the ties of its peers.
    within = np.median(between.max(axis=1) / np.sqrt(sizes)) * np.sqrt(sizes)
    firsts, seconds = np.nonzero(np.triu(between))
    homes, has_waist = np.arange(n_pieces), False
    while len(firsts):
        weights, smaller = between[firsts, seconds], np.minimum(sizes[firsts], sizes[seconds])
        usual = np.minimum(within[firsts], within[seconds])
        widths = (weights > neck * usual) * weights / np.sqrt(smaller)
        if not widths[at := widths.argmax()]:
            break
        has_waist |= bool(smaller[at] >= LEAST_NODES and weights[at] < waist * usual[at])
        kept, gone = firsts[at], seconds[at]
        within[kept] = max(within[kept], within[gone], weights[at])
        sizes[kept], sizes[gone] = sizes[kept] + sizes[gone], 0
        between[kept] = between[:, kept] = between[kept] + between[gone]
        firsts[firsts == gone] = seconds[seconds == gone] = homes[homes == gone] = kept
        firsts, seconds = firsts[firsts != seconds], seconds[firsts != seconds]
    parts = renumber(np.where(sizes[homes] >= LEAST_NODES, homes, sizes.argmax()))[pieces]
    return Necks(parts, has_waist or bool(parts.any()), is_line)


def part_at_threads(run: Run, ties: Ties, tree: PlaceTree) -> Indices | None:
    """Long clouds in many dimensions. A tree's branches mix their lengths, and so miss them."""
    count = min(_SLICES, tree.n_leaves)
    slices = clusters_of_leaves(run, tree.gathered_merges, count)[tree.leaves]
    if (native.weights_between(run, ties, slices, count) > 0).mean() > _FEW_TOUCH:
        return None
    necks = find_necks(run, ties, tree, _THREAD)
    return necks.parts if necks and not necks.is_line else None
