"""Mixtures beside scikit-learn's, and beside one-hot k-means on mixed tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fastclust as fc
from bench.harness import Bench
from bench.tables import mean_score, one_hot, one_hot_k_means
from bench.workloads import workload

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(("covariance", "target"), [("full", 20), ("diag", 10)])
def test_steps(bench: Bench, covariance: str, target: float) -> None:
    work = workload("towns-50kx16")
    X, k = work["X"], work["k"]
    unit = np.eye(X.shape[1]) if covariance == "full" else np.ones(X.shape[1])
    options = {
        "covariance_type": covariance,
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:k],
        "precisions_init": np.array([unit] * k),
        "init_params": "random_from_data",  # which scikit-learn might run, and then discard
        "max_iter": 10,
        "tol": 0,
    }
    bench.ratio(
        f"Gaussian mixture, {covariance}, 10 steps",
        "towns-50kx16, k 60",
        lambda: fc.estimators.GaussianMixture(k, **options).fit_predict(X),
        lambda: GaussianMixture(k, **options).fit_predict(X),
        peer_name="scikit-learn",
        target=target,
        check=lambda ours, theirs: (ours == theirs).mean() > 0.9999,
    )


def test_mixed_table(bench: Bench) -> None:
    work = workload("customers-1M")
    frame, truth, k = work["X"], work["y"], work["k"]
    result = bench.ratio(
        "Mixture, all defaults",
        "customers-1M, k 8",
        lambda: fc.mixture(frame, k),
        lambda: KMeans(k, n_init=1, random_state=0).fit(one_hot(frame)),
        peer_name="get_dummies and KMeans",
        target=2,
        check=lambda ours, theirs: ours.n_clusters == k == len(set(theirs.labels_)),
    )
    known = adjusted_rand_score(truth, fc.mixture(frame, init=truth).labels)
    found = adjusted_rand_score(truth, result.labels)
    bench.figure("Mixture, all defaults", "customers-1M, k 8", "ARI", found, at_least=known - 0.01)
    bench.growth(
        "Mixture, all defaults",
        "customers, 100k to 1M rows",
        lambda: fc.mixture(frame[:100_000], k),
        lambda: fc.mixture(frame, k),
    )


def test_quality(bench: Bench, data_dir: Path) -> None:
    def mixture(table: pd.DataFrame, k: int, seed: int) -> Any:
        return fc.mixture(table, k, random_state=seed).labels

    data, what = "tables/, k given, 3 seeds", "mean ARI"
    bench.figure("Mixture", data, what, mean_score(data_dir, mixture), at_least=0.58)
    bench.figure("one-hot k-means", data, what, mean_score(data_dir, one_hot_k_means))
