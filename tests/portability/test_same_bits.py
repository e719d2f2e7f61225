"""Every instruction set, on several threads, gives the bits of the baseline on one."""

import os

import pytest

from fastclust._native.run import simd_levels
from tests.portability.jobs import JOBS
from tests.state import state

N_ROWS = int(os.environ.get("PORTABILITY_ROWS", "333"))


def test_the_best_level_is_the_one_that_the_processor_has():
    if "EXPECTED_SIMD" not in os.environ:
        pytest.skip("only an emulated processor is known beforehand")
    assert list(simd_levels())[-1] == os.environ["EXPECTED_SIMD"]


@pytest.mark.filterwarnings("ignore::fastclust.ClusteringWarning")
@pytest.mark.parametrize("name", JOBS)
def test_same_bits(name, monkeypatch):
    monkeypatch.setenv("FASTCLUST_SIMD", "baseline")
    expected = state(JOBS[name](N_ROWS, 1))
    for level in simd_levels():
        monkeypatch.setenv("FASTCLUST_SIMD", level)
        same = state(JOBS[name](N_ROWS, 3)) == expected  # too long for pytest to show
        assert same, f"{level} on three threads differs from the baseline on one"
