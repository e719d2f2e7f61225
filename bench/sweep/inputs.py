"""The sweep's inputs. A generated one is named by its kind and shape, as in "heavy-50000x8"."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine, make_moons

from bench import workloads
from bench.workloads import SEED


class NoPublicDataError(Exception):
    """FASTCLUST_DATA isn't set."""


def _public(file: str) -> Path:
    if "FASTCLUST_DATA" not in os.environ:
        raise NoPublicDataError
    return Path(os.environ["FASTCLUST_DATA"], file)


def _plane(name: str) -> Any:
    return np.loadtxt(_public(f"{name}.csv"), delimiter=",", skiprows=1, usecols=(0, 1))


def _vectors(name: str) -> Any:
    return np.load(_public(f"vectors/{name}.npz"))["X"].astype(np.float32)


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(_public(f"{name}.csv")).drop(columns="class")


def _baskets(name: str, separator: str | None) -> list[list[str]]:
    lines = _public(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split(separator) for line in lines]


def _tfidf(name: str) -> Any:
    X = sparse.csr_matrix(sparse.load_npz(_public(f"vectors/{name}-tfidf.npz")))
    return X[np.diff(X.indptr) > 0]  # the peers give an empty row a direction


def _sorted(n: int, d: int) -> Any:
    X = workloads.towns(n, d, SEED)["X"]
    return X[np.argsort(X[:, 0])]


def _random() -> np.random.Generator:
    return np.random.default_rng(SEED)


def _dated(n: int) -> Any:
    """One-hot categories beside a year and an age that nobody has scaled."""
    rng = _random()
    hot = [sparse.eye(count, format="csr")[rng.integers(count, size=n)] for count in (5, 30, 1000)]
    return sparse.hstack([*hot, rng.integers([1990, 18], [2020, 90], (n, 2))], "csr", float)


def _crowds(n: int, d: int) -> Any:
    """Near copies of a dozen rows."""
    rng = _random()
    return rng.normal(size=(12, d))[rng.integers(12, size=n)] + 1e-4 * rng.normal(size=(n, d))


def _coded(n: int, d: int) -> Any:
    """A quarter of the rows have a code for "missing" in some column."""
    X = workloads.blobs(n, d, 20, 10, SEED)["X"]
    return np.where(_random().random((n, d)) < 0.3 / d, -999_999.0, X.astype(float))


_NAMED: dict[str, Callable[[], Any]] = {
    "iris": lambda: load_iris().data,
    "wine": lambda: load_wine().data,
    "cancer": lambda: load_breast_cancer().data,
    "moons": lambda: make_moons(3000, noise=0.07, random_state=SEED)[0],
    "small digits": lambda: load_digits().data,
    "a3": lambda: _plane("a3"),
    "birch-grid": lambda: _plane("birch-grid"),
    "joensuu": lambda: _plane("joensuu"),
    "digits": lambda: _vectors("mnist"),
    "pendigits": lambda: _vectors("pendigits"),
    "tweets": lambda: _vectors("tweet"),
    "bbc": lambda: _vectors("bbc"),
    "bbc-tfidf": lambda: _tfidf("bbc"),
    "stackoverflow-tfidf": lambda: _tfidf("stackoverflow"),
    "adult": lambda: _table("adult"),
    "mushroom": lambda: _table("mushroom"),
    "votes": lambda: _table("votes"),
    "groceries": lambda: _baskets("groceries", ","),
    "retail": lambda: _baskets("retail", None),
    "500 of retail": lambda: _baskets("retail", None)[:500],
}

_KINDS: dict[str, Callable[..., Any]] = {
    "blobs": lambda n, d: workloads.blobs(n, d, 20, 10, SEED)["X"],
    "towns": lambda n, d: workloads.towns(n, d, SEED)["X"],
    "topics": lambda n, d: workloads.topics(n, d, SEED)["X"],
    "uniform": lambda n, d: _random().random((n, d), np.float32 if d > 100 else np.float64),
    "normal": lambda n, d: _random().normal(size=(n, d)),
    "flat": lambda n, d: _random().standard_normal((n, d), np.float32),
    "ints": lambda n, d: _random().integers(5, size=(n, d)).astype(float),
    "heavy": lambda n, d: _random().lognormal(0, 1.5, (n, d)),
    "copies": lambda n, d: _random().normal(size=(n // 20, d))[_random().integers(n // 20, size=n)],
    "sorted": _sorted,
    "dated": _dated,
    "crowds": _crowds,
    "coded": _coded,
    "hot": lambda n, d: np.hstack(
        np.eye(d // 3, dtype="f4")[_random().integers(d // 3, size=(3, n))]
    ),
    "wordsets": lambda n, d: (_random().zipf(1.15, (n, d)) % 10**5).tolist(),
    "grid": lambda rows, columns: np.indices((rows, columns), float).reshape(2, -1).T.copy(),
    "patches": lambda n: workloads.patches(n, SEED)["X"],
    "documents": lambda n: workloads.documents(n, SEED)["X"],
    "customers": lambda n: workloads.customers(n, SEED)["X"],
    "labels": lambda n, k: _random().integers(k, size=(2, n)).cumsum(0) // [[1], [2]],
}


@functools.lru_cache(maxsize=4)
def load(name: str) -> Any:
    if name in _NAMED:
        return _NAMED[name]()
    kind, shape = name.split("-")
    return _KINDS[kind](*map(int, shape.split("x")))
