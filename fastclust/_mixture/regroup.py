"""Splits and merges clusters: to reach a number of them, and to leave a poor optimum.

After Ueda, Nakano, Ghahramani and Hinton (2000). Every cluster is halved at once, and many pairs
are merged at once, so a round costs a few fits however many clusters there are. Mixtures and
ROCK's refinement share this.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fastclust._base.blocks import tally
from fastclust._base.types import Floats, Indices

_MATCHINGS = 3
_MOST_CANDIDATES = 100
_TRIES_PER_ROUND = 4
# A move is not tried if it would cost each row of the merged clusters more nats than the first,
# plus the second over the root of the rows' number: few rows foretell it poorly, and are quick.
_HOPELESS, _DOUBT = 0.3, 20


class Settled(Protocol):
    @property
    def labels(self) -> Indices: ...
    @property
    def score(self) -> float: ...  # nats a row
    @property
    def k(self) -> int: ...


_Fit = TypeVar("_Fit", bound=Settled)


class Learner(Protocol[_Fit]):
    """A way to fit clusters to a set of rows. Label -1 is in no cluster."""

    @property
    def least_gain(self) -> float:
        """In nats a row: a fit that gains less is no better."""

    @property
    def has_background(self) -> bool:
        """Whether rows may be left to no cluster."""

    def settle(self, labels: Indices, k: int, rival: _Fit | None = None) -> _Fit:
        """Fit from these labels. It may give up once it can't beat the rival."""

    def halve(self, labels: Indices, k: int) -> tuple[Indices, Floats]:
        """Labels that part cluster c into 2c and 2c + 1, and each one's gain in nats a row.

        Rows of the background that would make a cluster get 2k, and the last gain is theirs.
        """

    def worth(self, labels: Indices, k: int, like: _Fit) -> Floats:
        """Each cluster's log-likelihood in nats a row, with its size, over the background's.

        The prior is that of `like`, so that no cluster's worth depends on the others.
        """

    def runners_up(self, fit: _Fit) -> Indices:
        """Each row's second choice."""


class _Merge(NamedTuple):
    loss: float
    freed: int
    kept: int


_Move = tuple[
    tuple[int, int, int], ...
]  # the freed cluster, the kept one, and the half that leaves


def count_filled(labels: Indices) -> int:
    return int(np.count_nonzero(tally(labels, labels.max(initial=-1) + 1)))


def seed_halves(
    rng: np.random.Generator, groups: Indices, k: int, weights: Floats, fits: Floats
) -> tuple[Indices, Floats]:
    """Random halves of each group, and weights under which one row outweighs the rest of each.

    The row of an odd half is drawn by how far its fit falls short, so that a small, far group of
    rows gets a half to itself.
    """
    masses = np.bincount(groups + 1, weights, k + 1)
    means = np.bincount(groups + 1, weights * fits, k + 1) / np.maximum(masses, 1e-300)
    shortfalls = np.maximum(means[groups + 1] - fits, 0) + 1e-3
    sides = np.maximum(2 * groups + rng.integers(0, 2, len(groups), np.int32), -1)
    odds = weights * np.where(sides % 2, shortfalls * shortfalls, 1)
    draws = odds / np.maximum(rng.random(len(groups)), 1e-300)
    highest = np.zeros(2 * k + 1)
    np.maximum.at(highest, sides, draws)
    is_seed = (draws == highest[sides]) & (weights > 0)
    return sides, weights + is_seed * masses[groups + 1] / 2


def grow(learner: Learner[_Fit], fit: _Fit, k: int) -> _Fit:
    """Split the clusters that gain most, until k have rows or none will part."""
    failures = 0
    while (n_filled := count_filled(fit.labels)) < k and failures < 3:
        labels = without_gaps(fit.labels, fit.k)
        halves, _, splits = _splits(learner, labels, n_filled)
        if not (splits := splits[failures:][: min(k - n_filled, n_filled // 2 + 1)]):
            break
        label_of = _wholes(n_filled)
        label_of[splits] = n_filled + np.arange(len(splits))
        grown = learner.settle(label_of[halves], n_filled + len(splits))
        if count_filled(grown.labels) > n_filled:
            fit = grown
        else:
            failures += 1
    return fit


def shrink(learner: Learner[_Fit], fit: _Fit, k: int) -> _Fit:
    """Merge the pairs that lose least, until k clusters are left."""
    while fit.k > k:
        label_of, taken = _wholes(fit.k)[::2], set[int]()
        for _, freed, kept in _merges(learner, fit) or [_Merge(0, fit.k - 1, 0)]:
            if taken.isdisjoint((freed, kept)) and len(taken) < min(2 * (fit.k - k), fit.k / 2):
                label_of[freed] = kept
                taken.update((freed, kept if kept >= 0 else -1 - freed))
        labels = without_gaps(label_of[fit.labels], fit.k)
        fit = learner.settle(labels, max(count_filled(labels), 1))
    return fit


def regroup(
    learner: Learner[_Fit],
    fit: _Fit,
    patience: int,
    most_rounds: int = 30,
    seen: list[_Fit] | None = None,
    settle_together: Callable[[list[Indices], _Fit], list[_Fit]] | None = None,
) -> _Fit:
    """Merge two clusters and split a third, until `patience` moves in a row gain nothing.

    Every fit on the way is added to `seen`. A move that has failed is only made again with halves
    that promise more. `settle_together` makes all of a round's moves at once, to the same end.
    """
    failures, merges, promised = 0, list[_Merge](), dict[_Move, float]()
    for _ in range(most_rounds):
        if (
            fit.k + learner.has_background < 3
            or failures >= patience
            or not count_filled(fit.labels)
        ):
            break
        tries = min(_TRIES_PER_ROUND, patience - failures)
        failures += tries
        halving = _splits(learner, fit.labels, fit.k)
        merges = merges or _merges(learner, fit)
        starts = []
        for move, promise, labels in islice(_moves(fit, merges, *halving), tries):
            if promise > promised.get(move, -np.inf) + learner.least_gain:
                promised[move] = promise
                starts.append(labels)
        in_turn = map(partial(learner.settle, k=fit.k, rival=fit), starts)
        for moved in settle_together(starts, fit) if settle_together else in_turn:
            if seen is not None:
                seen.append(moved)
            gains = moved.score > fit.score + learner.least_gain
            if gains and count_filled(moved.labels) >= count_filled(fit.labels):
                fit, failures, merges, promised = moved, 0, [], {}
                break
    return fit


def _moves(
    fit: Settled, merges: list[_Merge], halves: Indices, by_cluster: Floats, splits: list[int]
) -> Iterator[tuple[_Move, float, Indices]]:
    """First all the moves that promise a gain together, then single ones, the best first.

    Each comes with the gain of its halves, and its labels.
    """
    gains = by_cluster.tolist()
    most = min(fit.k + 3, _MOST_CANDIDATES)
    shares = np.append(np.bincount(fit.labels + 1, minlength=fit.k + 1)[1:], 0) / len(halves)
    hopeless = ((_HOPELESS + _DOUBT / np.sqrt(len(halves))) * shares).tolist()
    moves = [
        (loss - gains[half >> 1], freed, kept, half)
        for loss, freed, kept in merges[:most]
        for half in splits[:most]
        if half >> 1 not in (freed, kept)
        and loss - gains[half >> 1] < hopeless[freed] + hopeless[kept]
    ]
    together, alone, taken, uses = [], [], set[int](), Counter[int]()
    for loss, freed, kept, half in sorted(moves):
        if loss < 0 and taken.isdisjoint((freed, kept, half >> 1)):
            together.append((freed, kept, half))
            taken.update({freed, kept, half >> 1} - {-1})
        if uses[freed] < 2 and uses[~half] < 2:  # so that the tries differ
            alone.append([(freed, kept, half)])
            uses.update((freed, ~half))
    for chosen in [together, *alone] if len(together) > 1 else alone:
        label_of = _wholes(fit.k)
        for freed, kept, half in chosen:
            label_of[2 * freed : 2 * freed + 2] = kept
            label_of[half] = freed
        yield tuple(chosen), sum(gains[half >> 1] for *_, half in chosen), label_of[halves]


def _wholes(k: int) -> Indices:
    """The cluster of each half, and then -1 for those of the background."""
    wholes = np.arange(2 * k + 2, dtype=np.int32) >> 1
    wholes[-2:] = -1
    return wholes


def without_gaps(labels: Indices, k: int) -> Indices:
    is_filled = np.bincount(labels + 1, minlength=k + 1)[1:] > 0
    label_of: Indices = np.append(is_filled.cumsum() - 1, -1).astype(np.int32)
    return label_of[labels]


def _splits(learner: Learner[_Fit], labels: Indices, k: int) -> tuple[Indices, Floats, list[int]]:
    """The halves, each cluster's gain, and the halves that could leave, by falling gain."""
    halves, gains = learner.halve(labels, k)
    is_filled = np.bincount(halves + 1, minlength=2 * k + 3)[1:] > 0
    is_filled[-1] = True
    can_part = is_filled[::2] & is_filled[1::2]
    return halves, gains, [2 * c for c in np.argsort(-gains, kind="stable").tolist() if can_part[c]]


def _merges(learner: Learner[_Fit], fit: _Fit) -> list[_Merge]:
    """Pairs in which many rows of one have the other as second choice, by rising loss."""
    labels, k, second = fit.labels, fit.k, learner.runners_up(fit)
    moved = (labels >= 0) & (second >= 0) & (second != labels)
    codes, flows = np.unique(labels[moved] * np.int64(k) + second[moved], return_counts=True)
    sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
    ranked = codes[np.argsort(-flows / sizes[codes // k], kind="stable")].tolist()
    waiting = dict.fromkeys(tuple(sorted(divmod(code, k))) for code in ranked)
    merges = [_Merge(-np.inf, empty, empty) for empty in np.flatnonzero(sizes == 0).tolist()]
    whole = learner.worth(labels, k, fit)
    if learner.has_background:
        merges += [_Merge(whole[c], c, -1) for c in np.flatnonzero(sizes).tolist()]
    for _ in range(_MATCHINGS):
        label_of, pairs, free = _wholes(k)[::2], [], set(range(k))
        for kept, freed in list(waiting):
            if free.issuperset((kept, freed)):
                free.difference_update((kept, freed))
                pairs.append((kept, freed))
                label_of[freed] = kept
                del waiting[kept, freed]
        if pairs:
            joined = learner.worth(label_of[labels], k, fit)
            merges += [_Merge(whole[a] + whole[b] - joined[a], b, a) for a, b in pairs]
    return sorted(merges)
