import hdbscan.validity
import numpy as np
import pytest
import quitefastmst
from scipy.spatial.distance import cdist

import fastclust as fc
from bench.harness import MIB, Bench
from bench.workloads import SEED, towns, workload
from tests.reference import hdbscan as reference

JOB = "HDBSCAN, size 50, min_samples 10"


def whole_fit(X, n_threads=None):
    result = fc.hdbscan(X, 50, min_samples=10, n_threads=n_threads)
    assert len(result.probabilities) == len(X)  # which are worked out when they are first read
    return result


def same_tree_and_cores(result, peer):
    lengths, _, to_neighbors, _ = peer
    np.testing.assert_allclose(result.core_distances, to_neighbors[:, -1], rtol=1e-4)
    np.testing.assert_allclose(result.edge_lengths, np.sort(lengths), rtol=1e-4)


def beside_the_tree_alone(bench, name, X, target):
    bench.ratio(
        JOB,
        name,
        lambda: whole_fit(X),
        lambda: quitefastmst.mst_euclid(X, M=9),
        peer_name="quitefastmst, the tree alone",
        check=same_tree_and_cores,
        target=target,
    )


@pytest.mark.parametrize(
    ("name", "target"), [("towns-1Mx2", 1.5), ("towns-200kx5", 1.5), ("towns-50kx16", 5)]
)
def test_few_columns(bench: Bench, name, target):
    beside_the_tree_alone(bench, name, workload(name)["X"], target)


def test_ten_million_rows(bench: Bench):
    large = towns(10_000_000, 2, SEED)["X"]
    small = large[:1_000_000]
    results = bench.growth(
        JOB, "towns, 1M to 10M × 2", lambda: whole_fit(small), lambda: whole_fit(large)
    )
    assert all(result.n_clusters > 1 for result in results)
    bench.memory(JOB, "towns-1Mx2", lambda: whole_fit(small), limit=400 * MIB)


def test_dbcv(bench: Bench):
    work, data = towns(20_000, 2, SEED), "towns, 20,000 × 2"
    X, y = work["X"], work["y"]
    bench.ratio(
        "DBCV",
        data,
        lambda: fc.metrics.dbcv(X, y),
        lambda: hdbscan.validity.validity_index(X, y),
        peer_name="hdbscan",
        check=lambda ours, theirs: theirs < ours < 1,  # its ties make inner rows of outliers
        target=20,
    )
    X_few, y_few = X[:600], y[:600]
    ranks = np.lexsort(X_few.T[::-1]).argsort()
    expected = reference.dbcv(cdist(X_few, X_few), y_few, 2, ranks)
    assert fc.metrics.dbcv(X_few, y_few) == pytest.approx(expected)
    bench.memory("DBCV", data, lambda: fc.metrics.dbcv(X, y), limit=16 * MIB)


def test_the_default_size(bench: Bench, data_dir):
    scores = []
    for path in sorted((data_dir / "shapes").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        labels, truth = fc.hdbscan(table[:, :-1]).labels, table[:, -1].astype(int)
        scores.append(fc.metrics.adjusted_rand(truth[truth > 0], labels[truth > 0]))
    data = f"{len(scores)} public shapes"
    bench.figure("HDBSCAN, all defaults", data, "mean ARI", np.mean(scores), at_least=0.70)
