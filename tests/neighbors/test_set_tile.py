import numpy as np
import pytest

from fastclust._base.run import start_run
from fastclust._inputs.item_rows import ItemRows
from fastclust._native.space import distances
from fastclust._spaces.space import Space


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_items", [12, 16_384, 16_385, 100_000])
def test_set_tiles_have_the_bits_of_sums_in_item_order(n_items, weighted, simd):
    rng = np.random.default_rng(n_items)
    pool = rng.permutation(n_items)[:3000]
    sizes = rng.permutation([0, 0, 1, 600, 700, 1500, 2048, 2049, *rng.integers(90, size=31)])
    rows = [np.sort(rng.choice(pool, min(size, n_items), replace=False)) for size in sizes]
    weights = rng.random(n_items) * (rng.random(n_items) < 0.8) if weighted else np.ones(n_items)
    sets = ItemRows(
        indptr=np.cumsum([0, *map(len, rows)]),
        indices=np.concatenate(rows).astype(np.int32),
        n_items=n_items,
        weights=weights if weighted else None,
    )

    def total(items):
        return weights[items].cumsum()[-1] if len(items) else 0

    def distance(a, b):
        shared = total(np.intersect1d(a, b, assume_unique=True))
        either = total(a) + total(b) - shared
        return 0 if a is b else (either - shared) / either if shared else 1

    space = Space(metric="jaccard", n_rows=len(rows), sets=sets)
    with start_run() as run:
        found = distances(run, space, space)
    np.testing.assert_array_equal(found, [[distance(a, b) for b in rows] for a in rows])
