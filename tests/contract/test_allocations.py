"""Any allocation of the core may fail: the call raises MemoryError, and leaves nothing behind."""

import gc

import pytest

from fastclust._native.run import fail_allocation, live_blocks
from tests.contract.calls import CALLS, EVERY_PATH, assert_same, each, with_predict

NEVER = 10**9
PATHS = with_predict(EVERY_PATH)
# These search, and so repeat many times over the steps that other calls fail one by one.
STRIDES = {
    "choose_k": 499,
    "choose_k-birch": 499,
    "kmeans-searched": 13,
    "kmedians-searched": 19,
    "rock-untuned": 17,
    "rock-refined-sample": 29,
}
STRIDES |= {"mixture": 37, "mixture-wide": 37, "mixture-scanned": 401}
STRIDES |= {"communities": 7, "communities-sparse": 7, "communities-leaves": 101}
STRIDES |= {"communities-flat": 37, "linkage-scan": 29}
STRIDES |= {"CommunitiesResult.cut": 7, "cluster": 997, "cluster-chosen": 4999}


@pytest.fixture(autouse=True)
def no_collection():
    """A block that only the cycle collector would free counts as a leak."""
    gc.disable()
    yield
    gc.enable()
    fail_allocation(0)


def fail_in_turn(call, stride=None, **options):
    """Fails every `stride`th allocation, or by default about eight of them."""
    data = call.data
    expected = call(data, **options)
    fail_allocation(NEVER)
    call(data, **options)
    count, before = NEVER - fail_allocation(0), live_blocks()
    for nth in range(1, count + 1, stride or count // 8 + 1):
        fail_allocation(nth)
        try:
            call(data, **options)
        except MemoryError as error:
            assert "memory" in str(error)
        else:
            # With threads, the number of allocations may differ from run to run.
            assert fail_allocation(0) > 0, f"the failure of allocation {nth} went unreported"
        assert live_blocks() == before, f"the failure of allocation {nth} leaks"
    assert_same(call(data, **options), expected, "after the failures")


@pytest.mark.parametrize("name", PATHS)
def test_each_allocation_may_fail(name):
    fail_in_turn(PATHS[name], STRIDES.get(name, 1))


@each(CALLS, lambda call: call.takes("n_threads"))
def test_allocations_may_fail_among_threads(call):
    fail_in_turn(call.resized(400), n_threads=3)
