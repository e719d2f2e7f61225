"""The slow, obvious versions of the methods with centres."""

import numpy as np


def errors_to(X, anchors, offsets=0.0, manhattan=False):
    """Rows by centres, added in column order."""
    apart = (np.asarray(X, float)[:, None, :] - anchors) - offsets
    return np.cumsum(np.abs(apart) if manhattan else apart * apart, axis=2)[:, :, -1]
