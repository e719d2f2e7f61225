"""Data in which boxes prune nothing, made to defeat the rounding of each search."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import fastclust as fc
from tests.linkage.shapes import ON_CENTRES, grid
from tests.reference.linkage import assert_every_merge_is_closest


def wide(name, n=330, d=70):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    if name == "ties":
        X = grid(n, d, 2)
    elif name == "near ties":
        X = grid(n, d, 2) + 1e-9 * X
    elif name == "simplex":
        X = np.eye(220)
    elif name == "near copies":
        X[:90] = X[90:180] + 10 ** rng.uniform(-12, -1, (90, 1)) * X[:90]
    elif name == "a crowd":
        X[:120] = X[0] + 0.02 * X[:120]
    elif name == "one large column":
        X[:, 5] *= 8
    elif name == "uneven lengths":
        X *= 10 ** rng.uniform(-0.5, 0.5, (n, 1))
    elif name == "a sheet":
        X = np.tanh(X[:, :9] @ X[:9])
    return X


SHAPES = [
    *("plain", "ties", "near ties", "simplex", "near copies", "a crowd"),
    *("one large column", "uneven lengths", "a sheet"),
]


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("spread", "d"), [(0, 70), (2, 70), (0, 24), (2, 24)])
def test_every_merge_is_closest(method, shape, spread, d):
    """The wider rows are searched in a table of gaps, and the others in the flat index."""
    X = wide(shape, d=d)
    weights = 10 ** np.random.default_rng(1).uniform(-spread, spread, len(X))
    Z = fc.linkage(X, method, sample_weight=weights)
    assert_every_merge_is_closest(Z, method, squareform(pdist(X)), X, weights)


@pytest.mark.parametrize("method", [*ON_CENTRES, "average", "complete"])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("n", [700, 1500])
def test_equals_scipy(method, whole, n):
    X = wide("a sheet", n, 131)
    X = np.round(1900 * X) if whole else X
    Z, expected = fc.linkage(X, method), hierarchy.linkage(X, method)
    np.testing.assert_allclose(Z[:, 2:], expected[:, 2:], rtol=1e-10)


@pytest.mark.parametrize("method", [*ON_CENTRES, "average"])
@pytest.mark.parametrize("shape", ["ties", "near copies", "a sheet"])
def test_same_bits_on_every_instruction_set_and_thread_count(method, shape, simd, monkeypatch):
    X = wide(shape, 900)
    Z = fc.linkage(X, method, n_threads=3)
    monkeypatch.delenv("FASTCLUST_SIMD")
    np.testing.assert_array_equal(Z, fc.linkage(X, method, n_threads=1))


@pytest.mark.parametrize("method", [*ON_CENTRES, "average"])
def test_exact_shifts_and_scalings_change_nothing(method):
    X = wide("ties")
    Z = fc.linkage(X, method)
    for shift in (1.7e9, -(2.0**52), 0.5):
        np.testing.assert_array_equal(fc.linkage(X + shift, method), Z)
    for scale in (2.0**-400, 2.0**400):
        np.testing.assert_array_equal(fc.linkage(X * scale, method), Z * [1, 1, scale, 1])


@pytest.mark.parametrize("bits", [7, 13, 24, 25, 26, 27])
@pytest.mark.parametrize("step", [1, 2.0**-24])
@pytest.mark.parametrize("last", [None, 0.5, 2.0**40])
def test_values_of_few_digits_give_the_bits_of_plain_differences(bits, step, last, simd):
    X = np.random.default_rng(0).integers(1 - 2**bits, 2**bits, (45, 37)) * float(step)
    if last:
        X[-1, -1] = last * step
    squares = np.cumsum((X[:, None] - X) ** 2, axis=2)[:, :, -1]
    expected = fc.linkage(np.sqrt(squares), "average", metric="precomputed")
    np.testing.assert_array_equal(fc.linkage(X, "average"), expected)


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize("far", [1e5, -1e20, 1e129])
@pytest.mark.parametrize("d", [46, 70])
def test_a_far_row_leaves_the_other_merges_alone(method, far, d):
    X = wide("plain", d=d)
    Z = fc.linkage(np.r_[X, np.full((1, d), far)], method)
    np.testing.assert_array_equal(Z[:-1, 2:], fc.linkage(X, method)[:, 2:])


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize("d", [24, 70])
def test_the_tree_the_flat_index_and_the_table_break_ties_alike(method, d):
    """Far copies of the whole make the data prune, and don't merge with it until the end."""
    X = wide("ties", 220, d)
    Z = fc.linkage(np.vstack([X + 4096 * copy for copy in range(16)]), method)
    first_rows = np.arange(2 * len(Z) + 1)
    for step, (a, b) in enumerate(Z[:, :2].astype(int)):
        first_rows[len(Z) + 1 + step] = min(first_rows[a], first_rows[b])
    of_first_copy = Z[first_rows[len(Z) + 1 :] < 220][:219]
    np.testing.assert_array_equal(of_first_copy[:, 2:], fc.linkage(X, method)[:, 2:])


@pytest.mark.parametrize("method", ["ward", "centroid"])
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "simplex"])
def test_scans_give_the_bits_of_the_table(method, shape):
    """So many rows get a table only with the added columns of zeros."""
    X = wide(shape, 1560, 80)
    expected = fc.linkage(np.pad(X, ((0, 0), (0, 128))), method)
    np.testing.assert_array_equal(fc.linkage(X, method), expected)


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize("far", [1e4, 1e9, 1e11])
def test_a_far_row_changes_no_near_tie(method, far):
    X = wide("near ties", 300, 24)
    Z = fc.linkage(np.vstack([X, np.full(24, far)]), method)
    np.testing.assert_array_equal(Z[:-1, 2:], fc.linkage(X, method)[:, 2:])


@pytest.mark.parametrize("method", ON_CENTRES)
@pytest.mark.parametrize(("tightness", "spread"), [(1e-7, 0), (3e-3, 0), (1, 30)])
def test_gaps_and_weights_beyond_float32(method, tightness, spread):
    X = wide("plain", 120)
    X = X[np.arange(120) % 3] + tightness * X[::-1]
    weights = 10 ** np.random.default_rng(1).uniform(-spread, spread, len(X))
    Z = fc.linkage(X, method, sample_weight=weights)
    expected = fc.linkage(pdist(X), method, metric="precomputed", sample_weight=weights)
    np.testing.assert_allclose(Z, expected, rtol=1e-6)
