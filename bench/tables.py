"""Quality on the labelled public tables, and the usual way to cluster one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score


def one_hot(frame: pd.DataFrame) -> pd.DataFrame:
    """With the numbers standardised, and their gaps at the mean."""
    numbers = frame.select_dtypes("number")
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    return pd.get_dummies(frame.assign(**scaled))


def one_hot_k_means(table: pd.DataFrame, k: int, seed: int) -> Any:
    return KMeans(k, n_init=10, random_state=seed).fit_predict(one_hot(table))


def mean_score(data_dir: Path, cluster: Callable[[pd.DataFrame, int, int], Any]) -> float:
    """The adjusted Rand index of `cluster(table, k, seed)`. An outlier is a cluster of its own."""
    scores = []
    for path in sorted((data_dir / "tables").glob("*.csv")):
        table = pd.read_csv(path)
        truth = table.pop("class")
        for seed in range(3):
            labels = cluster(table, truth.nunique(), seed)
            apart = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
            scores.append(adjusted_rand_score(truth, apart))
    return float(np.mean(scores))
