"""A map of communities, laid out from their graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastclust._base.parameters import check_random_state
from fastclust._base.types import RandomState
from fastclust._communities.layout import lay_out
from fastclust._communities.result import CommunitiesResult
from fastclust._inputs.labels import Groups
from fastclust.plot._scatter import clusters


def community_map(
    result: CommunitiesResult,
    names: Sequence[Any] | None = None,
    *,
    max_rows: int = 30_000,
    random_state: RandomState = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows so that those tied in the graph lie close. It needs no data but the result.

    Each cluster is kept together, so the gaps are no evidence that the clusters are real. The axes
    have no units. Noise has no ties, and isn't drawn.

    Parameters
    ----------
    result : CommunitiesResult
    names : sequence, optional
        One for each cluster, in place of its number.
    max_rows : int
        Above this, a sample is drawn in which every cluster has rows.

    Examples
    --------
    >>> import fastclust as fc
    >>> X, _ = fc.datasets.make_blobs(300, 3, n_columns=20)
    >>> ax = fc.plot.community_map(fc.communities(X, 3), ["red", "white", "rosé"])
    """
    if not isinstance(result, CommunitiesResult):
        raise TypeError(f"result must come from communities, not be a {type(result).__name__}")
    shown = tuple(range(result.n_clusters) if names is None else names)
    if len(shown) != result.n_clusters:
        raise ValueError(f"names has {len(shown):,} entries for {result.n_clusters:,} clusters")
    rng, kept = check_random_state(random_state), result.labels >= 0
    xy = lay_out(result.ties, result.tree, result._node_labels[:-1], rng)[result.nodes[kept]]
    groups = Groups(np.compress(kept, result.labels), shown)
    ax = clusters(xy, groups, max_rows=max_rows, random_state=rng, ax=ax)
    ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
    return ax
