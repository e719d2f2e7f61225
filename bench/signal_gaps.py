"""Measures how long Ctrl-C can be kept waiting: `python -m bench.signal_gaps [NAME ...]`.

A timer raises a signal every few milliseconds, and its handler runs wherever Ctrl-C's would. Gaps
are in the processor time of one thread, so a busy machine changes little. Needs a POSIX system.
"""

import argparse
import contextlib
import inspect
import signal
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

import fastclust as fc
from fastclust import metrics as m

LONGEST_ALLOWED = 0.2


class OutOfTime(BaseException):
    pass


class Watch:
    """Notes each gap with the stage that was last reported, and the line at which it ended."""

    def __init__(self, seconds: float) -> None:
        self.gaps: list[tuple[float, str]] = []
        self.stage = ""
        self.last = time.thread_time()
        self.deadline = self.last + seconds

    def progress(self, stage: str, done: int, total: int) -> None:
        self.stage = stage

    def tick(self, _signal: int, frame: FrameType | None) -> None:
        now = time.thread_time()
        while frame and "fastclust" not in Path(frame.f_code.co_filename).parts:
            frame = frame.f_back
        line = (
            f"{frame.f_code.co_filename.split('fastclust')[-1]}:{frame.f_lineno}" if frame else ""
        )
        self.gaps.append((now - self.last, f"{line} {self.stage}"))
        self.last = now
        if now > self.deadline:
            self.deadline = float("inf")
            raise OutOfTime


def jobs(n: int) -> dict[str, tuple[Any, ...]]:
    """For each name: the function, and what makes each of its arguments."""
    rng = np.random.default_rng(0)
    labels = cache(lambda: rng.integers(20, size=n))
    other = cache(lambda: rng.integers(20, size=n))
    X = cache(lambda: rng.uniform(0, 100, (20, 2))[labels()] + rng.standard_normal((n, 2)))
    codes = cache(lambda: (labels()[:, None] + (rng.random((n, 6), "f4") < 0.2)).astype(np.int8))
    frame = cache(lambda: pd.DataFrame(X(), columns=["x", "y"]).assign(kind=codes()[:, 0] % 3))
    eps = 20 / n**0.5
    tree = cache(lambda: fc.linkage(X(), "single"))
    fit = {
        "rock": (fc.rock, codes, 20),
        "mixture": (fc.mixture, frame, 3),
        "dbscan": (fc.dbscan, X, eps, 10),
        "hdbscan": (fc.hdbscan, X, 100),
        "communities": (fc.communities, X, 20),
        "leader": (fc.leader, X, eps),
        "cluster": (fc.cluster, X),
    }
    for function in (fc.kmeans, fc.kmedians, fc.kmedoids, fc.divisive, fc.birch, fc.cure):
        fit[function.__name__] = (function, X, 20)
    found = fit | {
        "suggest_eps": (fc.suggest_eps, X),
        "k_distances": (fc.k_distances, X, 5),
        "nearest": (fc.nearest, X, 5),
        "neighbor_graph": (fc.neighbor_graph, X, eps / 4),
        "cut": (fc.cut, tree, 20),
        "evaluate": (fc.evaluate, X, labels),
        "choose_k": (fc.choose_k, X, [2, 3]),
        "from_table": (fc.Sets.from_table, frame),
        "from_baskets": (fc.Sets.from_baskets, codes),
        "from_matrix": (fc.Sets.from_matrix, lambda: codes() % 2),
        "from_pairs": (fc.Sets.from_pairs, lambda: rng.integers(n // 5, size=n), labels),
        "from_series": (fc.Sets.from_series, codes),
        "hopkins": (m.hopkins, X),
    }
    found |= {method: (fc.linkage, X, method) for method in ("single", "ward", "genie")}
    # What needs quadratic memory gets as many rows as fill 2.5 GB.
    few = cache(lambda: X()[:25_000])
    found |= {method: (fc.linkage, few, method) for method in ("average", "complete", "weighted")}
    found["cophenetic_distances"] = (m.cophenetic_distances, lambda: fc.linkage(few()))
    found["cophenetic_correlation"] = (m.cophenetic_correlation, X, tree)
    found["incidence_correlation"] = (m.incidence_correlation, X, labels)
    for score in (m.sse, m.ssb, m.sae, m.calinski_harabasz, m.davies_bouldin, m.silhouette, m.dbcv):
        found[score.__name__] = (score, X, labels)
    for score in (m.purity, m.adjusted_rand, m.adjusted_mutual_info, m.contingency_table):
        found[score.__name__] = (score, other, labels)
    return found


def watched(name: str, function: Callable[..., Any], arguments: list[Any], seconds: float) -> Any:
    """Prints the longest gaps of a call. Returns the longest, and the result if there is one."""
    watch, result = Watch(seconds), None
    options = {"n_threads": 1, "progress": watch.progress}
    taken = inspect.signature(function).parameters
    signal.signal(signal.SIGALRM, watch.tick)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    with contextlib.suppress(OutOfTime):
        result = function(*arguments, **{key: options[key] for key in options if key in taken})
    signal.setitimer(signal.ITIMER_REAL, 0)
    watch.gaps.append((time.thread_time() - watch.last, "at the end"))
    longest, *others = sorted(watch.gaps, reverse=True)
    shown = [longest, *(gap for gap in others[:5] if gap[0] > LONGEST_ALLOWED * 0.7)]
    spent = f"{sum(gap for gap, _ in watch.gaps):.1f} s{', stopped' * (result is None)}"
    print(f"{name} ({spent}):", "; ".join(f"{gap:.2f} s {at}" for gap, at in shown), flush=True)
    return longest[0], result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--seconds", type=float, default=60, help="after which a call is stopped")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    known, worst = jobs(options.rows), 0.0
    for name in options.names or known:
        function, *makers = known[name]
        arguments = [make() if callable(make) else make for make in makers]
        gap, result = watched(name, function, arguments, options.seconds)
        worst = max(worst, gap)
        if isinstance(result, fc.Clustering):
            gap, _ = watched(f"{name}.predict", result.predict, arguments[:1], options.seconds)
            worst = max(worst, gap)
    sys.exit(f"the longest gap is {worst:.2f} s" if worst > LONGEST_ALLOWED else 0)


if __name__ == "__main__":
    main()
