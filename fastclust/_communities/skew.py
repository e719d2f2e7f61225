"""Whether clusters are only the work of skewed columns.

Skewed counts crowd towards the axes, and still do when each column is shuffled by itself.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.types import Floats
from fastclust._communities.count import CERTAIN, Count
from fastclust._communities.valleys import can_be_sampled
from fastclust._spaces.space import Space, read_space

_ROWS, _MOST_SHUFFLES = 1500, 4
_BEYOND_CHANCE = 0.07  # of a silhouette
_SKEWED = 0.12  # standard deviations from the median up to the mean


def is_skew_alone(
    space: Space, count: Count, count_of: Callable[[Space], Count], rng: np.random.Generator
) -> bool:
    """`count_of` clusters other rows as these were."""
    is_in_doubt = count.is_faint or 0 < count.silhouette < CERTAIN
    if space.values is None or not can_be_sampled(space) or not is_in_doubt:
        return False
    values = space.values[draw_sample(rng, len(space), _ROWS)].astype(float)
    if count.is_faint:
        return _has_long_tails(values)
    if values.min() < 0 or not (space.metric == "cosine" or _has_long_tails(values)):
        return False
    for _ in range(min(_ROWS // len(values), _MOST_SHUFFLES)):  # few rows vary more
        values = rng.permuted(values, axis=0)
        chance = count_of(read_space(values, space.metric, space.p, skips_blank=True))
        if count.silhouette < chance.peak + _BEYOND_CHANCE:
            return True
    return False


def _has_long_tails(values: Floats) -> bool:
    """Other data can have true clusters and yet unrelated columns, as a grid of blobs has."""
    lead = values.mean(axis=0) - np.median(values, axis=0)
    return bool((lead > _SKEWED * values.std(axis=0)).all())
