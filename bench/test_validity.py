import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import pdist
from sklearn import metrics as sk

import fastclust as fc
from bench.harness import MIB, Bench
from bench.workloads import real_vectors, workload

DATA = "silhouette-50kx16"


def agree(ours: float, theirs: float) -> bool:
    return bool(ours == pytest.approx(theirs, abs=1e-9))


def test_silhouette(bench: Bench) -> None:
    X, y = workload(DATA)["X"], workload(DATA)["y"]
    bench.ratio(
        "Silhouette, exact",
        DATA,
        lambda: fc.metrics.silhouette(X, y),
        lambda: sk.silhouette_score(X, y),
        peer_name="scikit-learn",
        target=20,
        check=agree,
    )
    bench.memory("Silhouette, exact", DATA, lambda: fc.metrics.silhouette(X, y), limit=32 * MIB)


def test_silhouette_where_no_cluster_can_be_skipped(bench: Bench) -> None:
    X, y = workload(DATA)["X"][:20_000], np.arange(20_000) % 20
    bench.ratio(
        "Silhouette of random labels",
        f"20,000 rows of {DATA}",
        lambda: fc.metrics.silhouette(X, y),
        lambda: sk.silhouette_score(X, y),
        peer_name="scikit-learn",
        check=agree,
    )


@pytest.mark.parametrize(
    ("name", "metric", "target"),
    [("digits", "euclidean", 2.5), ("sentences", "euclidean", None), ("sentences", "cosine", None)],
)
def test_silhouette_of_wide_rows(bench, data_dir, name, metric, target):
    X = real_vectors(data_dir, name)
    y = fc.kmeans(X, 10).labels
    bench.ratio(
        f"Silhouette, {metric}",
        name,
        lambda: fc.metrics.silhouette(X, y, metric=metric),
        lambda: sk.silhouette_score(X, y, metric=metric),
        peer_name="scikit-learn",
        target=target,
        check=lambda ours, theirs: ours == pytest.approx(theirs, abs=1e-6),
    )


def test_silhouette_threads(bench: Bench) -> None:
    X, y = workload(DATA)["X"], workload(DATA)["y"]
    one, two = bench.threads(
        "Silhouette, exact", DATA, lambda n: fc.metrics.silhouette_samples(X, y, n_threads=n)
    )
    assert np.array_equal(one, two)


def test_cophenetic_correlation(bench: Bench) -> None:
    X = workload(DATA)["X"][:10_000]
    Z = fc.linkage(X)
    job, data = "Cophenetic correlation", f"10,000 rows of {DATA}"
    bench.ratio(
        job,
        data,
        lambda: fc.metrics.cophenetic_correlation(X, Z),
        lambda: cophenet(Z, pdist(X))[0],
        peer_name="SciPy",
        check=agree,
    )
    one, two = bench.threads(
        job, data, lambda n: fc.metrics.cophenetic_correlation(X, Z, n_threads=n)
    )
    assert one == two
