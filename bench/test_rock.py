"""ROCK beside NumPy and SciPy code for its first two steps, and beside one-hot k-means."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from kmodes.kmodes import KModes
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from bench.harness import GIB, Bench
from bench.tables import mean_score
from bench.workloads import dense_links_baseline, records, sparse_links_baseline, workload

pytestmark = pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")

TABLES = ["votes", "mushroom", "zoo", "soybean-small", "breast-cancer"]


def read_table(data_dir: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(data_dir / f"{name}.csv")
    return table, table.pop("class")


def one_hot(codes: Any) -> Any:
    """A code of -1 is a missing cell."""
    columns = [column == value for column in codes.T for value in range(column.max() + 1)]
    return np.stack(columns, axis=1).astype(np.float32)


def merged_by_links(result: fc.RockResult, links: Any) -> bool:
    """Merging ran until no links were left, and began with a pair that has the most."""
    links = sparse.triu(sparse.csr_array(links), 1, format="csr")
    n_components = connected_components(links, directed=False)[0]
    first = links[int(result.merges[0, 0]), int(result.merges[0, 1])]
    return bool(len(result.merges) == links.shape[0] - n_components and first == links.max())


def against_dense(bench: Bench, data: str, codes: Any, k: int, theta: float, target: float) -> None:
    flags = one_hot(codes)
    bench.ratio(
        "ROCK, whole exact fit",
        f"{data}, θ {theta}",
        lambda: fc.rock(codes, k, theta=theta, sample_size=None),
        lambda: dense_links_baseline(flags, theta),
        peer_name="NumPy, links only",
        target=target,
        check=merged_by_links,
    )


@pytest.mark.parametrize(("theta", "target"), [(0.8, 5), (0.6, 6), (0.4, 3)])
def test_mushroom(bench: Bench, data_dir: Path, theta: float, target: float) -> None:
    table = read_table(data_dir, "mushroom")[0]
    codes = np.stack([pd.factorize(table[c], use_na_sentinel=False)[0] for c in table], axis=1)
    against_dense(bench, "Mushroom", codes, 20, theta, target)


def test_records(bench: Bench) -> None:
    work = workload("rock-8k")
    against_dense(bench, "rock-8k", work["X"], work["k"], work["theta"], 10)


def test_sparse_baskets(bench: Bench) -> None:
    work = workload("rock-sparse-500k")
    k, theta = work["k"], work["theta"]
    indptr = np.cumsum([0, *map(len, work["X"])], dtype=np.int32)
    items = np.array([item for row in work["X"] for item in sorted(row)], np.int32)
    matrix = sparse.csr_array((np.ones(len(items), np.int32), items, indptr))

    def fit() -> fc.RockResult:
        return fc.rock(matrix, k, theta=theta, sample_size=None)

    bench.ratio(
        "ROCK, whole exact fit",
        "rock-sparse-500k",
        fit,
        lambda: sparse_links_baseline(matrix, theta),
        peer_name="SciPy, links only",
        target=8,
        check=merged_by_links,
    )
    bench.memory("ROCK, whole exact fit", "rock-sparse-500k", fit, limit=1.5 * GIB)


def test_sample_and_label(bench: Bench) -> None:
    work = workload("rock-1M")
    X, k, job = work["X"], work["k"], "ROCK, sample and label"
    flags = one_hot(X)
    result = bench.ratio(
        job,
        "rock-1M",
        lambda: fc.rock(X, k, theta=work["theta"]),
        lambda: KMeans(k, random_state=0).fit(flags),
        peer_name="scikit-learn KMeans",
        target=2,
        check=lambda ours, theirs: ours.n_clusters == len(theirs.cluster_centers_),
    )
    placed = result.labels >= 0
    score = adjusted_rand_score(work["y"][placed], result.labels[placed])
    bench.figure(job, "rock-1M", "ARI without the outliers", score, at_least=0.99)
    bench.figure(job, "rock-1M", "share of rows placed", placed.mean())


def test_growth(bench: Bench) -> None:
    X, job = records(10_000_000, 0)["X"], "ROCK, sample and label"
    small, large = bench.growth(
        job,
        "1M to 10M rows",
        lambda: fc.rock(X[:1_000_000], 10, theta=0.5),
        lambda: fc.rock(X, 10, theta=0.5),
    )
    assert small.n_clusters == large.n_clusters == 10
    bench.memory(job, "10M rows of 22 columns", lambda: fc.rock(X, 10, theta=0.5))


def test_threads(bench: Bench) -> None:
    sets = fc.Sets.from_table(records(60_000, 0, keep=0.6)["X"])
    one, two = bench.threads(
        "ROCK's set join",
        "60,000 records",
        lambda n: fc.metrics.rock_criterion(sets, np.zeros(60_000), 0.55, n_threads=n),
    )
    assert one == two > 0
    dense = fc.Sets.from_table(records(12_000, 0, keep=0.3)["X"])
    one, two = bench.threads(
        "ROCK, whole exact fit",
        "12,000 records in one dense component",
        lambda n: fc.rock(dense, 10, theta=0.2, sample_size=None, n_threads=n),
        target=None,  # the merging is one sequence
    )
    assert np.array_equal(one.merges, two.merges)


def test_retail(bench: Bench, data_dir: Path) -> None:
    lines = (data_dir / "retail.txt").read_text(encoding="utf-8").splitlines()
    sets = fc.Sets.from_baskets([line.split() for line in lines])
    for what, size in (("time with defaults", "auto"), ("time with every row", None)):
        seconds, result = bench.time(lambda s=size: fc.rock(sets, 10, theta=0.5, sample_size=s))
        assert result.n_clusters >= 10
        bench.figure("ROCK", "retail, θ 0.5", what, seconds, "s")


def test_untuned_speed(bench: Bench, data_dir: Path) -> None:
    table = read_table(data_dir, "mushroom")[0]
    bench.ratio(
        "ROCK, untuned",
        "Mushroom as strings, k 2",
        lambda: fc.rock(table, 2),
        lambda: KMeans(2, n_init=10, random_state=0).fit(pd.get_dummies(table)),
        peer_name="get_dummies and KMeans",
        target=1 / 3,
        check=lambda ours, theirs: adjusted_rand_score(ours.labels, theirs.labels_) > 0.5,
    )


def test_untuned_quality(bench: Bench, data_dir: Path) -> None:
    """Adjusted Rand index given only k. Noise counts as one more cluster."""
    scores: dict[str, list[float]] = {}
    for name in TABLES:
        table, truth = read_table(data_dir, name)
        k, text = truth.nunique(), table.drop(columns=["id", "animal"], errors="ignore").map(str)
        found = {
            "ROCK, untuned": fc.rock(table, k).labels,
            "ROCK, refine=False": fc.rock(table, k, refine=False).labels,
            "one-hot k-means": KMeans(k, n_init=10, random_state=0).fit_predict(
                pd.get_dummies(text)
            ),
            "kmodes": KModes(k, random_state=0).fit_predict(text),
        }
        for method, labels in found.items():
            scores.setdefault(method, []).append(adjusted_rand_score(truth, labels))
    best_peer = max(np.mean(scores["one-hot k-means"]), np.mean(scores["kmodes"]))
    for method, values in scores.items():
        each = ", ".join(f"{name} {value:.2f}" for name, value in zip(TABLES, values, strict=True))
        floor = float(best_peer) if method == "ROCK, untuned" else None
        bench.figure(method, each, "mean ARI", float(np.mean(values)), at_least=floor)


def test_quality_on_mixed_tables(bench: Bench, data_dir: Path) -> None:
    score = mean_score(data_dir, lambda table, k, seed: fc.rock(table, k, random_state=seed).labels)
    bench.figure("ROCK, untuned", "tables/, k given, 3 seeds", "mean ARI", score, at_least=0.53)


def test_untuned_baskets(bench: Bench, data_dir: Path) -> None:
    lines = (data_dir / "retail.txt").read_text(encoding="utf-8").splitlines()
    sets = fc.Sets.from_baskets([line.split() for line in lines])
    seconds, result = bench.time(lambda: fc.rock(sets, 10))
    assert result.n_clusters == 10
    bench.figure("ROCK, untuned", "retail, k 10", "time", seconds, "s")
