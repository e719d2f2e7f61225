"""Builds dist/, installs it in clean environments outside the checkout, and runs the README there.

Plainly, that is the wheel on this Python. With --all it is the wheel on every supported Python
(python3.11 and so on must be on PATH), the sdist, and the last commit by its git URL.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
PYTHONS = [f"python3.{minor}" for minor in range(11, 16)]


def run(*command: object, cwd: Path = ROOT) -> None:
    """Silent unless it fails."""
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(f"{done.stdout.decode(errors='replace')}\nfailed: {' '.join(words)}")


def build(folder: Path) -> tuple[Path, Path]:
    """The sdist, and the wheel that pip builds from it after it is unpacked in the folder."""
    shutil.rmtree(DIST, ignore_errors=True)
    run(sys.executable, "-m", "build", "--sdist", "--outdir", DIST)
    (sdist,) = DIST.glob("*.tar.gz")
    run("tar", "-x", "-f", sdist, "--strip-components=1", cwd=folder)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", DIST, ".", cwd=folder)
    (wheel,) = DIST.glob("*-cp311-abi3-*.whl")
    return sdist, wheel


def check_contents(wheel: Path) -> None:
    """Every module, a stub for each extension, py.typed, and nothing else."""
    package = ROOT / "fastclust"
    expected = {package / "py.typed", *package.rglob("*.py")}
    for source in package.rglob("*.pyx"):
        expected |= {source.with_suffix(".pyi"), source.with_suffix(".abi3.so")}
    with zipfile.ZipFile(wheel) as archive:
        found = {ROOT / name for name in archive.namelist() if ".dist-info/" not in name}
    if found != expected:
        sys.exit(f"the wheel lacks {expected - found or None}, and adds {found - expected or None}")


def check_install(python: str, source: object, built_in: Path | None = None) -> None:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = re.findall(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(python, "-m", "venv", folder / "venv")
        isolated = [folder / "venv" / "bin" / "python", "-I"]
        run(*isolated, "-m", "pip", "install", "--no-compile", source, cwd=folder)
        # This loads every extension, with the required packages alone.
        run(*isolated, "-c", "from fastclust import *", cwd=folder)
        if "import pandas" in example:
            run(*isolated, "-m", "pip", "install", "--no-compile", "pandas", cwd=folder)
        run(*isolated, "-c", example, cwd=folder)
        if built_in:  # as after `pip install .`, where the sources hide what was installed
            run(isolated[0], "-E", "-c", example, cwd=built_in)
    print(f"ok: {Path(str(source)).name if isinstance(source, Path) else source} on {python}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    everything = parser.parse_args().all
    with tempfile.TemporaryDirectory() as sources:
        sdist, wheel = build(Path(sources))
        check_contents(wheel)
        for python in PYTHONS if everything else [sys.executable]:
            check_install(python, wheel, Path(sources))
    if everything:
        check_install(sys.executable, sdist)
        check_install(sys.executable, f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    main()
