"""Seeded tables with planted segments."""

import numpy as np
import pandas as pd


def customers(n_rows, k, seed=0, missing=0.05, apart=1.5):
    """Four columns of words, a skewed amount, three other numbers and gaps; and the segments."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(k, n_rows, p=rng.dirichlet(np.full(k, 8.0)))
    columns = {}
    for j in range(4):
        words = np.array([f"level {level}" for level in range(3 + j)], object)
        chances = rng.dirichlet(np.full(len(words), 0.4), k).cumsum(axis=1)
        columns[f"kind {j}"] = words[(rng.random((n_rows, 1)) > chances[truth, :-1]).sum(axis=1)]
        value = rng.normal(0, apart, k)[truth] + rng.standard_normal(n_rows)
        columns[f"amount {j}"] = value * 10.0**j if j else 100 * np.exp(value)
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < missing), truth
