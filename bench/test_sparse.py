"""Sparse points: TF-IDF rows of about 55 words each."""

import numpy as np
import pytest

import fastclust as fc
from bench.harness import THREADS, Bench
from bench.workloads import workload


@pytest.mark.parametrize("name", ["documents-20k"])
def test_nearest(bench: Bench, name: str) -> None:
    topn, X = pytest.importorskip("sparse_dot_topn"), workload(name)["X"]

    def agree(ours, theirs):
        return np.allclose(1 - ours.distances, theirs.data.reshape(-1, 16), atol=1e-5)

    bench.ratio(
        "Nearest 16 by cosine",
        name,
        lambda: fc.nearest(X, 16, metric="cosine"),
        lambda: topn.sp_matmul_topn(X, X.T.tocsr(), 16, sort=True, n_threads=THREADS),
        peer_name="sparse_dot_topn",
        check=agree,
        target=2,
    )


@pytest.mark.parametrize("name", ["documents-200k"])
def test_kmeans(bench: Bench, name: str) -> None:
    from sklearn.cluster import KMeans

    data = workload(name)
    X, k = data["X"], data["k"]
    options = {"init": X[:k].toarray(), "max_iter": 20, "tol": 0}
    bench.ratio(
        "k-means, k 50, up to 20 steps",
        name,
        lambda: fc.kmeans(X, k, **options).cost,
        lambda: KMeans(k, n_init=1, **options).fit(X).inertia_,
        peer_name="scikit-learn",
        # Its float32 sums break the first step's near ties in another way.
        check=lambda ours, theirs: ours == pytest.approx(theirs, rel=0.005),
        target=8,
    )
