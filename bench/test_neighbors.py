"""The nearest rows beside quitefastmst and faiss, and leader clustering."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import fastclust as fc
from bench.harness import THREADS, Bench
from bench.workloads import real_vectors, topics, towns, workload

K = 16
EXACT, APPROXIMATE = f"nearest, k {K}", f"nearest(exact=False), k {K}"


def embeddings(name: str, request: pytest.FixtureRequest) -> NDArray[Any]:
    if name == "sentences":
        return real_vectors(request.getfixturevalue("data_dir"), name)
    return np.asarray(workload(name)["X"])


def recall_of(X: NDArray[Any], indices: NDArray[Any]) -> float:
    """On 500 rows, the share of their true other neighbours that are listed."""
    rows = np.random.default_rng(1).choice(len(X), 500, replace=False)
    reach = fc.nearest(X, K, queries=X[rows]).distances[:, -1:]
    listed = np.linalg.norm(X[indices[rows, 1:]] - X[rows, None].astype(float), axis=2)
    return float((listed <= reach + 1e-9).mean())


@pytest.mark.parametrize(
    ("name", "n", "d", "target"),
    [("1Mx2", 10**6, 2, 1.8), ("200kx5", 200_000, 5, 2), ("50kx16", 50_000, 16, 4)],
)
def test_narrow_rows(bench: Bench, name: str, n: int, d: int, target: float) -> None:
    quitefastmst, X = pytest.importorskip("quitefastmst"), towns(n, d, 0)["X"]
    quitefastmst.omp_set_num_threads(THREADS)
    bench.ratio(
        EXACT,
        f"towns-{name}",
        lambda: fc.nearest(X, K),
        lambda: quitefastmst.knn_euclid(X, K - 1),  # it leaves out the row itself
        peer_name="quitefastmst",
        check=lambda ours, theirs: np.allclose(ours.distances[:, 1:], theirs[0]),
        target=target,
    )


@pytest.mark.parametrize("name", ["sentences", "topics-20kx384"])
def test_wide_rows(bench: Bench, request: pytest.FixtureRequest, name: str) -> None:
    faiss, X = pytest.importorskip("faiss"), embeddings(name, request)
    faiss.omp_set_num_threads(THREADS)
    bench.ratio(
        EXACT,
        name,
        lambda: fc.nearest(X, K),
        lambda: faiss.knn(X, X, K),
        peer_name="faiss",
        check=lambda ours, theirs: np.allclose(ours.distances**2, theirs[0], atol=1e-4),
        target=2.5,
    )


@pytest.mark.parametrize("name", ["sentences", "topics-200kx384"])
def test_approximate(bench: Bench, request: pytest.FixtureRequest, name: str) -> None:
    faiss, X = pytest.importorskip("faiss"), embeddings(name, request)
    faiss.omp_set_num_threads(THREADS)

    def by_graph() -> Any:
        index = faiss.IndexHNSWFlat(X.shape[1], 16)
        index.add(X)
        index.hnsw.efSearch = 32
        return index.search(X, K)[1]

    found = bench.ratio(
        APPROXIMATE,
        name,
        lambda: fc.nearest(X, K, exact=False),
        by_graph,
        peer_name="faiss HNSW",
        check=lambda ours, theirs: (
            recall_of(X, ours.indices) >= 0.95 and recall_of(X, theirs) > 0.8
        ),
        target=3,
    )
    bench.figure(APPROXIMATE, name, "recall", recall_of(X, found.indices), "")


def test_approximate_growth(bench: Bench) -> None:
    X = topics(300_000, 384, 0)["X"]
    found = bench.growth(
        APPROXIMATE,
        "topics-300kx384",
        lambda: fc.nearest(X[:30_000], K, exact=False),
        lambda: fc.nearest(X, K, exact=False),
    )
    assert recall_of(X, found[1].indices) >= 0.95


@pytest.mark.parametrize("order", ["given", "density"])
@pytest.mark.parametrize(
    ("name", "radius"), [("towns-1Mx2", 0.01), ("towns-1Mx2", 0.3), ("sentences", 0.45)]
)
def test_leader(bench: Bench, data_dir: Path, name: str, radius: float, order: Any) -> None:
    X = real_vectors(data_dir, name) if name == "sentences" else towns(10**6, 2, 0)["X"]
    seconds, result = bench.time(lambda: fc.leader(X, radius, order=order))
    leaders = X[result.leader_indices]
    assert np.linalg.norm(X - leaders[result.labels], axis=1).max() <= radius * (1 + 1e-6)
    assert fc.k_distances(leaders, 2).min() > radius
    bench.figure(f"leader, radius {radius}, {order} order", name, "time", seconds, "s")
