"""Tables: a mixture, without the clusters that only refine the shape of another."""

from __future__ import annotations

from typing import Any

from fastclust._cluster.request import Request
from fastclust._mixture.api import mixture
from fastclust._mixture.result import MixtureResult
from fastclust._mixture.scan import MOST_CLUSTERS

_TOWARD_ICL = 0.1


def fit_mixture(request: Request, table: Any, k: int | None) -> MixtureResult:
    found = request.call(mixture, table, k)
    return request.call(mixture, table, fewer) if (fewer := count_if_fewer(found)) else found


def count_if_fewer(found: MixtureResult) -> int | None:
    """A mixture's own score will halve a cluster for a slightly better fit. ICL prices overlap."""
    if (scan := found.scan) is None or scan.best <= 2 or scan.is_by_icl:
        return None
    allowed = (scan.candidates > 1) & (scan.candidates <= scan.best)
    scores = scan.scores + _TOWARD_ICL * (scan.icl - scan.scores)
    best = int(scan.candidates[allowed][scores[allowed].argmin()])
    return best if best < scan.best else None


def spell_mixture(request: Request, found: MixtureResult) -> str:
    if found.scan is None:
        return request.spell(mixture, "data", found.params["n_clusters"])
    most = found.params["max_clusters"]
    return request.spell(mixture, "data", **{"max_clusters": most} if most < MOST_CLUSTERS else {})
