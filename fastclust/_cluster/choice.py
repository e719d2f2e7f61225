"""The rules that choose among candidates. Cheap ones come first, and end the trial if sure."""

from __future__ import annotations

import math

import numpy as np

from fastclust._base.types import Indices
from fastclust._cluster.judge import NEIGHBORS
from fastclust._cluster.tables import count_if_fewer
from fastclust._cluster.trial import Candidate, Trial
from fastclust.metrics import adjusted_rand

# How many times less a rival must leak than a mixture. Among many columns the metric means less.
_MARGIN, _WIDE_MARGIN, _MARGIN_WITHOUT_VALLEYS = 1.5, 2.5, 6
_SEARCHED = 0.95  # a searched mixture is likelier than one from a start, and wins a close call
_MISFIT, _NEARLY_GAUSSIAN = 1.0, 0.4  # nats a row
# Curves of few rows are sealed only among the nearest neighbours. Their leak counts as slight.
_NEAREST, _SEALED, _SLIGHT = 5, 0.1, 0.005
# Valleys: the neighbours through which clusters meet, and the depth in standard errors.
_SHALLOW, _CLEAR, _DEEP = (_NEAREST, 1.5), (_NEAREST, 3.0), (10, 7.0)
_NEARLY_ALL = 0.8
_FEW, _PIECES = 6, 12  # clusters, and pieces of what may be a curve
_ALIKE = 0.9  # adjusted Rand index
_COARSE = 0.7  # a column's step, over the reach of a row's neighbours
_ROUGH = 1e-3  # the tolerance of a mixture that starts from good clusters
# Among more rows chance nearly always parts the finest clusters, and in more columns they blur.
_FINEST = {"min_cluster_size": 6, "min_samples": 4, "selection": "leaf"}
_FEW_ROWS, _NARROW = 2_000, 8
_ROUND = 5  # standard errors


def find_obstacle(trial: Trial, k: int | None) -> str | None:
    """Why the graph of neighbours can't judge, if it can't."""
    if k == 1:
        return "one cluster was asked for"
    if len(trial.judge) <= max(NEIGHBORS + 1, 2 * (k or 0)):
        return "the distinct rows are too few to compare methods on"
    assert trial.space.values is not None
    steps = [np.diff(np.unique(cells)) for cells in trial.space.values.T]
    step = max(np.median(own) for own in steps if len(own))
    if trial.has_mixture and step > _COARSE * trial.judge.reach():
        return "a column takes so few values that each would pass for a cluster"
    return None


def choose_with_k(trial: Trial, k: int) -> Candidate:
    tree = _best_of(trial, k, *trial.cuts(k))
    n_apart = trial.judge.count_apart(tree.labels, *_CLEAR) if trial.is_flat else 0
    if not tree.leak or n_apart == k:
        return _or_its_mixture(trial, tree)
    if not trial.has_mixture:
        return _best_of(trial, k, tree, trial.communities(k))
    if trial.is_flat:  # scattered rows mislead a tree, and not HDBSCAN
        dense = trial.hdbscan()
        if dense.k == k == trial.judge.count_apart(dense.labels, *_CLEAR):
            return _or_its_mixture(trial, dense)
    smooth = trial.mixture(k)
    if are_alike(smooth.labels, tree.labels):
        return _best_of(trial, k, smooth, tree)
    is_likely = n_apart == 1 and trial.misfit(smooth) < _MISFIT  # as where Gaussians cross
    if is_likely and _best_of(trial, k, smooth, tree, margin=_MARGIN_WITHOUT_VALLEYS) is smooth:
        return smooth
    return _best_of(trial, k, smooth, tree, _or_its_mixture(trial, trial.communities(k)))


def choose_without_k(trial: Trial) -> Candidate:
    """Valleys of density count the clusters. Among many columns, communities do."""
    if plain := _plain_gaussians(trial):
        return plain
    judge, rival = trial.judge, trial.hdbscan() if trial.is_flat else trial.communities(None)
    is_apart, k = _are_apart(trial, rival), judge.count_apart(rival.labels, *_DEEP)
    # On a line both counts err upward: HDBSCAN's by chance gaps, and the mixture's by tiles.
    if trial.space.n_columns == 1 and min(k, 2) <= (smooth := trial.mixture(None)).k <= rival.k:
        return smooth
    if k > 1 and (is_apart or not trial.is_flat):
        if trial.is_flat and _FEW < rival.k < (finest := trial.hdbscan(selection="leaf")).k:
            n_new = judge.count_apart(finest.labels, *_SHALLOW) - rival.k
            is_finer = _are_apart(trial, finest) and 2 * n_new > max(finest.k - rival.k, 2)
            best = _or_its_mixture(trial, finest) if is_finer else finest
            if best.method == "mixture":
                return best
        return _refined(trial, rival)
    # Chance leaves even deep valleys on a curve.
    is_curve = judge.is_chain(trial.pieces(_PIECES))
    if not (trial.is_flat or is_curve) and rival.k > 1 and rival.leak < 2 * _SLIGHT:
        return _refined(trial, rival)  # many columns of noise blur the density, and not the graph
    if k > 1 and not is_curve:
        tree = _best_of(trial, k, *trial.cuts(k))
        if judge.count_apart(tree.labels, *_DEEP) == k:
            return _refined(trial, tree)
    # A few Gaussians are clusters even without a valley. Many may only tile a shape.
    smooth = trial.mixture(None, max_clusters=_FEW + 2)
    if smooth.k == 1 and judge.count_apart(rival.labels, *_CLEAR) == 1:
        return smooth
    if 1 < smooth.k <= _FEW:
        return _or_its_mixture(trial, rival) if is_apart and rival.k >= smooth.k - 1 else smooth
    if is_curve or (trial.is_flat and rival.k < 2):
        return trial.mixture(1)
    if trial.is_flat:
        return rival
    return _refined(trial, rival) if rival.k > 1 else trial.mixture(None)


def _plain_gaussians(trial: Trial) -> Candidate | None:
    """If HDBSCAN's finest clusters are too many, they leak. If too few, one is not round.

    Where they are sealed, apart, round and Gaussian, the far dearer communities add nothing.
    """
    judge, is_small = trial.judge, trial.space.n_columns <= _NARROW and len(trial.rows) <= _FEW_ROWS
    if trial.is_flat or not (is_small and trial.has_mixture):
        return None
    finest = trial.hdbscan(**_FINEST)
    if not (finest.k > 1 and finest.leak < 4 * _SLIGHT):
        return None
    if judge.count_apart(finest.labels, *_SHALLOW) < finest.k or not _are_round(trial, finest):
        return None
    best = _or_its_mixture(trial, finest)
    is_sure = best.method == "mixture" and best.k == finest.k and best.leak < 2 * _SLIGHT
    return best if is_sure else None


def _are_round(trial: Trial, found: Candidate) -> bool:
    """Whether each cluster passes John's test of sphericity (1971)."""
    assert trial.space.values is not None
    d = trial.space.n_columns
    freedom = d * (d + 1) / 2 - 1
    for label in range(found.k):
        rows = trial.space.values[found.labels == label].astype(float)
        rows -= rows.mean(axis=0)
        rows /= np.abs(rows).max() or 1
        scatter = (rows[:, :, None] * rows[:, None]).sum(axis=0)
        excess = d * np.square(scatter).sum() / (scatter.trace() or 1) ** 2 - 1
        if excess * (len(rows) - 1) * d / 2 > freedom + _ROUND * math.sqrt(2 * freedom):
            return False
    return True


def is_even(trial: Trial) -> bool:
    """Whether only chance divides HDBSCAN's clusters. Few rows can't tell."""
    if len(trial.judge) < _FEW * NEIGHBORS:
        return False
    dense = trial.hdbscan()
    valley = _CLEAR if _are_apart(trial, dense) else _DEEP
    return trial.judge.count_apart(dense.labels, *valley) == 1


def _are_apart(trial: Trial, found: Candidate) -> bool:
    """Chance makes some shallow valleys, but not between nearly all clusters."""
    n_valleys = trial.judge.count_apart(found.labels, *_SHALLOW) - 1
    return n_valleys >= max(_NEARLY_ALL * (found.k - 1), 1)


def _refined(trial: Trial, rival: Candidate) -> Candidate:
    """Where clusters are few and compact, other counts may part some that overlap."""
    best = _or_its_mixture(trial, rival)
    n_apart = trial.judge.count_apart(rival.labels, *_SHALLOW)
    if best.k > _FEW or (not trial.is_flat and n_apart == rival.k):
        return best
    if trial.is_flat:
        # Among few rows HDBSCAN can join two Gaussians, which one then nearly fits.
        if best is rival and (trial.is_sampled or trial.misfit(trial.tried[-1]) > _NEARLY_GAUSSIAN):
            return best
        count = trial.judge.count_apart
        finer = best if trial.is_sampled else trial.communities(None)
        if best.k < finer.k == count(finer.labels, *_SHALLOW):
            return _or_its_mixture(trial, finer)
        while count((finer := trial.mixture(best.k + 1)).labels, *_CLEAR) > best.k:  # a bridge
            best = finer
    smooth = trial.mixture(None, max_clusters=2 * best.k + 4)
    if smooth.k <= 1.5 * best.k + 1 and (fewer := count_if_fewer(smooth.result)):
        smooth = trial.mixture(fewer)
    return smooth if max(n_apart, 2) <= smooth.k <= 1.5 * best.k + 1 else best


def _or_its_mixture(trial: Trial, rival: Candidate) -> Candidate:
    """From a good start a mixture needs no search, which is most of its cost.

    Among scattered rows every cut leaks, so it must also keep to the rival's valleys.
    """
    if not trial.has_mixture:
        return rival
    smooth, count = trial.mixture(None, rival, tol=_ROUGH), trial.judge.count_apart
    if _best_of(trial, rival.k, smooth, rival) is rival:
        return rival
    if not trial.is_flat or are_alike(smooth.labels, rival.labels):
        return smooth
    return rival if count(smooth.labels, *_CLEAR) < count(rival.labels, *_CLEAR) else smooth


def _best_of(trial: Trial, k: int, *candidates: Candidate, margin: float = 0) -> Candidate:
    """A mixture stands, unless a rival leaks far less."""
    margin = margin or (_MARGIN if trial.is_flat else _WIDE_MARGIN)

    def rank(own: Candidate) -> tuple[bool, float]:
        leak = own.leak
        if leak > _SLIGHT and trial.judge.leak(own.labels, _NEAREST) < _SEALED * leak:
            leak = _SLIGHT
        handicap = margin if own.method != "mixture" else 1 if own.start else _SEARCHED
        return own.k != k, handicap * leak

    return min(candidates, key=rank)


def holds_up(trial: Trial, labels: Indices, best: Candidate) -> bool:
    """Whether labels of all rows are as good as the sample's. More rows can bridge a gap."""
    if not best.k <= labels.max() + 1 <= (trial.request.n_clusters or len(labels)):
        return False
    own = labels[trial.rows]
    return are_alike(own, best.labels) or trial.judge.leak(own) < _MARGIN * best.leak


def are_alike(first: Indices, second: Indices) -> bool:
    return adjusted_rand(first, second) > _ALIKE
