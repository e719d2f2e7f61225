"""Each refusal names its cause, and the fix that it gives works on that very object."""

import datetime as dt

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fastclust as fc
from fastclust import estimators as fe
from tests.helpers import assert_same_partition, col

V, TWO = col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]
FRAME = pd.DataFrame({"x": V[:, 0]})
DAYS = [dt.date(2024, 1, 1 + int(day)) for day in V[:, 0]]
TOWNS = FRAME.assign(town=list("aaabbb"), street=list("cccddd"))
BASKETS = [["tea", "jam"], ["tea", "jam", "bun"], ["tea", "bun"], ["ale"], ["ale"], ["ale"]]
FAR = np.where(abs(V - V.T) > 5, np.inf, abs(V - V.T))
COUNTS = np.kron(np.eye(2), [[1, 2], [1, 2], [1, 2]])


def kmeans(X):
    return fc.kmeans(X, 2).labels


def rock(X):
    return fc.rock(X, 2, theta=0.2).labels


def medoids(metric):
    return lambda X: fc.kmedoids(X, 2, metric=metric).labels


def seconds(kind):
    return lambda X: kmeans(pd.Series(np.array(X["t"], f"{kind}64[s]").astype(float)))


def correlated(model):
    return lambda X: model.set_params(metric="correlation").fit_predict(X)


def one_column(X):
    return kmeans(np.array(X).reshape(-1, 1))


def kept_rows(X):
    return kmeans(X[:6])


AS_DATES = 'numpy.array(cells, "datetime64[s]").astype(float)'
AS_DURATIONS = 'numpy.array(cells, "timedelta64[s]").astype(float)'
TRENDS = np.array([[1, 2, 3]] * 3 + [[3, 2, 1]] * 3 + [[5, 5, 5]], float)
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "Arrow": pa.table}

# The call, its input, what the error must say, and the call that follows that advice.
ADVICE = {
    "list": (kmeans, V[:, 0].tolist(), "numpy.array(X).reshape(-1, 1)", one_column),
    "1-D": (kmeans, V[:, 0], "numpy.array(X).reshape(-1, 1)", one_column),
    "sparse": (
        lambda X: fc.kmedians(X, 2).labels,
        sparse.csr_array(V),
        ".toarray()",
        lambda X: fc.kmedians(X.toarray(), 2).labels,
    ),
    "lazy": (kmeans, pl.LazyFrame(FRAME), ".collect()", lambda X: kmeans(X.collect())),
    "Dask": (kmeans, dd.from_pandas(FRAME, 2), ".compute()", lambda X: kmeans(X.compute())),
    "Dask series": (
        kmeans,
        dd.from_pandas(FRAME, 2)["x"],
        "the same name in fastclust.dask",
        lambda X: fc.dask.kmeans(X, 2).labels.compute(),
    ),
    "Dask table": (rock, dd.from_pandas(TOWNS, 2), ".compute()", lambda X: rock(X.compute())),
    "dict of columns": (
        kmeans,
        FRAME.to_dict("list"),
        "pandas.DataFrame(X) for columns",
        lambda X: kmeans(pd.DataFrame(X)),
    ),
    "dict of rows": (
        kmeans,
        dict(zip("abcdef", V, strict=True)),
        "list(X.values()) for rows",
        lambda X: kmeans(list(X.values())),
    ),
    "frames": (kmeans, [FRAME[:2], FRAME[2:]], "fastclust.birch", lambda X: fc.birch(X, 2).labels),
    **{
        f"dates in {name}": (kmeans, library({"t": DAYS}), AS_DATES, seconds("datetime"))
        for name, library in LIBRARIES.items()
    },
    **{
        f"durations in {name}": (
            kmeans,
            library({"t": [day - DAYS[0] for day in DAYS]}),
            AS_DURATIONS,
            seconds("timedelta"),
        )
        for name, library in LIBRARIES.items()
    },
    "times with a zone": (
        kmeans,
        pd.DataFrame({"t": pd.to_datetime(DAYS).tz_localize("Asia/Tokyo")}),
        AS_DATES,
        seconds("datetime"),
    ),
    "dates in lists": (
        kmeans,
        [[day] for day in DAYS],
        AS_DATES,
        lambda X: kmeans(np.array(X, "datetime64[s]").astype(float)),
    ),
    **{
        f"text in {name}": (kmeans, library(TOWNS), "the table with fastclust.rock", rock)
        for name, library in LIBRARIES.items()
    },
    "digits": (
        kmeans,
        FRAME.astype(str),
        "convert it to numbers",
        lambda X: kmeans(X.astype(float)),
    ),
    "categorical": (
        kmeans,
        FRAME.astype("category"),
        "convert it to numbers",
        lambda X: kmeans(X.astype(float)),
    ),
    "complex": (
        kmeans,
        V + 1j,
        "give each part a column",
        lambda X: kmeans(np.hstack([X.real, X.imag])),
    ),
    "struct": (
        kmeans,
        pl.DataFrame({"s": FRAME.to_dict("records")}),
        "each field of a record a column",
        lambda X: kmeans(X.unnest("s")),
    ),
    "words": (
        medoids("hamming"),
        ["aab", "aac", "aad", "xyb", "xyc", "xyd"],
        "[list(text) for text in X]",
        lambda X: medoids("hamming")([list(text) for text in X]),
    ),
    "sets": (kmeans, list(map(set, BASKETS)), "fastclust.rock", rock),
    "baskets": (kmeans, BASKETS, "fastclust.rock", rock),
    "column of baskets": (
        medoids("l2"),
        pl.Series(BASKETS),
        "metric='jaccard'",
        medoids("jaccard"),
    ),
    "baskets in a frame": (
        rock,
        pd.DataFrame({"basket": BASKETS, "till": 1}),
        "Sets.from_baskets by itself",
        lambda X: rock(fc.Sets.from_baskets(X["basket"])),
    ),
    "uneven records": (
        rock,
        [{"a": "x", "b": "u"}] * 3 + [{"a": "y"}] * 3,
        "Sets.from_table if they are records",
        lambda X: rock(fc.Sets.from_table(X)),
    ),
    "equal lists": (rock, COUNTS.tolist(), "from_table", lambda X: rock(fc.Sets.from_table(X))),
    "counts": (rock, COUNTS, "Sets.from_matrix", lambda X: rock(fc.Sets.from_matrix(X))),
    "gap": (kmeans, np.r_[V, col(np.nan)], "row 6, column 0: drop the row", kept_rows),
    "masked": (kmeans, np.ma.masked_equal(np.r_[V, col(7)], 7), "row 6, column 0: drop", kept_rows),
    "no vector": (kmeans, pl.Series([*V.tolist(), None]), "in row 6, and others of 1", kept_rows),
    "large integers": (
        kmeans,
        V.astype(np.int64) + 2**60,
        "Subtract an offset",
        lambda X: kmeans(X - X.min()),
    ),
    "huge": (kmeans, V * 1e200, "divide the data", lambda X: kmeans(X / 1e200)),
    "tiny": (kmeans, V * 1e-200, "multiply the data", lambda X: kmeans(X * 1e200)),
    "infinite distances": (
        medoids("precomputed"),
        FAR,
        "numpy.minimum(X, cap)",
        lambda X: medoids("precomputed")(np.minimum(X, 100)),
    ),
    "similarities": (
        medoids("precomputed"),
        1 / (1 + FAR),
        "turn them into distances",
        lambda X: medoids("precomputed")(1 - X),
    ),
    "half a matrix": (
        medoids("precomputed"),
        np.triu(abs(V - V.T)),
        "in both triangles",
        lambda X: medoids("precomputed")(X + X.T),
    ),
    **{
        f"constant row in {type(model).__name__}": (
            correlated(model),
            TRENDS,
            "row 6 of X is constant",
            lambda X, model=model: correlated(model)(X[:6]),
        )
        for model in (fe.DBSCAN(min_samples=2), fe.AgglomerativeClustering(linkage="average"))
    },
}


@pytest.mark.parametrize(("call", "X", "advice", "follow"), ADVICE.values(), ids=ADVICE)
def test_the_advice_works(call, X, advice, follow):
    with pytest.raises((TypeError, ValueError)) as refusal:
        call(X)
    assert advice in str(refusal.value)
    assert_same_partition(follow(X), TWO)
