"""How far a call raises the resident memory of a fresh process that already holds its input."""

import ctypes
import gc
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def peak_bytes(call: Callable[[], object]) -> int:
    import cloudpickle
    import pytest

    if sys.platform != "linux":
        pytest.skip("peak memory is read from Linux's /proc")
    # A fork would be simpler, but peers that use OpenMP hang in one.
    with tempfile.TemporaryFile() as job:
        cloudpickle.dump(call, job)
        job.seek(0)
        command = [sys.executable, "-m", "bench.peak_memory"]
        output = subprocess.check_output(command, stdin=job, cwd=Path(__file__).parents[1])
    return int(output.split()[-1])


def _status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])


def main() -> None:
    call = pickle.load(sys.stdin.buffer)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the call could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status_bytes("VmRSS")
    call()
    print(f"\n{max(0, _status_bytes('VmHWM') - before)}")


if __name__ == "__main__":
    main()
