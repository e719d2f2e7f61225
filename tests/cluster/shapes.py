"""Generated rows with their classes. -1 is noise, and isn't scored."""

import numpy as np

import fastclust as fc


def stacked(*parts, noise=None):
    truth = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    if noise is None:
        return np.vstack(parts), truth
    return np.vstack([*parts, noise]), np.append(truth, np.full(len(noise), -1))


def rings(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(n_rows) < 0.4).astype(int)
    turns = rng.uniform(0, 2 * np.pi, n_rows)
    on_rings = np.c_[np.cos(turns), np.sin(turns)] * (3 - 2 * truth[:, None])
    return on_rings + rng.normal(0, 0.1, (n_rows, 2)), truth


def ring(rng, n_rows, spread):
    turns = rng.uniform(0, 2 * np.pi, n_rows)
    return np.c_[np.cos(turns), np.sin(turns)] + rng.normal(0, spread, (n_rows, 2))


def thin_spirals():
    """A row's fifteen nearest reach into the next arm."""
    turns = np.sqrt(np.linspace(4, 81, 120))
    arms = (turns * np.exp(1j * (turns + 2 * np.pi * arm / 3)) for arm in range(3))
    return stacked(*(np.c_[arm.real, arm.imag] for arm in arms))


def heavy_tails():
    rng = np.random.default_rng(0)
    return stacked(*(rng.standard_t(2, (300, 2)) + at for at in ([0, 0], [14, 0], [5, 14])))


def rings_and_far_rows():
    (X, truth), far = rings(), np.random.default_rng(1).uniform(-90, 90, (14, 2))
    return stacked(X[truth == 0], X[truth == 1], noise=far)


def rings_in_unlike_units():
    X, truth = rings()
    return X * [1, 5000], truth


def touching_and_unequal():
    normal = np.random.default_rng(0).normal
    return stacked(
        normal(0, 1.4, (700, 2)), normal([5, 0], 0.4, (90, 2)), normal([0, 6], 0.4, (50, 2))
    )


def joined_by_density():
    """HDBSCAN takes the first two for one."""
    sources = np.repeat([[0, 0, 1.5], [4.6, 0, 0.5], [0, 5, 0.4]], [1100, 150, 80], axis=0)
    rows = np.random.default_rng(1).normal(sources[:, :2], sources[:, 2:])
    return stacked(*np.split(rows, [1100, 1250]))


def bridged_discs():
    rng = np.random.default_rng(0)
    discs = [
        ring(rng, 250, 0) * np.sqrt(rng.random((250, 1))) + at for at in ([0, 0], [2.7, 0], [1, 4])
    ]
    return stacked(*discs, noise=rng.normal(np.linspace([0, 0], [2.7, 0], 31), 0.04))


def one_column():
    rng = np.random.default_rng(2)
    truth = rng.integers(3, size=900)
    return rng.normal(size=(900, 1)) + 8 * truth[:, None], truth


def along_one_axis():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=400)
    return rng.normal(size=(400, 50)) + np.eye(50)[0] * 20 * truth[:, None], truth


def measurements():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    cells = rng.normal(0, 1.6, (3, 10))[truth] + rng.normal(size=(300, 10))
    return cells * 4.0 ** np.arange(10), truth


def topics(n_rows=300, n_columns=64):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=n_rows)
    return rng.normal(size=(4, n_columns))[truth] + rng.normal(size=(n_rows, n_columns)), truth


def score(result, truth):
    labels = np.asarray(getattr(result, "labels", result))
    return fc.metrics.adjusted_rand(truth[truth >= 0], labels[truth >= 0])
