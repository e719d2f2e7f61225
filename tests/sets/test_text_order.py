"""Texts are sorted in C, and must come in Python's order."""

import numpy as np
import pandas as pd
import pytest

import fastclust as fc
from fastclust._base.run import start_run
from fastclust._inputs.table.values import objects, sort_distinct


@pytest.mark.parametrize("count", [0, 1, 40, 3000])
@pytest.mark.parametrize("letters", ["ab", "\0a", "aé\uffff😀", "a\ud800\ue000"])
@pytest.mark.parametrize("prefix", ["", "7 bytes", "a long and shared beginning"])
def test_places_among_the_distinct(count, letters, prefix):
    rng = np.random.default_rng(count)
    picks = (rng.integers(len(letters), size=rng.integers(17)) for _ in range(count))
    texts = [prefix + "".join(letters[at] for at in own) for own in picks]
    with start_run(2) as run:
        distinct, places = sort_distinct(run, objects(texts))
    assert distinct.tolist() == sorted(set(texts))
    assert distinct[places].tolist() == texts


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
def test_ids_of_pairs(dtype):
    ids = pd.Series(["order-10", "order-9", "Order-2", "order-10", "order-1"], dtype=dtype)
    sets = fc.Sets.from_pairs(ids, list("abcde"))
    assert sets.ids.tolist() == ["Order-2", "order-1", "order-10", "order-9"]
    assert np.diff(sets.rows.indptr).tolist() == [1, 1, 2, 1]
