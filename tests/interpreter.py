"""Runs Python in a process of its own, with the same fastclust as the tests."""

import os
import subprocess
import sys
from pathlib import Path

import fastclust

ROOT = Path(__file__).parents[1]


def run_python(*arguments, cwd=None):
    """What the program prints. It must succeed."""
    paths = [str(Path(fastclust.__file__).parents[1]), *filter(None, [os.getenv("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
