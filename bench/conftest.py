"""The `bench` fixture, and the keeping of each benchmark's rows under build/bench/."""

import json
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest
from pytest_benchmark.fixture import BenchmarkFixture
from threadpoolctl import threadpool_limits

from bench.harness import THREADS, Bench
from bench.report import RESULTS, describe_machine, tables
from tests.conftest import data_dir as data_dir

_SESSION_ROWS = pytest.StashKey[list[dict[str, Any]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--no-peers", action="store_true", help="time only our side; keep nothing")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SESSION_ROWS] = []
    unused = "ignore:Benchmark fixture was not used"  # as in a test of memory alone
    config.addinivalue_line("filterwarnings", unused)
    for pool in ("OMP", "OPENBLAS", "PARLAY", "RAYON"):
        os.environ[f"{pool}_NUM_THREADS"] = str(THREADS)


@pytest.fixture
def bench(benchmark: BenchmarkFixture, pytestconfig: pytest.Config) -> Iterator[Bench]:
    with threadpool_limits(THREADS):
        yield Bench(benchmark, with_peers=not pytestconfig.getoption("no_peers"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Function) -> Generator[None, None, None]:
    """Keep a benchmark's rows only if all of its checks pass. One that fails loses its old rows."""
    if "bench" not in item.funcargs:
        return (yield)
    keep = not item.config.getoption("no_peers")
    file = RESULTS / f"{quote(f'{item.path.stem}.{item.name}', safe='[]')}.json"
    if keep:
        file.unlink(missing_ok=True)
    yield
    rows = item.funcargs["bench"].rows
    item.config.stash[_SESSION_ROWS] += rows
    if keep:
        _keep(file, item, rows)


def _keep(file: Path, item: pytest.Function, rows: list[dict[str, Any]]) -> None:
    case = list(item.callspec.indices.values()) if hasattr(item, "callspec") else []
    place = [item.path.name, item.location[1], *case]
    RESULTS.mkdir(parents=True, exist_ok=True)
    result = {"place": place, "machine": describe_machine(), "rows": rows}
    file.write_text(json.dumps(result, indent=1), encoding="utf-8")


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    terminalreporter.write_line(tables(config.stash[_SESSION_ROWS]))
