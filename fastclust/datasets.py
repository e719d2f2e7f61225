"""Generated data with known clusters, for examples and tests. The same seed gives the same data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.parameters import check_integer, check_random_state, check_real
from fastclust._base.types import Floats, Indices, RandomState

__all__ = ["make_baskets", "make_blobs", "make_table"]

_BEST_SELLERS = ("milk", "bread", "eggs", "bananas", "water", "carrier bag")
_SEGMENTS = (
    "nappies, baby wipes, infant formula, baby food, rusks, nappy cream, bibs, baby shampoo",
    "sausages, burgers, charcoal, burger buns, ketchup, beer, corn cobs, paper plates",
    "flour, sugar, yeast, butter, vanilla, baking powder, cocoa, icing sugar",
    "spaghetti, parmesan, passata, basil, olive oil, garlic, mozzarella, red wine",
    "cat food, cat litter, dog food, dog chews, flea drops, bird seed, pet shampoo, lint roller",
    "tofu, oat drink, lentils, hummus, kale, chickpeas, quinoa, avocados",
    "crisps, cola, popcorn, ice cream, frozen pizza, salsa, nachos, chocolate",
    "bleach, sponges, bin bags, washing powder, rubber gloves, polish, dish soap, mop head",
    "basmati rice, curry paste, coconut milk, ginger, coriander, naan, chillies, chutney",
    "cereal, orange juice, coffee, jam, croissants, yoghurt, honey, tea",
)
_SEGMENT_ITEM_CHANCE = 0.6
_BEST_SELLER_CHANCES = (0.45, 0.35, 0.25, 0.2, 0.15, 0.1)
_IMPULSE_ITEMS = 0.5  # a basket, on average
_OUTLIER_ITEMS = 5.0


def make_baskets(
    n_rows: int = 2000,
    n_clusters: int = 5,
    *,
    outliers: float = 0.05,
    sizes: Sequence[float] | None = None,
    random_state: RandomState = 0,
) -> tuple[list[set[str]], Indices]:
    """Shopping baskets from segments such as new parents, bakers and pet owners.

    A basket has about five of its segment's eight items, some of six best sellers that everyone
    buys, and now and then any other item. An outlier's items are drawn from the whole shop.

    Parameters
    ----------
    n_rows, n_clusters : int
        Past the tenth segment, items have names such as "aisle 11 item 3".
    outliers : float
        The share of rows that belong to no segment.
    sizes : sequence of float, optional
        The segments' relative sizes. By default the first is three times the last.
    random_state : int, Generator or None

    Returns
    -------
    baskets : list of set of str
    labels : ndarray of int32
        Each basket's segment, or -1.

    Examples
    --------
    >>> import fastclust as fc
    >>> baskets, labels = fc.datasets.make_baskets(100, 3)
    >>> len(baskets), int((labels == -1).sum())
    (100, 5)
    """
    rng = check_random_state(random_state)
    labels = _draw_labels(rng, n_rows, n_clusters, sizes, outliers, spread=3)
    pools = [segment.split(", ") for segment in _SEGMENTS]
    per_pool = len(pools[0])
    for aisle in range(len(pools), n_clusters):
        pools.append([f"aisle {aisle + 1} item {item + 1}" for item in range(per_pool)])
    shop = [item for pool in pools for item in pool]

    is_member = labels >= 0
    has_own = (rng.random((n_rows, per_pool)) < _SEGMENT_ITEM_CHANCE) & is_member[:, None]
    has_own[np.arange(n_rows), rng.integers(per_pool, size=n_rows)] = is_member
    has_best = rng.random((n_rows, len(_BEST_SELLERS))) < _BEST_SELLER_CHANCES
    n_other = rng.poisson(np.where(is_member, _IMPULSE_ITEMS, _OUTLIER_ITEMS - 1)) + ~is_member

    own_rows, own = np.nonzero(has_own)
    best_rows, best = np.nonzero(has_best)
    rows = np.concatenate([own_rows, best_rows, np.repeat(np.arange(n_rows), n_other)])
    other = rng.integers(len(shop), size=n_other.sum())
    items = np.concatenate([labels[own_rows] * per_pool + own, len(shop) + best, other])
    names = [*shop, *_BEST_SELLERS]
    baskets: list[set[str]] = [set() for _ in range(n_rows)]
    for row, item in zip(rows.tolist(), items.tolist(), strict=True):
        baskets[row].add(names[item])
    return baskets, labels


def make_table(
    n_rows: int = 1000,
    n_clusters: int = 4,
    *,
    n_columns: int = 12,
    n_values: int = 5,
    fidelity: float = 0.8,
    noise_columns: int = 0,
    missing: float = 0.0,
    outliers: float = 0.0,
    sizes: Sequence[float] | None = None,
    random_state: RandomState = 0,
) -> tuple[NDArray[Any], Indices]:
    """A table of category codes, in which each cluster's rows resemble a random prototype.

    Parameters
    ----------
    n_rows, n_clusters : int
    n_columns : int
        The columns that follow the prototypes.
    n_values : int
        The codes in each column, from 0 up: at most 64, which is as many as are read as codes.
    fidelity : float
        The chance that a cell copies its prototype. Otherwise it is drawn at random.
    noise_columns : int
        Further columns, at the end, that are wholly random.
    missing : float
        The chance that a cell is NaN.
    outliers : float
        The share of rows that are wholly random.
    sizes : sequence of float, optional
        The clusters' relative sizes. By default the first is three times the last.
    random_state : int, Generator or None

    Returns
    -------
    table : ndarray
        Of int8, or of float32 if `missing` is above 0.
    labels : ndarray of int32
        Each row's cluster, or -1.

    Examples
    --------
    >>> import fastclust as fc
    >>> table, labels = fc.datasets.make_table(500, 3, noise_columns=2, missing=0.1)
    >>> table.shape
    (500, 14)
    """
    rng = check_random_state(random_state)
    labels = _draw_labels(rng, n_rows, n_clusters, sizes, outliers, spread=3)
    n_columns = check_integer(n_columns, "n_columns")
    n_values = check_integer(n_values, "n_values", 2, 64)
    width = n_columns + check_integer(noise_columns, "noise_columns", 0)
    fidelity, missing = check_real(fidelity, "fidelity", 0, 1), check_real(missing, "missing", 0, 1)

    prototypes = rng.integers(n_values, size=(n_clusters, n_columns), dtype=np.int8)
    table = rng.integers(n_values, size=(n_rows, width), dtype=np.int8)
    copies = (rng.random((n_rows, n_columns), np.float32) < fidelity) & (labels >= 0)[:, None]
    np.copyto(table[:, :n_columns], prototypes[labels], where=copies)
    if not missing:
        return table, labels
    gaps = rng.random(table.shape, np.float32) < missing
    return np.where(gaps, np.float32(np.nan), table), labels


def make_blobs(
    n_rows: int = 1000,
    n_clusters: int = 4,
    *,
    n_columns: int = 2,
    separation: float = 10.0,
    outliers: float = 0.0,
    sizes: Sequence[float] | None = None,
    random_state: RandomState = 0,
) -> tuple[Floats, Indices]:
    """Round Gaussian clusters with a standard deviation of 1 in each column.

    Parameters
    ----------
    n_rows, n_clusters, n_columns : int
    separation : float
        No two centres are closer than this.
    outliers : float
        The share of rows that are spread evenly over a box around the clusters.
    sizes : sequence of float, optional
        The clusters' relative sizes. By default they are equal.
    random_state : int, Generator or None

    Returns
    -------
    X : ndarray of float64
    labels : ndarray of int32
        Each row's cluster, or -1.

    Examples
    --------
    >>> import fastclust as fc
    >>> X, labels = fc.datasets.make_blobs(300, 3)
    >>> X.shape, [int((labels == cluster).sum()) for cluster in range(3)]
    ((300, 2), [100, 100, 100])
    """
    rng = check_random_state(random_state)
    labels = _draw_labels(rng, n_rows, n_clusters, sizes, outliers, spread=1)
    n_columns = check_integer(n_columns, "n_columns")
    separation = check_real(separation, "separation", 0, 1e100)

    # Each centre has a grid cell of its own, 1.5 separations wide, and strays by at most a quarter.
    n_axes = min(n_columns, 30)
    side = max(2, int(np.ceil((2 * n_clusters) ** (1 / n_axes))))
    cells = rng.choice(side**n_axes, n_clusters, replace=False)
    centers = rng.uniform(-0.25, 0.25, (n_clusters, n_columns))
    centers[:, :n_axes] += 1.5 * (cells[:, None] // side ** np.arange(n_axes) % side)
    centers *= separation
    X: Floats = centers[labels] + rng.standard_normal((n_rows, n_columns))
    margin, strays = 3 + separation / 2, labels < 0
    low, high = centers.min(axis=0) - margin, centers.max(axis=0) + margin
    X[strays] = rng.uniform(low, high, (int(strays.sum()), n_columns))
    return X, labels


def _draw_labels(
    rng: np.random.Generator,
    n_rows: int,
    n_clusters: int,
    sizes: Sequence[float] | None,
    outliers: float,
    spread: float,
) -> Indices:
    """Shuffled, in the exact shares. By default the first size is `spread` times the last."""
    n_rows, n_clusters = check_integer(n_rows, "n_rows"), check_integer(n_clusters, "n_clusters")
    n_outliers = round(n_rows * check_real(outliers, "outliers", 0, 1))
    n_spare = n_rows - n_outliers - n_clusters
    if n_spare < 0:
        raise ValueError(
            f"n_clusters is {n_clusters}, but only {n_rows - n_outliers} rows aren't outliers"
        )
    shares = np.linspace(spread, 1, n_clusters)
    if sizes is not None:
        if np.shape(sizes) != (n_clusters,):
            raise ValueError(f"sizes must have one number for each of the {n_clusters} clusters")
        shares = np.array([check_real(size, "each size", 0, 1e100, above=True) for size in sizes])
    ends = np.rint(shares.cumsum() / shares.sum() * (n_rows - n_outliers)).astype(np.int64)
    # Every cluster keeps at least one row.
    firsts = np.arange(1, n_clusters + 1)
    ends = np.maximum.accumulate(np.clip(ends - firsts, 0, n_spare)) + firsts
    counts = [n_outliers, *np.diff(ends, prepend=0)]
    return rng.permutation(np.repeat(np.arange(-1, n_clusters, dtype=np.int32), counts))
