"""Small tools that the tests share."""

import numpy as np


def col(*values):
    return np.array(values, dtype=float)[:, None]


def canonical(labels):
    """Labels renumbered by first appearance. Noise stays -1."""
    seen = {-1: -1}
    return [seen.setdefault(label, len(seen) - 1) for label in np.asarray(labels).tolist()]


def assert_same_partition(labels, expected):
    assert canonical(labels) == canonical(expected)
