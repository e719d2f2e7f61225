"""Rows of 8 and 16 bits are read where they lie, and give the answers of their values."""

import tracemalloc

import numpy as np
import pytest
from ml_dtypes import bfloat16

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._native.space import distances
from fastclust._spaces.space import read_space
from tests.contract.calls import assert_same

each_type = pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.int8, np.uint8])


def rows(dtype, n_rows, n_columns):
    """Blobs that reach both ends of the integer types."""
    rng = np.random.default_rng(n_columns)
    X = rng.uniform(-100, 100, (4, n_columns))[np.arange(n_rows) % 4]
    X = np.clip(X + 30 * rng.standard_normal(X.shape), -128, 127)
    return (X + 128 if dtype is np.uint8 else X).astype(dtype)


def fitted(result, X):
    return result.labels, result.predict(X[::3]), getattr(result, "cost", None)


def by_density(X, metric):
    eps = float(np.median(fc.k_distances(X, 5, metric=metric)))
    graph = fc.neighbor_graph(X, eps, metric=metric)
    return graph.indices, graph.data, fitted(fc.dbscan(X, eps, 5, metric=metric), X)


CALLS = {
    "euclidean": lambda X: by_density(X, "euclidean"),
    "cosine": lambda X: by_density(X, "cosine"),
    "manhattan": lambda X: by_density(X, "manhattan"),
    "correlation": lambda X: by_density(X, "correlation"),
    "kmeans": lambda X: fitted(fc.kmeans(X, 6), X),
    "kmedians": lambda X: fitted(fc.kmedians(X, 3), X),
    "kmedoids": lambda X: fitted(fc.kmedoids(X, 3, n_init=1), X),
    "divisive": lambda X: fitted(fc.divisive(X, 3), X),
    "birch": lambda X: fitted(fc.birch(X, 4), X),
    "cure": lambda X: fitted(fc.cure(X, 4), X),
    "hdbscan": lambda X: fitted(fc.hdbscan(X), X),
    "communities": lambda X: fc.communities(X, 4).predict(X),
    "linkage": lambda X: tuple(fc.linkage(X, method) for method in ("ward", "average", "single")),
    "evaluate": lambda X: repr(fc.evaluate(X, np.arange(len(X)) % 4)),
}


@each_type
@pytest.mark.parametrize("name", CALLS)
def test_the_answers_are_those_of_float32(name, dtype):
    for n_columns in (3, 77):
        X = rows(dtype, 300, n_columns)
        assert_same(CALLS[name](X), CALLS[name](X.astype(np.float32)))


@each_type
def test_each_instruction_set_reads_them(simd, dtype):
    X = rows(dtype, 200, 101)
    for name in ("cosine", "kmeans"):
        assert_same(CALLS[name](X), CALLS[name](X.astype(np.float32)))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_every_finite_value_is_read_exactly(dtype):
    values = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        X = values[np.isfinite(values)][:, None]
    with start_run() as run:
        found = distances(run, read_space(X, "manhattan"), read_space([[1.0]], "manhattan"))
    np.testing.assert_array_equal(found, np.abs(X.astype(float) - 1))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_cell_is_named(dtype, value, cause):
    X = rows(dtype, 20, 5)
    X[7, 2] = value
    with pytest.raises(ValueError, match=f"{cause}.* row 7, column 2"):
        fc.kmeans(X, 2)


@each_type
@pytest.mark.parametrize(
    "call",
    [
        lambda X: fc.kmeans(X, 4, max_iter=2, n_init=1),
        lambda X: fc.k_distances(X, 2, metric="cosine"),
        lambda X: fc.CFTree(max_entries=20).insert(X),
    ],
    ids=["kmeans", "k_distances", "CFTree"],
)
def test_no_wider_copy_is_made(call, dtype):
    X = rows(dtype, 1500, 512)
    call(X[:50])  # imports
    tracemalloc.start()
    try:
        call(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2


@each_type
def test_kept_rows_are_saved(dtype, tmp_path):
    X = rows(dtype, 100, 9)
    result = fc.dbscan(X, 110, 4)
    result.save(tmp_path / "model.npz")
    assert result.n_clusters > 1
    assert_same(fc.load(tmp_path / "model.npz").predict(X.astype(float)), result.labels)
