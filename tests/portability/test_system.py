"""What differs between systems and interpreters, beyond the kernels."""

import sys
import sysconfig

import pytest

import fastclust as fc
from fastclust._base.machine import usable_memory, usable_processors


def test_the_machine_has_memory_and_processors():
    assert 10**8 < usable_memory() < 10**15
    assert usable_processors() >= 1


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_no_extension_turns_the_gil_on():
    for name in fc.__all__:
        getattr(fc, name)
    assert not sys._is_gil_enabled()
