"""Every function reads values alike, however they are held, and refuses the same faults."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastclust as fc
from tests.contract.calls import (
    CALLS,
    LABELS,
    ByRow,
    assert_same,
    categories,
    cluster,
    distances,
    each,
    fits,
    hierarchy,
    insert,
    merge,
    points,
    reads,
    truth,
    with_predict,
)

WITH_PREDICT = with_predict(CALLS)


def read_only_map(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def unaligned(X):
    return np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def array_layouts(X, folder):
    return {
        "memory map": read_only_map(X, folder),
        "strided": np.repeat(X, 2, axis=-1)[..., ::2],
        "backwards": X[::-1].copy()[::-1],
        "Fortran": np.asfortranarray(X),
        "big-endian": X.astype(X.dtype.newbyteorder(">")),
        "unaligned": unaligned(X),
        "masked array": np.ma.array(X),
    }


def by_name(X):
    return {f"c{number}": np.array(column) for number, column in enumerate(X.T)}


def frames(X):
    columns = by_name(X)
    return {
        "pandas": pd.DataFrame(columns, index=np.arange(len(X))[::-1]),
        "nullable": pd.DataFrame(columns).convert_dtypes(),
        "Arrow-backed": pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        "polars": pl.DataFrame(columns),
        "Arrow in chunks": pa.concat_tables([pa.table(columns)[:7], pa.table(columns)[7:]]),
    }


def outcome(result):
    """A result, less the names of the columns that it came from."""
    if isinstance(result, fc.Clustering):
        return result.labels, result.sizes, getattr(result, "cost", None)
    if isinstance(result, fc.CFTree):
        return result.weights, result.centers, result.radii
    if isinstance(result, fc.Sets):
        return result.rows
    if isinstance(result, fc.Evaluation):
        return result.scores
    return result.sizes if isinstance(result, fc.Description) else result


@each(WITH_PREDICT)
def test_arrays_in_any_layout(call, tmp_path):
    expected = call(call.data)
    layouts = array_layouts(call.data, tmp_path)
    if call.make in (points, distances, hierarchy):
        layouts["lists"] = call.data.tolist()
    if call.make in (points, distances):
        layouts |= {"bytes": call.data.astype(np.uint8), "objects": call.data.astype(object)}
    for layout, data in layouts.items():
        # The one is read by column, and rows of the other are kept as they are.
        seen = outcome if layout in ("masked array", "bytes") else lambda result: result
        assert_same(seen(call(data)), seen(expected), layout)


@each(WITH_PREDICT, reads(points))
def test_float32_is_measured_as_float64(call):
    if call.function not in (fc.metrics.hopkins, fc.metrics.compare_with_random):  # these draw rows
        assert_same(outcome(call(call.data.astype("f4"))), outcome(call(call.data)))


@each(CALLS, reads(points, categories))
def test_frames_of_any_library(call):
    expected = outcome(call(call.data))
    for library, frame in frames(call.data).items():
        assert_same(outcome(call(frame)), expected, library)


@each(CALLS, lambda call: fits(call) and call.make in (points, categories))
def test_predict_matches_columns_by_name(call):
    X = call.data + 100 * np.arange(call.data.shape[1])
    result = call(pd.DataFrame(by_name(X)))
    expected = result.predict(X)
    assert len(set(expected)) > 1
    backwards = dict(reversed(by_name(X).items()))
    for make in (pd.DataFrame, pl.DataFrame, pa.table):
        assert_same(result.predict(make(backwards)), expected, make)
    with pytest.raises(ValueError, match="c1"):
        result.predict(pd.DataFrame(backwards).drop(columns="c1"))
    with pytest.raises(ValueError, match="columns"):
        result.predict(X[:, 1:])


@each(CALLS, lambda call: LABELS in call.arguments)
def test_labels_in_any_layout(call, tmp_path):
    labels = truth(call.n_rows)
    layouts = array_layouts(labels, tmp_path)
    layouts |= {"list": labels.tolist(), "polars": pl.Series(labels), "Arrow": pa.array(labels)}
    layouts |= {kind: pd.Series(labels, dtype=kind) for kind in ("Int8", "uint64", "category")}
    expected = call(call.data)
    for layout, held in layouts.items():
        given = replace(call, arguments=(held, *call.arguments[1:]))
        assert_same(given(call.data), expected, layout)
    with pytest.raises(ValueError, match=str(call.n_rows - 1)):
        replace(call, arguments=(labels[1:], *call.arguments[1:]))(call.data)


def with_cell(X, value, dtype=float):
    spoilt = X.astype(dtype)
    spoilt[7, 1] = value
    return spoilt


def faults(X):
    frame = pd.DataFrame(by_name(X))
    times = pd.to_datetime(with_cell(X, np.nan)[:, 1])
    return [
        (with_cell(X, np.nan), "NaN.* row 7, column 1"),
        (with_cell(X, -np.inf, "f4"), "infinity.* row 7, column 1"),
        (with_cell(X, None, object), "missing.* row 7, column 1"),
        (with_cell(X, 2**53 + 1, np.int64), "float64 can't hold.* row 7, column 1"),
        (with_cell(X, 1e300), "row 7, column 1, too large"),
        (np.ma.masked_invalid(with_cell(X, np.nan)), "masked.* row 7, column 1"),
        (pd.DataFrame(by_name(with_cell(X, np.nan))).convert_dtypes(), "row 7, column 'c1'"),
        (frame.assign(c1=times), "NaT.* row 7, column 'c1'"),
        (frame.assign(c1="text"), "'c1'.* text"),
        (X + 1j, "complex"),
        (X[:, :0], "no columns"),
        (X[:, 0], "2-D"),
        ([*X.tolist(), [1.0]], "same length"),
    ]


FAULTS = faults(points())


@each(WITH_PREDICT, reads(points))
def test_bad_points_are_refused_by_name(call):
    for X, message in FAULTS:
        if call.function is fc.evaluate and "text" in message:  # which makes it a table
            continue
        with pytest.raises(ValueError, match=message):
            call(X)


@each(WITH_PREDICT)
def test_no_rows_are_refused(call):
    # No merges are the hierarchy of one row, and a stream may hand a tree an empty chunk.
    if call.make is not hierarchy and call.function not in (insert, merge, cluster):
        with pytest.raises(ValueError, match=r"no rows|same length, not 0"):
            call(call.data[:0])


@each(CALLS, reads(distances))
def test_bad_matrices_are_refused_by_name(call):
    D = call.data
    bad = [(np.triu(D), "symmetric"), (-D, "negative"), (with_cell(D, np.nan), "NaN")]
    for matrix, message in [*bad, (D[:, 1:], "square")]:
        with pytest.raises(ValueError, match=message):
            call(matrix)


@each(CALLS, reads(categories))
def test_lists_of_equal_length_are_ambiguous(call):
    if call.keywords.get("metric") == "gower":  # which takes only tables
        assert_same(call(call.data.tolist()), call(call.data), "lists")
    elif not hasattr(call.function, "__self__"):  # a constructor of Sets says which is meant
        with pytest.raises(ValueError, match=r"(?s)(?=.*Sets.from_table)(?=.*Sets.from_baskets)"):
            call(call.data.tolist())


def weighs(call):
    return call.takes("sample_weight")


@each(CALLS, weighs)
def test_weights_in_any_layout_and_bad_weights(call, tmp_path):
    weights = 1.0 + np.arange(call.n_rows) % 3
    expected = call(call.data, sample_weight=weights)
    layouts = array_layouts(weights, tmp_path)
    layouts |= {"list": weights.astype(int).tolist(), "nullable": pd.Series(weights, dtype="Int8")}
    for layout, held in layouts.items():
        assert_same(call(call.data, sample_weight=held), expected, layout)
    for bad in (weights - 2, weights * np.nan, weights * np.inf, weights[1:], weights[:, None]):
        with pytest.raises(ValueError, match="sample_weight"):
            call(call.data, sample_weight=bad)


def with_rows(call, rows):
    """The call on these rows of its data."""
    data = call.data[np.ix_(rows, rows)] if call.make is distances else call.data[rows]
    arguments = [a.make(call.n_rows)[rows] if isinstance(a, ByRow) else a for a in call.arguments]
    return lambda **options: replace(call, arguments=tuple(arguments))(data, **options)


def without_draws(call):
    """The call with nothing left to chance, or to the shape of a tree."""
    if call.function in (fc.kmeans, fc.kmedians):
        return replace(call, keywords={"init": call.data[:3], "tol": 0})
    if call.function is fc.birch:
        return replace(call, keywords={"drop_outliers": False})
    if call.takes("n_init"):
        return replace(call, keywords=call.keywords | {"n_init": 30})
    return call


def is_unsampled(call):
    return weighs(call) and "sample_size" not in call.keywords and call.function is not fc.linkage


@each(CALLS, is_unsampled)
def test_weights_are_copies_and_weight_0_shapes_nothing(call):
    call, everyone = without_draws(call), np.arange(call.n_rows)
    counts = np.random.default_rng(0).integers(4, size=call.n_rows)
    weighted = call(call.data, sample_weight=counts)
    copied = with_rows(call, everyone.repeat(counts))()
    if isinstance(weighted, float):
        assert weighted == pytest.approx(copied, rel=1e-12)
    elif isinstance(weighted, fc.CFTree):
        means = [np.average(call.data, axis=0, weights=counts)]
        for tree in (weighted, copied):
            assert tree.weights.sum() + tree.outlier_weight == counts.sum()
            means.append(np.average(tree.centers, axis=0, weights=tree.weights))
        np.testing.assert_allclose(means[1:], [means[0]] * 2, rtol=0.02)
    else:
        if hasattr(weighted, "cost"):
            assert weighted.cost == pytest.approx(copied.cost, rel=1e-12)
        if call.function is not fc.kmedoids:  # medoids of equal cost may differ
            assert fc.metrics.adjusted_rand(
                weighted.labels.repeat(counts), copied.labels, noise="cluster"
            ) == pytest.approx(1)
        if hasattr(weighted, "predict"):
            assert_same(weighted.labels[counts == 0], weighted.predict(call.data)[counts == 0])


@pytest.mark.parametrize("method", ["single", "complete", "average", "centroid", "ward"])
def test_weights_in_a_hierarchy_are_copies(method):
    rng = np.random.default_rng(0)
    X, counts = rng.random((40, 3)), rng.integers(1, 4, size=40)
    copied = fc.linkage(X.repeat(counts, axis=0), method)[-39:, 2]
    np.testing.assert_allclose(fc.linkage(X, method, sample_weight=counts)[:, 2], copied)


def shape_of(result, X):
    """What no shift or scaling may change."""
    if isinstance(result, fc.Clustering):
        return result.labels, result.predict(X)
    if isinstance(result, fc.CFTree):
        return result.weights
    if isinstance(result, fc.Graph):
        return result.indptr, result.indices
    if isinstance(result, fc.Neighbors):
        return result.indices
    if isinstance(result, fc.KScan):
        return result.labels, result.best
    is_hierarchy = np.ndim(result) == 2
    return result[:, [0, 1, 3]] if is_hierarchy else None


def figures_of(result):
    if isinstance(result, fc.Evaluation):
        return np.array(list(result.scores.values()))
    return np.ravel(getattr(result, "score", result))


@pytest.mark.parametrize(
    ("shift", "unit"), [(1.7e9, 1.0), (-(2.0**50), 1.0), (0, 2.0**-300), (0, 2.0**300)]
)
@each(CALLS, reads(points))
def test_exact_shifts_and_scalings_change_no_partition(call, shift, unit):
    X = (call.data + shift) * unit
    plain, moved = call(call.data), call(X, unit)
    if (expected := shape_of(plain, call.data)) is not None:
        assert_same(shape_of(moved, X), expected)
    elif call.function is not fc.metrics.hopkins or abs(shift) < 2**40:  # its probes are rounded
        # A figure is a pure number, a length or an area.
        choices = figures_of(plain) * np.array([[1], [unit], [unit**2]])
        rtol = 1e-6 if call.function is fc.metrics.hopkins else 1e-12
        assert np.isclose(figures_of(moved), choices, rtol, atol=0).any(axis=0).all()
