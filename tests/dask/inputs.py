"""Data in uneven partitions, some of them empty."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

SHARES = (0, 0.3, 0.3, 0.301, 0.75, 1, 1)


def lengths(n_rows, shares=SHARES):
    return tuple(np.diff([0, *(round(share * n_rows) for share in shares)]).tolist())


def as_array(X, shares=SHARES):
    X = np.asarray(X)
    return da.from_array(X, chunks=(lengths(len(X), shares), *X.shape[1:]))


def as_frame(frame, shares=SHARES):
    """Also for a series. As in Parquet files, the lengths are unknown and the index repeats."""
    ends = np.cumsum([0, *lengths(len(frame), shares)])
    parts = [frame.iloc[a:b].reset_index(drop=True) for a, b in pairwise(ends)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda number: parts[number], range(len(parts)), meta=frame.iloc[:0])


def blobs(n_rows=3000, k=5, n_columns=2, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.sort(rng.choice(k, n_rows, p=np.arange(1, k + 1) / (k * (k + 1) / 2)))
    centers = 20 * np.arange(k)[:, None] + rng.normal(0, 3, (k, n_columns))
    return centers[truth] + rng.normal(size=(n_rows, n_columns)), truth


def spiral(n_rows=4000, seed=0):
    """One long cluster, a dense knot, and noise that leaves many border rows."""
    rng = np.random.default_rng(seed)
    turn = 20 * np.sqrt(rng.uniform(0.02, 1, n_rows // 2))
    arm = turn[:, None] * np.c_[np.cos(turn), np.sin(turn)] + rng.normal(0, 0.2, (len(turn), 2))
    knot, noise = rng.normal(30, 1, (n_rows // 4, 2)), rng.uniform(-25, 35, (n_rows // 4, 2))
    return rng.permutation(np.vstack([arm, knot, noise]))


def table(n_rows=1500, k=3, n_columns=8, purity=0.7, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.sort(rng.integers(k, size=n_rows))
    pure = rng.random((n_rows, n_columns)) < purity
    codes = np.where(pure, truth[:, None], rng.integers(k + 2, size=pure.shape))
    cells = np.array(list("abcdefghijkl"))[codes]
    return pd.DataFrame(cells, columns=[f"c{column}" for column in range(n_columns)]), truth
