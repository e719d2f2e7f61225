"""Sparse points: TF-IDF rows of about 55 words each."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import squareform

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
    bench.memory("k-means, k 50", name, lambda: fc.kmeans(X, k, **options), limit=200e6)


def test_hashed_texts(bench: Bench) -> None:
    X = workload("documents-20k")["X"][:3000]
    columns = np.random.default_rng(0).integers(2**20, size=X.shape[1], dtype=np.int32)
    hashed = sparse.csr_matrix((X.data, columns[X.indices], X.indptr), (3000, 2**20))
    bench.memory(
        "Spherical k-means, k 10",
        "3,000 documents in 2²⁰ columns",
        lambda: fc.kmeans(hashed, 10, metric="cosine"),
        limit=100e6,
    )


def test_dbscan(bench: Bench) -> None:
    from sklearn.cluster import DBSCAN

    X = workload("documents-20k")["X"][:10_000]
    bench.ratio(
        "DBSCAN by cosine",
        "10,000 documents",
        lambda: np.flatnonzero(fc.dbscan(X, 0.75, 5, metric="cosine").is_core),
        lambda: DBSCAN(0.75, metric="cosine", n_jobs=THREADS).fit(X).core_sample_indices_,
        peer_name="scikit-learn",
        # Its distances are float32.
        check=lambda ours, theirs: len(np.setxor1d(ours, theirs)) < len(ours) / 100,
    )


def test_silhouette(bench: Bench) -> None:
    from sklearn.metrics import silhouette_score

    data = workload("documents-20k")
    X, labels = data["X"][:10_000], data["y"][:10_000]
    bench.ratio(
        "Silhouette by cosine",
        "10,000 documents",
        lambda: fc.metrics.silhouette(X, labels, metric="cosine"),
        lambda: silhouette_score(X, labels, metric="cosine"),
        peer_name="scikit-learn",
        check=lambda ours, theirs: ours == pytest.approx(theirs, abs=1e-5),
    )


def test_average_linkage(bench: Bench) -> None:
    from sklearn.metrics import pairwise_distances

    fastcluster, X = pytest.importorskip("fastcluster"), workload("documents-20k")["X"][:4000]

    def by_products():
        matrix = pairwise_distances(X, metric="cosine")
        return fastcluster.linkage(squareform(matrix, checks=False), "average")

    bench.ratio(
        "Average linkage by cosine",
        "4,000 documents",
        lambda: fc.linkage(X, "average", metric="cosine"),
        by_products,
        peer_name="scikit-learn's distances and fastcluster",
        check=lambda ours, theirs: np.allclose(ours[:, 2], theirs[:, 2], atol=1e-3),
    )
