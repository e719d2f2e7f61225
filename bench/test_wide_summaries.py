"""The CF tree, BIRCH and CURE on hundreds of columns."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

import fastclust as fc
from bench.harness import Bench
from bench.test_birch import compare_trees
from bench.workloads import real_vectors


@pytest.mark.parametrize("name", ["digits", "sentences"])
def test_tree(bench: Bench, data_dir: Path, name: str) -> None:
    """The threshold leaves about one entry for every three to five rows."""
    X = real_vectors(data_dir, name)
    compare_trees(bench, name, X, 0.7 * float(np.sqrt(X.var(axis=0).sum())), target=1.5)


@pytest.mark.parametrize("job", ["BIRCH", "CURE"])
def test_whole_fit(bench: Bench, data_dir: Path, job: str) -> None:
    fastcluster = pytest.importorskip("fastcluster")
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances

    X, method = real_vectors(data_dir, "digits"), getattr(fc, job.lower())

    def check(result: Any, merges: Any) -> None:
        assert result.n_clusters == 10 and np.array_equal(result.predict(X), result.labels)
        if job == "BIRCH":  # Ward's linkage too, and then a step of k-means
            spread = np.square(X - result.centers[result.labels]).sum()
            labels = fc.cut(merges, 10)
            assert spread <= sum(
                X[labels == c].var(axis=0).sum() * (labels == c).sum() for c in range(10)
            )

    bench.ratio(
        f"{job}, k 10",
        "digits",
        lambda: method(X, 10),
        lambda: fastcluster.linkage(squareform(pairwise_distances(X), checks=False), "ward"),
        peer_name="BLAS linkage",
        target=1,
        check=check,
    )
