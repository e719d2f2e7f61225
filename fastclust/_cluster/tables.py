"""Tables: a mixture, without the clusters that only refine the shape of another."""

from __future__ import annotations

from typing import Any

from fastclust._cluster.request import Request
from fastclust._mixture.api import mixture
from fastclust._mixture.result import MixtureResult

_TOWARD_ICL = 0.1


def fit_mixture(request: Request, table: Any, k: int | None) -> tuple[Any, str]:
    """The result, and the call that repeats it."""
    found = request.call(mixture, table, k)
    if fewer := count_if_fewer(found):
        found, k = request.call(mixture, table, fewer), fewer
    return found, request.spell(mixture, "data", k)


def count_if_fewer(found: MixtureResult) -> int | None:
    """A mixture's own score will halve a cluster for a slightly better fit. ICL prices overlap."""
    if (scan := found.scan) is None or scan.best <= 2 or scan.is_by_icl:
        return None
    allowed = (scan.candidates > 1) & (scan.candidates <= scan.best)
    scores = scan.scores + _TOWARD_ICL * (scan.icl - scan.scores)
    best = int(scan.candidates[allowed][scores[allowed].argmin()])
    return best if best < scan.best else None
