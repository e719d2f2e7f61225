"""Writes docs/benchmarks.md and the README's tables from the rows under build/bench/."""

import functools
import importlib.metadata
import json
import platform
import re
import tomllib
from pathlib import Path
from typing import Any

from pytest_benchmark.plugin import get_cpu_info
from threadpoolctl import threadpool_info

from bench.harness import ROUNDS, SLOW_SECONDS, THREADS
from bench.workloads import SEED
from fastclust._base.machine import usable_memory
from fastclust._base.run import simd_level

Row = dict[str, Any]

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "build" / "bench"
PAGE = ROOT / "docs" / "benchmarks.md"
README = ROOT / "README.md"
WRITTEN = re.compile(r"(?<=<!-- make bench writes this -->\n).*(?=<!-- up to here -->)", re.DOTALL)
TIMES = "\N{MULTIPLICATION SIGN}"

METHOD = f"""\
## Method

- Both sides run in one process, on the same data, under the same thread limit. A peer without
  threads of its own uses one.
- A time is the best of {ROUNDS} runs, by the wall clock. A peer whose first run takes over
  {SLOW_SECONDS:g} s runs once, and its time is marked "once".
- The ceiling is what the machine's second core adds when nothing is shared: the rate of two
  separate one-thread calls at once, over that of one alone. One thread, two threads and the
  ceiling are timed by turns.
- Quality is the mean adjusted Rand index against the makers' classes: 1 is a perfect match, and 0
  is chance. A row that is labelled noise counts as a cluster of its own.
- The processor's peak is the rate of the kernel's own instructions on registers alone.
- Each benchmark checks its results. One that fails its check gives no row.
- Memory is how far a call raises the peak resident size of a fresh process that already holds the
  input. It includes the result.
- Generated inputs are defined in [bench/workloads.py](../bench/workloads.py), and named by rows
  and columns: `1Mx2` is a million rows of two columns. [data.md](data.md) lists the public data.
- Targets are the project's own goals. They are shown here and never asserted in a test.

```sh
make bench                               # everything; rewrites this page and the README's tables
make bench BENCH=bench/test_dbscan.py    # one file; the other rows come from your last run
make bench AVX2=1                        # as on a processor without AVX-512, BLAS and faiss too
```

Set `FASTCLUST_DATA` for the rows on public data, and `BENCH_SEED` for other random inputs.
"""


@functools.cache
def describe_machine() -> dict[str, str]:
    processor = get_cpu_info().get("brand_raw", platform.machine())
    blas = next((pool for pool in threadpool_info() if pool["user_api"] == "blas"), {})
    installed = {d.name.lower(): d.version for d in importlib.metadata.distributions()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    peers = ["numpy", *project["dependency-groups"]["peers"]]
    return {
        "Processor": f"{processor}, {simd_level()}",
        "Threads": str(THREADS),
        "Memory": _amount(usable_memory(), "bytes"),
        "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "BLAS": f"{blas.get('internal_api', 'unknown')} {blas.get('architecture', '')}".strip(),
        "Peers": ", ".join(f"{p} {installed[p]}" for p in peers if p in installed),
        "Seed": str(SEED),
    }


def misses(row: Row) -> bool:
    too_low = row["at_least"] is not None and not row["value"] >= row["at_least"]
    return too_low or (row["at_most"] is not None and not row["value"] <= row["at_most"])


def _amount(value: float, unit: str, more: int = 0) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    elif unit == "bytes" and value >= 2**20:
        value, unit = (value / 2**30, "GiB") if value >= 2**30 else (value / 2**20, "MiB")
    digits = f"{value:,.{more}f}" if abs(value) >= 100 else f"{value:.{(3 if unit else 4) + more}g}"
    return digits + unit if unit in (TIMES, "%", "") else f"{digits} {unit}"


def _verdict(row: Row, unit: str) -> list[str]:
    """The cells of the figure and its target."""
    bounds = [("≥", row["at_least"]), ("≤", row["at_most"])]
    target = ", ".join(f"{sign} {_amount(at, unit)}" for sign, at in bounds if at is not None)
    if not misses(row):
        return [_amount(row["value"], unit), target]
    # A near miss gets as many digits as it takes to show.
    goals = [at for _, at in bounds if at is not None]
    more = next(
        (
            n
            for n in range(6)
            if all(_amount(row["value"], unit, n) != _amount(at, unit, n) for at in goals)
        ),
        6,
    )
    return [_amount(row["value"], unit, more), f"{target} **missed**"]


def _ratio_cells(row: Row) -> list[str]:
    peer_time = _amount(row["peer_seconds"], "s") + (" (once)" if row["peer_rounds"] == 1 else "")
    return [row["peer"], peer_time, _amount(row["seconds"], "s"), *_verdict(row, TIMES)]


def _memory_cells(row: Row) -> list[str]:
    theirs = "" if row["peer_bytes"] is None else _amount(row["peer_bytes"], "bytes")
    return [row["peer"], theirs, *_verdict(row, "bytes")]


def _change_cells(row: Row) -> list[str]:
    """Without times, which the same job may have in another table."""
    return _verdict(row, TIMES)


def _thread_cells(row: Row) -> list[str]:
    return [_amount(row["ceiling"], TIMES), *_change_cells(row)]


def _quality_cells(row: Row) -> list[str]:
    peers = ", ".join(f"{name} {score:.2f}" for name, score in row["peers"].items())
    score, target = _verdict(row, "")
    return [peers, score if misses(row) else f"{row['value']:.2f}", target]


def _figure_cells(row: Row) -> list[str]:
    return [row["what"], *_verdict(row, row["unit"])]


_TABLES = {
    "quality": ("Quality with no tuning", ["Peers", "Our score"], _quality_cells),
    "ratio": ("Speed beside peers", ["Peer", "Its time", "Our time", "Speed-up"], _ratio_cells),
    "memory": ("Peak memory", ["Peer", "Its peak", "Our peak"], _memory_cells),
    "growth": ("Ten times the rows", ["Growth"], _change_cells),
    "threads": ("Two threads against one", ["Ceiling", "Speed-up"], _thread_cells),
    "figure": ("Other figures", ["Measure", "Value"], _figure_cells),
}


def _table(head: list[str], body: list[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *body]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def tables(rows: list[Row]) -> str:
    sections = []
    for kind, (title, head, cells) in _TABLES.items():
        body = [[row["job"], row["data"], *cells(row)] for row in rows if row["kind"] == kind]
        if body:
            sections.append(f"## {title}\n\n{_table(['Job', 'Input', *head, 'Target'], body)}")
    return "\n".join(sections)


def distinct_rows(results: list[dict[str, Any]]) -> list[Row]:
    """Each figure once, and one time for a job that is timed beside several peers."""
    rows: dict[tuple[Any, ...], Row] = {}
    times: dict[tuple[str, str], float] = {}
    for row in (
        row for own in sorted(results, key=lambda own: own["place"]) for row in own["rows"]
    ):
        job = row["job"], row["data"]
        if row["kind"] == "ratio":
            seconds = times.setdefault(job, row["seconds"])
            row = row | {"seconds": seconds, "value": row["peer_seconds"] / seconds}
        key = row["kind"], *job, row.get("peer"), row.get("what")
        if rows.setdefault(key, row) is not row:
            print(f"left out a second row for {job[0]} on {job[1]}: rename or remove one")
    return [
        row
        for row in rows.values()
        if row.get("what") != "time" or (row["job"], row["data"]) not in times
    ]


def headlines(rows: list[Row]) -> str:
    """The README's tables, which have no targets."""
    parts = []
    for kind, (_, head, cells) in _TABLES.items():
        shown = [row for row in rows if row["kind"] == kind and row.get("is_headline")]
        if shown:
            body = [[row["job"], row["data"], *cells(row)[:-1]] for row in shown]
            parts.append(_table(["Call", "Data", *head], body))
    return "\n".join(["", *parts, ""])


def page(results: list[dict[str, Any]], rows: list[Row]) -> str:
    aimed = [row for row in rows if row["at_least"] is not None or row["at_most"] is not None]
    n_missed = sum(map(misses, aimed))
    summary = f"`make bench` writes this page. {len(aimed) - n_missed} of {len(aimed)} targets"
    summary += " are met; the others are marked **missed**.\n" if n_missed else " are met.\n"
    # Should the rows come from runs that differ, every value is shown.
    facts = [
        [name, " / ".join(dict.fromkeys(result["machine"][name] for result in results))]
        for name in results[0]["machine"]
    ]
    hardware = f"## Hardware and versions\n\n{_table(['What', 'Used'], facts)}"
    return "\n".join(["# Benchmarks\n", summary, tables(rows), METHOD, hardware])


def main() -> None:
    results = [json.loads(file.read_text(encoding="utf-8")) for file in RESULTS.glob("*.json")]
    if not results:
        raise SystemExit("no benchmark has run yet: try `make bench`")
    rows = distinct_rows(results)
    PAGE.write_text(page(results, rows), encoding="utf-8")
    print(f"wrote {PAGE.relative_to(ROOT)}")
    if any(row["kind"] == "quality" for row in rows):  # or else the public data was missing
        text = WRITTEN.sub(lambda _: headlines(rows), README.read_text(encoding="utf-8"))
        README.write_text(text, encoding="utf-8")
        print(f"wrote the tables in {README.name}")


if __name__ == "__main__":
    main()
