"""The CF tree and BIRCH."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import fastclust as fc
from bench.harness import Bench
from bench.workloads import lattice, workload
from tests.interpreter import ROOT, run_python
from tests.reference.birch import weighted_average_diameter


def compare_trees(bench: Bench, name: str, X: Any, radius: float, target: float) -> None:
    betulars = pytest.importorskip("betulars")
    doubles = X.astype(np.float64, copy=False)

    def check(tree: fc.CFTree, theirs: Any) -> None:
        assert tree.weights.sum() == len(X) and tree.radii.max() <= radius * (1 + 1e-12)
        assert tree.n_entries == pytest.approx(theirs.num_clusters, rel=0.15)

    bench.ratio(
        "CF tree",
        name,
        lambda: fc.CFTree(threshold=radius).insert(X),
        lambda: betulars.Betula(
            doubles, capacity=50, maxleaves=10**6, threshold=radius**2, absorption="radius"
        ),
        peer_name="betulars",
        target=target,
        check=check,
    )


@pytest.mark.parametrize("name", ["birch-1Mx2", "birch-200kx16", "birch-100kx128"])
def test_tree(bench: Bench, name: str) -> None:
    compare_trees(bench, name, workload(name)["X"], workload(name)["threshold"], target=2)


def test_all_phases(bench: Bench) -> None:
    from sklearn.cluster import Birch
    from sklearn.metrics import adjusted_rand_score

    work = workload("birch-1Mx2")
    X, y, k, threshold = work["X"], work["y"], work["k"], work["threshold"]
    result = bench.ratio(
        "BIRCH",
        "birch-1Mx2",
        lambda: fc.birch(X, k, threshold=threshold),
        lambda: Birch(n_clusters=k, threshold=threshold).fit(X),
        peer_name="scikit-learn",
        target=80,
        check=lambda ours, theirs: (
            adjusted_rand_score(y, ours.labels) >= adjusted_rand_score(y, theirs.labels_)
        ),
    )
    bench.figure("BIRCH", "birch-1Mx2", "ARI", adjusted_rand_score(y, result.labels), at_least=0.98)


def test_growth(bench: Bench) -> None:
    X = workload("birch-1Mx2")["X"]
    results = bench.growth(
        "BIRCH", "100k to 1M rows", lambda: fc.birch(X[:100_000], 100), lambda: fc.birch(X, 100)
    )
    assert [result.n_clusters for result in results] == [100, 100]


@pytest.mark.parametrize(("name", "limit"), [("birch-grid", 1.89), ("birch-sine", 2.02)])
def test_quality(bench: Bench, data_dir: Path, name: str, limit: float) -> None:
    X = np.loadtxt(data_dir / f"{name}.csv", delimiter=",", skiprows=1)[:, :2]
    for order, rows in {
        "file order": X,
        "shuffled": np.random.default_rng(0).permutation(X),
    }.items():
        diameter = weighted_average_diameter(rows, fc.birch(rows, 100).labels)
        what = "weighted average diameter"
        bench.figure("BIRCH", f"{name}, {order}", what, diameter, at_most=limit)


def resident_bytes() -> int:
    return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0])


@pytest.mark.skipif(sys.platform != "linux", reason="resident memory is read from /proc")
def test_stream(bench: Bench) -> None:
    """One run, in a process of its own. Memory is read after a fifth of the rows and after all."""
    output = run_python("-m", "bench.test_birch", cwd=ROOT)
    seconds, early, late, peak, ari = map(float, output.split())
    job, data = 'BIRCH, memory="100MB"', "100M x 2, streamed"
    bench.figure(job, data, "time", seconds, "s")
    bench.figure(job, data, "most memory held by the tree", peak, "bytes", at_most=100e6)
    bench.figure(job, data, "resident memory added at 20M rows", early, "bytes")
    bench.figure(job, data, "resident memory added at 100M rows", late, "bytes", at_most=110e6)
    bench.figure(job, data, "ARI of new rows", ari, at_least=0.98)


def stream() -> None:
    resident = []

    def chunks() -> Iterator[Any]:
        for seed in range(1_000):
            yield lattice(100_000, seed)["X"]
            resident.append(resident_bytes())

    unseen = lattice(100_000, 1_000)
    fc.birch(unseen["X"], 100)  # loads the code
    before, start = resident_bytes(), time.perf_counter()
    result = fc.birch(chunks(), 100, memory="100MB", refine_passes=0)
    seconds = time.perf_counter() - start
    assert result.sizes.sum() == result.tree.n_rows == 100_000_000
    ari = fc.metrics.adjusted_rand(unseen["y"], result.predict(unseen["X"]))
    print(seconds, resident[199] - before, resident[-1] - before, result.tree.peak_bytes, ari)


if __name__ == "__main__":
    stream()
