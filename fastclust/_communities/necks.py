"""Clusters in few dimensions, counted by the narrow necks between them.

A silhouette cuts a long shape into short ones, and misses two that wind around each other. A neck
is a tie between two parts that is weak beside the ties within each, as in Chameleon (1999).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclust._communities.islands import LEAST_NODES
from fastclust._communities.partition import cut_into_pieces
from fastclust._communities.ties import Ties
from fastclust._communities.tree import PlaceTree
from fastclust._native import communities as native
from fastclust._native.run import Run

_MOST_PIECES, _NODES_PER_PIECE = 160, 20
_NECK, _WAIST = 0.3, 0.6
_NECK_OF_A_LINE = 0.01  # along a line, one chance gap is a neck


class Necks(NamedTuple):
    n_parts: int
    has_waist: bool  # whether anything narrows more than data without clusters does
    is_line: bool


def find_necks(run: Run, ties: Ties, tree: PlaceTree) -> Necks | None:
    """Joins pieces, those with the widest border first, except across a neck. None for few rows."""
    n_pieces = min(len(ties) // _NODES_PER_PIECE, _MOST_PIECES, tree.n_leaves)
    if n_pieces < 4:
        return None
    pieces = cut_into_pieces(run, ties, tree, n_pieces)
    between, sizes = native.weights_between(run, ties, pieces, n_pieces), np.bincount(pieces)
    np.fill_diagonal(between, 0)
    is_line = bool(np.count_nonzero(between) <= 2 * n_pieces)
    neck, waist = (_NECK_OF_A_LINE, 0) if is_line else (_NECK, _WAIST)
    # The strongest tie within each part. That of a piece is guessed from the ties of its peers.
    within = np.median(between.max(axis=1) / np.sqrt(sizes)) * np.sqrt(sizes)
    firsts, seconds = np.nonzero(np.triu(between))
    has_waist = False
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
        firsts[firsts == gone] = seconds[seconds == gone] = kept
        firsts, seconds = firsts[firsts != seconds], seconds[firsts != seconds]
    n_parts = max(int(np.count_nonzero(sizes >= LEAST_NODES)), 1)
    return Necks(n_parts, has_waist or n_parts > 1, is_line)
