import os
from pathlib import Path

import pytest

from fastclust._native.run import simd_levels


@pytest.fixture(params=list(simd_levels()))
def simd(request, monkeypatch):
    """Runs a test once on each instruction set that this processor has."""
    monkeypatch.setenv("FASTCLUST_SIMD", request.param)
    return request.param


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets."""
    folder = os.environ.get("FASTCLUST_DATA")
    if not folder:
        pytest.skip("set FASTCLUST_DATA to a folder with the public data (see docs/data.md)")
    return Path(folder)
