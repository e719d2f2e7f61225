"""`cluster` beside what users would otherwise call, and the default calls that the README shows."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import genieclust
import hdbscan
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import fastclust as fc
from bench.harness import THREADS, Bench
from bench.tables import one_hot_k_means
from bench.test_communities import DENSE
from bench.workloads import SEED, blobs, real_vectors

Method = Callable[[Any, int], Any]
SIZES = {"20k": 20_000, "200k": 200_000, "1M": 1_000_000}


def shapes(folder: Path) -> Iterator[tuple[Any, Any]]:
    for path in sorted((folder / "shapes").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        yield table[:, :-1], table[:, -1].astype(int) - 1


def tables(folder: Path) -> Iterator[tuple[Any, Any]]:
    for path in sorted((folder / "tables").glob("*.csv")):
        table = pd.read_csv(path)
        yield table.drop(columns="class"), pd.factorize(table["class"])[0]


def vectors(folder: Path) -> Iterator[tuple[Any, Any]]:
    for name in DENSE:
        with np.load(folder / "vectors" / f"{name}.npz") as file:
            yield file["X"], pd.factorize(file["y"])[0]


def mean_score(sets: list[tuple[Any, Any]], method: Method) -> float:
    """Rows of class -1 aren't scored, and a row that is labelled noise is a cluster of its own."""
    scores = []
    for data, truth in sets:
        labels = np.asarray(method(data, int(truth.max()) + 1))
        apart = np.where(labels < 0, len(labels) + np.arange(len(labels)), labels)
        scores.append(fc.metrics.adjusted_rand(truth[truth >= 0], apart[truth >= 0]))
    return float(np.mean(scores))


def units(X: Any) -> Any:
    return normalize(X.astype(np.float32))


def k_means(X: Any, k: int) -> Any:
    return KMeans(k, n_init=10, random_state=SEED).fit_predict(X)


SHAPES_WITH_K = {
    "genieclust": lambda X, k: genieclust.Genie(k).fit_predict(X),
    "GaussianMixture": lambda X, k: GaussianMixture(k, random_state=SEED).fit_predict(X),
    "KMeans": k_means,
}
SHAPES_WITHOUT_K = {"hdbscan": lambda X, _: hdbscan.HDBSCAN().fit_predict(X)}
TABLES_WITH_K = {"one-hot KMeans": lambda table, k: one_hot_k_means(table, k, SEED)}
VECTORS_WITH_K = {"KMeans": lambda X, k: k_means(units(X), k)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("read", "what", "is_given", "peers", "target"),
    [
        (tables, "tables", True, TABLES_WITH_K, 0.56),
        (vectors, "sets of embeddings and digits", True, VECTORS_WITH_K, 0.69),
        (vectors, "sets of embeddings and digits", False, {}, 0.62),
        (shapes, "sets of points", True, SHAPES_WITH_K, 0.82),
        (shapes, "sets of points", False, SHAPES_WITHOUT_K, 0.76),
    ],
    ids=["tables", "vectors", "vectors-chosen", "shapes", "shapes-chosen"],
)
def test_quality(
    bench: Bench, data_dir: Path, read: Any, what: str, is_given: bool, peers: Any, target: float
) -> None:
    sets = list(read(data_dir))
    bench.quality(
        f"`fc.cluster({'data, k' if is_given else 'data'})`",
        f"{len(sets)} public {what}",
        mean_score(sets, lambda data, k: fc.cluster(data, k if is_given else None).labels),
        {name: mean_score(sets, peer) for name, peer in peers.items()},
        at_least=target,
    )


def rings(n_rows: int) -> dict[str, Any]:
    rng = np.random.default_rng(SEED)
    truth, turns = rng.integers(3, size=n_rows), rng.uniform(0, 2 * np.pi, n_rows)
    on_rings = np.c_[np.cos(turns), np.sin(turns)] * (1 + truth[:, None])
    return {"X": on_rings + rng.normal(0, 0.07, (n_rows, 2)), "y": truth, "k": 3}


@pytest.mark.parametrize("is_given", [True, False], ids=["k", "chosen"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("shape", ["rings", "blobs"])
def test_cost_of_choosing(bench: Bench, shape: str, size: str, is_given: bool) -> None:
    work = rings(SIZES[size]) if shape == "rings" else blobs(SIZES[size], 8, 10, 4, SEED)
    name = f"{shape}-{size}x{work['X'].shape[1]}"
    X, k = work["X"], work["k"] if is_given else None
    whole, result = bench.time(lambda: fc.cluster(X, k))
    code = result.reason.splitlines()[-1].removeprefix("repeat: ")
    own, direct = bench.time(lambda: eval(code, {"fc": fc, "np": np, "data": X, "result": result}))
    assert np.array_equal(getattr(direct, "labels", direct), result.labels)
    assert fc.metrics.adjusted_rand(work["y"], result.labels) > 0.9
    job = f"cluster, k {'given' if is_given else 'chosen'}"
    bench.figure(job, name, "time over that of the chosen call", whole / own, at_most=5)


def test_ten_million_rows(bench: Bench) -> None:
    work = rings(10_000_000)
    seconds, result = bench.time_once(lambda: fc.cluster(work["X"], 3))
    assert fc.metrics.adjusted_rand(work["y"], result.labels) > 0.99
    bench.figure("cluster, k given", "rings-10Mx2", "time", seconds, "s")


def test_default_k_means(bench: Bench) -> None:
    X = load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32)
    bench.ratio(
        "`fc.kmeans(X, 64)`",
        "a photograph's 273,280 pixels",
        lambda: fc.kmeans(X, 64),
        lambda: KMeans(64, random_state=SEED).fit(X),
        peer_name="scikit-learn",
        check=lambda ours, theirs: ours.cost < 1.01 * theirs.inertia_,
        is_headline=True,
    )


def test_default_hdbscan(bench: Bench, data_dir: Path) -> None:
    X = np.load(data_dir / "vectors" / "tweet.npz")["X"].astype(float)
    bench.ratio(
        "`fc.hdbscan(X)`",
        f"{len(X):,} embedded tweets",
        lambda: fc.hdbscan(X),
        lambda: hdbscan.HDBSCAN(core_dist_n_jobs=THREADS).fit(X),
        peer_name="hdbscan",
        check=lambda ours, theirs: ours.n_clusters > 1 and theirs.labels_.max() > 0,
        is_headline=True,
    )


def test_default_linkage(bench: Bench, data_dir: Path) -> None:
    X = np.load(data_dir / "vectors" / "banking77.npz")["X"].astype(float)
    bench.ratio(
        "`fc.linkage(X)`",
        f"{len(X):,} embedded questions",
        lambda: fc.linkage(X),
        lambda: hierarchy.linkage(X, "ward"),
        peer_name="SciPy",
        check=lambda ours, theirs: np.allclose(ours[:, 2], theirs[:, 2]),
        is_headline=True,
    )


def test_default_nearest(bench: Bench, data_dir: Path) -> None:
    X = real_vectors(data_dir, "digits")
    bench.ratio(
        "`fc.nearest(X, 10)`",
        f"{len(X):,} images of digits",
        lambda: fc.nearest(X, 10),
        lambda: NearestNeighbors(n_neighbors=10).fit(X).kneighbors(X),
        peer_name="scikit-learn",
        check=lambda ours, theirs: np.allclose(ours.distances[:, 1:], theirs[0][:, 1:], rtol=1e-3),
        is_headline=True,
    )
