"""Ways out of the poor clusters that refinement can settle in. Each is kept only if likelier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastclust._base.types import Floats, Indices
from fastclust._inputs.item_rows import ItemRows
from fastclust._inputs.sets import Encoding
from fastclust._native.rock import JITTER_STARTS
from fastclust._native.run import Run
from fastclust._rock.refinement import Estimate, Refined, fit_model, refine

# The temperature of each pass. At 1 a row's cluster is drawn by its chances, and at 0 is the best.
_ANNEALING = np.linspace(1, 0.25, 60)
_SPLITTING = np.full(16, 0.75)
_SETTLING = np.full(4, 0.5)
_MAX_ROUNDS = 8
_BARRED = -1e9  # a handicap that no cluster makes up for
_LEAST_GAIN = 1e-3  # nats a row


@dataclass(frozen=True)
class Search:
    run: Run
    rows: ItemRows
    encoding: Encoding
    rng: np.random.Generator

    def anneal(self, settled: Refined) -> Refined:
        """Draw each row's cluster, with less and less chance in it.

        A short row props up whichever cluster it is in, so plain refinement stops early.
        """
        labels, k = settled.labels, len(settled.model)
        for step, temperature in enumerate(_ANNEALING):
            self.run.progress("annealing", step, len(_ANNEALING))
            model = self._estimate(labels, k).model
            labels = model.likeliest(self.run, self.rows, self._jitter(temperature, k))
        shaken = refine(self.run, self.rows, self.encoding, labels, k)
        return max(settled, shaken, key=lambda found: (_n_filled(found.labels), found.score))

    def regroup(self, settled: Refined) -> Refined:
        """Where two clusters share one group and another holds two, merge those and split this."""
        k = len(settled.model)
        if k < 2 or not _n_filled(settled.labels):
            return settled
        found, fit = settled, self._fit(settled)
        for done in range(_MAX_ROUNDS):
            self.run.progress("regrouping", done, _MAX_ROUNDS)
            labels = self._swapped(found.labels, k)
            if labels is None:
                break
            labels = self._drawn(labels, k, _SETTLING)
            found = refine(self.run, self.rows, self.encoding, labels, k)
            before, fit = fit, self._fit(found)
            if fit < before + _LEAST_GAIN * len(labels):
                break
            # A round may empty a cluster, which the next can fill.
            if _n_filled(found.labels) >= _n_filled(settled.labels):
                settled = found
        return settled

    def _estimate(self, labels: Indices, k: int) -> Estimate:
        return fit_model(self.run, self.rows, self.encoding, labels, k)

    def _fit(self, found: Refined) -> float:
        return float(self._estimate(found.labels, len(found.model)).fits.sum())

    def _jitter(self, temperature: float, k: int) -> Floats:
        # The highest of log-likelihoods plus Gumbel noise is a draw in proportion to the chances.
        return self.rng.gumbel(0, temperature, JITTER_STARTS + k + 8)

    def _drawn(self, labels: Indices, k: int, temperatures: Floats) -> Indices:
        """Draw each row's cluster by the counts of the other rows."""
        for temperature in temperatures:
            model, _, handicaps, _ = self._estimate(labels, k)
            jitter = self._jitter(temperature, k)
            labels = model.likeliest(self.run, self.rows, jitter, labels, handicaps)
        return labels

    def _rivals(self, labels: Indices, k: int) -> list[tuple[int, int]]:
        """Disjoint pairs of clusters, in which many rows of one have the other as second choice."""
        model = self._estimate(labels, k).model
        barred = np.full(len(model.gains), _BARRED)
        second = model.likeliest(self.run, self.rows, None, labels, barred)
        moved = (labels >= 0) & (second >= 0) & (second != labels)
        codes, flows = np.unique(labels[moved] * np.int64(k) + second[moved], return_counts=True)
        sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
        pairs, free = [], set(range(k))
        for code in codes[np.argsort(-flows / sizes[codes // k], kind="stable")].tolist():
            if free.issuperset(pair := divmod(code, k)):
                pairs.append(pair)
                free.difference_update(pair)
        return pairs

    def _swapped(self, labels: Indices, k: int) -> Indices | None:
        """With each split that gains more than a merge loses, if there is one."""
        side = self.rng.integers(0, 2, len(labels), np.int32)
        halves = self._drawn(np.maximum(2 * labels + side, -1), 2 * k, _SPLITTING)
        labels = halves >> 1
        # Smoothing depends on the number of clusters, so all are fitted with the same.
        whole = self._estimate(labels, 2 * k).fits[:k]
        gains = self._estimate(halves, 2 * k).fits.reshape(k, 2).sum(axis=1) - whole
        sizes = np.bincount(halves + 1, minlength=2 * k + 1)[1:].reshape(k, 2)
        pairs = self._rivals(labels, k)
        into = np.append(np.arange(k), -1).astype(np.int32)
        for first, second in pairs:
            into[first] = second
        joined = self._estimate(into[labels], 2 * k).fits
        merges = [(whole[a] + whole[b] - joined[b], a, b) for a, b in pairs]
        merges += [(0.0, empty, empty) for empty in np.flatnonzero(~sizes.any(axis=1)).tolist()]
        splits = [c for c in np.argsort(-gains, kind="stable").tolist() if sizes[c].all()]

        label_of = np.append(np.arange(2 * k) >> 1, -1).astype(np.int32)
        taken: set[int] = set()
        for loss, freed, kept in sorted(merges):
            split = next((c for c in splits if c not in taken and c not in (freed, kept)), None)
            if split is None or not taken.isdisjoint((freed, kept)):
                continue
            if gains[split] - loss > _LEAST_GAIN * len(labels):
                label_of[2 * freed : 2 * freed + 2] = kept
                label_of[2 * split] = freed
                taken.update((freed, kept, split))
        return label_of[halves] if taken else None


def _n_filled(labels: Indices) -> int:
    return int(np.count_nonzero(np.bincount(labels + 1)[1:]))
