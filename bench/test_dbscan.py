"""DBSCAN beside the `dbscan` package and scikit-learn, and on data that is hard for an index."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import fastclust as fc
from bench.harness import THREADS, Bench
from bench.workloads import SEED, best_sellers, blobs, density, workload
from tests.helpers import assert_same_partition
from tests.reference.distances import coordinates

JOB = "DBSCAN, min_samples 10"
MIN_SAMPLES = 10


def check_sample(result: fc.DBSCANResult, points: NDArray[Any], radius: float) -> None:
    """Holds 20 rows to the definition, by Euclidean distances to every row."""
    for row in np.random.default_rng(0).integers(len(points), size=20):
        distances = np.linalg.norm(points - points[row], axis=1)
        near = distances <= radius
        assert result.is_core[row] == (near.sum() >= MIN_SAMPLES)
        cores = np.flatnonzero(near & result.is_core)
        if result.is_core[row]:
            assert (result.labels[cores] == result.labels[row]).all()
        else:
            nearest = result.labels[cores[distances[cores].argmin()]] if len(cores) else -1
            assert result.labels[row] == nearest


def agrees_with_package(ours: fc.DBSCANResult, theirs: Any) -> bool:
    """From three columns up the package misses some core rows, but it invents none."""
    is_core = theirs[1].astype(bool)
    return bool(ours.is_core[is_core].all() and is_core.sum() > 0.5 * ours.is_core.sum())


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("1Mx2", 3),
        ("1Mx3", 3),
        ("wide-200kx2", 2),
        ("200kx8", 5),
        ("100kx16", 5),
        ("globe-500k", 2),
    ],
)
def test_against_the_dbscan_package(bench: Bench, name: str, target: float) -> None:
    peer = pytest.importorskip("dbscan").DBSCAN
    work = workload(f"dbscan-{name}")
    X, eps, metric = work["X"], work["eps"], "haversine" if "globe" in name else "euclidean"
    points, radius = coordinates(X, metric), 2 * np.sin(eps / 2) if "globe" in name else eps
    result = bench.ratio(
        JOB,
        f"dbscan-{name}",
        lambda: fc.dbscan(X, eps, MIN_SAMPLES, metric=metric),
        lambda: peer(points, eps=radius, min_samples=MIN_SAMPLES),
        peer_name="dbscan",
        check=agrees_with_package,
        target=target,
    )
    check_sample(result, points, radius)


def test_embeddings(bench: Bench) -> None:
    from sklearn.cluster import DBSCAN

    work = workload("dbscan-cosine-50kx384")
    X, eps = work["X"], work["eps"]

    def check(ours: fc.DBSCANResult, theirs: Any) -> None:
        # scikit-learn measures in float32, so a few close calls may differ.
        cores = theirs.core_sample_indices_
        assert len(np.setxor1d(cores, np.flatnonzero(ours.is_core))) <= 5
        assert_same_partition(ours.labels[cores], theirs.labels_[cores])

    bench.ratio(
        JOB,
        "dbscan-cosine-50kx384",
        lambda: fc.dbscan(X, eps, MIN_SAMPLES, metric="cosine"),
        lambda: DBSCAN(eps, min_samples=MIN_SAMPLES, metric="cosine", n_jobs=THREADS).fit(X),
        peer_name="scikit-learn",
        check=check,
        target=6,
    )


@pytest.mark.parametrize("name", ["dbscan-1Mx2", "dbscan-1Mx3", "dbscan-wide-200kx2"])
def test_memory(bench: Bench, name: str) -> None:
    work = workload(name)
    X, eps = work["X"], work["eps"]
    bench.memory(JOB, name, lambda: fc.dbscan(X, eps, MIN_SAMPLES), limit=100 * len(X))


@pytest.mark.parametrize(("n", "d"), [(1_000_000, 2), (200_000, 3)])
def test_growth(bench: Bench, n: int, d: int) -> None:
    small = density(n, d, 0)
    large = blobs(10 * n, d, 20, 50, 0, noise=0.05) | {"eps": small["eps"] / 10 ** (1 / d)}
    results = bench.growth(
        JOB,
        f"{n:,} to {10 * n:,} rows of {d} columns",
        lambda: fc.dbscan(small["X"], small["eps"], MIN_SAMPLES),
        lambda: fc.dbscan(large["X"], large["eps"], MIN_SAMPLES),
    )
    check_sample(results[0], small["X"], small["eps"])
    assert results[1].is_core.mean() == pytest.approx(results[0].is_core.mean(), abs=0.05)


@pytest.mark.parametrize("kind", ["copies", "skewed"])
def test_growth_on_gps_fixes(bench: Bench, data_dir: Path, kind: str) -> None:
    """eps stays at 50 m, so neighbourhoods grow tenfold too."""
    rng = np.random.default_rng(0)
    fixes = rng.choice(np.loadtxt(data_dir / "joensuu.csv", delimiter=",", skiprows=1), 2_000_000)
    if kind == "skewed":
        fixes += 1e-4 * rng.standard_t(3, fixes.shape)
    few = fixes[:200_000]
    result, _ = bench.growth(
        "DBSCAN, geographic, eps 50 m",
        f"Joensuu fixes redrawn to 200,000 and 2,000,000 rows, {kind}",
        lambda: fc.dbscan(few, 50, MIN_SAMPLES, metric="geographic"),
        lambda: fc.dbscan(fixes, 50, MIN_SAMPLES, metric="geographic"),
    )
    check_sample(result, coordinates(few, "geographic"), 2 * np.sin(25 / 6371008.8))


@pytest.mark.parametrize("kind", ["nine in ten rows are copies", "every row is near every other"])
def test_growth_when_crowded(bench: Bench, kind: str) -> None:
    rng = np.random.default_rng(0)
    X, eps = rng.random((1_000_000, 8)), 3.0
    if "copies" in kind:
        copied, eps = rng.random(len(X)) < 0.9, 0.05
        X[copied] = X[rng.zipf(1.5, copied.sum()) % 1000]
    few = X[:100_000]
    result, _ = bench.growth(
        JOB,
        f"100,000 to 1,000,000 rows of 8 columns; {kind}",
        lambda: fc.dbscan(few, eps, MIN_SAMPLES),
        lambda: fc.dbscan(X, eps, MIN_SAMPLES),
        limit=None,
    )
    check_sample(result, few, eps)


def test_growth_on_crowded_sets(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=200_000)
    usual = (np.arange(90) // 30 == kinds[:, None]) & (rng.random((len(kinds), 90)) < 0.9)
    few, many = fc.Sets.from_matrix(usual[:20_000]), fc.Sets.from_matrix(usual)
    _, result = bench.growth(
        "DBSCAN, Jaccard, eps 0.5",
        "20,000 to 200,000 sets in three crowds",
        lambda: fc.dbscan(few, 0.5, MIN_SAMPLES, metric="jaccard"),
        lambda: fc.dbscan(many, 0.5, MIN_SAMPLES, metric="jaccard"),
        limit=None,
    )
    assert_same_partition(result.labels, kinds)


@pytest.mark.parametrize(
    ("name", "metric"), [("dbscan-100kx16", "euclidean"), ("dbscan-cosine-50kx384", "cosine")]
)
def test_threads(bench: Bench, name: str, metric: str) -> None:
    work = workload(name)
    one, two = bench.threads(
        JOB,
        name,
        lambda n: fc.dbscan(work["X"], work["eps"], MIN_SAMPLES, metric=metric, n_threads=n),
    )
    np.testing.assert_array_equal(one.labels, two.labels)


def test_k_distances(bench: Bench) -> None:
    from scipy.spatial import KDTree

    X = workload("dbscan-1Mx2")["X"]
    bench.ratio(
        "k-distances, k 10",
        "dbscan-1Mx2",
        lambda: fc.k_distances(X, 10),
        lambda: KDTree(X).query(X, [10], workers=THREADS)[0][:, 0],
        peer_name="SciPy KDTree",
        check=np.array_equal,
    )


def test_best_sellers(bench: Bench) -> None:
    works = best_sellers(20_000, SEED), workload("best-sellers-200k")
    small, large = (fc.Sets.from_pairs(work["ids"], work["items"]) for work in works)
    data = "a tenth of best-sellers-200k, then all"
    _, result = bench.growth(
        "Jaccard DBSCAN, eps 0.5",
        data,
        lambda: fc.dbscan(small, 0.5, metric="jaccard"),
        lambda: fc.dbscan(large, 0.5, metric="jaccard"),
        limit=30,
    )
    _, reach = bench.growth(
        "Jaccard k-distances, k 5",
        data,
        lambda: fc.k_distances(small, 5, metric="jaccard"),
        lambda: fc.k_distances(large, 5, metric="jaccard"),
        limit=30,
    )
    np.testing.assert_array_equal(result.is_core, reach <= 0.5)
