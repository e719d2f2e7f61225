"""The neighbour searches on wide data that no index prunes, and the kernel behind them."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fastclust as fc
from bench.harness import THREADS, Bench
from bench.workloads import radius_for, real_vectors, workload
from fastclust._base.run import simd_level

HERE = Path(__file__).parent
FLAGS = {
    "avx2": ["-mavx2", "-mfma", "-mf16c"],
    "avx512": ["-march=cascadelake"],
    "neon": ["-march=armv8.2-a+dotprod"],
}


@pytest.fixture(params=["sentences", "digits", "uniform-5kx768"])
def wide(request):
    if request.param.startswith("uniform"):
        return request.param, workload(request.param)["X"]
    return request.param, real_vectors(request.getfixturevalue("data_dir"), request.param)


def test_k_distances(bench: Bench, wide) -> None:
    faiss, (name, X) = pytest.importorskip("faiss"), wide
    bench.ratio(
        "k-distances, k 16",
        name,
        lambda: fc.k_distances(X, 16),
        lambda: faiss.knn(X, X, 16)[0][:, -1],
        peer_name="faiss",
        check=lambda ours, theirs: np.allclose(ours**2, theirs, rtol=1e-3, atol=1e-5),
        target=2.5,
    )


def test_neighbor_graph(bench: Bench, wide) -> None:
    faiss, (name, X) = pytest.importorskip("faiss"), wide
    radius = radius_for(X, 20)

    def range_search():
        index = faiss.IndexFlatL2(X.shape[1])
        index.add(X)
        return index.range_search(X, radius**2)[2]

    bench.ratio(
        "Neighbour graph, 20 neighbours",
        name,
        lambda: fc.neighbor_graph(X, radius),
        range_search,
        peer_name="faiss",
        check=lambda ours, theirs: len(ours.indices) + len(X) == pytest.approx(len(theirs), 1e-3),
        target=2,
    )


def test_dbscan(bench: Bench, wide) -> None:
    from sklearn.cluster import DBSCAN

    name, X = wide
    eps = radius_for(X, 20)
    bench.ratio(
        "DBSCAN, 20 neighbours",
        name,
        lambda: fc.dbscan(X, eps, 10),
        lambda: DBSCAN(eps, min_samples=10, n_jobs=THREADS).fit(X).core_sample_indices_,
        peer_name="scikit-learn",
        check=lambda ours, theirs: len(np.setxor1d(np.flatnonzero(ours.is_core), theirs)) < 5,
        target=3,
    )


def test_share_of_the_peak(bench: Bench, tmp_path: Path) -> None:
    """Gaussian rows, of which nothing can be pruned, so every pair's product is made."""
    level, library = simd_level(), tmp_path / "peak.so"
    if level not in FLAGS:
        pytest.skip("the baseline has no products of bytes")
    options = ["-O3", "-shared", "-fPIC", f"-I{HERE.parent / 'csrc'}", *FLAGS[level]]
    subprocess.run(
        ["cc", *options, f"-DFC_BUILD_{level.upper()}", HERE / "peak.c", "-o", library], check=True
    )
    multiply = ctypes.CDLL(str(library)).multiply_in_registers
    multiply.restype, multiply.argtypes = ctypes.c_int64, [ctypes.c_int64]
    n, d = 20_000, 768
    X = np.random.default_rng(0).standard_normal((n, d), np.float32)
    seconds, graph = bench.time(lambda: fc.neighbor_graph(X, 30, n_threads=1))
    peak_seconds, n_products = bench.time(lambda: multiply(10**8))
    assert not len(graph.indices)
    rate, job = n * n / 2 * d / seconds, ("Neighbour graph, one thread", "Gaussian, 20k x 768")
    bench.figure(*job, "billions of 8-bit products a second, whole call", rate / 1e9)
    bench.figure(*job, "share of the processor's peak", 100 * rate * peak_seconds / n_products, "%")
