from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from fastclust._inputs.points import read_new_points, read_points, read_weights

TABLE = np.arange(12.0).reshape(4, 3)


def with_cell(value, dtype=float):
    table = TABLE.astype(dtype)
    table[2, 1] = value
    return table


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_floats_are_used_in_place(dtype, tmp_path):
    X = TABLE.astype(dtype)
    np.save(tmp_path / "X.npy", X)
    for source in (X, np.load(tmp_path / "X.npy", mmap_mode="r")):
        values = read_points(source).values
        assert np.shares_memory(values, source)
        assert type(values) is np.ndarray
    assert X.flags.writeable


LAYOUTS = {
    "lists": TABLE.tolist(),
    "tuples": tuple(map(tuple, TABLE)),
    "list of arrays": list(TABLE),
    "fortran": np.asfortranarray(TABLE),
    "strided": TABLE.repeat(2, axis=1)[:, ::2],
    "reversed": TABLE[::-1].copy()[::-1],
    "big-endian": TABLE.astype(">f8"),
    "big-endian float32": TABLE.astype(">f4"),
    "unaligned": np.frombuffer(b"x" + TABLE.tobytes(), offset=1).reshape(4, 3),
    "float16": TABLE.astype(np.float16),
    "long double": TABLE.astype(np.longdouble),
    "int8": TABLE.astype(np.int8),
    "uint64": TABLE.astype(np.uint64),
    "objects": [[0, Decimal(1), Fraction(2)], *TABLE[1:].tolist()],
    "nothing masked": np.ma.array(TABLE, mask=False),
}


@pytest.mark.parametrize("X", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_reads_the_same(X):
    values = read_points(X).values
    assert values.tolist() == TABLE.tolist()
    assert values.dtype in (np.float32, np.float64)
    assert values.flags.c_contiguous and values.flags.aligned


REFUSED = {
    "NaN": (with_cell(np.nan), "NaN or a missing value in row 2, column 1"),
    "infinity": (with_cell(np.inf), "infinity in row 2, column 1"),
    "float32 -infinity": (with_cell(-np.inf, np.float32), "infinity in row 2, column 1"),
    "None": (with_cell(None, object), "missing value in row 2, column 1"),
    "word in lists": (with_cell("n/a", object).tolist(), "text in row 2, column 1: 'n/a'"),
    "digits as text": (TABLE.astype(str), "holds text"),
    "complex": (TABLE.astype(complex), "complex numbers"),
    "dates": (TABLE.astype("M8[s]"), "dates or durations"),
    "NaT": (with_cell("NaT", "M8[s]"), "NaT"),
    "duration in objects": (with_cell(np.timedelta64(1, "h"), object), "row 2, column 1"),
    "masked": (np.ma.masked_equal(TABLE, 7), "masked cell in row 2, column 1"),
    "masked rows": (list(np.ma.masked_equal(TABLE, 7)), "masked cell in row 2, column 1"),
    "no rows": (np.empty((0, 3)), "no rows"),
    "empty list": ([], "no rows"),
    "no columns": (np.empty((3, 0)), "no columns"),
    "too many rows": (np.broadcast_to(0.0, (2**31, 1)), "at most 2,147,483,647"),
    "1-D": ([1, 2, 3], r"reshape\(-1, 1\)"),
    "3-D": (np.ones((2, 2, 2)), "not 3-D"),
    "ragged": ([[1, 2], [3]], "same length"),
    "odd int64": (with_cell(2**53 + 1, np.int64), "can't hold in row 2, column 1"),
    "largest int64": (with_cell(2**63 - 1, np.int64), "can't hold in row 2, column 1"),
    "largest uint64": (with_cell(2**64 - 1, np.uint64), "can't hold in row 2, column 1"),
    "integer among floats": (with_cell(2**53 + 1, object).tolist(), "can't hold in row 2"),
    "whole decimal": (with_cell(Decimal(2**53 + 1), object), "can't hold in row 2"),
    "vast integer": (with_cell(10**400, object), "can't hold in row 2, column 1"),
    "huge": (with_cell(-1e300), "row 2, column 1, too large to square"),
    "tiny": (TABLE * 1e-200, "squares underflow"),
}


@pytest.mark.parametrize(("X", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_points_are_refused_by_name(X, message):
    with pytest.raises(ValueError, match=message):
        read_points(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (sparse.csr_array(TABLE), "toarray"),
        ("points.csv", "not str"),
        (None, "not NoneType"),
        ({"x": [1, 2], "y": [3, 4]}, "columns or rows"),
    ],
)
def test_other_things_are_not_points(X, message):
    with pytest.raises(TypeError, match=message):
        read_points(X)


def test_large_integers_pass_when_they_are_exact():
    exact = [[2**60], [-(2**63)]]
    assert read_points(np.array(exact)).values.tolist() == exact
    assert read_points([[2**60], [0.5]]).values.tolist() == [[2**60], [0.5]]


@pytest.mark.parametrize("shape", [(1, 1), (1025, 1), (70_001, 2), (700, 3), (130, 1500)])
def test_bounds_and_bad_cells_are_found_anywhere(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    points = read_points(X)
    assert np.array_equal([points.low, points.high], [X.min(axis=0), X.max(axis=0)])
    for row in {0, shape[0] // 2, shape[0] - 1}:
        spoilt, column = X.copy(), rng.integers(shape[1])
        spoilt[row, column] = np.nan
        with pytest.raises(ValueError, match=f"row {row}, column {column}:"):
            read_points(spoilt)


def test_new_points_have_the_models_width():
    with pytest.raises(ValueError, match="new has 3 columns, but the model has 2"):
        read_new_points(TABLE, 2, None)


def test_weights_are_contiguous_float64():
    assert read_weights(None, 3) is None
    for given in ([1, 0, 1], np.float32([1, 0, 1]), [True, False, True], np.eye(3)[[0, 1, 0], 0]):
        weights = read_weights(given, 3)
        assert (weights.tolist(), weights.dtype) == ([1, 0, 1], np.float64)
    assert read_weights([0, 0], 2, all_zero=True).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2, 1], "negative in row 1: -2"),
        ([1, np.nan, 1], "NaN or a missing value in row 1"),
        (np.ma.masked_equal([1, 2, 1], 2), "masked cell in row 1"),
        ([0, 0, 0], "zero in every row"),
        ([1, 1e40, 1], "rescale"),
        ([1, 1], r"shape \(3,\)"),
        ([[1], [1], [1]], r"shape \(3,\)"),
        (1.0, r"shape \(3,\)"),
    ],
)
def test_bad_weights_are_refused_by_name(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        read_weights(weights, 3)
