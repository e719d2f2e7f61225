import copy
import dataclasses
import pickle

import numpy as np
import pytest

from fastclust._base.record import expect_array, record
from fastclust._base.result import Clustering


@record
class Example(Clustering):
    _title = "Example"


def example(**changes):
    fields = {
        "labels": np.int32([0, 0, 1, -1]),
        "sizes": np.int64([2, 1]),
        "params": {"eps": 0.1 + 0.2, "p": None, "metric": "cosine"},
        "notes": ("A note.",),
    }
    return Example(**fields | changes)


COPIES = [lambda result: result, copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))]


@pytest.mark.parametrize("copied", COPIES)
def test_a_result_and_its_copies_are_read_only(copied):
    result = copied(example())
    assert (result.labels.tolist(), result.params) == ([0, 0, 1, -1], example().params)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.labels = None
    with pytest.raises(ValueError, match="read-only"):
        result.labels[0] = 1
    with pytest.raises(TypeError, match="read-only"):
        result.params["eps"] = 1


def test_the_summary():
    assert repr(example()).splitlines() == [
        "Example: 2 clusters in 4 rows, 1 of them noise (25.0%)",
        "  sizes: 2, 1",
        "  parameters: eps=0.3, metric='cosine'",
        "  A note.",
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {"labels": np.int32([0, 2])},
        {"labels": np.int32([-2, 0])},
        {"labels": np.int64([0, 1])},
        {"sizes": np.int64([[2, 1]])},
        {"sizes": (2, 1)},
        {"params": None},
        {"notes": (1,)},
    ],
)
def test_fields_that_disagree_are_invalid(changes):
    example()._validate()
    with pytest.raises(ValueError, match=f"invalid .*{next(iter(changes))}"):
        example(**changes)._validate()


@pytest.mark.parametrize(
    "array", [np.full((2, 2), np.nan), np.full((2, 2), np.inf), np.eye(3), np.eye(2).T[::-1]]
)
def test_arrays_for_the_core_are_finite_contiguous_and_in_shape(array):
    expect_array(np.eye(2), "centers", np.float64, (None, 2))
    with pytest.raises(ValueError, match="centers"):
        expect_array(array, "centers", np.float64, (None, 2))
