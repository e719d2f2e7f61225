"""The benchmarks' seeded inputs, and the two NumPy baselines for ROCK.

`workload(name)` returns the data as "X" with the parameters that go with it.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Workload = dict[str, Any]
SEED = int(os.environ.get("BENCH_SEED", "0"))


def blobs(n: int, d: int, k: int, box: float, seed: int, noise: float = 0.0) -> Workload:
    """Unit-variance blobs with centres in [-box, box]^d, plus uniform noise labelled -1."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    X = rng.uniform(-box, box, (k, d))[y] + rng.standard_normal((n, d))
    stray = rng.random(n) < noise
    X[stray] = rng.uniform(-box - 3, box + 3, (stray.sum(), d))
    y[stray] = -1
    return {"X": X, "y": y, "k": k}


def radius_for(X: NDArray[Any], neighbors: int) -> float:
    """The Euclidean radius at which the median row has this many neighbours."""
    X = X.astype(float)
    norms = (X * X).sum(1)
    kth = [np.partition(norms - 2 * (X @ q) + q @ q, neighbors)[neighbors] for q in X[:200]]
    return float(np.sqrt(np.median(kth)))


def density(n: int, d: int, seed: int, neighbors: int = 30) -> Workload:
    work = blobs(n, d, 20, 50 if d <= 3 else 10, seed, noise=0.05)
    return work | {"eps": radius_for(work["X"], neighbors)}


def embeddings(n: int, d: int, seed: int) -> Workload:
    """Unit float32 rows around 100 topics; eps is a cosine distance."""
    rng = np.random.default_rng(seed)
    y = rng.integers(100, size=n)
    X = rng.standard_normal((100, d))[y] + 0.3 * rng.standard_normal((n, d))
    X += rng.standard_normal((n, 16)) @ rng.standard_normal((16, d)) / 8
    stray = rng.random(n) < 0.05
    X[stray] = rng.standard_normal((stray.sum(), d))
    X = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    return {"X": X, "eps": radius_for(X, 30) ** 2 / 2}


def globe(n: int, seed: int) -> Workload:
    """Latitude and longitude in radians; eps is an angle."""
    X = np.radians(blobs(n, 2, 50, 60, seed, noise=0.05)["X"] * [1, 2.5])
    lat, lon = X.T
    unit = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return {"X": X, "eps": 2 * float(np.arcsin(radius_for(unit, 30) / 2))}


def lattice(n: int, seed: int) -> Workload:
    """100 blobs on a 10 x 10 grid."""
    rng = np.random.default_rng(seed)
    y = rng.integers(100, size=n)
    return {"X": np.c_[y // 10, y % 10] * 6.0 + rng.standard_normal((n, 2)), "y": y, "k": 100}


def records(n: int, seed: int, keep: float = 0.85) -> Workload:
    """22 columns of 6 categories; a cell follows its cluster's prototype with probability keep."""
    rng = np.random.default_rng(seed)
    y = rng.integers(10, size=n)
    prototypes = rng.integers(6, size=(10, 22), dtype=np.int8)
    other = rng.integers(6, size=(n, 22), dtype=np.int8)
    X = np.where(rng.random((n, 22), dtype=np.float32) < keep, prototypes[y], other)
    return {"X": X, "y": y, "k": 10, "theta": 0.5}


def sparse_baskets(n: int, seed: int) -> Workload:
    """Baskets of 12 draws from 200,000 items, in groups of about 100 that share 16 items."""
    rng = np.random.default_rng(seed)
    k = n // 100
    y = rng.integers(k, size=n)
    pools = rng.integers(200_000, size=(k, 16))
    items = pools[y[:, None], rng.integers(16, size=(n, 12))]
    return {"X": [set(row) for row in items.tolist()], "y": y, "k": k, "theta": 0.4}


def towns(n: int, d: int, seed: int, k: int = 60) -> Workload:
    """Tilted, heavy-tailed clusters of very unequal size and spread, which touch; 5% is noise."""
    rng = np.random.default_rng(seed)
    share = rng.lognormal(0, 1.2, k)
    y = rng.choice(k, size=n, p=share / share.sum())
    X = rng.standard_normal((n, d)) / np.sqrt(rng.chisquare(6, (n, 1)) / 6)
    box = 40 if d <= 3 else 6
    for c in range(k):
        shape = rng.standard_normal((d, d)) / np.sqrt(d) * rng.lognormal(0, 0.6)
        X[y == c] = X[y == c] @ shape + rng.uniform(-box, box, d)
    stray = rng.random(n) < 0.05
    X[stray] = rng.uniform(-box, box, (stray.sum(), d))
    y[stray] = -1
    return {"X": X, "y": y, "k": k}


def topics(n: int, d: int, seed: int, k: int = 200) -> Workload:
    """Unit float32 rows like sentence embeddings: a falling spectrum, and topics that overlap."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    spectrum = np.arange(1, d + 1) ** -0.35
    themes = rng.standard_normal((k // 10, d))[np.arange(k) // 10]
    centers = 0.5 * themes + 0.6 * rng.standard_normal((k, d))
    widths, noise = rng.lognormal(0, 0.3, (n, 1)), rng.standard_normal((n, d))
    rotation, X = np.linalg.qr(rng.standard_normal((d, d)))[0], np.empty((n, d), np.float32)
    for start in range(0, n, 20_000):  # a million rows at once would take 12 GB
        rows = slice(start, start + 20_000)
        part = (centers[y[rows]] + widths[rows] * noise[rows]) * spectrum @ rotation
        X[rows] = part / np.linalg.norm(part, axis=1, keepdims=True)
    return {"X": X, "y": y, "k": k}


def documents(n: int, seed: int, k: int = 50, words: int = 30_000) -> Workload:
    """Unit TF-IDF rows as float32 CSR: about 60 Zipf words each, a third from the row's topic."""
    from scipy import sparse

    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    rows = np.repeat(np.arange(n), rng.poisson(60, n) + 5)
    rank = (words ** rng.random(len(rows))).astype(np.int64) - 1
    own = rng.random(len(rows)) < 1 / 3
    rank[own] = (rank[own] * 7 + rng.integers(words, size=k)[y[rows[own]]]) % words
    X = sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, rank)), shape=(n, words))
    X.data *= np.log(n / np.bincount(X.indices, minlength=words)[X.indices]).astype(np.float32)
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
    return {"X": X, "y": y, "k": k}


def customers(n: int, seed: int, k: int = 8, missing: float = 0.05) -> Workload:
    """A pandas frame: 10 text and 10 numeric columns, 4 of them skewed, with missing cells."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    y = rng.choice(k, size=n, p=rng.dirichlet(np.full(k, 4.0)))
    columns: dict[str, Any] = {}
    for j in range(10):
        levels = np.array([f"level {v}" for v in range(2 + j)], dtype=object)
        chance = rng.dirichlet(np.full(len(levels), 1.5), size=k).cumsum(1)
        columns[f"kind_{j}"] = levels[(rng.random((n, 1)) > chance[y, :-1]).sum(1)]
        value = rng.normal(0, 0.7, k)[y] + rng.lognormal(0, 0.3, k)[y] * rng.standard_normal(n)
        columns[f"amount_{j}"] = 100 * np.exp(value) if j < 4 else value * 10.0 ** (j - 6)
    frame = pd.DataFrame(columns)
    return {"X": frame.mask(rng.random(frame.shape) < missing), "y": y, "k": k}


def patches(n: int, seed: int, photo: str = "china.jpg") -> Workload:
    """16 x 16 colour patches of one of scikit-learn's photographs. Many are nearly equal."""
    from sklearn.datasets import load_sample_image

    image = load_sample_image(photo).astype(np.float32)
    corners = zip(
        *np.divmod(np.random.default_rng(seed).choice(411 * 624, n, False), 624), strict=True
    )
    return {"X": np.stack([image[y : y + 16, x : x + 16].ravel() for y, x in corners])}


def best_sellers(n: int, seed: int) -> Workload:
    """Order lines for baskets of 1 to 7 Zipf-distributed items."""
    rng = np.random.default_rng(seed)
    ids = np.repeat(np.arange(n), rng.integers(1, 8, n))
    return {"ids": ids, "items": rng.zipf(1.2, len(ids)) % 50_000}


WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "rock-8k": lambda s: records(8_000, s),
    "rock-1M": lambda s: records(1_000_000, s),
    "rock-sparse-500k": lambda s: sparse_baskets(500_000, s),
    "dbscan-1Mx2": lambda s: density(1_000_000, 2, s),
    "dbscan-1Mx3": lambda s: density(1_000_000, 3, s),
    "dbscan-wide-200kx2": lambda s: density(200_000, 2, s, neighbors=5_000),
    "dbscan-200kx8": lambda s: density(200_000, 8, s),
    "dbscan-100kx16": lambda s: density(100_000, 16, s),
    "dbscan-cosine-50kx384": lambda s: embeddings(50_000, 384, s),
    "dbscan-globe-500k": lambda s: globe(500_000, s),
    "birch-1Mx2": lambda s: lattice(1_000_000, s) | {"threshold": 0.5},
    "birch-200kx16": lambda s: blobs(200_000, 16, 100, 10, s) | {"threshold": 3.7},
    "birch-100kx128": lambda s: blobs(100_000, 128, 100, 10, s) | {"threshold": 11.3},
    "kmeans-1Mx2": lambda s: blobs(1_000_000, 2, 100, 30, s),
    "kmeans-1Mx16": lambda s: blobs(1_000_000, 16, 64, 3, s),
    "kmeans-200kx128": lambda s: blobs(200_000, 128, 256, 0.5, s),
    "kmedoids-10kx16": lambda s: blobs(10_000, 16, 20, 3, s),
    "linkage-20kx8": lambda s: blobs(20_000, 8, 20, 10, s),
    "linkage-200kx2": lambda s: blobs(200_000, 2, 20, 50, s),
    "cure-20kx2": lambda s: blobs(20_000, 2, 10, 50, s),
    "silhouette-50kx16": lambda s: blobs(50_000, 16, 20, 10, s),
    "towns-1Mx2": lambda s: towns(1_000_000, 2, s),
    "towns-200kx5": lambda s: towns(200_000, 5, s),
    "towns-50kx16": lambda s: towns(50_000, 16, s),
    "topics-20kx384": lambda s: topics(20_000, 384, s),
    "topics-200kx384": lambda s: topics(200_000, 384, s, k=1_000),
    "topics-1Mx384": lambda s: topics(1_000_000, 384, s, k=2_000),
    "patches-10kx768": lambda s: patches(10_000, s),
    "uniform-5kx768": lambda s: {"X": np.random.default_rng(s).random((5_000, 768), np.float32)},
    "best-sellers-200k": lambda s: best_sellers(200_000, s),
    "documents-20k": lambda s: documents(20_000, s),
    "documents-200k": lambda s: documents(200_000, s),
    "customers-20k": lambda s: customers(20_000, s),
    "customers-1M": lambda s: customers(1_000_000, s),
}


@functools.lru_cache(maxsize=2)
def workload(name: str, seed: int = SEED) -> Workload:
    """A named input. Benchmarks share it, so they must not change it."""
    return WORKLOADS[name](seed)


def real_vectors(data_dir: Path, name: str) -> NDArray[np.float32]:
    """The public "digits", or the three sets of "sentences" stacked."""
    files = {"digits": ["mnist"], "sentences": ["banking77", "stackoverflow", "tweet"]}[name]
    parts = [np.load(data_dir / "vectors" / f"{file}.npz")["X"] for file in files]
    return np.vstack(parts).astype(np.float32)


def dense_links_baseline(onehot: NDArray[np.float32], theta: float) -> Any:
    """ROCK's first two steps alone (neighbours, links) by matrix products. No merging."""
    from scipy import sparse

    n = len(onehot)
    share = onehot.sum(1) * np.float32(theta / (1 + theta))
    near = np.empty((n, n), dtype=bool)
    for start in range(0, n, 256):
        rows = slice(start, start + 256)
        np.greater_equal(onehot[rows] @ onehot.T - share, share[rows, None] - 1e-4, out=near[rows])
    np.fill_diagonal(near, False)
    if np.count_nonzero(near) < 0.03 * near.size:
        graph = sparse.csr_array(near).astype(np.int32)
        return graph @ graph
    matrix = near.astype(np.float32)
    return matrix @ matrix.T


def sparse_links_baseline(baskets: Any, theta: float) -> Any:
    """The same two steps for an int32 SciPy CSR array of baskets by items."""
    from scipy import sparse

    sizes = np.diff(baskets.indptr)
    both = (baskets @ baskets.T).tocoo()
    union = sizes[both.row] + sizes[both.col] - both.data
    near = (both.data / union >= theta) & (both.row != both.col)
    ones = np.ones(np.count_nonzero(near), dtype=np.int32)
    graph = sparse.csr_array((ones, (both.row[near], both.col[near])), shape=both.shape)
    return graph @ graph
