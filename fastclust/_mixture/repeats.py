"""Finds columns that another determines. Counted twice, they would fake clusters."""

from __future__ import annotations

import numpy as np

from fastclust._base.types import Counts, Flags, Floats

MOST_ROWS = 2_000
MOST_COLUMNS = 300  # among more, one that counts twice hardly matters
_SURPRISE = 20  # the exceptions that chance would have made, where there are none
_SCREENED_PAIRS = 48
_LEAST_COVER = 0.8


def find_repeats(table: Floats, is_number: Flags) -> dict[int, int]:
    """For each column to leave out, the one that determines it. `table` is columns by rows."""
    present = table == table
    rising = np.sort(table, axis=1)
    varieties, disagreement = _varieties(rising)
    repeats: dict[int, int] = {}
    free = np.ones(len(table), bool)
    for a in np.argsort(-varieties, kind="stable").tolist():
        if not free[a]:
            continue
        free[a] = False
        tied = (rising[a, 1:] == rising[a, :-1]).nonzero()[0]
        rows = np.argsort(table[a], kind="stable" if len(tied) else None)  # the latter is quicker
        rows = rows[: np.count_nonzero(present[a])]
        found = _constant_within_ties(table, rows[tied], rows[tied + 1], free, disagreement)
        if is_number[a]:
            found += _in_step(table, rows, free & is_number, disagreement)
        for b in found:
            if (present[a] & present[b]).sum() >= _LEAST_COVER * present[b].sum():
                repeats[b], free[b] = a, False
    return repeats


def _varieties(rising: Floats) -> tuple[Counts, Floats]:
    """By column: the number of distinct values, and the chance that two rows differ."""
    present = rising == rising
    is_first = present.copy()
    is_first[:, 1:] &= rising[:, 1:] != rising[:, :-1]
    firsts = np.flatnonzero(is_first[present])
    counts = np.diff(firsts, append=np.count_nonzero(present))
    varieties = is_first.sum(axis=1)
    agreeing = np.bincount(
        np.repeat(np.arange(len(rising)), varieties), counts * counts, len(rising)
    )
    return varieties, 1 - agreeing / np.maximum(present.sum(axis=1), 1) ** 2


def _screen(n_pairs: int) -> slice:
    return slice(None, None, n_pairs // _SCREENED_PAIRS + 1)


def _constant_within_ties(
    table: Floats, first: Counts, second: Counts, free: Flags, disagreement: Floats
) -> list[int]:
    """The free columns that are equal in each of these pairs of rows."""
    if len(first) < _SURPRISE:
        return []
    few = _screen(len(first))
    differ = np.abs(table[:, first[few]] - table[:, second[few]]) > 0
    if not len(suspects := np.flatnonzero(free & ~differ.any(axis=1))):
        return []
    steps = np.abs(table.take(first, axis=1) - table.take(second, axis=1))
    steps = steps[suspects][:, (steps > 0).any(axis=0)]  # copies of a whole row prove nothing
    surprise = (steps == 0).sum(axis=1) * disagreement[suspects]
    return list(suspects[~(steps > 0).any(axis=1) & (surprise >= _SURPRISE)].tolist())


def _in_step(table: Floats, rows: Counts, free: Flags, disagreement: Floats) -> list[int]:
    """The free columns that only rise, or only fall, along these rows."""
    steps = np.diff(table[:, rows[_screen(len(rows))]])
    found = []
    for b in np.flatnonzero(free & ~((steps > 0).any(axis=1) & (steps < 0).any(axis=1))).tolist():
        cells = table[b, rows]
        steps = np.diff(cells[cells == cells])
        if np.count_nonzero(steps) >= _SURPRISE and ((steps >= 0).all() or (steps <= 0).all()):
            found.append(b)
    return found
