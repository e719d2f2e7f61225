"""The measurements that a benchmark can take. Each adds a row to docs/benchmarks.md."""

import gc
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.peak_memory import peak_bytes
from fastclust._base.machine import default_threads

Call = Callable[[], Any]

THREADS = default_threads()  # for peers that take a thread count as an argument
ROUNDS = 3
SLOW_SECONDS = 5.0  # a peer that takes longer runs once
_MOST_FROM_TWO = 2.05  # a higher speed-up from two threads is noise, and is measured again
MIB, GIB = 2**20, 2**30


class Bench:
    """`job` says what is done and `data` names the input: they are a row's first two cells."""

    def __init__(self, benchmark: BenchmarkFixture | None, with_peers: bool) -> None:
        self.rows: list[dict[str, Any]] = []
        self._benchmark = benchmark
        self._with_peers = with_peers

    def time(self, call: Call) -> tuple[float, Any]:
        """Our best time in seconds, and the result. Adds no row."""
        if self._benchmark.stats is not None:  # pytest-benchmark takes one timing a test
            return _best_time(call, math.inf)[:2]
        settle()
        result = self._benchmark.pedantic(call, rounds=ROUNDS)
        return self._benchmark.stats.stats.min, result

    def time_once(self, call: Call) -> tuple[float, Any]:
        """As `time`, for a call that is too long to repeat."""
        return _best_time(call, 0)[:2]

    def ratio(
        self,
        job: str,
        data: str,
        ours: Call,
        peer: Call,
        *,
        peer_name: str,
        check: Callable[[Any, Any], object],
        target: float | None = None,
        is_headline: bool = False,
    ) -> Any:
        """The peer's time over ours. Returns our result.

        `check(our result, the peer's)` asserts, or returns whether the results are right. A
        headline, which must be a default call on real data, is also shown in the README.
        """
        seconds, result = self.time(ours)
        if not self._with_peers:
            self.figure(job, data, "time", seconds, "s")
            return result
        peer_seconds, peer_result, rounds = _best_time(peer, SLOW_SECONDS)
        verdict = check(result, peer_result)
        assert verdict is None or verdict, f"{job} on {data}: the check of the results failed"
        times = {"seconds": seconds, "peer_seconds": peer_seconds, "peer_rounds": rounds}
        details = {"peer": peer_name, "is_headline": is_headline, **times}
        self._add("ratio", job, data, peer_seconds / seconds, target, None, **details)
        return result

    def memory(
        self,
        job: str,
        data: str,
        ours: Call,
        *,
        limit: float | None = None,
        peer: Call | None = None,
        peer_name: str = "",
        share: float | None = None,
    ) -> int:
        """The peak resident bytes that a call adds, in a process of its own.

        The target is `limit` bytes, or `share` of what the peer adds.
        """
        used = peak_bytes(ours)
        peer_used = peak_bytes(peer) if peer and self._with_peers else None
        if share is not None and peer_used is not None:
            limit = share * peer_used
        self._add("memory", job, data, used, None, limit, peer=peer_name, peer_bytes=peer_used)
        return used

    def growth(
        self, job: str, data: str, small: Call, large: Call, *, limit: float | None = 13.0
    ) -> tuple[Any, Any]:
        """The time of `large` (ten times the rows) over that of `small`. Returns both results."""
        (after, large_result), (before, small_result) = self.time(large), self.time(small)
        self._add("growth", job, data, after / before, None, limit)
        return small_result, large_result

    def threads(
        self, job: str, data: str, call: Callable[[int], Any], *, target: float | None = 1.7
    ) -> tuple[Any, Any]:
        """The time of `call(1)` over that of `call(2)`, in threads. Returns both results."""
        if THREADS < 2:
            pytest.skip("needs two processors")
        settle()
        one = two = pair = math.inf
        with ThreadPoolExecutor(2) as pool:
            # By turns, so that a slow spell of the machine falls on all three alike.
            for done in range(1, 3 * ROUNDS + 1):
                (of_one, of_two), (t1, t2) = zip(*(_timed(call, n) for n in (1, 2)), strict=True)
                both = _timed(lambda: list(pool.map(call, (1, 1))))[1]
                one, two, pair = min(one, t1), min(two, t2), min(pair, both)
                if done >= ROUNDS and max(one / two, 2 * one / pair) <= _MOST_FROM_TWO:
                    break
        self._add("threads", job, data, one / two, target, None, ceiling=2 * one / pair)
        return of_one, of_two

    def quality(
        self, job: str, data: str, score: float, peers: dict[str, float], *, at_least: float
    ) -> None:
        """A mean adjusted Rand index beside those of peers. It is also shown in the README."""
        self._add("quality", job, data, score, at_least, None, peers=peers, is_headline=True)

    def figure(
        self,
        job: str,
        data: str,
        what: str,
        value: float,
        unit: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """Any other number, such as a score or a time without a peer (unit "s" or "bytes")."""
        self._add("figure", job, data, value, at_least, at_most, what=what, unit=unit)

    def _add(
        self,
        kind: str,
        job: str,
        data: str,
        value: float,
        at_least: float | None,
        at_most: float | None,
        **details: Any,
    ) -> None:
        row = {"kind": kind, "job": job, "data": data, "value": float(value)}
        self.rows.append(row | {"at_least": at_least, "at_most": at_most} | details)


def _timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def _best_time(call: Call, once_above: float) -> tuple[float, Any, int]:
    settle()
    times: list[float] = []
    while len(times) < ROUNDS and not (times and times[0] > once_above):
        result = None  # freed outside the timing
        result, seconds = _timed(call)
        times.append(seconds)
    return min(times), result, len(times)


def settle() -> None:
    """BLAS and OpenMP threads spin for a while after their work, and would slow the next call."""
    gc.collect()
    time.sleep(0.2)
