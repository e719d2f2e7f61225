"""An array can lie at any address in a message between workers, and C must not see it there."""

import pickle

import dask.array as da
import numpy as np

import fastclust as fc
from fastclust._centers.steps import Rows
from fastclust._inputs.points import read_weights
from fastclust._mixture.components import Sums
from fastclust.dask._blocks import Blocks

X = fc.datasets.make_blobs(50, 2)[0]


def received(value):
    """As it is unpickled from a message in which every buffer starts at an odd address."""
    buffers = []
    head = pickle.dumps(value, 5, buffer_callback=buffers.append)
    shifted = [np.frombuffer(b"." + bytes(buffer.raw()), np.uint8)[1:] for buffer in buffers]
    return pickle.loads(head, buffers=shifted)


def test_a_result_is_aligned_and_read_only_on_arrival():
    assert not received(X).flags.aligned
    fit = fc.dbscan(X, 1.0, 3)
    arrived = received(fit)
    for array in (arrived.labels, arrived.core_rows.values):
        assert array.flags.aligned and not array.flags.writeable
    assert np.array_equal(arrived.predict(X), fit.predict(X))


def test_tasks_get_aligned_arrays_however_they_are_wrapped():
    def step(run, block, own, shared):
        assert np.array_equal(block.values, X) and type(shared) is Sums
        return [array.flags.aligned for array in (block.values, own[0]["x"], *shared)]

    def merge(run, blocks):
        return blocks[0].values.flags.aligned

    rows = Blocks.of_array(da.from_array(X), 1).map(lambda run, block: received(Rows(block)))
    sums = received(Sums(*[X] * len(Sums._fields)))
    (seen,) = rows.map(step, each=[received([{"x": X}])], shared=sums).gather()
    assert all(seen) and rows.group([[0]], merge).gather() == [True]
    assert rows.gather()[0].values.flags.aligned


def test_weights_that_were_computed_on_a_cluster_are_aligned():
    assert read_weights(received(np.ones(50)), 50).flags.aligned
