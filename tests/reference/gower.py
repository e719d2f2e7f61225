"""Gower's distance between the rows of pandas frames, one column at a time."""

import numpy as np
import pandas as pd


def _numbers(column):
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.where(column.isna(), np.nan, column.cat.codes)
    if column.dtype.kind == "M":
        return (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return column.to_numpy(float)


def _differences(new, fitted):
    if fitted.dtype.kind in "fiM" or isinstance(fitted.dtype, pd.CategoricalDtype):
        a, b = _numbers(new), _numbers(fitted)
        gaps, span = np.abs(a[:, None] - b), np.nanmax(b) - np.nanmin(b)
        return np.minimum(gaps / span, 1) if span else gaps > 0
    return np.array([[a != b for b in fitted.fillna("")] for a in new.fillna("")])


def gower(new, fitted):
    total = count = np.zeros((len(new), len(fitted)))
    for name in fitted:
        both = new[name].notna().to_numpy()[:, None] & fitted[name].notna().to_numpy()
        total = total + np.where(both, _differences(new[name], fitted[name]), 0)
        count = count + both
    return np.where(count > 0, total / np.maximum(count, 1), 1)
