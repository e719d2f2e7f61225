"""Sparse rows of a few words, whose weights can hide the topics.

Under TF-IDF a short text points along its rarest word, so its neighbours share that by accident.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastclust._spaces.directions import lengths_of
from fastclust._spaces.space import Space

_MOST_WORDS = 20  # in the mean row
_LEAST_VOCABULARY = 500


def is_short_text(space: Space) -> bool:
    rows = space.sparse
    if rows is None or space.metric != "cosine" or len(rows.data) > _MOST_WORDS * len(rows):
        return False
    is_weighted = 0 <= rows.data.min() < rows.data.max()
    return bool(is_weighted) and rows.n_columns >= _LEAST_VOCABULARY


def by_presence(space: Space) -> Space:
    assert space.sparse is not None
    rows = replace(space.sparse, data=np.sign(space.sparse.data))
    return replace(space, sparse=rows, lengths=lengths_of(rows))
