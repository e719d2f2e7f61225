"""Sparse rows with ties, copies, and common and rare columns; and the forms they come in."""

import numpy as np
from scipy import sparse


def counts(seed, n_rows=150, n_columns=90, dtype=np.float64, blank=False):
    """Small whole numbers as a dense array. Early columns are common, and late ones rare."""
    rng = np.random.default_rng(seed)
    stored = rng.random((n_rows, n_columns)) < 0.8 / (1 + np.arange(n_columns))
    X = stored * rng.choice([-1, 1, 1, 2, 3], stored.shape)
    X[rng.integers(n_rows, size=n_rows // 10)] = X[0]
    X[~X.any(axis=1), -1] = 1
    if blank:
        X[[0, 7, n_rows - 1]] = 0
    return X.astype(dtype)


def topics(seed, n_rows=300, n_columns=200, k=4, dtype=np.float64):
    """Real values without ties, in k groups that each favour their own columns."""
    rng = np.random.default_rng(seed)
    own = np.arange(n_columns) % k == rng.integers(k, size=(n_rows, 1))
    stored = rng.random(own.shape) < np.where(own, 0.4, 0.03)
    return (stored * rng.uniform(0.5, 1.5, own.shape)).astype(dtype)


LARGE_COLUMNS = {
    "year": lambda rng, n: rng.integers(1990, 1995, (n, 1)),
    "timestamp": lambda rng, n: 1.7e9 + rng.uniform(0, 3e7, (n, 1)),
    "date or none": lambda rng, n: (
        rng.integers(20240101, 20240105, (n, 1)) * (rng.random((n, 1)) < 0.8)
    ),
    "date half the time": lambda rng, n: (
        rng.integers(20240101, 20240105, (n, 1)) * (rng.random((n, 1)) < 0.5)
    ),
    "codes for missing": lambda rng, n: np.where(
        rng.random((n, 2)) < 0.4, -99999, rng.integers(-2, 3, (n, 2))
    ),
    "milliseconds of three days": lambda rng, n: (
        1.7e12 + rng.integers(3, size=(n, 1)) * 864e5 + rng.integers(3, size=(n, 1))
    ),
    "place": lambda rng, n: rng.normal([40.7, -74, -1e6], 0.1, (n, 3)),
    "some tiny": lambda rng, n: np.where(rng.random((n, 1)) < 0.8, 1e9, rng.random((n, 1)) * 1e-9),
}


def beside_large_columns(kind, seed, n_rows=150):
    """`counts`, with columns in their midst that lie far from 0."""
    X, large = counts(seed, n_rows, 30), LARGE_COLUMNS[kind](np.random.default_rng(seed), n_rows)
    return np.hstack([X[:, :9], large, X[:, 9:]])


def widened(X, n_columns=2**20):
    """The same columns in the same order, far apart."""
    rows = sparse.csr_array(X)
    step = n_columns // X.shape[1] // 8 * 8
    indices = rows.indices.astype(np.int64) * step
    return sparse.csr_array((rows.data, indices, rows.indptr), (len(X), n_columns))


def _rebuilt(X, change):
    rows = sparse.csr_array(X)
    return sparse.csr_array(change(rows.data, rows.indices, rows.indptr), X.shape)


def _with_long_indices(X):
    rows = sparse.csr_array(X)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return rows


def _with_zeros_stored(X):
    rows = sparse.csr_array(np.ones_like(X))
    rows.data[:] = X.ravel()
    return rows


FORMS = {
    **{
        name: getattr(sparse, f"{name}_array")
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr")
    },
    "matrix": sparse.csr_matrix,
    "64-bit": _with_long_indices,
    "zeros stored": _with_zeros_stored,
    "unsorted": lambda X: _rebuilt(
        X[:, ::-1], lambda data, indices, indptr: (data, X.shape[1] - 1 - indices, indptr)
    ),
    "halves": lambda X: _rebuilt(
        X, lambda data, indices, indptr: (data.repeat(2) / 2, indices.repeat(2), 2 * indptr)
    ),
}
