"""Times the cases, and leaves the median, the ten worst and all losses for docs/benchmarks.md."""

import argparse
import json
import os
import pickle
import re
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from threadpoolctl import threadpool_limits

from bench.harness import ROUNDS, THREADS, Bench, Call, settle
from bench.report import RESULTS, describe_machine
from bench.sweep import (  # noqa: F401
    centers,
    hierarchies,
    measures,
    neighbors,
    reports,
    serving,
    sets,
)
from bench.sweep.case import CASES, Case
from bench.sweep.inputs import NoPublicDataError, load
from bench.workloads import SEED

Row = dict[str, Any]

KEPT_PEERS = RESULTS.parent / "sweep"
MEDIAN_TARGET, NOTICED_SECONDS, N_WORST = 4, 0.005, 10
SHORT_SECONDS, LONG_SECONDS = 0.1, 1.0


def best_time(call: Call, clock: Callable[[], float]) -> tuple[float, int, Any]:
    """The time, the number of runs and the result. Short calls run more often, long ones less."""
    times: list[float] = []
    while sum(times) < (LONG_SECONDS if len(times) < ROUNDS else SHORT_SECONDS):
        start = clock()
        result = call()
        times.append(clock() - start)
    return min(times), len(times), result


def run(case: Case, options: argparse.Namespace) -> Row:
    clock = time.process_time if options.cpu else time.perf_counter
    race = case.prepare(load(case.data))
    if not options.cpu:
        settle()
    seconds, _, result = best_time(race.ours, clock)
    file = KEPT_PEERS / quote(f"{case.name} {SEED} {'cpu' if options.cpu else THREADS}", safe="")
    if options.keep_peers and file.exists():
        peers = pickle.loads(file.read_bytes())
    else:
        peers = {name: best_time(call, clock) for name, call in race.peers.items()}
    if options.keep_peers and not file.exists():
        KEPT_PEERS.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(peers))
    peer = min(peers, key=lambda name: peers[name][0])
    peer_seconds, rounds, peer_result = peers[peer]
    return {
        "kind": "ratio",
        "job": f"Sweep: {case.job}",
        "data": case.data,
        "value": peer_seconds / seconds,
        "at_least": 1 if seconds > NOTICED_SECONDS else None,
        "at_most": None,
        "peer": peer,
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "peer_rounds": rounds,
        "is_right": bool(race.check(result, peer_result)),
    }


def line(row: Row) -> str:
    times = f"{1000 * row['seconds']:9.2f} ms {1000 * row['peer_seconds']:9.2f} ms"
    what = f"{row['job'].removeprefix('Sweep: ')} on {row['data']} ({row['peer']})"
    return f"{row['value']:7.2f}x {times}  {what}{'' if row['is_right'] else '  CHECK FAILED'}"


def is_loss(row: Row) -> bool:
    return bool(row["value"] < (row["at_least"] or 0))


def figures(rows: list[Row]) -> list[Row]:
    bench, about = Bench(None, with_peers=True), ("Sweep", f"{len(rows)} everyday calls")
    median = statistics.median(row["value"] for row in rows)
    n_losses = sum(map(is_loss, rows))
    bench.figure(*about, "median speed-up", median, "×", at_least=MEDIAN_TARGET)
    bench.figure(*about, "calls over 5 ms that are slower than their peer", n_losses, at_most=0)
    return bench.rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for case names")
    parser.add_argument("--cpu", action="store_true", help="CPU time, one thread on both sides")
    parser.add_argument("--keep-peers", action="store_true", help="time each peer only once ever")
    options = parser.parse_args()
    n_threads, rows = 1 if options.cpu else THREADS, []
    os.environ["PARLAY_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = str(n_threads)
    warnings.simplefilter("ignore")
    with threadpool_limits(n_threads):
        for case in (case for case in CASES if re.search(options.only, case.name)):
            try:
                rows.append(run(case, options))
            except NoPublicDataError:
                print(f"skipped without FASTCLUST_DATA: {case.name}")
            else:
                print(line(rows[-1]), flush=True)
    if not rows:
        raise SystemExit(f"no case that matches {options.only!r} has run")
    rows.sort(key=lambda row: row["value"])
    worst, summary = [*rows[:N_WORST], *filter(is_loss, rows[N_WORST:])], figures(rows)
    if len(rows) > N_WORST:
        print("\nThe worst:", *map(line, worst), sep="\n")
    print(*(f"{row['what']}: {row['value']:.3g}" for row in summary), sep="\n")
    if failed := [row for row in rows if not row["is_right"]]:
        raise SystemExit("\n".join(map(line, failed)))
    if not (options.only or options.cpu or options.keep_peers):
        RESULTS.mkdir(parents=True, exist_ok=True)
        result = {"place": ["the sweep"], "machine": describe_machine(), "rows": summary + worst}
        (RESULTS / "sweep.json").write_text(json.dumps(result, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
