"""Compares results whole."""

import numpy as np

import fastclust as fc
from fastclust._base.record import Record


def state(value):
    """All that a value holds, in a form that == compares bit for bit."""
    if isinstance(value, fc.CFTree):
        return state(value._snapshot())
    if isinstance(value, Record):
        return type(value), state(value.__getstate__())
    if isinstance(value, dict):
        return ["dict", *map(state, value.items())]
    if isinstance(value, tuple):
        return tuple(map(state, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return repr(value.item() if isinstance(value, np.generic) else value)
