"""How strongly each column's clusters are drawn toward the frequencies of all rows.

A cluster's chances in a column have a Dirichlet prior in proportion to those frequencies. Its
strength is the one under which the clusters' counts are likeliest, so a column that says nothing
about the clusters gets a strong one, and fades. ROCK's refinement shares this with mixtures,
whose priors are chosen in csrc/mixture/prior.c.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.types import Floats
from fastclust._native import mixture as core
from fastclust._native.run import Run


def choose_strengths(
    run: Run, counts: Floats, frequencies: Floats, columns: Any, totals: Floats
) -> Floats:
    """A strength for each column.

    The first three arrays have an entry for each item and cluster that has it: the count there,
    and the item's frequency and column. `totals` are by column, then cluster.
    """
    return core.choose_strengths(run, counts, frequencies, columns.astype(np.int64), totals)
