"""k-means, its seeding, k-medians, k-medoids and divisive clustering."""

import numpy as np
import pytest

import fastclust as fc
from bench.harness import MIB, THREADS
from bench.workloads import blobs, workload
from fastclust._base.run import start_run
from fastclust._centers.lloyd import choose_start
from fastclust._centers.steps import Centers, Rows, nearest_centers, row_errors
from fastclust._inputs.points import read_points

STEPS = 20
# The targets of 20 steps, and of seeding, in float32.
TARGETS = {"kmeans-1Mx2": (6, 10), "kmeans-1Mx16": (4, 8), "kmeans-200kx128": (1.7, 5)}


def load(name, dtype="float32"):
    work = workload(name)
    return work["X"].astype(dtype, copy=False), work["k"]


def take_steps(X, k, **options):
    return fc.kmeans(X, k, init=X[:k], max_iter=STEPS, tol=0, **options)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", TARGETS)
def test_kmeans_steps(bench, name, dtype):
    cluster = pytest.importorskip("sklearn.cluster")
    X, k = load(name, dtype)

    def agree(ours, theirs):
        assert ours.n_iter == theirs.n_iter_ == STEPS
        if dtype == "float64":
            assert np.mean(ours.labels == theirs.labels_) > 0.9999
        # In float32 the peer's rounding soon leads it down a path of its own.
        assert ours.cost == pytest.approx(theirs.inertia_, rel=1e-9 if dtype == "float64" else 1e-2)

    bench.ratio(
        f"k-means, {STEPS} steps, {dtype}",
        name,
        lambda: take_steps(X, k),
        lambda: cluster.KMeans(k, init=X[:k], n_init=1, max_iter=STEPS, tol=0).fit(X),
        peer_name="scikit-learn",
        target=TARGETS[name][0] if dtype == "float32" else None,
        check=agree,
    )


@pytest.mark.parametrize(
    ("name", "dtype"), [*((name, "float32") for name in TARGETS), ("kmeans-1Mx16", "float64")]
)
def test_seeding(bench, name, dtype):
    cluster = pytest.importorskip("sklearn.cluster")
    X, k = load(name, dtype)

    def seed():
        with start_run() as run:
            rows = Rows(read_points(X).values)
            return choose_start(run, rows, k, "k-means++", np.random.default_rng(0))

    def cost(centers):
        with start_run() as run:
            return row_errors(run, Rows(X), nearest_centers(run, Rows(X), centers), centers).sum()

    bench.ratio(
        f"k-means++ seeding, {dtype}",
        name,
        seed,
        lambda: cluster.kmeans_plusplus(X, k, random_state=0)[0],
        peer_name="scikit-learn",
        target=TARGETS[name][1] if dtype == "float32" else None,
        check=lambda ours, theirs: len(ours) == k and cost(ours) < 1.15 * cost(Centers.at(theirs)),
    )


@pytest.mark.parametrize(("name", "k"), [("a3", 50), ("birch-grid", 100), ("birch-sine", 100)])
def test_default_kmeans(bench, data_dir, name, k):
    cluster = pytest.importorskip("sklearn.cluster")
    X = np.loadtxt(data_dir / f"{name}.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    job, seeds = f"k-means, all defaults, k {k}, five seeds", range(5)
    costs = bench.ratio(
        job,
        name,
        lambda: [fc.kmeans(X, k, random_state=seed).cost for seed in seeds],
        lambda: [cluster.KMeans(k, random_state=seed).fit(X).inertia_ for seed in seeds],
        peer_name="scikit-learn",
        target=1,
        check=lambda ours, theirs: max(ours) < 1.001 * min(theirs),
    )
    best = fc.kmeans(X, k, init=fc.birch(X, k).centers).cost
    bench.figure(
        job, name, "worst cost over that from BIRCH's centres", max(costs) / best, at_most=1.01
    )


def test_choose_k(bench):
    X = blobs(100_000, 16, 8, 10, 0)["X"]
    seconds, scan = bench.time(lambda: fc.choose_k(X, range(1, 13)))
    assert scan.best == 8
    bench.figure("choose_k, 12 candidates", "100k rows of 16", "time", seconds, "s")


def test_arithmetic_rate(bench):
    """At 128 columns the bounds skip nearly nothing, so this is the kernel against the machine."""
    X, k = load("kmeans-200kx128")
    square = np.ones((3000, 3000), np.float32)
    seconds, result = bench.time(lambda: take_steps(X, k))
    rate = 2 * X.size * k * (result.n_iter + 1) / seconds / 1e9
    product_rate = 2 * len(square) ** 3 / bench.time(lambda: square @ square)[0] / 1e9
    job = f"k-means, {STEPS} steps, float32"
    bench.figure(job, "kmeans-200kx128", "effective GFLOP/s of the whole call", rate)
    bench.figure(job, "kmeans-200kx128", "share of BLAS's sgemm rate", rate / product_rate)


def test_kmeans_scaling(bench):
    X, k = load("kmeans-1Mx16")
    job, tenth = f"k-means, {STEPS} steps", X[: len(X) // 10]
    results = bench.growth(
        job, "100k to 1M rows of 16", lambda: take_steps(tenth, k), lambda: take_steps(X, k)
    )
    assert [result.n_iter for result in results] == [STEPS, STEPS]
    one, two = bench.threads(job, "kmeans-1Mx16", lambda n: take_steps(X, k, n_threads=n))
    assert one.cost == two.cost
    bench.memory("k-means, with seeding", "kmeans-1Mx16", lambda: fc.kmeans(X, k), limit=32 * MIB)


def test_kmedians(bench):
    X, k = load("kmeans-1Mx16")
    seconds, result = bench.time(lambda: fc.kmedians(X, k, init=X[:k], max_iter=STEPS))
    assert result.cost == pytest.approx(np.abs(X - result.centers[result.labels]).sum())
    bench.figure(f"k-medians, {STEPS} steps", "kmeans-1Mx16", "time", seconds, "s")


def test_divisive(bench):
    cluster = pytest.importorskip("sklearn.cluster")
    X, k = load("kmeans-1Mx16")
    bench.ratio(
        "Divisive",
        "kmeans-1Mx16",
        lambda: fc.divisive(X, k),
        lambda: cluster.BisectingKMeans(k, init="k-means++", random_state=0).fit(X),
        peer_name="scikit-learn",
        check=lambda ours, theirs: ours.cost < 1.1 * theirs.inertia_,
    )


def test_kmedoids(bench):
    kmedoids = pytest.importorskip("kmedoids")
    metrics = pytest.importorskip("sklearn.metrics")
    name = "kmedoids-10kx16"
    X, k = load(name)
    bench.ratio(
        "k-medoids, distances included",
        name,
        lambda: fc.kmedoids(X, k, sample_size=None),
        lambda: kmedoids.fasterpam(metrics.pairwise_distances(X), k, random_state=0, n_cpu=THREADS),
        peer_name="kmedoids",
        target=3,
        check=lambda ours, theirs: ours.cost <= 1.005 * theirs.loss,
    )
    one, two = bench.threads(
        "k-medoids", name, lambda n: fc.kmedoids(X, k, sample_size=None, n_threads=n)
    )
    assert one.cost == two.cost
    bench.memory("k-medoids", name, lambda: fc.kmedoids(X, k, sample_size=None), limit=16 * MIB)


def test_sampled_kmedoids(bench):
    X = blobs(1_000_000, 16, 20, 3, 0)["X"]
    seconds, result = bench.time(lambda: fc.kmedoids(X, 20, memory="2GB"))
    exact = fc.kmedoids(X[:10_000], 20, sample_size=None)
    assert result.cost / len(X) < 1.01 * exact.cost / 10_000
    bench.figure("k-medoids, 5 samples of 10,000", "1M rows of 16", "time", seconds, "s")
