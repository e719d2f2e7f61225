import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import pdist
from sklearn import metrics as sk

import fastclust as fc
from bench.harness import MIB, Bench
from bench.workloads import workload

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
